"""The volumes, and the networks or the LUNs behind them."""

from ipaddress import IPv4Interface, IPv4Network

from shared.facts.port_needs import FIRST_STORAGE_VLAN, USUAL_QOS
from shared.parameters.intents import check_priorities
from shared.parameters.worksheet import Parameters, Worksheet
from shared.spec.model import Connectivity, Network, NodeSpec, SanSpec, VolumeMode

_CLUSTER_JUMBO_PACKET = 9014
"""The default of the master file's format, and the value in Microsoft's sample."""
_MODE = "storage.configuration_mode"
_NETWORKS = "networking.storage.networks"


def storage(sheet: Worksheet) -> Parameters:
    switchless = {"storageConnectivitySwitchless": sheet.deployment.connectivity is Connectivity.SWITCHLESS}
    return (_san(sheet) if sheet.on_san else _local_disks(sheet)) | switchless


def _local_disks(sheet: Worksheet) -> Parameters:
    nodes, mode = sheet.site.nodes, sheet.settings.volumes or VolumeMode.EXPRESS
    if mode is VolumeMode.KEEP_STORAGE and len(nodes) > 1:
        sheet.refuse(_MODE, "is keep_storage, which Microsoft offers for a single node only")
    auto_ip = _auto_ip(sheet)
    ports = sheet.first.storage_ports
    networks = sheet.deployment.storage_networks or tuple(Network(adapter=name) for name in ports)
    if ports and sorted(str(each.adapter).casefold() for each in networks) != sorted(map(str.casefold, ports)):
        sheet.refuse(_NETWORKS, f"must have one entry for each adapter of the storage intent: {', '.join(ports)}")
    # The deployment gets one spelling of each port's name, which is the intent's.
    spelt = {name.casefold(): name for name in ports}
    networks = tuple(
        each.model_copy(update={"adapter": spelt.get(str(each.adapter).casefold(), each.adapter)}) for each in networks
    )
    for number, node in enumerate(nodes):
        if not auto_ip and len(sheet.settings.node(node.name).storage_ips) > len(networks):
            sheet.refuse(f"nodes[{number}].storage_ips", "has more addresses than there are storage networks")
    listed = [
        _storage_network(sheet, index, network) | ({} if auto_ip else _addresses(sheet, index, network))
        for index, network in enumerate(networks)
    ]
    if sheet.switchless and len(nodes) == 2 and len({each["vlanId"] for each in listed}) < len(listed):
        sheet.refuse(_NETWORKS, "must each have a vlan_id of their own, for two nodes without a switch")
    return {"configurationMode": mode, "enableStorageAutoIp": auto_ip, "storageNetworkList": listed}


def _has_own_links(sheet: Worksheet) -> bool:
    """Among more than two nodes without a switch, each direct link is a subnet of its own."""
    return sheet.switchless and len(sheet.site.nodes) > 2


def _auto_ip(sheet: Worksheet) -> bool:
    given, needs_addresses = sheet.deployment.storage_auto_ip, _has_own_links(sheet)
    has_addresses = any(node.storage_ips for node in sheet.settings.nodes.values())
    auto_ip = not (needs_addresses or has_addresses) if given is None else given
    if auto_ip and needs_addresses:
        sheet.refuse("networking.storage.auto_ip", "must be false for more than two nodes without a switch")
    elif auto_ip and (has_addresses or any(each.subnet for each in sheet.deployment.storage_networks)):
        sheet.notes.append(
            "Network ATC will choose the storage addresses. For the file's own storage_ips and subnets, "
            "set networking.storage.auto_ip to false."
        )
    return auto_ip


def _storage_network(sheet: Worksheet, index: int, network: Network) -> Parameters:
    given = sheet.tag_of(sheet.first, network.adapter) if network.vlan_id is None else network.vlan_id
    # The two ends of a direct link can be different ports, which must then share a VLAN.
    usual = FIRST_STORAGE_VLAN + (0 if _has_own_links(sheet) else index)
    return {
        "name": network.name or f"StorageNetwork{index + 1}",
        "networkAdapterName": network.adapter,
        "vlanId": str(sheet.derive(f"{_NETWORKS}[{index}].vlan_id", given, usual)),
    }


def _addresses(sheet: Worksheet, index: int, network: Network) -> Parameters:
    listed: list[Parameters] = []
    for number, node in enumerate(sheet.site.nodes):
        address = _given_address(sheet, node, index, network) or _from_subnet(sheet, index, network, number)
        key = f"nodes[{number}].storage_ips"
        sheet.need(key, address is not None, "Without auto_ip, it lists an address for each storage network.")
        if address is not None:
            if any(each["ipv4Address"] == str(address.ip) for each in listed):
                sheet.refuse(key, f"{address.ip} is another node's address too")
            elif network.subnet and not _has_own_links(sheet) and address.ip not in IPv4Network(network.subnet):
                sheet.refuse(key, f"{address.ip} is outside {network.subnet}; the order is that of {_NETWORKS}")
            listed.append(
                {"physicalNode": node.name, "ipv4Address": str(address.ip), "subnetMask": str(address.netmask)}
            )
    return {"storageAdapterIPInfo": listed}


