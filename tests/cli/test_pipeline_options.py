"""Tickets, keys, timeouts and `latest`, against the app. Azure has no machines, so a run that starts ends at once."""

import json
from datetime import UTC, datetime

import pytest

from sandbox.environment import Sandbox
from shared.options import RunOptions
from shared.report.building.digest import plan_digest
from shared.report.formats.approval_notice import approval_notice
from shared.report.formats.render import files
from shared.run.record import Outcome, Stage
from tests.api.support import APPROVER, OPERATOR, refusal, serving
from tests.support import reports as r
from tests.support.sites import site_spec

TICKET = "CHG0031337"
ENDED = {"stage": Stage.DONE, "outcome": Outcome.READY, "exit_code": 0}


@pytest.fixture(scope="module")
def empty_azure():
    with Sandbox([]) as sandbox:
        yield sandbox


@pytest.fixture
def app(empty_azure, tmp_path, monkeypatch):
    with serving(empty_azure, tmp_path / "records") as app:
        monkeypatch.setenv("RACKREADY_URL", app.host.url)
        monkeypatch.setenv("RACKREADY_TOKEN", app.host.token_for(OPERATOR, ["Operator"]))
        yield app


def stored(app, day, site="lab", **fields):
    """By default it waits at the gate."""
    run = app.stored_run(site, datetime(2025, 1, day, tzinfo=UTC), **fields)
    app.publish(run, "plan", outcome=Outcome.PLANNED)
    if run.stage is Stage.DONE:
        app.publish(run, "report")
    else:
        app.host.clients.locks.renew(run.run_id, 1)
    return run.run_id


def test_a_ticket_reaches_the_approver_and_every_page_but_not_the_digest():
    options = RunOptions(ticket=TICKET)
    plan = r.plan(r.found("n01", r.DNS), mode="apply").model_copy(update={"options": options})
    notice, saved = approval_notice(plan, r.START, ("a@example.com",), "https://app/api"), files(plan, "report")

    assert f"Ticket: {TICKET}" in notice.card.text and f"Ticket: {TICKET}" in notice.html
    assert [name for name, file in saved.items() if TICKET.encode() not in file.data] == []
    assert plan_digest(site_spec(1), options, plan.nodes) == plan_digest(site_spec(1), RunOptions(), plan.nodes)


def test_a_key_gives_one_run_with_its_ticket(app, rackready, master):
    start = ("start", master(), "--mode", "plan", "--idempotency-key", "build 7")
    run_id = rackready(*start, "--ticket", TICKET).out.strip()
    app.wait(run_id)

    again, other = rackready(*start, "--ticket", TICKET), rackready(*start)
    assert (again.code, again.out.strip(), "already ended" in again.err) == (0, run_id, True)
    assert (other.code, run_id in other.err, app.run_ids()) == (2, True, {run_id})
    for command in (("runs",), ("status", "latest"), ("report", "latest")):
        assert TICKET in rackready(*command).out


@pytest.mark.parametrize("key", ["", " padded", "two\nlines", "schl\xfcssel", "k" * 256])
def test_a_key_that_no_header_can_carry_is_refused(key, rackready, master):
    code, _, err = rackready("start", master(), "--idempotency-key", key)
    assert (code, err.startswith("--idempotency-key")) == (2, True)


def test_waiting_runs_are_listed_however_old_until_they_are_answered(app, rackready, monkeypatch):
    monkeypatch.setattr("api.runs._RUNS_SEARCHED", 1)
    old, branch, answered = stored(app, 1), stored(app, 2, "branch"), stored(app, 3)
    stored(app, 4, stage=Stage.APPLY)
    stored(app, 5, **ENDED)
    app.answer(answered, APPROVER).raise_for_status()

    def waiting(*more):
        return [run["run_id"] for run in json.loads(rackready("runs", "--waiting", "--json", *more).out)]

    assert (waiting("--limit", "1"), waiting("--site", "LAB")) == ([branch, old], [old])
    assert "not both" in refusal(app.get("/runs?state=waiting&latest=true"), 400)


def test_latest_is_the_newest_run_unless_it_could_be_another(app, rackready):
    def latest(name="latest"):
        code, out, err = rackready("status", name, "--json")
        return json.loads(out)["run_id"] if code == 0 else (code, err)

    assert latest() == (2, "There are no runs.\n")
    stored(app, 1, **ENDED)
    partial = stored(app, 2, options=RunOptions(steps=("Time",)), **ENDED)
    assert latest() == partial

    waiting = stored(app, 3, "branch")
    assert latest() == (2, "There are runs of branch, lab. Say which site, as in latest:branch\n")
    assert (latest("latest:LAB"), latest("latest:branch")) == (partial, waiting)
    assert (latest("latest:")[0], latest("latest:other")[0]) == (2, 2)

    check = stored(app, 4, "branch", stage=Stage.PLAN)
    code, _, err = rackready("cancel", "latest:branch")
    assert (code, waiting in err, check in err) == (2, True, True)
    assert not any(map(app.records.is_cancelled, (waiting, check)))


def test_a_timeout_leaves_the_run_going_and_never_hides_a_result(app, rackready):
    going, ended = stored(app, 1), stored(app, 2, **ENDED)

    code, out, err = rackready("wait", going, "--timeout", "0.01s", "--json")
    assert (code, out, "waiting for approval" in err, app.records.is_cancelled(going)) == (124, "", True, False)
    assert rackready("wait", going, "--timeout", "0", "--until", "gate").code == 0
    assert rackready("wait", ended, "--timeout", "0").code == 0
    assert [rackready("wait", going, f"--timeout={time}").code for time in ("", "-1", "nan", "1d")] == [2] * 4


@pytest.mark.parametrize(
    ("fields", "flags", "kinds"),
    [
        (ENDED, (), {"plan", "report", "events"}),
        (ENDED, ("--plan",), {"plan", "report", "events"}),
        ({}, ("--plan",), {"plan"}),
    ],
)
def test_report_saves_all_that_the_run_has_written(fields, flags, kinds, app, rackready, tmp_path):
    assert rackready("report", stored(app, 1, **fields), *flags, "--report-dir", tmp_path / "out").code == 0
    assert {path.stem for path in (tmp_path / "out").iterdir()} == kinds
