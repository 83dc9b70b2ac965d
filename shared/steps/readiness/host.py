"""What Microsoft's validation asks of the machine itself, and whether its SBE package is the expected one."""

import re
from collections.abc import Iterator

from shared.facts.cluster import is_member
from shared.facts.host import FIRMWARE, FREE_SPACE, TIME_SOURCE, TRUSTED_HOSTS, WINDOWS
from shared.facts.node import Node
from shared.facts.sbe_folder import SBE_FOLDER
from shared.facts.surroundings import PROXIES, is_domain_to_join
from shared.facts.system import SYSTEM
from shared.items import Severity
from shared.steps.readiness.node_check import NEW_TIME_SERVERS, OURS, Finding, NodeCheck

_MINIMUM_FREE_GB = 30
# Windows translates the names of its own clocks, but they are all phrases, where a peer is a host and its flags.
_TIME_SERVER = re.compile(r"[\w.:-]+(,0x[0-9a-f]+)?", re.ASCII | re.IGNORECASE)


@NodeCheck(
    "low-free-space",
    "Test-SystemDriveFreeSpace",
    fix="Delete what is not needed from C:, such as old packages and logs.",
    on_members=True,
)
def free_space(node: Node) -> Iterator[Finding]:
    """The system drive has less than 30 GB free."""
    if (free := node.fact(FREE_SPACE).gigabytes) < _MINIMUM_FREE_GB:
        yield Finding("free space on C:", f"{free} GB", f"{_MINIMUM_FREE_GB} GB or more")


@NodeCheck("secure-boot-off", "Test-SecureBoot", fix="Turn on Secure Boot in the firmware's set-up.", on_members=True)
def secure_boot(node: Node) -> Iterator[Finding]:
    """Secure Boot is off."""
    if not node.fact(FIRMWARE).secure_boot:
        yield Finding("Secure Boot", "off", "on")


@NodeCheck("tpm-off", "Test-TpmProperties", fix="Turn on TPM in the firmware's set-up.", on_members=True)
def tpm(node: Node) -> Iterator[Finding]:
    """The node has no TPM, or its TPM is off."""
    if not node.fact(FIRMWARE).tpm:
        yield Finding("TPM", "off", "on")


@NodeCheck(
    "virtualisation-off", "Test-Processor", fix="Turn on virtualisation in the firmware's set-up.", on_members=True
)
def virtualisation(node: Node) -> Iterator[Finding]:
    """The processor's support for virtualisation is off."""
    if not node.fact(FIRMWARE).virtualisation:
        yield Finding("virtualisation", "off", "on")


@NodeCheck(
    "no-hyper-v",
    "InfraIP-Hyper-V-Readiness",
    fix="Run Install-WindowsFeature Hyper-V -IncludeManagementTools, and restart the node.",
)
def hyper_v(node: Node) -> Iterator[Finding]:
    """The Hyper-V role is not installed. With an Arc gateway, this is not checked."""
    if not node.fact(WINDOWS).hyper_v and not node.fact(PROXIES).arc_gateway:
        yield Finding("Hyper-V role", "not installed", "installed")


@NodeCheck(
    "trusted-hosts",
    "WinRM-cannot-process",
    fix=r"Run Clear-Item WSMan:\localhost\Client\TrustedHosts, or change the policy that sets it.",
)
def trusted_hosts(node: Node) -> Iterator[Finding]:
    """The WinRM client's list of trusted hosts holds `*`."""
    if "*" in node.fact(TRUSTED_HOSTS).hosts:
        yield Finding("TrustedHosts", "*", "empty, or named hosts")


@NodeCheck(
    "no-time-server",
    "Test-NtpServer",
    fix="Set networking.ntp_servers, then apply.",
    cure=NEW_TIME_SERVERS,
    on_members=True,
)
def time_source(node: Node) -> Iterator[Finding]:
    """The node follows its own clock or its Hyper-V host's. A time service that has just started gets five minutes."""
    source = node.fact(TIME_SOURCE).source
    if not _TIME_SERVER.fullmatch(source or ""):
        fix = None
        if source and source.startswith("VM IC"):
            fix = "Turn off the virtual machine's time synchronization on its host, and give the node time servers."
        elif is_member(node) or node.fact(WINDOWS).domain:
            fix = "Check that the domain or the time servers answer on UDP 123, then run w32tm /resync /rediscover."
        elif node.spec.ntp_servers:
            fix = "Once Time is applied, check that its servers answer on UDP 123, then run w32tm /resync /rediscover."
        yield Finding("time source", source or "none", "a time server", fix=fix)


