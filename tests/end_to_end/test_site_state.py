"""The site's say in a plan and in the changes that follow, from stored readings and without any node."""

from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from activities.requests import request_and_script
from activities.runs import enter_stage, write_plan
from activities.site import note_signs, target_checked_again
from sandbox.lab import READ_CLUSTERS, READ_DEPLOYMENTS
from shared.activity import Call, RunRef, StageChange
from shared.clients import Clients
from shared.clients.records.runs import new_run_id
from shared.facts.site import SiteState
from shared.loop.phases import Pass
from shared.options import RunOptions
from shared.plan.assess import compared, judge
from shared.run.reading import Reading
from shared.run.record import Person, Run, Stage
from shared.run.state import NodeState, StageResult
from shared.run.timeline import Work
from shared.scripts.protocol import Reply
from shared.spec.selection import select
from tests.support.azure import simulated_azure
from tests.support.bench import node_from
from tests.support.ports import ports_fact
from tests.support.sites import site_spec

DISK = {"id": "a", "model": "Contoso NVMe", "bus": "NVMe", "size_gb": 3840, "pool": "p", "cannot_pool": "In a Pool"}
REIMAGED = {"disks": [DISK], "pools": [{"id": "p", "name": "SU1_Pool"}]}
WIPES = {"Remove-LeftoverPool", "Clear-LeftoverDisk"}


class StoredRun:
    """An applying run whose nodes have been read. Each holds a pool and has the wrong name."""

    def __init__(self, clients, site, memberships=(), alone=None):
        self.clients, self.records, now = clients, clients.records, datetime.now(UTC)
        self.id, options = new_run_id(), RunOptions(steps=["Hostname", "ClearStorage"], clear_storage=True)
        who = {"requested_by": Person(name="operator"), "requested_at": now}
        self.run = self.records.create_run(
            Run(run_id=self.id, site=site.name, mode="apply", options=options, **who), site
        )
        self.results = {}
        for index, spec in enumerate(site.nodes):
            target = clients.target(self.id, index)
            target = replace(target, site=alone or target.site)
            reply = Reply(nonce=spec.name, boot="1", uptime=1, status="done", facts=self.node(index, memberships).facts)
            reading = compared(target, Reading(reply=reply, received_at=now))
            verdict = judge(target, spec.name, reading, None, False)
            self.results[spec.name] = StageResult(state=NodeState(assessment=verdict, needs_read=False))
            self.records.save_reading(self.id, spec.name, reading)
        self.depart()

    def node(self, index, memberships):
        target = self.clients.target(self.id, index)
        membership = dict(memberships).get(target.spec.name, {"member": False})
        facts = {"Storage": REIMAGED, "Ports": ports_fact(target.spec), "System": {"name": "WIN-7"}}
        return node_from(target, Membership=membership, ClusterHealth={"state": "Up"}, **facts)

    def depart(self):
        for name, result in self.results.items():
            self.records.save_stage(self.id, name, Stage.PLAN, result)

    def plan(self):
        self.waves = write_plan(self.clients, RunRef(run_id=self.id)).waves
        return self.records.report(self.run, "plan")

    def approve(self):
        enter_stage(self.clients, StageChange(run_id=self.id, stage=Stage.APPLY))

    def sent_to(self, index):
        """The functions that the node's first change would call."""
        now = datetime.now(UTC)
        visit = {"run_id": self.id, "node": index, "stage": Stage.APPLY, "basis": list(self.results)[index]}
        timing = {"issued_at": now, "waiting_since": now, "waiting_for": "the changes"}
        call = Call(**visit, **timing, nonce="change", activity=Work.APPLY, work=Pass(changes=True, restart=True))
        request, _ = request_and_script(self.clients, target_checked_again(self.clients, call), call, 4000)
        return {task.function for task in request.change.all_tasks}


@contextmanager
def rack(**lab):
    with simulated_azure(nodes=2, **lab) as azure:
        yield azure.sandbox, Clients(azure.sandbox.settings, azure.sandbox.credential)


def with_node(site, index, group="rg-lab", **changes):
    nodes = list(site.nodes)
    nodes[index] = nodes[index].model_copy(
        update={"arc": nodes[index].arc.model_copy(update={"resource_group": group}), **changes}
    )
    return site.model_copy(update={"nodes": tuple(nodes)})


def ids_in(plan):
    return {item.id for node in plan.nodes for item in node.items}


def wipes_in(plan):
    return [item for node in plan.nodes for item in node.items if item.destructive]


def reasons_in(plan):
    return " ".join(item.reason for node in plan.nodes for item in node.items)


