"""What the file says about the deployment that follows. No step acts on it, so it is read leniently."""

from collections.abc import Iterator

from shared.spec import values
from shared.spec.document import Mapping
from shared.spec.lenient import read_leniently
from shared.spec.model import Connectivity, Deployment, Identity, Rdma, TemplateSettings, Topology
from shared.spec.ports import windows_name
from shared.spec.problems import SpecProblem
from shared.spec.shapes import Entry, Key

_MOST_NETWORKS = 32
_MOST_FAULTS = 20
"""Each node's spec has a copy of all this, so it is kept small."""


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


def read_deployment(root: Mapping, file: Entry, settings: TemplateSettings, problems: list[SpecProblem]) -> Deployment:
    fields, faults = read_leniently(root, KEYS, problems)
    subnet = file.section("networking", "management")["subnet"]
    return Deployment(
        cluster_name=file.section("cluster")["name"],
        node_count=len(file.each("nodes")),
        subnet=subnet and str(subnet),
        intents_without_rdma=tuple(_without_rdma(file, settings)),
        faults=faults[:_MOST_FAULTS],
        **fields,
    )


def _without_rdma(file: Entry, settings: TemplateSettings) -> Iterator[str]:
    listed = [
        (name.casefold(), settings.port(node["name"], windows_name(port) or name).rdma)
        for node in file.each("nodes")
        for port in node.each("network_adapters")
        for name in filter(None, (port["name"], port["os_name_override"]))
    ]
    names = dict(listed)
    unlisted = [(name, rdma) for name, rdma in settings.rdma_of_cards.items() if name not in names]
    turned_off = {name for name, rdma in listed + unlisted if rdma is Rdma.OFF}
    for intent in file.section("networking").each("intents"):
        own = settings.intent(intent["name"]).rdma
        has_port_without = not turned_off.isdisjoint(map(str.casefold, intent.each("adapters")))
        if intent["name"] and (own is Rdma.OFF or (own is None and has_port_without)):
            yield intent["name"]
