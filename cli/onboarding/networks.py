"""What a parameter file says of the intents, and of the storage, cluster and iSCSI networks."""

from collections.abc import Iterator
from ipaddress import IPv4Interface, IPv4Network
from typing import Any

from cli.files.document import listed
from cli.onboarding.arm_file import Given, get, is_true, word
from cli.onboarding.draft import accepted, carried, nested, said, translated
from shared.facts.port_needs import USUAL_QOS
from shared.parameters.intents import OVERRIDES, USUAL_JUMBO_PACKET
from shared.spec.keys import values
from shared.spec.keys.network_keys import BLANK, JUMBO_PACKET, OVERRIDE_VALUE
from shared.spec.keys.shapes import UNDECIDED

_PRIORITY = values.whole_number(0, 7)
_PERCENT = values.whole_number(1, 100)
_WRITTEN_ANYWAY = {
    "enableIov": BLANK,
    "loadBalancingAlgorithm": BLANK,
    "priorityValue8021Action_Cluster": str(USUAL_QOS.cluster_priority),
    "priorityValue8021Action_SMB": str(USUAL_QOS.smb_priority),
    "bandwidthPercentage_SMB": str(USUAL_QOS.smb_bandwidth_percent),
    "jumboPacket": str(USUAL_JUMBO_PACKET),
    "networkDirect": "Enabled",
    "networkDirectTechnology": BLANK,
}
"""What `parameters` shows in an override that is switched off, unless it is told otherwise."""


def intent_keys(entry: object) -> dict[str, Any]:
    """An override that is not switched on is left out here, since the deployment ignores its values."""

    def used(switch: str, name: str) -> object:
        return get(entry, name) if is_true(get(entry, switch)) else None

    qos = used("overrideQosPolicy", "qosPolicyOverrides")
    switch = used("overrideVirtualSwitchConfiguration", "virtualSwitchConfigurationOverrides")
    overrides = {
        "qos.cluster_priority": carried(_PRIORITY, get(qos, "priorityValue8021Action_Cluster")),
        "qos.smb_priority": carried(_PRIORITY, get(qos, "priorityValue8021Action_SMB")),
        "qos.smb_bandwidth_percent": carried(_PERCENT, get(qos, "bandwidthPercentage_SMB")),
        "adapter": _adapter(used("overrideAdapterProperty", "adapterPropertyOverrides")),
        "virtual_switch.enable_iov": carried(values.YES_OR_NO, get(switch, "enableIov")),
        "virtual_switch.load_balancing_algorithm": translated(
            get(switch, "loadBalancingAlgorithm"), Dynamic="dynamic", HyperVPort="hyper_v_port"
        ),
    }
    return {"overrides": nested(overrides)}


def _adapter(overrides: object) -> dict[str, Any]:
    if overrides is None:
        return {"network_direct": True}  # Network ATC's own default, while ours is off for all but storage.
    is_on = translated(get(overrides, "networkDirect") or "Enabled", Enabled=True, Disabled=False)
    technology = translated(get(overrides, "networkDirectTechnology"), iWARP="iwarp", RoCE="roce", RoCEv2="roce_v2")
    return said(
        jumbo_packet=carried(JUMBO_PACKET, get(overrides, "jumboPacket")),
        network_direct=is_on,
        # Validation refuses an override that has RDMA and no technology.
        network_direct_technology=(technology or UNDECIDED) if is_on else None,
    )


def _unused_overrides(entry: object) -> dict[str, Any]:
    unused = [get(entry, name) for switch, name in OVERRIDES.items() if not is_true(get(entry, switch))]
    shown = [(name, get(section, name)) for section in unused for name in _WRITTEN_ANYWAY]
    kept = {name: accepted(OVERRIDE_VALUE, str(value) or BLANK) for name, value in shown if value is not None}
    own = {name: value for name, value in kept.items() if value not in (None, _WRITTEN_ANYWAY[name])}
    return {"name": carried(values.NAME, get(entry, "name")), "values": own} if own else {}


