"""Whether a running member is healthy. What its cluster and Network ATC own is named here, and never changed."""

from collections.abc import Iterator

from shared.facts.cluster import CLUSTER_HEALTH, ClusterIntent, is_member
from shared.facts.node import Node, UnreadableFact
from shared.facts.ports import port_called, port_in_windows
from shared.facts.site import Joining
from shared.items import Severity
from shared.steps.readiness.directory import quoted
from shared.steps.readiness.node_check import OURS, Finding, NodeCheck

_INTENT_STATUS = "Cluster-Intent-Status"


def peer_subject(name: str) -> str:
    return f"cluster node {name}"


@NodeCheck(
    "peer-down",
    OURS,
    fix="Start that node or its cluster service. If it must be reinstalled or replaced, keep its data disks, delete "
    "the lock on its Arc machine and then the machine, register it again under its name, and run apply.",
    on_members=True,
)
def peers(node: Node) -> Iterator[Finding]:
    """Another node of the cluster is not Up, and is not the one under repair. Paused is only a Warning."""
    under_repair = {name.casefold() for name, way in node.site.joining.items() if way is Joining.REPAIR}
    for name, state in (node.fact(CLUSTER_HEALTH).peers or {}).items() if is_member(node) else ():
        if state == "Up" or name.casefold() in under_repair:
            continue
        found = Finding(peer_subject(name), state, "Up")
        if state == "Paused":
            fix = f"When its maintenance is over, run Resume-ClusterNode -Name {quoted(name)}."
            found = found._replace(fix=fix, severity=Severity.WARNING)
        yield found


@NodeCheck("volume-failed", OURS, fix="See Get-HealthFault and Get-VirtualDisk on a member.", on_members=True)
def volumes(node: Node) -> Iterator[Finding]:
    """A shared volume is not online, or a volume is Unhealthy. One that only lacks a copy is not a finding."""
    for problem in node.fact(CLUSTER_HEALTH).failed_volumes if is_member(node) else ():
        name, _, state = problem.rpartition(" is ")
        yield Finding(name, state, "online and healthy")


def _intents(node: Node) -> tuple[ClusterIntent, ...]:
    """The cluster's own intents count, since it may have been deployed with other names than the file now has."""
    if not is_member(node):
        return ()
    health = node.fact(CLUSTER_HEALTH)
    if health.setup_error:
        raise UnreadableFact(f"The cluster's intents, witness and disks could not be read: {health.setup_error}")
    return health.setup.intents if health.setup else ()


def _retry(node: Node, intent: ClusterIntent) -> str:
    names = f"-Name {quoted(intent.name)} -NodeName {quoted(node.spec.name)}"
    return f"Set-NetIntentRetryState -ClusterName (Get-Cluster).Name {names}"


@NodeCheck(
    "intent-port",
    _INTENT_STATUS,
    fix="Give the port the intent's name for it with Rename-NetAdapter, then run Set-NetIntentRetryState.",
    on_members=True,
)
def intent_ports(node: Node) -> Iterator[Finding]:
    """Network ATC has an intent for a port name that the member lacks, as happens when a card is replaced."""
    for intent in _intents(node):
        for name in (name for name in intent.adapters if not port_in_windows(node, name)):
            port = port_called(node, name)
            old, current = (port.name, f"named {port.name}") if port else ("<the new port>", "no such port")
            commands = f"Rename-NetAdapter -Name {quoted(old)} -NewName {quoted(name)}; {_retry(node, intent)}"
            new_mac = "" if port else "If its card was replaced, put the new MAC in the file. "
            fix = f"Network ATC finds a port by its name, and then sets it up. {new_mac}Run: {commands}"
            yield Finding(f"port {name} of intent {intent.name}", current, f"named {name}", fix=fix)


@NodeCheck(
    "intent-address",
    OURS,
    fix="Run Set-NetIntentRetryState. If the cluster has storage addresses of your own, set the address by hand.",
    on_members=True,
)
def storage_addresses(node: Node) -> Iterator[Finding]:
    """A port of an intent that carries only storage has no address, although the cluster has other nodes."""
    for intent in (intent for intent in _intents(node) if intent.traffic == ("storage",)):
        fix = f"Network ATC gives it one. Run: {_retry(node, intent)}"
        if node.spec.deployment.storage_auto_ip is False:
            fix = "The cluster has storage addresses of your own. Give the port its address with New-NetIPAddress."
        for name in intent.adapters if node.fact(CLUSTER_HEALTH).peers else ():
            if (port := port_in_windows(node, name)) and not port.addresses:
                yield Finding(f"address of {name}", "none", "a storage address", fix=fix)


@NodeCheck(
    "intent-failed",
    _INTENT_STATUS,
    fix="See Get-NetIntentStatus for the cause, mend it, and run Set-NetIntentRetryState.",
    on_members=True,
)
def intent_status(node: Node) -> Iterator[Finding]:
    """Network ATC has failed to set up an intent on the member, although each of its ports is there."""
    for intent in _intents(node):
        if intent.status in ("Failed", "Retrying") and all(port_in_windows(node, name) for name in intent.adapters):
            fix = f"See Get-NetIntentStatus for the cause. When that is mended, run: {_retry(node, intent)}"
            yield Finding(f"intent {intent.name}", intent.status, "Success", fix=fix)
