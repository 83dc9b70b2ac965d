"""Whether a site's pools are leftovers. A node reimaged for repair looks just like one of a rack that is reused."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from shared.facts.cluster import MEMBERSHIP, Sign
from shared.facts.disks import STORAGE
from shared.facts.node import Node
from shared.facts.site import UNDER_WAY, ClusterId, DeploymentProgress, SiteState
from shared.facts.subscription import Attempt
from shared.facts.system import SYSTEM
from shared.guards.machine import is_identified
from shared.options import RunOptions
from shared.spec.model import ArcMachine, SiteSpec

READ_CLUSTERS = "Microsoft.AzureStackHCI/clusters/read"
READ_DEPLOYMENTS = "Microsoft.AzureStackHCI/clusters/deploymentSettings/read"

_REUSE = "To reuse the whole rack, reinstall every node, delete the cluster in Azure, and plan again without --node"
_SHOWN_BY = {
    None: "is a member of a cluster",
    Sign.DATABASE: "is a member of a cluster, with its cluster service off",
    Sign.DEPLOYMENT: "is being deployed",
    Sign.ORCHESTRATOR: "has the orchestrator service of Microsoft's deployment",
}


@dataclass(frozen=True)
class Registered:
    """Azure has the cluster."""

    cluster: ClusterId


@dataclass(frozen=True)
class Unanswered:
    """Azure did not answer the question about the cluster."""

    cluster: ClusterId
    cause: str
    lacks_role: bool = False
    """Azure's reason is one that a role would cure."""


type AzureAnswer = Registered | Unanswered | None
"""None if Azure says that there is no such cluster."""


@dataclass(frozen=True, slots=True)
class Recorded:
    """A node in a stored plan or report."""

    site: str
    name: str
    arc: ArcMachine | None = None
    serial_number: str | None = None
    belongs: bool | None = None
    """Whether the node belonged to a cluster. None if the report does not say, as when the node was not read."""
    damaged: str | None = None
    """The report's location, if it is damaged. The other fields then come from what its run was started with."""


def holds_pool(node: Node) -> bool:
    """Whether the node has a pool that would be wiped, or called a leftover, if the site did not keep it."""
    storage = node.fact_if_known(STORAGE)
    return storage is not None and storage.has_pool and not node.spec.keep_storage


def clusters_of(site: SiteSpec, former: Iterable[Recorded] = ()) -> tuple[ClusterId, ...]:
    """A cluster's resource is in the group of its nodes' Arc machines, wherever a hand-off has put one since."""
    named = [*((site.name, arc) for arc in _machines(site)), *((node.site, node.arc) for node in former if node.arc)]
    clusters = (
        ClusterId(subscription_id=arc.subscription_id, resource_group=arc.resource_group, name=name)
        for name, arc in named
    )
    return tuple(dict.fromkeys(clusters))


def progress_of(deployment_settings: Mapping[str, Any]) -> DeploymentProgress | None:
    """Returns None once a deployment has failed, since the nodes then show their own state."""
    properties = deployment_settings.get("properties") or {}
    reported = properties.get("reportedProperties") or {}
    validation, deployment = (
        (reported.get(key) or {}).get("status") for key in ("validationStatus", "deploymentStatus")
    )
    only_validates = properties.get("deploymentMode") == "Validate" and not deployment
    # Until the nodes report a step, the statuses are still those of the attempt before.
    if properties.get("provisioningState") in UNDER_WAY or "InProgress" in (validation, deployment):
        return DeploymentProgress.VALIDATING if only_validates else DeploymentProgress.DEPLOYING
    if deployment == "Success":
        return DeploymentProgress.DEPLOYED
    return DeploymentProgress.VALIDATED if only_validates and validation in ("Success", "Error") else None


def attempt_of(deployment_settings: Mapping[str, Any] | None) -> Attempt:
    if deployment_settings is None:
        return Attempt.REGISTERED
    properties = deployment_settings.get("properties") or {}
    status = ((properties.get("reportedProperties") or {}).get("deploymentStatus") or {}).get("status")
    if not status and properties.get("deploymentMode") == "Validate":
        return Attempt.VALIDATED
    has_failed = status == "Error" if status else properties.get("provisioningState") in ("Failed", "Canceled")
    return Attempt.FAILED if has_failed else Attempt.DEPLOYED


