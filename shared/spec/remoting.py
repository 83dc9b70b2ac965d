"""Who may reach a node's WinRM, Remote Desktop and ping, and whether WinRM is to use HTTPS."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from ipaddress import IPv4Network, IPv6Network, ip_interface
from itertools import zip_longest

from shared.spec import values
from shared.spec.document import Mapping, Node, Scalar, Sequence, find
from shared.spec.model import Https, Remoting
from shared.spec.shapes import WORDS, Entry, Key, ListOf, Place, Value, given

type _Network = IPv4Network | IPv6Network

_AUTO = "auto"
_STORAGE_NETWORKS_OF_ATC = 8


def _source(text: str) -> _Network:
    try:
        interface = ip_interface(text)
    except ValueError:
        raise ValueError("is not an address or a network, such as 198.51.100.0/24") from None
    if interface.ip.is_unspecified:
        raise ValueError("does not name a source; to allow any, set allow_any_source: true")
    # The lowest IPv6 addresses are the loopback address, and IPv4 addresses in another form.
    if interface.ip.is_multicast or "%" in text or (interface.version == 6 and int(interface.ip) < 2**48):
        raise ValueError("is not an address that a connection comes from; give the plain address, with no zone")
    if interface.ip != interface.network.network_address:
        raise ValueError(f"is an address within a network; did you mean {interface.network} or {interface.ip}?")
    return interface.network


def _auto_yes_or_no(text: str) -> object:
    try:
        return _AUTO if text.lower() == _AUTO else values.YES_OR_NO.convert(text)
    except ValueError:
        raise ValueError("is not one of auto, true, false") from None


REMOTING = Key.section(
    "How the nodes' remote management is secured.",
    allowed_source_cidrs=Key(
        ListOf(Value(_source, {"type": "string"}), WORDS, limit=64),
        "Who may use WinRM, Remote Desktop and ping, besides the site's own networks.",
        mistaken=("allowedsources", "sourcecidrs", "allowedcidrs"),
    ),
    allow_any_source=Key(values.YES_OR_NO, "With true, the firewall rules keep the sources that they have."),
    transport=Key(
        values.choice({word: word for word in ("winrm", "winrm_https", "arc")}),
        "winrm_https is the same as use_https: true. Only --transport chooses between Arc and WinRM.",
    ),
    use_https=Key(
        Value(_auto_yes_or_no, {"type": ["boolean", "string"], "examples": [_AUTO, True, False]}),
        "Whether WinRM is to use HTTPS. With auto, scenario.environment_class decides.",
    ),
)
IS_GUARDED = Key(
    values.choice(dict.fromkeys(("lab", "test"), False) | dict.fromkeys(("dev", "production", "dmz"), True)),
    "In dev, production and dmz, remote management is limited to known sources, and rackready uses WinRM over HTTPS.",
)


def read_remoting(root: Mapping, file: Entry) -> Remoting:
    """A file that says nothing of its sources or its class sets no limit."""
    said, is_guarded = file.section("os_configuration", "remoting"), file.section("scenario")["environment_class"]
    listed, allows_any = said["allowed_source_cidrs"], said["allow_any_source"]
    if allows_any and is_guarded:
        said.at("allow_any_source").report("is only for the classes lab and test; list allowed_source_cidrs instead")
    https = _https(said, is_guarded)
    if allows_any or (listed is None and allows_any is None and not is_guarded):
        return Remoting(https=https)
    management = list(_management_networks(file))
    networks = {*management, *_other_networks(root, file), *(listed or ())}
    ordered = sorted(networks, key=lambda network: (network.version, network))
    return Remoting(sources=tuple(map(str, ordered)), lacks_management_network=not management, https=https)


def _https(said: Entry, is_guarded: bool) -> Https | None:
    if said["transport"] == "winrm_https" and said["use_https"] is False:
        said.at("use_https").report("is false, but transport is winrm_https; change one of them")
    if said["transport"] == "winrm_https" or said["use_https"] is True:
        return Https.REQUIRED
    return Https.IF_USED if is_guarded and said["use_https"] is not False else None


def _management_networks(file: Entry) -> Iterator[_Network]:
    """Of all the nodes, since they must reach each other whichever of them a run selects."""
    if subnet := file.section("networking", "management")["subnet"]:
        yield subnet
    yield from _networks_of_ports(file, "management")
    for node in file.each("nodes"):
        yield from _network_of(node.section("management"))


def _networks_of_ports(file: Entry, *roles: str) -> Iterator[_Network]:
    for port in (port for node in file.each("nodes") for port in node.each("network_adapters")):
        if any(role.partition(":")[0] in roles for role in port.each("roles")):
            yield from _network_of(port)


def _network_of(port: Entry) -> Iterator[_Network]:
    address, length = port["ip_address"] or (None, None)
    if address and (length := length or port["prefix_length"]):
        yield ip_interface(f"{address}/{length}").network


def _other_networks(root: Mapping, file: Entry) -> Iterator[_Network]:
    networking, place = find(root, "networking"), file.at("networking")

    def subnets(key: str, entries: Iterable[Node], field: str = "subnet") -> Iterator[_Network]:
        for node in filter(None, (given(entry, field) for entry in entries)):
            at = Place(node.line, f"{place.path}.{key}.{field}", place.problems)
            if subnet := values.SUBNET.read(node, at):
                yield subnet

    storage = _entries(networking, "storage", "networks")
    yield from subnets("oob", _entries(networking, "oob"))
    yield from subnets("storage.networks", storage)
    yield from _storage_links(root, storage)
    yield from _networks_of_ports(file, "storage", "cluster")
    yield from subnets("cluster_networks", _entries(networking, "cluster_networks"))
    for key, field in (("vlans", "subnet"), ("logical_networks", "address_prefix")):
        marked = (entry for entry in _entries(networking, key) if _word(entry, "purpose") in ("management", "oob"))
        yield from subnets(key, marked, field)
    if _word(networking, "storage", "auto_ip") not in ("false", "no", "off", "n", "0"):
        yield from _chosen_by_network_atc(file, len(storage))


def _storage_links(root: Mapping, networks: list[Node]) -> Iterator[_Network]:
    """Without a switch, each link is a subnet of its own, and the storage network gives only its length."""
    lengths = [_word(network, "subnet").partition("/")[2] for network in networks]
    for node in _entries(root, "nodes"):
        texts = (text for entry in _entries(node, "storage_ips") for text in re.split(WORDS, _word(entry)))
        for text, length in zip_longest(texts, lengths, fillvalue=""):
            # An address that cannot be read is the parameter file's to report.
            with suppress(ValueError):
                yield ip_interface(text if "/" in text else f"{text}/{length}").network


def _chosen_by_network_atc(file: Entry, listed: int) -> Iterator[_Network]:
    """Network ATC gives the first storage port 10.71.1.0/24, the second 10.71.2.0/24, and so on."""
    intents = file.section("networking").each("intents")
    ports = sum(len(intent.each("adapters")) for intent in intents if "storage" in intent.each("traffic"))
    count = min(max(listed, ports), _STORAGE_NETWORKS_OF_ATC)
    return (IPv4Network(f"10.71.{number}.0/24") for number in range(1, count + 1))


def _entries(section: Node | None, *keys: str) -> list[Node]:
    node = find(section, *keys)
    return list(node.items) if isinstance(node, Sequence) else [node] if node else []


def _word(section: Node | None, *keys: str) -> str:
    node = find(section, *keys)
    return node.text.strip().lower() if isinstance(node, Scalar) else ""
