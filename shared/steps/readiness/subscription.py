"""What stands in the deployment's way in Azure. Azure is read once for the site, and every node has the findings."""

import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from shared.facts.node import Target
from shared.facts.subscription import Attempt, Deployer, Grant
from shared.grouping import grouped
from shared.items import Severity
from shared.steps.readiness.node_check import OURS, Finding, NodeCheck

DEPLOYER_KEY = "extensions.rackready.deployer"
_ADMINISTRATOR = "Azure Stack HCI Administrator"
_VAULTS = "Key Vault Contributor"


def _az(*words: str) -> str:
    return f"`{shlex.join(('az', *words))}`"


@NodeCheck(
    "provider-not-registered",
    "the Environment Checker",
    fix="Have a Contributor of the subscription run `az provider register`.",
)
def unregistered(target: Target) -> Iterator[Finding]:
    """A resource provider that the deployment needs is not registered in the subscription."""
    for name, state in target.subscription.providers.items():
        if state != "Registered":
            command = _az(
                "provider", "register", "--namespace", name, "--subscription", target.spec.arc.subscription_id
            )
            fix = "Wait until it is." if state == "Registering" else f"As a Contributor of the subscription: {command}"
            yield Finding(f"resource provider {name}", state, "Registered", fix=fix)


@NodeCheck(
    "region-not-offered",
    "the Environment Checker",
    fix="Set azure.location to one of those regions, and register the machines with Arc there.",
)
def region(target: Target) -> Iterator[Finding]:
    """Azure makes no Azure Local cluster in the file's region or, if the file has none, in the resource group's."""
    azure = target.subscription
    if azure.region and azure.cluster_regions and azure.region not in azure.cluster_regions:
        yield Finding("region", azure.region, f"one of {', '.join(azure.cluster_regions)}")


@NodeCheck("name-taken", OURS, fix="Choose another name in the master file, or purge the deleted vault that has it.")
def taken_names(target: Target) -> Iterator[Finding]:
    """The name of the cluster's vault or of a storage account is in use elsewhere in Azure, or by a deleted vault."""
    for taken in target.subscription.taken_names:
        fix = f"Set {taken.key} to another name."
        if "key_vault" in taken.key:
            fix += f" If {_az('keyvault', 'list-deleted')} shows it, you can instead purge it, which cannot be undone."
        yield Finding(f"name {taken.name}", taken.reason, "a name that is free in Azure", fix=fix)


@NodeCheck("earlier-deployment", OURS, fix="If that cluster is gone for good, delete its resource and its locks.")
def earlier_deployment(target: Target) -> Iterator[Finding]:
    """Azure has a cluster of this name that was deployed, whose deployment failed, or that is in another region.
    One that no template has validated or deployed is only a Warning."""
    azure = target.subscription
    if (earlier := azure.earlier) is None:
        return
    subject, wanted = f"cluster {earlier.id.rpartition('/')[2]} in Azure", "none, or one that was only validated"
    delete = f"lift its locks and run {_az('resource', 'delete', '--ids', earlier.id)}"
    if earlier.attempt is Attempt.FAILED:
        fix = f"Never validate over it. Resume it in the portal or, to start afresh on reinstalled nodes, {delete}"
        yield Finding(subject, "its deployment failed", wanted, fix=fix)
        return
    fix = f"If it is gone for good, {delete}. Otherwise set another cluster.name."
    if earlier.attempt is Attempt.DEPLOYED:
        yield Finding(subject, "deployed, although none of these nodes is a member", wanted, fix=fix)
    elif azure.region and earlier.region != azure.region:
        yield Finding(subject, f"in {earlier.region}", f"none, or one in {azure.region}", fix=fix)
    elif earlier.attempt is Attempt.REGISTERED:
        yield Finding(subject, "there already", wanted, fix=fix, severity=Severity.WARNING)


@NodeCheck("orphaned-role-assignment", OURS, fix="Delete them with `az role assignment delete`.")
def orphans(target: Target) -> Iterator[Finding]:
    """An earlier attempt gave roles to an Arc machine that has been registered again since. The template would write
    those assignments for the new identity, which Azure refuses."""
    for orphan in target.subscription.orphans:
        fix = f"Run {_az('role', 'assignment', 'delete', '--ids', *orphan.assignment_ids)}"
        yield Finding(f"role assignments of {orphan.machine}", "for an earlier identity", "none", fix=fix)


@NodeCheck("vault-missing", OURS, fix="Correct its name or its place in the master file, or create it.")
def missing_vaults(target: Target) -> Iterator[Finding]:
    """A vault that the template will use and not create is not where the master file says."""
    for vault in target.subscription.vaults:
        if not vault.exists:
            yield Finding(f"vault {vault.name}", "not found", vault.id)


