"""One cause is one row, the worst comes first, and a healthy node is not blamed."""

from datetime import timedelta

import pytest

from shared.items import Item
from shared.report.formats.junit import junit
from shared.report.wording.sections import sections
from shared.report.wording.view import View
from shared.run.timeline import CHECK_CAME_FIRST, KEY_CAME_FIRST, Span
from shared.steps import clear_storage, readiness
from tests.shared.steps.readiness.cases import DISK, FIRMWARE, INBOX, disks, node
from tests.support import reports as r
from tests.support.cabling import cabled, place

NO_SECURE_BOOT = {"Firmware": FIRMWARE | {"secure_boot": False}}
PAIR = ("mgmt1", "mgmt2")
UNNAMED = {"ports": {"mgmt1": {"name": "Port1"}, "mgmt2": {"name": "Port2"}}, "renames": True}


def verified(*nodes, also=lambda node: ()):
    across = list(readiness.compare_across(nodes))

    def items(each):
        return (*also(each), *readiness.compare(each), *(item for name, item in across if name == each.spec.name))

    return r.report(*(r.found(each.spec.name, *items(each)) for each in nodes), options={"strict": True})


def site(*states):
    return [node(f"n{number:02}", strict=True, **state) for number, state in enumerate(states, 1)]


def rows(report, key="findings"):
    return next((section.rows for section in sections(report) if section.key == key), ())


def up_but(port, name):
    return {"Links": {"up": [each.mac for each in node(name).spec.ports if each.name != port]}}


def test_what_needs_hands_comes_before_what_an_apply_would_fix():
    report = verified(*site(UNNAMED | NO_SECURE_BOOT, UNNAMED | NO_SECURE_BOOT))

    assert [row[:4] for row in rows(report)] == [
        ("both", "Secure Boot (secure-boot-off)", "off", "on"),
        ("both", "name of mgmt1, name of mgmt2 (port-name)", "Port1; Port2", "mgmt1; mgmt2"),
    ]
    assert 'message="Blocked Secure Boot' in junit(report)
    assert View(report).verdict.next_step.endswith("then run apply.")
    assert View(verified(*site(NO_SECURE_BOOT))).verdict.next_step.endswith("then run verify.")


def test_the_odd_node_comes_before_what_all_share():
    full = {"FreeSpace": {"gigabytes": 1}}
    report = verified(*site(NO_SECURE_BOOT, NO_SECURE_BOOT | full, NO_SECURE_BOOT))
    assert [row[0] for row in rows(report)] == ["n02", "all 3"]


@pytest.mark.parametrize("dead", [["n02"], ["n02", "n03"]], ids=["on a tie", "in the majority"])
def test_a_dead_link_is_one_row_that_names_the_port_and_spares_the_healthy_node(dead):
    report = verified(*site({}, *(up_but("mgmt2", name) for name in dead)))

    ((nodes, check, _, _, fix), *others) = rows(report)
    assert (nodes.split(", ")[0], check) == ("n02", "link of mgmt2 (no-link; causes ports-differ)")
    assert "mgmt2" in fix and "unused" not in junit(report)
    assert "n01" not in str(others) and report.nodes[0].ready


@pytest.mark.parametrize("slow", [PAIR[1:], PAIR])
def test_a_slow_link_is_one_row_that_names_the_port(slow):
    def storage(name, **state):
        spec = node(name).spec
        intent = spec.intents[0].model_copy(update={"name": "storage", "traffic": ("storage",), "adapters": PAIR})
        return node(name, strict=True, spec={"intents": (intent,)}, **state)

    report = verified(storage("n01"), storage("n02", able={port: {"mbps": 1000} for port in slow}))

    ((name, check, _, _, fix),) = [row for row in (*rows(report), *rows(report, "warnings")) if "speed" in row[1]]
    assert name == "n02" and check.startswith("speed of intent storage (slow-storage; causes ")
    assert fix.endswith(f"Too slow: {', '.join(slow)}.")


def test_a_peer_that_is_down_and_cannot_be_read_is_one_row_about_that_peer():
    found = {"id": "cluster node N02", "current": "Down", "reason": "Start it.", "code": "peer-down"}
    down = Item(step="Readiness", action="Blocked", severity="critical", **found)
    report = r.report(r.found("n01", down), r.found("n02", error="It is Disconnected"))

    detail = "It is Disconnected. Its cluster lists it as Down (peer-down). Start it."
    assert (rows(report, "attention"), rows(report)) == ((("n02", "Error", detail),), ())
    assert rows(r.report(r.found("n01", down)))[0][1] == "cluster node N02 (peer-down)"


