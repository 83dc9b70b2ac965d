"""What the rows come to at one moment, with the worst site first, as JSON and as a page that needs nothing else."""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

from shared.fleet.model import Alert, AlertKind, Fleet, FleetSite
from shared.fleet.rows import OpenRun, Row, ScheduleSummary, Summary
from shared.report.formats.render import HTML, Kind, Rendered
from shared.report.formats.templating import templates
from shared.report.judging.verdict import WORST_FIRST, tone_of
from shared.report.text import age, minute
from shared.run.record import Stage

_OVERDUE_AFTER = timedelta(minutes=30)
"""A site's schedules take turns, so one may have to wait for another's check."""
_OLD_AFTER = timedelta(days=35)
"""Long enough for a monthly schedule."""
_URGENCY = {kind: place for place, kind in enumerate(AlertKind)}
_BADGES = {kind: kind.replace("_", " ").capitalize() for kind in AlertKind}
_OF_OPEN_RUNS = (AlertKind.STALLED, AlertKind.WAITING, AlertKind.RUNNING)

type Link = Callable[[str, str, Kind], str]
"""From a site, a run's ID and a kind to where that page is."""
type _SiteLink = Callable[[str, Kind], str]


def overview(rows: Iterable[Row], now: datetime, link: Link, label: str | None = None) -> Fleet:
    sites = (_site(row, now, partial(link, row.site)) for row in rows)
    return Fleet(label=label, as_of=now, sites=tuple(sorted(sites, key=_rank)))


def _rank(site: FleetSite) -> tuple[object, ...]:
    """Among equals, a cluster that carries work comes before a rack that does not."""
    urgency = _URGENCY[site.alerts[0].kind] if site.alerts else len(_URGENCY)
    has_cluster = site.lifecycle is not None and site.lifecycle.has_cluster
    is_damaged = urgency == _URGENCY[AlertKind.DAMAGED]
    return WORST_FIRST.index(site.tone), not is_damaged, not has_cluster, urgency, site.site.lower()


def _site(row: Row, now: datetime, link: _SiteLink) -> FleetSite:
    summary, alerts = row.summary, sorted(_alerts(row, now, link), key=lambda alert: _URGENCY[alert.kind])
    tones = [alert.kind.tone for alert in alerts if alert.kind is not AlertKind.RUNNING]
    known = {}
    if summary:
        known = summary.model_dump(include=set(FleetSite.model_fields))
        known["report"] = link(summary.run_id, "report")
        known["plan"] = link(summary.run_id, "plan") if summary.has_plan else None
    known["lifecycle"] = known.get("lifecycle") or next((run.lifecycle for run in row.open_runs if run.lifecycle), None)
    return FleetSite(
        site=row.site,
        tone=min([tone_of(summary.can_deploy if summary else None), *tones], key=WORST_FIRST.index),
        alerts=tuple(alerts),
        next_check=min((schedule.next_due for schedule in row.schedules), default=None),
        **{"verdict": "not known" if row.damage else "no verdict yet"} | known,
    )


def _alerts(row: Row, now: datetime, link: _SiteLink) -> Iterator[Alert]:
    yield from (Alert(kind=AlertKind.DAMAGED, text=f"{problem}.") for problem in row.damage)
    if run_id := row.later_failure:
        text = f"The later run {run_id} was not ready."
        yield Alert(kind=AlertKind.LATER_FAILURE, text=text, run_id=run_id, link=link(run_id, "report"))
    if row.summary and now - row.summary.facts_at > _OLD_AFTER:
        yield Alert(kind=AlertKind.OLD, text=f"The verdict is {age(now - row.summary.facts_at)} old.")
    for run in row.open_runs:
        kind, doing = _doing(run, now)
        plan = None if run.stage is Stage.PLAN else link(run.run_id, "plan")
        yield Alert(kind=kind, text=f"{run.requested_by}'s {run.mode} {doing}.", run_id=run.run_id, link=plan)
    for schedule in row.schedules:
        yield from (Alert(kind=kind, text=f"Schedule {schedule.name} {text}") for kind, text in _lapses(schedule, now))
        if schedule.drift and not _is_cleared(schedule, row.summary):
            has_report = not schedule.problem and all(run.run_id != schedule.check_id for run in row.open_runs)
            run_id = schedule.check_id if has_report else None
            text = f"Schedule {schedule.name} found {schedule.drift}."
            yield Alert(kind=AlertKind.DRIFT, text=text, run_id=run_id, link=run_id and link(run_id, "report"))


def _doing(run: OpenRun, now: datetime) -> tuple[AlertKind, str]:
    if run.lease_until is None:
        return AlertKind.STALLED, f"has stalled at {run.stage}. `rackready status {run.run_id}` says why"
    if run.answer_by and run.answer_by <= now:
        return AlertKind.RUNNING, f"had no answer by {minute(run.answer_by)}, and is ending"
    if run.answer_by:
        whom = " or ".join(run.approvers) or "an approver"
        return AlertKind.WAITING, f"waits for {whom}, until {minute(run.answer_by)}"
    if run.held_until and run.held_until > now:
        return AlertKind.RUNNING, f"waits for its window, which opens at {minute(run.held_until)}"
    return AlertKind.RUNNING, "is under way"


def _lapses(schedule: ScheduleSummary, now: datetime) -> Iterator[tuple[AlertKind, str]]:
    if now - schedule.next_due > _OVERDUE_AFTER:
        yield AlertKind.OVERDUE, f"is overdue: it was due at {minute(schedule.next_due)}."
    if schedule.problem:
        yield AlertKind.STOPPED, f"stopped short of a verdict at its last turn. {schedule.problem}"
    if schedule.corrects_until and schedule.corrects_until <= now:
        yield AlertKind.STOPPED, f"has stopped correcting. Its approval expired at {minute(schedule.corrects_until)}."
    elif schedule.not_correcting:
        yield AlertKind.STOPPED, f"is not correcting. {schedule.not_correcting}"


def _is_cleared(schedule: ScheduleSummary, summary: Summary | None) -> bool:
    """Someone has put the drift right since, which the schedule will not learn until its next turn."""
    if summary is None or not summary.matches_whole or schedule.checked_at is None:
        return False
    return summary.facts_at > schedule.checked_at


def fleet_page(fleet: Fleet) -> Rendered:
    template = templates(Path(__file__).with_name("templates")).get_template("fleet.html")
    text = template.render(fleet=fleet, minute=minute, tone_of=tone_of, badges=_BADGES, of_open_runs=_OF_OPEN_RUNS)
    return Rendered(text.encode(), HTML)


def fleet_files(fleet: Fleet) -> dict[str, Rendered]:
    as_json = Rendered(fleet.model_dump_json(ensure_ascii=True).encode(), "application/json")
    return {"index.json": as_json, "index.html": fleet_page(fleet)}
