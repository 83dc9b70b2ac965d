"""Two commands on the same nodes: side by side with a record store each, or one after the other has died."""

import threading

import pytest

from shared.run.record import Outcome, Stage
from tests.support.rig import another_host, folder_rig, node_of, rig


def stop_before(lab, is_the_moment):
    """Gives an event that says that the host has stopped there, and one that lets it go on."""
    invoke, stopped, go_on = lab.host.engine.invoke, threading.Event(), threading.Event()

    def stopping(function, payload):
        if not go_on.is_set() and is_the_moment(function.name, payload):
            stopped.set()
            go_on.wait(90)
        return invoke(function, payload)

    lab.host.engine.invoke = stopping
    return stopped, go_on


def waits_for_boot(name, call):
    return name == "start_call" and call["waiting_for"] == "the new boot"


@pytest.mark.parametrize("first_lives", [True, False], ids=["it lives", "it has died"])
def test_a_run_with_another_store_gets_the_node_only_from_one_that_has_died(tmp_path, first_lives):
    hold = {} if first_lives else {"usual_call_seconds": 5}
    with folder_rig(settings=hold) as lab, another_host(lab, blob_endpoint=None, records_folder=tmp_path) as other:
        stopped, go_on = stop_before(lab, waits_for_boot)
        first, second = lab.at_gate(steps=["Hostname"]), other.at_gate(steps=["Time"])
        lab.answer(first)
        assert stopped.wait(120)
        other.answer(second)
        if first_lives:
            other.until(second.run_id, lambda status: "holds the node" in (status.nodes[0].waiting_for or ""))
            go_on.set()

        report = other.report(second.run_id)
        go_on.set()

        assert lab.report(first.run_id).outcome is Outcome.READY
        if first_lives:
            assert f"Run {first.run_id} was changing this node" in node_of(report).error
        assert (report.outcome is Outcome.READY, "w32tm" in lab.changes()) == (not first_lives, not first_lives)


def test_a_run_that_is_taken_up_is_left_alone_by_the_host_that_had_it():
    with rig() as lab, another_host(lab) as other:
        engine = lab.durable_client()
        stopped, go_on = stop_before(lab, waits_for_boot)
        run = lab.at_gate(steps=["Hostname"])
        assert not other.try_post(f"runs/{run.run_id}/resume")
        lab.answer(run)
        assert stopped.wait(120)
        lab.host.clients.locks.end_lease(run.run_id)
        taken_up, finish = stop_before(other, lambda name, _: name == "write_report")

        other.post(f"runs/{run.run_id}/resume")
        assert taken_up.wait(120)
        go_on.set()
        engine.wait_for_orchestration_completion(run.run_id, timeout=60)
        lab.host.fire_timers()

        assert lab.status(run.run_id).stage is Stage.VERIFY
        finish.set()
        report = other.report(run.run_id)
        assert (report.outcome, node_of(report).restarts) == (Outcome.READY, 1)
        assert lab.changes() == ["Rename-Computer", "shutdown"]


def test_a_run_is_not_taken_up_once_another_has_had_its_nodes():
    with folder_rig() as lab, another_host(lab) as other:
        run = lab.at_gate(steps=["Hostname"])
        lab.host.clients.locks.end_lease(run.run_id)
        other.answer(later := other.at_gate(steps=["Hostname"]), "reject")
        other.report(later.run_id)

        other.try_post(f"runs/{run.run_id}/resume")
        lab.host.fire_timers()

        assert (other.report(run.run_id).exit_code, lab.changes()) == (1, [])
