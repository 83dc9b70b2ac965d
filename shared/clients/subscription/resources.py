"""The providers, the names, the vaults and the policies that the template will meet."""

from collections.abc import Callable

from azure.core.exceptions import ResourceNotFoundError
from azure.mgmt.keyvault import KeyVaultManagementClient
from azure.mgmt.policyinsights import PolicyInsightsClient
from azure.mgmt.policyinsights.models import CheckRestrictionsRequest, CheckRestrictionsResourceDetails
from azure.mgmt.resource.resources import ResourceManagementClient
from azure.mgmt.storage import StorageManagementClient

from shared.clients.arc.clusters import read_cluster, read_deployment
from shared.clients.arc.errors import GONE, code_of
from shared.clients.subscription.inquiry import Inquiry
from shared.facts.site import ClusterId
from shared.facts.subscription import PROVIDERS, EarlierCluster, PolicyDenial, TakenName, VaultState, region_name
from shared.guards.site import READ_CLUSTERS, READ_DEPLOYMENTS, Unanswered, attempt_of
from shared.parameters.resources import VAULTS, Footprint, PlannedResource

_PROVIDERS, _EARLIER, _POLICIES = "the resource providers and the region", "an earlier deployment", "the policies"


def region_of_group(inquiry: Inquiry) -> str | None:
    with inquiry.asking("the region", "Microsoft.Resources/subscriptions/resourceGroups/read", inquiry.group_scope):
        return region_name(inquiry.client(ResourceManagementClient).resource_groups.get(inquiry.group).location)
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
    # Azure spells some in lower case, as in microsoft.insights.
    found = {str(each.namespace).lower(): each for each in inquiry.client(ResourceManagementClient).providers.list()}
    states = {name: str(found[name.lower()].registration_state) for name in PROVIDERS if name.lower() in found}
    kinds = (hci.resource_types or ()) if (hci := found.get("microsoft.azurestackhci")) else ()
    regions = [place for kind in kinds if kind.resource_type == "clusters" for place in kind.locations or ()]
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
    if planned.type == VAULTS:
        vaults = inquiry.client(KeyVaultManagementClient).vaults
        check, get = vaults.check_name_availability, vaults.get
    else:
        accounts = inquiry.client(StorageManagementClient).storage_accounts
        check, get = accounts.check_name_availability, accounts.get_properties  # type: ignore[assignment]
    subject, provider = f"the name {planned.name}", planned.type.partition("/")[0]
    with inquiry.asking(subject, f"{provider}/checkNameAvailability/read", inquiry.subscription_scope):
        answer = check({"name": planned.name, "type": planned.type})  # type: ignore[call-overload]
        if answer.name_available:
            return None
        with inquiry.asking(subject, f"{planned.type}/read", inquiry.group_scope):
            if (own := _unless_gone(lambda: get(inquiry.group, planned.name))) is None:
                return str(answer.message or "taken")
            if region and region_name(own.location or region) != region:
                return f"in this resource group already, but in {own.location}"
    return None


def vaults(inquiry: Inquiry, planned: Footprint) -> tuple[VaultState, ...]:
    ids = dict.fromkeys(filter(None, (*planned.password_vaults, planned.existing_vault)))
    return tuple(filter(None, (_vault(inquiry, each, each in planned.password_vaults) for each in ids)))


def _vault(inquiry: Inquiry, vault_id: str, holds_password: bool) -> VaultState | None:
    _, _, subscription, _, group, *_, name = vault_id.split("/")
    with inquiry.asking(f"the vault {name}", f"{VAULTS}/read", vault_id):
        found = _unless_gone(lambda: inquiry.client(KeyVaultManagementClient, subscription).vaults.get(group, name))
        if found is None:
            return VaultState(id=vault_id, holds_password=holds_password, exists=False)
        firewall = found.properties.network_acls
        return VaultState(
            id=vault_id,
            holds_password=holds_password,
            serves_templates=bool(found.properties.enabled_for_template_deployment),
            admits_azure=not (firewall and firewall.default_action == "Deny" and firewall.bypass == "None"),
        )
    return None


def policy_denials(inquiry: Inquiry, planned: Footprint, region: str | None) -> tuple[PolicyDenial, ...]:
    if region is None:  # A policy on regions would deny a resource that has none.
        inquiry.leave_open(_POLICIES, "The region is not known")
        return ()
    denials, restrictions = list[PolicyDenial](), inquiry.client(PolicyInsightsClient).policy_restrictions
    with inquiry.asking(_POLICIES, "Microsoft.PolicyInsights/checkPolicyRestrictions/read", inquiry.group_scope):
        for each in planned.made:
            content = {"type": each.type, "name": each.name, "location": region, **each.content}
            details = CheckRestrictionsResourceDetails(resource_content=content, api_version=each.api_version)
            request = CheckRestrictionsRequest(resource_details=details)
            result = restrictions.check_at_resource_group_scope(inquiry.group, request).content_evaluation_result
            for verdict in (result and result.policy_evaluations) or ():
                policy = verdict.policy_info
                if verdict.evaluation_result == "NonCompliant" and policy:
                    name = policy.policy_definition_reference_id or str(policy.policy_definition_id).rpartition("/")[2]
                    resource, assignment = f"{each.type}/{each.name}", str(policy.policy_assignment_id)
                    denials.append(PolicyDenial(resource=resource, assignment_id=assignment, policy=name))
                elif verdict.evaluation_result not in ("Compliant", "Exempt", "NotApplicable"):
                    inquiry.leave_open(_POLICIES, f"A policy came to {verdict.evaluation_result} for {each.name}")
    return tuple(dict.fromkeys(denials))


def _unless_gone[T](get: Callable[[], T]) -> T | None:
    try:
        return get()
    except ResourceNotFoundError as error:
        if code_of(error) in GONE:
            return None
        raise
