"""Cables that end in the wrong place. Telling that takes the whole site, so one function finds every kind."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from shared.facts.cables import Cable, CableState, cables_of, describe_place, switch_of
from shared.facts.cluster import is_member
from shared.facts.miscabling import remedy, stray_leases, swapped_with
from shared.facts.node import Node
from shared.facts.port_needs import needs_of
from shared.items import Severity
from shared.steps.readiness.node_check import OURS, Finding, NodeCheck

SWAPPED = NodeCheck(
    "cables-swapped",
    OURS,
    fix="Exchange the two cables, as the finding says.",
    severity=Severity.WARNING,
    meaning="LLDP shows each of two ports where the file, or most other nodes, have the other.",
)
MISPLACED = NodeCheck(
    "cable-misplaced",
    OURS,
    fix="Move the cable as the finding says, or correct the port's `switch_port`.",
    severity=Severity.WARNING,
    meaning="LLDP shows a port elsewhere than its `switch_port` or, without one, on another switch than on most nodes.",
)
APART = NodeCheck(
    "storage-ports-apart",
    OURS,
    fix="Cable the storage ports of one name to one switch, or carry their VLAN between the switches.",
    severity=Severity.WARNING,
    meaning="Storage ports of the same name are on different switches in one rack. "
    "It is Critical if the cables between two switchless nodes are crossed.",
)
STRAY_LEASE = NodeCheck(
    "lease-on-storage-port",
    OURS,
    fix="Exchange the cables of the two ports.",
    meaning="A storage port has the management subnet's lease, and the management port has no address there. "
    "It is a warning if no other node shows the opposite, or if LLDP shows either cable in its place.",
)


def findings(nodes: Sequence[Node]) -> Iterator[tuple[Node, NodeCheck, Finding]]:
    cables = cables_of(nodes)
    wrong = [cable for cable in cables if cable.state is CableState.WRONG]
    for cable in wrong:
        places = describe_place(cable.heard), describe_place(cable.wanted)
        found = Finding(f"cable of {cable.name}", *places, cable.mac, remedy(cable, wrong))
        yield cable.node, SWAPPED if swapped_with(cable, wrong) else MISPLACED, found
    for cable, found in (*_apart(cables), *_crossed(cables)):
        yield cable.node, APART, found
    for lease in stray_leases(cables):
        holder, severity = lease.holder, None if lease.is_swap else Severity.WARNING
        wanted = f"that subnet on {lease.management.name}"
        found = Finding(f"lease of {holder.name}", lease.address, wanted, holder.mac, lease.remedy, severity)
        yield holder.node, STRAY_LEASE, found


def _apart(cables: Sequence[Cable]) -> Iterator[tuple[Cable, Finding]]:
    """A cable that is known to be wrong has a finding already."""
    namesakes: dict[tuple[str | None, str], dict[str, list[Cable]]] = defaultdict(lambda: defaultdict(list))
    for cable in cables:
        if (switch := switch_of(cable)) and cable.state is not CableState.WRONG:
            needs, node = needs_of(cable.node, cable.name), cable.node
            if needs.joins_nodes and not needs.is_direct:
                rack = node.template_settings.node(node.spec.name).zone
                namesakes[rack, cable.name.casefold()][switch].append(cable)
    for by_switch in namesakes.values():
        for switch, here in by_switch.items():
            there = max((others for name, others in by_switch.items() if name != switch), key=len, default=[])
            if len(there) >= len(here):
                yield from ((cable, _not_with(cable, there[0], cables)) for cable in here)


def _not_with(cable: Cable, peer: Cable, cables: Sequence[Cable]) -> Finding:
    own, other, switch = cable.node.spec.name, peer.node.spec.name, switch_of(peer)
    fix = (
        f"{own} {cable.label} cannot meet {peer.name} of {other} unless its VLAN is carried between "
        f"{switch_of(cable)} and {switch}."
    )
    for second in (each for each in cables if each.node is cable.node and switch_of(each) == switch):
        opposite = (each for each in cables if each.node is peer.node and each.name == second.name)
        if needs_of(second.node, second.name).joins_nodes and switch_of(cable) in map(switch_of, opposite):
            fix += f" {cable.name} and {second.name} look swapped on one of the two nodes."
            break
    wanted = f"{switch}, as on {other}"
    return Finding(f"switch of {cable.name}", describe_place(cable.heard), wanted, cable.mac, fix)


def _crossed(cables: Sequence[Cable]) -> Iterator[tuple[Cable, Finding]]:
    """A card that sends LLDP itself gives its MAC as its port. Between two nodes, each name has a VLAN of its own."""
    by_mac = {cable.mac: cable for cable in cables}
    for cable in cables:
        peer = by_mac.get(cable.neighbours[0].port) if cable.heard else None
        is_pair = peer and cable.node.spec.deployment.node_count == 2 and needs_of(cable.node, cable.name).is_direct
        if peer and is_pair and peer.name.casefold() != cable.name.casefold():
            other = peer.node.spec.name
            fix = f"Cable {cable.node.spec.name} {cable.label} to {cable.name} of {other}, and not to {peer.label}."
            severity = None if is_member(cable.node) else Severity.CRITICAL
            ends = f"{peer.name} of {other}", f"{cable.name} of the other node"
            yield cable, Finding(f"peer of {cable.name}", *ends, cable.mac, fix, severity)
