"""What only the nodes can tell: their cables, for the map and for `init`, and what the parameter file needs."""

from collections.abc import Sequence
from contextlib import suppress

from shared.facts.cables import Cable, CableState, cables_of
from shared.facts.cluster import is_member
from shared.facts.lldp import LLDP, Lldp
from shared.facts.miscabling import remedy, stray_leases
from shared.facts.node import Node, UnreadableFact
from shared.facts.ports import LINKS, PORTS, find_port, management_address
from shared.grouping import grouped
from shared.guards.machine import another_machine
from shared.report.model import CableReport, Observed
from shared.steps.san_verify import lun_ids


def observe(node: Node) -> Observed:
    address, names, luns = None, {}, {}
    with suppress(UnreadableFact):
        if not another_machine(node):
            address, names = _address(node), _port_names(node)
            luns = lun_ids(node)
    return Observed(address=address, luns=luns, port_names=names)


def _address(node: Node) -> str | None:
    with suppress(UnreadableFact):
        return management_address(node)
    return None


def _port_names(node: Node) -> dict[str, str]:
    with suppress(UnreadableFact):
        ports = {spec.name.casefold(): find_port(node, spec) for spec in node.spec.ports if not spec.is_unnamed}
        return {name: port.name for name, port in ports.items() if port and port.name.casefold() != name}
    return {}


def cabling(nodes: Sequence[Node]) -> dict[str, list[CableReport]]:
    """By node. A site of which neither the file nor the network tells anything has no entries."""
    cables = cables_of([node for node in nodes if _is_surveyed(node)])
    wrong = [cable for cable in cables if cable.state is CableState.WRONG]
    swaps = (lease for lease in stray_leases(cables) if lease.is_swap)
    work = {cable: lease.remedy for lease in swaps for cable in (lease.holder, lease.management)}
    work |= {cable: remedy(cable, wrong) for cable in wrong}
    if not work and not any(cable.heard or cable.wanted for cable in cables):
        return {}
    return grouped((cable.node.spec.name, _report(cable, work.get(cable))) for cable in cables)


def _is_surveyed(node: Node) -> bool:
    with suppress(UnreadableFact):
        _, _, lldp = node.fact(PORTS), node.fact(LINKS), node.fact(LLDP)
        is_left_out = is_member(node) and lldp == Lldp()
        return not is_left_out and not another_machine(node)
    return False


def _report(cable: Cable, work: str | None) -> CableReport:
    state = CableState.WRONG if work else cable.state
    note = work or (cable.why_not_known if state is CableState.NOT_KNOWN else "")
    ends = {"heard": cable.heard, "wanted": cable.wanted}
    return CableReport(port=cable.name, mac=cable.mac, slot=cable.slot, state=state, note=note, **ends)
