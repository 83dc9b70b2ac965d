"""The timer that renews each run's lease, and ends the runs that cannot end themselves."""

import json
import logging
from datetime import UTC, datetime, timedelta

from azure.durable_functions import SyncDurableFunctionsClient
from durabletask.client import OrchestrationState, OrchestrationStatus

from api.engine import ENDED, wake
from shared.activity import CANCEL_EVENT, GATE_EVENT, SUPERSEDED
from shared.clients import Clients
from shared.clients.records.locks import Lease
from shared.clients.records.reports import end_run
from shared.clients.store.documents import attempt
from shared.run.record import Answer, Decision, Run, RunStatus, Stage

_GIVEN_UP_AFTER = timedelta(hours=1)
_log = logging.getLogger("rackready.upkeep")


def tend_runs(clients: Clients, engine: SyncDurableFunctionsClient) -> None:
    for run_id, lease in clients.locks.leased_runs().items():
        try:
            _look_after(clients, engine, run_id, lease)
        except Exception:
            _log.exception("upkeep failed run=%s", run_id)


def _look_after(clients: Clients, engine: SyncDurableFunctionsClient, run_id: str, lease: Lease | None) -> None:
    """`lease` is None if it is damaged or gone. Only the host that has the run's orchestration writes it again."""
    if lease is None and _has_ended(clients, run_id):
        clients.locks.end_lease(run_id)
        return
    state = engine.get_orchestration_state(run_id, fetch_payloads=False)
    if state and state.runtime_status in ENDED:
        # The host counts an orchestration's result as a payload, and payloads are too large to fetch every minute.
        state = engine.get_orchestration_state(run_id, fetch_payloads=True) or state
    if state is None or _was_superseded(state):
        # The run belongs to another host that shares this store.
        if lease and lease.has_lapsed and _is_given_up(clients, lease):
            end_run(clients, run_id, None, "The host that ran this has stopped. Run again to finish the job")
        return
    if state.runtime_status in ENDED:
        cause = state.failure_details.message if state.failure_details else state.runtime_status.name.lower()
        end_run(clients, run_id, None, f"The run's orchestration ended without a report: {cause}")
        return
    _renew(clients, run_id, lease)
    records, run = clients.records, clients.records.require_run(run_id)
    if lease is None or lease.at_gate != (run.stage is Stage.GATE):
        clients.locks.note_stage(run_id, run.stage)
    if run.stage is Stage.GATE and (why := clients.locks.why_overtaken(run_id)):
        records.add_note(run_id, f"{why}, so its plan can no longer be approved")
        records.decide(run_id, Decision(answer=Answer.EXPIRE, plan_digest=run.plan_digest or "", at=datetime.now(UTC)))
    # The route that stored a decision or a cancel may have died before waking the run, or run on another host.
    if run.stage is Stage.GATE and (decision := records.decision(run_id)):
        wake(run_id, GATE_EVENT, engine, decision.plan_digest)
    if run.stage is Stage.APPLY and run.options.window and records.is_cancelled(run_id):
        for instance_id in records.held_instances(run_id):
            wake(instance_id, CANCEL_EVENT, engine)


def _was_superseded(state: OrchestrationState) -> bool:
    has_completed = state.runtime_status is OrchestrationStatus.COMPLETED
    return has_completed and json.loads(state.serialized_output or "null") == SUPERSEDED


def _is_given_up(clients: Clients, lease: Lease) -> bool:
    """A run is not given up while it would only be sleeping, at the gate or for a window, as it can be resumed."""
    status = attempt(clients.records.status, lease.run_id)
    wakes: list[datetime | None] = [lease.expires_at]
    if isinstance(status, RunStatus) and not (status.cancel_requested or clients.locks.why_overtaken(lease.run_id)):
        wakes += [status.expires_at] if status.stage is Stage.GATE else (node.held_until for node in status.nodes)
    return max(filter(None, wakes)) + _GIVEN_UP_AFTER < datetime.now(UTC)


def _renew(clients: Clients, run_id: str, lease: Lease | None) -> None:
    """Renews from the lease alone if it can, so that damage to another record cannot free a working run's locks."""
    if lease:
        clients.locks.renew(run_id, lease.nodes, lease.at_gate)
    else:
        definition = clients.records.definition(run_id)
        clients.locks.begin_lease(definition.run, definition.site)


def _has_ended(clients: Clients, run_id: str) -> bool:
    run = attempt(clients.records.run, run_id)
    return isinstance(run, Run) and run.stage is Stage.DONE
