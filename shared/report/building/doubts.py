"""Why a site whose nodes all match is "Not known" and not "Yes", and what even a "Yes" leaves unchecked.

To add a reason for "Not known", add a function to `doubts`.
"""

from collections.abc import Iterator, Sequence

from shared.facts.node import Target
from shared.facts.surroundings import pool_of
from shared.grouping import grouped
from shared.items import Action
from shared.report.judging.questions import wording
from shared.report.model import Doubt, NodeReport, Report
from shared.report.text import name_list
from shared.spec.model import Architecture, Delivery, Identity
from shared.spec.problems import SpecProblem
from shared.steps import sbe
from shared.steps.readiness import checker, endpoints, sign_in, subscription
from shared.steps.readiness.site import POOL_KEY
from shared.steps.readiness.subscription import DEPLOYER_KEY
from shared.steps.readiness.vaults import unplaced

_PACKAGE = "the SBE package"
_COMPLETE_THE_FILE = "Complete the master file until `rackready validate` has nothing to add, then run verify."


def doubts(report: Report, target: Target, file_problems: Sequence[SpecProblem]) -> tuple[Doubt, ...]:
    """`target` is any node's, and stands for all of them in what the file and the run say only once."""
    # A running cluster needs no parameter file, and gives its own package to a node that joins.
    is_new = not report.stands.has_cluster
    undeployable = (Doubt(subject=it.path, detail=it.message, next_step=_COMPLETE_THE_FILE) for it in file_problems)
    return (
        *_accepted_criticals(report.nodes, wording(report.stands).judge),
        *_package_not_compared(target),
        *(_package_not_held_to_the_file(target) if is_new else ()),
        *(_package_not_delivered(report.nodes) if is_new else ()),
        *_checks_not_made(report.nodes),
        *(undeployable if is_new else ()),
    )


def _accepted_criticals(nodes: Sequence[NodeReport], judge: str) -> Iterator[Doubt]:
    """Accepting a finding persuades only rackready. Microsoft's validation makes up its own mind."""
    found = ((item, node) for node in nodes for item in node.items if item.is_critical and item.accepted_because)
    for code, names in grouped((item.code, node.name) for item, node in found).items():
        yield Doubt(
            subject=f"the accepted finding {code}",
            detail=f"It is Critical on {name_list(dict.fromkeys(names))}, so {judge} may refuse it.",
            next_step=f"Let {judge} judge what is accepted, or fix it and run verify.",
        )


def _package_not_compared(target: Target) -> Iterator[Doubt]:
    path, terms = target.spec.sbe.path, target.package_terms
    is_named = path or terms.version or terms.sha256 or target.delivery is not Delivery.SKIP
    if target.package is None and (is_named if terms.is_required is None else terms.is_required):
        cause = f"None was found at {path}" if path else "The file expects one, and the run had none"
        yield Doubt(
            subject=_PACKAGE,
            detail=f"{cause}, so neither C:\\SBE nor the drivers were compared with it.",
            next_step="Run verify where the package is, or name it with --sbe.",
        )


def _package_not_held_to_the_file(target: Target) -> Iterator[Doubt]:
    """A mistyped version or hash checks nothing, and must not do better than one that the package does not have."""
    if target.package:
        for fault in target.package_terms.faults:
            detail = f"{fault.message}, so the package was not held against it"
            yield Doubt(subject=fault.key, detail=detail, next_step=_COMPLETE_THE_FILE)


def _package_not_delivered(nodes: Sequence[NodeReport]) -> Iterator[Doubt]:
    def lacks_a_file(node: NodeReport) -> bool:
        return any(item.step == sbe.NAME and item.action is Action.INFO and item.desired for item in node.items)

    if lacking := [node.name for node in nodes if lacks_a_file(node)]:
        yield Doubt(
            subject=_PACKAGE,
            detail=f"It is not in C:\\SBE on {name_list(lacking)}, and its delivery is skip.",
            next_step="Set hardware.sbe.delivery, or copy the package to C:\\SBE yourself, then run apply.",
        )


def _checks_not_made(nodes: Sequence[NodeReport]) -> Iterator[Doubt]:
    """Those of the endpoints, of Active Directory and of Azure."""
    found = grouped((item.code, (item, node.name)) for node in nodes for item in node.items)
    for item, names in grouped(found.get(endpoints.NOT_CHECKED.code, ())).items():
        yield Doubt(subject=item.id, detail=f"From {name_list(names)} they were {item.current}.", next_step=item.reason)
    for item, _ in found.get(sign_in.not_checked.code, ()):
        yield Doubt(subject=item.id, detail=f"It was {item.current}.", next_step=item.reason)
    for item in {item.id: item for item, _ in found.get(subscription.not_checked.code, ())}.values():
        yield Doubt(subject=item.id, detail=f"This was {item.current}", next_step=item.reason)


def not_checked(report: Report, target: Target) -> tuple[str, ...]:
    """What is still to be asked after a "Yes". Each line is a subject, a colon and a detail."""
    if report.joins:
        return tuple(_unchecked_for_joining(target))
    has_broken = any(item.code == checker.NOT_RUN.code for node in report.nodes for item in node.items)
    checker_ran = report.options.environment_checker and not has_broken
    return () if report.stands.has_cluster else tuple(unchecked(target, checker_ran))


def unchecked(target: Target, checker_ran: bool = False) -> Iterator[str]:
    spec, deployment = target.spec, target.spec.deployment
    if pool_of(deployment) is None:
        yield f"The infrastructure pool: the file has no usable {POOL_KEY}"
    if not spec.intents:
        yield "The intents' ports: the file has no networking.intents"
    elif spec.architecture is not Architecture.SAN and not any("storage" in each.traffic for each in spec.intents):
        yield "The storage ports: the file has no storage intent"
    if deployment.identity is not Identity.LOCAL_IDENTITY:
        if deployment.domain is None:
            yield "The domain's name in DNS: the file has no identity.active_directory.domain_fqdn"
        yield "Active Directory: denials other than of creating computers, and whether DNS takes the nodes' own updates"
    elif not target.template_settings.dns_zone:
        yield "The nodes' records in DNS: the file has no identity.local_identity.dns_zone"
    if vaults := ", ".join(unplaced(target)):
        yield f"Whether the nodes could read the passwords: key_vaults does not say where to find {vaults}"
    if not target.template_settings.deployer:
        yield f"The deployer's roles: the file does not say who that is, in {DEPLOYER_KEY}"
    yield "Azure: deny assignments, roles' conditions, locks, and policies on what the deployment makes as it goes"
    yield "Microsoft's endpoints: from the pool's addresses, every host of a wildcard, and a vault yet to be made"
    yield "Traffic between the nodes: switches, storage VLANs and Test-Cluster"
    yield "On the nodes: the OEM's own tests, and the versions of PowerShell modules"
    if not checker_ran:
        yield "TPM certificates and GPUs: verify --environment-checker tests these"


def _unchecked_for_joining(target: Target) -> Iterator[str]:
    """What Add-Server or Repair-Server still depends on."""
    if target.spec.architecture is not Architecture.SAN:
        yield "The data disks: that none of a repaired node's old ones was formatted"
    if target.spec.deployment.identity is not Identity.LOCAL_IDENTITY:
        yield "Active Directory: the deployment user and the unit are checked only if the file's first node joins"
    yield "Azure: the Arc machine's tenant, region and roles, and whether an old one is left"
    yield "Traffic between the nodes: switches, storage VLANs and Test-Cluster"
    if target.spec.deployment.storage_auto_ip is False:
        yield "Storage addresses: the cluster has your own, so set those of an added node by hand afterwards"
