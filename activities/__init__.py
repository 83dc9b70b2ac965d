"""One side effect each. Any of them can be delivered twice, so each is safe to repeat."""

import logging
from pkgutil import resolve_name
from typing import Any

import azure.durable_functions as df

from shared import activity
from shared.activity import ORCHESTRATION_VERSION, SUPERSEDED, RunRef, Signature, Stamp, Visit
from shared.clients import current
from shared.model import Model

BY_MODULE: dict[str, list[Signature[Any, Any]]] = {
    "runs": [activity.OPEN_RUN, activity.WRITE_PLAN, activity.ENTER_STAGE, activity.FIND_STALE, activity.WRITE_REPORT],
    "gate": [activity.OPEN_GATE, activity.READ_DECISION],
    "nodes": [activity.ARRIVE, activity.NOTE_PROGRESS, activity.DEPART, activity.FIND_WINDOW, activity.NOTE_HOLD],
    "pace": [activity.TAKE_TURN],
    "calls": [activity.START_CALL, activity.POLL_CALL, activity.DISCARD_CALL, activity.ASSESS],
    "copy": [activity.COPY_PACKAGE],
}

blueprint = df.Blueprint()
_log = logging.getLogger("rackready.activities")


def _register[In: RunRef, Out: Model](signature: Signature[In, Out], module: str) -> None:
    """The work is done by the module's function of the activity's name. A cold start does not import the module."""

    # The Python worker refuses a subscripted annotation on a binding.
    def handle(payload: dict) -> dict:  # type: ignore[type-arg]
        stamp, clients = Stamp.model_validate(payload), current()
        # Its orchestration wakes on any answer, and is then carried over.
        if stamp.version != ORCHESTRATION_VERSION:
            return SUPERSEDED
        given = signature.takes.model_validate(payload)
        if not signature.only_looks and stamp.resumptions != clients.records.resumptions(given.run_id):
            return SUPERSEDED
        node = clients.records.definition(given.run_id).site.nodes[given.node].name if isinstance(given, Visit) else "-"
        about: dict[str, Any] = {"run_id": given.run_id, "node": node}
        _log.info("%s run=%s node=%s", signature.name, given.run_id, node, extra=about)
        try:
            result: Out = resolve_name(f"activities.{module}:{signature.name}")(clients, given)
            return result.payload()
        except Exception:
            _log.warning("%s failed run=%s node=%s", signature.name, given.run_id, node, extra=about, exc_info=True)
            raise

    handle.__name__ = signature.name
    blueprint.activity_trigger("payload", signature.name)(handle)


for _module, _signatures in BY_MODULE.items():
    for _signature in _signatures:
        _register(_signature, _module)
