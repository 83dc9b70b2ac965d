"""The emails that tell of a schedule's news."""

import html
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from shared.report.formats import mail
from shared.report.formats.mail import MOST_ROWS, Notice
from shared.report.judging.endings import was_applied
from shared.report.model import Report
from shared.report.text import cut, moment
from shared.report.wording.tables import Section
from shared.report.wording.view import View
from shared.run.record import NodeItem

_MOST_ITEMS = 20
_SECTIONS = ("wipes", "attention", "blocked", "secrets", "findings", "accepted", "differences", "changes")


@dataclass(frozen=True)
class ScheduleHeading:
    """Which schedule a notice is about, and whom it is for."""

    site: str
    name: str
    label: str | None
    to: tuple[str, ...]
    api_url: str

    def notice(self, news: str, lines: Iterable[str], path: str | None = None) -> Notice:
        link = html.escape(f"{self.api_url}/{path or f'schedules/{self.site}/{self.name}'}")
        paragraphs = "".join(f"<p>{mail.as_html(cut(line))}</p>" for line in lines)
        subject = mail.subject(self.label, f"rackready: {self.site} {news} (schedule {self.name})")
        return Notice(to=self.to, subject=subject, html=f'{paragraphs}<p><a href="{link}">{link}</a></p>')


def drift_notice(
    schedule_name: str, report: Report, drifted: bool, to: tuple[str, ...], api_url: str, new: Sequence[NodeItem] = ()
) -> Notice:
    """What is new comes first, since older drift can fill the few rows that a table is given."""
    shown = View(report)
    changed = "The schedule corrected what it could" if was_applied(report) else "Nothing was changed"
    found = [
        shown.verdict.headline,
        *_listed("New since the last notification", new),
        *shown.alerts[:MOST_ROWS],
        *_rows(section for section in shown.sections if section.key in _SECTIONS),
        f"{changed}. {shown.verdict.next_step}",
    ]
    lines = [
        *(found if drifted else ["Everything that this schedule checks matches the file again."]),
        f"Checked by run {report.run_id} at {moment(report.written_at)}.",
    ]
    heading = ScheduleHeading(report.site, schedule_name, report.label, to, api_url)
    return heading.notice("has drifted" if drifted else "no longer drifts", lines, f"runs/{report.run_id}/report")


def correction_notice(heading: ScheduleHeading, at: datetime, run_id: str, items: Sequence[NodeItem]) -> Notice:
    lines = [*_listed("Corrected", items), f"By run {run_id} at {moment(at)}, under the schedule's standing approval."]
    return heading.notice("was corrected", lines, f"runs/{run_id}/report")


def lapse_notice(heading: ScheduleHeading, at: datetime, why: str) -> Notice:
    lines = [
        f"Since {moment(at)}, the schedule only verifies.",
        why,
        f"To see how to approve it again: rackready schedule show {heading.site} {heading.name}",
    ]
    return heading.notice("is no longer corrected", lines)


def refusal_notice(heading: ScheduleHeading, at: datetime, why: str) -> Notice:
    causes = why.splitlines()
    lines = [
        f"The check that was due at {moment(at)} was refused, so drift will go unnoticed.",
        *causes[:_MOST_ITEMS],
        *_bullets(mail.more(len(causes) - _MOST_ITEMS)),
        "Change the app's settings, or add the schedule again. It is tried at each turn, without another email.",
    ]
    return heading.notice("is not being checked", lines)


def _listed(title: str, items: Sequence[NodeItem]) -> Iterator[str]:
    if items:
        yield f"{title} ({len(items)}):"
    yield from _bullets((*map(": ".join, items[:_MOST_ITEMS]), *mail.more(len(items) - _MOST_ITEMS)))


def _rows(tables: Iterable[Section]) -> Iterator[str]:
    for table in tables:
        yield f"{mail.table_title(table)}:"
        yield from _bullets(mail.table_lines(table))


def _bullets(lines: Iterable[str]) -> Iterator[str]:
    return (f"\N{BULLET} {line}" for line in lines)
