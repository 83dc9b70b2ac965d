"""The timer behind drift schedules. Any number of hosts may fire it at once: every step is a conditional write."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from secrets import token_hex

import azure.durable_functions as df

from api.admission import check_allowed
from api.callers import require_still
from api.engine import ENDED, launch
from api.problems import Refusal
from api.routing import log
from shared.clients import Clients
from shared.clients.notifier import NotificationError
from shared.clients.records.runs import new_run_id
from shared.clients.webhook import tell_webhook
from shared.contract import Role
from shared.contract.events import drift_changed, schedule_changed
from shared.options import Mode
from shared.report.model import Report
from shared.run.record import Mandate, Outcome, Person, Run, Stage
from shared.run.store_errors import Damaged
from shared.schedule.news import shows_drift
from shared.schedule.schedules import Announcer, RunningCheck, Schedule, SiteSchedules, calls_for_correction

_TAKE_OVER_AFTER = timedelta(minutes=5)
"""A host that has claimed a start or a notification is taken to have died if it needs longer than this."""
_UNAPPLIED = (Outcome.REJECTED, Outcome.EXPIRED)


def tend_schedules(clients: Clients, engine: df.SyncDurableFunctionsClient, now: datetime) -> None:
    for site in clients.schedules.sites():
        try:
            _Tick(site.site, clients, engine, now).tend(site)
        except Exception:
            log.exception("The schedules of site %s were not tended; the next tick tries again", site.site)


@dataclass(frozen=True)
class _Tick:
    site: str
    clients: Clients
    engine: df.SyncDurableFunctionsClient
    now: datetime

    def tend(self, state: SiteSchedules) -> None:
        if turn := state.turn:
            try:
                state = self._follow(state, turn)
            except Damaged as damage:  # The check is dropped, or it would block the site's other checks for ever.
                state = self._update(partial(SiteSchedules.finished, turn=turn, report=None, problem=f"{damage}."))
        if self._reviewed(state) != state:
            state = self._update(self._reviewed)
        if state.due(self.now):
            state = self._start_next()
        if state.has_news(self.now):
            self._announce()

    def _update(self, change: Callable[[SiteSchedules], SiteSchedules]) -> SiteSchedules:
        return self.clients.schedules.update(self.site, change)

    def _reviewed(self, state: SiteSchedules) -> SiteSchedules:
        """At every tick, so that people hear of a lapsed approval before a check has gone without it."""
        for name, schedule in state.schedules.items():
            state = state.reviewed(name, self.now, self._objection(schedule))
        return state

    def _objection(self, schedule: Schedule) -> str | None:
        """Says why whoever approved the schedule could no longer do so."""
        try:
            if schedule.correction and (approval := schedule.correction.approval):
                require_still(Role.APPROVER, schedule.site, approval.by, self.clients.settings)
        except Refusal as refusal:
            return str(refusal)
        return None

    def _follow(self, state: SiteSchedules, turn: RunningCheck) -> SiteSchedules:
        run_id, age = turn.run.run_id, self.now - turn.run.requested_at
        if not turn.launched and age > _TAKE_OVER_AFTER and turn.schedule in state.specs:
            return self._launch(state, turn)
        run = self.clients.records.run(run_id)
        if not (run and run.stage is Stage.DONE) and not self._is_lost(run_id, age):
            return state
        report = self._report(run_id)
        if report and calls_for_correction(report) and (correcting := self._correct(turn)):
            return correcting
        # A correction that never got to work, as when another run holds a node, leaves the drift as it was found.
        if turn.found_by and (report is None or report.outcome in _UNAPPLIED):
            report = self._report(turn.found_by)
        return self._update(lambda state: state.finished(turn, report))

    def _correct(self, check: RunningCheck) -> SiteSchedules | None:
        """Starts the correction as a separate run, so that a site without drift is never locked."""
        run = check.run.model_copy(update={"run_id": new_run_id(), "mode": Mode.APPLY, "requested_at": self.now})
        state = self._update(lambda state: state.correcting(check, run))
        if state.turn is None or state.turn.found_by != check.run.run_id:
            return None
        return self._launch(state, state.turn) if state.turn.run == run else state

    def _report(self, run_id: str) -> Report | None:
        run = self.clients.records.run(run_id)
        return self.clients.records.report(run, "report") if run else None

    def _is_lost(self, run_id: str, age: timedelta) -> bool:
        if orchestration := self.engine.get_orchestration_state(run_id, fetch_payloads=False):
            return orchestration.runtime_status in ENDED
        # Embedded hosts can share a store but not an engine, so the run may be alive in another one.
        return age.total_seconds() > 3 * self.clients.settings.call_deadline_seconds

    def _start_next(self) -> SiteSchedules:
        run_id = new_run_id()
        state = self._update(lambda state: self._claim(state, run_id))
        return self._launch(state, state.turn) if state.turn and state.turn.run.run_id == run_id else state

    def _claim(self, state: SiteSchedules, run_id: str) -> SiteSchedules:
        while schedule := state.due(self.now):
            try:
                check_allowed(state.specs[schedule.name], schedule.options, self.clients)
                require_still(Role.OPERATOR, schedule.site, schedule.created_by, self.clients.settings)
            except Refusal as refusal:
                log.warning("Schedule %s of site %r was not run. %s", schedule.name, schedule.site, refusal)
                state = state.refused(schedule.name, self.now, str(refusal))
                continue
            mandate, notes = self._mandate(schedule)
            run = Run(
                run_id=run_id,
                site=schedule.site,
                mode=Mode.VERIFY,
                options=schedule.check_options,
                requested_by=Person.of_schedule(schedule.name),
                requested_at=self.now,
                mandate=mandate,
                notes=(*notes, *state.specs[schedule.name].notes),
            )
            state = state.started(schedule.name, run)
        return state

    def _mandate(self, schedule: Schedule) -> tuple[Mandate | None, tuple[str, ...]]:
        """Returns the schedule's permission to correct, or else a note for the report that says why it has none."""
        if schedule.correction is None:
            return None, ()
        mandate = schedule.correction.mandate(self.now)
        if (why := self._objection(schedule) if mandate else schedule.correction.why_idle()) is None:
            return mandate, ()
        return None, (f"Schedule {schedule.name} corrects nothing. {why}",)

    def _launch(self, state: SiteSchedules, turn: RunningCheck) -> SiteSchedules:
        launch(turn.run, state.specs[turn.schedule], self.clients, self.engine)
        return self._update(lambda state: state.launched(turn))

    def _announce(self) -> None:
        claim = Announcer(host=token_hex(8), until=self.now + _TAKE_OVER_AFTER)
        state = self._update(lambda state: state.announcing(claim) if state.has_news(self.now) else state)
        if state.announcer != claim:
            return
        try:
            # First and for every schedule, so that an email which keeps failing holds none of this back.
            for schedule in state.schedules.values():
                self._tell_webhook(schedule)
            for schedule in state.schedules.values():
                self._send_news(schedule)
        except NotificationError as error:
            log.warning("Site %r: a notification was not sent, and will be tried again: %s", self.site, error)
        finally:
            self._update(lambda state: state.announcing(None) if state.announcer == claim else state)

    def _tell_webhook(self, schedule: Schedule) -> None:
        settings, name = self.clients.settings, schedule.name
        for event in schedule.unannounced_events:
            tell_webhook(self.clients, partial(schedule_changed, settings, schedule.site, name, event))
        for run_id in schedule.unannounced:
            with suppress(Damaged):
                if settings.webhook_url and (report := self._report(run_id)):
                    tell_webhook(self.clients, partial(drift_changed, settings, name, report, schedule.new_drift))

    def _send_news(self, schedule: Schedule) -> None:
        notifier, name = self.clients.notifier, schedule.name
        for event in schedule.unannounced_events:
            if notifier.is_configured:
                notifier.announce_event(schedule.site, name, event)
            self._update(partial(SiteSchedules.event_announced, name=name, event=event))
        for run_id in schedule.unannounced:
            with suppress(Damaged):  # The log names it, and later news must not wait behind it.
                if notifier.is_configured and (report := self._report(run_id)):
                    notifier.announce_drift(name, report, shows_drift(report), schedule.new_drift)
            self._update(partial(SiteSchedules.announced, name=name, run_id=run_id))
