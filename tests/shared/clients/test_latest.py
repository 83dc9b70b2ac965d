"""Which run says how a site stands, in the list and in the store."""

import json
from datetime import timedelta
from itertools import permutations

import pytest

from shared.clients.records import Records
from shared.clients.records.runs import new_run_id
from shared.clients.store.folder import FolderStore
from shared.report.formats.render import Rendered
from shared.report.judging.latest_run import Evidence, Standing, Weight
from shared.run.record import Run, Stage
from tests.support import reports as r
from tests.support.sites import site_spec

PART = {"steps": ["Time"]}
INDEX = "records/sites/lab"


class Site:
    """Each thing that happens to it takes a minute."""

    def __init__(self, folder):
        self.store, self.now, self.timelines = FolderStore(folder), r.START, {}
        self.records = Records(self.store)

    def _later(self):
        self.now += timedelta(minutes=1)
        return self.now

    def start(self, mode="verify", **options):
        at = self._later()
        run = Run(
            run_id=new_run_id(at), site="Lab", mode=mode, options=options, requested_by=r.REQUESTER, requested_at=at
        )
        return self.work(self.records.create_run(run, site_spec(1)).run_id, "read")

    def work(self, run_id, activity):
        self.timelines[run_id] = self.timelines.get(run_id, ()) + r.timeline(activity, start=self._later(), minutes=0)
        return run_id

    def end(self, run_id, outcome="ready", items=(r.TIME,), **fields):
        run = self.records.run(run_id)
        known = run.model_dump(include={"run_id", "site", "mode", "options", "requested_at"})
        report = r.report(r.found("n01", *items, timeline=self.timelines[run_id]), outcome=outcome, **known, **fields)
        file = Rendered(report.model_dump_json().encode(), "application/json")
        self.records.publish(run, {"report.json": file, "plan.json": file if items else None})
        self.records.weigh(report)
        self.records.advance(run_id, Stage.DONE, outcome=report.outcome, finished_at=self._later())
        return run_id

    def latest(self):
        (run,) = self.records.latest_listing().found.values()
        assert {json.loads(self.store.get(entry.key).data)["run_id"] for entry in self.files()} == {run.run_id}
        assert run.model_copy(update={"later_failure": None}) == self.records.run_listing(99).found[run.run_id]
        return run

    def files(self):
        return list(self.store.list("reports/Lab/latest/"))

    def record_of(self, run_id):
        runs = self.store.list("records/runs/")
        return next(entry.key for entry in runs if run_id.encode() in self.store.get(entry.key).data)


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


def test_no_plan_and_no_partial_refused_or_unfinished_run_replaces_a_verdict(site):
    whole = site.end(site.start())
    site.end(site.start("plan"), "planned")
    site.end(site.start(**PART))
    site.end(site.start(nodes=["n01"]))
    site.end(site.start("apply"), "rejected", items=(), error="Another run holds the node")
    site.end(site.start(), "cancelled", items=())
    site.start("apply")
    assert site.latest().run_id == whole


def test_a_site_without_a_whole_verdict_shows_the_best_that_it_has(site):
    going = site.start()
    assert (site.records.latest_listing().found["lab"].run_id, site.files()) == (going, [])
    plan = site.end(site.start("plan"), "planned")
    assert site.latest().run_id == plan

    site.end(site.start(**PART))
    newest = site.end(site.start(**PART))
    site.end(site.start("plan"), "planned")
    assert site.latest().run_id == newest


@pytest.mark.parametrize("outcome", ["expired", "rejected", "stale", "cancelled", "not_ready"])
def test_an_apply_that_ends_at_the_gate_stands_only_if_its_facts_are_the_newest(site, outcome):
    site.end(site.start())
    unapplied = site.end(site.start("apply"), outcome)
    assert site.latest().run_id == unapplied

    waiting = site.start("apply")
    newer = site.end(site.start())
    site.end(waiting, outcome)
    assert (site.latest().run_id, site.latest().later_failure) == (newer, None)


