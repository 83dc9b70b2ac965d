"""A cluster's node that does not look like one, and what it means for the rest of its site."""

import pytest

from shared.facts.cluster import MEMBERSHIP
from shared.facts.node import Target
from shared.facts.site import ClusterId, DeploymentProgress, SiteState
from shared.guards.site import (
    Recorded,
    Registered,
    Unanswered,
    azure_objection,
    having_read,
    progress_of,
    state_of_nodes,
)
from shared.options import RunOptions
from shared.plan.compare import compare
from shared.scripts.protocol import FactReply
from shared.spec.model import Deployment
from shared.spec.selection import select
from shared.steps import hostname, remote_management
from tests.support.bench import node_from
from tests.support.sites import node_spec, site_spec

SITE = site_spec(2)
FRESH = {"member": False}
STOPPED = {"deployed": True, "cluster_member": False}


def node(index, membership=FRESH, **facts):
    return node_from(SITE.nodes[index], Membership=membership, **facts)


def verdicts(items):
    return [(item.id, item.action) for item in items]


@pytest.mark.parametrize(
    ("machine", "value"),
    [
        ({}, FRESH),
        ({"deployed": True}, {"member": True}),
        (STOPPED, FRESH | {"sign": "database"}),
        ({"deployment_started": True}, FRESH | {"sign": "deployment"}),
        ({"validated": True}, FRESH | {"sign": "orchestrator"}),
    ],
)
def test_only_a_node_that_hides_its_cluster_reports_a_sign(bench, machine, value):
    b = bench(machine=machine)
    b.plan()
    assert b.reply.facts["Membership"].value == value


def test_of_the_files_in_the_deployments_folder_only_its_action_plan_is_a_sign(bench):
    b = bench(machine={"deployment_started": True})
    [plan] = [path for path in (b.machine.drive / "ECEStore").rglob("*") if path.is_file()]
    b.machine.merge({"deployment_started": False})
    for file, sign in ((plan.with_name("another"), None), (plan, "deployment")):
        file.touch()
        b.plan()
        assert b.node.fact(MEMBERSHIP).sign == sign


@pytest.mark.parametrize(
    ("sign", "blocked"), [("database", "cluster"), ("deployment", "deployment"), ("orchestrator", "deployment")]
)
def test_a_node_with_a_sign_has_one_item_whatever_the_steps(sign, blocked):
    items = compare(node(0, FRESH | {"sign": sign}, System={"name": "WIN-7"}), [hostname.STEP, remote_management.STEP])
    assert verdicts(items) == [(blocked, "Blocked")]


def test_a_deployment_holds_every_node_but_one_that_we_drained_is_still_resumed():
    state = state_of_nodes(SITE, RunOptions(), [node(0, FRESH | {"sign": "deployment"}), node(1)])
    peer = Target(spec=node_spec("n02"), site=state)
    [item] = compare(node_from(peer, Membership=FRESH, System={"name": "WIN-7"}), [hostname.STEP])
    assert (item.action, item.current) == ("Blocked", "begun on n01")

    drained = node_from(peer, Membership={"member": True}, ClusterHealth={"state": "Paused", "drained_by_us": True})
    assert verdicts(compare(drained, [hostname.STEP])) == [("resume", "Change"), ("deployment", "Blocked")]


@pytest.mark.parametrize(
    ("first", "says"),
    [
        ([node(0, {"member": True})], "n01 is a member"),
        ([node(0, FRESH | {"sign": "database"})], "cluster service off"),
        ([node(0, FactReply(error="Access is denied"))], "n01 could not be read"),
        ([node(0, System={"serial_number": "OTHER"})], "n01 could not be read"),
        ([], "n01 could not be read"),
    ],
    ids=["member", "stopped", "unreadable", "another machine", "not read"],
)
def test_one_node_keeps_the_pools_of_all_and_the_message_says_how_to_reuse_the_rack(first, says):
    state = state_of_nodes(SITE, RunOptions(), [*first, node(1)])
    assert says in state.pool_kept_because
    assert "reinstall every node, delete the cluster in Azure" in state.pool_kept_because
    assert state.deploying is None


@pytest.mark.parametrize(("names", "is_kept"), [([], False), (["n02", "N01"], False), (["n01"], True)])
def test_a_node_that_is_left_out_keeps_the_pools(names, is_kept):
    site = select(SITE, names, {})
    state = state_of_nodes(site, RunOptions(nodes=names), [node(index) for index in range(len(site.nodes))])
    assert bool(state.pool_kept_because) is is_kept


def test_a_selection_stored_without_the_size_of_its_site_keeps_the_pools():
    site = site_spec(1, deployment=Deployment())
    assert "--node" in state_of_nodes(site, RunOptions(nodes=["n01"]), [node(0)]).pool_kept_because


def test_a_later_reading_never_frees_the_pools():
    kept = having_read(SiteState(pool_kept_because=None), node(0, {"member": True}))
    assert kept.pool_kept_because
    assert having_read(kept, node(0)) == kept


def test_a_fact_that_cannot_be_read_after_the_plan_asks_for_another_run_and_no_reinstall():
    kept = having_read(SiteState(pool_kept_because=None), node(0, FactReply(error="The RPC server is busy")))
    assert kept.pool_kept_because == "n01 could not be read, so its cluster may still run. Run again"


def test_only_azures_no_frees_the_pools():
    cluster = ClusterId(subscription_id="s", resource_group="rg-lab", name="lab")
    former = [Recorded("lab", "n03", belongs=True)]
    assert azure_objection(None, former) is None
    assert "still has the cluster lab" in azure_objection(Registered(cluster))
    unanswered = azure_objection(Unanswered(cluster, "it answered 403", lacks_role=True), former)
    assert all(words in unanswered for words in ("could not be asked", "403", "n03", "clusters/read", "rg-lab"))
    assert "clusters/read" not in azure_objection(Unanswered(cluster, "it answered 503"), former)


@pytest.mark.parametrize(
    ("mode", "provisioning", "validation", "deployment", "progress"),
    [
        ("Validate", "Accepted", "Error", None, DeploymentProgress.VALIDATING),
        ("Validate", "Failed", "Error", "", DeploymentProgress.VALIDATED),
        ("Validate", "Failed", None, None, None),
        ("Validate", "Failed", "Error", "Error", None),
        ("Deploy", "Accepted", "Success", None, DeploymentProgress.DEPLOYING),
        ("Deploy", "Creating", None, None, DeploymentProgress.DEPLOYING),
        ("Deploy", "InProgress", "Success", "Error", DeploymentProgress.DEPLOYING),
        ("Deploy", "Failed", "Success", "InProgress", DeploymentProgress.DEPLOYING),
        ("Deploy", "Failed", "Success", None, None),
        ("Deploy", "Succeeded", "Success", "Success", DeploymentProgress.DEPLOYED),
    ],
)
def test_how_far_a_deployment_is(mode, provisioning, validation, deployment, progress):
    reported = {"validationStatus": {"status": validation}, "deploymentStatus": deployment and {"status": deployment}}
    properties = {"deploymentMode": mode, "provisioningState": provisioning, "reportedProperties": reported}
    assert progress_of({"properties": properties}) is progress
