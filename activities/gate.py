"""The approval gate."""

from datetime import UTC, datetime

from shared.activity import Answered, Gate
from shared.clients import Clients
from shared.clients.notifier import NotificationError
from shared.clients.webhook import tell_webhook
from shared.contract.events import gate_opened
from shared.report.model import Report
from shared.run.record import Answer, Decision, Run, Stage, StandingApproval


def open_gate(clients: Clients, gate: Gate) -> Answered:
    if (run := clients.records.require_run(gate.run_id)).mandate:
        return _pass_unattended(clients, run, run.mandate.approval)
    expires_at = run.expires_at or gate.expires_at
    run = clients.records.advance(gate.run_id, Stage.GATE, expires_at=expires_at)
    clients.locks.note_stage(run.run_id, run.stage)
    # Looked at after the stage is stored, since a cancel closes only a gate that it finds open.
    if clients.records.is_cancelled(run.run_id):
        return _close(clients, run, Answer.CANCEL)
    if decision := clients.records.decision(run.run_id):
        return _answered(clients, run, decision)
    clients.fleet.note(run.site, run.run_id)
    if clients.notifier.is_configured and not clients.records.has_asked(run.run_id):
        _ask(clients, run, expires_at)
    if cause := tell_webhook(clients, lambda: gate_opened(clients.settings, _plan(clients, run), expires_at)):
        clients.records.add_note(run.run_id, f"The webhook was not told that the plan waits: {cause}")
    return Answered(expires_at=expires_at)


def read_decision(clients: Clients, gate: Gate) -> Answered:
    run = clients.records.require_run(gate.run_id)
    if gate.has_expired:
        return _close(clients, run, Answer.EXPIRE)
    return _answered(clients, run, clients.records.decision(run.run_id))


def _pass_unattended(clients: Clients, run: Run, approval: StandingApproval) -> Answered:
    """The gate never opens. The schedule may have been changed, removed or revoked while the nodes were read."""
    now = datetime.now(UTC)
    if clients.records.is_cancelled(run.run_id):
        return _close(clients, run, Answer.CANCEL)
    mandate = clients.schedules.of(run.site).mandate(approval.schedule, now)
    if mandate is None or mandate.approval.digest != approval.digest:
        return _close(clients, run, Answer.EXPIRE)
    comment = f"Standing approval of schedule {approval.schedule}"
    ours = Decision(answer=Answer.APPROVE, plan_digest=run.plan_digest or "", at=now, by=approval.by, comment=comment)
    return _answered(clients, run, clients.records.decide(run.run_id, ours))


def _close(clients: Clients, run: Run, answer: Answer) -> Answered:
    """An answer that was stored in time wins, even if its event never came."""
    ours = Decision(answer=answer, plan_digest=run.plan_digest or "", at=datetime.now(UTC))
    return _answered(clients, run, clients.records.decide(run.run_id, ours))


def _answered(clients: Clients, run: Run, decision: Decision | None) -> Answered:
    if decision and decision.answer is Answer.APPROVE and decision.plan_digest != run.plan_digest:
        raise ValueError(f"the stored approval names the digest {decision.plan_digest}, which is not this plan's")
    if decision:
        clients.secret_approvals.learn_from(run)
    return Answered(answer=decision.answer if decision else None)


def _plan(clients: Clients, run: Run) -> Report:
    if (plan := clients.records.report(run, "plan")) is None:
        raise LookupError("the plan is missing from the record store")
    return plan


def _ask(clients: Clients, run: Run, expires_at: datetime) -> None:
    try:
        clients.notifier.ask_for_approval(_plan(clients, run), expires_at)
    except NotificationError as not_sent:
        note = f"The approval email was not sent: {not_sent}. The run can still be approved with 'rackready approve'"
        clients.records.add_note(run.run_id, note)
    else:
        clients.records.note_asked(run.run_id)
