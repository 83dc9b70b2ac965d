"""What the template for iSCSI takes beyond the one for Fibre Channel. It connects the targets itself."""

from ipaddress import IPv4Address, IPv4Network

from shared.parameters.identity import reference
from shared.parameters.intents import USUAL_JUMBO_PACKET
from shared.parameters.worksheet import Parameters, Worksheet
from shared.spec.model import Chap, IscsiNetwork, IscsiPort, NodeSpec, PortSpec

_ISCSI = "storage.san.iscsi"
_OWN_KEY = "extensions.rackready.iscsi_ports"
_FABRICS = ("a", "b")


def with_iscsi(sheet: Worksheet, values: Parameters) -> Parameters:
    """One list of nodes takes the place of the other templates' two."""
    others = dict(values)
    machines, hosts = others.pop("arcNodeResourceIds"), others.pop("physicalNodesSettings")
    nodes = [
        {
            "arcNodeResourceId": machine,
            **host,
            "initiatorIqn": _initiator(sheet, index, host["name"]),
            "iScsiNetworkConfig": _network(sheet, index, node),
        }
        for index, (node, machine, host) in enumerate(zip(sheet.site.nodes, machines, hosts, strict=True))
    ]
    return others | {"nodes": nodes} | _chap(sheet)


def _initiator(sheet: Worksheet, index: int, name: str) -> str:
    given = sheet.settings.node(name).initiator_iqn
    return sheet.derive(f"nodes[{index}].san.initiator_iqn", given, f"iqn.1991-05.com.microsoft:{name.lower()}")


def _network(sheet: Worksheet, index: int, node: NodeSpec) -> Parameters:
    return {
        "adapterProperties": {"jumboPacket": sheet.settings.iscsi_jumbo_packet or USUAL_JUMBO_PACKET},
        "adapterIPConfig": [_port(sheet, name, port) for name, port in _paths(sheet, index, node).items()],
    }


def _paths(sheet: Worksheet, index: int, node: NodeSpec) -> dict[str, IscsiPort]:
    """By the port's name: each port with the role of a fabric, on that fabric's network, with its portals."""
    settings = sheet.settings
    ports = [(fabric, port) for fabric in _FABRICS for port in node.ports if f"iscsi:{fabric}" in port.roles]
    if settings.iscsi_ports and (ports or settings.iscsi_networks):
        sheet.refuse(_OWN_KEY, f"stands beside {_ISCSI}.networks or ports with iSCSI roles; keep one of the two")
    paths = settings.iscsi_ports or {port.name: _path(sheet, node, port, fabric) for fabric, port in ports}
    if not paths:
        advice = f"Give the node's iSCSI ports the roles iscsi:a and iscsi:b, or list them in {_OWN_KEY}."
        sheet.refuse(f"nodes[{index}].network_adapters[].roles", f"has no iSCSI port. {advice}")
        return {}
    for number, network in enumerate(settings.iscsi_networks):
        if ports and network.fabric not in dict(ports):
            sheet.refuse(f"{_ISCSI}.networks[{number}]", f"{node.name} has no port of role iscsi:{network.fabric}")
    reached = {portal for path in paths.values() for portal in path.portals}
    for number, target in enumerate(settings.iscsi_targets):
        if missed := [portal for portal in target.portals if portal not in reached]:
            message = f"no iSCSI port of {node.name} leads to {', '.join(missed)}; check the target's fabric"
            sheet.refuse(f"{_ISCSI}.targets[{number}]", message)
    for name, path in paths.items():
        first_hops = (path.next_hop,) if path.next_hop else path.portals
        if path.subnet and (far := [each for each in first_hops if not _holds(path.subnet, each)]):
            key = _OWN_KEY if settings.iscsi_ports else f"{_ISCSI}.networks"
            sheet.refuse(key, f"{name} needs a next_hop in {path.subnet}, since {far[0]} is outside it")
    return paths


def _path(sheet: Worksheet, node: NodeSpec, port: PortSpec, fabric: str) -> IscsiPort:
    networks = [each for each in sheet.settings.iscsi_networks if each.fabric == fabric]
    if len(networks) > 1:
        sheet.refuse(f"{_ISCSI}.networks", f"has two for fabric {fabric.upper()}")
    network = next(iter(networks), IscsiNetwork(fabric=fabric))
    own = str(IPv4Network((port.address, port.prefix_length), False)) if port.address and port.prefix_length else None
    subnet = sheet.need(f"{_ISCSI}.networks[].subnet", network.subnet or own, f"Fabric {fabric.upper()} needs one.")
    if port.address:
        sheet.notes.append("The template takes each iSCSI port's subnet, and not the address that the file gives it.")
    if subnet and port.address and not _holds(subnet, port.address):
        sheet.refuse(f"{_ISCSI}.networks[].subnet", f"{subnet} does not hold the address of {node.name}'s {port.name}")
    portals = (
        portal
        for target in sheet.settings.iscsi_targets
        for portal in target.portals
        if target.fabric == fabric or (target.fabric is None and subnet and _holds(subnet, portal))
    )
    return IscsiPort(
        subnet=subnet,
        vlan_id=sheet.tag_of(node, port.name) if network.vlan_id is None else network.vlan_id,
        portals=tuple(dict.fromkeys(portals)),
        next_hop=network.next_hop,
    )


def _holds(subnet: str, address: str) -> bool:
    return IPv4Address(address) in IPv4Network(subnet)


def _port(sheet: Worksheet, name: str, port: IscsiPort) -> Parameters:
    # In Microsoft's sample, a portal in the port's own subnet is its own next hop.
    portals = [{"ipAddress": address, "nextHop": port.next_hop or address} for address in port.portals]
    return {
        "networkAdapterName": name,
        "vlanId": sheet.derive(f"vlan_id for the iSCSI port {name}", port.vlan_id, 0),
        "addressPrefix": port.subnet,
    } | ({"targetPortalAddresses": portals} if portals else {})


def _chap(sheet: Worksheet) -> Parameters:
    """The type is always written, because the template's default is one-way CHAP with an empty secret."""
    settings = sheet.settings
    usual = Chap.ONE_WAY if settings.chap_user or settings.chap_secret else Chap.NONE
    kind = settings.chap or usual
    if settings.chap is None:
        sheet.notes.append(f"The file has no {_ISCSI}.chap.enabled, so the type of CHAP is {kind}.")
    if kind is Chap.NONE:
        return {"chapType": kind}
    user = sheet.need(f"{_ISCSI}.chap.username", settings.chap_user, "The name that the array expects.")
    secret = sheet.need(f"{_ISCSI}.chap.secret", settings.chap_secret, "As keyvault://<vault>/<secret>.")
    return {"chapType": kind, "chapUsername": user, "chapCredential": secret and reference(sheet, secret)}
