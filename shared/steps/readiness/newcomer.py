"""Holds a node that is to be added or repaired against the running members, as Add-Server and Repair-Server do."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from ipaddress import IPv4Interface
from math import isclose

from shared.facts.cluster import CLUSTER_HEALTH, ClusterSetup, is_member, way_in
from shared.facts.disks import STORAGE
from shared.facts.hardware import HARDWARE
from shared.facts.node import Node
from shared.facts.ports import PORTS, management_adapter, management_address, port_in_windows
from shared.facts.site import Joining
from shared.grouping import grouped
from shared.items import Severity
from shared.spec.model import Architecture, Connectivity, Topology
from shared.steps.readiness.hardware import disk_type
from shared.steps.readiness.node_check import OURS, Finding, NodeCheck

_MOST_NODES = 16
_SIZE_TOLERANCE = 0.05
"""A pooled disk reports less than an empty one, and makers' sizes differ a little."""
_FIXES = {"builds-differ": "Install the OS image of the solution version that the cluster runs now."}

FIRST_DEPLOYMENT_ONLY = frozenset(
    {
        # The cluster now answers from its pool, and has its object and its record in the directory.
        *("pool-in-use", "pool-size", "gateway-silent", "no-hyper-v", "directory-computer", "directory-record"),
        # The file's version is the one that was deployed, and members follow the domain's time.
        *("sbe-solution", "time-sources-differ"),
        # This module holds these against the cluster itself.
        *("disks-differ", "disk-models-differ", "port-names-differ", "hardware-differs"),
    }
)
"""The findings that are not looked for on a node that joins a running cluster."""

DRIVES = NodeCheck(
    "joining-disks",
    "Add-Server, Repair-Server",
    fix="Give the node as many data disks as each member has, of the same types and sizes.",
    meaning="A node that joins has another number of data disks than the members.",
)
DRIVE_KINDS = NodeCheck(
    "joining-disk-kinds",
    OURS,
    fix="Use disks of the members' types and sizes. Microsoft asks for a close match, but blocks only on their number.",
    severity=Severity.WARNING,
    meaning="The data disks of a node that joins differ from the members' in type, or in size by more than 5%.",
)
SMALLER = NodeCheck(
    "joining-smaller",
    "Add-Server, Repair-Server",
    fix="Equip the node like the members, so that it can take over their virtual machines.",
    severity=Severity.WARNING,
    meaning="A node that joins has fewer cores or less memory than the members.",
)
PORT_NAME = NodeCheck(
    "joining-port",
    "HostNetworkConfigurationReadiness",
    fix="Give the port that name in the file's network_adapters and intents, then apply.",
    meaning="The cluster's intents name a port that neither the node that joins nor the file has.",
)
ADDRESS = NodeCheck(
    "joining-address",
    "NewNode-Duplicate-IP, MgmtIp-In-InfraSubnet",
    fix="Give the node a free address in the members' subnet, outside the infrastructure pool.",
    meaning="A member holds the address of a node that joins, or that address is outside the members' subnet.",
)
PLACE = NodeCheck(
    "joining-group",
    OURS,
    fix="Register the node in the members' subscription, resource group and region.",
    meaning="The Arc machine of a node that joins is not in the members' resource group.",
)
GROWTH = NodeCheck(
    "cannot-grow",
    "Add-Server",
    fix="The finding says what the cluster needs first.",
    meaning="The cluster would have more than 16 nodes, or more than 2 without a storage switch. Or its single node "
    "has no witness or no storage intent. Or it is rack-aware, and has 2 nodes or is not given one for each zone.",
)
FOREIGN_POOL = NodeCheck(
    "repair-other-pool",
    OURS,
    fix="Put in the old node's data disks, or new and empty ones.",
    meaning="The node under repair holds a storage pool that is not the cluster's.",
)


@dataclass(frozen=True)
class _Cluster:
    members: Sequence[Node]
    added: Sequence[Node]
    size: int
    setups: Sequence[ClusterSetup]


