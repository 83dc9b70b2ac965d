"""What a schedule has to tell people: which drift is new, and what has happened to the schedule itself."""

from collections.abc import Iterator
from datetime import datetime
from enum import StrEnum

from shared.model import Model
from shared.report.judging.findings import is_finding
from shared.report.model import ChangeResult, NodeReport, Report
from shared.run.record import NodeItem, Outcome

_ERROR, _RESTART = ("Node", "error"), ("Node", "restart due")


class EventKind(StrEnum):
    CORRECTED = "corrected"
    LAPSED = "lapsed"
    REFUSED = "refused"


class ScheduleEvent(Model):
    """It holds all that its notification says, so it can be sent however late."""

    kind: EventKind
    at: datetime
    run_id: str | None = None
    """The run that corrected."""
    corrected: tuple[NodeItem, ...] = ()
    why: str = ""
    """Why the approval lapsed, or the check was refused."""


def correction_in(report: Report) -> ScheduleEvent | None:
    changes = ((node.name, change) for node in report.nodes for change in node.changes)
    if done := tuple((node, it.step, it.id) for node, it in changes if it.result is ChangeResult.DONE):
        return ScheduleEvent(kind=EventKind.CORRECTED, at=report.written_at, run_id=report.run_id, corrected=done)
    return None


def shows_drift(report: Report) -> bool:
    """A node that cannot be read counts as drift, because silence must mean that the site matches the file."""
    return report.outcome is not Outcome.READY


def drift_in(report: Report, before: frozenset[NodeItem]) -> frozenset[NodeItem]:
    """All that keeps a node from being ready. A node that cannot be read is taken to have the drift that it had."""
    unread = {node.name for node in report.nodes if node.error and not node.items}
    behind = (node for node in report.nodes if not node.ready)
    found = {(node.name, *cause) for node in behind for cause in _causes(node, report.options.strict)}
    return frozenset(found | {item for item in before if item[0] in unread})


def _causes(node: NodeReport, counts_findings: bool) -> Iterator[tuple[str, str]]:
    yield from ((it.step, it.id) for it in node.items if not it.is_settled or (counts_findings and is_finding(it)))
    if node.error:
        yield _ERROR
    if node.restart_required:
        yield _RESTART
