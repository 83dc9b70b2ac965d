"""Waves, cluster members and maintenance windows."""

from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest

from shared.run.record import Outcome
from shared.scripts.assembly import definitions
from tests.support.rig import actions, node_of
from tests.support.virtual import replace_window, virtual_rig

TIME = {"steps": ["Time"]}
DRIVERS = {"steps": ["Drivers", "Sbe"]}


def test_a_wave_is_verified_before_the_next_and_failures_halt_the_rest():
    failing = {"faults": [{"cmdlet": "w32tm", "do": "throw", "times": "all"}]}
    with virtual_rig(nodes=4, n02=failing, n03=failing) as lab:
        report = lab.apply(**TIME, batch_size=1, max_failures=1)
        assert [node.never_touched for node in report.nodes] == [False, False, False, True]
        assert [lab.document(node.name)["time"]["type"] for node in report.nodes] == ["NTP", "NT5DS", "NT5DS", "NT5DS"]
        assert "halted" in report.error
        assert lab.machine("n01").calls[1]["ended"] <= lab.machine("n02").calls[1]["started"]


@pytest.fixture
def cluster():
    """Two members, each with the package and one old driver."""
    with virtual_rig(nodes=2, package=True) as lab:
        packages = lab.host.clients.packages
        package = packages.get(lab.options["sbe_sha256"])
        for name in ("n01", "n02"):
            (folder := lab.machine(name).drive / "SBE").mkdir()
            for file in package.files:
                with packages.open_file(package, file.name) as source:
                    (folder / file.name).write_bytes(source.read())
            newer = {
                port: {"driver": {"provider": "Fabrikam", "version": "99.0.0.0"}} for port in lab.document()["ports"]
            }
            older = {"stor1": {"driver": {"provider": "Fabrikam", "version": "1.0.0.0"}}}
            lab.machine(name).merge({"cluster_member": True, "ports": newer | older, "cluster": {"repair_reads": 2}})
        yield lab


def test_members_go_one_at_a_time_and_only_while_drained(cluster):
    waiting = cluster.at_gate(**DRIVERS, batch_size=10)
    cluster.answer(waiting)
    cluster.until(waiting.run_id, lambda _: "Suspend-ClusterNode" in cluster.changes("n02"))
    assert (cluster.changes()[-1], cluster.document()["cluster"]["repair_reads_left"]) == ("Resume-ClusterNode", 0)

    assert cluster.report(waiting.run_id).outcome is Outcome.READY
    for name in ("n01", "n02"):
        steps = [
            change
            for change in cluster.changes(name)
            if change.endswith("ClusterNode") or change in ("pnputil", "shutdown")
        ]
        assert steps == ["Suspend-ClusterNode", "pnputil", "shutdown", "Resume-ClusterNode"]
        state = cluster.document(name)["cluster"]
        assert (state["paused"], state["undrained_disruptions"], state["repair_reads_left"]) == (False, [], 0)


def test_any_failure_on_a_member_halts_the_rollout_and_a_later_run_resumes_it(cluster):
    for trouble in ({"other_members": ["Down"]}, {"other_members": ["Up"], "drain_fails": True}):
        cluster.machine("n01").merge({"cluster": trouble})
        report = cluster.apply(**DRIVERS)
        assert (node_of(report, "n02").never_touched, node_of(report).left_paused) == (True, False)
        assert (cluster.document()["boots"], "pnputil" in cluster.changes()) == (0, False)

    cluster.machine("n01").merge({"cluster": {"drain_fails": False}})
    cluster.fail("pnputil")
    node = node_of(cluster.apply(**DRIVERS))
    assert ("pnputil" in node.error, node.left_paused, cluster.document()["cluster"]["paused"]) == (True, False, False)

    cluster.fail("shutdown")
    report = cluster.apply(**DRIVERS)
    assert (node_of(report).left_paused, cluster.document()["cluster"]["paused"]) == (True, True)
    assert "Suspend-ClusterNode" not in cluster.changes("n02")

    assert cluster.apply(steps=["Sbe"], nodes=["n01"]).outcome is Outcome.READY
    assert not cluster.document()["cluster"]["paused"]


def test_a_drained_member_is_left_running_if_another_has_gone_down_since(cluster):
    cluster.fail("shutdown")
    assert node_of(cluster.apply(**DRIVERS)).left_paused
    cluster.machine().merge({"cluster": {"other_members": ["Down"]}})
    assert "member peer1 is Down" in node_of(cluster.apply(**DRIVERS)).error
    assert cluster.document()["boots"] == 0


def test_a_cancel_during_the_paged_reply_to_a_drain_leaves_nobody_paused(cluster, monkeypatch):
    monkeypatch.setattr(cluster.host.clients.arc, "page_size", 700)
    waiting = cluster.at_gate(**DRIVERS, nodes=["n01"])
    cluster.answer(waiting)
    cluster.until(waiting.run_id, lambda status: any(node.paused for node in status.nodes))
    cluster.until(waiting.run_id, lambda _: "Suspend-ClusterNode" in cluster.changes())
    cluster.post(f"runs/{waiting.run_id}/cancel")
    node = node_of(cluster.report(waiting.run_id))
    assert (node.left_paused, cluster.document()["cluster"]["paused"]) == (False, False)


