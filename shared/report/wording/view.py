"""Gathers everything that a reader is shown, once for all formats."""

from collections.abc import Iterator
from dataclasses import dataclass

from shared.grouping import grouped
from shared.report.judging.endings import was_applied
from shared.report.judging.verdict import limits, verdict
from shared.report.model import ChangeResult, Report
from shared.report.text import code_lines, printable_lines
from shared.report.wording.cells import RESULTS
from shared.report.wording.grid import grid
from shared.report.wording.provenance import record
from shared.report.wording.sections import sections
from shared.report.wording.tables import node_names, step_order
from shared.report.wording.timeline import lanes
from shared.run.record import Outcome


@dataclass(frozen=True)
class HookText:
    """A hook's code or output, which is shown line by line."""

    title: str
    lines: tuple[str, ...]


class View:
    def __init__(self, report: Report) -> None:
        kind = "plan" if report.outcome is Outcome.PLANNED else f"{report.mode} report"
        self.label = report.label
        self.title = ", ".join(filter(None, (f"{report.site}: {kind}", limits(report.options))))
        self.verdict = verdict(report)
        self.alerts = list(alerts(report))
        self.sections = sections(report)
        self.steps = step_order(report)
        self.grid = grid(report, self.steps)
        self.lanes = lanes(report)
        self.record = list(record(report))
        self.listings = listings(report)


def alerts(report: Report) -> Iterator[str]:
    if report.error:
        yield f"Error: {report.error}"
    yield from (f"Note: {note}" for note in report.notes)
    if report.package:
        yield from (f"Package warning: {warning}" for warning in report.package.warnings)


def listings(report: Report) -> tuple[HookText, ...]:
    return tuple(_hook_outputs(report) if was_applied(report) else _hook_texts(report))


def _hook_texts(report: Report) -> Iterator[HookText]:
    for hook, sha256 in report.hooks.items():
        title = f"{hook.label}, run with full rights on each node that is changed (SHA-256 {sha256})"
        yield HookText(title, code_lines(report.options.hooks[hook]))


def _hook_outputs(report: Report) -> Iterator[HookText]:
    """Nodes with the same output share a listing, and those that went wrong come first."""
    alike = grouped((ran, node) for node in report.nodes for ran in node.hooks)
    for ran in sorted(alike, key=lambda ran: ran.result is ChangeResult.DONE):
        title = f"{ran.hook.label} on {node_names(report, alike[ran])}: {RESULTS[ran.result]}"
        yield HookText(title, printable_lines(ran.output))
