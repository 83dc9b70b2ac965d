"""What an after-change hook is told, and what its call comes to for the node."""

from shared.loop.next_phase import after_read
from shared.loop.phases import CallResult, Cancelled, NoAnswer, NotSent, Replied
from shared.options.hooks import Hook
from shared.run.record import Outcome
from shared.run.state import NodeState


def outcome_to_tell(state: NodeState, cancelled: bool) -> Outcome:
    if cancelled:
        return Outcome.CANCELLED
    found = state.assessment
    is_ready = found and found.matches and not (found.restart or found.may_undo or state.error or state.needs_read)
    return Outcome.READY if is_ready else Outcome.NOT_READY


def after_hook_call(state: NodeState, result: CallResult) -> NodeState:
    """The reply's facts were read after the hook, so they are the ones that the report goes by."""
    match result:
        case Replied(found, problem=problem) if found.acted:
            return after_read(state, result).model_copy(update={"hook_error": problem})
        case Replied(problem=problem):
            return after_read(state, result).model_copy(update={"hook_error": _did_not_run(problem)})
        case NotSent(problem, shut_out):
            return state.model_copy(update={"hook_error": _did_not_run(problem), "shut_out": shut_out})
        case NoAnswer(problem, shut_out):
            error = f"{Hook.AFTER.label} may not have run: {problem}"
            return state.model_copy(update={"hook_error": error, "shut_out": shut_out, "needs_read": True})
        case Cancelled():
            return state.model_copy(update={"hook_error": _did_not_run("the run was cancelled")})


def after_wait(state: NodeState, result: CallResult) -> NodeState:
    """The node's state after the wait for a boot or a repair that its after-change hook has set off."""
    return after_read(state.failing(result.problem) if isinstance(result, NoAnswer) else state, result)


def _did_not_run(why: str | None) -> str:
    return f"{Hook.AFTER.label} could not run: {why}"
