"""Plans and reports on the terminal."""

from collections.abc import Sequence
from dataclasses import replace

from rich.console import Console

from cli.terminal.console import show_table, write, write_prose
from shared.items import Action
from shared.options import Mode
from shared.report.judging.disruption import work_of
from shared.report.judging.endings import was_applied
from shared.report.judging.findings import items_that_remain
from shared.report.judging.verdict import WORST_FIRST, Tone, handover, outcome_text, verdict
from shared.report.model import Report
from shared.report.text import all_of, labelled, name_list, printable
from shared.report.wording.cells import DONE, NOT_NEEDED
from shared.report.wording.grid import standings
from shared.report.wording.tables import Section
from shared.report.wording.view import View

_COLOURS = {Tone.GOOD: "green", Tone.PLAIN: "", Tone.WARNING: "yellow", Tone.BAD: "red"}


def show_details(console: Console, report: Report, *, after_plan: bool = False) -> None:
    """The most urgent part comes last, where it is seen first. `after_plan` leaves out what the plan has shown."""
    shown = View(report)
    if not after_plan or was_applied(report):
        _heading(console, labelled(shown.label, shown.title))
        for listing in shown.listings:
            _heading(console, listing.title)
            for line in listing.lines:
                # The bar keeps a line from passing for one of ours.
                console.out(f"| {line}")
        for section in reversed(shown.sections):
            if not (after_plan and section.key == "changes"):
                _section(console, section)
            elif left := tuple(row for row in section.rows if row[-1] not in (DONE, NOT_NEEDED)):
                _section(console, replace(section, title="Changes that are left", rows=left))
        if was_applied(report):
            _standings(console, report)
    _footer(console, report, shown)


def show_last_line(console: Console, report: Report) -> None:
    judged = verdict(report)
    _conclude(console, report, f"{judged.headline} Next: {judged.advice}", judged.tone)


def show_sites(console: Console, reports: Sequence[Report]) -> None:
    """One table for several runs, and a last line for the one that is worst off."""
    _heading(console, "Sites")
    has_cluster = any(report.stands.has_cluster for report in reports)
    rows = [_site_row(report, "Ready?" if has_cluster else "Deploy?") for report in reports]
    show_table(list(rows[0]), ([str(cell) for cell in row.values()] for row in rows), console)
    write(console)
    worst = min(reports, key=lambda report: (-report.exit_code, WORST_FIRST.index(verdict(report).tone)))
    judged, nodes = verdict(worst), (node for report in reports for node in report.nodes)
    line = f"{worst.site}: {judged.headline} Next: {judged.advice}"
    if judged.tone is Tone.GOOD:
        next_step = "See each site's report." if has_cluster else handover(None)
        line = f"{all_of(len(reports), 'site')} are ready. Next: {replace(judged, next_step=next_step).advice}"
    elif worst.mode is Mode.PLAN and worst.exit_code == 0 and not all(node.ready for node in nodes):
        line = "Every site was read. Next: run apply with the same files, --plan latest and each --approve-digest."
    _conclude(console, worst, line, judged.tone)


def _conclude(console: Console, report: Report, line: str, tone: Tone) -> None:
    """The label is repeated, because the top has scrolled away."""
    if report.label:
        write_prose(console, f"[{report.label}]", "bold")
    write_prose(console, line, f"bold {_COLOURS[tone]}")


def _site_row(report: Report, question: str) -> dict[str, object]:
    work = [item for node in report.nodes for item in work_of(node)]
    return {
        "Site": report.site,
        "Outcome": outcome_text(report.outcome, report.options, report.was_refused),
        question: verdict(report).answer,
        "Matching": f"{sum(node.ready for node in report.nodes)}/{len(report.nodes)}",
        "To change": len(work),
        "Wipes": sum(item.destructive for item in work),
        "Blocked": sum(item.action is Action.BLOCKED for _, item in items_that_remain(report.nodes)),
        "Errors": bool(report.error) + sum(bool(node.error) for node in report.nodes),
        "Exit": report.exit_code,
    }


def _section(console: Console, section: Section) -> None:
    colour = _COLOURS[section.tone]
    if section.key == "wipes" and section.tone is Tone.BAD:
        _heading(console, f"!!! {section.title} !!!", "reverse red")
    else:
        _heading(console, section.title, colour)
        colour = ""
    if section.lead:
        write(console, section.lead, colour)
    show_table(section.headers, section.rows, console, colour)


def _standings(console: Console, report: Report) -> None:
    alike: dict[tuple[str, ...], list[str]] = {}
    for node, standing in zip(report.nodes, standings(report), strict=True):
        restarts = f"{node.restarts} or more" if node.restart_unconfirmed else str(node.restarts)
        alike.setdefault((standing, str(node.passes), restarts), []).append(node.name)
    _heading(console, "Nodes")
    rows = ((name_list(names), *row) for row, names in alike.items())
    show_table(("Node", "State", "Passes", "Restarts"), rows, console)


def _footer(console: Console, report: Report, shown: View) -> None:
    write(console)
    for alert in shown.alerts:
        write_prose(console, alert, "yellow")
    if report.options.ticket:
        write(console, f"Ticket: {printable(report.options.ticket)}")
    if report.plan_digest and report.mode is not Mode.VERIFY:
        write(console, f"Plan digest: {report.plan_digest}")


def _heading(console: Console, text: str, colour: str = "") -> None:
    write(console)
    write(console, printable(text), f"bold {colour}")
