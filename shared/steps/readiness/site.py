"""What Microsoft's validation refuses in the file itself. Every node reports it, with its own name and address."""

from collections import Counter
from collections.abc import Iterator
from ipaddress import IPv4Address, IPv4Interface, IPv4Network
from itertools import combinations

from shared.facts.node import Node
from shared.facts.ports import management_adapter
from shared.facts.surroundings import LARGEST_POOL, pool_of
from shared.items import Severity
from shared.spec.model import Architecture, Connectivity, NodeSpec, Topology
from shared.steps.readiness.intents import storage_only
from shared.steps.readiness.node_check import OURS, Finding, NodeCheck

POOL_KEY = "networking.management.infrastructure_pool"
SMALLEST_POOL = 6
_CORRECT_THE_POOL = f"Correct {POOL_KEY}."
_MOST_SWITCHLESS = 4
_RACK_AWARE_SIZES = (2, 4, 6, 8)


@NodeCheck(
    "unusable-key", OURS, fix="Correct it. Until then, the checks that need it are not made.", severity=Severity.WARNING
)
def faulty_keys(node: Node) -> Iterator[Finding]:
    """A key of the file that a check needs has a faulty value."""
    faults = (*node.spec.deployment.faults, *node.package_terms.faults)
    for key, message in {fault.key: fault.message for fault in faults}.items():
        yield Finding(key, message, "a usable value")


def _span(pool: range) -> str:
    return f"{IPv4Address(pool.start)} to {IPv4Address(pool.stop - 1)}"


@NodeCheck("pool-size", "InfraIpPoolReadiness", fix=_CORRECT_THE_POOL)
def pool_size(node: Node) -> Iterator[Finding]:
    """The infrastructure pool has fewer than 6 addresses, or more than 255."""
    pool = pool_of(node.spec.deployment)
    if pool is not None and not SMALLEST_POOL <= len(pool) <= LARGEST_POOL:
        wanted = f"{SMALLEST_POOL} to {LARGEST_POOL} addresses"
        yield Finding("size of the pool", f"{len(pool)}, from {_span(pool)}", wanted)


@NodeCheck("pool-subnet", "MgmtIp-In-InfraSubnet", fix=_CORRECT_THE_POOL)
def pool_subnet(node: Node) -> Iterator[Finding]:
    """The infrastructure pool is not within the management subnet."""
    if (pool := pool_of(node.spec.deployment)) is None:
        return
    own, ends = _management_address(node), (IPv4Address(pool.start), IPv4Address(pool.stop - 1))
    for subnet in (IPv4Network(each) for each in (node.spec.deployment.subnet, own.network if own else None) if each):
        if not all(subnet.network_address < end < subnet.broadcast_address for end in ends):
            yield Finding("subnet of the pool", _span(pool), f"hosts of {subnet}")
            break


@NodeCheck("pool-overlap", "MgmtIp-NotIn-InfraPool", fix=_CORRECT_THE_POOL)
def pool_overlap(node: Node) -> Iterator[Finding]:
    """The infrastructure pool holds the address of a node, the gateway or a DNS server."""
    if (pool := pool_of(node.spec.deployment)) is None:
        return
    own, port = _management_address(node), node.spec.management
    holders = dict.fromkeys(port.dns_servers, "a DNS server") | {
        port.gateway: "the gateway",
        own and str(own.ip): f"the node {node.spec.name}",
    }
    for address, holder in holders.items():
        if address and int(IPv4Address(address)) in pool:
            yield Finding(f"{address} in the pool", holder, f"nothing in {_span(pool)}")


def _management_address(node: Node) -> IPv4Interface | None:
    """Returns the address in the file or, if the file gives none, the one that the node holds."""
    port = node.spec.management
    if port.address and port.prefix_length:
        return IPv4Interface((port.address, port.prefix_length))
    adapter = management_adapter(node)
    return IPv4Interface(adapter.addresses[0]) if adapter and adapter.addresses else None


