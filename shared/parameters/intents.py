"""The Network ATC intents. The templates want each override written out, whether it is used or not."""

from shared.facts.port_needs import USUAL_QOS
from shared.parameters.worksheet import Parameters, Worksheet
from shared.spec.keys.network_keys import BLANK
from shared.spec.model import Intent, NodeSpec, Qos, Rdma, VirtualSwitch

USUAL_JUMBO_PACKET = 1514
OVERRIDES = {
    "overrideVirtualSwitchConfiguration": "virtualSwitchConfigurationOverrides",
    "overrideQosPolicy": "qosPolicyOverrides",
    "overrideAdapterProperty": "adapterPropertyOverrides",
}
"""Each switch, and the values that count only while it is on."""

_TRAFFIC = ("management", "compute", "storage")


def intents(sheet: Worksheet) -> Parameters:
    given = sheet.first.intents
    if len(set(map(_names_in_use, sheet.site.nodes))) > 1:
        sheet.refuse(
            "nodes[].network_adapters[].os_name_override",
            "gives a port of an intent or a network different names on different nodes; a deployment takes one for all",
        )
    listed = [_intent(sheet, f"networking.intents[{index}]", intent) for index, intent in enumerate(given)]
    needed = _TRAFFIC[:2] if sheet.on_san or len(sheet.site.nodes) == 1 else _TRAFFIC
    if lacking := [kind for kind in needed if not any(kind in intent.traffic for intent in given)]:
        sheet.refuse("networking.intents", f"none carries {' or '.join(lacking)} traffic")
    return {"intentList": listed}


def _names_in_use(node: NodeSpec) -> tuple[str, ...]:
    networks = (*node.deployment.storage_networks, *node.deployment.cluster_networks)
    names = (*(name for intent in node.intents for name in intent.adapters), *(each.adapter for each in networks))
    return tuple(name.casefold() for name in names if name)


def check_priorities(sheet: Worksheet, key: str, cluster: int | None, smb: int | None) -> None:
    if cluster == smb:
        sheet.refuse(key, f"gives cluster and SMB traffic the same priority, {smb}; each traffic class needs its own")


def _intent(sheet: Worksheet, key: str, intent: Intent) -> Parameters:
    sheet.need(f"{key}.adapters", intent.adapters, "The names of the intent's ports.")
    if not intent.traffic or not set(intent.traffic) <= set(_TRAFFIC):
        sheet.refuse(f"{key}.traffic", f"must be one or more of {', '.join(_TRAFFIC)}")
    elif sheet.on_san and "storage" in intent.traffic:
        sheet.refuse(f"{key}.traffic", "has storage, but a cluster on a SAN has networking.cluster_networks for it")
    if sum(other.name.casefold() == intent.name.casefold() for other in sheet.first.intents) > 1:
        sheet.refuse("networking.intents", f"has two named {intent.name}")
    own = sheet.settings.intent(intent.name)
    entry: Parameters = {
        "name": intent.name,
        "trafficType": [kind.capitalize() for kind in intent.traffic],
        "adapter": list(intent.adapters),
        **_virtual_switch(own.virtual_switch),
        **_qos(sheet, f"{key}.overrides.qos", own.qos),
        **_adapter(sheet, f"{key}.overrides.adapter", intent),
    }
    unused = sheet.settings.unused_overrides.get(intent.name, {})
    for shown in (entry[name] for switch, name in OVERRIDES.items() if not entry[switch]):
        shown |= {name: "" if value == BLANK else value for name, value in unused.items() if name in shown}
    return entry


def _virtual_switch(own: VirtualSwitch) -> Parameters:
    return {
        "overrideVirtualSwitchConfiguration": own != VirtualSwitch(),
        "virtualSwitchConfigurationOverrides": {
            "enableIov": {True: "true", False: "false", None: ""}[own.enable_iov],
            "loadBalancingAlgorithm": own.load_balancing_algorithm or "",
        },
    }


def _qos(sheet: Worksheet, key: str, own: Qos) -> Parameters:
    qos = USUAL_QOS.model_copy(update=own.payload())
    check_priorities(sheet, key, qos.cluster_priority, qos.smb_priority)
    return {
        "overrideQosPolicy": own != Qos(),
        "qosPolicyOverrides": {
            "priorityValue8021Action_Cluster": str(qos.cluster_priority),
            "priorityValue8021Action_SMB": str(qos.smb_priority),
            "bandwidthPercentage_SMB": str(qos.smb_bandwidth_percent),
        },
    }


def _adapter(sheet: Worksheet, key: str, intent: Intent) -> Parameters:
    own, rdma = sheet.settings.intent(intent.name), sheet.settings.rdma_of(intent)
    leaves_it_to_the_ports = own.rdma is Rdma.ON or (own.rdma is None and "storage" in intent.traffic)
    if leaves_it_to_the_ports and len(sheet.settings.rdma_of_ports(intent)) > 1:
        sheet.refuse("nodes[].network_adapters[].rdma", f"differs between the ports of the intent {intent.name}")
    elif rdma is Rdma.ON and own.jumbo_packet is not None:
        sheet.refuse(
            f"{key}.network_direct_technology",
            "is missing. Validation refuses jumbo_packet beside RDMA of no technology: name it, or set network_direct "
            "to false.",
        )
    elif rdma is Rdma.ON and own.rdma is None:
        sheet.notes.append(f"The intent {intent.name} uses RDMA. If its ports have none, give them `rdma: none`.")
    return {
        "overrideAdapterProperty": rdma is not Rdma.ON,
        "adapterPropertyOverrides": {
            "jumboPacket": str(own.jumbo_packet or USUAL_JUMBO_PACKET),
            "networkDirect": Rdma.OFF if rdma is Rdma.OFF else Rdma.ON,
            "networkDirectTechnology": "" if rdma in (Rdma.ON, Rdma.OFF) else rdma,
        },
    }
