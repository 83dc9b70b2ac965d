"""What the site's intents and networks mean for one node's ports."""

from typing import Any

from shared.spec.model import AddressMode, Intent, Network, NodeSpec, TemplateSettings
from shared.spec.ports import port_namer, windows_name
from shared.spec.shapes import Entry


def with_uses_of_ports(spec: NodeSpec, node: Entry, settings: TemplateSettings) -> NodeSpec:
    spec = spec.model_copy(update=_under_names_in_windows(spec, node))
    tag = _own_tag(spec, node, settings) if spec.management_vlan_id is None else spec.management_vlan_id
    return spec.model_copy(update={"management_vlan_id": tag, "ports_without_dhcp": _without_dhcp(spec)})


def _under_names_in_windows(spec: NodeSpec, node: Entry) -> dict[str, Any]:
    name_of, deployment = port_namer(node), spec.deployment

    def intent(given: Intent) -> Intent:
        return given.model_copy(update={"adapters": tuple(map(name_of, given.adapters))})

    def network(given: Network) -> Network:
        return given.model_copy(update={"adapter": given.adapter and name_of(given.adapter)})

    networks = {
        "storage_networks": tuple(map(network, deployment.storage_networks)),
        "cluster_networks": tuple(map(network, deployment.cluster_networks)),
    }
    return {"intents": tuple(map(intent, spec.intents)), "deployment": deployment.model_copy(update=networks)}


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
