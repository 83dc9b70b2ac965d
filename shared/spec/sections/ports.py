"""A node's ports, from either form of the file, with the site's network settings filled in."""

from dataclasses import replace
from ipaddress import IPv4Address, IPv4Network

from shared.spec.keys.shapes import Entry
from shared.spec.model import AddressMode, Intent, Network, NodeSpec, PortSpec, TemplateSettings
from shared.spec.problems import Place, UniqueValues

_ADDRESSED = (AddressMode.STATIC, AddressMode.DHCP_RESERVATION)


def check_site_network(network: Entry) -> None:
    if network["subnet"] and network["gateway"]:
        _check_inside(network["gateway"], network["subnet"], network.at("gateway"))


def read_ports(node: Entry, label: str, network: Entry, claims: UniqueValues) -> tuple[PortSpec, ...]:
    """`network` is the site's `networking.management`. Ports with problems may be left out."""
    entries = _with_older_form(node, network)
    ports, names = [], UniqueValues()
    for entry in entries:
        port = _port(entry, network)
        owner = f"{label} port {port.name}".strip()
        names.claim("port name", entry["name"], label, entry.at("name"))
        if port.name.casefold() != (entry["name"] or "").casefold():
            # Another port's name would leave it open which of the two an intent means.
            names.claim("port name", port.name, label, entry.at("os_name_override"))
        claims.claim("MAC address", port.mac, owner, entry.at("mac_address"))
        claims.claim("address", port.address, owner, entry.at("ip_address"))
        if "management" in port.roles and port.is_unused:
            entry.at("roles").report("a management port cannot be unused: disabling it could cut the node off")
        ports.append(port)

    managing = [(entry, port) for entry, port in zip(entries, ports, strict=True) if port.is_management]
    for entry, port in managing[1:]:
        entry.at("ip_assignment").report(
            f"{label} has two management ports, {managing[0][1].name} and {port.name}; give one `ip_assignment: none`"
        )
    if len(managing) == 1:
        _check_management(*managing[0], network)
    elif not managing and not _is_undecided(node, entries):
        node.at("network_adapters").report(
            f"{label} has no management port; one port needs the role management and an ip_assignment other than none"
        )
    return tuple(ports)


def windows_name(port: Entry) -> str:
    return port["os_name_override"] or port["name"] or ""


def _is_undecided(node: Entry, entries: list[Entry]) -> bool:
    return (
        node.is_faulty("network_adapters", "management")
        or node.section("management").is_faulty("ip_address", "mac_address")
        or any(entry.is_faulty("roles", "ip_assignment", "ip_address") for entry in entries)
    )


def _with_older_form(node: Entry, network: Entry) -> list[Entry]:
    """The node's adapters, with `management` folded into the one that it describes, or added to them."""
    entries: list[Entry] = list(node.each("network_adapters"))
    older = node.section("management")
    if "ip_assignment" in older.lines and network.lacks("ip_assignment"):
        older.at("ip_assignment").report("is not read here; did you mean networking.management.ip_assignment?")
    if not older.values and not older.faulty:
        return entries
    same_port = [
        *(entry for entry in entries if "management" in entry.each("roles") and _mode(entry, network) != "none"),
        *(entry for entry in entries if entry["mac_address"] and entry["mac_address"] == older["mac_address"]),
    ]
    if not same_port:
        if entries and _is_undecided(node, entries):
            return entries
        if entries and older.lacks("mac_address"):
            older.at("mac_address").report("is missing. Without it, any of network_adapters could be this port.")
        values = {
            "name": "management",
            "roles": ("management",),
            "ip_assignment": _site_mode(network),
            "is_unnamed": True,
        }
        return [replace(older, values=older.values | values), *entries]

    entry = same_port[0]
    for key in ("ip_address", "mac_address"):
        if older[key] and entry[key] and _plain(older[key]) != _plain(entry[key]):
            older.at(key).report(f"differs from {entry.at(key).path} on line {entry.at(key).line}; keep one of them")
    roles = entry.each("roles") if "management" in entry.each("roles") else ("management", *entry.each("roles"))
    entry.values = older.values | entry.values | {"roles": roles}
    entry.faulty |= older.faulty
    return entries


def _plain(value: str | tuple[str, int | None]) -> str:
    return value if isinstance(value, str) else value[0]


def _site_mode(network: Entry) -> AddressMode:
    # While the mode is faulty, take the one that asks for nothing more.
    fallback = AddressMode.PRECONFIGURED if network.is_faulty("ip_assignment") else AddressMode.STATIC
    return AddressMode(network["ip_assignment"] or fallback)


def _mode(entry: Entry, network: Entry) -> AddressMode:
    if entry["ip_assignment"]:
        return AddressMode(entry["ip_assignment"])
    if entry["ip_address"] is None or entry.is_faulty("ip_assignment"):
        return AddressMode.NONE
    return _site_mode(network) if "management" in entry.each("roles") else AddressMode.STATIC


