"""The timeline of calls and restarts, with one lane for each node."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta

from shared.report.model import NodeReport, Report
from shared.report.text import count, duration, moment
from shared.run.timeline import CHECK_CAME_FIRST, KEY_CAME_FIRST, Span, Work

_WAITS = (Work.BOOT, Work.HOLD)


@dataclass(frozen=True)
class Bar:
    activity: Work
    left: float
    width: float
    """The left edge and the width are in percent of the time that the timelines cover."""
    label: str
    failed: bool


@dataclass(frozen=True)
class Lane:
    node: str
    summary: str
    bars: tuple[Bar, ...]


def lanes(report: Report) -> list[Lane]:
    """Time in which no node was busy, such as days at the gate, is left out so that the calls stay visible."""
    offsets, whole = _without_gaps(span for node in report.nodes for span in node.timeline)
    percent = max(whole, timedelta(seconds=1)) / 100

    def lane(node: NodeReport) -> Lane:
        bars = []
        for span in node.timeline:
            took = span.ended - span.started
            label = f"{span.activity} at {moment(span.started)}, {duration(took)}"
            label += f": {span.problem}" if span.problem else ""
            bars.append(Bar(span.activity, offsets[span] / percent, took / percent, label, _has_failed(span, node)))
        calls = count(sum(span.activity not in _WAITS for span in node.timeline), "call")
        busy = duration(busy_time(node))
        restarts = count(node.restarts, "restart") + (" or more" if node.restart_unconfirmed else "")
        return Lane(node.name, f"{calls}, {restarts}, {busy}", tuple(bars))

    return [lane(node) for node in report.nodes if node.timeline]


def _has_failed(span: Span, node: NodeReport) -> bool:
    """A read that gets no answer while the node restarts is no fault. The wait itself shows if it was in vain."""
    if span.problem in (None, KEY_CAME_FIRST, CHECK_CAME_FIRST):
        return False
    boots = (boot for boot in node.timeline if boot.activity is Work.BOOT)
    return not (span.activity is Work.READ and any(boot.started <= span.started < boot.ended for boot in boots))


def busy_time(node: NodeReport) -> timedelta:
    """The wait for a boot overlaps the reads that watch for it, so this is not the sum of the spans."""
    return _without_gaps(node.timeline)[1]


def _without_gaps(spans: Iterable[Span]) -> tuple[dict[Span, timedelta], timedelta]:
    """When each span starts and the last one ends, counting only time that some span covers."""
    offsets: dict[Span, timedelta] = {}
    covered, until = timedelta(), None
    for span in sorted(spans, key=lambda span: span.started):
        until = max(until or span.started, span.started)
        offsets[span] = covered - (until - span.started)
        covered += max(span.ended - until, timedelta())
        until = max(until, span.ended)
    return offsets, covered
