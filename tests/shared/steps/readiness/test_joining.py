"""A node that is added or repaired is held against the members, whose own health is part of their verdict."""

from dataclasses import replace

import pytest

from shared.facts.site import SiteState
from shared.guards.lifecycle import with_lifecycle
from shared.plan.compare import compare
from shared.report.building.joins import joins
from shared.report.judging.verdict import how_to_join
from shared.spec.model import ArcMachine, Deployment
from shared.steps import clear_storage, hostname, readiness
from shared.steps.readiness.newcomer import FIRST_DEPLOYMENT_ONLY
from tests.shared.steps.readiness.cases import DISK, HARDWARE, NEWER, disks, node, pool
from tests.support.ports import STATIC
from tests.support.sites import SUBSCRIPTION

MANAGEMENT = {"name": "management", "traffic": ["management"], "adapters": ["mgmt1", "mgmt2"], "status": "Success"}
STORAGE = {"name": "storage", "traffic": ["storage"], "adapters": ["stor1"], "status": "Success"}
NVME = {"media": "SSD", "bus": "NVMe", "size_gb": 3839, "number": 2}
SETUP = {"intents": [MANAGEMENT, STORAGE], "has_witness": True, "pools": ["ours"]}
SETUP |= {"data_disks": 2, "disk_kinds": [NVME]}
ADDRESSED = {"addresses": ["10.71.1.5/24"]}
DOWN = {"peers": {"N02": "Up", "N03": "Down"}}


def member(name="n01", peers=None, setup=None, health=None, ports=None, **changes):
    peers = {"N02": "Up"} if peers is None else peers
    health = {"state": "Up", "peers": peers, "setup": SETUP | (setup or {})} | (health or {})
    facts = {"Membership": {"member": True}, "ClusterHealth": health, "Storage": {"disks": []}}
    return node(name, ports={"stor1": ADDRESSED} | (ports or {}), strict=True, **facts | changes)


def pooled(pool_id="ours", *more):
    own = [DISK | {"id": name, "pool": pool_id, "cannot_pool": "In a Pool"} for name in "ab"]
    return {"Storage": {"disks": [*own, *more], "pools": [{"id": pool_id, "name": "SU1_Pool"}]}}


def site(*nodes):
    state = with_lifecycle(SiteState(), nodes)
    return [replace(each, site=state) for each in nodes]


def found(*nodes):
    nodes = site(*nodes)
    alone = [(each.spec.name, item) for each in nodes for item in readiness.compare(each) if item.action != "Ok"]
    return [*alone, *readiness.compare_across(nodes)]


def codes(*nodes):
    return [(name, item.code) for name, item in found(*nodes)]


def deployed_as(**keys):
    return {"spec": {"deployment": Deployment(**keys)}}


ELSEWHERE = ArcMachine(subscription_id=SUBSCRIPTION, resource_group="rg-other", name="n03")
OTHER_NAME = {"intents": [MANAGEMENT, STORAGE | {"adapters": ["SMB1"]}]}
ON_THE_NEWCOMER = [
    ({}, {"Storage": disks(nvme=3)}, "joining-disks"),
    ({}, {"Storage": disks(ssd=2)}, "joining-disk-kinds"),
    ({}, {"Storage": disks(nvme=2, size_gb=1920)}, "joining-disk-kinds"),
    (DOWN | {"setup": {"disk_kinds": [NVME | {"size_gb": 3200}]}}, pooled(), "joining-disk-kinds"),
    ({}, {"Hardware": HARDWARE | {"cores": 8}}, "joining-smaller"),
    ({"Hardware": HARDWARE | {"memory_gb": 512}}, {}, "joining-smaller"),
    ({}, {"System": {"model": "AX-660"}}, "models-differ"),
    ({"Windows": {"revision": 4061}}, {}, "builds-differ"),
    ({}, {"Windows": {"revision": 4061}}, "builds-differ"),
    (DOWN, pooled() | {"System": {"model": "AX-760", "os_build": 25398}}, "builds-differ"),
    ({"ports": {"mgmt1": NEWER, "mgmt2": NEWER}}, {}, "drivers-differ"),
    ({"setup": OTHER_NAME, "ports": {"stor1": ADDRESSED | {"name": "SMB1"}}}, {}, "joining-port"),
    ({"ports": {"prov1": {"addresses": ["192.0.2.13/24"]}}}, {}, "joining-address"),
    (
        {"ports": {"mgmt1": STATIC | {"addresses": ["192.0.2.11/29"], "gateways": ["192.0.2.9"]}}},
        {"spec": pool(13, 19)},
        "pool-overlap",
    ),
    ({"ports": {"mgmt1": STATIC | {"addresses": ["192.0.2.2/29"]}}}, {}, "joining-address"),
    ({}, {"spec": {"arc": ELSEWHERE}}, "joining-group"),
    ({"peers": {f"M{n}": "Up" for n in range(15)}}, {}, "cannot-grow"),
    ({}, deployed_as(connectivity="switchless"), "cannot-grow"),
    ({"peers": {}, "setup": {"has_witness": False}}, {}, "cannot-grow"),
    ({"peers": {}, "setup": {"intents": [MANAGEMENT]}}, {}, "cannot-grow"),
    (DOWN, pooled("theirs"), "repair-other-pool"),
]
ON_THE_MEMBER = [
    (DOWN, "peer-down"),
    ({"health": {"storage_problems": ["shared volume Cluster Disk 1 is Failed"]}}, "volume-failed"),
    ({"health": {"storage_problems": ["volume UserStorage_1 is Unhealthy (Detached)"]}}, "volume-failed"),
    ({"ports": {"stor1": {"name": "Ethernet 7"}}}, "intent-port"),
    ({"ports": {"stor1": {}}}, "intent-address"),
    ({"setup": {"intents": [MANAGEMENT | {"status": "Failed"}]}}, "intent-failed"),
]


