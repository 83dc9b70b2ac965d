"""From a node's facts to its items."""

from collections.abc import Iterator, Sequence

from shared.facts.cluster import MEMBERSHIP
from shared.facts.miscabling import whereabouts
from shared.facts.node import Node, UnreadableFact
from shared.facts.system import system_restart_due
from shared.guards.machine import GUARD, another_machine, cluster_items, hands_off, while_another_joins, withheld
from shared.items import Action, Item
from shared.plan.approval import within_standing_approval
from shared.steps.step import Step

_IN_A_CLUSTER = (
    "The node is a member of a deployed cluster, where this change would do harm. "
    "Make it with the cluster's own tools, correct the file, or leave the step out with --step"
)


def compare(node: Node, steps: Sequence[Step]) -> tuple[Item, ...]:
    try:
        if stranger := another_machine(node):
            return (stranger,)
        obstacle = hands_off(node)
        own = [obstacle] if obstacle else while_another_joins(node, tuple(_guarded(node, steps)))
        found = (*cluster_items(node), *own)
        return tuple(within_standing_approval(found, node.contested)) if node.is_unattended else found
    except UnreadableFact as unreadable:
        items = (item for step in steps for item in _items(node, step))
        reason = "Nothing is changed until the node's identity, restarts and cluster state can be read"
        return (_unreadable(GUARD, unreadable), *withheld(items, Action.BLOCKED, reason))


def compare_across(nodes: Sequence[Node], step: Step) -> Iterator[tuple[str, Item]]:
    """Leaves out the nodes that `compare` has already Blocked as a whole, or whose facts it could not read."""
    yield from step.compare_across([node for node in nodes if _is_comparable(node, step)])


def _guarded(node: Node, steps: Sequence[Step]) -> Iterator[Item]:
    is_member, restart_due = node.fact(MEMBERSHIP).member, system_restart_due(node)
    waiting: Step | None = None
    for step in steps:
        items = _items(node, step)
        if restart_due and not waiting and step.needs_restart_first(node):
            waiting = step
        if is_member and step.before_deployment_only:
            yield from withheld(items, Action.BLOCKED, _IN_A_CLUSTER)
        elif waiting:
            yield from withheld(items, Action.SKIPPED, f"Waits for the restart that {waiting.name} needs first")
        else:
            yield from items


def _items(node: Node, step: Step) -> tuple[Item, ...]:
    try:
        return tuple(_located(node, item) for item in step.compare(node))
    except UnreadableFact as unreadable:
        return (_unreadable(step.name, unreadable),)


def _located(node: Node, item: Item) -> Item:
    """The item has its port's MAC already. A finding says for itself where to look."""
    is_placed = any(port.mac == item.port and (port.slot or port.switch_port) for port in node.spec.ports)
    if item.action is not Action.BLOCKED or item.code or not (item.port and is_placed):
        return item
    return item.model_copy(update={"reason": f"{item.reason} {whereabouts(node, item.port)}".strip()})


def _is_comparable(node: Node, step: Step) -> bool:
    try:
        for fact in step.facts:
            node.fact(fact)
        return not (another_machine(node) or hands_off(node))
    except UnreadableFact:
        return False


def _unreadable(step: str, error: UnreadableFact) -> Item:
    return Item(step=step, id="facts", action=Action.BLOCKED, current="unknown", reason=str(error))
