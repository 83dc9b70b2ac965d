"""What Microsoft's validation asks of Active Directory. Each fix is a line for the directory's owner to run."""

import re
from collections.abc import Iterator
from contextlib import suppress

from shared.facts.directory import DIRECTORY, DeploymentUser, Directory, domain_asked_by, parts_of
from shared.facts.node import Node, UnreadableFact
from shared.facts.ports import management_adapter
from shared.items import Severity
from shared.steps.readiness.node_check import OURS, Finding, NodeCheck, on_port
from shared.steps.readiness.surroundings import port_to_mend

SOURCE = "ExternalActiveDirectory"
_RIGHTS = {
    "computers": ("create and delete computers", "/I:T", "CCDC;computer"),
    "read": ("read all properties", "/I:T", "RP"),
    "recovery": ("control BitLocker's recovery objects", "/I:S", "GA;;msFVE-RecoveryInformation"),
    "list": ("read the unit's permissions", "/I:T", "RCLC"),
}
"""By the node's word for each: what it allows, and how dsacls spells its scope and itself."""


def quoted(text: object) -> str:
    """A PowerShell string that holds the text as it is. PowerShell takes curly quotes for straight ones."""
    return "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", str(text)) + "'"


def owner_runs(*commands: str, advice: str = "The directory's owner can run") -> str:
    return f"{advice}: {'; '.join(commands)}"


def _signed_in(node: Node) -> Iterator[tuple[DeploymentUser, Directory]]:
    if user := DeploymentUser.of(node):
        yield user, node.fact(DIRECTORY)


def _way_to_mend(node: Node) -> str | None:
    """The port on which a planned change may still open the way to the domain."""
    with suppress(UnreadableFact):
        adapter = management_adapter(node)
        if adapter and all(port_to_mend(node, server) for server in adapter.dns_servers):
            return adapter.mac
    return None


@NodeCheck(
    "directory-controller",
    SOURCE,
    fix="Give the nodes DNS servers that know the domain, and open those ports from the nodes to a controller.",
    cure=on_port("Network", "Dns"),
)
def controller(node: Node) -> Iterator[Finding]:
    """DNS names no controller of the domain, or none answers on all of TCP 135, 389, 445, 464 and 3268."""
    found, domain = node.fact(DIRECTORY), domain_asked_by(node)
    if found.controller is None:
        advice = "Check the domain's name and the nodes' DNS servers. To register a controller again, run on it"
        fix = owner_runs("nltest /dsregdns", advice=advice)
        yield Finding(f"controller of {domain}", "none in DNS", "a controller", _way_to_mend(node), fix)
    elif found.silent_ports:
        ports, source = ", ".join(map(str, found.silent_ports)), node.spec.deployment.subnet or "the nodes"
        fix = f"The firewall's owner must allow TCP {ports} from {source} to {found.controller}."
        current = f"no answer on TCP {ports}"
        yield Finding(f"ports of controller {found.controller}", current, "an answer", _way_to_mend(node), fix)


@NodeCheck("directory-record", OURS, fix="Remove the record with Remove-DnsServerResourceRecord.")
def stale_records(node: Node) -> Iterator[Finding]:
    """The domain's DNS has an address for a node or for the cluster that is not its own."""
    zone = domain_asked_by(node)
    for name, address in node.fact(DIRECTORY).stale_records.items():
        record = f"-ZoneName {quoted(zone)} -Name {quoted(name)} -RRType A -RecordData {quoted(address)}"
        advice = "If no other host has this name, the DNS server's owner can run"
        fix = owner_runs(f"Remove-DnsServerResourceRecord {record}", advice=advice)
        yield Finding(f"DNS record of {name}.{zone}", address, "none, or its own address", fix=fix)


@NodeCheck("directory-protected-user", OURS, fix="Take it out with Remove-ADGroupMember.")
def protected_user(node: Node) -> Iterator[Finding]:
    """The deployment user is in Protected Users, which forbids the NTLM and the delegation that deployment uses."""
    for user, found in _signed_in(node):
        if found.is_protected_user:
            yield Finding(f"groups of {user}", "in Protected Users", "not in it", fix=owner_runs(unprotect(user)))


def unprotect(user: DeploymentUser) -> str:
    return f"Remove-ADGroupMember -Identity 'Protected Users' -Members {quoted(user.name)}"


@NodeCheck("directory-unit", SOURCE, fix="Make it with New-ADOrganizationalUnit, or correct the file's ou_path.")
def unit(node: Node) -> Iterator[Finding]:
    """The organisational unit does not exist, or the deployment user cannot see it."""
    for user, found in _signed_in(node):
        if found.lacks_unit:
            first, *rest = parts_of(user.unit)
            name = re.sub(r"\\(.)", r"\1", first.partition("=")[2])
            make = f"New-ADOrganizationalUnit -Name {quoted(name)} -Path {quoted(','.join(rest))}"
            grants = (_grant(user, *_RIGHTS[right][1:]) for right in ("computers", "read", "recovery"))
            advice = "If ou_path is right, the directory's owner can run"
            fix = owner_runs(make, _block_inheritance(user), *grants, advice=advice)
            yield Finding(f"unit {user.unit}", "not found", "an organisational unit", fix=fix)


