"""Drift schedules: when one is due, and whether the result of its check is to be announced."""

import hashlib
import json
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Self
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, Field, StringConstraints, model_validator

from shared.items import Action
from shared.model import Model
from shared.options import Mode, RunOptions
from shared.report.model import Report
from shared.run.record import Mandate, NodeItem, Outcome, Person, Run
from shared.schedule.correction import Correction, Stop
from shared.schedule.last_apply import could_reverse
from shared.schedule.news import EventKind, ScheduleEvent, correction_in, drift_in, shows_drift
from shared.spec.model import PORT_HINTS, SiteSpec

MAX_SCHEDULES_PER_SITE = 20
_CLOCK_SKEW = timedelta(minutes=5)
_KEPT_BY_A_REPLACEMENT = ("last_check", "drifted", "drift", "new_drift", "unannounced", "unannounced_events")


def next_due(cron: str, time_zone: str, after: datetime) -> datetime:
    """A fixed time that the clocks jump over falls due at the jump, and one that they repeat falls due once."""
    times = (time.astimezone(UTC) for time in CronSim(cron, after.astimezone(ZoneInfo(time_zone))))
    # When the clocks go back and an hour repeats, CronSim's first answer can be earlier than `after`.
    return next(time for time in times if time > after)


def _checked_cron(text: str) -> str:
    fields = text.split()
    if len(fields) != 5:
        raise ValueError("a cron expression has five fields: minute, hour, day of the month, month, day of the week")
    try:
        next_due(text, "UTC", datetime(2000, 1, 1, tzinfo=UTC))
    except StopIteration:
        raise ValueError("no date matches this cron expression") from None
    except CronSimError as error:
        raise ValueError(f"not a cron expression: {str(error).lower()}") from None
    return " ".join(fields)


def _checked_zone(name: str) -> str:
    if name not in available_timezones():
        raise ValueError("not an IANA time zone, such as Europe/Berlin or UTC")
    return name


type Cron = Annotated[str, Field(max_length=200), AfterValidator(_checked_cron)]
type ZoneName = Annotated[str, Field(max_length=64), AfterValidator(_checked_zone)]
type ScheduleName = Annotated[str, StringConstraints(pattern=r"^[a-z0-9][a-z0-9-]{0,62}$")]


class Check(Model):
    """One time that a schedule fell due."""

    at: datetime
    run_id: str | None = None
    """None if no run could be started."""
    problem: str | None = None
    """Why the run did not start, or came to no verdict."""
    is_announced: bool = False
    """Whether people are told of this refusal. They were not of those that 0.1.0 stored."""


class Schedule(Model):
    site: str
    name: str
    cron: str
    time_zone: str
    options: RunOptions
    created_by: Person
    next_due: datetime
    last_check: Check | None = None
    drifted: bool | None = None
    """Whether the last check that came to a verdict found a node that is not ready. None before the first."""
    drift: tuple[NodeItem, ...] | None = None
    """What that check found. None before the first, and if 0.1.0 made it."""
    new_drift: tuple[NodeItem, ...] = ()
    """The part of the drift that has not been announced yet."""
    unannounced: tuple[str, ...] = ()
    """The runs that saw drift appear or clear and have not been announced yet, oldest first."""
    unannounced_events: tuple[ScheduleEvent, ...] = ()
    correction: Correction | None = None
    """None if the schedule only verifies."""
    ignores_findings: bool = False
    """It was added with `strict` turned off. A schedule from before that was the default was never asked."""

    @property
    def check_options(self) -> RunOptions:
        """Silence must mean that a site is well. Only what an approver signed is run exactly as it was stored."""
        is_as_stored = self.ignores_findings or self.correction is not None
        return self.options if is_as_stored else self.options.model_copy(update={"strict": True})

    @property
    def has_news(self) -> bool:
        return bool(self.unannounced or self.unannounced_events)

    def having_found(self, report: Report, has_given_up: bool) -> Self:
        """Drift is news item by item, so that one which stands does not hide the next."""
        is_drifted, drift = shows_drift(report), drift_in(report, frozenset(self.drift or ()))
        # Drift that 0.1.0 announced was not itemised, so all of it counts as known.
        new = frozenset() if self.drifted and self.drift is None else drift.difference(self.drift or ())
        unannounced = self.unannounced
        if is_drifted and (new or has_given_up or not self.drifted):
            unannounced = (report.run_id,)  # It says all that still holds of any that are unsent.
        elif self.drifted and not is_drifted:
            unannounced = (*unannounced, report.run_id)
        items = {"drift": tuple(sorted(drift)), "new_drift": tuple(sorted(new | drift.intersection(self.new_drift)))}
        return self.model_copy(update={"drifted": is_drifted, "unannounced": unannounced, **items})

    def that_corrects(self, spec: SiteSpec) -> Self:
        """Defaults are left out of the digest, so that a release with a new option keeps the approvals that stand."""
        terms = self.model_dump(include={"site", "name", "cron", "time_zone"}, mode="json")
        idle: dict[str, Any] = {"package_terms": True, "nodes": {"__all__": PORT_HINTS}}
        terms["spec"] = spec.model_dump(mode="json", exclude=idle, exclude_defaults=True)
        terms["options"] = self.options.payload()
        terms["author"] = self.created_by.object_id or self.created_by.name
        digest = hashlib.sha256(json.dumps(terms, sort_keys=True).encode()).hexdigest()
        return self.model_copy(update={"correction": Correction(digest=digest)})


