"""Whether a report's changes lie ahead or behind, and the words for a run that a person or the clock has ended."""

from collections import Counter
from enum import Enum, auto

from shared.options import Mode
from shared.report.model import ChangeResult, Report
from shared.report.text import count, few, moment, name_list
from shared.run.record import Answer, Cancellation, Decision, Outcome

NO_TERMINAL = "No terminal, and no approval was given."
"""The comment with which the command line rejects a plan that it cannot ask about."""
_MADE = (ChangeResult.DONE, ChangeResult.NOT_IN_EFFECT)
_LONGEST_COMMENT = 120


class Tense(Enum):
    PROPOSED = auto()
    """A plan, which may still be approved."""
    APPLIED = auto()
    DROPPED = auto()
    """An apply whose plan was rejected, expired or was cancelled before any approval."""
    FOUND = auto()
    """Any other run that has ended without changes, such as a verify."""


def tense(report: Report) -> Tense:
    if report.outcome is Outcome.PLANNED:
        return Tense.PROPOSED
    # The nodes' results show an approval whose record has been damaged since.
    if (report.decision and report.decision.answer is Answer.APPROVE) or any(node.changes for node in report.nodes):
        return Tense.APPLIED
    is_turned_down = report.outcome in (Outcome.REJECTED, Outcome.EXPIRED)
    is_called_off = report.outcome is Outcome.CANCELLED and report.mode is Mode.APPLY
    return Tense.DROPPED if is_turned_down or is_called_off else Tense.FOUND


def was_applied(report: Report) -> bool:
    return tense(report) is Tense.APPLIED


def rejection(report: Report) -> tuple[str, str]:
    """The headline and the next step."""
    decision = report.decision
    comment = decision.comment if decision else ""
    if comment == NO_TERMINAL:
        headline = "The plan was rejected, because there was no terminal to ask at. Nothing was changed."
        return headline, "Run apply at a terminal, or read the plan and give its digest to --approve-digest."
    said = f', who wrote "{comment}"' if 0 < len(comment) <= _LONGEST_COMMENT else ""
    headline = f"The plan was rejected{_when_and_by(decision)}{said}. Nothing was changed."
    if decision and decision.by and decision.by.name != report.requested_by.name:
        return headline, f"If the work is still wanted, settle the objection with {decision.by.name}, then plan again."
    return headline, "If the work is still wanted, change the file or the options, then plan again."


def expiry(report: Report) -> tuple[str, str]:
    when = f" at {moment(report.decision.at)}" if report.decision else ""
    return (
        f"The plan expired{when}, because nobody answered in time. Nothing was changed.",
        "If the work is still wanted, run apply again when an approver can answer.",
    )


def cancellation(report: Report) -> str:
    """The headline. An earlier release noted who cancelled only at the gate."""
    at_the_gate = report.decision if report.decision and report.decision.answer is Answer.CANCEL else None
    done = _done_so_far(report) if was_applied(report) else "Nothing was changed."
    return f"The run was cancelled{_when_and_by(at_the_gate or report.cancellation)}. {done}"


def _when_and_by(act: Decision | Cancellation | None) -> str:
    return (f" at {moment(act.at)}" if act and act.at else "") + (f" by {act.by.name}" if act and act.by else "")


def _done_so_far(report: Report) -> str:
    # Without results, as in an earlier release's report, only a node that got no pass is known to be unchanged.
    unlisted = [node.name for node in report.nodes if node.passes and not node.changes]
    results = Counter(change.result for node in report.nodes for change in node.changes)
    made, unknown = sum(results[result] for result in _MADE), results[ChangeResult.UNKNOWN]
    if not results:
        return "Some changes may have been made."
    sentences = [f"By then it had made {made or 'none'} of {count(results.total(), 'change')}."]
    if wiped := _wiped(report, *_MADE):
        sentences.append(f"It DESTROYED DATA on {name_list(wiped)}.")
    if doubtful := [name for name in _wiped(report, ChangeResult.UNKNOWN, ChangeResult.FAILED) if name not in wiped]:
        sentences.append(f"It MAY HAVE DESTROYED DATA on {name_list(doubtful)}.")
    if unknown:
        sentences.append(f"The result of {count(unknown, 'change')} is unknown.")
    if unlisted:
        sentences.append(f"More may have been made on {few(unlisted)}.")
    if restarted := [node.name for node in report.nodes if node.restarts]:
        sentences.append(f"It restarted {few(restarted)}.")
    if due := [node.name for node in report.nodes if node.restart_required]:
        sentences.append(f"A restart is still due on {few(due)}.")
    return " ".join(sentences)


def _wiped(report: Report, *results: ChangeResult) -> list[str]:
    return [
        node.name
        for node in report.nodes
        if any(item.destructive and node.result_of(item) in results for item in node.planned)
    ]
