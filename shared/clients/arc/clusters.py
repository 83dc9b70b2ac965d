"""Asking Azure whether a cluster exists, and how far its deployment is."""

from collections.abc import Iterable
from http import HTTPStatus
from typing import TYPE_CHECKING, Any

from azure.core.exceptions import AzureError, HttpResponseError
from azure.core.rest import HttpRequest

from shared.clients import Clients
from shared.clients.arc.errors import GONE, code_of, lacks_role, reason_of
from shared.facts.site import ClusterId, DeploymentProgress
from shared.guards.site import AzureAnswer, Registered, Unanswered, progress_of

if TYPE_CHECKING:  # The SDK stays out of a cold start.
    from azure.mgmt.hybridcompute import HybridComputeManagementClient as Arm

_API_VERSION = "2024-04-01"
# No answer keeps the pools for the rest of the run, so a passing fault is worth a short wait.
_RETRIES = 3


def ask_for_cluster(clients: Clients, clusters: Iterable[ClusterId]) -> AzureAnswer:
    """Returns None only if Azure says that none of these clusters exists."""
    for cluster in clusters:
        if (answer := read_cluster(clients.arc.client(cluster.subscription_id), cluster)) is not None:
            return answer if isinstance(answer, Unanswered) else Registered(cluster)
    return None


def ask_for_progress(clients: Clients, clusters: Iterable[ClusterId]) -> DeploymentProgress | Unanswered | None:
    """The gravest of the answers, so that an old validation in one group hides no deployment in another."""
    found = (read_deployment(clients.arc.client(cluster.subscription_id), cluster) for cluster in clusters)
    answers = [
        answer if isinstance(answer, Unanswered) else progress_of(answer) for answer in found if answer is not None
    ]
    unanswered = [answer for answer in answers if isinstance(answer, Unanswered)]
    by_gravity = (
        DeploymentProgress.DEPLOYING,
        DeploymentProgress.VALIDATING,
        *unanswered,
        DeploymentProgress.DEPLOYED,
        None,
        DeploymentProgress.VALIDATED,
    )
    return min(answers, key=by_gravity.index, default=None)


def read_deployment(arm: "Arm", cluster: ClusterId) -> dict[str, Any] | Unanswered | None:
    return read_cluster(arm, cluster, "/deploymentSettings/default")


def read_cluster(arm: "Arm", cluster: ClusterId, child: str = "") -> dict[str, Any] | Unanswered | None:
    group = f"/subscriptions/{cluster.subscription_id}/resourceGroups/{cluster.resource_group}"
    path = f"{group}/providers/Microsoft.AzureStackHCI/clusters/{cluster.name}{child}"
    request = HttpRequest("GET", path, params={"api-version": _API_VERSION})
    try:
        response = arm.send_request(request, retry_total=_RETRIES)
    except AzureError as error:
        return Unanswered(cluster, reason_of(error))
    if response.status_code == HTTPStatus.OK:
        return dict(response.json())
    refusal = HttpResponseError(response=response)
    if response.status_code == HTTPStatus.NOT_FOUND and code_of(refusal) in GONE:
        return None
    said = reason_of(refusal).removeprefix(f"{response.status_code} ")
    return Unanswered(cluster, f"it answered {response.status_code} {said}", lacks_role(refusal))
