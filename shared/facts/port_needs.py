"""What the deployment will need of the switch port at the other end of a port's cable."""

from dataclasses import dataclass

from shared.facts.hardware import rdma_override
from shared.facts.node import Target
from shared.spec.model import Connectivity, Intent, Network, Qos, Rdma

FIRST_STORAGE_VLAN = 711
CLUSTER_PRIORITY, SMB_PRIORITY, SMB_BANDWIDTH = 7, 3, 50
USUAL_QOS = Qos(cluster_priority=CLUSTER_PRIORITY, smb_priority=SMB_PRIORITY, smb_bandwidth_percent=SMB_BANDWIDTH)
"""Network ATC's defaults."""


@dataclass(frozen=True)
class Lossless:
    priority: int
    percent: int


@dataclass(frozen=True)
class PortNeeds:
    carries_management: bool
    joins_nodes: bool
    """It carries storage traffic, or a SAN cluster's own, to the ports of the same name on the other nodes."""
    is_direct: bool
    """Its cable goes to another node."""
    storage_vlan: int | None
    jumbo_packet: int | None
    roce: Lossless | None


def needs_of(target: Target, name: str) -> PortNeeds:
    spec, key = target.spec, name.casefold()
    intent = next((each for each in spec.intents if key in map(str.casefold, each.adapters)), None)
    roles = next((port.roles for port in spec.ports if port.name.casefold() == key), ())
    traffic, vlans = intent.traffic if intent else roles, _storage_vlans(target)
    is_direct = "storage" in traffic and spec.deployment.connectivity is Connectivity.SWITCHLESS
    return PortNeeds(
        carries_management="management" in traffic or key == spec.management.name.casefold(),
        joins_nodes="storage" in traffic or key in vlans,
        is_direct=is_direct,
        storage_vlan=None if is_direct else vlans.get(key) or None,
        jumbo_packet=target.template_settings.intent(intent.name).jumbo_packet if intent else None,
        roce=_roce(target, intent) if intent and "storage" in traffic and not is_direct else None,
    )


def _storage_vlans(target: Target) -> dict[str, int | None]:
    spec = target.spec
    vlans = {(each.adapter or "").casefold(): each.vlan_id for each in spec.deployment.cluster_networks}
    networks = spec.deployment.storage_networks or [Network(adapter=name) for name in spec.storage_ports]
    for index, network in enumerate(networks):
        of_port = target.template_settings.port(spec.name, network.adapter or "").vlan_id
        choices = (network.vlan_id, of_port, FIRST_STORAGE_VLAN + index)
        vlans[(network.adapter or "").casefold()] = next(vlan for vlan in choices if vlan is not None)
    return vlans


def _roce(target: Target, intent: Intent) -> Lossless | None:
    if rdma_override(target, intent) not in (Rdma.ROCE, Rdma.ROCE_V2):
        return None
    qos = target.template_settings.intent(intent.name).qos
    priority = SMB_PRIORITY if qos.smb_priority is None else qos.smb_priority
    return Lossless(priority, qos.smb_bandwidth_percent or SMB_BANDWIDTH)
