"""What Microsoft's validation wants alike on all nodes."""

import re
from collections import Counter
from collections.abc import Iterator

from shared.facts.disks import STORAGE
from shared.facts.hardware import HARDWARE, is_virtual
from shared.facts.host import TIME_SOURCE, WINDOWS
from shared.facts.node import Node
from shared.facts.ports import LINKS, PORTS, Port, find_port
from shared.facts.system import SYSTEM
from shared.items import Severity
from shared.spec.model import Architecture
from shared.steps.readiness import hardware, intents, network, surroundings
from shared.steps.readiness.node_check import ACROSS_NODES, NEW_TIME_SERVERS, Cure, NodeCheck, Trait


def _ids(check: NodeCheck, node: Node) -> tuple[str, ...]:
    return tuple(found.id for found in check.findings(node))


@NodeCheck(
    "builds-differ", "Test-OSVersion", fix="Install the same release and updates on every node.", on_members=True
)
def os_build(node: Node) -> Iterator[Trait]:
    """The nodes have different builds or revisions of the operating system."""
    version = f"{node.fact(SYSTEM).os_build}.{node.fact(WINDOWS).revision}"
    yield Trait("OS build", version)


@NodeCheck(
    "disks-differ",
    "Test-PhysicalDisk",
    fix="See what ClearStorage says of the disks that cannot be pooled, or add those missing.",
    cure=Cure(("ClearStorage",)),
)
def poolable_disks(node: Node) -> Iterator[Trait]:
    """The nodes differ in how many disks of each type can be pooled."""
    if node.spec.architecture is not Architecture.SAN:
        keeps = node.spec.keep_storage
        data_disks = [disk for disk in node.fact(STORAGE).disks if not disk.protection]
        disks = [disk for disk in data_disks if disk.is_poolable or (keeps and disk.pool is not None)]
        fix = "Check the disks that cannot be pooled, or add those missing." if keeps else None
        unfit = tuple(f"disk {disk.id}" for disk in data_disks if disk not in disks)
        own_fix = f"First see to {', '.join(unfit)}, which cannot be pooled. ClearStorage says why." if unfit else None
        causes = (*unfit, *_ids(hardware.data_disks, node))
        counts = hardware.describe_disks(hardware.by_type(node, disks))
        yield Trait("poolable disks", counts, fix=fix, caused_by=causes, own_fix=own_fix)


@NodeCheck(
    "disk-models-differ",
    "Test-PhysicalDisk",
    fix="Give every node the same disks. Microsoft's system requirements ask for the same capacity on each.",
    severity=Severity.WARNING,
)
def disk_models(node: Node) -> Iterator[Trait]:
    """The nodes' data disks of one type have different models or sizes."""
    for kind, models in hardware.disk_models(node).items():
        yield Trait(f"models of {kind} data disks", ", ".join(models))


@NodeCheck(
    "drivers-differ",
    "DriverConsistency",
    fix="Install the same driver for this intent on every node.",
    cure=Cure(("Drivers",)),
    on_members=True,
)
def intent_drivers(node: Node) -> Iterator[Trait]:
    """The nodes have different driver versions for an intent, or for other ports that have a link."""
    for intent in node.spec.intents:
        if versions := {port.driver.version for port in network.intent_ports(node, intent).values()}:
            inbox = network.inbox_findings(node, intent)
            yield Trait(f"drivers of intent {intent.name}", ", ".join(sorted(versions)), caused_by=inbox)


@NodeCheck(
    "port-names-differ",
    "HostNetworkConfigurationReadiness",
    fix="Apply the AdapterNames step.",
    # The change is matched by the file's name for the port, because the port has another MAC on each node.
    cure=Cure(("AdapterNames",), lambda change, finding: finding.id == f"name of {change.id}{ACROSS_NODES}"),
)
def port_names(node: Node) -> Iterator[Trait]:
    """A port that the file lists has different names on different nodes."""
    for spec in node.spec.ports:
        if not spec.is_unused and (port := find_port(node, spec)):
            fix = "Name the port in network_adapters, then apply." if spec.is_unnamed else network.renaming(node)
            subject, wanted = f"name of {spec.name}", None if spec.is_unnamed else spec.name
            awaits_renaming = node.options.rename_adapters and wanted not in (None, port.name)
            yield Trait(subject, port.name, wanted, fix, caused_by=(subject,) if awaits_renaming else ())