def test_a_reused_rack_is_cleared_however_often_its_activities_are_delivered():
    with rack() as (sandbox, clients):
        run = StoredRun(clients, site_spec(2))
        plan, stages = run.plan(), clients.records.stages(run.id)
        assert len(wipes_in(plan)) == 4

        sandbox.clusters.state = "present"
        run.depart()
        assert (run.plan().plan_digest, clients.records.stages(run.id)) == (plan.plan_digest, stages)
        sandbox.clusters.state = "absent"
        assert run.sent_to(0) >= WIPES


@pytest.mark.parametrize(
    ("lab", "says"),
    [({"azure": {"cluster": "present"}}, "still has"), ({"denied_actions": [READ_CLUSTERS]}, "could not be asked")],
)
def test_without_azures_no_the_plan_keeps_the_pools_and_says_why(lab, says):
    with rack(**lab) as (_, clients):
        run = StoredRun(clients, site_spec(2))
        plan = run.plan()
        assert (wipes_in(plan), plan.exit_code) == ([], 1)
        assert says in reasons_in(plan)
        assert not run.sent_to(0) & WIPES


@pytest.mark.parametrize("since", ["the cluster appears", "the right is lost", "a peer joins"])
def test_an_approved_wipe_is_not_sent_once_the_pool_is_in_doubt(since):
    with rack() as (sandbox, clients):
        run = StoredRun(clients, site_spec(2))
        assert wipes_in(run.plan())
        match since:
            case "the cluster appears":
                sandbox.clusters.state = "present"
            case "the right is lost":
                sandbox.deny(READ_CLUSTERS)
            case _:
                note_signs(clients, run.id, run.node(1, {"n02": {"member": True}}))
        sent = run.sent_to(0)
        assert sent
        assert not sent & WIPES


def test_a_deployment_on_one_node_leaves_no_work_on_another():
    begun = {"n02": {"member": False, "sign": "deployment"}}
    with rack() as (_, clients):
        run = StoredRun(clients, site_spec(2), begun)
        assert [[item.id for item in node.items] for node in run.plan().nodes] == [["deployment"]] * 2
        assert run.waves == ()

        run = StoredRun(clients, site_spec(2))
        run.plan()
        note_signs(clients, run.id, run.node(1, begun))
        assert run.sent_to(0) == set()


@pytest.mark.parametrize(("peer", "is_wiped"), [({"member": False}, True), ({"member": True}, False)])
def test_a_wipe_that_an_earlier_release_planned_is_judged_from_its_readings(peer, is_wiped):
    with rack() as (_, clients):
        run = StoredRun(clients, site_spec(2), {"n02": peer}, alone=SiteState(pool_kept_because=None))
        clients.records.advance(run.id, Stage.GATE, plan_digest="0" * 64)
        run.approve()
        assert bool(run.sent_to(0) & WIPES) is is_wiped


def test_a_member_that_the_file_has_dropped_keeps_the_pool_until_azure_says_that_its_cluster_is_gone():
    before = with_node(site_spec(2), 1, "old")
    with rack(denied_actions=[READ_CLUSTERS]) as (sandbox, clients):
        sandbox.add_site(before)
        StoredRun(clients, before, {"n02": {"member": True}}).plan()
        assert "as members: n02" in reasons_in(StoredRun(clients, site_spec(1)).plan())

        sandbox.deny()
        sandbox.machines["n02.2"].document["deployed"] = True
        assert "in resource group old" in reasons_in(StoredRun(clients, site_spec(1)).plan())
        sandbox.clusters.state = "absent"
        run = StoredRun(clients, site_spec(1))
        assert wipes_in(run.plan())
        sandbox.clusters.state = None
        assert not run.sent_to(0) & WIPES


def test_a_hand_off_to_another_group_does_not_hide_the_cluster_in_the_files_own():
    staged = select(site_spec(1), (), {"n01": with_node(site_spec(1), 0, "staging").nodes[0].arc.resource_id})
    with rack(n01={"machine": {"deployed": True}}) as (sandbox, clients):
        assert "in resource group rg-lab" in reasons_in(StoredRun(clients, staged).plan())
        sandbox.clusters.state = "absent"
        assert wipes_in(StoredRun(clients, staged).plan())


