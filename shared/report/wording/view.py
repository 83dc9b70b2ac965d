"""Gathers everything that a reader is shown, once for all formats."""

from collections.abc import Iterator
from dataclasses import dataclass

from shared.report.judging.verdict import Verdict, limits, verdict
from shared.report.model import Report
from shared.report.wording.grid import GridRow, grid
from shared.report.wording.hooks import HookText, listings
from shared.report.wording.provenance import record
from shared.report.wording.sections import sections
from shared.report.wording.tables import Section, step_order
from shared.report.wording.timeline import Lane, lanes
from shared.run.record import Outcome


@dataclass(frozen=True)
class View:
    title: str
    verdict: Verdict
    alerts: list[str]
    sections: list[Section]
    steps: list[str]
    grid: list[GridRow]
    lanes: list[Lane]
    record: list[tuple[str, str]]
    label: str | None = None
    listings: tuple[HookText, ...] = ()


def view(report: Report) -> View:
    steps = step_order(report)
    kind = "plan" if report.outcome is Outcome.PLANNED else f"{report.mode} report"
    return View(
        title=", ".join(filter(None, (f"{report.site}: {kind}", limits(report.options)))),
        verdict=verdict(report),
        alerts=list(_alerts(report)),
        sections=sections(report),
        steps=steps,
        grid=grid(report, steps),
        lanes=lanes(report),
        record=list(record(report)),
        label=report.label,
        listings=tuple(listings(report)),
    )


def _alerts(report: Report) -> Iterator[str]:
    if report.error:
        yield f"Error: {report.error}"
    yield from (f"Note: {note}" for note in report.notes)
    if report.package:
        yield from (f"Package warning: {warning}" for warning in report.package.warnings)
