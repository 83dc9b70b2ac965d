from datetime import timedelta

import pytest

from shared.facts.node import Target
from shared.items import Action, Item
from shared.options import Mode, RunOptions
from shared.report.building.node_records import NodeRecords
from shared.report.building.reports import build_plan
from shared.report.formats.approval_notice import approval_notice
from shared.report.formats.junit import junit
from shared.report.formats.markdown import markdown
from shared.report.formats.page import page
from shared.report.judging.consequences import Effect, consequences
from shared.report.judging.verdict import verdict
from shared.report.wording.sections import sections
from shared.report.wording.view import View
from shared.run.reading import Reading
from shared.run.record import Run, Stage
from shared.run.state import Assessment, NodeState, StageResult
from shared.scripts.protocol import Reply
from tests.support import reports as r
from tests.support.sites import site_spec

WINDOW = "Sat,Sun 22:00-04:00 Europe/Berlin"
DRIVER = Item(step="Drivers", id="mgmt1", action="Change", desired="25.1", restarts=True, disruptive=True)
PASSWORD = Item(step="LocalAdmin", id="password", action="Change", current="differs", desired="the secret")
PACKAGE = Item(step="Sbe", id="a.zip", action="Change", current="absent", desired="present")
STATIC = r.ADDRESS.model_copy(
    update={
        "desired": "static 192.0.2.11/24, gateway 192.0.2.1",
        "reason": "With the DNS servers 192.0.2.4.",
    }
)


def later(item, reason="Waits."):
    return item.withheld(Action.SKIPPED, reason)


def said(plan):
    return {each.effect: each.text for each in consequences(plan)}


def rows(report, key):
    return next(section.rows for section in sections(report) if section.key == key)


def member(name, *items, left_paused=False, **health):
    facts = {"ClusterHealth": {"state": "Up", "peers": {"other": "Up"}} | health}
    return r.found(name, *items, cluster_member=True, left_paused=left_paused, facts=facts)


def test_the_weightiest_comes_first_and_names_its_nodes():
    plan = r.plan(r.found("n01", r.DNS, PASSWORD, r.rename("n01")), r.found("n02", STATIC), r.found("n03", r.WIPE))

    assert [(each.effect, each.nodes) for each in consequences(plan)] == [
        (Effect.DESTROYS, ("n03",)),
        (Effect.READDRESSES, ("n02",)),
        (Effect.RESTARTS, ("n01",)),
        (Effect.DISRUPTS, ("n02",)),
        (Effect.ACCESS, ("n01",)),
    ]
    assert "n02 gets static 192.0.2.11/24." in said(plan)[Effect.READDRESSES]
    assert consequences(r.plan(r.found("n01", r.TIME))) == ()


def test_one_restart_among_sixteen_is_named_and_wipes_count_nodes_apart_from_disks():
    disks = [r.WIPE.model_copy(update={"id": name}) for name in ("pool p", "virtual disk v", "disk a", "disk b")]
    own = {"n03": [r.rename("n03")], "n09": disks}
    nodes = [r.found(name, r.DNS, *own.get(name, ())) for name in (f"n{number:02}" for number in range(1, 17))]
    plan = r.plan(*nodes, expected={"minutes": 25, "restarts": 1})

    assert verdict(plan).headline == (
        "21 changes planned on all 16 nodes. DESTROYS DATA on n09. Restarts n03. Expect about 25 minutes."
    )
    assert "1 pool, 1 virtual disk and 2 disks" in said(plan)[Effect.DESTROYS]


def test_a_wipe_names_every_node_even_where_other_sentences_count_them():
    names = [f"rack-{letter}-node-{letter}" for letter in "abcdefghijklmnop"]
    plan = r.plan(*(r.found(it, r.WIPE, r.rename(it)) for it in names), expected={"minutes": 45, "restarts": 2})
    in_part = r.plan(*plan.nodes, r.found("n17", error="Disconnected"))

    assert f"DESTROYS DATA on {', '.join(names)}. Restarts all 16 nodes, once or twice each." in verdict(plan).headline
    assert verdict(in_part).next_step.endswith(f"and WIPES {', '.join(names)}.")


def test_the_nodes_of_a_limited_run_do_not_pass_for_all():
    plan = r.plan(*(r.found(it, r.rename(it)) for it in ("n01", "n02")), options={"nodes": ["n01", "n02"]})
    assert said(plan)[Effect.RESTARTS].startswith("Restarts n01, n02.")


