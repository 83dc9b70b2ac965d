"""Starting, polling and discarding a remote call, and comparing what it brought back."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

from activities.pace import poll_pause
from activities.requests import approved_reading, ended_holder, request_and_script
from activities.schedules import overruling_run
from activities.secrets import secrets_for, take_key, with_unapproved_uses
from activities.sign_in import TurnTaken, sign_in_for, with_sign_in, withdraw_sign_in
from activities.site import note_signs, target_checked_again
from shared.activity import Assessed, Call, CallProgress, CallRef, Nothing, Received
from shared.clients import Clients
from shared.clients.transport import Command
from shared.facts.miscabling import whereabouts
from shared.facts.node import Node, Target
from shared.loop.answers import Done, Pending, Refused, Unknown
from shared.loop.phases import NoAnswer, Replied
from shared.plan.aftermath import failure_text
from shared.plan.assess import compared, judge
from shared.plan.keys import owes_check
from shared.plan.requests import with_facts_read_once
from shared.run.call_records import CallRecord, ScriptError, errors_in
from shared.run.reading import Reading
from shared.run.record import NodeProgress, Stage
from shared.run.sent import SentChange
from shared.run.timeline import CHECK_CAME_FIRST, KEY_CAME_FIRST, Work
from shared.scripts.assembly import sha256_of
from shared.scripts.framing import DamagedOutput, find_page, join_pages, without_pages
from shared.scripts.protocol import Change, Status, as_parameter
from shared.steps.order import steps_for
from shared.work.tasks import may_be_restarting

_NOT_DONE = {
    Status.HELD: "the maintenance window had closed",
    Status.CUT_SHORT: "the script was cut short",
    Status.MOVED: "the node had changed since it was read, so nothing was done",
    Status.EXPIRED: "the request came too late, or after a restart, so nothing was done",
    Status.TAKEN: "another run held the node, so nothing was done",
}


def start_call(clients: Clients, call: Call) -> CallProgress:
    target = target_checked_again(clients, call)
    transport = clients.transport(target.options.transport)
    if not call.outlasts_cancel and clients.records.is_cancelled(call.run_id):
        return _cancel(clients, target, call)
    if call.basis and not clients.locks.holds(call.run_id, target.spec.arc):
        return _progress(clients, call, Refused("This run's lock on the node lapsed, and another run has taken it"))

    request, script = request_and_script(clients, target, call, transport.page_size)
    secrets, password_problem = secrets_for(clients, target, call)
    try:
        secrets = secrets.model_copy(update={"sign_in": sign_in_for(clients, target, call)})
    except TurnTaken as taken:
        return _progress(clients, call, Unknown(str(taken)))
    waiting = NodeProgress(
        name=target.spec.name,
        stage=call.stage,
        pass_number=call.pass_number,
        waiting_for=call.waiting_for,
        since=call.waiting_since,
        paused=call.out_of_service or call.activity is Work.DRAIN,
    )
    clients.records.set_progress(call.run_id, waiting)
    command = Command(call.nonce, script, as_parameter(request), as_parameter(secrets))
    progress = _progress(clients, call, _start_on_record(clients, target, call, command, request.change))
    return progress.model_copy(update={"password_problem": password_problem})


def poll_call(clients: Clients, call: CallRef) -> CallProgress:
    target = _addressee(clients, call)
    answer = clients.transport(target.options.transport).poll(target, call.nonce)
    if isinstance(answer, Refused):  # The script has been sent all the same.
        answer = replace(answer, was_sent=True) if answer.lasting else Unknown(answer.reason)
    progress = _progress(clients, call, answer)
    if isinstance(answer, Done) and isinstance(lost := progress.answer, Done) and not progress.pages:
        message = without_pages(answer.error) or lost.error
        error = ScriptError(subject="The script", message=message, **dict(answer.origin or ()))
        clients.records.add_to_call(call.run_id, target.spec.name, call.nonce, errors=(error,))
    return progress.model_copy(update={"cancelled": clients.records.is_cancelled(call.run_id)})


def discard_call(clients: Clients, call: CallRef) -> Nothing:
    target = _addressee(clients, call)
    clients.transport(target.options.transport).discard(target, call.nonce)
    return Nothing()


def assess(clients: Clients, received: Received) -> Assessed:
    records, run_id, nonce = clients.records, received.run_id, received.pages[0]
    try:
        reply = join_pages(
            [records.page(run_id, page) for page in received.pages],
            known_reply=(records.page(run_id, page) for page in received.known_reply),
        )
    except DamagedOutput as damage:
        return Assessed(result=NoAnswer(str(damage)), is_whole=False)
    target = clients.target(run_id, received.node)
    if errors := tuple(errors_in(reply)):
        records.add_to_call(run_id, target.spec.name, nonce, errors=errors)
    planned = None
    if received.stage is not Stage.PLAN:
        with suppress(LookupError):  # A node that could not be read for the plan is still verified.
            planned = approved_reading(clients, target, received)
    reading = Reading(
        reply=with_facts_read_once(reply, planned.reply, steps_for(target)) if planned else reply,
        received_at=received.received_at,
        password_problem=received.password_problem,
        overruled_by=overruling_run(clients, run_id, target, reply),
    )
    reading = with_sign_in(clients, target, received, with_unapproved_uses(clients, target, reading))
    if received.stage is not Stage.PLAN:
        note_signs(clients, run_id, reading.of(target))
    if take_key(clients, run_id, nonce, reading.of(target)):
        return Assessed(result=NoAnswer(_problem(target, reading, None) or KEY_CAME_FIRST))
    reading = compared(target, reading)
    clients.denials.learn_from(reading.of(target))
    records.save_reading(run_id, nonce, reading)
    approved = (planned or approved_reading(clients, target, received)) if received.stage is Stage.APPLY else None
    problem = _problem(target, reading, approved)
    if reply.status is Status.MOVED and approved and not received.has_acted and owes_check(approved.of(target)):
        problem = CHECK_CAME_FIRST
    found = judge(target, nonce, reading, approved, has_acted=received.has_acted or bool(reply.results))
    replied = Replied(
        assessment=found.model_copy(update={"hold": None}) if ended_holder(clients, reply) else found,
        status=reply.status,
        problem=problem,
        delivery_error=_failure(reading.of(target), reading, approved, optional=True),
        restarting=may_be_restarting(reply),
    )
    return Assessed(result=replied)


def _addressee(clients: Clients, call: CallRef) -> Target:
    """Enough to reach the node. It takes no request to the store, and cannot be compared with facts."""
    definition = clients.records.definition(call.run_id)
    return Target(spec=definition.site.nodes[call.node], options=definition.run.options)


def _start_on_record(
    clients: Clients, target: Target, call: Call, command: Command, change: Change | None
) -> Pending | Unknown | Refused:
    """Notes the call and its change before they are sent, so that no script runs that the report does not name."""
    records, node = clients.records, target.spec.name
    if call.outcome_of:
        records.note_asked_after(call.run_id, node, call.outcome_of, by=call.nonce)
    is_new_change = False
    if change:
        is_new_change = records.note_sent(call.run_id, node, _as_sent(call, change))
    record = CallRecord(
        id=call.nonce, activity=call.activity, issued_at=call.issued_at, script_sha256=sha256_of(command.script)
    )
    is_new_call = records.note_call(call.run_id, node, record)
    started = clients.transport(target.options.transport).start(target, command)
    if isinstance(started, Pending) and (receipt := started.receipt.payload()):
        records.add_to_call(call.run_id, node, call.nonce, **receipt)
    elif isinstance(started, Refused):  # What an earlier try has noted stays, since that try may have got through.
        if is_new_call:
            records.forget_call(call.run_id, node, call.nonce)
            withdraw_sign_in(clients, target, call)
        if is_new_change:
            records.forget_sent(call.run_id, node, call.nonce)
    return started


def _as_sent(call: Call, change: Change) -> SentChange:
    tasks = {task.label: task.items for task in change.all_tasks}
    return SentChange(nonce=call.nonce, issued_at=call.issued_at, tasks=tasks, boot=change.boot)


def _cancel(clients: Clients, target: Target, call: Call) -> CallProgress:
    """An earlier try at this start may have got through, and a change that is under way must be seen to its end."""
    if call.basis:
        found = clients.transport(target.options.transport).poll(target, call.nonce)
        if isinstance(found, Pending | Done) or (isinstance(found, Refused) and found.was_sent):
            return CallProgress(answer=Pending(), cancelled=True)
        if isinstance(found, Unknown) and not found.absent:
            return CallProgress(answer=found, cancelled=True)
    return CallProgress(answer=Refused("cancelled", lasting=False), cancelled=True)


def _progress(clients: Clients, call: CallRef, answer: Pending | Done | Unknown | Refused) -> CallProgress:
    """Stores a script's page of its reply. History gets neither its output nor Azure's receipt."""
    if not isinstance(answer, Done):
        pause = max(poll_pause(clients, call), answer.retry_after if isinstance(answer, Unknown) else 0)
        return CallProgress(answer=Pending() if isinstance(answer, Pending) else answer, pause=pause)
    try:
        page = find_page(answer.output, call.nonce, answer.error)
    except DamagedOutput as damage:
        said = " ".join(without_pages(answer.error).split())[:400]
        return CallProgress(answer=Done("", f"{damage} ({said})" if said else str(damage)))
    clients.records.save_page(call.run_id, call.nonce, page)
    return CallProgress(answer=Done(""), pages=page.calls)


def _problem(target: Target, reading: Reading, approved: Reading | None) -> str | None:
    return _failure(reading.of(target), reading, approved, optional=False) or _NOT_DONE.get(reading.reply.status)


def _failure(node: Node, reading: Reading, approved: Reading | None, optional: bool) -> str | None:
    failed = (task for task in reading.reply.results if task.error is not None and task.optional is optional)
    planned = approved.items if approved else ()
    return next((failure_text(task, planned, reading.items, partial(whereabouts, node)) for task in failed), None)