def _port(entry: Entry, network: Entry) -> PortSpec:
    mode, roles = _mode(entry, network), tuple(dict.fromkeys(entry.each("roles")))
    identity = {"name": windows_name(entry), "mac": entry["mac_address"], "roles": roles}
    identity |= {"slot": entry["slot"], "switch_port": entry.section("switch_port").values or None}
    identity |= {"is_access": entry["vlan_mode"] == "access", "is_unnamed": bool(entry["is_unnamed"])}
    if mode is AddressMode.NONE:
        return PortSpec.model_validate(identity)

    address, length = entry["ip_address"] or (None, None)
    if length and entry["prefix_length"] not in {None, length}:
        entry.at("prefix_length").report(f"{entry['prefix_length']} differs from the /{length} of ip_address")
    if mode in _ADDRESSED and entry.lacks("ip_address"):
        entry.at("ip_address").report(f"is missing. A port with the assignment {mode} needs its address.")
    site = network if "management" in roles else Entry(network.place)
    return PortSpec(
        **identity,
        mode=mode,
        address=address,
        prefix_length=length or entry["prefix_length"] or (site["subnet"] and site["subnet"].prefixlen),
        gateway=entry["gateway"] or site["gateway"],
        dns_servers=entry.each("dns_servers") or site.each("dns_servers"),
    )


def _check_management(entry: Entry, port: PortSpec, network: Entry) -> None:
    if port.mode is not AddressMode.STATIC:
        return
    if port.prefix_length is None and network.lacks("subnet") and not entry.is_faulty("prefix_length", "ip_address"):
        network.at("subnet").report("is missing. A static management address needs it.")
    for key in ("gateway", "dns_servers"):
        if entry.lacks(key) and network.lacks(key):
            network.at(key).report("is missing. With a static management address, a node needs it to reach Azure.")
    if port.address is None or port.prefix_length is None or entry.is_faulty("prefix_length", "gateway"):
        return

    own = IPv4Network((port.address, port.prefix_length), strict=False)
    # A port with a length and a gateway of its own is in a subnet of its own, as in another rack.
    stands_alone = entry["gateway"] and (entry["prefix_length"] or entry["ip_address"][1])
    subnet = own if stands_alone else network["subnet"] or own
    if not all(_check_inside(port.address, each, entry.at("ip_address")) for each in (subnet, own)):
        return
    if port.gateway == port.address:
        entry.at("ip_address").report(f"{port.address} is the gateway's address")
    elif port.gateway and (entry["gateway"] or own != network["subnet"]):
        _check_inside(port.gateway, own, entry.at("gateway" if entry["gateway"] else "ip_address"), "the gateway ")


def _check_inside(address: str, subnet: IPv4Network, place: Place, role: str = "") -> bool:
    parsed = IPv4Address(address)
    if parsed not in subnet:
        place.report(f"{role}{address} is outside the subnet {subnet}")
    elif subnet.prefixlen < 31 and parsed in {subnet.network_address, subnet.broadcast_address}:
        place.report(f"{role}{address} is the network or broadcast address of {subnet}")
    else:
        return True
    return False


def with_uses_of_ports(spec: NodeSpec, node: Entry, settings: TemplateSettings) -> NodeSpec:
    """Adds what the site's intents and networks mean for this node's ports."""
    spec = _under_names_in_windows(spec, node)
    tag = _own_tag(spec, node, settings) if spec.management_vlan_id is None else spec.management_vlan_id
    return spec.model_copy(update={"management_vlan_id": tag, "ports_without_dhcp": _without_dhcp(spec)})


def _under_names_in_windows(spec: NodeSpec, node: Entry) -> NodeSpec:
    """An intent or a network may mean a port by either of its names."""
    ports = [(port["name"], windows_name(port)) for port in node.each("network_adapters")]
    names = {word.casefold(): name for own, name in ports for word in (name, own)}

    def name_of(word: str) -> str:
        return names.get(word.casefold(), word)

    def intent(given: Intent) -> Intent:
        return given.model_copy(update={"adapters": tuple(map(name_of, given.adapters))})

    def network(given: Network) -> Network:
        return given.model_copy(update={"adapter": given.adapter and name_of(given.adapter)})

    networks = {
        "storage_networks": tuple(map(network, spec.deployment.storage_networks)),
        "cluster_networks": tuple(map(network, spec.deployment.cluster_networks)),
    }
    deployment = spec.deployment.model_copy(update=networks)
    return spec.model_copy(update={"intents": tuple(map(intent, spec.intents)), "deployment": deployment})


def _own_tag(spec: NodeSpec, node: Entry, settings: TemplateSettings) -> int | None:
    """A port's `vlan_id` may be only the switch's business, so it is a tag only where the file says `tagged`."""
    if spec.management.name in spec.storage_ports or "storage" in spec.management.roles:
        return None  # It is the storage VLAN, which leads nowhere.
    tagged = {windows_name(port) for port in node.each("network_adapters") if port["vlan_mode"] == "tagged"}
    return settings.port(spec.name, spec.management.name).vlan_id if spec.management.name in tagged else None


def _without_dhcp(spec: NodeSpec) -> tuple[str, ...]:
    storage = (name for intent in spec.intents if set(intent.traffic) == {"storage"} for name in intent.adapters)
    cluster = (network.adapter for network in spec.deployment.cluster_networks if network.adapter)
    # Any other assignment either clears the port already or asks for it to be left alone.
    decided = {port.name for port in spec.ports if port.mode is not AddressMode.STATIC or port.is_management}
    return tuple(name for name in dict.fromkeys((*storage, *cluster)) if name not in decided)
