"""A report as one HTML page that needs nothing else: no script, font or image."""

from dataclasses import dataclass
from datetime import datetime
from itertools import takewhile

from shared.report.formats.templating import templates
from shared.report.judging.consequences import wiped_nodes
from shared.report.judging.verdict import Tone
from shared.report.model import Report
from shared.report.text import few, moment
from shared.report.wording.cable_map import cable_map
from shared.report.wording.grid import State
from shared.report.wording.provenance import provenance
from shared.report.wording.sections import matches
from shared.report.wording.tables import Section
from shared.report.wording.view import View


def page(report: Report, name: str = "page.html", **more: object) -> str:
    """`name` can be a template that extends the report's, and `more` is what that needs."""
    shown = View(report)
    deciding = list(takewhile(_decides, shown.sections))
    template = templates().get_template(name)
    return template.render(
        view=shown,
        deciding=deciding,
        sections=shown.sections[len(deciding) :],
        states=[state for state in State if any(state in row.states for row in shown.grid)],
        cabling=cable_map(report),
        folded=[section for section in (matches(report), *provenance(report)) if section.rows],
        written=moment(report.written_at),
        **more,
    )


def _decides(section: Section) -> bool:
    """What an approver must not miss comes straight after the answer, however many nodes the grid has."""
    return section.key == "consequences" or (section.key == "wipes" and section.tone is Tone.BAD)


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
    """A plan with the buttons Approve and Reject. The app serves it to one person, and it is never stored."""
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