class RunningCheck(Model):
    """The one check that a site may have under way."""

    schedule: str
    run: Run
    launched: bool = False
    found_by: str | None = None
    """If the run is a correction, the ID of the run that found the drift."""


class Announcer(Model):
    """The one host that may send a site's notifications, until the time given."""

    host: str
    until: datetime


class SiteSchedules(Model):
    """A site's schedules are one record, so that a single conditional write decides whose turn it is."""

    site: str
    schedules: dict[str, Schedule] = Field(default_factory=dict)
    specs: dict[str, SiteSpec] = Field(default_factory=dict)
    """What each schedule checks."""
    turn: RunningCheck | None = None
    announcer: Announcer | None = None

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        """Every site's apply looks at every schedule's spec, so a missing one must count as damage."""
        if not self.schedules.keys() <= self.specs.keys():
            raise ValueError("a schedule has no spec")
        return self

    def with_schedule(self, schedule: Schedule, spec: SiteSpec) -> Self:
        """Adds or replaces a schedule. A replacement keeps the last result, so known drift is not announced again.

        It keeps the approval only if it is the same schedule in every way.
        """
        if old := self.schedules.get(schedule.name):
            kept = {field: getattr(old, field) for field in _KEPT_BY_A_REPLACEMENT}
            is_same = old.correction and schedule.correction and old.correction.digest == schedule.correction.digest
            schedule = schedule.model_copy(update=kept | ({"correction": old.correction} if is_same else {}))
        return self._but(schedules=self.schedules | {schedule.name: schedule}, specs=self.specs | {schedule.name: spec})

    def with_correction(self, name: str, correction: Correction) -> Self:
        return self._edited(name, correction=correction)

    def mandate(self, name: str, now: datetime) -> Mandate | None:
        correction = self.schedules[name].correction if name in self.schedules else None
        return correction.mandate(now) if correction else None

    def at_odds_with(self, site: SiteSpec, options: RunOptions, now: datetime) -> list[str]:
        """Names the approved schedules whose corrections could reverse what an apply of `site` does."""
        return [
            name
            for name, schedule in self.schedules.items()
            if self.mandate(name, now) and could_reverse(self.specs[name], schedule.options, site, options)
        ]

    def stopped(self, site: SiteSpec, options: RunOptions, stop: Stop) -> Self:
        state = self
        for name in self.at_odds_with(site, options, stop.at):
            if correction := self.schedules[name].correction:
                correction = correction.stopped(stop)
                lapse = ScheduleEvent(kind=EventKind.LAPSED, at=stop.at, why=correction.why_idle())
                state = state.with_correction(name, correction)._with_event(name, lapse)
        return state

    def reviewed(self, name: str, now: datetime, objection: str | None) -> Self:
        """Notes whether the schedule's approval holds. `objection` says why its approver no longer counts."""
        correction = self.schedules[name].correction
        if correction is None or correction.approval is None:
            return self
        # A host whose clock is behind must not revive an expired approval, or its lapse would be told twice.
        holds = not objection and bool(correction.mandate(now if correction.was_in_force else now + _CLOCK_SKEW))
        state = self.with_correction(name, correction.model_copy(update={"was_in_force": holds}))
        if holds or not correction.was_in_force:
            return state
        lapse = ScheduleEvent(kind=EventKind.LAPSED, at=now, why=objection or correction.why_idle())
        return state._with_event(name, lapse)

    def without(self, name: str) -> Self:
        """A check that is under way keeps the site's turn until it ends."""
        return self._but(
            schedules={key: value for key, value in self.schedules.items() if key != name},
            specs={key: value for key, value in self.specs.items() if key != name},
        )

    def due(self, now: datetime) -> Schedule | None:
        """Returns the schedule that has been due longest, so that a frequent one cannot starve a rare one."""
        waiting = [schedule for schedule in self.schedules.values() if schedule.next_due <= now]
        return None if self.turn else min(waiting, key=lambda schedule: schedule.next_due, default=None)

    def started(self, name: str, run: Run) -> Self:
        check = Check(at=run.requested_at, run_id=run.run_id)
        return self._checked(name, check)._but(turn=RunningCheck(schedule=name, run=run))

    def refused(self, name: str, now: datetime, problem: str) -> Self:
        """A refusal is news unless the last turn was refused for the same cause, or by 0.1.0, in other words."""
        last = self.schedules[name].last_check
        is_known = last is not None and last.run_id is None and (last.problem == problem or not last.is_announced)
        state = self._checked(name, Check(at=now, problem=problem, is_announced=True))
        return (
            state if is_known else state._with_event(name, ScheduleEvent(kind=EventKind.REFUSED, at=now, why=problem))
        )

    def launched(self, turn: RunningCheck) -> Self:
        return self._but(turn=turn.model_copy(update={"launched": True})) if self._is_turn(turn) else self

    def correcting(self, turn: RunningCheck, run: Run) -> Self:
        """Replaces the running check with its correction, unless the schedule's approval has changed since."""
        mandate = self.mandate(turn.schedule, run.requested_at)
        if not (self._is_turn(turn) and mandate and run.mandate and mandate.approval == run.mandate.approval):
            return self
        return self._but(turn=RunningCheck(schedule=turn.schedule, run=run, found_by=turn.run.run_id))

    def finished(
        self, turn: RunningCheck, report: Report | None, problem: str = "The run ended without a report."
    ) -> Self:
        """Records the result of the running check, and frees the site for the next. No report means a lost run."""
        if not self._is_turn(turn):
            return self
        free, schedule = self._but(turn=None), self.schedules.get(turn.schedule)
        if schedule is None or schedule.last_check is None:  # The schedule was removed or replaced meanwhile.
            return free
        has_given_up = False
        if report and schedule.correction:
            correction = schedule.correction.after(turn.run.mandate, report)
            has_given_up = correction.given_up != schedule.correction.given_up
            free = free.with_correction(schedule.name, correction)
        if report and (corrected := correction_in(report)):
            free = free._with_event(schedule.name, corrected)
        if report is None or report.outcome is Outcome.CANCELLED:
            problem = "The run was cancelled." if report else problem
            return free._edited(schedule.name, last_check=schedule.last_check.model_copy(update={"problem": problem}))
        found = free.schedules[schedule.name].having_found(report, has_given_up)
        return free._but(schedules=free.schedules | {schedule.name: found})

    def has_news(self, now: datetime) -> bool:
        """Whether a notification is waiting, and no host is sending it."""
        taken = self.announcer is not None and self.announcer.until > now
        return not taken and any(schedule.has_news for schedule in self.schedules.values())

    def announcing(self, announcer: Announcer | None) -> Self:
        return self._but(announcer=announcer)

    def announced(self, name: str, run_id: str) -> Self:
        if name not in self.schedules or run_id not in (waiting := self.schedules[name].unannounced):
            return self
        return self._edited(name, unannounced=tuple(run for run in waiting if run != run_id), new_drift=())

    def event_announced(self, name: str, event: ScheduleEvent) -> Self:
        if name not in self.schedules:
            return self
        waiting = self.schedules[name].unannounced_events
        return self._edited(name, unannounced_events=tuple(other for other in waiting if other != event))

    def _with_event(self, name: str, event: ScheduleEvent) -> Self:
        return self._edited(name, unannounced_events=(*self.schedules[name].unannounced_events, event))

    def _is_turn(self, turn: RunningCheck) -> bool:
        return self.turn is not None and self.turn.run.run_id == turn.run.run_id

    def _checked(self, name: str, check: Check) -> Self:
        """Records the check and sets the next due time. Checks that were missed are not made up for."""
        schedule = self.schedules[name]
        return self._edited(name, last_check=check, next_due=next_due(schedule.cron, schedule.time_zone, check.at))

    def _edited(self, name: str, /, **changes: Any) -> Self:
        return self._but(schedules=self.schedules | {name: self.schedules[name].model_copy(update=changes)})

    def _but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


def calls_for_correction(check: Report) -> bool:
    """Whether the check found a Change. Whatever the standing approval does not cover shows as Blocked instead."""
    has_drift = check.mode is Mode.VERIFY and check.outcome is Outcome.NOT_READY and check.standing_approval is not None
    return has_drift and any(item.action is Action.CHANGE for node in check.nodes for item in node.items)