@pytest.mark.parametrize(
    ("stored", "shown"), [("GPT with 1 partition(s)", "GPT with 1 partition"), ("p: 2 disk(s); v", "p: 2 disks; v")]
)
def test_what_a_disk_holds_is_counted_in_plain_words(stored, shown):
    plan = r.plan(r.found("n01", r.WIPE.model_copy(update={"current": stored})))

    assert rows(plan, "wipes")[0][2] == shown
    assert not any("(s)" in text for text in (markdown(plan), junit(plan)))


def test_under_no_restart_the_restart_is_the_readers():
    plan = r.plan(r.found("n01", r.rename("n01")), options={"no_restart": True})

    assert "The restart of n01 is left to you" in verdict(plan).headline
    assert rows(plan, "changes")[0][-1] == "restart left to you"


def test_a_node_that_a_guard_blocks_is_promised_no_restart():
    guard = Item(step="Node", id="rename", action="Blocked")
    plan = r.plan(r.found("n01", guard, restart_required=[{"system": "n01"}]))
    assert said(plan)[Effect.RESTARTS] == "No node is restarted."


def test_members_are_marked_and_drained_one_at_a_time():
    plan = r.plan(member("n01", DRIVER), member("n02", DRIVER))

    assert "The cluster is in service, and both nodes are drained one at a time." in verdict(plan).headline
    assert [row.nodes for row in View(plan).grid] == ["n01 (member)", "n02 (member)"]
    assert rows(plan, "changes")[0][-1] == "drain, restart, disruptive"


@pytest.mark.parametrize(
    ("health", "cause"),
    [
        ({"storage_problems": ["shared volume Cluster Disk 1 is Failed"]}, "shared volume Cluster Disk 1 is Failed"),
        ({"storage_problems": ["storage job Repair is Running"]}, "storage job Repair is Running"),
        ({"peers": {"N02": "Down"}}, "member n02 is Down"),
        ({"state": "Paused"}, "member n01 is Paused"),
        ({"peers": {}}, "the cluster has no other member"),
    ],
)
def test_a_drain_that_will_be_refused_comes_first_and_no_restart_is_promised(health, cause):
    plan = r.plan(member("n01", DRIVER, **health), expected={"minutes": 25, "restarts": 1}, mode="apply")

    assert verdict(plan).headline.startswith(f"The drain of n01 will be refused, because {cause}")
    assert (verdict(plan).answer, list(said(plan))) == ("No", [Effect.DRAIN_REFUSED, Effect.CLUSTER])
    assert rows(plan, "changes")[0][-1] == "not made while the drain is refused"


def test_a_sick_cluster_refuses_nothing_that_needs_no_drain():
    plan = r.plan(member("n01", PASSWORD, peers={"n02": "Down"}))
    assert Effect.DRAIN_REFUSED not in said(plan)
    assert "no need of a drain" in said(plan)[Effect.CLUSTER]


def test_our_own_pause_is_no_reason_for_a_refusal():
    degraded = ["volume v is Warning (Incomplete)"]
    paused = member("n01", DRIVER, left_paused=True, state="Paused", storage_problems=degraded)
    plan = r.plan(paused, member("n02", DRIVER, peers={"n01": "Paused"}, storage_problems=degraded))

    assert Effect.DRAIN_REFUSED not in said(plan)
    assert "An earlier run left n01 paused" in said(plan)[Effect.CLUSTER]


def test_the_gate_says_that_approving_wipes_the_nodes_that_were_read():
    plan = r.plan(r.found("n01", r.WIPE), r.found("n02", error="Disconnected"), r.found("n03", r.DNS), mode="apply")

    assert verdict(plan).next_step.endswith("Approving now still changes n01, n03, and WIPES n01.")
    assert said(plan)[Effect.LEFT_OUT].startswith("Nothing is done on n02")


def test_a_change_shows_all_that_it_sets_and_why_it_waits():
    plan = r.plan(r.found("n01", STATIC, later(r.WIPE, "The management port is Blocked.")))

    assert "DNS servers 192.0.2.4" in rows(plan, "changes")[0][3]
    assert rows(plan, "wipes")[0][-1] == "DESTROY, later. The management port is Blocked."
    assert "withheld for now, but the approval covers it" in said(plan)[Effect.DESTROYS]


