"""What a report says became of each planned change."""

from datetime import timedelta

import pytest

from shared.guards.machine import GUARD, IDENTITY
from shared.items import Item
from shared.report.building.change_results import change_reports
from shared.report.formats.junit import junit
from shared.report.wording.sections import sections
from shared.report.wording.view import View
from shared.run.sent import SentChange
from shared.run.state import Assessment, NodeState
from shared.steps import drivers
from tests.support import reports as r

WIPE = "ClearStorage disk data1"
STRANGER = Item(step=GUARD, id=IDENTITY, action="Blocked")
MADE, THREW, LEFT, LOST = [{"label": WIPE}], [{"label": WIPE, "error": "In use."}], [], None


def sent(results, label=WIPE, items=(r.WIPE,), boot="a"):
    tasks = {label: [(item.step, item.id) for item in items]}
    return SentChange(nonce="n", issued_at=r.START, tasks=tasks, results=results, boot=boot)


def accounted(node, *changes, needs_read=False, read_after=1):
    read = Assessment(reading_id="n", boot="a", read_at=r.START + timedelta(minutes=read_after))
    state = NodeState(assessment=read, needs_read=needs_read)
    return node.model_copy(update={"changes": change_reports(node, state, changes)})


def threw(*items):
    return sent([{"label": "All", "error": "No."}], "All", items)


def results_of(node):
    return {change.id: (change.result, change.error) for change in node.changes}


@pytest.mark.parametrize(
    ("changes", "last", "result"),
    [
        ([sent(MADE)], r.settled(r.WIPE), "done"),
        ([sent(MADE)], r.TIME, "done"),
        ([sent(LOST)], r.settled(r.WIPE), "done"),
        ([sent(THREW), sent(MADE)], r.settled(r.WIPE), "done"),
        ([sent(THREW)], r.WIPE, "failed"),
        ([sent(THREW)], r.TIME, "unknown"),
        ([sent(THREW)], STRANGER, "unknown"),
        ([sent(THREW), sent(LEFT)], r.WIPE, "failed"),
        ([sent([{"label": "Both", "error": "No."}], "Both", (r.TIME, r.WIPE))], r.WIPE, "failed"),
        ([], r.WIPE, "not_tried"),
        ([sent(LEFT)], r.WIPE, "not_tried"),
        ([sent(LOST, "Time", (r.TIME,))], r.WIPE, "not_tried"),
        ([], STRANGER, "not_tried"),
        ([sent(LOST)], r.WIPE, "unknown"),
        ([sent(LOST), sent(LEFT)], r.WIPE, "unknown"),
        ([sent(MADE)], STRANGER, "unknown"),
        ([sent(MADE)], r.WIPE, "not_in_effect"),
        ([sent(LEFT)], r.TIME, "not_needed"),
    ],
)
def test_the_replies_say_what_was_tried_and_the_last_read_what_holds(changes, last, result):
    assert accounted(r.found("n01", last, planned=[r.WIPE]), *changes).result_of(r.WIPE) == result


def test_a_change_that_waits_for_a_boot_that_never_came_is_unknown():
    assert accounted(r.found("n01", r.WIPE), sent(MADE), needs_read=True).result_of(r.WIPE) == "unknown"


POOL, VOLUME = (r.WIPE.model_copy(update={"id": name}) for name in ("pool 1", "virtual disk 2"))
PEERS = Item(step="Time", id="peers", action="Change")


def test_a_volume_that_is_gone_is_done_although_its_pool_failed():
    node = accounted(r.found("n01", POOL, planned=[POOL, VOLUME]), threw(POOL, VOLUME))
    assert results_of(node) == {"pool 1": ("failed", "No."), "virtual disk 2": ("done", None)}


def test_a_read_from_before_the_error_does_not_show_that_a_volume_was_spared():
    node = accounted(r.found("n01", POOL, VOLUME), threw(POOL, VOLUME), needs_read=True, read_after=-1)
    assert set(results_of(node).values()) == {("unknown", "No.")}


def test_a_driver_that_was_installed_before_the_error_only_waits():
    first, second = (Item(step="Drivers", id=name, action="Change", port=name) for name in ("mgmt1", "stor1"))
    node = r.found("n01", first.withheld("Skipped", drivers.AWAITS_RESTART), second, planned=[first, second])
    results = results_of(accounted(node, threw(first, second)))
    assert results == {"mgmt1": ("not_in_effect", None), "stor1": ("failed", "No.")}


@pytest.mark.parametrize(("due", "result"), [(["W32Time"], ("not_in_effect", "No.")), ([], ("done", None))])
def test_time_servers_are_not_in_effect_until_their_service_has_restarted(due, result):
    node = r.found("n01", r.settled(PEERS), planned=[PEERS], facts={"Restarts": {"services": due}})
    change = sent([{"label": "Time"}, {"label": "Restarting services", "error": "No."}], "Time", [PEERS])
    assert results_of(accounted(node, change)) == {"peers": result}


@pytest.mark.parametrize(
    ("boot", "unconfirmed", "result"), [("a", False, "not_in_effect"), ("a", True, "unknown"), ("older", False, "done")]
)
def test_a_setting_that_asked_for_a_restart_waits_for_it(boot, unconfirmed, result):
    timer = Item(step="Mpio", id="RetryCount", action="Change", restarts=True)
    facts = {"Restarts": {"system": ["Mpio"]}}
    node = r.found("n01", r.settled(timer), planned=[timer], facts=facts, restart_unconfirmed=unconfirmed)
    assert accounted(node, sent([{"label": "Mpio"}], "Mpio", [timer], boot)).result_of(timer) == result


def test_nothing_is_claimed_of_changes_that_were_sent_without_a_note():
    assert accounted(r.changed("n01", r.DNS)).changes == ()


def test_the_cause_comes_first_and_every_format_tells_failed_from_not_tried():
    planned = [r.ADDRESS, r.DNS, r.WIPE]
    node = r.found("n01", r.settled(r.ADDRESS), r.DNS, r.WIPE, planned=planned, error="Dns servers failed: No.")
    results = [{"label": "Network mgmt1"}, {"label": "Dns servers", "error": "No."}]
    tasks = {f"{item.step} {item.id}": [(item.step, item.id)] for item in planned}
    report = r.applied(accounted(node, SentChange(nonce="n", issued_at=r.START, tasks=tasks, results=results)))

    shown = View(report)
    assert shown.verdict.headline == "1 of 1 node not ready. An error on n01: Dns servers failed: No."
    assert shown.grid[0].states == ("Done", "Failed", "Not tried")
    (changes,) = (section for section in sections(report) if section.key == "changes")
    assert [row[-1].partition(",")[0] for row in changes.rows] == ["FAILED", "not tried", "done"]
    assert 'message="FAILED servers' in junit(report) and 'message="not tried disk data1' in junit(report)


def test_a_healthy_node_has_no_findings_for_what_its_failed_peer_lacks():
    driver = Item(step="Drivers", id="mgmt1", action="Change", desired="25.1")
    differs = Item(step="Readiness", id="drivers of intent management across nodes", action="Info")
    report = r.applied(r.found("n01", driver, differs, error="pnputil failed"), r.found("n02", differs))

    assert [row.standing for row in View(report).grid] == ["error", "ready"]