@NodeCheck(
    "subnets-overlap",
    "MgmtIP-Not-Overlap-Storage-Subnet",
    fix="Give each network a range of its own. Separate VLANs are not enough.",
    severity=Severity.INFORMATIONAL,
)
def subnets(node: Node) -> Iterator[Finding]:
    """Two of the management, storage and cluster networks overlap."""
    own = _management_address(node)
    named = [("management", own.network)] if own else []
    for (one, first), (other, second) in combinations(named + _storage_subnets(node.spec), 2):
        if first.overlaps(second):
            current = f"{first} overlaps {second}"
            yield Finding(f"subnets of {one} and {other}", current, "apart")


def _storage_subnets(spec: NodeSpec) -> list[tuple[str, IPv4Network]]:
    deployment = spec.deployment
    ports = spec.storage_ports
    networks = deployment.cluster_networks + deployment.storage_networks
    given = [
        (each.name or f"network {n}", IPv4Network(each.subnet)) for n, each in enumerate(networks, 1) if each.subnet
    ]
    if deployment.storage_auto_ip is False or any(each.subnet for each in deployment.storage_networks):
        return given
    return given + [(f"{name} (automatic)", IPv4Network(f"10.71.{n}.0/24")) for n, name in enumerate(ports[:255], 1)]


@NodeCheck(
    "topology",
    "NetworkIntentRequirement, StorageConnectivityType, StorageVlan-2Node-Switchless",
    fix="Correct scenario or networking in the file.",
)
def topology(node: Node) -> Iterator[Finding]:
    """Two intents share a port or both carry management or storage, or a rack-aware or switchless rule is broken."""
    return broken_rules(node.spec)


def broken_rules(spec: NodeSpec) -> Iterator[Finding]:
    for traffic in ("management", "storage"):
        if len(names := [intent.name for intent in spec.intents if traffic in intent.traffic]) > 1:
            yield Finding(f"{traffic} intents", ", ".join(names), "one")
    for name, count in Counter(name.casefold() for intent in spec.intents for name in intent.adapters).items():
        if count > 1:
            yield Finding(f"intents of {name}", str(count), "one")
    deployment = spec.deployment
    if spec.architecture is Architecture.SAN:
        return
    nodes, is_switchless = deployment.node_count or 0, deployment.connectivity is Connectivity.SWITCHLESS
    if deployment.topology is Topology.RACK_AWARE:
        if is_switchless:
            yield Finding("storage of a rack-aware cluster", "switchless", "switched")
        if not storage_only(spec):
            yield Finding("storage intent of a rack-aware cluster", "none for storage alone", "one")
        if nodes not in _RACK_AWARE_SIZES:
            yield Finding("nodes of a rack-aware cluster", str(nodes), "2, 4, 6 or 8")
    elif is_switchless and nodes > _MOST_SWITCHLESS:
        yield Finding("nodes of a switchless cluster", str(nodes), f"up to {_MOST_SWITCHLESS}")
    elif is_switchless and nodes == 2 and deployment.storage_networks:
        ports = len(spec.storage_ports)
        given = [each.vlan_id for each in deployment.storage_networks]
        # A network without a tag gets one in the parameter file.
        if ports and (tags := len(set(given) - {None}) + given.count(None)) != ports:
            yield Finding("storage VLANs of two switchless nodes", str(tags), f"{ports}, one for each port")


@NodeCheck("cluster-name", OURS, fix="Change cluster.name.")
def cluster_name(node: Node) -> Iterator[Finding]:
    """The cluster has the same name as one of its nodes."""
    if (cluster := node.spec.deployment.cluster_name) and cluster.casefold() == node.spec.name.casefold():
        yield Finding("cluster name", cluster, "no node's name")


@NodeCheck("deployment-user", OURS, fix="Give identity.active_directory.lcm_user an account of its own.")
def deployment_user(node: Node) -> Iterator[Finding]:
    """The deployment user has the same name as the local administrator."""
    user = (node.spec.deployment.user or "").rpartition("\\")[2].partition("@")[0]
    if (admin := node.spec.local_admin) and user.casefold() == admin.username.casefold():
        yield Finding("deployment user", user, "not the local administrator")