def site_fields(given: Given) -> Iterator[tuple[str, Any]]:
    yield "unused_overrides", list(filter(None, map(_unused_overrides, listed(given["intentList"]))))
    storage = listed(given["storageNetworkList"])
    yield "storage_networks", [said(**_network(each) | {"subnet": _subnet(given, each)}) for each in storage]
    cluster = get(given["sanNetworkList"], "clusterNetworkConfig")
    yield "cluster_networks", [said(**_network(each)) for each in listed(get(cluster, "adapterIPConfig"))]
    yield "cluster_network_properties", _cluster_properties(get(cluster, "adapterProperties"))
    if uses_iscsi(given):
        first, *others = (_iscsi(get(node, "iScsiNetworkConfig")) for node in listed(given["nodes"]))
        # Only ports that are listed with their MACs can differ between nodes.
        yield from (
            (field, UNDECIDED if any(o[field] != value for o in others) else value) for field, value in first.items()
        )


def uses_iscsi(given: Given) -> bool:
    return any(get(node, "iScsiNetworkConfig") for node in listed(given["nodes"]))


def storage_ips(given: Given, node: str) -> list[str]:
    """An address has a length of its own only where its network's subnet cannot give it."""
    found = []
    for network in listed(given["storageNetworkList"]):
        address = _addresses(network).get(node.lower())
        found.append(UNDECIDED if address is None else str(address.ip if _subnet(given, network) else address))
    return found if any(map(_addresses, listed(given["storageNetworkList"]))) else []


def _addresses(network: object) -> dict[str, IPv4Interface | None]:
    return {
        word(get(each, "physicalNode")): interface(get(each, "ipv4Address"), get(each, "subnetMask"))
        for each in listed(get(network, "storageAdapterIPInfo"))
    }


def interface(address: object, mask: object) -> IPv4Interface | None:
    try:
        return IPv4Interface(f"{address}/{mask}")
    except ValueError:
        return None


def _subnet(given: Given, network: object) -> IPv4Network | None:
    """Where each direct link has its own subnet, the first stands for all, and gives them their length."""
    subnets = [address.network for address in _addresses(network).values() if address]
    has_own_links = is_true(given["storageConnectivitySwitchless"]) and len(subnets) > 2
    kinds = {subnet.prefixlen if has_own_links else subnet for subnet in subnets}
    return subnets[0] if len(kinds) == 1 else None


def _network(entry: object) -> dict[str, Any]:
    return {
        "name": carried(values.NAME, get(entry, "name")),
        "adapter": carried(values.NAME, get(entry, "networkAdapterName")),
        "vlan_id": carried(values.whole_number(0, 4094), get(entry, "vlanId")),
        "subnet": carried(values.SUBNET, get(entry, "addressPrefix")),
    }


def _cluster_properties(found: object) -> dict[str, Any]:
    return said(
        bandwidth_percentage_smb=carried(_PERCENT, get(found, "bandwidthPercentageSmb")),
        jumbo_packet=carried(JUMBO_PACKET, get(found, "jumboPacket")),
        priority_cluster=carried(_PRIORITY, get(found, "priorityValue8021ActionCluster")),
        priority_smb=carried(_PRIORITY, get(found, "priorityValue8021ActionSmb")),
    )


def _iscsi(config: object) -> dict[str, Any]:
    return {
        "iscsi_jumbo_packet": carried(JUMBO_PACKET, get(config, "adapterProperties", "jumboPacket")),
        "iscsi_ports": [_iscsi_port(each) for each in listed(get(config, "adapterIPConfig"))],
    }


def _iscsi_port(entry: object) -> dict[str, Any]:
    network, portals = _network(entry), listed(get(entry, "targetPortalAddresses"))
    addresses = [carried(values.ADDRESS, get(portal, "ipAddress")) or UNDECIDED for portal in portals]
    hops = [carried(values.ADDRESS, get(portal, "nextHop")) for portal in portals]
    is_direct = all(hop in (None, address) for hop, address in zip(hops, addresses, strict=True))
    return said(
        name=network["adapter"],
        subnet=network["subnet"],
        vlan_id=network["vlan_id"],
        portals=addresses,
        next_hop=None if is_direct else hops[0] if len(set(hops)) == 1 else UNDECIDED,
    )
