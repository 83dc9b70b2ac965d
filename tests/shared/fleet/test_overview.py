"""What a site's row says, as time goes by."""

from datetime import timedelta

import pytest

from shared.fleet.overview import fleet_page, overview
from shared.fleet.rows import OpenRun, Row, Rows, ScheduleSummary, Summary
from shared.options import RunOptions
from shared.run.record import StandingApproval
from shared.schedule.correction import Correction, Stop
from shared.schedule.schedules import Check, Schedule
from tests.support import reports as r

NOW = r.START + timedelta(days=1)
HOUR = timedelta(hours=1)
APPROVAL = StandingApproval(schedule="daily", digest="d", by=r.REQUESTER, at=r.START, expires_at=NOW + HOUR)
DRIFT = {"drifted": True, "drift": (("n01", "Dns", "servers"), ("n02", "Dns", "servers"))}


def row(site="lab", *items, **fields):
    return Row(site=site, summary=Summary.of(r.report(r.found("n01", *items or [r.TIME]), **fields)))


def at(now, *rows):
    """The rows go through the store's format, as they do in use."""
    stored = Rows(by_site={each.site: each for each in rows}).model_dump_json(exclude_defaults=True)
    return overview(Rows.model_validate_json(stored).by_site.values(), now, "{}/{}/{}.html".format)


def with_schedule(base, **fields):
    usual = {"cron": "0 6 * * *", "time_zone": "UTC", "options": RunOptions(), "next_due": NOW + 9 * HOUR}
    schedule = Schedule(site="lab", name="daily", created_by=r.REQUESTER, **usual | fields)
    return base.model_copy(update={"schedules": (ScheduleSummary.of(schedule),)})


def alerts(base, now=NOW):
    return [(alert.kind, alert.text) for alert in at(now, base).sites[0].alerts]


def test_the_worst_comes_first_and_a_cluster_in_service_before_a_rack():
    rows = [
        row("a-ready"),
        Row(site="b-new"),
        row("c-finding", r.FINDING),
        row("d-rack", r.DNS),
        row("e-cluster", r.DNS, lifecycle="in_service"),
        Row(site="f-damaged", damage=("The record is damaged",)),
    ]
    assert [site.site[0] for site in at(NOW, *rows).sites] == list("fedcba")


@pytest.mark.parametrize(
    ("nodes", "cause", "more"),
    [
        ([r.found("n01", r.DNS, r.BLOCKED)], "n01: SanVerify: paths: now 1; wanted 2", 1),
        ([r.found(name, r.DNS) for name in ("n01", "n02")], "n01, n02: Dns: servers: now 192.0.2.9; wanted 192", 0),
        ([r.found("n01", r.BLOCKED), r.found("n02", error="It is Disconnected.")], "n02: It is Disconnected.", 1),
        ([r.found("n01", error="x" * 9000), r.found("n02", r.DNS, left_paused=True)], "n02: left paused", 2),
    ],
)
def test_the_first_cause_is_the_most_urgent(nodes, cause, more):
    summary = Summary.of(r.report(*nodes))
    assert (summary.cause[: len(cause)], summary.more_causes) == (cause, more)


def test_a_site_that_could_not_be_read_is_not_said_to_await_deployment():
    summary = Summary.of(r.report(r.found("n01", error="x" * 9000)))
    assert (summary.lifecycle, len(summary.cause)) == (None, 240)


def test_a_ready_verdict_grows_old_without_any_run():
    fresh, old = (at(NOW + timedelta(days=days), row()).sites[0] for days in (30, 40))
    assert (fresh.tone, old.tone, old.verdict) == ("good", "warning", "ready")
    assert old.alerts[0].text == "The verdict is 40 days old."


def test_a_schedule_falls_overdue_and_its_approval_expires_without_any_run():
    site = with_schedule(row(), correction=Correction(digest="d", approval=APPROVAL))
    assert alerts(site) == []
    assert [kind for kind, _ in alerts(site, NOW + 9.25 * HOUR)] == ["stopped"]
    assert alerts(site, NOW + 10 * HOUR)[0] == (
        "overdue",
        "Schedule daily is overdue: it was due at 2026-11-08 18:00 UTC.",
    )


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"last_check": Check(at=NOW, problem="The vault is not allowed.")}, "The vault is not allowed."),
        ({"correction": Correction(digest="d")}, "It is not approved."),
        ({"correction": Correction(digest="d", stopped_by=Stop(run_id="run-9", at=NOW))}, "Run run-9 was approved"),
        ({"correction": Correction(digest="d", approval=APPROVAL, given_up=DRIFT["drift"])}, "given up on Dns servers"),
    ],
)
def test_a_schedule_that_has_stopped_says_why(fields, words):
    ((kind, text),) = alerts(with_schedule(row(), **fields))
    assert kind == "stopped" and words in text


def test_drift_shows_until_a_later_whole_run_matches():
    before, after = (Check(at=r.START + hours * HOUR, run_id="run-0") for hours in (-1, 1))
    found = [("drift", "Schedule daily found Dns servers on n01 and 1 more item.")]
    assert alerts(with_schedule(row(), last_check=after, **DRIFT)) == found
    assert alerts(with_schedule(row(options={"steps": ["Time"]}), last_check=before, **DRIFT)) == found
    assert alerts(with_schedule(row(), last_check=before, **DRIFT)) == []


def test_nobody_is_waited_for_once_the_plan_has_expired():
    run = OpenRun(run_id="2", mode="apply", stage="gate", requested_by="Jo", lease_until=NOW, answer_by=NOW + HOUR)
    site = Row(site="lab", open_runs=(run,))
    assert alerts(site) == [("waiting", "Jo's apply waits for an approver, until 2026-11-08 10:00 UTC.")]
    assert alerts(site, NOW + 2 * HOUR)[0][0] == "running"


def test_text_from_files_and_nodes_stays_text():
    text = '"><script>alert(1)</script>'
    site = Row(site=text, summary=Summary.of(r.saying(text)), damage=(text,))
    page = fleet_page(at(NOW, site).model_copy(update={"label": text})).data.decode()
    assert "<script" not in page and "&lt;script&gt;" in page
