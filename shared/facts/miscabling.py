"""The work that puts a wrong cable right, in words for the person at the rack."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv4Interface, IPv4Network

from shared.facts.cables import Cable, CableState, cables_of, describe_place
from shared.facts.cluster import is_member
from shared.facts.node import Node, UnreadableFact
from shared.facts.port_needs import needs_of
from shared.facts.ports import PORTS, Port, cidr_of, management_adapter


def swapped_with(cable: Cable, wrong: Sequence[Cable]) -> Cable | None:
    """The wrong cable that ends where this one should, and should end where this one does."""

    def has_place_of(one: Cable, other: Cable) -> bool:
        # Without the switch's port, any cable of any node would do.
        is_exact = other.wanted is not None and (other.wanted.port is not None or one.node is other.node)
        return is_exact and other.wanted is not None and one.ends_at(other.wanted) is True

    partners = [other for other in wrong if has_place_of(cable, other) and has_place_of(other, cable)]
    return next((other for other in partners if _can_swap(cable, other)), None) if len(partners) < 3 else None


def _can_swap(one: Cable, other: Cable) -> bool:
    """Where only the switches are known, two ports of one kind are the likely pair."""
    is_exact = bool(one.wanted and one.wanted.port)
    return is_exact or needs_of(one.node, one.name).joins_nodes == needs_of(other.node, other.name).joins_nodes


def _describe_pair(one: Cable, other: Cable) -> str:
    first, second = sorted((one, other), key=lambda cable: (cable.node.spec.name, cable.name))
    own_node = "" if first.node is second.node else f" on {first.node.spec.name}"
    return f"{first.name}{own_node} and {second.name} on {second.node.spec.name}"


def move(cable: Cable) -> str:
    places = f"from {describe_place(cable.heard)} to {describe_place(cable.wanted)}"
    return f"Move {cable.node.spec.name} {cable.label} {places}."


def remedy(cable: Cable, wrong: Sequence[Cable]) -> str:
    if other := swapped_with(cable, wrong):
        first, second = sorted((cable, other), key=lambda each: (each.node.spec.name, each.name))
        return f"{_describe_pair(cable, other)} are swapped. {move(first)} {move(second)}"
    return move(cable)


@dataclass(frozen=True)
class StrayLease:
    """A storage port has a lease from the management subnet, and the management port has no address there."""

    holder: Cable
    management: Cable
    address: str
    is_swap: bool
    """Other nodes have that subnet on their management port, and no switch says that these cables are right."""

    @property
    def remedy(self) -> str:
        both = f"{self.management.label} and {self.holder.label}"
        if self.is_swap:
            return f"{_describe_pair(self.management, self.holder)} are swapped. Exchange the cables of {both}."
        return f"Check the cables of {both}, their MACs in the file, and the VLANs of their switch ports."


def stray_leases(cables: Sequence[Cable]) -> list[StrayLease]:
    by_port = {(cable.node.spec.name, cable.mac): cable for cable in cables}
    nodes = {cable.node.spec.name: cable.node for cable in cables}.values()
    sound = [node for node in nodes if (adapter := management_adapter(node)) and _inside(node, adapter.addresses)]
    found = []
    for node in nodes:
        adapter = management_adapter(node)
        if not isinstance(adapter, Port) or _inside(node, adapter.addresses) or is_member(node):
            continue
        management = by_port[node.spec.name, adapter.mac]
        for port in node.fact(PORTS).physical:
            holder, address = by_port.get((node.spec.name, port.mac)), _inside(node, port.addresses)
            if holder and address and port.dhcp and _is_for_storage_alone(holder):
                is_swap = bool(sound) and CableState.RIGHT not in (holder.state, management.state)
                found.append(StrayLease(holder, management, address, is_swap))
                break
    return found


def _is_for_storage_alone(cable: Cable) -> bool:
    needs = needs_of(cable.node, cable.name)
    return needs.joins_nodes and not needs.carries_management


def _inside(node: Node, addresses: Sequence[str]) -> str | None:
    """The first of the addresses that is in the management subnet."""
    spec = node.spec.management
    subnet = cidr_of(spec) if spec.address and spec.prefix_length else node.spec.deployment.subnet
    network = IPv4Network(subnet, strict=False) if subnet else ()
    return next((address for address in addresses if IPv4Interface(address).ip in network), None)


def whereabouts(node: Node, mac: str) -> str:
    """Sentences that lead from an error about a port to the port, and to its cable if that is in doubt."""
    with suppress(UnreadableFact):
        cables = cables_of([node])
        for cable in (each for each in cables if each.mac == mac):
            if cable.state is CableState.WRONG:
                return f"The cable of {cable.name} is in the wrong port. {move(cable)}"
            place = describe_place(cable.heard or cable.wanted)
            where = f", {'on' if cable.heard else 'meant for'} {place}" if place else ""
            strays = (each for each in stray_leases(cables) if cable in (each.holder, each.management))
            hint = "".join(f" {each.holder.name} has the management subnet's lease. {each.remedy}" for each in strays)
            return f"The port is {cable.label}{where}.{hint}"
    return ""