@NodeCheck("models-differ", "Test-Model", fix="Use servers of one model.")
def model(node: Node) -> Iterator[Trait]:
    """The nodes are of different makes or models."""
    system = node.fact(SYSTEM)
    yield Trait("model", f"{system.manufacturer} {system.model}")


@NodeCheck(
    "hardware-differs",
    "Test-MemoryCapacity, Test-MinCoreCount, Test-Baseboard",
    fix="Equip and update the nodes alike.",
    severity=Severity.WARNING,
)
def equipment(node: Node) -> Iterator[Trait]:
    """The nodes differ in memory, cores, BIOS version or the link speed of an intent."""
    parts = node.fact(HARDWARE)
    yield Trait("memory", f"{parts.memory_gb} GB", caused_by=_ids(hardware.memory, node))
    yield Trait("cores", str(parts.cores))
    yield Trait("BIOS", parts.bios)
    for intent in node.spec.intents:
        if speeds := [port.mbps for port in intents.abilities(node, intent).values()]:
            fastest, causes = intents.describe_speed(max(speeds)), intents.too_slow(node, intent)
            yield Trait(f"speed of intent {intent.name}", fastest, caused_by=causes)


@NodeCheck(
    "ports-differ", "Test-NetAdapter", fix="Cable the same ports on every node, or give the others the role unused."
)
def live_ports(node: Node) -> Iterator[Trait]:
    """The nodes differ in how many ports of each kind have a link, whether or not an intent names them."""
    if is_virtual(node):
        return
    unused = {spec.mac for spec in node.spec.ports if spec.is_unused}
    live = [port for port in node.fact(PORTS).physical if port.mac in node.fact(LINKS).up and port.mac not in unused]
    counts = ", ".join(f"{count} {kind}".strip() for kind, count in sorted(Counter(map(_kind, live)).items()))
    of_intents = {port.mac for intent in node.spec.intents for port in network.intent_ports(node, intent).values()}
    others = [port for port in live if port.mac not in of_intents]
    if dead := _ids(network.links, node):
        yield Trait("ports with a link", counts, caused_by=dead, own_fix=f"First see to the {', the '.join(dead)}.")
    else:
        spare = [port for port in node.fact(PORTS).physical if port.mac not in of_intents | unused]
        states = ", ".join(f"{_name(node, port)} has {'a' if port in live else 'no'} link" for port in spare)
        own_fix = f"{live_ports.fix} On {node.spec.name}, {states}." if states else None
        yield Trait("ports with a link", counts, own_fix=own_fix)

    for kind in dict.fromkeys(map(_kind, others)):
        versions = ", ".join(sorted({port.driver.version for port in others if _kind(port) == kind}))
        fix = "Install the same driver for these ports on every node."
        yield Trait(f"drivers of other {kind or 'ports'}", versions, fix=fix, check=intent_drivers)


def _name(node: Node, port: Port) -> str:
    return next((spec.name for spec in node.spec.ports if spec.mac == port.mac and not spec.is_unnamed), port.name)


def _kind(port: Port) -> str:
    """Windows numbers the second and later ports of a kind."""
    return re.sub(r" #\d+$", "", port.description)


@NodeCheck("proxies-differ", "Test-ProxySettingsConsistency", fix="Give every node the same proxy.")
def proxy(node: Node) -> Iterator[Trait]:
    """The file names no proxy, and the nodes do not all use the same one."""
    if node.spec.proxy is None:
        yield Trait("proxy", surroundings.site_proxy(node))


@NodeCheck(
    "time-sources-differ",
    "NTP-Server-Consistency",
    fix="Give every node the same time servers.",
    severity=Severity.WARNING,
    cure=NEW_TIME_SERVERS,
)
def time_source(node: Node) -> Iterator[Trait]:
    """The nodes follow different time sources."""
    source = (node.fact(TIME_SOURCE).source or "none").partition(",")[0].casefold()
    yield Trait("time source", source)
