"""The stored fleet page stays whole and current, whoever writes and whatever is damaged."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from shared.clients.records import fleet
from shared.clients.records.reports import end_run
from shared.facts.site import SiteState
from shared.run.record import Decision, Outcome, Stage
from tests.support import reports as r
from tests.support.fleet import begin, clients_on, conclude, scheduled, stored_fleet, verified, waiting


@pytest.fixture
def clients(tmp_path):
    return clients_on(tmp_path, approvers=("ann@example.com", "Operator@example.com", "bo@example.com"))


def shown(clients):
    """Each site's verdict and alerts, which the page must agree with."""
    sites, page = stored_fleet(clients).sites, clients.store.get("reports/index.html").data.decode()
    assert page.count('<th scope="row">') == len(sites)
    assert all(site.report in page for site in sites if site.report)
    return {site.site: (site.verdict, *(alert.kind for alert in site.alerts)) for site in sites}


def ended(clients, site, *items):
    verified(clients, site, *items)
    clients.fleet.note(site)


def test_the_end_of_a_run_is_on_the_page_before_the_run_is_done(clients, monkeypatch):
    run = waiting(clients, "Lab")
    clients.records.keep_site_state(run.run_id, SiteState(lifecycle="in_service"))
    clients.fleet.note(run.site, run.run_id)
    (site,) = stored_fleet(clients).sites
    assert site.lifecycle == "in_service"
    assert "operator@example.com's apply waits for ann@example.com or bo@example.com, until" in site.alerts[0].text
    assert site.alerts[0].link == f"Lab/{run.run_id}/plan.html"

    monkeypatch.setattr(clients.records, "advance", lambda *_, **__: None)
    end_run(clients, run.run_id, None, "It broke")
    assert shown(clients) == {"Lab": ("not ready",)}
    assert clients.store.get(f"reports/{stored_fleet(clients).sites[0].report}")


def test_an_answered_run_waits_for_nobody(clients):
    run = waiting(clients, "lab")
    clients.records.decide(run.run_id, Decision(answer="approve", plan_digest=r.DIGEST, at=datetime.now(UTC)))
    clients.fleet.tend()
    assert shown(clients) == {"lab": ("no verdict yet", "running")}


def test_runs_that_end_together_on_several_hosts_lose_no_row(clients, tmp_path):
    hosts, names = [clients_on(tmp_path) for _ in range(3)], [f"s{number:02}" for number in range(12)]
    ended(clients, "first")
    with ThreadPoolExecutor(12) as pool:
        list(pool.map(lambda number: ended(hosts[number % 3], names[number]), range(12)))
    assert list(shown(clients)) == ["first", *names]


@pytest.mark.parametrize(("write", "key"), [("replace", "records/fleet/rows"), ("put", "reports/index.json")])
def test_a_slow_writer_puts_back_neither_an_older_row_nor_an_older_page(clients, tmp_path, monkeypatch, write, key):
    ended(clients, "lab", r.DNS)
    verified(clients, "lab")
    other, plain = clients_on(tmp_path), getattr(clients.store, write)

    def overtaken(*arguments):
        if arguments[0] == key:
            monkeypatch.undo()
            ended(other, "lab", r.BLOCKED)
            ended(other, "new")
        plain(*arguments)

    monkeypatch.setattr(clients.store, write, overtaken)
    clients.fleet.note("lab")
    assert shown(clients) == {"lab": ("not ready",), "new": ("ready",)}


def test_the_end_of_a_run_reads_no_other_site_and_the_timer_only_those_that_changed(clients, monkeypatch):
    for name in ("one", "other"):
        ended(clients, name)
    verified(clients, "one", r.DNS)
    read, latest = [], clients.records.latest
    monkeypatch.setattr(clients.records, "latest", lambda name: read.append(name) or latest(name))
    with monkeypatch.context() as patch:
        patch.delattr(type(clients.store), "list")
        clients.fleet.note("one")
    assert (read, shown(clients)["one"]) == (["one"], ("not ready",))

    scheduled(clients, "other")
    clients.fleet.tend()
    assert read == ["one", "other"]


