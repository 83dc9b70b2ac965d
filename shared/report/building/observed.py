"""What only the nodes can tell: their cables, for the map and for `init`, and what the parameter file needs."""

from collections.abc import Sequence
from contextlib import suppress

from shared.facts.cables import Cable, CableState, cables_of
from shared.facts.cluster import MEMBERSHIP, is_member
from shared.facts.lldp import LLDP, Lldp
from shared.facts.miscabling import remedy, stray_leases
from shared.facts.node import Node, UnreadableFact
from shared.facts.ports import LINKS, PORTS, find_port, management_address
from shared.grouping import grouped
from shared.guards.machine import is_identified
from shared.report.model import CableReport, Observed
from shared.steps.san_verify import lun_ids


def observe(node: Node) -> Observed:
    address, names, luns = None, {}, {}
    if is_identified(node):
        with suppress(UnreadableFact):
            address = management_address(node)
            ports = {spec.name.casefold(): find_port(node, spec) for spec in node.spec.ports if not spec.is_unnamed}
            names = {name: port.name for name, port in ports.items() if port and port.name.casefold() != name}
        with suppress(UnreadableFact):
            luns = lun_ids(node)
    return Observed(address=address, luns=luns, port_names=names)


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
    is_read = all(node.fact_if_known(fact) for fact in (PORTS, LINKS, LLDP, MEMBERSHIP))
    return is_read and is_identified(node) and not (is_member(node) and node.fact(LLDP) == Lldp())


def _report(cable: Cable, work: str | None) -> CableReport:
    state = CableState.WRONG if work else cable.state
    note = work or (cable.why_not_known if state is CableState.NOT_KNOWN else "")
    ends = {"heard": cable.heard, "wanted": cable.wanted}
    return CableReport(port=cable.name, mac=cable.mac, slot=cable.slot, state=state, note=note, **ends)
