"""The management VLAN: which adapters must carry it, and which of them do not."""

from typing import NamedTuple

from shared.facts.node import Node, UnreadableFact
from shared.facts.ports import Adapter, Port, find_port, management_adapter, port_called

SET_ON_THE_SWITCH = "Set it with Set-VMNetworkAdapterIsolation from the console, or correct the file."


class Carrier(NamedTuple):
    id: str
    """The item ID of both the finding and the change that fixes it."""
    name: str
    adapter: Adapter


def describe_vlan(vlan_id: int | None) -> str:
    return f"VLAN {vlan_id}" if vlan_id else "no VLAN"


def wanted_vlan(node: Node, adapter: Adapter) -> int | None:
    """The tag that a management adapter is to have, or None if the file does not say."""
    if node.spec.management_vlan_id is None:
        return None
    own = (spec for spec in node.spec.ports if spec.mac == adapter.mac)
    return 0 if next(own, node.spec.management).is_access else node.spec.management_vlan_id


def carriers(node: Node) -> list[Carrier]:
    """Lists the management ports, the one with the address first. Behind a virtual switch, lists only its adapter."""
    management = management_adapter(node)
    if management and not isinstance(management, Port):
        if management.vlan_error:
            raise UnreadableFact(f"The VLAN of {management.name} could not be read: {management.vlan_error}")
        return [Carrier("management VLAN", management.name, management)]

    found = {management.mac: Carrier("management VLAN", node.spec.management.name, management)} if management else {}
    by_role = {spec.name: find_port(node, spec) for spec in node.spec.ports if "management" in spec.roles}
    intents = (intent for intent in node.spec.intents if "management" in intent.traffic)
    by_intent = {name: port_called(node, name) for intent in intents for name in intent.adapters}
    for name, port in (by_role | by_intent).items():
        if port:
            found.setdefault(port.mac, Carrier(f"management VLAN of {name}", name, port))
    # A disabled port does not show its tag.
    return [carrier for carrier in found.values() if carrier.adapter.enabled]
