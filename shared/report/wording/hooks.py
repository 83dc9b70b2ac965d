"""What a plan says of its hooks, and a report of what they did."""

from collections.abc import Iterator
from dataclasses import dataclass

from shared.grouping import grouped
from shared.report.judging.endings import was_applied
from shared.report.model import ChangeResult, Report
from shared.report.text import code_lines, printable_lines
from shared.report.wording.cells import RESULTS
from shared.report.wording.tables import node_names


@dataclass(frozen=True)
class HookText:
    """A hook's code or output, which is shown line by line."""

    title: str
    lines: tuple[str, ...]


def listings(report: Report) -> list[HookText]:
    return list(_outputs(report) if was_applied(report) else _texts(report))


def _texts(report: Report) -> Iterator[HookText]:
    for hook, sha256 in report.hooks.items():
        title = f"{hook.label}, run with full rights on each node that is changed (SHA-256 {sha256})"
        yield HookText(title, code_lines(report.options.hooks[hook]))


def _outputs(report: Report) -> Iterator[HookText]:
    """Nodes with the same output share a listing, and those that went wrong come first."""
    alike = grouped((ran, node) for node in report.nodes for ran in node.hooks)
    for ran in sorted(alike, key=lambda ran: ran.result is ChangeResult.DONE):
        title = f"{ran.hook.label} on {node_names(report, alike[ran])}: {RESULTS[ran.result]}"
        yield HookText(title, printable_lines(ran.output))