@pytest.mark.parametrize(("activity", "stands"), [("apply", True), ("hold", False)])
def test_an_approved_apply_is_as_new_as_its_last_work_on_a_node(site, activity, stands):
    apply = site.start("apply")
    check = site.end(site.start())
    site.end(site.work(apply, activity), "cancelled", decision=r.APPROVAL)
    assert site.latest().run_id == (apply if stands else check)


def test_a_whole_run_does_not_hide_a_later_failure(site):
    whole = site.end(site.start())
    failures = [site.end(site.start(**PART), "not_ready") for _ in range(2)]
    site.end(site.start(**PART))
    assert (site.latest().run_id, site.latest().later_failure) == (whole, failures[-1])

    site.end(site.start(), "not_ready", items=())
    assert site.latest().later_failure is None


def test_neither_order_nor_repetition_matters():
    kinds = [(Weight.WHOLE, True), (Weight.WHOLE, False), (Weight.PART, True), (Weight.PLAN, False)]
    runs = [
        Evidence(run_id=str(day), weight=weight, has_failed=failed, facts_at=r.START + timedelta(days=day))
        for day, (weight, failed) in enumerate(kinds)
    ]
    for first, *rest in permutations([*runs, runs[0]]):
        standing = Standing(best=first)
        for evidence in rest:
            standing = standing.given(evidence)
        assert (standing.best.run_id, standing.later_failure) == ("1", "2")


def test_a_slow_copy_puts_back_the_newer_files_that_it_wrote_over(site, monkeypatch):
    slow, fast, put = site.start(), site.start(), site.store.put

    def overtaken(key, *rest):
        if "/latest/" in key:
            monkeypatch.undo()
            site.end(fast)
        put(key, *rest)

    monkeypatch.setattr(site.store, "put", overtaken)
    site.end(slow)
    assert site.latest().run_id == fast


def test_a_retry_finishes_a_copy_that_broke_off(site, monkeypatch):
    site.end(site.start())
    newer, put = site.start(), site.store.put
    monkeypatch.setattr(site.store, "put", lambda key, *rest: 1 / 0 if "latest/report" in key else put(key, *rest))
    with pytest.raises(ZeroDivisionError):
        site.end(newer)
    monkeypatch.undo()
    site.end(newer)
    assert site.latest().run_id == newer


@pytest.mark.parametrize("first", ["listing", "run"])
def test_the_verdict_that_the_index_of_0_1_0_lost_is_found_again(site, first):
    apply = site.start("apply")
    site.end(site.start(), "not_ready")
    site.end(site.work(apply, "apply"), decision=r.APPROVAL)
    plans = [site.end(site.start("plan"), "planned") for _ in range(2)]
    site.store.put(INDEX, json.dumps({"run_id": plans[1], "earlier": plans[:1]}).encode())
    site.store.put("reports/Lab/latest/report.json", site.store.get(f"reports/Lab/{plans[1]}/report.json").data)

    if first == "run":
        site.start("plan")
    assert site.latest().run_id == apply


def test_a_sites_next_run_mends_its_damaged_index(site):
    whole = site.end(site.start(), "not_ready")
    site.store.put(INDEX, b"")
    assert list(site.records.latest_listing().damaged) == ["lab"]

    site.start(**PART)
    assert site.latest().run_id == whole


@pytest.mark.parametrize("has_index", [True, False])
def test_an_older_ready_never_stands_in_for_a_damaged_run(site, has_index):
    site.end(site.start())
    key = site.record_of(site.end(site.start(), "not_ready"))
    site.store.put(key, b"")
    if not has_index:
        site.store.delete(INDEX)
    site.end(site.start(**PART))
    sites = site.records.latest_listing()
    assert (sites.found, sites.damaged["lab"].key) == ({}, key)

    whole = site.end(site.start())
    assert site.latest().run_id == whole


def test_a_site_outlives_the_deletion_of_the_run_that_stood(site):
    older, newer = site.end(site.start()), site.end(site.start())
    site.end(site.start("plan"), "planned")
    site.store.delete(site.record_of(newer))
    assert site.latest().run_id == older