def test_every_format_says_it():
    plan = r.plan(member("n01", DRIVER), member("n02", DRIVER), mode="apply")
    notice = approval_notice(plan, r.START, ("approver@example.com",), "https://app.example.com/api")
    for text in (page(plan), markdown(plan), junit(plan), notice.html, notice.card.text):
        assert all(each.text in text for each in consequences(plan))


def built(*nodes, now=r.START, found=None, **options):
    """A plan as the app builds it, from each node's items."""
    site, options = site_spec(len(nodes)), RunOptions(window=WINDOW, steps=("Drivers",), **options)

    def records(spec, items):
        due = [item for item in items if item.action is Action.CHANGE and item != PACKAGE]
        assessment = Assessment(
            reading_id="a",
            boot="b",
            changes=bool(due),
            disruptive=any(item.disruptive for item in due),
            may_restart=any(item.restarts for item in items),
            delivery=PACKAGE in items,
            **found or {},
        )
        reading = Reading.model_construct(reply=Reply.model_construct(facts={}), items=tuple(items))
        stages = {Stage.PLAN: StageResult(state=NodeState(assessment=assessment, needs_read=False))}
        return NodeRecords(Target(spec=spec, options=options), stages, reading)

    run = Run(run_id="r", site="lab", mode=Mode.APPLY, options=options, requested_by=r.REQUESTER, requested_at=now)
    return build_plan(run, site, list(map(records, site.nodes, nodes)), now)


def test_a_window_does_not_hold_back_a_wipe_or_a_password_and_the_plan_says_so():
    plan = built([r.rename("n01"), PASSWORD, r.WIPE])

    assert said(plan)[Effect.AT_ONCE] == "On approval, whatever the time: Hostname, the password and THE WIPE on n01."
    assert said(plan)[Effect.WAITS].endswith("next opens on Sat 2026-11-07 22:00 CET. What waits: the restart on n01.")
    assert "DESTROYS DATA on n01, without waiting for the window." in verdict(plan).headline


WINRM_COPY = {"delivery_is_copied": True, "delivery_waits": True}
WHEN_THE_WIPE_RUNS = {
    "in a pass that interrupts traffic": ([[r.ADDRESS, r.WIPE]], {}, False),
    "behind a package whose driver joins its pass": ([[later(DRIVER), r.WIPE, PACKAGE]], {}, False),
    "ahead of a package that comes last": ([[later(DRIVER), r.WIPE, PACKAGE]], {"no_sbe_first": True}, True),
    "ahead of a copy that needs the first pass": ([[later(DRIVER), r.WIPE, PACKAGE]], {"found": WINRM_COPY}, True),
    "behind a hook": ([[r.rename("n01"), r.WIPE]], {"before_change": "exit 0"}, False),
    "beside a node that waits": ([[r.ADDRESS], [r.WIPE]], {}, True),
    "in a wave behind a node that waits": ([[r.ADDRESS], [r.WIPE]], {"batch_size": 1}, False),
}


@pytest.mark.parametrize(("nodes", "options", "at_once"), WHEN_THE_WIPE_RUNS.values(), ids=WHEN_THE_WIPE_RUNS)
def test_what_waits_is_what_the_loop_holds_back(nodes, options, at_once):
    plan = built(*nodes, **options)

    assert ("THE WIPE" in said(plan)[Effect.AT_ONCE], "THE WIPE" in said(plan)[Effect.WAITS]) == (at_once, not at_once)
    assert f"DESTROYS DATA, {'at once' if at_once else 'in the window'}" in [row[-1] for row in rows(plan, "changes")]


def test_a_member_that_we_left_paused_is_said_to_be_resumed_outside_the_window():
    paused = member("n01", DRIVER, left_paused=True, state="Paused").model_copy(update={"ahead_of_window": ()})
    plan = r.plan(paused, options={"window": WINDOW})
    assert said(plan)[Effect.AT_ONCE] == "On approval, whatever the time: the end of the pause on n01."


def test_an_open_window_is_said_to_be_open():
    plan = built([r.ADDRESS], now=r.START + timedelta(hours=13))
    assert "is open until Sun 2026-11-08 04:00 CET" in verdict(plan).headline


def test_an_earlier_releases_plan_does_not_claim_that_a_wipe_waits():
    plan = r.plan(r.found("n01", r.WIPE), options={"window": WINDOW})
    assert "runs at once, even one that wipes" in said(plan)[Effect.WAITS]
