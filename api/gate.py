"""Approving, rejecting and cancelling a run. The run obeys the stored decision, and the event only wakes it."""

from datetime import UTC, datetime

from api.admission import check_bound
from api.callers import Caller, is_same_person, roles_at
from api.engine import wake
from api.problems import Refusal
from api.routing import OPERATORS, Context, Route, RunId, log
from api.stalled import why_overtaken, why_paused
from shared.activity import CANCEL_EVENT, GATE_EVENT
from shared.clients import Clients
from shared.contract import REPEATED, STALLED, ApprovalRequest, CancelRequest, Role, UnsentCard
from shared.report.text import minute
from shared.run.record import Answer, Cancellation, Decision, Person, Run, RunStatus, Stage
from shared.settings import Settings

_DONE = {Answer.APPROVE: "approved", Answer.REJECT: "rejected", Answer.EXPIRE: "expired", Answer.CANCEL: "cancelled"}
ANSWER_CONFLICT = "The plan has another digest, the run is not at the gate or has stalled, or it has been answered."


@Route(
    "POST",
    "runs/{run_id}/approval",
    (Role.APPROVER, Role.RELAY),
    or_requester=True,
    errors={409: ANSWER_CONFLICT, 422: "A relayed answer has no approver's address."},
)
def answer_run(context: Context, run_id: RunId, body: ApprovalRequest) -> Decision:
    """Approve or reject the plan of a run that waits at the gate.

    Only the first answer counts. The run's requester may reject it, but not approve it unless a setting allows that.
    """
    records = context.clients.records
    run = context.status(run_id)
    answer = _authorised(body, run, context.caller, context.clients.settings)
    standing = records.decision(run_id)
    if standing is None:
        _check_gate(run, answer, context.clients)
        standing = records.decide(run_id, answer)
    if not _says_the_same(standing, answer):
        raise Refusal(409, f"{history(run, standing, 'already ')} This answer changed nothing.")
    # A repeated answer wakes the run too, since the first attempt may have failed at this very point.
    wake(run_id, GATE_EVENT, context.engine, standing.plan_digest)
    if standing != answer:
        raise Refusal(409, f"{history(run, standing, 'already ')} Saying so again changed nothing.", code=REPEATED)
    log.info("Run %s: %s by %r", run_id, _DONE[answer.answer], answer.by and answer.by.name)
    return answer


@Route("POST", "runs/{run_id}/cancel", OPERATORS, or_requester=True, status=202, errors={409: "The run has ended."})
def cancel_run(context: Context, run_id: RunId, body: CancelRequest) -> RunStatus:
    """Stop a run at its next safe point. The run still writes its report."""
    records = context.clients.records
    run = context.run(run_id)
    if run.stage is Stage.DONE:
        raise Refusal(409, f"Run {run_id} has already ended, as {run.outcome}.")
    now = datetime.now(UTC)
    records.request_cancel(run_id, Cancellation(by=context.caller.person, at=now))
    # Read after the flag is set, so that a gate which opens meanwhile either sees the flag or is seen here.
    status = context.status(run_id)
    if status.stage is Stage.GATE and status.plan_digest:
        records.decide(
            run_id, Decision(answer=Answer.CANCEL, plan_digest=status.plan_digest, at=now, by=context.caller.person)
        )
        wake(run_id, GATE_EVENT, context.engine, status.plan_digest)
    for instance_id in records.held_instances(run_id):
        wake(instance_id, CANCEL_EVENT, context.engine)
    log.info("Run %s: cancelled by %r", run_id, context.caller.person.name)
    return status


@Route("POST", "runs/{run_id}/unsent-card", (Role.RELAY,), status=204, errors={422: "No card was due to that address."})
def note_unsent_card(context: Context, run_id: RunId, body: UnsentCard) -> None:
    """Report that an approval card could not be sent, so that the run's status and report show it."""
    run, approver = context.run(run_id), body.to.lower()
    if approver not in map(str.lower, context.clients.settings.approvers_of(run.site)):
        raise Refusal(422, f"That address is not among the approvers of site {run.site}.")
    log.warning("Run %s: the approval card for %r was not sent", run_id, approver)
    note = f"The approval card for {approver} was not sent. The run can still be approved with 'rackready approve'"
    context.clients.records.add_note(run_id, note)


