"""Which nodes a plan restarts or drains, and whether their cluster will let it."""

from collections.abc import Iterator
from contextlib import suppress

from pydantic import ValidationError

from shared.facts.cluster import CLUSTER_HEALTH, ClusterHealth
from shared.facts.restarts import SystemRestart
from shared.guards.machine import GUARD
from shared.items import Action, Item
from shared.report.model import NodeReport, Report

ONLY_MEMBER = "the cluster has no other member to take the roles"


def work_of(node: NodeReport) -> list[Item]:
    return [item for item in node.items if item.is_planned]


def has_work(node: NodeReport) -> bool:
    return bool(work_of(node) or node.restart_required)


def needs_restart(node: NodeReport) -> bool:
    is_due = any(isinstance(restart, SystemRestart) for restart in node.restart_required)
    return is_due or any(item.restarts for item in work_of(node))


def is_restarted(plan: Report, node: NodeReport) -> bool:
    """Whether the run itself sets out to restart the node."""
    is_guarded = any(item.step == GUARD and item.action is Action.BLOCKED for item in node.items)
    return needs_restart(node) and not (is_guarded or plan.options.no_restart or plan.standing_approval)


def is_drained(plan: Report, node: NodeReport) -> bool:
    return node.cluster_member and (is_restarted(plan, node) or any(item.disruptive for item in work_of(node)))


def refused_drains(plan: Report) -> dict[str, tuple[str, ...]]:
    """By member, what `Suspend-Member` will object to if the cluster stays as it was read."""
    # A member that we left paused is resumed first. Until then it keeps the volumes degraded.
    ours = {node.name.casefold() for node in plan.nodes if node.left_paused}
    asking = (node for node in plan.nodes if is_drained(plan, node) and not node.left_paused)
    return {node.name: found for node in asking if (found := tuple(_objections(node, ours)))}


def _objections(node: NodeReport, paused_by_us: set[str]) -> Iterator[str]:
    health = ClusterHealth()
    with suppress(ValidationError):
        health = ClusterHealth.model_validate(node.facts.get(CLUSTER_HEALTH.name))
    if health.peers == {}:
        yield ONLY_MEMBER
    for name, state in {node.name: health.state or "Up", **(health.peers or {})}.items():
        if state != "Up" and name.casefold() not in paused_by_us:
            yield f"member {name.casefold()} is {state}"
    yield from health.failed_volumes if paused_by_us else health.storage_problems