@pytest.mark.parametrize(("of_member", "of_newcomer", "code"), ON_THE_NEWCOMER)
def test_only_the_node_that_joins_is_blamed(of_member, of_newcomer, code):
    assert codes(member(**of_member), node("n03", **of_newcomer)) == [("n03", code)]


@pytest.mark.parametrize(("state", "code"), ON_THE_MEMBER)
def test_a_members_fault_blocks_it_and_plans_nothing(state, code):
    assert [(item.code, item.action, item.operation) for _, item in found(member(**state))] == [(code, "Blocked", None)]


def test_every_code_has_a_case_and_every_skipped_code_exists():
    tried = {case[-1] for case in (*ON_THE_NEWCOMER, *ON_THE_MEMBER)}

    assert {check.code for check in readiness.OF_A_CLUSTER} <= tried
    assert set(readiness.CHECKS) >= FIRST_DEPLOYMENT_ONLY


@pytest.mark.parametrize(
    ("of_member", "of_newcomer"),
    [
        ({}, {"spec": pool(20, 29), "Probes": {"in_use": ["192.0.2.20"]}}),
        ({}, {"Hardware": HARDWARE | {"cores": 64, "memory_gb": 1024}}),
        ({"setup": {"disk_kinds": []}}, {"Storage": disks(ssd=2)}),
        ({"TimeSource": {"source": "dc1.corp.example.com"}}, {}),
        ({"peers": {}}, deployed_as(connectivity="switchless")),
        (DOWN | {"health": {"storage_problems": ["volume A is Warning (Degraded)"]}}, pooled()),
        (DOWN, deployed_as(connectivity="switchless")),
    ],
)
def test_what_is_expected_beside_a_running_cluster_is_no_finding(of_member, of_newcomer):
    assert codes(member(**of_member), node("n03", **of_newcomer)) == []


def test_disks_of_another_size_are_a_warning_that_gives_both_sizes():
    ((_, item),) = found(member(), node("n03", strict=True, Storage=disks(nvme=2, size_gb=1920)))

    assert (item.action, item.severity) == ("Info", "warning")
    assert (item.current, item.desired) == ("2 NVMe of 1920 GB", "2 NVMe of 3839 GB, as on the members")


def test_two_newcomers_do_not_outvote_a_member():
    old = {"Windows": {"revision": 1}}

    assert codes(member(), node("n03", **old), node("n04", **old)) == [
        ("n03", "builds-differ"),
        ("n04", "builds-differ"),
    ]


def test_a_replaced_port_comes_with_the_commands_that_network_atc_needs():
    ((_, item),) = found(member(ports={"stor1": {"name": "Ethernet 7"}}))

    assert "Rename-NetAdapter -Name 'Ethernet 7' -NewName 'stor1'; Set-NetIntentRetryState" in item.reason


def test_a_member_whose_intents_cannot_be_read_is_not_ready():
    ((_, item),) = found(member(health={"setup": None, "setup_error": "Access is denied"}))

    assert (item.action, "Access is denied" in item.reason) == ("Blocked", True)


