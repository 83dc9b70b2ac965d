"""The app's waits and time limits in the sandbox, where calls and restarts take as long as the lab says."""

from sandbox.lab import Lab, settings_from

_POLL_SECONDS = 0.15
# The nodes take turns on a few shells, so more nodes answer later, and polling them would take the shells' time.
_NODES_AT_THAT_PACE, _SLOWEST_POLL_SECONDS = 4, 0.6
_SCRIPT_SECONDS = 120.0


def time_settings(lab: Lab, nodes: int = 1) -> dict[str, float]:
    """Defaults, which the lab's own `settings` replace."""
    call_and_restart = lab.timing.call_seconds + lab.timing.restart_seconds
    script_timeout, call_deadline = _call_limits(lab, seconds_to_start=60 + 2 * call_and_restart)
    poll_seconds = min(_POLL_SECONDS * max(1, nodes / _NODES_AT_THAT_PACE), _SLOWEST_POLL_SECONDS)
    return {
        "poll_seconds": poll_seconds,
        "winrm_poll_seconds": poll_seconds,
        "restart_settle_seconds": max(lab.timing.restart_seconds, 0.05),
        "usual_call_seconds": lab.timing.call_seconds + 25,
        "script_timeout_seconds": script_timeout,
        "call_deadline_seconds": call_deadline,
        "restart_timeout_seconds": 60 + 4 * call_and_restart,
        "repair_timeout_seconds": 120,
        "approval_timeout_seconds": 3600,
    }


def _call_limits(lab: Lab, seconds_to_start: float) -> tuple[float, float]:
    """The script timeout and the call deadline.

    The app lets a change start until the deadline less the timeout or, if that leaves nothing, until the deadline.
    So a deadline just above the timeout would have nodes refuse their changes as expired.
    """
    given = settings_from(lab.settings)
    if "call_deadline_seconds" in lab.settings:
        deadline = given.call_deadline_seconds
        return _SCRIPT_SECONDS if deadline <= _SCRIPT_SECONDS else min(_SCRIPT_SECONDS, deadline / 2), deadline
    timeout = given.script_timeout_seconds if "script_timeout_seconds" in lab.settings else _SCRIPT_SECONDS
    return timeout, seconds_to_start if seconds_to_start <= timeout else seconds_to_start + timeout
