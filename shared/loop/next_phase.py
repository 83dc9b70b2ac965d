"""A node's loop, as pure decisions: which phase comes next? docs/architecture.md draws it."""

from dataclasses import dataclass
from typing import assert_never

from shared.loop.phases import (
    Applying,
    Booting,
    CallResult,
    Cancelled,
    Copied,
    CopyFailed,
    Copying,
    Draining,
    Finished,
    Holding,
    NoAnswer,
    NotSent,
    Pass,
    Phase,
    Rejoining,
    Repairing,
    Replied,
    Rereading,
    Result,
    Resuming,
    WindowOpened,
)
from shared.loop.progress import DELIVERY_TRIES, Progress
from shared.options.hooks import Hook
from shared.run.state import NodeState, Policy
from shared.scripts.protocol import Status

MAX_PASSES = 3
MAX_SETBACKS = 5
# A script whose before-change hook restarts the node leaves its changes, as on a node that has moved.
_RESTART_STANDS = (Status.DONE, Status.MOVED)


@dataclass(frozen=True)
class Conditions:
    policy: Policy
    window_is_open: bool = True
    cancelled: bool = False


def next_phase(phase: Phase, result: Result, progress: Progress, conditions: Conditions) -> Phase | Finished:
    """`progress` already counts the result. The first case that fits decides."""
    found, has_booted = progress.assessment, progress.assessment.boot != progress.earlier_boot
    cause = phase.error if isinstance(phase, Resuming | Booting) else None
    stop = Resuming if _is_unharmed(phase, result, progress) else Finished
    match phase, result:
        case Booting(), Cancelled():
            return Finished("The node was told to restart, and the run ended before it was back", needs_read=True)
        case _, Cancelled():
            return Finished()
        case _, NotSent(problem, shut_out):
            return Finished(cause or problem, shut_out=shut_out)
        case _, NoAnswer(problem, shut_out):
            return Finished(cause or problem, shut_out=shut_out, needs_read=True)

        case _, Replied(restarting=True, status=Status.FAILED, problem=problem):
            return Booting(progress.earlier_boot, error=problem)
        case _, Replied(restarting=True, status=status) if status in _RESTART_STANDS or has_booted:
            return Booting(old_boot=progress.earlier_boot)
        case _, Replied(status=Status.FAILED, problem=problem):
            return stop(cause or problem)
        case _, Replied(problem=problem) if progress.setbacks > MAX_SETBACKS:
            return stop(cause or f"Given up after {progress.setbacks} setbacks. The last: {problem or 'no effect'}")

        case Booting(), Replied() if cause:
            return Finished(cause)
        case Booting() | Rejoining(), Replied() if found.may_undo:
            return Rereading()
        case Draining(), Replied() if found.drained and not progress.is_drained and conditions.cancelled:
            return Resuming()
        case Resuming(), Replied() if found.drained:
            return phase
        case Resuming(drifted=drifted), Replied() if cause:
            return Finished(cause, drifted=drifted)
        case _, Replied() if found.unapproved:
            return stop(f"Drifted from the approved plan: {found.unapproved}. Plan again", drifted=True)
        case Resuming() | Rejoining(), Replied() if found.awaits_repair and not conditions.cancelled:
            return Repairing()

        case _, Copied():
            return choose_work(progress, conditions, is_copied=True)
        case _, Replied() | WindowOpened() | CopyFailed():
            return choose_work(progress, conditions)
        case _:
            assert_never(result)


def choose_work(progress: Progress, conditions: Conditions, is_copied: bool = False) -> Phase | Finished:
    """Puts as much into one script as is allowed now. A cancel does not stop a drained member before its resume."""
    found, policy = progress.assessment, conditions.policy
    if progress.ending:
        return progress.ending
    if conditions.cancelled and not progress.is_drained:
        return Finished()

    restarts_allowed = found.may_restart and not policy.no_restart and progress.restarts < MAX_PASSES
    changes = found.changes and progress.passes < MAX_PASSES + progress.setbacks
    restart = found.restart and restarts_allowed
    disrupts = found.disruptive if changes else restart
    may_disrupt = conditions.window_is_open and (progress.is_drained or not found.member)
    must_hold = disrupts and not conditions.window_is_open
    # A before-change hook takes the node out of service, which is no state to wait for the window in.
    will_disrupt = found.disruptive or restarts_allowed
    hook_waits = Hook.BEFORE in policy.hooks and not progress.is_touched and will_disrupt

    # The runbook delivers after the first pass and its restart. Sooner saves a restart, so it gets one try.
    is_early = restart or (changes and progress.passes == 0)
    may_try = progress.delivery_tries == 0 and not policy.no_sbe_first and not found.drained
    wants_delivery = found.delivery and (may_try if is_early else progress.delivery_tries < DELIVERY_TRIES)
    # A copy over WinRM waits for the first pass, which sets the address and the account, but for no later pass.
    delivery_follows = wants_delivery and changes and found.delivery_waits and progress.restarts == 0
    delivery = wants_delivery and not delivery_follows

    if found.drained and (delivery or must_hold or not (changes or restart)):
        return Resuming()
    if delivery and found.delivery_is_copied and not is_copied:
        return Copying()
    if hook_waits and not conditions.window_is_open:
        return _hold(progress, policy)
    if delivery and not may_disrupt:
        return Applying(Pass(delivery=True))
    if must_hold:
        return _hold(progress, policy)
    if disrupts and not may_disrupt:
        return Draining()
    if not (changes or restart or delivery):
        return Finished()
    then_restart = restarts_allowed and may_disrupt and not delivery_follows
    return Applying(Pass(changes=changes, delivery=delivery, drivers=delivery, restart=then_restart))


def _hold(progress: Progress, policy: Policy) -> Holding | Finished:
    """A node that a before-change hook may have taken out of service gets its after-change hook before it waits."""
    is_out = set(policy.hooks) == set(Hook) if progress.is_touched else progress.assessment.owes_hook
    return Finished(awaits_window=True) if is_out else Holding()


def after_read(state: NodeState, result: CallResult) -> NodeState:
    """The node's state after a read that is not part of its loop, as in the plan and verify stages."""
    match result:
        case Replied(found):
            delivery_error = state.delivery_error if found.delivery else None
            return state.model_copy(update={"assessment": found, "needs_read": False, "delivery_error": delivery_error})
        case NotSent(problem, shut_out):
            return state.failing(problem).model_copy(update={"needs_read": True, "shut_out": shut_out})
        case NoAnswer(problem, shut_out):
            state = state.failing(f"The node could not be read: {problem}")
            return state.model_copy(update={"needs_read": True, "shut_out": shut_out})
        case Cancelled():
            return state.model_copy(update={"needs_read": True})


def _is_unharmed(phase: Phase, result: Result, progress: Progress) -> bool:
    """A drained member that nothing is half done on can go back into service, whatever stops its loop."""
    is_change = isinstance(phase, Applying | Draining | Rejoining)
    kept_its_ports = is_change and isinstance(result, Replied) and not result.ports_changed
    return (
        kept_its_ports and progress.is_drained and not progress.assessment.restart and not progress.assessment.may_undo
    )
