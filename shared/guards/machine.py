"""The checks that apply whichever steps are selected: this is the right machine, and its cluster is safe."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from pydantic import JsonValue

from shared.facts.cluster import CLUSTER_HEALTH, MEMBERSHIP, Sign, is_member
from shared.facts.node import Node, UnreadableFact
from shared.facts.site import Joining
from shared.facts.system import MACS, RESTARTS, SYSTEM, restarts_due
from shared.items import Action, Item
from shared.options import RunOptions
from shared.spec.model import NodeSpec

GUARD = "Node"
"""The step name of the guards' own items."""
IDENTITY = "identity"
OWED_HOOK = GUARD, "after-change hook"
"""The step and ID of the item for a hook that is owed."""
GUARD_FACTS = (SYSTEM, MACS, RESTARTS, MEMBERSHIP, CLUSTER_HEALTH)
_HOW_TO_RESUME = {
    None: "in Azure",
    Joining.ADD: "with Add-Server -Rerun on a member",
    Joining.REPAIR: "with Repair-Server -Rerun on a member",
}


def another_machine(node: Node) -> Item | None:
    spec, system = node.spec, node.fact(SYSTEM)
    listed_macs = [port.mac for port in spec.ports if port.mac]
    # A serial number that matches is proof enough, so the MACs need to be readable only if the file gives none.
    read = node.fact_if_known if spec.serial_number else node.fact
    if spec.serial_number and spec.serial_number.lower() != system.serial_number.lower():
        current, desired = f"serial number {system.serial_number}", f"serial number {spec.serial_number}"
    elif listed_macs and (macs := read(MACS)) is not None and not set(listed_macs) & set(macs.addresses):
        current, desired = f"MACs {', '.join(macs.addresses)}", f"any of {', '.join(listed_macs)}"
    else:
        return None
    reason = (
        f"This is another machine than the file's {spec.name}, so nothing on it is compared or changed. "
        "Correct arc_machine_name, serial_number or the MACs"
    )
    return Item(step=GUARD, id=IDENTITY, action=Action.BLOCKED, current=current, desired=desired, reason=reason)


def is_identified(node: Node) -> bool:
    """Whether the machine is known to be the file's. It is not if its identity could not be read."""
    try:
        return another_machine(node) is None
    except UnreadableFact:
        return False


def identity_argument(spec: NodeSpec) -> JsonValue:
    """For `Test-NodeIdentity`, which makes the same check on the node."""
    macs: list[JsonValue] = [port.mac for port in spec.ports if port.mac]
    return {"serial_number": spec.serial_number, "macs": macs} if spec.serial_number or macs else None


def hands_off(node: Node) -> Item | None:
    """Why nothing on the node is compared or changed, although it is the right machine."""
    blocked, found, site = partial(Item, step=GUARD, action=Action.BLOCKED), node.fact(MEMBERSHIP), node.site
    if found.sign is Sign.DATABASE:
        reason = (
            "This node belongs to a cluster whose service is off, so nothing on it is compared or changed. "
            "Set the service ClusSvc to Automatic and start it. To deploy the node afresh, reinstall it first"
        )
        return blocked(id="cluster", current="cluster service off", desired="Up", reason=reason)
    if site.is_in_progress:
        reason = (
            f"Azure is {site.progress} this site's cluster, so nothing on the site is compared or changed. "
            "Run again when that has ended"
        )
        return blocked(id="deployment", current=site.progress, desired="finished", reason=reason)
    if node.spec.name in site.namesakes and not found.member:
        reason = (
            f"Another machine still runs in the cluster as {node.spec.name}, so this one is not given its name and "
            "address. To replace that machine, drain it and shut it down. To add this one, give it a name of its own"
        )
        return blocked(id="cluster", current=f"another {node.spec.name} runs", desired="Down", reason=reason)
    if deploying := node.spec.name if found.shows_deployment(site.progress) else site.deploying:
        # A deployment begins on one node, and works on the others from there before they show anything.
        reason = (
            f"Microsoft's deployment has begun on {deploying}, so nothing on this site is compared or changed. "
            f"Let it finish, or resume it {_HOW_TO_RESUME[site.joining.get(deploying)]}. "
            f"To start afresh, reinstall {deploying} first"
        )
        return blocked(id="deployment", current=f"begun on {deploying}", desired="finished", reason=reason)
    return None


def cluster_items(node: Node) -> Iterator[Item]:
    if not is_member(node):
        return
    health = node.fact(CLUSTER_HEALTH)
    if health.drained_by_us:
        reason = "This cluster member is paused: rackready drained it and has not resumed it"
        yield Item(step=GUARD, id="resume", action=Action.CHANGE, current="Paused", desired="Up", reason=reason)
    elif health.state == "Paused":
        reason = "This cluster member is paused, and not by rackready, which neither resumes nor restarts it"
        yield Item(step=GUARD, id="paused", action=Action.INFO, current="Paused", reason=reason)
    elif health.state != "Up":
        reason = f"This member is {health.state} in its cluster. Start its cluster service, or wait for it to join"
        yield Item(step=GUARD, id="cluster", action=Action.BLOCKED, current=health.state, desired="Up", reason=reason)
    if (pending := node.fact(SYSTEM).pending_name) is not None:
        reason = f"A restart would rename this cluster member to {pending}. Undo the rename, or evict the node"
        yield Item(step=GUARD, id="rename", action=Action.BLOCKED, current=f"to become {pending}", reason=reason)


def while_another_joins(node: Node, items: Sequence[Item]) -> Iterator[Item]:
    """A member is neither changed nor restarted while a node is to be added or repaired."""
    joining = ", ".join(name for name in node.site.joining if name != node.spec.name)
    if not (joining and is_member(node)):
        yield from items
        return
    reason = (
        f"A member is left alone until {joining} has joined the cluster. "
        f"To change it before that, apply with --node {node.spec.name}"
    )
    yield from withheld(items, Action.BLOCKED, reason)
    if restarts_due(node):
        yield Item(step=GUARD, id="restart", action=Action.BLOCKED, current="due", desired="none due", reason=reason)


def withheld(items: Iterable[Item], action: Action, reason: str) -> Iterator[Item]:
    """The same items, with `action` in place of whatever was planned."""
    return (item.withheld(action, reason) if item.is_planned else item for item in items)


def owed_hook_item(owed_by: str, options: RunOptions) -> Item:
    """A node left between its hooks records that, so every run finds it. Any after-change hook's success clears it."""
    step, name = OWED_HOOK
    item = Item(step=step, id=name, action=Action.CHANGE, current=f"owed by run {owed_by}", desired="run")
    cause = f"Run {owed_by} began on this node and its after-change hook has not succeeded, so it may be out of service"
    if options.after_change:
        return item.model_copy(update={"reason": f"{cause}. This run's after-change hook settles that"})
    fix = "Run apply with --after-change. If its work has been done by hand, give a script that does nothing"
    return item.withheld(Action.BLOCKED, f"{cause}. {fix}")
