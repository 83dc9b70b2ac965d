"""From the work that a node's loop has chosen to the tasks of a script."""

from collections.abc import Sequence
from math import ceil

from shared.guards.machine import OWED_HOOK
from shared.items import Action, Item
from shared.loop.phases import Pass
from shared.options import RunOptions
from shared.options.hooks import Hook
from shared.plan.approval import unapproved
from shared.plan.requests import changes_and_deliveries, tasks_for
from shared.run.record import Outcome
from shared.run.timeline import Work
from shared.scripts.protocol import Reply, Status, Task
from shared.steps import drivers

DRAIN = Task(function="Suspend-Member", label="The drain", disruptive=True)
RESUME = Task(function="Resume-Member", label="Resuming")
_STILL_DRAINED = Task(function="Assert-MemberDrained", label="The check of the cluster")
RESTART_SERVICES = Task(function="Restart-RequestedServices", label="Restarting services")
RESTART = Task(function="Start-NodeRestart", label="The restart", disruptive=True)
_ALWAYS_THE_SAME = {Work.RESTART: (_STILL_DRAINED, RESTART), Work.DRAIN: (DRAIN,), Work.RESUME: (RESUME,)}


def tasks_of(work: Work, items: Sequence[Item]) -> tuple[Task, ...]:
    changes, deliveries = changes_and_deliveries(items)
    if work is Work.APPLY:
        check = [_STILL_DRAINED] if any(item.disruptive for item in changes) else []
        return (*check, *tasks_for(changes), RESTART_SERVICES)
    return tasks_for(deliveries) if work is Work.DELIVER else _ALWAYS_THE_SAME[work]


def tasks_of_pass(
    work: Pass, items: Sequence[Item], once_delivered: Sequence[Item], approved: Sequence[Item]
) -> tuple[Task, ...]:
    """The tasks before the restart. `once_delivered` are the items that the node would have with its package."""
    tasks = list(tasks_of(Work.APPLY, items)) if work.changes else []
    if work.delivery:
        tasks += (task.model_copy(update={"optional": True}) for task in tasks_of(Work.DELIVER, items))
    waiting = [item for item in once_delivered if item.step == drivers.STEP.name and item not in items]
    if work.drivers and not unapproved(waiting, approved):
        tasks += tasks_for(waiting)
    return tuple(tasks)


def leaves_work(tasks: Sequence[Task], items: Sequence[Item], options: RunOptions) -> bool:
    """Whether another pass is sure to follow these tasks, if they succeed."""
    if options.no_restart or any(item.action is Action.BLOCKED and not item.is_critical for item in items):
        return False
    covered = {item for task in tasks for item in task.items}
    waiting = (item for item in items if item.is_planned and (item.operation or item.withheld_operation))
    return any(item.key not in covered for item in waiting)


def may_be_restarting(reply: Reply) -> bool:
    """Windows accepted the restart, or the script died asking for it."""
    was_begun = any(result.label == RESTART.label for result in reply.results)
    return reply.restarting or (was_begun and reply.status is Status.CUT_SHORT)


def hook_task(
    hook: Hook,
    node: str,
    run_id: str,
    seconds: float,
    outcome: Outcome | None = None,
    disruptive: bool = False,
    hook_round: int = 0,
) -> Task:
    given = {"Name": hook, "Run": run_id, "Round": hook_round, "Node": node, "Told": outcome, "Seconds": ceil(seconds)}
    return Task(
        function="Invoke-Hook",
        arguments=dict(given),
        label=hook.label,
        items=(OWED_HOOK,) if hook is Hook.AFTER else (),
        disruptive=disruptive,
    )
