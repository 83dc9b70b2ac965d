"""The providers, the names, the vaults and the policies that the template will meet."""

from typing import Any

from azure.core.exceptions import HttpResponseError

from shared.clients.arc.clusters import read_cluster, read_deployment
from shared.clients.arc.errors import GONE, code_of
from shared.clients.subscription.inquiry import Inquiry
from shared.facts.site import ClusterId
from shared.facts.subscription import PROVIDERS, EarlierCluster, PolicyDenial, TakenName, VaultState, region_name
from shared.guards.site import READ_CLUSTERS, READ_DEPLOYMENTS, Unanswered, attempt_of
from shared.parameters.resources import STORAGE_ACCOUNTS, VAULTS, Footprint, PlannedResource

_PROVIDERS, _EARLIER, _POLICIES = "the resource providers and the region", "an earlier deployment", "the policies"
_RESOURCES_VERSION, _POLICY_VERSION = "2025-04-01", "2020-07-01"
_VERSIONS = {VAULTS: "2026-05-15", STORAGE_ACCOUNTS: "2026-09-01"}


def region_of_group(inquiry: Inquiry) -> str | None:
    with inquiry.asking("the region", "Microsoft.Resources/subscriptions/resourceGroups/read", inquiry.group_scope):
        return region_name(inquiry.ask(inquiry.group_scope, _RESOURCES_VERSION)["location"])
    return None


def providers(inquiry: Inquiry) -> tuple[dict[str, str], tuple[str, ...]]:
    """Returns the state of each provider that is needed, and the regions in which a cluster can be made."""
    with inquiry.asking(_PROVIDERS, "Microsoft.Resources/subscriptions/providers/read", inquiry.subscription_scope):
        states, regions = inquiry.shared("providers", lambda: _list_providers(inquiry))
        if unlisted := [name for name in PROVIDERS if name not in states]:
            inquiry.leave_open(_PROVIDERS, f"Azure does not list {', '.join(unlisted)}")
        elif not regions:
            inquiry.leave_open(_PROVIDERS, "Azure lists no region for clusters")
        return states, regions
    return {}, ()


def _list_providers(inquiry: Inquiry) -> tuple[dict[str, str], tuple[str, ...]]:
    listed = inquiry.listed(f"{inquiry.subscription_scope}/providers", _RESOURCES_VERSION)
    found = {each["namespace"].lower(): each for each in listed}  # Azure spells microsoft.insights in lower case.
    states = {name: str(found[name.lower()].get("registrationState")) for name in PROVIDERS if name.lower() in found}
    kinds = found.get("microsoft.azurestackhci", {}).get("resourceTypes") or ()
    regions = [place for kind in kinds if kind["resourceType"] == "clusters" for place in kind.get("locations") or ()]
    return states, tuple(sorted(map(region_name, regions)))


def earlier_cluster(inquiry: Inquiry, name: str) -> EarlierCluster | None:
    place = ClusterId(subscription_id=inquiry.subscription_id, resource_group=inquiry.group, name=name)
    with inquiry.asking(_EARLIER, READ_CLUSTERS, inquiry.group_scope):
        if (cluster := read_cluster(inquiry.arc, place)) is None:
            return None
        if isinstance(cluster, Unanswered):
            unanswered, action = cluster, READ_CLUSTERS
        elif isinstance(settings := read_deployment(inquiry.arc, place), Unanswered):
            unanswered, action = settings, READ_DEPLOYMENTS
        else:
            region = region_name(cluster["location"])
            return EarlierCluster(id=cluster["id"], region=region, attempt=attempt_of(settings))
        inquiry.leave_open(_EARLIER, unanswered.cause, (action, inquiry.group_scope) if unanswered.lacks_role else None)
    return None


def taken_names(inquiry: Inquiry, planned: Footprint, region: str | None) -> tuple[TakenName, ...]:
    reasons = ((each, each.key, _why_taken(inquiry, each, region)) for each in planned.made if each.key)
    return tuple(TakenName(name=each.name, key=key, reason=reason) for each, key, reason in reasons if reason)