def state_of_nodes(
    site: SiteSpec, options: RunOptions, read: Sequence[Node], progress: DeploymentProgress | None = None
) -> SiteState:
    """Works out the site's state from the nodes that were read. If they keep no pool, Azure must be asked too."""
    state = SiteState(progress=progress, pool_kept_because=None)
    for node in read:
        state = having_read(state, node, if_unread=_REUSE)
    names = {node.spec.name for node in read}
    if unread := [node.name for node in site.nodes if node.name not in names]:
        return state.keeping_pools(_not_known(unread[0], _REUSE))
    if options.nodes and site.nodes[0].deployment.node_count != len(site.nodes):
        return state.keeping_pools(f"--node leaves out part of the site, where its cluster may still run. {_REUSE}")
    return state


def having_read(state: SiteState, node: Node, if_unread: str = "Run again") -> SiteState:
    name, found = node.spec.name, node.fact_if_known(MEMBERSHIP)
    if found is None or not is_identified(node):
        return state.keeping_pools(_not_known(name, if_unread))
    if not (found.member or found.sign):
        return state
    if found.shows_deployment(state.progress):
        state = state.model_copy(update={"deploying": state.deploying or name})
    return state.keeping_pools(f"{name} {_SHOWN_BY[found.sign]}, and a repair needs the disks as they are. {_REUSE}")


def former_members(site: SiteSpec, read: Sequence[Node], recorded: Sequence[Recorded]) -> list[Recorded]:
    """The nodes that ever were of a cluster, or may have been, in any site that has listed one of these machines.

    A node that was read as fresh since stays among them, for that is how a node under repair reads.
    """
    machines = {arc.resource_id.casefold() for arc in _machines(site)}
    serial_numbers = {node.fact(SYSTEM).serial_number.casefold() for node in read} - {""}
    sites = {site.name.casefold()} | {
        node.site.casefold()
        for node in recorded
        if _arc_id(node.arc) in machines or (node.serial_number or "").casefold() in serial_numbers
    }
    return [node for node in recorded if node.site.casefold() in sites and (node.belongs or node.damaged)]


def records_objection(site: SiteSpec, former: Sequence[Recorded], recorded: Sequence[Recorded]) -> str | None:
    """A damaged report keeps the pools until each machine of its run has been read again."""
    read_since, doubts = {_arc_id(node.arc) for node in site.nodes}, {node for node in former if node.damaged}
    for node in reversed(recorded):
        if node in doubts and _arc_id(node.arc) not in read_since:
            return (
                f"the record {node.damaged} is damaged, and may have shown a member of a cluster that still runs. "
                "Restore it, or plan with all the nodes of its run, or delete it if that cluster is gone"
            )
        if node.arc and node.belongs is not None:
            read_since.add(_arc_id(node.arc))
    return None


def azure_objection(answer: AzureAnswer, former: Iterable[Recorded] = ()) -> str | None:
    match answer:
        case Registered(cluster):
            return f"Azure still has the cluster {cluster.name}, in resource group {cluster.resource_group}. {_REUSE}"
        case Unanswered(cluster, cause, lacks_role):
            members = ", ".join(dict.fromkeys(node.name for node in former if node.belongs))
            doubt = members and f" Our records have seen these as members: {members}."
            cure = f"grant {READ_CLUSTERS} on resource group {cluster.resource_group}" if lacks_role else "see to that"
            return (
                f"Azure could not be asked whether the cluster {cluster.name} still exists ({cause}).{doubt} "
                f"To reuse the whole rack, {cure}, and plan again"
            )
    return None


def _machines(site: SiteSpec) -> tuple[ArcMachine, ...]:
    return (*(node.arc for node in site.nodes), *site.replaced_machines)


def _arc_id(arc: ArcMachine | None) -> str | None:
    return arc.resource_id.casefold() if arc else None


def _not_known(name: str, advice: str) -> str:
    return f"{name} could not be read, so its cluster may still run. {advice}"