def objection(context: Context, run: RunStatus, body: ApprovalRequest) -> str | None:
    """Says why this would be refused as the run's first answer, and changes nothing."""
    try:
        _check_gate(run, _authorised(body, run, context.caller, context.clients.settings), context.clients)
    except Refusal as refusal:
        return str(refusal)
    return None


def _authorised(body: ApprovalRequest, run: Run, caller: Caller, settings: Settings) -> Decision:
    """Turns the request into a decision, and refuses it unless the person behind it may make that decision."""
    answer = Answer(body.decision)
    person, relay = caller.person, None
    may_approve = Role.APPROVER in roles_at(run.site, caller, settings)
    if Role.RELAY in caller.roles and (body.on_behalf_of is not None or not may_approve):
        person, relay = _named(body.on_behalf_of), caller.person
        may_approve = person.name in (address.lower() for address in settings.approvers_of(run.site))
    elif body.on_behalf_of is not None:
        raise Refusal(403, "Only the Relay role may answer on behalf of someone else.")

    is_requester = is_same_person(person, run.requested_by)
    if is_requester and answer is Answer.APPROVE and not settings.allow_self_approval:
        raise Refusal(403, f"{person.name} asked for this run, so someone else must approve it.")
    if not may_approve and not (is_requester and answer is Answer.REJECT):
        has_role = relay or Role.APPROVER in caller.roles
        lack = f"is not among the approvers of site {run.site}" if has_role else "needs the app role Approver for this"
        raise Refusal(403, f"{person.name} {lack}.")
    now = datetime.now(UTC)
    return Decision(
        answer=answer, plan_digest=body.plan_digest, at=now, by=person, relayed_by=relay, comment=body.comment
    )


def _named(address: str | None) -> Person:
    address = (address or "").strip().lower()
    if "@" not in address:
        raise Refusal(
            422,
            "The answer does not carry the approver's email address, so it changed nothing. "
            "Use the link in the email, or `rackready approve`.",
        )
    return Person(name=address, addresses=(address,))


def _check_gate(run: RunStatus, answer: Decision, clients: Clients) -> None:
    if run.stage is not Stage.GATE:
        where = f"it has ended, as {run.outcome}" if run.stage is Stage.DONE else f"its stage is {run.stage}"
        raise Refusal(409, f"Run {run.run_id} is not waiting for an answer: {where}.")
    if run.cancel_requested:
        raise Refusal(409, f"Run {run.run_id} is being cancelled.")
    if run.expires_at and answer.at >= run.expires_at:
        raise Refusal(409, f"The plan of run {run.run_id} expired at {minute(run.expires_at)}. Start a new run.")
    if answer.plan_digest != run.plan_digest:
        raise Refusal(409, f"The answer is for another plan: that of run {run.run_id} has digest {run.plan_digest}.")
    if answer.answer is Answer.APPROVE:  # RACKREADY_SITES may have changed while the run waited.
        check_bound(clients.records.definition(run.run_id).site, run.options, clients.settings)
        _check_alive(run.run_id, clients)


def _check_alive(run_id: str, clients: Clients) -> None:
    """Refuses to approve a run whose host has stopped, or whose nodes another run has taken since the plan."""
    if why := why_overtaken(clients, run_id):
        raise Refusal(409, f"Run {run_id} can no longer be approved. {why}.")
    if why := why_paused(clients, run_id):
        raise Refusal(409, f"Run {run_id} cannot be approved now. {why}.", code=STALLED)


def _says_the_same(one: Decision, other: Decision) -> bool:
    same_person = one.by is not None and other.by is not None and is_same_person(one.by, other.by)
    return same_person and (one.answer, one.plan_digest) == (other.answer, other.plan_digest)


def history(run: Run, decision: Decision, already: str = "") -> str:
    what = f"was {already}{_DONE[decision.answer]} by {decision.by.name}" if decision.by else _DONE[decision.answer]
    return f"Run {run.run_id} {what} at {minute(decision.at)}, with digest {decision.plan_digest}."
