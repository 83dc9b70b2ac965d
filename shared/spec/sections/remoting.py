"""Who may reach a node's WinRM, Remote Desktop and ping, and whether WinRM is to use HTTPS."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from ipaddress import IPv4Network, IPv6Network, ip_interface
from itertools import zip_longest

from shared.spec.keys import values
from shared.spec.keys.shapes import WORDS, Entry
from shared.spec.loading.tree import Mapping, Node, Scalar, Sequence, find, given
from shared.spec.model import Https, Remoting
from shared.spec.problems import Place

type _Network = IPv4Network | IPv6Network

_STORAGE_NETWORKS_OF_ATC = 8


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