def findings(nodes: Sequence[Node], alike: Sequence[NodeCheck]) -> Iterator[tuple[Node, NodeCheck, Finding]]:
    """`alike` are the checks of what must be the same on all nodes."""
    members = [node for node in nodes if is_member(node)]
    if not (members and any(way_in(node) for node in nodes)):
        return
    # A member whose health cannot be read is Blocked.
    healths = [health for member in members if (health := member.fact_if_known(CLUSTER_HEALTH))]
    size = max([len(members), *(len(health.peers or ()) + 1 for health in healths)])
    setups = [health.setup for health in healths if health.setup]
    cluster = _Cluster(members, [node for node in nodes if way_in(node) is Joining.ADD], size, setups)
    for node in (node for node in nodes if way_in(node)):
        own = _growth if way_in(node) is Joining.ADD else _repair
        for look in (_drives, _size, _port_names, _address, _place, own):
            yield from ((node, check, found) for check, found in look(node, cluster))
        for kind in (kind for kind in alike if kind.code not in FIRST_DEPLOYMENT_ONLY):
            yield from ((node, check, found) for check, found in _unlike(kind, node, members))


type _Found = Iterator[tuple[NodeCheck, Finding]]


def _unlike(check: NodeCheck, node: Node, members: Sequence[Node]) -> _Found:
    """The members set the measure, however many nodes join them."""
    theirs = [trait for member in members for trait in check.traits(member)]
    for trait in check.traits(node):
        values = Counter(each.value for each in theirs if each.subject == trait.subject)
        if values and trait.value not in values:
            found = trait.finding(f"{values.most_common()[0][0]}, as on the members")
            yield trait.check or check, found._replace(fix=_FIXES.get(check.code, found.fix))


def _drives(node: Node, cluster: _Cluster) -> _Found:
    """The fullest member counts, since another may have lost a disk."""
    wanted = max((setup.data_disks for setup in cluster.setups), default=0)
    if wanted and node.spec.architecture is not Architecture.SAN:
        disks = [disk for disk in node.fact(STORAGE).disks if not disk.protection]
        if len(disks) != wanted:
            yield DRIVES, Finding("number of data disks", str(len(disks)), f"{wanted}, as on the members")
            return
        media = {model.casefold(): kind for model, kind in node.fact(HARDWARE).media.items()}
        own = sorted(_drive(node, media.get(disk.model.casefold()), disk.bus, disk.size_gb) for disk in disks)
        theirs = [
            sorted(_drive(node, it.media, it.bus, it.size_gb) for it in setup.disk_kinds for _ in range(it.number))
            for setup in cluster.setups
            if sum(it.number for it in setup.disk_kinds) == wanted
        ]
        if theirs and not any(all(map(_are_alike, own, drives)) for drives in theirs):
            desired = f"{_described(theirs[0])}, as on the members"
            yield DRIVE_KINDS, Finding("types and sizes of data disks", _described(own), desired)


type _Drive = tuple[str, int]
"""A type, and a size in Windows' gigabytes."""


def _drive(node: Node, media: str | None, bus: str, size_gb: int) -> _Drive:
    return disk_type(node, media, bus) or "unspecified", size_gb


def _are_alike(one: _Drive, other: _Drive) -> bool:
    return one[0] == other[0] and isclose(one[1], other[1], rel_tol=_SIZE_TOLERANCE)


def _described(drives: Sequence[_Drive]) -> str:
    return ", ".join(f"{number} {kind} of {size} GB" for (kind, size), number in Counter(drives).items())


def _size(node: Node, cluster: _Cluster) -> _Found:
    own, theirs = node.fact(HARDWARE), [member.fact(HARDWARE) for member in cluster.members]
    for subject, unit, has, least in (
        ("cores", "", own.cores, min(each.cores for each in theirs)),
        ("memory", " GB", own.memory_gb, min(each.memory_gb for each in theirs)),
    ):
        if has < least:
            wanted = f"{least}{unit} or more, as on the members"
            yield SMALLER, Finding(f"{subject} against the members", f"{has}{unit}", wanted)


