"""One run per node, and a report however the run ends."""

from datetime import timedelta

from activities import runs
from shared.clients.records.locks import Locks
from shared.report.judging.verdict import verdict
from shared.run.record import Answer, Cancellation, Decision, Outcome, Stage
from tests.support.rig import OPERATOR, another_host, folder_rig, node_of, rig
from tests.support.virtual import virtual_rig

TIME = {"steps": ["Time"]}


def test_a_second_host_on_the_same_store_is_refused_but_may_plan():
    with rig() as lab, another_host(lab) as other:
        waiting = lab.at_gate(**TIME)
        refused = other.apply(**TIME)
        assert (refused.exit_code, waiting.run_id in refused.error) == (1, True)
        assert other.run("plan", **TIME).exit_code == 0
        assert ([run.run_id for run in lab.host.own_runs()], other.host.own_runs()) == ([waiting.run_id], [])
        assert lab.changes() == []

        assert lab.approve(waiting).outcome is Outcome.READY
        assert other.apply(**TIME).outcome is Outcome.READY


def test_a_lease_is_renewed_at_the_gate_and_history_does_not_grow():
    with folder_rig() as lab:
        waiting = lab.asleep_at_gate(**TIME)
        [first] = lab.host.clients.locks.lease_listing().found.values()
        events = len(lab.histories()[waiting.run_id])
        lab.host.fire_timers()
        assert lab.host.clients.locks.lease_listing().found[first.run_id].expires_at > first.expires_at
        assert len(lab.histories()[waiting.run_id]) == events


def test_a_run_whose_host_died_halfway_is_finished_by_the_next_and_reported_by_upkeep():
    with rig(n01={"faults": [{"call": 2, "do": "lost_result"}]}) as lab:
        with another_host(lab) as first:
            waiting = first.at_gate(steps=["Hostname"])
            first.answer(waiting)
            first.until(waiting.run_id, lambda _: "Rename-Computer" in lab.changes())
        lab.host.fire_timers()
        assert waiting.run_id in lab.apply(steps=["Hostname"]).error

        Locks(lab.host.clients.store, lease_seconds=-2 * 3600).renew(waiting.run_id, 1)
        assert lab.apply(steps=["Hostname"]).outcome is Outcome.READY
        assert (lab.document()["computer_name"], lab.changes().count("Rename-Computer")) == ("n01", 1)

        lab.host.fire_timers()
        node = node_of(lab.report(waiting.run_id))
        assert (node.never_touched, "may be partly changed" in node.error) == (False, True)


def test_a_run_that_has_lost_its_lock_changes_nothing():
    with virtual_rig() as lab:
        waiting, locks = lab.at_gate(**TIME), lab.host.clients.locks
        machines = [lab.host.clients.records.definition(waiting.run_id).site.nodes[0].arc]
        locks.release(waiting.run_id, machines)
        locks.acquire("another", machines)
        assert "another run has taken it" in node_of(lab.approve(waiting)).error
        assert lab.changes() == []
        assert locks.holds("another", machines[0])


def test_a_cancel_lets_the_running_script_end_and_starts_no_other():
    with virtual_rig(n01={"faults": [{"call": 2, "do": "unknown", "polls": 5}]}) as lab:
        waiting = lab.at_gate(steps=["Hostname"])
        lab.answer(waiting)
        lab.until(waiting.run_id, lambda _: "Rename-Computer" in lab.changes())
        lab.post(f"runs/{waiting.run_id}/cancel")

        report = lab.report(waiting.run_id)
        assert (report.outcome, report.exit_code) == (Outcome.CANCELLED, 1)
        assert ("told to restart" in node_of(report).error, len(lab.machine().calls)) == (True, 2)
        assert lab.host.clients.locks.lease_listing().found == {}


def test_a_cancel_during_the_paged_reply_to_a_wipe_still_reports_the_wipe(monkeypatch):
    with virtual_rig(n01={"machine": {"disks": {"data1": {"partition_style": "GPT"}}}}) as lab:
        waiting = lab.at_gate(steps=["ClearStorage"], clear_storage=True)
        arc = lab.host.clients.arc
        start = arc.start

        def cancel_once_sent(target, command):
            lab.host.clients.records.request_cancel(waiting.run_id, Cancellation(by=OPERATOR))
            return start(target, command)

        monkeypatch.setattr(arc, "page_size", 300)
        monkeypatch.setattr(arc, "start", cancel_once_sent)
        report = lab.approve(waiting)
        assert (report.outcome, lab.document()["disks"]["data1"]["partition_style"]) == (Outcome.CANCELLED, "RAW")
        assert [change.result for change in node_of(report).changes] == ["done"]
        assert f"by {OPERATOR.name}. By then it had made 1 of 1 change. It DESTROYED DATA" in verdict(report).headline
        assert [span.activity for span in node_of(report).timeline][-1] == "read"


def test_a_cancel_that_comes_before_the_script_means_no_restart():
    with virtual_rig() as lab:
        waiting = lab.at_gate(steps=["Hostname"])
        lab.host.clients.records.request_cancel(waiting.run_id)
        answer = Decision(answer=Answer.APPROVE, plan_digest=waiting.plan_digest, at=waiting.requested_at, by=OPERATOR)
        lab.host.clients.records.decide(waiting.run_id, answer)
        lab.host.fire_timers()
        assert (lab.report(waiting.run_id).outcome, lab.changes()) == (Outcome.CANCELLED, [])


def test_a_run_at_the_gate_is_not_counted_among_those_that_poll():
    def polling(lab):
        return Locks(lab.host.clients.store, lease_seconds=60).fleet_size(with_waiting=False)

    with virtual_rig(n01={"faults": [{"call": 2, "do": "never_runs"}]}) as lab:
        waiting = lab.at_gate(**TIME)
        lab.host.fire_timers()
        assert polling(lab) == 0
        lab.answer(waiting)
        lab.until(waiting.run_id, lambda status: status.nodes[0].stage is Stage.APPLY)
        assert polling(lab) == 1


def test_a_cancel_does_not_wait_for_a_read():
    with virtual_rig(n01={"faults": [{"call": "all", "do": "never_runs"}]}) as lab:
        run_id = lab.start()
        lab.until(run_id, lambda status: status.nodes)
        lab.post(f"runs/{run_id}/cancel")
        asked, report = lab.now, lab.report(run_id)
        assert (report.outcome, report.exit_code) == (Outcome.CANCELLED, 1)
        assert lab.now - asked <= timedelta(minutes=2)


def test_an_unexpected_exception_ends_in_a_report_and_free_locks(monkeypatch):
    def broken(*_):
        raise ZeroDivisionError("a fault of our own")

    with virtual_rig() as lab:
        with monkeypatch.context() as patch:
            patch.setattr(runs, "plan_waves", broken)
            report = lab.apply(**TIME)
        assert (report.exit_code, "a fault of our own" in report.error) == (1, True)
        assert lab.at_gate(**TIME).stage is Stage.GATE


def test_an_orchestration_that_is_terminated_gets_its_report_from_upkeep():
    with folder_rig() as lab:
        waiting, engine = lab.at_gate(**TIME), lab.durable_client()
        engine.terminate_orchestration(waiting.run_id)
        engine.wait_for_orchestration_completion(waiting.run_id, timeout=60)
        lab.host.fire_timers()
        assert "terminated" in lab.report(waiting.run_id).error
        assert lab.at_gate(**TIME).stage is Stage.GATE