def _why_taken(inquiry: Inquiry, planned: PlannedResource, region: str | None) -> str | None:
    """A name is not taken by what an earlier validation made, since the template takes that over."""
    subject, provider, version = f"the name {planned.name}", planned.type.partition("/")[0], _VERSIONS[planned.type]
    check = f"{inquiry.subscription_scope}/providers/{provider}/checkNameAvailability"
    with inquiry.asking(subject, f"{provider}/checkNameAvailability/read", inquiry.subscription_scope):
        answer = inquiry.ask(check, version, {"name": planned.name, "type": planned.type})
        if answer.get("nameAvailable"):
            return None
        with inquiry.asking(subject, f"{planned.type}/read", inquiry.group_scope):
            own = _unless_gone(inquiry, f"{inquiry.group_scope}/providers/{planned.type}/{planned.name}", version)
            if own is None:
                return str(answer.get("message") or "taken")
            if region and region_name(own.get("location") or region) != region:
                return f"in this resource group already, but in {own['location']}"
    return None


def vaults(inquiry: Inquiry, planned: Footprint) -> tuple[VaultState, ...]:
    ids = dict.fromkeys(filter(None, (*planned.password_vaults, planned.existing_vault)))
    return tuple(filter(None, (_vault(inquiry, each, each in planned.password_vaults) for each in ids)))


def _vault(inquiry: Inquiry, vault_id: str, holds_password: bool) -> VaultState | None:
    with inquiry.asking(f"the vault {vault_id.rpartition('/')[2]}", f"{VAULTS}/read", vault_id):
        if (found := _unless_gone(inquiry, vault_id, _VERSIONS[VAULTS])) is None:
            return VaultState(id=vault_id, holds_password=holds_password, exists=False)
        firewall = found["properties"].get("networkAcls") or {}
        return VaultState(
            id=vault_id,
            holds_password=holds_password,
            serves_templates=bool(found["properties"].get("enabledForTemplateDeployment")),
            admits_azure=not (firewall.get("defaultAction") == "Deny" and firewall.get("bypass") == "None"),
        )
    return None


def policy_denials(inquiry: Inquiry, planned: Footprint, region: str | None) -> tuple[PolicyDenial, ...]:
    if region is None:  # A policy on regions would deny a resource that has none.
        inquiry.leave_open(_POLICIES, "The region is not known")
        return ()
    denials, check = list[PolicyDenial](), "Microsoft.PolicyInsights/checkPolicyRestrictions"
    with inquiry.asking(_POLICIES, f"{check}/read", inquiry.group_scope):
        for each in planned.made:
            content = {"type": each.type, "name": each.name, "location": region, **each.content}
            body = {"resourceDetails": {"resourceContent": content, "apiVersion": each.api_version}}
            answer = inquiry.ask(f"{inquiry.group_scope}/providers/{check}", _POLICY_VERSION, body)
            for verdict in (answer.get("contentEvaluationResult") or {}).get("policyEvaluations") or ():
                policy, result = verdict.get("policyInfo"), verdict.get("evaluationResult")
                if result == "NonCompliant" and policy:
                    name = policy.get("policyDefinitionReferenceId") or policy["policyDefinitionId"].rpartition("/")[2]
                    resource, assignment = f"{each.type}/{each.name}", policy["policyAssignmentId"]
                    denials.append(PolicyDenial(resource=resource, assignment_id=assignment, policy=name))
                elif result not in ("Compliant", "Exempt", "NotApplicable"):
                    inquiry.leave_open(_POLICIES, f"A policy came to {result} for {each.name}")
    return tuple(dict.fromkeys(denials))


def _unless_gone(inquiry: Inquiry, path: str, version: str) -> dict[str, Any] | None:
    try:
        return inquiry.ask(path, version)
    except HttpResponseError as error:
        if code_of(error) in GONE:
            return None
        raise
