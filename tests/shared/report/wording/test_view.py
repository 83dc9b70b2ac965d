from datetime import timedelta

import pytest

from shared.items import Action, Item
from shared.report.judging.verdict import verdict
from shared.report.model import NOT_VERIFIED
from shared.report.text import duration, name_list, printable
from shared.report.wording.sections import sections
from shared.report.wording.tables import step_order
from shared.report.wording.view import View
from tests.support import reports as r


def rows(report, key):
    return next(section.rows for section in sections(report) if section.key == key)


READY = r.found("n01", r.TIME)
BEHIND = r.found("n02", r.DNS)
DUE = r.found("n02", r.TIME, restart_required=[{"system": "n02"}])
OFFLINE = r.found("n02", error="Disconnected")

VERDICTS = {
    "ready": (r.report(READY), "Yes", "Validate and deploy"),
    "already deployed": (r.report(r.found("n01", r.TIME, cluster_member=True)), "Yes", "already deployed"),
    "a plan with nothing in it": (r.plan(READY), "Yes", "Validate and deploy"),
    "findings": (
        r.report(r.found("n01", r.FINDING)),
        "Not yet",
        "matches the file, but Microsoft's validation will fail",
    ),
    "some steps": (r.report(READY, options={"steps": ["Time"]}), "Not known", "the whole site"),
    "some nodes": (r.report(READY, options={"nodes": ["n01"]}), "Not known", "the whole site"),
    "findings in part of a site": (
        r.report(r.found("n01", r.FINDING), options={"nodes": ["n01"]}),
        "Not yet",
        "(only n01) matches the file, but Microsoft's validation will fail",
    ),
    "a plan that leaves a finding": (r.plan(r.found("n01", r.DNS, r.FINDING)), "Not yet", "findings will remain"),
    "a plan": (r.plan(READY, BEHIND), "Not yet", f"--approve-digest {r.DIGEST}"),
    "a plan at the gate": (r.plan(BEHIND, mode="apply"), "Not yet", "Approve or reject"),
    "a plan that wipes": (r.plan(r.found("n01", r.WIPE, r.DNS)), "Not yet", "DESTROYS DATA on n01"),
    "a plan that only restarts": (r.plan(DUE), "Not yet", "A restart is due on n02"),
    "a blocked plan": (r.plan(r.found("n01", r.BLOCKED)), "No", "Blocked on n01"),
    "a node that was not read": (r.plan(READY, OFFLINE), "No", "An error on n02"),
    "no node read": (r.plan(OFFLINE, exit_code=2), "No", "No node could be read"),
    "behind": (r.report(READY, BEHIND), "No", "1 of 2 nodes not ready"),
    "restart withheld": (r.applied(DUE, options={"no_restart": True}), "No", "restart n02 yourself"),
    "work that waits for a withheld restart": (
        r.applied(r.found("n01", r.DNS, restart_required=[{"system": "n01"}]), options={"no_restart": True}),
        "No",
        "without --no-restart",
    ),
    "drifted": (r.applied(r.found("n01", r.DNS, drifted=True, error="drift")), "No", "read the new plan"),
    "paused": (r.applied(r.found("n01", error="no boot", left_paused=True)), "No", "n01, left paused"),
    "stopped though the nodes match": (r.report(READY, error="boom", outcome="not_ready"), "No", "The run stopped"),
    "rejected": (r.report(BEHIND, outcome="rejected"), "No", "rejected. Nothing was changed"),
    "locked out": (r.report(outcome="rejected", error="Run 7 holds n01"), "No", "refused"),
    "expired": (r.report(BEHIND, outcome="expired"), "No", "in time. Nothing was changed"),
    "stale": (r.report(READY, outcome="stale"), "No", "stale"),
    "cancelled at the gate": (r.report(BEHIND, outcome="cancelled"), "No", "Nothing was changed"),
    "cancelled later": (r.applied(BEHIND, outcome="cancelled"), "No", "Some changes may have been made"),
}