def test_a_member_that_drifts_once_it_is_drained_goes_back_into_service(cluster, monkeypatch):
    arc = cluster.host.clients.arc
    start = arc.start

    def lose_the_package_once_paused(target, command):
        if cluster.document()["cluster"]["paused"]:
            for file in (cluster.machine().drive / "SBE").glob("*.xml"):
                file.unlink()
        return start(target, command)

    monkeypatch.setattr(arc, "start", lose_the_package_once_paused)
    node = node_of(cluster.apply(**DRIVERS, nodes=["n01"]))
    assert (node.drifted, node.left_paused, cluster.document()["cluster"]["paused"]) == (True, False, False)
    assert "pnputil" not in cluster.changes()


def test_a_process_that_must_restart_is_reported_while_it_lives_and_costs_no_reboot():
    with virtual_rig(n01={"machine": {"processes": {"4711": "monitor"}}}) as lab:
        asking = lab.machine().run(
            "ask", definitions(["Request-Restart"]) + "\nRequest-Restart Process 4711:monitor", {}
        )
        assert asking.exit_code == 0, asking.error
        report = lab.apply(**TIME)
        assert (report.exit_code, lab.document()["boots"]) == (1, 0)
        assert [restart.model_dump() for restart in report.restart_required] == [
            {"process": {"name": "monitor", "id": 4711}}
        ]
        lab.machine().merge({"processes": {"4711": None}})
        assert lab.run("verify", **TIME).outcome is Outcome.READY


def test_a_member_keeps_its_name_addresses_and_time_source():
    with virtual_rig(n01={"machine": {"cluster_member": True}}) as lab:
        items = node_of(lab.apply(steps=["Network", "Time", "Hostname"])).items
        assert ("Blocked" in actions(items, "Network"), actions(items, "Hostname")) == (True, {"Blocked"})
        machine = lab.document()
        assert (machine["ports"]["mgmt1"]["dhcp"], machine["pending_name"], machine["time"]["type"]) == (
            True,
            None,
            "NT5DS",
        )


def far_window():
    opens = datetime.now(UTC) + timedelta(hours=6)
    return f"{opens:%H:%M}-{opens + timedelta(hours=1):%H:%M} UTC"


def is_held(status):
    return any(node.held_until for node in status.nodes)


def test_a_closed_window_holds_the_restart_until_a_cancel():
    with virtual_rig() as lab:
        waiting = lab.at_gate(steps=["Hostname"], window=far_window())
        lab.answer(waiting)
        [node] = lab.until(waiting.run_id, is_held).nodes
        assert timedelta(hours=5) < node.held_until - lab.now <= timedelta(hours=6)
        lab.post(f"runs/{waiting.run_id}/cancel")
        assert lab.report(waiting.run_id).outcome is Outcome.CANCELLED
        assert (lab.document()["pending_name"], lab.document()["boots"]) == ("n01", 0)


def test_the_node_is_confirmed_again_when_the_window_opens():
    settled = {"machine": {"time": {"type": "NTP", "peers": "ntp1.example.com ntp2.example.com"}}}
    with virtual_rig(n01=settled) as lab:
        waiting = lab.at_gate(steps=["Network", "Time"], window=far_window())
        lab.answer(waiting)
        lab.until(waiting.run_id, is_held)
        lab.machine().merge({"time": {"type": "NT5DS"}})
        node = node_of(lab.report(waiting.run_id))
        assert (node.drifted, lab.changes()) == (True, [])
        assert ("hold", "apply") in pairwise(span.activity for span in node.timeline)


def test_a_node_restarts_in_the_window_and_not_before():
    with virtual_rig() as lab:
        waiting = lab.at_gate(steps=["Hostname"], window=far_window())
        lab.answer(waiting)
        [held] = lab.until(waiting.run_id, is_held).nodes
        lab.until(waiting.run_id, lambda _: "shutdown" in lab.changes())
        assert held.held_until <= lab.now < held.held_until + timedelta(hours=1)
        assert (lab.report(waiting.run_id).outcome, lab.document()["boots"]) == (Outcome.READY, 1)


def test_a_script_that_arrives_after_the_window_has_closed_waits_for_the_next(monkeypatch):
    openings = iter([(0, 0.01), (600, 3600)])
    replace_window(monkeypatch, lambda _, now: tuple(now + timedelta(seconds=s) for s in next(openings)))
    with virtual_rig() as lab:
        waiting = lab.at_gate(steps=["Network", "Dns"], window=far_window())
        lab.answer(waiting)
        lab.until(waiting.run_id, is_held)
        assert (len(lab.machine().calls), lab.changes()) == (2, [])

        node = node_of(lab.report(waiting.run_id))
        assert (node.ready, [span.activity for span in node.timeline].count("hold")) == (True, 1)
