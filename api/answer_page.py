"""The page that an approval email links to. It shows the plan, and its buttons answer as the approval route does."""

from typing import Literal
from urllib.parse import urlsplit

from pydantic import Field

from api.gate import ANSWER_CONFLICT, answer_run, history, objection
from api.problems import Refusal
from api.routing import READERS, Context, Route, RunId
from shared.contract import REPEATED, ApprovalRequest, RequestBody, Role
from shared.options import Sha256
from shared.report.formats.page import GateView, answer_page
from shared.report.formats.render import HTML, Rendered
from shared.report.judging.verdict import Tone
from shared.run.record import Answer, RunStatus, Stage


class AnswerForm(RequestBody):
    decision: Literal["approve", "reject"]
    plan_digest: Sha256
    comment: str = Field(default="", max_length=2000)
    confirmed: bool = Field(default=False, description="Needed to approve, so that no single click can do it.")


@Route("GET", "runs/{run_id}/answer", READERS, is_page=True, errors={409: "The run has no plan."})
def get_answer_page(context: Context, run_id: RunId) -> Rendered:
    """Get the run's plan as a page, with the buttons that the caller may press. Opening it changes nothing."""
    run = context.status(run_id)
    if (plan := context.clients.records.report(run, "plan")) is None or plan.plan_digest is None:
        raise Refusal(409, f"Run {run_id} has no plan: its stage is {run.stage}.")
    return Rendered(answer_page(plan, _gate(context, run, plan.plan_digest)).encode(), HTML)


@Route(
    "POST",
    "runs/{run_id}/answer",
    (Role.APPROVER,),
    or_requester=True,
    is_page=True,
    status=303,
    errors={409: ANSWER_CONFLICT, 422: "An approval is not confirmed."},
)
def submit_answer_page(context: Context, run_id: RunId, form: AnswerForm) -> None:
    """Take the page's form, and lead back to the page. Programs use the approval route instead."""
    if form.decision == "approve" and not form.confirmed:
        raise Refusal(422, "To approve, tick the box that says you have read the plan.")
    try:
        answer_run(context, run_id, ApprovalRequest(**form.model_dump(exclude={"confirmed"})))
    except Refusal as refusal:
        if refusal.problem.code != REPEATED:  # A double click sends the form twice.
            raise
    context.reply_headers["Location"] = urlsplit(context.request.url).path


def _gate(context: Context, run: RunStatus, digest: str) -> GateView:
    caller, has_ended = context.caller.person.name, run.stage is Stage.DONE
    if decision := context.clients.records.decision(run.run_id):
        tone = Tone.GOOD if decision.answer is Answer.APPROVE else Tone.PLAIN
        notice = f"{history(run, decision)} Below is the plan as it was made."
        return GateView(caller, notice=notice, tone=tone, has_report=has_ended)
    to_approve = objection(context, run, ApprovalRequest(decision="approve", plan_digest=digest))
    to_reject = objection(context, run, ApprovalRequest(decision="reject", plan_digest=digest))
    return GateView(
        caller,
        run.expires_at,
        may_approve=to_approve is None,
        may_reject=to_reject is None,
        notice=to_approve,
        has_report=has_ended,
    )
