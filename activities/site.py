"""Working out how the site as a whole stands once its nodes are read, and keeping that up to date while they change."""

from collections.abc import Sequence
from dataclasses import replace

from shared.activity import Call
from shared.clients import Clients
from shared.clients.arc.clusters import ask_for_cluster, ask_for_progress
from shared.clients.records.members import recorded_nodes
from shared.clients.records.reports import node_records
from shared.facts.node import Node, Target
from shared.facts.site import DeploymentProgress, SiteState
from shared.guards.lifecycle import with_lifecycle
from shared.guards.site import (
    READ_DEPLOYMENTS,
    Unanswered,
    azure_objection,
    clusters_of,
    former_members,
    having_read,
    holds_pool,
    records_objection,
    state_of_nodes,
)
from shared.plan.assess import compared, judge
from shared.report.building.node_records import NodeRecords, nodes_read
from shared.run.record import Stage


def planned_with_site(clients: Clients, run_id: str) -> list[NodeRecords]:
    """Each node was compared alone, as its reply came. Those on which the site bears are compared again."""
    nodes = node_records(clients, run_id, (Stage.PLAN,))
    if clients.records.require_run(run_id).plan_digest:  # What may have been approved stays as it is.
        return nodes
    state = _stored_state(clients, run_id, nodes)
    return [_compared_again(clients, run_id, node, state) for node in nodes]


def check_progress_again(clients: Clients, run_id: str) -> None:
    """Asks Azure again after the approval, since a deployment may have begun while the run waited."""
    if clients.records.site_state(run_id) is None:  # An earlier release made its plans without one.
        _stored_state(clients, run_id, node_records(clients, run_id))
    else:
        progress = _progress(clients, run_id)
        clients.records.update_site_state(run_id, lambda known: known.having_heard(progress))


def target_checked_again(clients: Clients, call: Call) -> Target:
    """Asks Azure again before a change is put together, so that a pool is destroyed only on a fresh answer."""
    records, run_id = clients.records, call.run_id
    if call.basis is None:
        return clients.target(run_id, call.node)
    # An earlier release made its plans without one.
    state = records.site_state(run_id) or _stored_state(clients, run_id, node_records(clients, run_id))
    target = clients.target(run_id, call.node, state)
    if state.pool_kept_because or not holds_pool(records.reading(run_id, call.basis).of(target)):
        return target
    answer = ask_for_cluster(clients, state.absent_clusters or clusters_of(records.definition(run_id).site))
    records.update_site_state(run_id, lambda known: known.keeping_pools(azure_objection(answer)))
    return clients.target(run_id, call.node)


def note_signs(clients: Clients, run_id: str, node: Node) -> None:
    """What a node shows after the plan holds for the others from their next call on."""
    if having_read(node.site, node) != node.site:
        clients.records.update_site_state(run_id, lambda known: having_read(known, node))


def _stored_state(clients: Clients, run_id: str, nodes: Sequence[NodeRecords]) -> SiteState:
    definition = clients.records.definition(run_id)
    site, read = definition.site, nodes_read(nodes)
    state = state_of_nodes(site, definition.run.options, read, _progress(clients, run_id))
    if not any(map(holds_pool, read)):
        state = SiteState(deploying=state.deploying, progress=state.progress)
    elif not state.pool_kept_because:
        recorded = recorded_nodes(clients)
        former = former_members(site, read, recorded)
        clusters = clusters_of(site, former)
        objection = azure_objection(ask_for_cluster(clients, clusters), former) or records_objection(
            site, former, recorded
        )
        state = state.model_copy(update={"pool_kept_because": objection, "absent_clusters": clusters})
    return clients.records.keep_site_state(run_id, with_lifecycle(state, read, (spec.name for spec in site.nodes)))


def _progress(clients: Clients, run_id: str) -> DeploymentProgress | None:
    answer = ask_for_progress(clients, clusters_of(clients.records.definition(run_id).site))
    if not isinstance(answer, Unanswered):
        return answer
    note = (
        f"Azure could not be asked whether the cluster is being validated or deployed ({answer.cause}), so only what "
        "the nodes show counts"
    )
    if answer.lacks_role:
        note += f". Asking needs {READ_DEPLOYMENTS} on resource group {answer.cluster.resource_group}"
    clients.records.add_note(run_id, note)
    return None


def _compared_again(clients: Clients, run_id: str, node: NodeRecords, state: SiteState) -> NodeRecords:
    target, alone = replace(node.target, site=state), node.state.assessment
    bears_on_all = state.deploying or state.joining or state.progress not in (None, DeploymentProgress.DEPLOYED)
    if not (alone and node.reading and (bears_on_all or holds_pool(node.reading.of(target)))):
        return replace(node, target=target)
    reading = compared(target, node.reading)
    assessment = judge(target, alone.reading_id, reading, approved=None, has_acted=False)
    revised = node.state.model_copy(update={"assessment": assessment})
    result = node.stages[Stage.PLAN].model_copy(update={"state": revised})
    clients.records.revise_plan(run_id, target.spec.name, alone.reading_id, reading, result)
    return replace(node, target=target, stages={Stage.PLAN: result}, reading=reading)
