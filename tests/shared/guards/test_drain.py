import pytest

from sandbox.lab import CmdletFault
from shared.facts.cluster import CLUSTER_HEALTH, MEMBERSHIP
from shared.items import Action
from shared.scripts.protocol import Status
from shared.work.tasks import DRAIN, RESUME
from tests.support.bench import task

drain, resume = task(DRAIN.function), task(RESUME.function)


@pytest.fixture
def member(bench):
    return lambda faults=(), **cluster: bench(machine={"cluster_member": True, "cluster": cluster}, faults=faults)


def health(b):
    return b.node.fact(CLUSTER_HEALTH)


def test_an_old_pool_does_not_make_a_member(bench):
    b = bench(machine={"pools": {"old": {}}, "disks": {"data1": {"pool": "old"}}})
    b.plan()
    assert not b.node.fact(MEMBERSHIP).member
    assert health(b).state is None


@pytest.mark.parametrize("cluster", [{"service_stopped": True}, {"start_seconds": 10**6}])
def test_a_member_is_one_while_its_service_is_not_running(member, cluster):
    b = member(**cluster)
    b.plan()
    assert b.node.fact(MEMBERSHIP).member
    assert [(item.action, item.current) for item in b.items] == [(Action.BLOCKED, "Down")]


def test_a_member_that_someone_else_paused_is_said_to_be(member):
    (item,) = member(paused=True, drain="Completed").plan()
    assert (item.action, "is paused" in item.reason) == (Action.INFO, True)


def test_drain_restart_resume_and_repair(member):
    b = member(start_seconds=40, repair_reads=2)
    assert b.apply([drain, drain]).status is Status.DONE
    assert b.changes == ["Suspend-ClusterNode"]
    assert (health(b).state, health(b).drained_by_us) == ("Paused", True)

    b.restart()
    assert b.apply([resume, resume]).status is Status.DONE
    assert (health(b).state, health(b).drained_by_us) == ("Up", False)
    assert health(b).storage_problems == ("storage job Repair is Running",)
    b.plan()
    b.plan()
    assert health(b).storage_problems == ()
    assert b.document["cluster"]["undrained_disruptions"] == []


def test_the_machine_notices_a_restart_without_a_drain(member):
    b = member()
    b.restart()
    assert b.document["cluster"]["undrained_disruptions"] == ["restart"]


@pytest.mark.parametrize(
    ("cluster", "says"),
    [
        ({"other_members": ["Up", "Down"]}, "peer2 is Down"),
        ({"other_members": ["Paused"]}, "peer1 is Paused"),
        ({"other_members": []}, "only member"),
        ({"storage_unhealthy": True}, "is Failed"),
        ({"repair_reads_left": 9}, "Repair is Running"),
        ({"paused": True}, "not by our doing"),
    ],
)
def test_no_drain_unless_the_cluster_can_spare_the_node(member, cluster, says):
    b = member(**cluster)
    assert says in b.apply([drain]).results[0].error
    assert b.changes == []
    assert not health(b).drained_by_us


def test_a_failed_drain_puts_the_node_back(member):
    b = member(drain_fails=True)
    assert "back in service" in b.apply([drain]).results[0].error
    assert not b.document["cluster"]["paused"]
    assert not health(b).drained_by_us


def test_a_node_left_paused_says_so(member):
    b = member(drain_fails=True, faults=[{"cmdlet": "Resume-ClusterNode", "do": "throw"}])
    assert "left paused" in b.apply([drain]).results[0].error
    assert (health(b).state, health(b).drained_by_us) == ("Paused", True)


def test_an_unfinished_drain_of_ours_is_finished(member):
    b = member()
    b.apply([drain])
    b.machine.merge({"cluster": {"drain": "InProgress"}})
    assert b.apply([drain]).status is Status.DONE
    assert b.document["cluster"]["drain"] == "Completed"


def test_a_later_pause_by_someone_else_is_not_ours_to_end(member):
    b = member()
    b.apply([drain])
    b.machine.merge({"cluster": {"paused": False, "drain": "NotInitiated"}})
    b.plan()
    b.machine.merge({"cluster": {"paused": True}})
    b.apply([resume])
    assert not health(b).drained_by_us
    assert b.document["cluster"]["paused"]


def test_a_node_that_never_rejoins_stays_ours_to_resume(member):
    b = member()
    b.apply([drain])
    b.machine.merge({"cluster": {"service_stopped": True}})
    assert "not rejoined" in b.apply([resume]).results[0].error
    assert health(b).drained_by_us


def test_a_cluster_that_does_not_answer_yet_does_not_hide_our_drain(member):
    b = member()
    b.apply([drain])
    b.machine.add_fault(CmdletFault(cmdlet="Get-ClusterNode", do="throw", times=3))
    b.plan()
    assert health(b).drained_by_us
    assert b.apply([resume]).status is Status.DONE
    assert not b.document["cluster"]["paused"]
