"""Where a site stands in its cluster's life. No option says so: the nodes and Azure do."""

from collections.abc import Iterable, Sequence

from shared.facts.cluster import CLUSTER_HEALTH, MEMBERSHIP, Sign, is_member
from shared.facts.disks import STORAGE
from shared.facts.node import Node
from shared.facts.site import DeploymentProgress, Joining, Lifecycle, SiteState
from shared.guards.machine import is_identified


def with_lifecycle(state: SiteState, read: Sequence[Node], in_run: Iterable[str] = ()) -> SiteState:
    """Adds where the site stands, its running members, and how each other node of the run is to join them."""
    known = [node for node in read if node.fact_if_known(MEMBERSHIP) and is_identified(node)]
    members = [node for node in known if is_member(node)]
    outside = [node for node in known if not is_member(node) and node.fact(MEMBERSHIP).sign is not Sign.DATABASE]
    # Azure also keeps a cluster whose whole rack was reinstalled, so its word counts only for nodes that were not read.
    is_all_read = bool(known) and len(known) >= (known[0].spec.deployment.node_count or 0)
    has_cluster = len(outside) < len(known) or (state.progress is DeploymentProgress.DEPLOYED and not is_all_read)

    lifecycle: Lifecycle | None
    joining: dict[str, Joining] = {}
    listed = _listed_by(members)
    if state.is_in_progress or (state.deploying and not has_cluster):
        lifecycle = Lifecycle.BEING_DEPLOYED
    elif has_cluster:
        joining = {node.spec.name: _way_in(node, listed) for node in outside}
        # A new node is often in the file before it answers, and the members are left alone then too.
        unread = (name for name in in_run if all(node.spec.name != name for node in known))
        joining |= {name: Joining.ADD for name in unread if listed is not None and name.casefold() not in listed}
        lifecycle = Lifecycle.GAINING_A_NODE if joining else Lifecycle.IN_SERVICE
        if Joining.REPAIR in joining.values():
            lifecycle = Lifecycle.REPAIRING_A_NODE
    else:
        lifecycle = Lifecycle.TO_BE_DEPLOYED if known else None
    names = tuple(node.spec.name for node in members)
    namesakes = tuple(name for name in joining if listed and listed.get(name.casefold(), "Down") != "Down")
    found = {"lifecycle": lifecycle, "members": names, "joining": joining, "namesakes": namesakes}
    return state.model_copy(update=found)


def _listed_by(members: Sequence[Node]) -> dict[str, str] | None:
    """The state of each of a member's peers, by its name in small letters. None if no member could say."""
    for member in members:
        if (health := member.fact_if_known(CLUSTER_HEALTH)) and health.peers is not None:
            return {name.casefold(): state for name, state in health.peers.items()}
    return None


def _way_in(node: Node, listed: dict[str, str] | None) -> Joining:
    """A cluster goes on listing a node that was reinstalled. Without that list, only its pool can tell."""
    if listed is not None:
        was_member = node.spec.name.casefold() in listed
    else:
        was_member = (storage := node.fact_if_known(STORAGE)) is not None and storage.has_pool
    return Joining.REPAIR if was_member else Joining.ADD
