"""What the webhook is told: CloudEvents 1.0, in their JSON format."""

from datetime import datetime
from enum import StrEnum
from typing import Literal

from shared.model import Model
from shared.options import Mode
from shared.report.formats.mail import inert
from shared.report.judging.verdict import outcome_text, verdict
from shared.report.model import Report
from shared.report.text import cut, labelled, moment
from shared.run.record import CanDeploy, NodeItem, Outcome
from shared.schedule.news import EventKind, ScheduleEvent, shows_drift
from shared.settings import Settings

_LONGEST_TEXT = 1000
_MOST_ITEMS = 5


class EventType(StrEnum):
    WAITING = "rackready.run.waiting"
    ENDED = "rackready.run.ended"
    CHECKED = "rackready.schedule.checked"
    """The end of a schedule's own run. It has a type of its own, since there is one at every turn."""
    DRIFT_FOUND = "rackready.drift.found"
    DRIFT_CLEARED = "rackready.drift.cleared"
    CORRECTED = "rackready.drift.corrected"
    LAPSED = "rackready.schedule.lapsed"
    REFUSED = "rackready.schedule.refused"


class EventData(Model):
    site: str
    text: str
    """One line for people, which stays text in both HTML and Markdown."""
    link: str | None = None
    schedule: str | None = None
    run_id: str | None = None
    mode: Mode | None = None
    outcome: Outcome | None = None
    can_deploy: CanDeploy | None = None
    exit_code: int | None = None
    plan_digest: str | None = None
    expires_at: datetime | None = None


class CloudEvent(Model):
    specversion: Literal["1.0"] = "1.0"
    id: str
    """It is the same each time that the event is built, so that a repeat can be known."""
    source: str
    type: EventType
    subject: str
    time: datetime
    datacontenttype: Literal["application/json"] = "application/json"
    data: EventData


def gate_opened(settings: Settings, plan: Report, expires_at: datetime) -> CloudEvent:
    news = f"a plan waits for an answer until {moment(expires_at)}. {verdict(plan).headline}"
    return _of_run(settings, EventType.WAITING, plan, news, "answer", expires_at=expires_at)


def run_ended(settings: Settings, report: Report) -> CloudEvent:
    kind = EventType.CHECKED if report.requested_by.is_schedule else EventType.ENDED
    outcome = outcome_text(report.outcome, report.options, report.was_refused)
    news = f"{report.mode} ended: {outcome}. {verdict(report).headline}"
    return _of_run(settings, kind, report, news, "report", outcome=report.outcome, exit_code=report.exit_code)


def drift_changed(settings: Settings, schedule: str, report: Report, new: tuple[NodeItem, ...]) -> CloudEvent:
    if not shows_drift(report):
        news = f"schedule {schedule} finds no more drift."
        return _of_run(settings, EventType.DRIFT_CLEARED, report, news, "report", schedule=schedule)
    news = f"schedule {schedule} found drift.{f' New: {_listed(new)}.' if new else ''} {verdict(report).headline}"
    return _of_run(settings, EventType.DRIFT_FOUND, report, news, "report", schedule=schedule)


def schedule_changed(settings: Settings, site: str, schedule: str, event: ScheduleEvent) -> CloudEvent:
    kind, news = {
        EventKind.CORRECTED: (EventType.CORRECTED, f"corrected {_listed(event.corrected)}."),
        EventKind.LAPSED: (EventType.LAPSED, f"no longer corrects. {event.why}"),
        EventKind.REFUSED: (EventType.REFUSED, f"was refused, so drift will go unnoticed. {event.why}"),
    }[event.kind]
    subject = f"schedules/{site}/{schedule}"
    path = f"runs/{event.run_id}/report" if event.run_id else subject
    data = _data(settings, site, f"schedule {schedule} {news}", path, schedule=schedule, run_id=event.run_id)
    return _event(settings, kind, f"{site}.{schedule}.{event.at:%Y%m%d-%H%M%S}", subject, event.at, data)


def _of_run(settings: Settings, kind: EventType, report: Report, news: str, page: str, **more: object) -> CloudEvent:
    subject, known = f"runs/{report.run_id}", report.model_dump(include={"run_id", "mode", "can_deploy", "plan_digest"})
    data = _data(settings, report.site, news, f"{subject}/{page}", **known, **more)
    return _event(settings, kind, report.run_id, subject, report.written_at, data)


def _data(settings: Settings, site: str, news: str, path: str, **more: object) -> EventData:
    text = inert(cut(labelled(settings.label, f"{site}: {news}"), _LONGEST_TEXT))
    link = settings.api_url and f"{settings.api_url}/{path}"
    return EventData.model_validate({"site": site, "text": text, "link": link, **more})


def _event(settings: Settings, kind: EventType, name: str, subject: str, at: datetime, data: EventData) -> CloudEvent:
    source = settings.api_url or "/rackready"
    return CloudEvent(id=f"{name}.{kind}", source=source, type=kind, subject=subject, time=at, data=data)


def _listed(items: tuple[NodeItem, ...]) -> str:
    rest = f"; and {len(items) - _MOST_ITEMS} more" if len(items) > _MOST_ITEMS else ""
    return "; ".join(map(" ".join, items[:_MOST_ITEMS])) + rest
