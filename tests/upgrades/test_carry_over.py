"""A run that an earlier version began goes on under today's code, from the record store."""

import json
from datetime import timedelta

from durabletask.internal import orchestrator_service_pb2 as engine

from cli.embedded.functions import triggered_by
from shared.activity import ORCHESTRATION_VERSION, SUPERSEDED
from shared.options.window import Window
from shared.run.record import Outcome, Stage
from tests.support.rig import node_of, rig
from tests.upgrades.record import FOLDER
from tests.upgrades.recordings import load, recordings, replay, restored, start_of

WAKE_UPS = ("taskCompleted", "timerFired", "subOrchestrationInstanceCompleted", "eventRaised")
EARLIER = f"*-v[!{ORCHESTRATION_VERSION}].json.gz"


def wake(lab, instance_id):
    """What it is woken by makes no difference, as the first test shows."""
    lab.raise_event(instance_id, "anything", None)


def carried_over(lab, run_id):
    """Wakes one of the run's nodes, whose end then wakes the run. Its other nodes are woken once the run has ended."""
    client, plan = lab.durable_client(), lab.plan_of(run_id)
    first, *others = (key for key in lab.histories() if key != run_id)
    wake(lab, first)
    client.wait_for_orchestration_completion(first, timeout=60)
    wake(lab, run_id)
    report = lab.report(run_id)

    calls = {name: len(machine.calls) for name, machine in lab.sandbox.machines.items()}
    for other in others:
        wake(lab, other)
        client.wait_for_orchestration_completion(other, timeout=60)
    assert calls == {name: len(machine.calls) for name, machine in lab.sandbox.machines.items()}
    assert (lab.plan_of(run_id), report.plan_digest) == (plan, plan.plan_digest)
    return report


@recordings(EARLIER)
def test_at_every_wake_up_the_worker_starts_an_earlier_orchestration_again(path):
    """Nothing documents that this works on a history that the code no longer matches."""
    woken = 0
    for instance_id, events in load(path)["histories"].items():
        for end in (index + 1 for index, event in enumerate(events) if event.WhichOneof("eventType") in WAKE_UPS):
            [action] = replay(instance_id, events[:end])
            again = action.completeOrchestration
            assert again.orchestrationStatus == engine.ORCHESTRATION_STATUS_CONTINUED_AS_NEW
            assert again.newVersion.value == json.loads(again.result.value)["version"] == ORCHESTRATION_VERSION
            woken += 1
    assert woken > 10


def test_a_host_that_ignores_the_new_version_does_not_start_it_for_ever():
    for instance_id, events in load(FOLDER / "window-v2.json.gz")["histories"].items():
        [action] = replay(instance_id, events[:2])
        start_of(events).input.value = action.completeOrchestration.result.value

        [action] = replay(instance_id, events[:2])

        is_run = "." not in instance_id
        ended = action.completeOrchestration.orchestrationStatus == engine.ORCHESTRATION_STATUS_COMPLETED
        assert action.scheduleTask.name == "open_run" if is_run else ended


def test_an_activity_that_an_earlier_version_asked_for_does_nothing():
    activities = {function.name: function for function in triggered_by("activity")}
    histories = load(FOLDER / "finished-v2.json.gz")["histories"].values()
    tasks = [event.taskScheduled for events in histories for event in events if event.HasField("taskScheduled")]

    assert tasks
    assert all(activities[task.name].handler(json.loads(task.input.value)) == SUPERSEDED for task in tasks)


@recordings("gate-*")
def test_a_run_that_waited_at_the_gate_keeps_its_plan_and_its_expiry(path, tmp_path):
    recording = load(path)
    with restored(recording, tmp_path, rig=rig) as lab:  # A deployed app has its records in Blob storage.
        lab.host.fire_timers()
        waiting = lab.status(recording["run_id"])
        instance = lab.host.engine.backend._instances[waiting.run_id]
        wake(lab, waiting.run_id)
        lab.until(waiting.run_id, lambda _: instance.version == ORCHESTRATION_VERSION)

        assert (waiting.stage, lab.machine().calls) == (Stage.GATE, [])
        report = lab.approve(waiting)
        assert (report.outcome, report.plan_digest) == (Outcome.READY, waiting.plan_digest)
        assert lab.status(waiting.run_id).expires_at == waiting.expires_at
        assert (lab.document()["computer_name"], lab.document()["boots"]) == ("n01", 1)


@recordings("window-*")
def test_nodes_that_were_held_for_a_window_are_changed_once_it_opens(path, tmp_path, monkeypatch):
    monkeypatch.setattr(Window, "opening", lambda _, now: (now, now + timedelta(hours=1)))
    recording = load(path)
    with restored(recording, tmp_path, with_engine=is_earlier(path)) as lab:
        # The recording was saved once both nodes slept, and one may only have been waiting for its rename.
        still_to_do = {
            name: [] if lab.document(name)["pending_name"] else ["Rename-Computer"] for name in ("n01", "n02")
        }
        assert [] in still_to_do.values()
        report = go_on(lab, recording, path)

        assert report.outcome is Outcome.READY
        for name, changes in still_to_do.items():
            assert (lab.changes(name), lab.document(name)["computer_name"]) == ([*changes, "shutdown"], name)


@recordings("drained-*")
def test_a_drained_member_is_finished_and_resumed(path, tmp_path):
    recording = load(path)
    with restored(recording, tmp_path, with_engine=is_earlier(path)) as lab:
        assert lab.document()["cluster"]["paused"]

        report = go_on(lab, recording, path)

        cluster = lab.document()["cluster"]
        assert (report.outcome, node_of(report).restarts) == (Outcome.READY, 1)
        assert (cluster["paused"], cluster["undrained_disruptions"], cluster["repair_reads_left"]) == (False, [], 0)
        assert "Suspend-ClusterNode" not in lab.changes()


@recordings("between-hooks-*")
def test_a_node_between_its_hooks_gets_the_second_and_not_the_first_again(path, tmp_path):
    recording = load(path)
    with restored(recording, tmp_path, with_engine=is_earlier(path)) as lab:
        report = go_on(lab, recording, path)

        assert (report.outcome, lab.changes()) == (Outcome.READY, [])
        assert (lab.machine().drive / "Windows/Temp/hooks.txt").read_text().splitlines() == ["before", "after ready"]
        assert [change.result for change in node_of(report).changes] == ["done"] * len(node_of(report).changes)


@recordings("during-a-call-*")
def test_a_change_that_was_under_way_is_asked_after_and_not_made_again(path, tmp_path):
    recording = load(path)
    with restored(recording, tmp_path, with_engine=is_earlier(path)) as lab:
        report = go_on(lab, recording, path)

        assert (report.outcome, lab.changes(), lab.changes("n02")) == (
            Outcome.READY,
            [],
            ["Rename-Computer", "shutdown"],
        )
        assert [(node.restarts, node.changes[0].result) for node in report.nodes] == [(1, "done")] * 2


def is_earlier(path):
    return path.match(EARLIER)


def go_on(lab, recording, path):
    """Today's own recordings stand for a command that has died, whose run another command takes up."""
    run_id = recording["run_id"]
    if is_earlier(path):
        return carried_over(lab, run_id)
    lab.host.clients.locks.end_lease(run_id)
    lab.post(f"runs/{run_id}/resume")
    return lab.report(run_id)
