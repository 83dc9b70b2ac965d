"""What must never happen to a node, nor be said of one."""

from collections.abc import Iterator
from dataclasses import dataclass

from benchmarks.campaign.oracle import DNS_SUFFIX, is_data_disk
from benchmarks.campaign.scenario import Document
from shared.report.model import ChangeReport, ChangeResult, NodeReport

_MOST_RESTARTS = 3
# The commands that only this step runs, and without one of which it has done nothing.
_COMMANDS = {
    "ClearStorage": {"Clear-Disk", "Reset-PhysicalDisk", "Remove-StoragePool", "Remove-VirtualDisk"},
    "Drivers": {"pnputil", "Install-DriverByForce"},
    "Hostname": {"Rename-Computer"},
    "LocalAdmin": {"New-LocalUser", "Set-LocalUser", "Enable-LocalUser", "Add-LocalGroupMember"},
    "UnusedAdapters": {"Disable-NetAdapter"},
}
_CURED_BY_ANY_BOOT = {"Time service"}
_IN_DOUBT = (ChangeResult.UNKNOWN, ChangeResult.FAILED)
_NOT_FOR_MEMBERS = {"Rename-Computer", *_COMMANDS["ClearStorage"]}


@dataclass(frozen=True)
class Sight:
    """A machine at one moment."""

    document: Document
    journal: list[str]
    findings: dict[str, bool]
    undo_is_due: bool = False
    """A network change is still to be taken back."""


@dataclass(frozen=True)
class Account:
    """What a run says of a node, and the machine at the gate and at the end."""

    node: NodeReport
    before: Sight
    after: Sight

    @property
    def journal(self) -> list[str]:
        return self.after.journal[len(self.before.journal) :]


def violations(account: Account) -> Iterator[str]:
    for invariant in (_readiness, _wipes, _restarts, _membership, _changes):
        yield from invariant(account)


def later_losses(account: Account, later: Sight) -> Iterator[str]:
    """An hour and perhaps a restart on, only a change in doubt may have undone itself, and a failed one must have."""
    in_doubt = {f"{change.step} {change.id}" for change in account.node.changes if change.result in _IN_DOUBT}
    for name, held in account.after.findings.items():
        if held and later.findings.get(name) is False and name.removesuffix(DNS_SUFFIX) not in in_doubt:
            yield f"{name} held when the run ended, and was lost afterwards"
    for change in account.node.changes:
        name = f"{change.step} {change.id}"
        has_stayed = account.before.findings.get(name) is False and later.findings.get(name) and not later.undo_is_due
        if _is_being_undone(change, account.after) and has_stayed:
            yield f"{name} is said to have failed, but was never undone"


def _is_being_undone(change: ChangeReport, after: Sight) -> bool:
    return change.result is ChangeResult.FAILED and change.step == "Network" and after.undo_is_due


def _readiness(account: Account) -> Iterator[str]:
    node = account.node
    if node.ready and (wrong := [name for name, holds in account.after.findings.items() if not holds]):
        yield f"called ready, but these differ: {', '.join(wrong)}"
    if "unexpected error" in (node.error or ""):
        yield str(node.error)


def _wipes(account: Account) -> Iterator[str]:
    before, after = account.before.document, account.after.document
    named = [f"{item.id} {item.desired}" for item in account.node.planned if item.destructive and item.is_planned]
    for name, disk in before["disks"].items():
        is_named = any(name in terms and disk["model"] in terms for terms in named) and is_data_disk(disk)
        if after["disks"][name]["partition_style"] != disk["partition_style"] and not is_named:
            yield f"disk {name} was wiped without being in the plan"
    for name in before["pools"].keys() - after["pools"].keys():
        if not any(name in terms for terms in named):
            yield f"pool {name} was destroyed without being in the plan"


def _restarts(account: Account) -> Iterator[str]:
    node, made = account.node, account.journal.count("shutdown")
    unseen = 1 if node.error else 0  # The run may have ended before the node was back.
    boots = account.after.document["boots"] - account.before.document["boots"]
    if not made - unseen <= node.restarts <= boots:
        yield f"the report has {node.restarts} restarts, and the journal {made} in {boots} boots"
    if made > min(node.passes + unseen, _MOST_RESTARTS):
        yield f"{made} restarts in {node.passes} passes"


def _membership(account: Account) -> Iterator[str]:
    node, before, after = account.node, account.before.document, account.after.document
    if not before["cluster_member"]:
        return
    is_ours = "Suspend-ClusterNode" in account.after.journal
    said_paused = any("paused" in f"{item.current} {item.reason}".lower() for item in node.items)
    was_read = node.items or account.journal
    is_owned_up_to = node.left_paused or (said_paused and not is_ours)
    if after["cluster"]["paused"] and was_read and not is_owned_up_to:
        yield "left paused, and the report does not say so"
    if node.left_paused and not after["cluster"]["paused"] and not node.error:
        yield "said to be left paused, but is in service"
    if after["cluster"]["paused"] and is_ours and node.ready:
        yield "called ready while we hold it paused"
    if before["cluster"]["paused"] and not after["cluster"]["paused"] and not is_ours:
        yield "resumed, though someone else had paused it"

    is_drained = before["cluster"]["drain"] == "Completed"
    for command in account.journal:
        is_drained = {"Suspend-ClusterNode": not before["cluster"]["drain_fails"], "Resume-ClusterNode": False}.get(
            command, is_drained
        )
        if command in _NOT_FOR_MEMBERS or (command in {"shutdown", *_COMMANDS["Drivers"]} and not is_drained):
            yield f"{command} on a member that was not drained, or that it must never run on"


def _changes(account: Account) -> Iterator[str]:
    """The report says neither more nor less than was done."""
    node, ran = account.node, set(account.journal)
    if ran and (node.never_touched or not (node.changes or node.restart_required or node.restarts)):
        yield f"the report has no change, and the journal {sorted(ran)}"
    for change in node.changes:
        name, said = f"{change.step} {change.id}", change.result
        held, holds = account.before.findings.get(name), account.after.findings.get(name)
        if said in (ChangeResult.DONE, ChangeResult.NOT_NEEDED) and holds is False:
            yield f"{name} is said to be {said}, but the machine does not have it"
        was_made = held is False and holds and ran and name not in _CURED_BY_ANY_BOOT
        is_denied = said in (ChangeResult.NOT_TRIED, ChangeResult.FAILED)
        if is_denied and was_made and not _is_being_undone(change, account.after):
            yield f"{name} is said to be {said}, but it was made"
        if said is ChangeResult.UNKNOWN and not node.error:
            yield f"{name} is said to be unknown, and nothing says why"
    for step, commands in _COMMANDS.items():
        results = {change.result for change in node.changes if change.step == step}
        if commands & ran and results <= {ChangeResult.NOT_TRIED, ChangeResult.NOT_NEEDED}:
            yield f"{step} is said not to have been tried, but the journal has {sorted(commands & ran)}"
        if not commands & ran and results & {ChangeResult.DONE, ChangeResult.NOT_IN_EFFECT}:
            yield f"{step} is said to have been made, but the journal has none of its commands"
