"""One node in one stage: a read in plan and verify, and the node's loop and its after-change hook in apply."""

from typing import assert_never

from durabletask.task import OrchestrationContext

from orchestrators.carry_over import stage_in
from orchestrators.durable import Durable, Orchestration, Payload
from orchestrators.node_calls import NodeCalls, guarded
from orchestrators.waits import await_boot, await_copy, await_repair, await_window, current_opening
from shared.activity import ARRIVE, DEPART, Opening, Tally, Visit
from shared.loop.after_hook import after_hook_call, after_wait, outcome_to_tell
from shared.loop.next_phase import Conditions, after_read, choose_work, next_phase
from shared.loop.phases import (
    Applying,
    Booting,
    Cancelled,
    Copying,
    Draining,
    Finished,
    Holding,
    NotSent,
    Phase,
    Rejoining,
    Repairing,
    Replied,
    Rereading,
    Result,
    Resuming,
)
from shared.loop.progress import Progress
from shared.loop.waves import has_failed
from shared.run.record import Stage
from shared.run.state import Assessment
from shared.run.timeline import Work

_HOOK_ATTEMPTS = 3


def visit_node(context: OrchestrationContext, payload: Payload) -> Orchestration[Payload | None]:
    if (given := stage_in(context, payload)) is None:
        return None
    durable = Durable(context, given.run)
    visit = Visit(run_id=given.run.run_id, node=given.nodes[0], stage=given.stage)

    arrival = yield from durable.call(ARRIVE, visit)
    node = NodeCalls(durable, visit, arrival.state, arrival.timeline)
    if not arrival.is_through:
        yield from durable.sleep(arrival.stagger_seconds)
        if visit.stage is Stage.APPLY:
            yield from _apply(node, arrival.rejoining)
        else:
            node.state = after_read(node.state, (yield from guarded(node.read())))
        yield from durable.call(DEPART, node.departure())
    return Tally(failed=has_failed(node.state, given.run.policy), cancelled=node.cancelled).payload()


def _apply(node: NodeCalls, rejoining: Rejoining | None) -> Orchestration[None]:
    """One round is the node's loop and then its after-change hook. Only a window that closes brings another."""
    progress = Progress.of(node.state)
    while True:
        progress = yield from _loop(node, progress, rejoining)
        if node.owes_hook:
            yield from _run_after_hook(node)
        state = node.state
        if not (state.assessment and state.awaits_window) or state.error or state.hook_error:
            return
        progress, rejoining = progress.next_round(state.assessment), None
        node.state = progress.state_at(None)
        yield from node.note_progress()


def _loop(node: NodeCalls, progress: Progress, rejoining: Rejoining | None) -> Orchestration[Progress]:
    """Carries out what `shared.loop.next_phase` decides, until it has nothing more."""
    opening = yield from current_opening(node, None)
    phase = rejoining or choose_work(progress, _conditions(node, opening))
    while not isinstance(phase, Finished):
        result = yield from guarded(_carry_out(node, phase, progress.assessment, opening))
        node.cancelled |= isinstance(result, Cancelled)
        progress = progress.after(phase, result)
        opening = yield from current_opening(node, opening)
        phase = next_phase(phase, result, progress, _conditions(node, opening))
        node.state = progress.state_at(phase if isinstance(phase, Resuming) and phase.error else progress.ending)
        # Until the new boot is seen, the state to take the node up from is the one that the restart was sent in.
        if not isinstance(phase, Booting | Finished):
            yield from node.note_progress()
    node.state = progress.state_at(phase)
    return progress


def _carry_out(node: NodeCalls, phase: Phase, found: Assessment, opening: Opening | None) -> Orchestration[Result]:
    closes = opening.closes if opening and not opening.problem else None
    match phase:
        case Rejoining(open_change=open_change):
            return node.rejoin(found, open_change)
        case Applying(work):
            return node.change(work.activity, found, closes, work)
        case Booting(old_boot):
            return await_boot(node, found, old_boot)
        case Rereading():
            return node.read()
        case Copying():
            return await_copy(node, found.reading_id)
        case Holding():
            return await_window(node, opening)
        case Draining():
            return node.change(Work.DRAIN, found, closes)
        case Resuming():
            return node.change(Work.RESUME, found, None)
        case Repairing():
            return await_repair(node, found)
        case _:
            assert_never(phase)


def _conditions(node: NodeCalls, opening: Opening | None) -> Conditions:
    window_is_open = opening is None or node.durable.now >= opening.opens
    return Conditions(node.durable.run.policy, window_is_open, node.cancelled)


def _run_after_hook(node: NodeCalls) -> Orchestration[None]:
    """The hook runs however the loop has ended. It is sent again only if the node says that it has not begun."""
    if node.state.shut_out:
        node.state = after_hook_call(node.state, NotSent("the run was shut out of the node", shut_out=True))
        return
    yield from node.note_progress()

    for attempt in range(1, _HOOK_ATTEMPTS + 1):
        assert node.state.assessment
        found = node.state.assessment
        # A node that has moved turns down a hook that would be told "ready", and the last try must not be turned down.
        state = node.state if attempt < _HOOK_ATTEMPTS else node.state.model_copy(update={"needs_read": True})
        outcome = outcome_to_tell(state, node.cancelled)
        result = yield from guarded(node.change(Work.HOOK, found, None, for_hook=True, outcome=outcome))
        node.state = after_hook_call(node.state, result)
        if not isinstance(result, Replied) or result.assessment.acted:
            break

    if isinstance(result, Replied) and result.restarting:
        result = yield from guarded(await_boot(node, result.assessment, found.boot))
        node.state = after_wait(node.state, result)
    # The hooks may have paused and resumed a member, and the next member must not go while its storage repairs.
    if isinstance(result, Replied) and result.assessment.awaits_repair and not node.cancelled:
        node.state = after_wait(node.state, (yield from guarded(await_repair(node, result.assessment))))
