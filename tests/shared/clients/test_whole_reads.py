from datetime import timedelta

import pytest

from api.runs import with_approver
from sandbox.azure.identity import StaticCredential
from sandbox.lab import settings_from
from shared.clients import Clients
from shared.clients.records.reports import end_run, publish
from shared.clients.records.runs import new_run_id
from shared.items import Item
from shared.report.formats.markdown import markdown
from shared.report.formats.page import page
from shared.report.wording.sections import sections
from shared.run.record import Run
from tests.support import reports as r
from tests.support.sites import site_spec

VISITOR = ("n01", "Administrator visitor", "none", "member")


def facts(admins=(), bios="2.1", dns="192.0.2.4", **more):
    return {
        "Accounts": {"other_admins": ["Administrator", *admins]},
        "Hardware": {"cores": 32, "memory_gb": 256, "bios": bios, "media": {}},
        "Ports": {"physical": [{"mac": "00:00:5E:00:53:01", "name": "mgmt1", "dns_servers": [dns]}]},
        "Membership": {"member": False},
        "Storage": {"disks": [{"id": "d1", "model": "Fabrikam", "bus": "NVMe", "size_gb": 960}]},
        "FreeSpace": {"gigabytes": 100 - len(admins)},
    } | more


@pytest.fixture
def clients(tmp_path):
    return Clients(settings_from({"records_folder": tmp_path}), StaticCredential())


def begun(clients, hour, mode="verify"):
    at = r.START + timedelta(hours=hour)
    run = Run(run_id=new_run_id(at), site="lab", mode=mode, requested_by=r.REQUESTER, requested_at=at)
    return clients.records.create_run(run, site_spec(1))


def read(clients, hour, found, kind="report", run=None, changes=(), items=(r.TIME,), **fields):
    run = run or begun(clients, hour)
    node = r.found("n01", *items, facts=found, changes=changes, timeline=r.timeline("read", start=run.requested_at))
    publish(clients, run, r.report(node, run_id=run.run_id, **fields), kind)
    return clients.records.report(run, kind)


def rows(report):
    return [row for section in sections(report) if section.key == "differences" for row in section.rows]


def test_a_new_administrator_and_firmware_are_shown_once(clients):
    first = read(clients, 0, facts())
    second = read(clients, 1, facts(["visitor"], bios="2.2"))
    third = read(clients, 2, facts(["visitor"], bios="2.2"))

    assert first.nodes[0].since is None
    assert rows(second) == [VISITOR, ("n01", "BIOS firmware", "2.1", "2.2")]
    assert all("Administrator visitor" in text and first.run_id in text for text in (page(second), markdown(second)))
    assert rows(third) == [] and "nothing differs" in markdown(third)


@pytest.mark.parametrize(
    "between",
    [
        {"found": facts(["visitor"]), "options": {"steps": ["LocalAdmin"]}},
        {"found": facts(["visitor"]), "kind": "plan"},
        {"found": {}},
    ],
    ids=["a part", "a plan at its gate", "an unread node"],
)
def test_only_a_whole_read_that_has_ended_replaces_the_last(clients, between):
    read(clients, 0, facts())

    assert rows(read(clients, 1, **between)) == ([VISITOR] if between["found"] else [])
    assert rows(read(clients, 2, facts(["visitor"]))) == [VISITOR]


def test_another_account_in_the_file_makes_no_administrator_come_or_go(clients):
    def account(name):
        states = {"account": f"{name} enabled", "Administrators": "member"}
        return [Item(step="LocalAdmin", id=id, action="Ok", current=it, desired=it) for id, it in states.items()]

    read(clients, 0, facts(["second"]), items=account("First"))

    assert rows(read(clients, 1, facts(["first", "visitor"]), items=account("second"))) == [VISITOR]


def test_a_report_that_is_written_again_says_the_same(clients):
    read(clients, 0, facts())
    run = begun(clients, 1)

    assert [rows(read(clients, 1, facts(["visitor"]), run=run)) for _ in range(2)] == [[VISITOR], [VISITOR]]


def test_a_run_that_ends_late_does_not_turn_time_back(clients):
    read(clients, 1, facts(["visitor"]))

    assert rows(read(clients, 0, facts())) == []
    assert rows(read(clients, 2, facts(["visitor"]))) == []


@pytest.mark.parametrize(
    "unread",
    [{"Hardware": None}, {"Hardware": {"cores": "many"}}, {"Membership": {"member": True}, "Storage": {"disks": []}}],
)
def test_what_was_not_read_has_not_changed(clients, unread):
    read(clients, 0, facts())

    assert rows(read(clients, 1, facts(**unread))) == []


def test_an_apply_does_not_list_its_own_work_twice(clients):
    read(clients, 0, facts())
    done = [{"step": step, "id": "it", "result": "done"} for step in ("Dns", "LocalAdmin")]

    report = read(clients, 1, facts(["visitor"], dns="192.0.2.5"), changes=done)

    assert rows(report) == [VISITOR]
    assert [each.now for each in report.nodes[0].since.differences] == ["member", "192.0.2.5"]


@pytest.mark.parametrize("index", [None, b"{"], ids=["an earlier release's store", "a damaged index"])
def test_without_the_index_the_latest_report_serves(clients, index):
    read(clients, 0, facts())
    key = "records/whole-reads/lab"
    clients.store.put(key, index) if index else clients.store.delete(key)

    assert rows(read(clients, 1, facts(["visitor"]))) == [VISITOR]


def test_a_damaged_earlier_report_stops_nothing(clients):
    clients.store.put(f"reports/lab/{read(clients, 0, facts()).run_id}/report.json", b"{")

    assert read(clients, 1, facts(["visitor"])).nodes[0].since is None


@pytest.mark.parametrize(("answer", "approver"), [("approve", r.APPROVAL.by), ("reject", None)])
def test_a_run_names_its_approver_while_it_goes_and_once_it_has_ended(clients, answer, approver):
    run = begun(clients, 0, "apply")
    clients.records.decide(run.run_id, type(r.APPROVAL)(**dict(r.APPROVAL) | {"answer": answer}))
    assert with_approver(clients, run).approved_by == approver

    end_run(clients, run.run_id, None, "Stopped")
    assert clients.records.run(run.run_id).approved_by == approver