@NodeCheck("vault-closed-to-templates", OURS, fix="Have the vault's owner run `az keyvault update`.")
def closed_vaults(target: Target) -> Iterator[Finding]:
    """Resource Manager could not fetch a password for the template, since its vault is not enabled for template
    deployment or keeps Azure's services out."""
    for vault in (each for each in target.subscription.vaults if each.holds_password):
        update = ("keyvault", "update", "--name", vault.name, "--subscription", vault.id.split("/")[2])
        if not vault.serves_templates:
            fix = f"As the vault's owner: {_az(*update, '--enabled-for-template-deployment', 'true')}"
            yield Finding(f"template access of vault {vault.name}", "off", "on", fix=fix)
        if not vault.admits_azure:
            fix = f"As the vault's owner: {_az(*update, '--bypass', 'AzureServices')}"
            yield Finding(f"firewall of vault {vault.name}", "no bypass", "trusted services bypass it", fix=fix)


class _Need(NamedTuple):
    role: str
    scope: str
    held: Sequence[Grant]
    actions: tuple[str, ...]
    """Rights are judged by these, so that Owner or a custom role will do as well."""
    stops_template: bool = True


def _needs(target: Target, deployer: Deployer) -> Iterator[_Need]:
    subscription = f"/subscriptions/{target.spec.arc.subscription_id}"
    group = f"{subscription}/resourceGroups/{target.spec.arc.resource_group}"
    cluster, assign = "Microsoft.AzureStackHCI/clusters/write", "Microsoft.Authorization/roleAssignments/write"
    vault, account = "Microsoft.KeyVault/vaults", "Microsoft.Storage/storageAccounts"
    yield _Need(_ADMINISTRATOR, subscription, deployer.on_group, (cluster, assign))
    yield _Need(_VAULTS, group, deployer.on_group, (f"{vault}/write", f"{vault}/secrets/write"))
    yield _Need(
        "Storage Account Contributor", group, deployer.on_group, (f"{account}/write", f"{account}/listKeys/action")
    )
    yield from (_Need(_VAULTS, scope, held, (f"{vault}/deploy/action",)) for scope, held in deployer.on_vaults.items())
    # Microsoft asks for these too, and the portal needs them.
    yield _Need(_ADMINISTRATOR, subscription, deployer.on_subscription, (cluster,), False)
    yield _Need("Reader", subscription, deployer.on_subscription, (f"{account}/read", f"{vault}/read"), False)
    yield _Need("Key Vault Data Access Administrator", group, deployer.on_group, (assign,), False)
    yield _Need("Key Vault Secrets Officer", group, deployer.on_secrets, (f"{vault}/secrets/setSecret/action",), False)


@NodeCheck("deployer-lacks-role", OURS, fix="Assign the role, or activate it if it is only eligible.")
def roles(target: Target) -> Iterator[Finding]:
    """Whoever deploys lacks a right that the template needs. It is only a Warning if the template can do without the
    right, or if the file names no deployer, so that the roles are those of whoever started the run."""
    if (deployer := target.subscription.deployer) is None:
        return
    told = set()
    for need in _needs(target, deployer):
        lacking = [action for action in need.actions if not any(grant.allows(action) for grant in need.held)]
        if not lacking or (need.role, need.scope) in told:
            continue
        told.add((need.role, need.scope))
        who = ("--assignee-object-id", deployer.object_id)
        command = _az("role", "assignment", "create", *who, "--role", need.role, "--scope", need.scope)
        unless = "" if deployer.is_named else f"If someone else will deploy, name them in {DEPLOYER_KEY}. "
        yield Finding(
            f"role {need.role} on {need.scope.rpartition('/')[2]}",
            f"{'the deployer' if deployer.is_named else 'whoever started this run'} lacks {', '.join(lacking)}",
            "this role, or another with those rights",
            fix=f"{unless}Activate the role, or have an Owner run {command}",
            severity=None if deployer.is_named and need.stops_template else Severity.WARNING,
        )


@NodeCheck("policy-denies", OURS, fix="Have the policy's owner exempt the resource group from it.")
def policies(target: Target) -> Iterator[Finding]:
    """An Azure policy would deny the cluster, its custom location, its vault or one of its storage accounts."""
    arc = target.spec.arc
    for assignment, denials in grouped((each.assignment_id, each) for each in target.subscription.denials).items():
        by_policy = grouped((denial.policy, denial.resource) for denial in denials)
        name = assignment.rpartition("/")[2]
        scope = f"/subscriptions/{arc.subscription_id}/resourceGroups/{arc.resource_group}"
        exemption = ("--name", f"azure-local-{name}"[:64], "--policy-assignment", assignment, "--scope", scope)
        command = _az("policy", "exemption", "create", *exemption, "--exemption-category", "Waiver")
        found = "; ".join(f"{policy} denies {', '.join(resources)}" for policy, resources in by_policy.items())
        yield Finding(f"policy assignment {name}", found, "an exemption", fix=f"As the policy's owner: {command}")


@NodeCheck("azure-not-checked", OURS, fix="See to the cause that the finding quotes.", severity=Severity.WARNING)
def not_checked(target: Target) -> Iterator[Finding]:
    """Azure did not answer a question about the deployment. The run does not fail, but its answer cannot be Yes."""
    for subject, (first, *_) in grouped((each.subject, each) for each in target.subscription.open_questions).items():
        yield Finding(f"{subject} in Azure", f"not checked: {first.cause}", "checked", fix=first.fix)
