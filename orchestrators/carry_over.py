"""What becomes of an orchestration that an earlier version began, when it next wakes.

Its history is never replayed. A run's orchestration starts again as today's and goes on from the record store. A child
starts again only to end, which wakes its parent. Returning at once would not do: the worker then sends no action.

The payload says which version an orchestration is, so a host that ignores `new_version` cannot make it start for ever.
"""

from durabletask.task import OrchestrationContext

from orchestrators.durable import Payload
from shared.activity import ORCHESTRATION_VERSION, StageInput, Stamp


def is_carried_over(context: OrchestrationContext, given: Stamp) -> bool:
    """If so, the orchestration has been told to start again with `given`, and must return."""
    if given.version == ORCHESTRATION_VERSION:
        return False
    context.continue_as_new(given.payload() | {"version": ORCHESTRATION_VERSION}, new_version=ORCHESTRATION_VERSION)
    return True


def stage_in(context: OrchestrationContext, payload: Payload) -> StageInput | None:
    """None if the child has nothing to do but end."""
    if is_carried_over(context, Stamp(version=payload.get("version"))) or "stage" not in payload:
        return None
    return StageInput.model_validate(payload)
