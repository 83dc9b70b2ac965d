"""What remains of a plan's items, without the findings that its own changes will fix."""

from collections.abc import Iterable, Sequence

from shared.items import Action, Item
from shared.report.model import NodeReport
from shared.steps.readiness import BETWEEN_NODES, CHECKS
from shared.steps.readiness.node_check import ACROSS_NODES, READINESS

type Fixed = set[tuple[str, tuple[str, str]]]
"""The node's name and the key of each finding that the planned changes should fix."""

# Early reports stored findings without a code. For those that a change can fix, the start of the ID tells the code.
_UNCODED = {
    "name of ": "port-name",
    "driver of ": "inbox-driver",
    "drivers of ": "mixed-drivers",
    "management VLAN": "management-vlan",
    "default gateway": "no-gateway",
    "DNS server ": "public-dns",
    "address ": "reserved-address",
    "time source": "no-time-server",
}
_UNCODED_ACROSS = {"poolable disks": "disks-differ", "drivers of ": "drivers-differ", "name of ": "port-names-differ"}


def is_finding(item: Item) -> bool:
    """Microsoft's validation would refuse this, although the master file does not speak of it."""
    is_unrated = item.step == READINESS and item.action is Action.INFO and item.severity is None
    return (item.is_critical or is_unrated) and not item.accepted_because


def is_obstacle(item: Item) -> bool:
    """A step cannot do its work. A finding is Blocked too, but is told apart because it holds back no change."""
    return item.action is Action.BLOCKED and not is_finding(item)


def _code_of(finding: Item) -> str:
    codes = _UNCODED_ACROSS if finding.id.endswith(ACROSS_NODES) else _UNCODED
    return finding.code or next((code for start, code in codes.items() if finding.id.startswith(start)), "")


def is_fixed_by(finding: Item, work: Iterable[Item], site_work: Iterable[Item] = ()) -> bool:
    """Whether a planned change alters what was found. A difference between nodes can be fixed on any of them."""
    if (check := CHECKS.get(_code_of(finding))) is None or check.cure is None:
        return False
    changes = (*work, *site_work) if check in BETWEEN_NODES else work
    return any(change.step in check.cure.steps and check.cure.matches(change, finding) for change in changes)


def fixed_findings(nodes: Sequence[NodeReport]) -> Fixed:
    work = {node.name: [item for item in node.items if item.is_planned] for node in nodes}
    anywhere = {item.key: item for items in work.values() for item in items}.values()
    return {
        (node.name, item.key)
        for node in nodes
        for item in node.items
        if item.step == READINESS and is_fixed_by(item, work[node.name], anywhere)
    }


def items_that_remain(nodes: Sequence[NodeReport]) -> list[tuple[NodeReport, Item]]:
    fixed = fixed_findings(nodes)
    return [(node, item) for node in nodes for item in node.items if (node.name, item.key) not in fixed]