@pytest.mark.parametrize(("report", "answer", "words"), VERDICTS.values(), ids=VERDICTS)
def test_the_verdict(report, answer, words):
    judged = verdict(report)
    assert judged.answer == answer
    assert words in f"{judged.headline} {judged.next_step}"


@pytest.mark.parametrize("options", [{"steps": ["Time"]}, {"nodes": ["n01"]}])
def test_a_partial_run_never_reads_as_a_ready_site(options):
    shown = View(r.report(READY, options=options))
    assert ", only " in shown.title
    assert "ready" not in f"{shown.verdict} {shown.record}"
    assert shown.grid[0].standing == ("ready" if "nodes" in options else "matches in part")


NEW_DRIVER = Item(step="Drivers", id="mgmt1", action="Skipped", desired="25.1", port="A1")
INBOX = Item(step="Readiness", id="driver of mgmt1", action="Info", port="A1", reason="Install it.")


def test_a_finding_that_the_plan_fixes_is_left_out():
    other = INBOX.model_copy(update={"id": "driver of mgmt2", "port": "A2"})
    plan = r.plan(r.found("n01", NEW_DRIVER, INBOX), r.found("n02", INBOX), r.found("n03", NEW_DRIVER, INBOX, other))
    assert [row[:2] for row in rows(plan, "findings")] == [("n02", INBOX.id), ("n03", other.id)]
    assert [row.states[-1] for row in View(plan).grid] == ["Later", "Finding", "Finding"]


def test_under_strict_a_finding_that_the_plan_fixes_asks_only_for_the_apply():
    plan = r.plan(r.found("n01", NEW_DRIVER, INBOX.model_copy(update={"action": Action.BLOCKED})))
    assert rows(plan, "blocked")[0][-1].startswith("Apply the planned changes")
    assert verdict(plan).advice.startswith("run apply")


def test_only_a_files_hash_is_cut_and_what_waits_has_a_present_value():
    file = Item(step="Sbe", id="a.zip", action="Change", current="absent", desired=r.DIGEST)
    disk = r.WIPE.model_copy(update={"current": r.DIGEST})
    assert [row[2:4] for row in rows(r.plan(r.found("n01", NEW_DRIVER, disk, file)), "changes")] == [
        ("not known yet", "25.1"),
        (r.DIGEST, "wipe"),
        ("absent", "SHA-256 5f5f5f5f5f5f..."),
    ]


def test_the_same_change_is_given_once_and_marked():
    nodes = [r.found(name, r.ADDRESS, r.rename(name)) for name in ("n01", "n02", "n03")]
    assert rows(r.plan(*nodes), "changes")[:2] == (
        ("all 3", "Network: mgmt1", "DHCP", "static", "disruptive"),
        ("n01", "Hostname: name", "WIN-n01", "n01", "restart"),
    )


def test_wipes_follow_the_summary_and_are_never_merged():
    _, first, *_ = sections(r.plan(*(r.found(name, r.BLOCKED, r.WIPE) for name in ("n01", "n02", "n03"))))
    assert first.title == "WILL BE DESTROYED"
    assert [row[0] for row in first.rows] == ["n01", "n02", "n03"]


def test_a_wipe_that_waits_for_an_earlier_step_is_still_announced():
    later = r.WIPE.model_copy(update={"action": Action.SKIPPED})
    assert len(rows(r.plan(r.found("n01", later)), "wipes")) == 1


@pytest.mark.parametrize(
    ("last", "error", "result"),
    [
        ([r.settled(r.WIPE)], None, "done"),
        ([r.TIME], None, "done"),
        ([r.WIPE], None, "NOT DONE"),
        ([r.WIPE], "no answer", "NOT CONFIRMED"),
        ([Item(step="ClearStorage", id="unreadable", action="Blocked")], None, "NOT CONFIRMED"),
    ],
)
def test_a_change_is_done_only_if_the_last_read_shows_it(last, error, result):
    node = r.found("n01", *last, planned=[r.WIPE], passes=1, error=error)
    assert rows(r.applied(node), "wipes")[0][-1].startswith(result)


