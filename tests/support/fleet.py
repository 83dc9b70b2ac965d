"""Sites with verdicts, waiting runs and schedules, put into a store without running anything."""

from datetime import UTC, datetime, timedelta
from functools import cache

from shared.clients import Clients
from shared.clients.records.runs import new_run_id
from shared.clients.records.schedules import Schedules
from shared.fleet.model import Fleet
from shared.options import RunOptions
from shared.report.formats.render import Rendered
from shared.run.record import Person, Run, Stage
from shared.schedule.schedules import Schedule
from shared.settings import Settings
from tests.support import reports as r
from tests.support.sites import site_spec

REQUESTER = Person(name="operator@example.com", addresses=("operator@example.com",))
_spec = cache(lambda: site_spec(1))


def clients_on(folder, **settings):
    return Clients(Settings(records_folder=folder, **settings), None)


def begin(clients, site, at=None, mode="verify", **options):
    at = at or datetime.now(UTC)
    run = Run(run_id=new_run_id(at), site=site, mode=mode, options=options, requested_by=REQUESTER, requested_at=at)
    return clients.records.create_run(run, _spec())


def conclude(clients, run, *items, summary=True, **fields):
    """Stores all that a run's end does, but leaves the page. Without `summary`, it is a run of 0.1.0."""
    node = r.found("n01", *items or [r.TIME], timeline=r.timeline("read", start=run.requested_at, minutes=0))
    known = run.model_dump(include={"run_id", "site", "mode", "options", "requested_at"})
    report = r.report(*fields.pop("nodes", [node]), **known, **fields)
    clients.records.publish(run, {"report.json": Rendered(report.model_dump_json().encode(), "application/json")})
    if summary:
        clients.records.keep_summary(report)
    clients.records.weigh(report)
    clients.records.advance(run.run_id, Stage.DONE, outcome=report.outcome, finished_at=run.requested_at)
    clients.locks.end_lease(run.run_id)
    return run.run_id


def verified(clients, site, *items, days_ago=0, **fields):
    return conclude(clients, begin(clients, site, datetime.now(UTC) - timedelta(days=days_ago)), *items, **fields)


def waiting(clients, site):
    run = begin(clients, site, mode="apply")
    clients.locks.renew(run.run_id, 1)
    expires_at = run.requested_at + timedelta(days=3)
    return clients.records.advance(run.run_id, Stage.GATE, plan_digest=r.DIGEST, expires_at=expires_at)


def scheduled(clients, site, **fields):
    usual = {"next_due": datetime.now(UTC) + timedelta(hours=1), "cron": "0 6 * * *", "time_zone": "UTC"}
    schedule = Schedule(site=site, name="daily", options=RunOptions(), created_by=REQUESTER, **usual | fields)
    Schedules(clients.store).update(site, lambda stored: stored.without("daily").with_schedule(schedule, _spec()))


def stored_fleet(clients):
    return Fleet.model_validate_json(clients.store.get("reports/index.json").data)