@NodeCheck("sbe-model", OURS, fix="Get this model's package from the OEM.", on_members=True)
def package_model(node: Node) -> Iterator[Finding]:
    """The Solution Builder Extension (SBE) package is for another model of server."""
    if node.package and not node.package.supports(model := node.fact(SYSTEM).model):
        current = f"{node.package.name} is for {', '.join(node.package.supported_models)}"
        yield Finding("SBE model", current, f"a package for {model}")


@NodeCheck(
    "arc-name",
    OURS,
    fix="Microsoft's guides name a node before they register it. To be safe, register it again once it has its name.",
    severity=Severity.WARNING,
)
def arc_name(node: Node) -> Iterator[Finding]:
    """The Arc machine's name is not the node's computer name."""
    if (name := node.spec.arc.name).casefold() != node.spec.name.casefold():
        yield Finding("Arc name", name, f"{node.spec.name}, the computer name")


JOINED_EARLY = NodeCheck(
    "joined-early",
    OURS,
    fix="Microsoft allows this from release 2604, if the deployment user is a local administrator. Check both.",
    severity=Severity.WARNING,
    meaning="The node is already joined to the domain that the file names.",
)


@NodeCheck(
    "domain-joined",
    "Test-IsNotPartofDomain",
    fix="The deployment joins the domain itself. Make sure of a local logon, then run Remove-Computer.",
)
def domain(node: Node) -> Iterator[Finding]:
    """The node is already joined to a domain that the file does not name."""
    name = node.fact(WINDOWS).domain
    if is_domain_to_join(node.spec.deployment, name):
        yield Finding("early domain join", f"joined to {name}", "joined by the deployment", check=JOINED_EARLY)
    elif name:
        yield Finding("domain", f"joined to {name}", "a workgroup")


@NodeCheck(
    "orphaned-sid",
    "Test-LocalGroupEnumeration",
    fix="Take the members whose accounts no longer exist out of the group.",
)
def administrators(node: Node) -> Iterator[Finding]:
    """Windows cannot list the group Administrators, as happens when a member's account was deleted."""
    if error := node.fact(WINDOWS).administrators_error:
        yield Finding("members of Administrators", error, "can be listed")


@NodeCheck("sbe-solution", OURS, fix="Get the OEM's package for that version, or correct the version in the file.")
def package_solution(node: Node) -> Iterator[Finding]:
    """The package's manifest does not list the solution version that the file gives."""
    package, version = node.package, node.package_terms.solution
    if package and version and not package.suits(version):
        current = f"{package.name} is for {', '.join(package.solutions or ())}"
        yield Finding("SBE solution version", current, f"a package for {version}")


@NodeCheck("sbe-other-package", OURS, fix="Give the run the package that the file names, or correct the file.")
def package_identity(node: Node) -> Iterator[Finding]:
    """The package does not have the file's `hardware.sbe.version` or `package_sha256`."""
    if package := node.package:
        terms = node.package_terms
        for subject, current, wanted in (
            ("SBE version", package.version, terms.version),
            ("SBE SHA-256", package.sha256, terms.sha256),
        ):
            if wanted and wanted.lower() not in (current.lower(), "latest"):
                yield Finding(subject, current, wanted)


@NodeCheck(
    "sbe-second-package",
    OURS,
    fix="Delete the other package's files from C:\\SBE, so that the deployment cannot take the wrong one.",
    severity=Severity.WARNING,
)
def second_package(node: Node) -> Iterator[Finding]:
    """`C:\\SBE` holds another package than the run's, or more than one."""
    if others := node.fact(SBE_FOLDER).others:
        wanted = f"only {node.package.name}" if node.package else "one package"
        yield Finding("other package in C:\\SBE", ", ".join(others), wanted)
