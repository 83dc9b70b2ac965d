"""Reading Azure once for a site that is still to be deployed: for its plan, and again for a verdict that comes late."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from shared.clients import Clients
from shared.clients.records.reports import node_records
from shared.facts.site import Lifecycle
from shared.facts.subscription import Subscription
from shared.guards.lifecycle import with_lifecycle
from shared.report.building.node_records import NodeRecords, nodes_read
from shared.run.store_errors import Damaged
from shared.steps import readiness
from shared.steps.order import steps_for

_SHARED_FOR = timedelta(minutes=1)


def with_subscription(clients: Clients, run_id: str, nodes: Sequence[NodeRecords]) -> list[NodeRecords]:
    """Another site's answers count only if they came after this run began, so a run always sees what was mended."""
    since = max(clients.records.definition(run_id).run.requested_at, datetime.now(UTC) - _SHARED_FOR)
    found = _read(clients, run_id, nodes, since)
    clients.records.save_subscription(run_id, found)
    return [replace(node, target=replace(node.target, subscription=found)) for node in nodes]


def read_subscription_if_old(clients: Clients, run_id: str) -> None:
    """Azure's answers keep as long as a node's facts. An earlier release made its plans without them."""
    oldest = datetime.now(UTC) - timedelta(seconds=clients.settings.facts_keep_seconds)
    with suppress(Damaged):  # The report names the record.
        if (known := clients.records.subscription(run_id)).read_at is None or known.read_at < oldest:
            found = _read(clients, run_id, node_records(clients, run_id), since=datetime.now(UTC))
            clients.records.save_subscription(run_id, found)


def _read(clients: Clients, run_id: str, nodes: Sequence[NodeRecords], since: datetime) -> Subscription:
    first, definition = nodes[0].target, clients.records.definition(run_id)
    site = with_lifecycle(first.site, nodes_read(nodes))
    if site.members or readiness.STEP not in steps_for(first):
        return Subscription(read_at=since)
    if site.lifecycle is not Lifecycle.TO_BE_DEPLOYED:
        # A node that answers later can still make it a site to be deployed. Without a time, the verdict looks again.
        return Subscription()
    from shared.clients.subscription import read_subscription  # Its SDKs stay out of a cold start.

    return read_subscription(clients, definition.site, definition.run.requested_by.object_id, since)