def test_before_and_after():
    assert rows(r.applied(r.changed("n01", r.DNS)), "changes") == (
        ("n01", "Dns: servers", "192.0.2.9", "192.0.2.4, 192.0.2.5", "done"),
    )


def test_nodes_that_need_attention():
    report = r.applied(
        r.found("n01", r.DNS, error="it now needs Time", drifted=True),
        r.found("n02", r.DNS, never_touched=True, error=NOT_VERIFIED),
        r.found("n03", r.DNS, left_paused=True, restart_required=[{"process": {"name": "agent", "id": 7}}]),
    )
    states = [row[:2] for row in rows(report, "attention")]
    assert states == [("n03", "LEFT PAUSED"), ("n01", "Drifted"), ("n02", "Never touched"), ("n03", "Restart due")]


def test_the_luns_unique_ids_are_given():
    lun = Item(step="SanVerify", id="infrastructure LUN", action="Ok", current="600A0980 (LUN 0)")
    assert rows(r.report(r.found("n01", r.TIME, lun)), "luns") == (("n01", "infrastructure LUN", "600A0980 (LUN 0)"),)


def test_steps_keep_their_order_when_the_first_node_lacks_one():
    report = r.report(r.found("n01", r.ADDRESS, r.TIME), r.found("n02", r.ADDRESS, r.DNS, r.TIME))
    assert step_order(report) == ["Network", "Dns", "Time"]


def test_a_large_grid_merges_nodes_and_puts_trouble_first():
    grid = View(r.large()).grid
    assert [(row.nodes, row.standing) for row in grid] == [
        ("n007", "blocked"),
        ("n150", "error"),
        ("n001 to n006, n008 to n149, n151 to n200", "ready"),
    ]


def test_the_timeline_leaves_out_the_wait_at_the_gate():
    (lane,) = View(r.applied(r.changed("n01", r.DNS))).lanes
    assert [(bar.left, bar.width) for bar in lane.bars] == [(0, 20), (20, 20), (40, 20), (60, 20), (80, 20)]
    assert lane.summary == "4 calls, 1 restart, 20m 00s"


def test_a_probe_during_the_wait_for_a_boot_is_not_counted_twice():
    spans = r.timeline("boot", minutes=10) + r.timeline("read", start=r.START + timedelta(minutes=5))
    (lane,) = View(r.report(r.found("n01", timeline=spans))).lanes
    assert [(bar.left, bar.width) for bar in lane.bars] == [(0, 100), (50, 40)]
    assert lane.summary.endswith("10m 00s")


def test_the_record_says_who_asked_and_who_approved_what():
    record = dict(View(r.applied(r.changed("n01", r.DNS))).record)
    assert "operator@example.com" in record["Requested"]
    assert record["Approved"] == "by approver@example.com at 2026-11-07 10:00:00 UTC"
    assert record["Plan digest"] == r.DIGEST


def test_wording():
    assert name_list(["a1", "a2", "b3", "b4", "b5", "b6", "b7", "edge", "core"]) == "a1, a2, b3 to b7, edge, core"
    assert [duration(timedelta(seconds=seconds)) for seconds in (-3, 61, 7260)] == ["0s", "1m 01s", "2h 01m"]
    assert printable("\x1b[31mred\x1b[0m\r\nnext\x07\u202e") == "red next\ufffd\ufffd"


def test_a_refused_run_blames_no_node():
    unread = r.found("n01").model_copy(update={"ready": False, "error": "The run ended before this node was read"})
    refused = r.report(unread, outcome="rejected", error="Run 7 holds n01")
    assert [row.standing for row in View(refused).grid] == ["not read"]
