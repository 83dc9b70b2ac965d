"""A plan with the buttons Approve and Reject. The app serves it to one person, and it is never stored."""

from dataclasses import dataclass
from datetime import datetime

from shared.report.formats.page import page
from shared.report.formats.templating import templates
from shared.report.judging.consequences import wiped_nodes
from shared.report.judging.verdict import Tone
from shared.report.model import Report
from shared.report.text import few, moment


@dataclass(frozen=True)
class GateView:
    """How the gate stands for whoever opens the page."""

    caller: str
    expires_at: datetime | None = None
    may_approve: bool = False
    may_reject: bool = False
    notice: str | None = None
    """The answer that stands, or why a button is missing."""
    tone: Tone = Tone.WARNING
    has_report: bool = False


def answer_page(plan: Report, gate: GateView) -> str:
    wiped = few(wiped_nodes(plan))
    return page(
        plan,
        "answer.html",
        gate=gate,
        digest=plan.plan_digest or "",
        expires=gate.expires_at and moment(gate.expires_at),
        wiped=wiped,
        confirmation=f"I have read the plan for {plan.site}{wiped and f', which destroys data on {wiped}'}.",
    )


def refusal_page(title: str, detail: str) -> str:
    return templates().get_template("refusal.html").render(title=title, lines=detail.splitlines())