@pytest.mark.parametrize(
    ("name", "n01"),
    [("lab", {"group": "new"}), ("lab-repair", {"group": "new"}), ("lab-repair", {"serial_number": "NEW-BOARD"})],
    ids=["moved", "by its serial number", "by its Arc ID"],
)
def test_a_machine_is_known_as_a_member_whatever_its_file_now_says(name, n01):
    repair = with_node(site_spec(1), 0, **n01).model_copy(update={"name": name})
    with rack(n01={"machine": {"deployed": True}}) as (sandbox, clients):
        StoredRun(clients, site_spec(1), {"n01": {"member": True}}).plan()
        for _ in range(2):  # The first leaves a record of the node as fresh.
            assert "still has the cluster lab, in resource group rg-lab" in reasons_in(
                StoredRun(clients, repair).plan()
            )
        sandbox.clusters.state = "absent"
        assert wipes_in(StoredRun(clients, repair).plan())


def test_another_sites_cluster_and_its_damaged_report_keep_no_pool():
    other = with_node(site_spec(1), 0, "elsewhere", serial_number="OTHER").model_copy(update={"name": "other"})
    with rack(azure={"cluster": "present"}) as (_, clients):
        for _ in range(2):
            (run := StoredRun(clients, site_spec(1), {"n01": {"member": True}})).plan()
        clients.store.put(f"reports/lab/{run.id}/plan.json", b"")
        assert wipes_in(StoredRun(clients, other).plan())


@pytest.mark.parametrize("name", ["lab", "lab-repair"])
def test_a_damaged_report_keeps_the_pool_until_its_nodes_have_been_read_again(name):
    cut_down = site_spec(1).model_copy(update={"name": name})
    with rack() as (_, clients):
        lost = StoredRun(clients, site_spec(2))
        clients.store.put(f"reports/lab/{lost.id}/plan.json", b"")
        for _ in range(2):
            assert f"{lost.id}/plan.json" in reasons_in(StoredRun(clients, cut_down).plan())
        assert wipes_in(StoredRun(clients, site_spec(2)).plan())
        assert wipes_in(StoredRun(clients, cut_down).plan())


@pytest.mark.parametrize("is_approved_first", [False, True])
def test_a_damaged_site_record_keeps_the_pools_and_stops_nothing_else(is_approved_first):
    with rack() as (_, clients):
        run = StoredRun(clients, site_spec(2))
        assert wipes_in(run.plan())
        if is_approved_first:
            run.approve()
        clients.store.put(f"records/work/{run.id}/site", b"")
        if not is_approved_first:
            run.approve()
        sent = run.sent_to(0)
        assert sent
        assert not sent & WIPES
        assert f"{run.id}/site" in clients.records.run(run.id).notes[0]


@pytest.mark.parametrize("deployment", ["validating", "deploying"])
@pytest.mark.parametrize("membership", [{"member": False}, {"member": True}])
def test_azure_holds_a_node_that_shows_nothing_of_the_deployment(deployment, membership):
    with rack(azure={"deployment": deployment}) as (_, clients):
        run = StoredRun(clients, select(site_spec(2), ["n02"], {}), {"n02": membership})
        plan = run.plan()
        assert (ids_in(plan), plan.exit_code, run.waves) == ({"deployment"}, 1, ())
        assert f"Azure is {deployment}" in reasons_in(plan)


def test_azure_is_asked_once_for_the_plan_and_once_after_the_approval():
    with rack(azure={"deployment": "validated"}) as (sandbox, clients):
        run = StoredRun(clients, site_spec(2))
        run.plan()
        sandbox.clusters.deployment = "deploying"
        run.approve()
        assert run.sent_to(0) == run.sent_to(1) == set()
        assert sum("deploymentSettings" in request["path"] for request in sandbox.requests()) == 2


def test_without_the_right_to_see_a_deployment_the_plan_says_so_and_the_run_goes_on():
    with rack(denied_actions=[READ_DEPLOYMENTS]) as (_, clients):
        run = StoredRun(clients, site_spec(2))
        [note] = run.plan().notes
        assert READ_DEPLOYMENTS in note
        run.approve()
        assert run.sent_to(0) > WIPES


@pytest.mark.parametrize(
    ("deployment", "sign", "goes_on"),
    [
        ("validation_failed", "orchestrator", True),
        ("validation_failed", "deployment", False),
        ("deployment_failed", "orchestrator", False),
        (None, "orchestrator", False),
    ],
)
def test_only_a_validation_that_has_ended_excuses_the_orchestrator_service(deployment, sign, goes_on):
    with rack(azure={"deployment": deployment}) as (_, clients):
        run = StoredRun(clients, site_spec(2), {"n01": {"member": False, "sign": sign}})
        plan = run.plan()
        run.approve()
        assert ("deployment" not in ids_in(plan), bool(run.sent_to(0))) == (goes_on, goes_on)
        assert not run.sent_to(0) & WIPES