def test_a_member_is_neither_changed_nor_restarted_while_a_node_joins():
    drifted = member(Restarts={"system": ["Drivers"]})
    step = replace(hostname.STEP, before_deployment_only=False)
    drifted = replace(drifted, spec=drifted.spec.model_copy(update={"name": "n09"}))

    alone, beside = (compare(site(drifted, *others)[0], [step]) for others in ([], [node("n03")]))

    assert [item.action for item in alone] == ["Change"]
    assert [(item.id, item.action) for item in beside] == [("name", "Blocked"), ("restart", "Blocked")]


@pytest.mark.parametrize(
    ("of_member", "storage", "actions"),
    [
        (DOWN, pooled(), {"Info"}),
        (DOWN, pooled("ours", DISK | {"id": "c", "partitions": 1}), {"Info", "Blocked"}),
        (DOWN, {"Storage": disks(nvme=2, partitions=1)}, {"Blocked"}),
        ({}, pooled(), {"Blocked"}),
    ],
)
def test_leave_to_wipe_touches_no_pool_and_no_node_under_repair(of_member, storage, actions):
    _, joiner = site(member(**of_member), node("n03", spec={"clear_storage": True}, **storage))

    assert {item.action for item in clear_storage.compare(joiner)} == actions


@pytest.mark.parametrize(("state", "action"), [("Up", "Blocked"), ("Paused", "Blocked"), ("Down", "Change")])
def test_a_replacement_does_not_get_the_name_of_a_node_that_still_runs(state, action):
    _, replacement = site(member(peers={"N03": state}), node("n03", System={"name": "WIN-1"}))

    assert [item.action for item in compare(replacement, [hostname.STEP])] == [action]


def test_a_repair_comes_before_an_addition():
    due = list(joins(site(member(**DOWN), node("n04"), node("n03", **pooled()))))

    assert [join.command for join in due] == [
        "Repair-Server -Name 'n03' -LocalAdminCredential (Get-Credential 'azl-admin')",
        "Add-Server -Name 'n04' -HostIpv4 '192.0.2.14' -LocalAdminCredential (Get-Credential 'azl-admin')",
    ]
    assert [word for word in ("lock", "Key Vault Secrets User", "n01") if word not in how_to_join(due)] == []


def test_a_rack_aware_cluster_grows_by_one_node_in_each_zone():
    settings = {"nodes": {"n05": {"zone": "A"}, "n06": {"zone": "B"}}}
    pair = [node(name, settings=settings, **deployed_as(topology="rack_aware")) for name in ("n05", "n06")]
    four = member(peers=dict.fromkeys(("N02", "N03", "N04"), "Up"))

    (join,) = joins(site(four, *pair))

    assert "-Name 'n05', 'n06' -HostIpv4 '192.0.2.15', '192.0.2.16' -LocalAvailabilityZone 'A', 'B' " in join.command
    grows = [
        ("n05", "cannot-grow") not in codes(*nodes) for nodes in ([four, *pair], [four, pair[0]], [member(), *pair])
    ]
    assert grows == [True, False, False]


def test_a_real_member_tells_its_peers_intents_and_own_disks(bench):
    machine = bench(machine={"deployed": True, "cluster": {"other_members": ["Up", "Down"]}})
    machine.plan()

    health = machine.reply.facts["ClusterHealth"].value

    assert health["peers"] == {"peer1": "Up", "peer2": "Down"}
    assert health["setup"]["intents"] == [MANAGEMENT, STORAGE]
    assert health["setup"]["disk_kinds"] == [NVME | {"size_gb": 3840}]
    assert (health["setup"]["data_disks"], len(health["setup"]["pools"]), health["setup"]["has_witness"]) == (
        2,
        1,
        True,
    )


def test_a_newcomer_needs_the_clusters_port_names_even_if_the_run_renames_none():
    newcomer = node("n03", ports={"mgmt2": {"name": "Port3"}})

    assert [item.severity for _, item in found(member(), newcomer) if item.code == "port-name"] == ["critical"]


@pytest.mark.parametrize(("cluster", "cmdlet"), [({}, "Add-Server"), (DOWN, "Repair-Server")])
def test_a_join_that_has_begun_is_resumed_on_a_member_and_not_in_azure(cluster, cmdlet):
    _, joining = site(member(**cluster), node("n03", Membership={"member": False, "sign": "deployment"}))

    (item,) = compare(joining, [hostname.STEP])

    assert item.action == "Blocked" and f"resume it with {cmdlet} -Rerun on a member" in item.reason