def _port_names(node: Node, cluster: _Cluster) -> _Found:
    """A name that the file's intents have too is the business of `port-name`."""
    in_the_file = {name.casefold() for intent in node.spec.intents for name in intent.adapters}
    for intent in cluster.setups[0].intents if cluster.setups else ():
        for name in intent.adapters:
            is_coming = node.options.rename_adapters and any(port.name == name for port in node.spec.ports)
            if name.casefold() not in in_the_file and not is_coming and not port_in_windows(node, name):
                yield PORT_NAME, Finding(f"port {name} of the cluster's intent {intent.name}", "no such port", name)


def _address(node: Node, cluster: _Cluster) -> _Found:
    if (address := node.spec.management.address or management_address(node)) is None:
        return
    for member in cluster.members:
        if any(adapter.holds(address) for adapter in member.fact(PORTS).adapters):
            yield ADDRESS, Finding(f"address {address} in the cluster", f"held by {member.spec.name}", "free")
            return
    adapters = filter(None, map(management_adapter, cluster.members))
    subnets = [IPv4Interface(held).network for adapter in adapters for held in adapter.addresses]
    if subnets and not any(IPv4Interface(address).ip in subnet for subnet in subnets):
        yield ADDRESS, Finding(f"subnet of {address}", f"outside {subnets[0]}", "the members' subnet")


def _place(node: Node, cluster: _Cluster) -> _Found:
    own, theirs = (
        f"{arc.subscription_id}/{arc.resource_group}" for arc in (node.spec.arc, cluster.members[0].spec.arc)
    )
    if own.casefold() != theirs.casefold():
        yield PLACE, Finding("resource group of the Arc machine", own, f"{theirs}, as for the members")


def _repair(node: Node, cluster: _Cluster) -> _Found:
    if ours := {pool.casefold() for setup in cluster.setups for pool in setup.pools}:
        for pool in (pool for pool in node.fact(STORAGE).pools if pool.id.casefold() not in ours):
            current = f"{pool.name}, of another cluster"
            yield FOREIGN_POOL, Finding(f"pool {pool.id}", current, "this cluster's, or none")


def zone_of(node: Node) -> str:
    return node.template_settings.node(node.spec.name).zone or ""


def by_zone(nodes: Sequence[Node]) -> dict[str, list[Node]]:
    return grouped((zone_of(node), node) for node in nodes)


def _growth(node: Node, cluster: _Cluster) -> _Found:
    deployment, now = node.spec.deployment, cluster.size
    then, on_san = now + len(cluster.added), node.spec.architecture is Architecture.SAN

    def lack(subject: str, current: str, desired: str, fix: str) -> tuple[NodeCheck, Finding]:
        return GROWTH, Finding(subject, current, desired, fix=fix)

    if then > _MOST_NODES and not on_san:
        yield lack("nodes of the cluster", str(then), f"up to {_MOST_NODES}", "Deploy the node in another cluster.")
    if then > 2 and deployment.connectivity is Connectivity.SWITCHLESS and not on_san:
        fix = "Move the cluster's storage network to switches, and set scenario.storage_connectivity to switched."
        yield lack(f"storage network for {then} nodes", "switchless", "switched", fix)
    if deployment.topology is Topology.RACK_AWARE:
        counts = [len(nodes) for nodes in by_zone(cluster.added).values()]
        if now <= 2:
            yield lack("nodes of the rack-aware cluster", str(now), "4 or 6", "Deploy a larger cluster in its place.")
        elif len(counts) != 2 or counts[0] != counts[1]:
            fix = "A rack-aware cluster grows by two nodes at a time. List one new node for each zone."
            yield lack("new nodes in each zone", " and ".join(map(str, counts)), "as many in both zones", fix)
    for setup in cluster.setups if now == 1 else ():
        if not setup.has_witness:
            yield lack("witness of the cluster", "none", "one", "Give the cluster a witness with Set-ClusterQuorum.")
        if not on_san and not any("storage" in intent.traffic for intent in setup.intents):
            fix = "Run Set-StorageNetworkIntent on the member, and add the intent to the file."
            yield lack("storage intent of the cluster", "none", "one", fix)
