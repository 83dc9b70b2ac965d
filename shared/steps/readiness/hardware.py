"""What Microsoft's validation asks of a node's memory, TPM, drives and data disks."""

from collections.abc import Iterable, Iterator

from shared.facts.disks import STORAGE, Disk
from shared.facts.hardware import HARDWARE, is_virtual
from shared.facts.node import Node
from shared.grouping import grouped
from shared.items import Severity
from shared.spec.model import Architecture
from shared.steps.readiness.node_check import OURS, Finding, NodeCheck

_FASTEST_FIRST = ("SCM", "NVMe", "SSD", "HDD")
_SMALLEST_DISK_GB = 465
"""What Windows makes of a disk that is sold as 500 GB."""


@NodeCheck("low-memory", "Test-MemoryCapacity", fix="Add memory.", severity=Severity.WARNING)
def memory(node: Node) -> Iterator[Finding]:
    """The node has less than 32 GB of memory, or less than 24 GB if it is a virtual machine."""
    has, least = node.fact(HARDWARE).memory_gb, 24 if is_virtual(node) else 32
    if has < least:
        yield Finding("memory", f"{has} GB", f"{least} GB or more")


@NodeCheck("no-ecc", "Test-MemoryProperties", fix="Replace the modules.")
def error_correction(node: Node) -> Iterator[Finding]:
    """The memory modules of a physical server have no error correction."""
    if not node.fact(HARDWARE).ecc and not is_virtual(node):
        yield Finding("memory modules", "without ECC", "with ECC")


@NodeCheck(
    "tpm-state", "Test-TpmVersion, Test-TpmProperties", fix="See Get-Tpm, and the TPM's settings in the firmware."
)
def tpm(node: Node) -> Iterator[Finding]:
    """The TPM is not version 2.0, is not ready, or is locked out."""
    if faults := node.fact(HARDWARE).tpm_faults:
        yield Finding("state of the TPM", ", ".join(faults), "2.0, ready and unlocked")


@NodeCheck(
    "mounted-media", "Test-MountedMedia", fix="Eject the disc, or disconnect the image in the management controller."
)
def mounted_media(node: Node) -> Iterator[Finding]:
    """A disc or a disc image is mounted."""
    if drives := node.fact(HARDWARE).mounted:
        yield Finding("mounted media", f"in {', '.join(drives)}", "none")


def disk_type(node: Node, media: str | None, bus: str) -> str | None:
    """A disk of unknown media has a type only in a virtual machine."""
    kind = "SSD" if is_virtual(node) else media
    return "NVMe" if (kind, bus) == ("SSD", "NVMe") else kind if kind in _FASTEST_FIRST else None


def by_type(node: Node, disks: Iterable[Disk]) -> dict[str, list[Disk]]:
    """Groups the disks that have a type, fastest first."""
    media = {model.casefold(): kind for model, kind in node.fact(HARDWARE).media.items()}
    groups = grouped((disk_type(node, media.get(disk.model.casefold()), disk.bus), disk) for disk in disks)
    return {kind: groups[kind] for kind in _FASTEST_FIRST if kind in groups}


def _data_disks(node: Node) -> dict[str, list[Disk]]:
    """Disks with leftovers count, because ClearStorage already reports those."""
    if node.spec.architecture is Architecture.SAN:
        return {}
    return by_type(node, (disk for disk in node.fact(STORAGE).disks if not disk.protection))


def disk_models(node: Node) -> dict[str, list[str]]:
    """The data disks' models and sizes, by type. Sizes are as sold and rounded, since a pooled disk reports less."""
    return {
        kind: sorted({f"{disk.model} of {disk.size_gb * 2**30 / 1e12:.2g} TB" for disk in disks})
        for kind, disks in _data_disks(node).items()
    }


def describe_disks(groups: dict[str, list[Disk]]) -> str:
    return ", ".join(f"{len(disks)} {kind}" for kind, disks in groups.items()) or "none"


NOT_ALL_FLASH = NodeCheck(
    "not-all-flash",
    "Test-PhysicalDisk",
    fix="Leave only NVMe disks, or only SSDs.",
    meaning="The cluster has a single node, and its data disks are not all of one type of flash.",
)


@NodeCheck(
    "too-few-disks",
    "Test-PhysicalDisk",
    fix="Add disks, or set the controller to pass-through: a disk behind RAID, or of unknown media, does not count.",
)
def data_disks(node: Node) -> Iterator[Finding]:
    """The node has fewer than 2 flash disks or 3 HDDs or, with mixed types, 2 of the fastest and 4 of the slowest."""
    if node.spec.architecture is Architecture.SAN:
        return
    groups = _data_disks(node)
    fastest, *slower = [len(disks) for disks in groups.values()] or [0]
    least = 3 if list(groups) == ["HDD"] else 2
    if node.spec.deployment.node_count == 1 and groups and list(groups) not in (["NVMe"], ["SSD"]):
        wanted = "one type of flash on a single node"
        yield Finding("types of data disk", describe_disks(groups), wanted, check=NOT_ALL_FLASH)
    elif fastest < least or (slower and slower[-1] < 4):
        wanted = "2 of the fastest type and 4 of the slowest" if slower else f"{least} or more"
        yield Finding("data disks", describe_disks(groups), wanted)


@NodeCheck(
    "small-disks",
    OURS,
    fix="Microsoft's system requirements ask for 500 GB or more. Use larger disks.",
    severity=Severity.WARNING,
)
def disk_sizes(node: Node) -> Iterator[Finding]:
    """A data disk is smaller than 500 GB. With mixed types the fastest are the cache, and may be smaller."""
    groups = [*_data_disks(node).values()]
    small = [disk for disks in groups[1:] or groups for disk in disks if disk.size_gb < _SMALLEST_DISK_GB]
    if small:
        sizes = " or ".join(map(str, sorted({disk.size_gb for disk in small})))
        fix = f"{disk_sizes.fix} Too small: {', '.join(disk.id for disk in small)}."
        yield Finding("size of data disks", f"{len(small)} of {sizes} GB", "500 GB or more each", fix=fix)


@NodeCheck(
    "mixed-disks",
    OURS,
    fix="Use one model and size for each type. The extra room of larger disks may go unused.",
    severity=Severity.WARNING,
)
def mixed_disks(node: Node) -> Iterator[Finding]:
    """A node's data disks of one type have different models or sizes."""
    for kind, models in disk_models(node).items():
        if len(models) > 1:
            yield Finding(f"models of {kind} data disks", ", ".join(models), "one model and size")
