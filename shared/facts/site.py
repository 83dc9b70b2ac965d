"""What a node's comparison needs to know about the rest of its site. `shared.guards.site` works it out."""

from enum import StrEnum
from typing import Self

from pydantic import Field

from shared.model import Model


class ClusterId(Model):
    """Where Azure would have a cluster."""

    subscription_id: str
    resource_group: str
    name: str


UNDER_WAY = ("Accepted", "Provisioning", "Creating", "Updating", "InProgress")
"""The values of `provisioningState` while Azure is at work on a validation or a deployment."""


class DeploymentProgress(StrEnum):
    """How far Azure says that Microsoft's deployment is."""

    VALIDATING = "validating"
    DEPLOYING = "deploying"
    VALIDATED = "validated"
    """Only a validation has run, and it has ended, well or not."""
    DEPLOYED = "deployed"


class Lifecycle(StrEnum):
    """Where a site stands in its cluster's life."""

    TO_BE_DEPLOYED = "to_be_deployed"
    BEING_DEPLOYED = "being_deployed"
    IN_SERVICE = "in_service"
    GAINING_A_NODE = "gaining_a_node"
    REPAIRING_A_NODE = "repairing_a_node"

    @property
    def has_cluster(self) -> bool:
        return self not in (Lifecycle.TO_BE_DEPLOYED, Lifecycle.BEING_DEPLOYED)


class Joining(StrEnum):
    """How a node is to get into a running cluster."""

    ADD = "add"
    REPAIR = "repair"


class SiteState(Model):
    """Once it is stored with a run, it only ever gets stricter."""

    deploying: str | None = None
    """A node on which Microsoft's deployment has begun."""
    progress: DeploymentProgress | None = None
    pool_kept_because: str | None = "the site was not checked for a cluster that needs it. Plan again"
    """Why no pool may be wiped, and what to do about it. None only if the pools are known to be leftovers."""
    absent_clusters: tuple[ClusterId, ...] = ()
    """The pools are leftovers only while Azure has none of these."""
    lifecycle: Lifecycle | None = None
    """None until a node or Azure has shown it. `shared.guards.lifecycle` works out this and the next three."""
    members: tuple[str, ...] = ()
    """The nodes that were read as members of the cluster."""
    joining: dict[str, Joining] = Field(default_factory=dict)
    namesakes: tuple[str, ...] = ()
    """The nodes that are to join under a name that another machine still runs under in the cluster."""

    @property
    def is_in_progress(self) -> bool:
        return self.progress in (DeploymentProgress.VALIDATING, DeploymentProgress.DEPLOYING)

    @property
    def holds_every_node(self) -> bool:
        return self.deploying is not None or self.is_in_progress

    def keeping_pools(self, because: str | None) -> Self:
        """Forbids wiping pools. If that was forbidden already, the earlier cause is kept."""
        return self.model_copy(update={"pool_kept_because": self.pool_kept_because or because})

    def having_heard(self, progress: DeploymentProgress | None) -> Self:
        return self if self.is_in_progress else self.model_copy(update={"progress": progress})
