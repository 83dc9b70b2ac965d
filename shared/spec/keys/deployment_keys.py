"""The keys about the deployment that follows, which decide findings and never a change."""

from shared.spec.keys import values
from shared.spec.keys.shapes import Key
from shared.spec.model import Connectivity, Identity, Topology

_MOST_NETWORKS = 32
"""Each node's spec has a copy of them, so they are kept few."""


def _networks(description: str) -> Key:
    return Key.sections(
        description,
        limit=_MOST_NETWORKS,
        name=Key(values.NAME, "The network's name."),
        adapter=Key(values.NAME, "The name of the port that carries it."),
        vlan_id=Key(values.VLAN, "Its VLAN tag."),
        subnet=Key(values.SUBNET_TEXT, "Its subnet, such as 198.51.100.0/24."),
    )


KEYS: dict[str, tuple[str, Key]] = {
    "identity": (
        "scenario.identity",
        Key(values.one_of(Identity, local=Identity.LOCAL_IDENTITY), "Whether the nodes will join a domain."),
    ),
    "topology": ("scenario.topology", Key(values.one_of(Topology), "Whether the cluster spans two racks as zones.")),
    "connectivity": (
        "scenario.storage_connectivity",
        Key(values.one_of(Connectivity), "Whether storage traffic passes a switch."),
    ),
    "pool_start": (
        "networking.management.infrastructure_pool.start",
        Key(values.ADDRESS, "The first of six or more addresses that the cluster takes."),
    ),
    "pool_end": ("networking.management.infrastructure_pool.end", Key(values.ADDRESS, "The last of them.")),
    "use_dhcp": (
        "networking.management.use_dhcp",
        Key(values.YES_OR_NO, "Whether the deployment expects leases. By default, as the management ports have it."),
    ),
    "storage_auto_ip": (
        "networking.storage.auto_ip",
        Key(values.YES_OR_NO, "Whether Network ATC chooses the storage addresses."),
    ),
    "storage_networks": ("networking.storage.networks", _networks("The storage networks.")),
    "cluster_networks": ("networking.cluster_networks", _networks("The cluster networks of a site with a SAN.")),
    "domain": ("identity.active_directory.domain_fqdn", Key(values.DOMAIN, "The domain that the nodes will join.")),
    "user": (
        "identity.active_directory.lcm_user.username",
        Key(values.matching(r".{1,256}", "a user name", secret=True), "The deployment user, without its domain."),
    ),
}
"""The path and the key that fill each field of `Deployment`."""
