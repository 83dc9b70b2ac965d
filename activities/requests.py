"""What a call asks of its node, worked out afresh from the stored facts that it is sent against."""

from contextlib import suppress
from datetime import timedelta
from functools import partial

from shared.activity import Call, Visit
from shared.clients import Clients
from shared.clients.records.reports import node_records
from shared.facts.node import Target
from shared.guards.machine import GUARD, IDENTITY
from shared.options.hooks import Hook
from shared.plan.assess import compared, judge, once_delivered
from shared.plan.requests import change_request, read_request
from shared.report.building.reports import is_blocked_by_peers
from shared.run.reading import Reading
from shared.run.record import Outcome, Stage
from shared.run.store_errors import Damaged
from shared.run.timeline import Work
from shared.schedule.last_apply import LastApply
from shared.scripts.assembly import script_for
from shared.scripts.protocol import Change, Reply, Request, Task
from shared.settings import Settings
from shared.steps import san_verify
from shared.steps.order import steps_for
from shared.work.planned_work import PlannedWork
from shared.work.tasks import hook_task, leaves_work, tasks_of, tasks_of_pass


def request_and_script(clients: Clients, target: Target, call: Call, page_size: int) -> tuple[Request, str]:
    if call.page:
        # The orchestrator counts calls, and the first call may have brought two pages.
        number = call.page.number + clients.records.page(call.run_id, call.page.reply).extra
        request = Request(nonce=call.nonce, page_size=page_size, page=call.page.model_copy(update={"number": number}))
        return request, script_for(request)
    planned: set[str] = set()
    needs_slow_facts = _needs_slow_facts(clients, target, call)
    if call.basis is None:
        request = read_request(call.nonce, target, steps_for(target), page_size, whole=needs_slow_facts)
    else:
        approved = approved_reading(clients, target, call)
        basis = compared(target, clients.records.reading(call.run_id, call.basis))
        is_hook = call.activity is Work.HOOK
        call = call.model_copy(update={"outcome": _outcome_for_hook(clients, target, call, basis)})
        applied = (
            None if target.is_unattended else LastApply.of(call.run_id, call.issued_at, target.spec, target.options)
        )
        notes = {"ended_run": ended_holder(clients, basis.reply), "apply_note": applied and applied.model_dump_json()}
        change = _change(clients.settings, target, call, basis, approved)
        change = change.model_copy(update=notes | {"reads_skipped": needs_slow_facts})
        # Whatever else has become of the node, it is to go back into service. But only these facts can call it ready.
        expected = None if is_hook and call.outcome is not Outcome.READY else basis.reply
        request = change_request(call.nonce, target, steps_for(target), page_size, expected, change)
        planned = PlannedWork(target, approved).functions
    about_the_run = {"run": call.run_id, "outcome_of": call.outcome_of, "known_reply": call.known_reply}
    request = request.model_copy(update=about_the_run | {"asks_last_apply": target.is_unattended})
    return request, script_for(request, planned, target.options.hooks)


def _needs_slow_facts(clients: Clients, target: Target, call: Call) -> bool:
    """Cables are moved between a plan and its apply, so a saved or old plan's answer cannot decide the verdict."""
    saved = clients.records.definition(call.run_id).run.saved_plan
    if call.stage is Stage.PLAN or (saved and not saved.wipes):
        return True
    oldest = call.issued_at - timedelta(seconds=clients.settings.facts_keep_seconds)
    planned = clients.records.planned(call.run_id, target.spec.name)
    return planned is None or planned.read_at is None or planned.read_at < oldest


def _outcome_for_hook(clients: Clients, target: Target, call: Call, basis: Reading) -> Outcome | None:
    """The node's loop knows its own facts only. The report also goes by a cancel, and by the other nodes' facts."""
    if call.outcome is not Outcome.READY:
        return call.outcome
    if clients.records.is_cancelled(call.run_id):
        return Outcome.CANCELLED
    # Reading every node's records is worth it only where a comparison with them can block this one.
    is_compared = target.options.strict or san_verify.STEP in steps_for(target)
    is_blocked = is_compared and is_blocked_by_peers(node_records(clients, call.run_id), target.spec.name)
    return Outcome.NOT_READY if is_blocked or basis.restart_required else Outcome.READY


def ended_holder(clients: Clients, reply: Reply) -> str | None:
    """The run that holds the node, if our own records show that it has ended, as after a cancel."""
    with suppress(Damaged):
        holder = clients.records.run(reply.hold.run) if reply.hold else None
        return holder.run_id if holder and holder.stage is Stage.DONE else None
    return None


def approved_reading(clients: Clients, target: Target, visit: Visit) -> Reading:
    if (planned := clients.records.planned(visit.run_id, target.spec.name)) is None:
        raise LookupError(f"{target.spec.name} has no plan in the record store")
    return clients.records.reading(visit.run_id, planned.reading_id)


def _change(settings: Settings, target: Target, call: Call, basis: Reading, approved: Reading) -> Change:
    # A script that starts in time also ends before we give up on it.
    margin = settings.call_deadline_seconds - settings.script_timeout_seconds
    start_by = call.issued_at + timedelta(seconds=margin if margin > 0 else settings.call_deadline_seconds)
    change = partial(
        Change,
        boot=basis.reply.boot,
        start_by=basis.uptime_at(start_by),
        hold_seconds=2 * settings.usual_call_seconds + settings.restart_settle_seconds,
        owes_hook=Hook.AFTER in target.options.hooks,
    )
    hook = partial(
        hook_task,
        node=target.spec.name,
        run_id=call.run_id,
        seconds=settings.hook_timeout_seconds,
        hook_round=call.hook_round,
    )
    if call.activity is Work.HOOK:
        if any((item.step, item.id) == (GUARD, IDENTITY) for item in basis.items):
            raise ValueError("Another machine has taken the node's place")
        return change(tasks=(hook(Hook.AFTER, outcome=call.outcome),))

    if target.site.holds_every_node and call.activity is not Work.RESUME:  # The loop learns of it from the reply.
        return change(tasks=())

    tasks, has_hook = _approved_tasks(target, call, basis, approved), Hook.BEFORE in target.options.hooks
    goes_on = call.activity is Work.DRAIN or call.out_of_service or leaves_work(tasks, basis.items, target.options)
    return change(
        disrupt_by=basis.uptime_at(call.disrupt_by) if call.disrupt_by else None,
        # With every change, since only the node knows for sure whether it has run.
        first=(hook(Hook.BEFORE, disruptive=any(task.disruptive for task in tasks)),) if has_hook else (),
        tasks=tasks,
        read_again=call.activity is not Work.RESTART,
        restart=tasks_of(Work.RESTART, basis.items) if call.work and call.work.restart else (),
        keeps_hold=Hook.AFTER in target.options.hooks or (goes_on and call.activity is not Work.RESUME),
    )


def _approved_tasks(target: Target, call: Call, basis: Reading, approved: Reading) -> tuple[Task, ...]:
    # The loop has checked this, but a release deployed since may compare differently. A resume only undoes our drain.
    drift = judge(target, call.nonce, basis, approved, has_acted=True).unapproved
    if drift and call.activity is not Work.RESUME:
        raise ValueError(f"The node is not as approved: {drift}")
    if call.work:
        return tasks_of_pass(call.work, basis.items, once_delivered(target, basis), approved.items)
    return tasks_of(call.activity, basis.items)