def test_the_sites_of_0_1_0_join_the_first_page(clients):
    for name, item in (("old", r.FINDING), ("older", r.DNS)):
        run_id = verified(clients, name, item, days_ago=40, summary=False)
        clients.store.put(f"records/sites/{name}", json.dumps({"run_id": run_id, "earlier": []}).encode())
    ended(clients, "new")
    assert shown(clients) == {"older": ("not ready", "old"), "old": ("validation will fail", "old"), "new": ("ready",)}


@pytest.mark.parametrize("key", ["records/fleet/rows", "records/fleet/timer", "reports/index.json", "summary"])
def test_what_can_be_made_again_is_made_again_if_it_is_damaged(clients, key):
    ended(clients, "other")
    run_id = verified(clients, "lab", r.DNS)
    clients.store.put(key.replace("summary", f"records/work/{run_id}/summary"), b'{"by')
    clients.fleet.note("lab")
    assert shown(clients) == {"lab": ("not ready",), "other": ("ready",)}


@pytest.mark.parametrize(("folder", "verdict"), [("sites", "not known"), ("schedules", "ready")])
def test_a_site_with_a_damaged_record_comes_first_until_the_record_is_restored(clients, folder, verdict):
    ended(clients, "bad", r.DNS)
    ended(clients, "lab")
    scheduled(clients, "lab")
    key = f"records/{folder}/lab"
    sound = clients.store.get(key).data
    for name, data in ((key, b""), (f"{key}.bak", sound), (f"records/{folder}/.DS_Store", b"\0")):
        clients.store.put(name, data)
    clients.fleet.tend()
    assert list(shown(clients).items()) == [("lab", (verdict, "damaged")), ("bad", ("not ready",))]

    clients.store.put(key, sound)
    clients.fleet.tend()
    assert shown(clients)["lab"] == ("ready",)


def test_a_site_whose_records_are_deleted_leaves_the_page(clients):
    ended(clients, "gone")
    clients.store.delete("records/sites/gone")
    clients.fleet.tend()
    assert shown(clients) == {}


def test_a_failed_check_of_one_step_is_not_hidden_behind_an_older_ready(clients):
    verified(clients, "lab", days_ago=1)
    conclude(clients, begin(clients, "lab", steps=["Dns"]), r.DNS)
    clients.fleet.note("lab")
    assert (shown(clients), stored_fleet(clients).sites[0].tone) == ({"lab": ("ready", "later_failure")}, "bad")


def test_a_run_whose_command_has_died_shows_as_stalled_at_the_next_drawing(tmp_path, monkeypatch):
    clients = clients_on(tmp_path)
    run = waiting(clients, "lab")
    clients.fleet.note("lab", run.run_id)

    class Later(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + timedelta(minutes=10)

    for module in ("fleet", "fleet_rows", "locks"):
        monkeypatch.setattr(f"shared.clients.records.{module}.datetime", Later)
    ended(clients, "other")
    assert shown(clients)["lab"] == ("no verdict yet", "stalled")


def test_a_page_that_cannot_be_written_stops_no_run_and_catches_up(clients, monkeypatch):
    ended(clients, "first")
    run = begin(clients, "lab")
    monkeypatch.setattr(fleet, "with_rows_of", lambda *_: 1 / 0)
    end_run(clients, run.run_id, Outcome.CANCELLED, None)
    assert clients.records.run(run.run_id).stage is Stage.DONE

    monkeypatch.undo()
    ended(clients, "next")
    assert set(shown(clients)) == {"first", "lab", "next"}


def test_a_large_fleet_is_left_to_the_timer_for_as_long_as_there_is_one(clients, monkeypatch):
    monkeypatch.setattr(fleet, "_MOST_SITES_DRAWN_AT_ONCE", 0)
    ended(clients, "a")
    clients.fleet.tend()
    ended(clients, "b")
    assert (list(shown(clients)), list(clients.fleet.current().by_site)) == (["a"], ["a", "b"])

    monkeypatch.setattr(fleet, "_TIMER_IS_GONE_AFTER", timedelta())
    ended(clients, "c")
    assert list(shown(clients)) == ["a", "b", "c"]
