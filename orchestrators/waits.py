"""What a node waits for between changes: its new boot, its cluster's storage, its package, and the window."""

from datetime import UTC, datetime

from durabletask.task import TaskFailedError

from orchestrators.durable import Durable, Orchestration, explain
from orchestrators.node_calls import NodeCalls, ends_asking
from shared.activity import (
    CANCEL_EVENT,
    COPY_PACKAGE,
    FIND_WINDOW,
    NOTE_HOLD,
    TAKE_TURN,
    Copy,
    Hold,
    Opening,
    WindowQuery,
)
from shared.loop.pace import Pace
from shared.loop.phases import CallResult, Cancelled, CopyFailed, NoAnswer, NotSent, Replied, Result, WindowOpened
from shared.run.state import Assessment
from shared.run.timeline import Work

_FIRST_CONTACT_ATTEMPTS = 3


def await_boot(node: NodeCalls, found: Assessment, old_boot: str) -> Orchestration[CallResult]:
    if found.boot != old_boot:  # The read that asked after the script has found it.
        return Replied(found)

    def has_booted(reply: Replied) -> bool:
        return reply.assessment.boot != old_boot

    started, timing = node.durable.now, node.durable.run.timing
    timeout = timing.restart_timeout_seconds
    result = yield from node.probe_until(
        "the new boot", timing.restart_settle_seconds, node.durable.after(timeout), has_booted, for_hook=node.owes_hook
    )
    told = f"The node was told to restart over {_in_words(timeout)} ago"
    if isinstance(result, Replied) and not has_booted(result):
        result = NoAnswer(f"{told}, and is still in the same boot. Look at its console")
    elif not isinstance(result, Replied) and not ends_asking(result):
        result = NoAnswer(f"{told}, and has not answered since. Look at its console")
    node.note(Work.BOOT, started, result.problem if isinstance(result, NoAnswer) else None)
    return result


def await_repair(node: NodeCalls, found: Assessment) -> Orchestration[CallResult]:
    timing = node.durable.run.timing
    timeout = timing.repair_timeout_seconds
    result = yield from node.probe_until(
        "storage repair", timing.poll_seconds, node.durable.after(timeout), lambda reply: not reply.assessment.repairing
    )
    if ends_asking(result):
        return result
    if repairing := (result.assessment if isinstance(result, Replied) else found).repairing:
        return NoAnswer(f"The cluster's storage is not healthy {_in_words(timeout)} after the resume: {repairing}")
    return result


def await_copy(node: NodeCalls, basis: str) -> Orchestration[Result]:
    """The package is copied a stretch at a time, and resumed after a break."""
    copy = Copy(**dict(node.visit), basis=basis, since=node.durable.now, pass_number=node.state.passes)
    result = yield from _in_stretches(node.durable, copy)
    problem = "The copy was cancelled. The next run resumes it" if isinstance(result, Cancelled) else None
    node.note(Work.DELIVER, copy.since, result.problem if isinstance(result, CopyFailed | NotSent) else problem)
    return result


def _in_stretches(durable: Durable, copy: Copy) -> Orchestration[Result]:
    """Once the node has answered, a break may last as long as a restart."""
    timing = durable.run.timing
    furthest, attempts, patient_until, delays = -1, 0, durable.now, Pace.POLLS.delays(timing.poll_seconds)
    while True:
        try:
            progress = yield from durable.call(COPY_PACKAGE, copy)
        except TaskFailedError as error:
            return CopyFailed(f"The package could not be copied: {explain(error)}")
        attempts += 1
        if has_advanced := progress.copied is not None and progress.copied > furthest:
            furthest, delays = progress.copied or 0, Pace.POLLS.delays(timing.poll_seconds)
            patient_until = durable.after(timing.restart_timeout_seconds)
        if not progress.may_go_on or (attempts >= _FIRST_CONTACT_ATTEMPTS and durable.now >= patient_until):
            return progress.result
        if not has_advanced:
            yield from durable.sleep(next(delays))


def current_opening(node: NodeCalls, known: Opening | None) -> Orchestration[Opening | None]:
    """The window's present or next opening, if the run has a window."""
    now = node.durable.now
    if node.durable.run.policy.window is None or (known and now < known.closes):
        return known
    try:
        return (yield from node.durable.call(FIND_WINDOW, WindowQuery(**dict(node.visit), now=now)))
    except TaskFailedError as error:  # It counts as closed, so the node is put back into service before it stops.
        never = datetime.max.replace(tzinfo=UTC)
        return Opening(
            opens=never, closes=never, problem=f"The maintenance window could not be looked up: {explain(error)}"
        )


def await_window(node: NodeCalls, opening: Opening | None) -> Orchestration[WindowOpened | Cancelled | NotSent]:
    """No read follows: a node that has changed meanwhile turns the next script down, and sends its facts."""
    assert opening
    if opening.problem:
        return NotSent(opening.problem)
    durable, started, opens = node.durable, node.durable.now, opening.opens
    hold = Hold(**dict(node.visit), until=opens, pass_number=node.state.passes, instance_id=durable.context.instance_id)
    cancel = yield from durable.call(NOTE_HOLD, hold)
    node.cancelled = cancel.cancelled or (yield from durable.wait_for(CANCEL_EVENT, until=opens))
    if not node.cancelled:  # Every held node of every run wakes at the same moment.
        delay = yield from durable.call(TAKE_TURN, node.visit)
        yield from durable.sleep(delay.stagger_seconds)
    node.note(Work.HOLD, started)
    return Cancelled() if node.cancelled else WindowOpened()


def _in_words(seconds: float) -> str:
    return f"{seconds / 60:.0f} minutes" if seconds >= 120 else f"{seconds:g} seconds"