def _given_address(sheet: Worksheet, node: NodeSpec, index: int, network: Network) -> IPv4Interface | None:
    if listed := sheet.settings.node(node.name).storage_ips[index : index + 1]:
        if "/" in listed[0]:
            return IPv4Interface(listed[0])
        subnet = sheet.need(f"{_NETWORKS}[{index}].subnet", network.subnet, "It gives storage_ips their mask.")
        return IPv4Interface((listed[0], IPv4Network(subnet).prefixlen if subnet else 32))
    for port in node.ports:
        if port.name == network.adapter and port.address and port.prefix_length and not port.is_management:
            return IPv4Interface((port.address, port.prefix_length))
    return None


def _from_subnet(sheet: Worksheet, index: int, network: Network, number: int) -> IPv4Interface | None:
    """Picks an address if all nodes share the network."""
    nodes = sheet.site.nodes
    if network.subnet is None or _has_own_links(sheet):
        return None
    subnet = IPv4Network(network.subnet)
    if subnet.num_addresses < len(nodes) + 2 or any(_given_address(sheet, node, index, network) for node in nodes):
        return None
    sheet.notes.append(f"The nodes get the first addresses of {subnet}, in the file's order.")
    return IPv4Interface((subnet[number + 1], subnet.prefixlen))


def _san(sheet: Worksheet) -> Parameters:
    san = sheet.first.san or SanSpec()
    if sheet.settings.volumes not in (None, VolumeMode.INFRA_ONLY):
        sheet.refuse(_MODE, "must be infra_only on a SAN")
    networks = sheet.need(
        "networking.cluster_networks", sheet.deployment.cluster_networks, "Each has an adapter, a vlan_id and a subnet."
    )
    properties = _cluster_network_properties(sheet)
    adapters = [_cluster_network(sheet, index, network) for index, network in enumerate(networks)]
    return {
        "configurationMode": VolumeMode.INFRA_ONLY,
        "infraVolLunId": _lun_id(sheet, "storage.san.infra_volume_lun_id", san.infra_lun),
        "infraPerfLunId": _lun_id(sheet, "storage.san.performance_history_lun_id", san.performance_history_lun),
        "sanNetworkList": {"clusterNetworkConfig": {"adapterProperties": properties, "adapterIPConfig": adapters}},
    }


def _cluster_network_properties(sheet: Worksheet) -> Parameters:
    key, own = "networking.cluster_network_properties", sheet.settings.cluster_network_properties
    cluster = USUAL_QOS.cluster_priority if own.priority_cluster is None else own.priority_cluster
    smb = USUAL_QOS.smb_priority if own.priority_smb is None else own.priority_smb
    check_priorities(sheet, key, cluster, smb)
    return {
        "bandwidthPercentageSmb": own.bandwidth_percentage_smb or USUAL_QOS.smb_bandwidth_percent,
        "jumboPacket": sheet.derive(f"{key}.jumbo_packet", own.jumbo_packet, _CLUSTER_JUMBO_PACKET),
        "priorityValue8021ActionCluster": cluster,
        "priorityValue8021ActionSmb": smb,
    }


def _cluster_network(sheet: Worksheet, index: int, network: Network) -> Parameters:
    key = f"networking.cluster_networks[{index}]"
    given = sheet.tag_of(sheet.first, network.adapter) if network.vlan_id is None else network.vlan_id
    return {
        "name": network.name or f"clusterNetwork{index + 1}",
        "networkAdapterName": sheet.need(f"{key}.adapter", network.adapter, "The name of the port that carries it."),
        "vlanId": sheet.derive(f"{key}.vlan_id", given, 0),
        "addressPrefix": sheet.need(f"{key}.subnet", network.subnet, "Such as 198.51.100.0/24."),
    }


def _lun_id(sheet: Worksheet, key: str, given: str | None) -> str | None:
    """The validation looks a LUN up by its disk's unique ID, which a number does not tell."""
    sheet.need(key, given, "The LUN's number or its disk's unique ID.")
    if given is None or sheet.is_file_alone or not (given.isdecimal() and len(given) <= 5):
        return given
    seen = {sheet.observed(node).luns.get(given) for node in sheet.site.nodes} - {None}
    if not seen:
        advice = "Give that ID, or the --report of a run in which the nodes saw the LUN."
        sheet.refuse(key, f"is the LUN number {given}, but the template takes its disk's unique ID. {advice}")
    elif len(seen) > 1:
        sheet.refuse(key, f"LUN {given} is not the same disk on every node of the report")
    return next(iter(seen), None)
