"""What an after-change hook is told, as of the moment that it is sent."""

from shared.activity import Call
from shared.clients import Clients
from shared.clients.records.reports import node_records
from shared.facts.node import Target
from shared.report.building.reports import is_blocked_by_peers
from shared.run.reading import Reading
from shared.run.record import Outcome
from shared.steps import san_verify
from shared.steps.order import steps_for


def outcome_for_hook(clients: Clients, target: Target, call: Call, basis: Reading) -> Outcome | None:
    """The node's loop knows its own facts only. The report also goes by a cancel, and by the other nodes' facts."""
    if call.outcome is not Outcome.READY:
        return call.outcome
    if clients.records.is_cancelled(call.run_id):
        return Outcome.CANCELLED
    # Reading every node's records is worth it only where a comparison with them can block this one.
    is_compared = target.options.strict or san_verify.STEP in steps_for(target)
    is_blocked = is_compared and is_blocked_by_peers(node_records(clients, call.run_id), target.spec.name)
    return Outcome.NOT_READY if is_blocked or basis.restart_required else Outcome.READY
