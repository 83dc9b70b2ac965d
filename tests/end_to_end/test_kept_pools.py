from shared.run.record import Outcome
from tests.support.rig import node_of
from tests.support.virtual import virtual_rig

POOLED = {"pool": "SU1_Pool", "partition_style": "GPT"}
REIMAGED = {"pools": {"SU1_Pool": {"virtual_disks": ["UserStorage_1"]}}, "disks": {"data1": POOLED, "data2": POOLED}}
WIPING = {"steps": ["ClearStorage"], "clear_storage": True}


def test_a_cluster_that_appears_at_the_gate_keeps_its_pool_until_it_is_deleted():
    with virtual_rig(n01={"machine": REIMAGED}) as lab:
        waiting = lab.at_gate(**WIPING)
        lab.sandbox.clusters.state = "present"
        report = lab.approve(waiting)
        node = node_of(report)
        assert (report.outcome, node.error, lab.changes()) == (Outcome.NOT_READY, None, [])
        assert {change.result for change in node.changes} == {"not_tried"}
        assert all("Azure still has the cluster lab" in item.reason for item in node.items)

        lab.sandbox.clusters.state = "absent"
        assert (lab.apply(**WIPING).outcome, lab.document()["pools"]) == (Outcome.READY, {})


def test_a_deployment_that_begins_at_the_gate_stops_the_changes_to_its_peers():
    with virtual_rig(nodes=2) as lab:
        waiting = lab.at_gate(steps=["Hostname"])
        lab.machine().merge({"deployment_started": True})
        report = lab.approve(waiting)
        assert (report.outcome, lab.changes("n01"), lab.changes("n02")) == (Outcome.NOT_READY, [], [])
        assert [(node.error, [item.id for item in node.items]) for node in report.nodes] == [(None, ["deployment"])] * 2
