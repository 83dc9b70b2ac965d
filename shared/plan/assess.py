"""Boiling a node's items down to the assessment that its loop goes by."""

from collections.abc import Sequence
from dataclasses import replace

from shared.facts import cluster
from shared.facts.node import Node, Target, UnreadableFact
from shared.facts.ports import PORTS
from shared.facts.restarts import ServiceRestart, SystemRestart
from shared.facts.sbe_folder import SBE_FOLDER, FileOnNode, SbeFolder
from shared.facts.system import restarts_due
from shared.guards.machine import GUARD, IDENTITY, OWED_HOOK, hands_off, owed_hook_item, withheld
from shared.items import Action, Item
from shared.plan.approval import ports_changed_by, unapproved
from shared.plan.compare import compare
from shared.plan.requests import changes_and_deliveries, tasks_for
from shared.run.reading import Reading
from shared.run.state import Assessment
from shared.scripts.protocol import FactReply
from shared.spec.model import Delivery
from shared.steps import drivers, readiness
from shared.steps.order import STEPS, steps_for

_NAMED_AT_MOST = 5


def compared(target: Target, reading: Reading) -> Reading:
    """The reading, with the items and restarts that its facts come to."""
    node = reading.of(target)
    try:
        restarts = restarts_due(node)
    except UnreadableFact:
        restarts = ()
    items = compare(node, steps_for(target))
    if reading.overruled_by:
        cause = f"Run {reading.overruled_by} has applied a different spec since this schedule was approved"
        items = tuple(
            withheld(items, Action.BLOCKED, f"{cause}. Add the schedule again from the newer file, and approve it")
        )
    if (debtor := reading.reply.hook_owed_by) and not _is_left_alone(node):
        items = (owed_hook_item(debtor, target.options), *items)
    return reading.model_copy(update={"items": items, "restart_required": restarts})


def once_delivered(target: Target, reading: Reading) -> tuple[Item, ...]:
    """The items that the node would have with its package in place."""
    files = target.package.files if target.package else ()
    folder = SbeFolder(files=tuple(FileOnNode(name=file.name, sha256=file.sha256) for file in files))
    facts = {**reading.reply.facts, SBE_FOLDER.name: FactReply(value=folder.payload())}
    return compare(replace(reading.of(target), facts=facts), steps_for(target))


def judge(target: Target, nonce: str, reading: Reading, approved: Reading | None, has_acted: bool) -> Assessment:
    node = reading.of(target)
    changes, deliveries = changes_and_deliveries(reading.items)
    is_guarded = any(item.step == GUARD and item.action is Action.BLOCKED for item in reading.items)
    is_stranger = any(item.key == (GUARD, IDENTITY) for item in reading.items)
    may_restart = not is_guarded and not target.is_unattended
    restarts = reading.restart_required if may_restart else ()
    has_changes = bool(tasks_for(changes)) or any(isinstance(restart, ServiceRestart) for restart in restarts)
    is_copied = target.delivery is Delivery.WINRM_COPY
    health, ports = _health(node), node.fact_if_known(PORTS)
    owed = [item for item in changes if item.key == OWED_HOOK]
    unsettled = [item for item in reading.items if not item.is_settled and item not in owed]
    unforeseen = [item for item in unsettled if not _is_lasting(item, (approved or reading).items)]
    return Assessment(
        reading_id=nonce,
        boot=reading.reply.boot,
        read_at=reading.received_at,
        acted=bool(reading.reply.results),
        matches=not unsettled,
        blocked=any(item.action is Action.BLOCKED for item in unforeseen),
        only_lasting_faults=bool(unsettled) and not unforeseen,
        changes=has_changes,
        disruptive=any(item.disruptive for item in changes),
        restart=may_restart and _needs_reboot(reading),
        may_restart=may_restart and _expects_reboot(reading) and _expects_reboot(approved or reading),
        may_undo=ports is not None and ports.undo_pending,
        ports=reply.fingerprint if (reply := node.facts.get(PORTS.name)) else None,
        delivery=bool(deliveries),
        delivery_is_copied=is_copied,
        delivery_waits=is_copied and has_changes and not target.options.transport.traits.logs_on_to_winrm,
        lacks_password=reading.password_problem is not None,
        unapproved=_drift(target, reading, approved, has_acted) if approved else None,
        member=_is_member(node),
        drained=health.drained_by_us and not is_stranger and not target.is_unattended,
        paused=health.state == "Paused" or health.drained_by_us,
        owes_hook=bool(owed),
        hold=reading.reply.hold,
        repairing="; ".join(health.storage_problems[:_NAMED_AT_MOST]) or None,
    )


def _is_lasting(item: Item, planned: Sequence[Item]) -> bool:
    """Whether the node had this fault before its turn. A guard never counts as one, since it speaks of harm to come."""
    if item.code in readiness.IN_THE_DIRECTORY:  # No change causes these, but a plan may be too early to see them.
        return True
    blocked = (before for before in planned if before.action is Action.BLOCKED)
    return item.action is Action.BLOCKED and item.step != GUARD and any(_is_same(item, before) for before in blocked)


def _is_same(item: Item, before: Item) -> bool:
    """A finding's ID can hold a port's name, which the run may have changed."""
    is_on_same_port = item.code is not None and item.port is not None and item.port == before.port
    return (item.step, item.code) == (before.step, before.code) and (item.id == before.id or is_on_same_port)


def _drift(target: Target, reading: Reading, approved: Reading, has_acted: bool) -> str | None:
    """What the node now needs that nobody approved."""
    if _is_member(reading.of(target)) and not _is_member(approved.of(target)):
        return "it has joined a cluster"
    reset_ports = ports_changed_by(drivers.STEP.name, reading.items, approved.items) if has_acted else set()
    repairable = {(step.name, port) for step in STEPS if step.repairs for port in reset_ports}
    items = [item for item in reading.items if item.step != GUARD]
    needs = [
        f"{item.step} {item.id} ({item.current or 'none'} -> {item.desired})"
        for item in unapproved(items, approved.items, repairable)
    ]
    if _needs_reboot(reading) and not _expects_reboot(approved):
        needs.append("a restart")
    more = f" and {len(needs) - _NAMED_AT_MOST} more" if len(needs) > _NAMED_AT_MOST else ""
    return f"it now needs {', '.join(needs[:_NAMED_AT_MOST])}{more}" if needs else None


def _is_left_alone(node: Node) -> bool:
    try:
        return hands_off(node) is not None
    except UnreadableFact:
        return True


def _needs_reboot(reading: Reading) -> bool:
    return any(isinstance(restart, SystemRestart) for restart in reading.restart_required)


def _expects_reboot(reading: Reading) -> bool:
    return _needs_reboot(reading) or any(item.restarts and item.is_planned for item in reading.items)


def _is_member(node: Node) -> bool:
    membership = node.fact_if_known(cluster.MEMBERSHIP)
    return membership is not None and membership.member


def _health(node: Node) -> cluster.ClusterHealth:
    try:
        return node.fact(cluster.CLUSTER_HEALTH)
    except UnreadableFact as unreadable:
        return cluster.ClusterHealth(storage_problems=(str(unreadable),))
