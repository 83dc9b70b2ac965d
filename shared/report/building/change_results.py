"""What became of each planned change: the last read says whether it holds, and the replies whether it was tried."""

from collections.abc import Sequence
from functools import partial

from shared.facts.system import RESTARTS, RestartMarks
from shared.items import Item
from shared.options.hooks import Hook
from shared.plan.aftermath import Shown, shown
from shared.report.model import ChangeReport, ChangeResult, HookResult, NodeReport
from shared.run.sent import SentChange
from shared.run.state import NodeState
from shared.run.timeline import Work
from shared.scripts.protocol import TaskResult
from shared.steps import sbe
from shared.work.tasks import RESTART_SERVICES

# A read shows these settings as they are stored, but each counts only once its service has been restarted.
_SERVICE_OF = {("Time", "peers"): "W32Time"}


def change_reports(node: NodeReport, state: NodeState, sent: Sequence[SentChange]) -> tuple[ChangeReport, ...]:
    """Returns nothing if an earlier release sent some of the changes, because it did not record which."""
    if sum(span.activity is Work.APPLY and not span.problem for span in node.timeline) > len(sent):
        return ()
    return tuple(_change_report(node, state, item, sent) for item in node.ever_planned)


def _change_report(node: NodeReport, state: NodeState, item: Item, sent: Sequence[SentChange]) -> ChangeReport:
    report, seen, read = partial(ChangeReport, step=item.step, id=item.id), shown(item, node.items), state.assessment
    if (tried := _last_try(item, sent)) is None:
        if seen in (Shown.HOLDS, Shown.GONE):
            return report(result=ChangeResult.NOT_NEEDED)
        if seen is Shown.AWAITS_RESTART and node.restart_unconfirmed:
            return report(result=ChangeResult.UNKNOWN)
        if item.step == sbe.STEP.name and state.delivery_error:  # A copy over WinRM is not a task.
            return report(result=ChangeResult.FAILED, error=state.delivery_error)
        return report(result=ChangeResult.NOT_TRIED)

    change, task = tried
    in_waiting = ChangeResult.UNKNOWN if state.needs_read or node.restart_unconfirmed else ChangeResult.NOT_IN_EFFECT
    if seen is Shown.HOLDS:
        marks = RestartMarks.model_validate(node.facts.get(RESTARTS.name) or {})
        if _SERVICE_OF.get(item.key) in marks.services:
            return report(result=in_waiting, error=_services_error(sent))
        awaits_boot = item.restarts and item.step in marks.system and read is not None and read.boot == change.boot
        return report(result=in_waiting if awaits_boot else ChangeResult.DONE)
    if task is None:
        return report(result=ChangeResult.UNKNOWN)
    if seen is Shown.GONE and task.error is None:
        return report(result=ChangeResult.DONE)
    if seen in (Shown.GONE, Shown.NOTHING) or (read and not change.is_before(read)):
        return report(result=ChangeResult.UNKNOWN, error=task.error)
    if seen is Shown.AWAITS_RESTART or task.error is None:
        return report(result=in_waiting)
    return report(result=ChangeResult.FAILED, error=task.error)


def _last_try(item: Item, sent: Sequence[SentChange]) -> tuple[SentChange, TaskResult | None] | None:
    """The last change that began on the item, or may have. It has no task's result if no reply came."""
    for change in reversed(sent):
        labels = {label for label, items in change.tasks.items() if item.key in items}
        if change.results is None and labels:
            return change, None
        for task in change.results or ():
            if task.label in labels:
                return change, task
    return None


def _services_error(sent: Sequence[SentChange]) -> str | None:
    tasks = (task for change in reversed(sent) for task in change.results or ())
    return next((task.error for task in tasks if task.label == RESTART_SERVICES.label), None)


def hook_results(sent: Sequence[SentChange]) -> tuple[HookResult, ...]:
    return tuple(result for hook in Hook if (result := _result(hook, sent)))


def _result(hook: Hook, sent: Sequence[SentChange]) -> HookResult | None:
    """Every change asks for the before-change hook. The node runs it once, and then only repeats how it ended."""
    tries = [task for change in sent for task in change.results or () if task.label == hook.label]
    if not tries:
        is_unknown = any(change.results is None and hook.label in change.tasks for change in sent)
        return HookResult(hook=hook, result=ChangeResult.UNKNOWN) if is_unknown else None
    result = ChangeResult.FAILED if tries[-1].error else ChangeResult.DONE
    output = next((task.output for task in tries if task.output), "")
    return HookResult(hook=hook, result=result, error=tries[-1].error, output=output)