@NodeCheck("directory-inheritance", SOURCE, fix="Block it with Set-GPInheritance.")
def inheritance(node: Node) -> Iterator[Finding]:
    """The organisational unit inherits group policy."""
    for user, found in _signed_in(node):
        if found.inherits_policy:
            fix = owner_runs(_block_inheritance(user))
            yield Finding(f"group policy of {user.unit}", "inherited", "inheritance blocked", fix=fix)


def _block_inheritance(user: DeploymentUser) -> str:
    return f"Set-GPInheritance -Target {quoted(user.unit)} -IsBlocked Yes"


@NodeCheck(
    "directory-enforced-policy",
    OURS,
    fix="Keep it off the nodes with a WMI filter, or stop enforcing it with Set-GPLink.",
    severity=Severity.WARNING,
)
def enforced_policies(node: Node) -> Iterator[Finding]:
    """A policy with no WMI filter is enforced above the unit, so blocking inheritance does not keep it out."""
    for name, container in node.fact(DIRECTORY).enforced_policies.items():
        advice = "Keep it off the nodes with a WMI filter. Or, if no other unit needs it enforced, its owner can run"
        fix = owner_runs(f"Set-GPLink -Name {quoted(name)} -Target {quoted(container)} -Enforced No", advice=advice)
        yield Finding(f"policy {name}", f"enforced at {container}", "not applied to the nodes", fix=fix)


@NodeCheck("directory-rights", SOURCE, fix="Give them to the user itself with dsacls. A group's rights do not count.")
def rights(node: Node) -> Iterator[Finding]:
    """The deployment user has neither full control of the unit nor the three entries that stand for it.

    It is only a Warning if the right to read shares its entry with other rights, which some versions do not accept.
    """
    for user, found in _signed_in(node):
        subject, desired = f"rights of {user} on {user.unit}", "entries of the user's own"
        if lacking := [_RIGHTS[right] for right in _RIGHTS if right in found.rights_lacking]:
            what = ", ".join(allows for allows, _, _ in lacking)
            current = f"may {what} only through a group" if found.has_rights_through_group else f"no entry to {what}"
            yield Finding(subject, current, desired, fix=owner_runs(*(_grant(user, *right[1:]) for right in lacking)))
        elif found.reads_by_wider_entry:
            fix = owner_runs(_grant(user, "/I:T", "GA"), advice="If validation refuses it, the owner can run")
            yield Finding(subject, "no entry only to read properties", desired, fix=fix, severity=Severity.WARNING)


@NodeCheck("directory-denied", OURS, fix="Find the entry with dsacls, and remove it or narrow it.")
def denied(node: Node) -> Iterator[Finding]:
    """An entry on the unit denies the deployment user, or one of its groups, the right to create computers."""
    for user, found in _signed_in(node):
        if found.is_denied_computers:
            advice = "The directory's owner must remove that entry or narrow it. To see it, they can run"
            fix = owner_runs(f"dsacls {quoted(user.unit)} | Select-String '^Deny' -Context 0, 3", advice=advice)
            yield Finding(f"creation of computers by {user} in {user.unit}", "denied by an entry", "allowed", fix=fix)


def _grant(user: DeploymentUser, scope: str, right: str) -> str:
    return f"dsacls {quoted(user.unit)} {scope} /G {quoted(f'{user}:{right}')}"


@NodeCheck("directory-computer", SOURCE, fix="Move the object into the unit with Move-ADObject, or remove it.")
def computers(node: Node) -> Iterator[Finding]:
    """A computer object outside the unit has the cluster's name.

    It is only a Warning if it has a node's name, or if the cluster's object is in the unit and is enabled.
    """
    for user, found in _signed_in(node):
        advice = "If nothing uses it any more, the directory's owner can run"
        for path in filter(None, (found.cluster_outside, *found.nodes_outside)):
            is_clusters = path == found.cluster_outside
            move = f"Move-ADObject -Identity {quoted(path)} -TargetPath {quoted(user.unit)}"
            fix = owner_runs(*([_disable(path)] if is_clusters else []), move, advice=advice)
            severity = None if is_clusters else Severity.WARNING
            yield Finding(f"computer {path}", "outside the unit", "in the unit, or none", fix=fix, severity=severity)
        if enabled := found.enabled_cluster:
            fix = owner_runs(_disable(enabled), advice=advice)
            yield Finding(f"computer {enabled}", "enabled", "disabled, or none", fix=fix, severity=Severity.WARNING)


def _disable(path: str) -> str:
    return f"Disable-ADAccount -Identity {quoted(path)}"
