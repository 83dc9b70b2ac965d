"""Fills a draft in from what the Arc agents have reported. Nothing runs on a node."""

import re
from collections.abc import Sequence
from ipaddress import IPv4Interface

from azure.mgmt.hybridcompute.models import Machine, NetworkInterface

from cli.errors import BadInput
from cli.onboarding.draft import Draft, DraftNode, DraftPort, accepted
from shared.spec.keys import values
from shared.spec.model import AddressMode

# The host's end of the USB link to iDRAC, XClarity, Supermicro's BMC and iLO. Arc does not say which bus a port is on.
_BMC_LINKS = {"169.254.0.2", "169.254.1.2", "169.254.95.120", "169.254.3.1", "16.1.15.2"}
_VIRTUAL = re.compile(r"vEthernet|Loopback|Local Area Connection\*", re.IGNORECASE)
_NAME_FROM_SETUP = re.compile(r"WIN-[A-Z0-9]{11}", re.IGNORECASE)


def add_machines(draft: Draft, machines: Sequence[Machine], only: Sequence[str] = ()) -> list[str]:
    """Completes the draft's nodes or, if it has none, makes one of each machine. Returns what the user should know."""
    found = {str(machine.name).lower(): _node(machine) for machine in machines if _is_windows(machine)}
    if unknown := [name for name in only if name.lower() not in found]:
        listing = ", ".join(str(node.arc_name) for node in found.values()) or "none"
        raise BadInput(f"{draft.resource_group} has no Windows Arc machine {', '.join(unknown)}. It has {listing}.")
    if only:
        found = {name.lower(): found[name.lower()] for name in only}
    if not found:
        raise BadInput(f"{draft.resource_group} has no Windows Arc machines. Connect the nodes to Arc first.")

    notes = []
    for node in draft.nodes:
        if machine := _take_match(node, found):
            node.arc_name, node.serial_number, node.ports = machine.arc_name, machine.serial_number, machine.ports
        else:
            notes.append(f"No Arc machine has the name or the address of {node.name or 'a node'}.")
    if not draft.nodes:
        draft.nodes = [found[name] for name in sorted(found)]
    elif notes and found:
        notes.append(f"Not used: {', '.join(str(node.arc_name) for node in found.values())}.")
    for node in draft.nodes:
        _assign_roles(node, draft)
    return notes


def _is_windows(machine: Machine) -> bool:
    return machine.properties is None or (machine.properties.os_type or "windows").lower() == "windows"


def _take_match(node: DraftNode, found: dict[str, DraftNode]) -> DraftNode | None:
    if node.arc_name and node.arc_name.lower() in found:
        return found.pop(node.arc_name.lower())
    holders = [name for name, machine in found.items() if any(_holds(port, node.address) for port in machine.ports)]
    # A lease can be on any machine, so the address decides only where no name was given.
    return found.pop(holders[0]) if len(holders) == 1 and node.arc_name is None else None


def _holds(port: DraftPort, address: str | None) -> bool:
    return any(str(held.ip) == address for held in port.holds)


def _node(machine: Machine) -> DraftNode:
    name, properties = str(machine.name), machine.properties
    detected = (properties and properties.detected_properties) or {}
    interfaces = (properties and properties.network_profile and properties.network_profile.network_interfaces) or []
    return DraftNode(
        name=None if _NAME_FROM_SETUP.fullmatch(name) else accepted(values.NODE_NAME, name),
        arc_name=accepted(values.ARC_NAME, name),
        serial_number=accepted(values.TEXT, detected.get("serialNumber")),
        ports=sorted(filter(None, map(_port, interfaces)), key=lambda port: port.mac or ""),
    )


def _port(interface: NetworkInterface) -> DraftPort | None:
    held = []
    for each in interface.ip_addresses or ():
        if address := accepted(values.ADDRESS, each.address):
            subnet = accepted(values.SUBNET, each.subnet and each.subnet.address_prefix)
            held.append(IPv4Interface((address, subnet.prefixlen if subnet else 32)))
    if _VIRTUAL.match(interface.name or "") or any(str(each.ip) in _BMC_LINKS or each.is_loopback for each in held):
        return None
    holds = tuple(each for each in held if not each.is_link_local)
    return DraftPort(accepted(values.TEXT, interface.name), accepted(values.MAC, interface.mac_address), holds)


def _assign_roles(node: DraftNode, draft: Draft) -> None:
    management = _management_port(node, draft)
    # With no address anywhere, any port could be the management port.
    candidates = [port for port in node.ports if port.holds] or node.ports
    for port in node.ports:
        roles = [role for intent in draft.intents if port.name in intent.adapters for role in intent.traffic]
        if port is management:
            port.is_management, port.mode = True, draft.mode
            port.roles = tuple(dict.fromkeys(("management", *roles)))
        elif management or port not in candidates:
            port.roles, port.mode = tuple(dict.fromkeys(roles)), AddressMode.NONE


def _management_port(node: DraftNode, draft: Draft) -> DraftPort | None:
    """A port is chosen only if the evidence points to it alone. Another address may be the provisioning port's."""
    in_subnet = [port for port in node.ports if draft.subnet and any(held.ip in draft.subnet for held in port.holds)]
    intents = [intent for intent in draft.intents if "management" in intent.traffic]
    for ports in (
        [port for port in node.ports if _holds(port, node.address)],
        [port for port in node.ports if any((port.name,) == intent.adapters[:1] for intent in intents)],
        in_subnet,
    ):
        if len(ports) == 1:
            return ports[0]
    return None