def test_a_tie_is_one_row_that_names_the_port_in_question():
    ((nodes, _, now, _, fix),) = rows(verified(*site({}, up_but("prov1", "n02"))))

    assert nodes == "both" and now.startswith("n01: ") and "; n02: " in now
    assert fix.count("Cable the same ports") == 1
    assert "prov1 has a link" in fix.partition("On n02")[0] and "prov1 has no link" in fix.partition("On n02")[2]


def test_an_inbox_driver_explains_why_the_versions_differ():
    inbox = {"ports": {"mgmt2": {"driver": INBOX["driver"] | {"version": "1.0.0.0"}}}}
    (row,) = rows(verified(*site({}, inbox)))
    assert row[:2] == ("n02", "driver of mgmt2 (inbox-driver; causes mixed-drivers, drivers-differ)")


def test_a_disk_that_cannot_be_pooled_is_one_row_or_else_the_finding_names_it():
    three = disks(nvme=3)["disks"]
    nodes = site(
        {"Storage": {"disks": three}}, {"Storage": {"disks": [*three[:2], DISK | {"id": "x", "partitions": 1}]}}
    )

    whole = verified(*nodes, also=clear_storage.compare)
    ((name, check, _, _, fix),) = rows(whole, "blocked")
    assert (name, check, rows(whole)) == ("n02", "ClearStorage: disk x (causes disks-differ)", ())
    assert "disk x" in fix
    ((name, *_, fix),) = rows(verified(*nodes))
    assert name == "n02" and "disk x" in fix


def test_swapped_cables_are_one_row_with_the_weight_of_what_they_cause():
    heard = {"stor1": place("n01", "stor2") | {"vlans": [712]}, "stor2": place("n01", "stor1") | {"vlans": [711]}}
    swapped = cabled(**heard)
    across = (check.item(node, finding) for node, check, finding in readiness.cabling.findings([swapped]))
    report = r.report(r.found("n01", *across, *(item for item in readiness.compare(swapped) if item.caused_by)))

    (row,) = rows(report)
    assert row[1] == "cable of stor1, cable of stor2 (cables-swapped; causes switch-storage-vlan)"
    assert rows(report, "warnings") == ()


def test_a_finding_stands_alone_if_its_cause_is_accepted():
    cause = Item(step="Readiness", id="link", action="Info", severity="critical", accepted_because="Monday")
    symptom = Item(step="Readiness", id="ports", action="Blocked", severity="critical", caused_by=["link"])
    assert [row[1] for row in rows(r.report(r.found("n01", cause, symptom)))] == ["ports"]


def test_errors_come_before_restarts_and_a_node_that_only_waits_for_its_peer_says_so():
    driver = Item(step="Drivers", id="mgmt1", action="Change")
    differs = Item(step="Readiness", id="drivers across nodes", action="Blocked", code="drivers-differ")
    due = [{"system": "n02"}, {"service": "W32Time"}]
    nodes = r.found("n01", differs), r.found("n02", restart_required=due), r.found("n03", driver, error="No.")

    states = [row[:2] for row in rows(r.applied(*nodes), "attention")]
    assert states == [("n03", "Error"), ("n02", "Restart due"), ("n01", "Waits for others")]


def test_a_node_with_work_of_its_own_is_not_said_to_match_when_the_change_has_its_findings_id():
    tag = Item(step="Network", id="management VLAN", action="Change", current="no VLAN", desired="VLAN 711")
    finding = Item(step="Readiness", id=tag.id, action="Blocked", severity="critical", code="management-vlan")
    report = r.applied(r.found("n01", tag, finding))

    assert rows(report) == ()
    assert rows(report, "attention") == ()


def test_the_timeline_marks_only_what_went_wrong():
    def span(activity, minute, problem=None, minutes=1):
        started = r.START + timedelta(minutes=minute)
        return Span(activity=activity, started=started, ended=started + timedelta(minutes=minutes), problem=problem)

    healthy = span("read", 0, KEY_CAME_FIRST), span("apply", 1, CHECK_CAME_FIRST)
    restart = span("read", 3, "no result"), span("boot", 2, minutes=5)
    (lane,) = View(r.report(r.found("n01", timeline=(*healthy, *restart, span("read", 8, "no result"))))).lanes
    assert [bar.failed for bar in lane.bars] == [False, False, False, False, True]
