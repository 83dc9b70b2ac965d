"""The management VLAN: on every management port, behind a virtual switch, and as the cause of no way out."""

import pytest

from sandbox.lab import CmdletFault
from shared.facts.node import Target, UnreadableFact
from shared.options import RunOptions
from shared.plan.requests import tasks_for
from shared.report.judging.findings import is_fixed_by
from shared.spec.model import Proxy
from shared.steps import network, readiness
from tests.shared.steps.network_support import PROXY, STATIC, STEPS, assert_finished, failure, settings
from tests.shared.steps.readiness import cases
from tests.support import ports
from tests.support.bench import node_from
from tests.support.sites import node_spec, with_port

SPEC = node_spec(management_vlan_id=711)
SETTING = Target(spec=SPEC, options=RunOptions(set_vlan=True))
TAGGED = {"vlan_id": 711}
FIRST, SECOND = "management VLAN", "management VLAN of mgmt2"
UNTAGGED = {"mgmt1": {"vlan_id": 0}, "mgmt2": {"vlan_id": 0}}


def node(spec=SPEC, set_vlan=True, **state):
    target = Target(spec=spec, options=RunOptions(set_vlan=set_vlan))
    return node_from(target, Ports=ports.ports_fact(spec, **state), Membership={"member": False})


def behind_a_switch(**adapter):
    virtual = {"mac": ports.MACS["mgmt1"], "name": "vManagement(management)", **ports.STATIC, **adapter}
    return {"mgmt1": ports.UNDER_A_SWITCH, "mgmt2": ports.UNDER_A_SWITCH, "virtual": [virtual]}


CASES = {
    "not asked": ({"set_vlan": False}, {}, []),
    "tagged": ({"mgmt1": TAGGED, "mgmt2": TAGGED}, {}, []),
    "the second port": ({"mgmt1": TAGGED}, {SECOND: "Change"}, ["Set-ManagementVlan"]),
    "with the address": (
        {"mgmt1": ports.LEASE},
        {"mgmt1": "Change", FIRST: "Change", SECOND: "Change"},
        ["Set-ManagementAddress"],
    ),
    "no lease until it is tagged": (
        {"spec": with_port(SPEC, "mgmt1", mode="dhcp"), "mgmt1": ports.NO_LEASE},
        {"mgmt1": "Info", FIRST: "Change", SECOND: "Change"},
        ["Set-ManagementVlan"],
    ),
    "a silent file removes no tag": ({"spec": node_spec(), "mgmt1": TAGGED}, {}, []),
    "an access port is not tagged": ({"spec": with_port(SPEC, "mgmt2", is_access=True), "mgmt1": TAGGED}, {}, []),
    "an access port loses its tag after the others have theirs": (
        {"spec": with_port(SPEC, "mgmt2", is_access=True), "mgmt2": TAGGED},
        {FIRST: "Change", SECOND: "Skipped"},
        ["Set-ManagementVlan"],
    ),
    "a driver that cannot": ({"mgmt1": TAGGED, "mgmt2": {"can_tag": False}}, {SECOND: "Blocked"}, []),
    "no management port": ({"mgmt1": None}, {"mgmt1": "Blocked", SECOND: "Blocked"}, []),
    "a tagged switch": (behind_a_switch(vlan_id=711), {}, []),
    "an untagged switch": (behind_a_switch(), {FIRST: "Blocked"}, []),
}


@pytest.mark.parametrize(("state", "expected", "functions"), CASES.values(), ids=CASES)
def test_items(state, expected, functions):
    items = list(network.compare(node(**state)))

    assert {item.id: item.action for item in items if item.action != "Ok"} == expected
    assert [task.function for task in tasks_for(items)] == functions


@pytest.mark.parametrize(
    ("tags", "vlan", "port"), [({}, 711, "mgmt2"), ({"mgmt1": TAGGED, "mgmt2": TAGGED}, 0, "mgmt1")]
)
def test_an_access_port_ends_untagged_and_is_no_finding_then(tags, vlan, port):
    spec = with_port(SPEC, "mgmt1", is_access=True)
    (change,) = (item for item in network.compare(node(spec, **tags)) if item.is_planned)
    sent = change.operation.arguments["Vlan"]

    assert (sent["id"], sent["macs"]) == (vlan, [ports.MACS[port]])
    assert list(readiness.CHECKS["management-vlan"].look(node(spec, mgmt2=TAGGED))) == []


@pytest.mark.parametrize("mode", ["dhcp", "dhcp_reservation"])
@pytest.mark.parametrize(("tag", "is_named"), [(0, True), (711, False)])
def test_a_wrong_vlan_is_named_where_it_keeps_a_lease_away(mode, tag, is_named):
    state = {"mgmt1": ports.NO_LEASE | {"vlan_id": tag}, "prov1": ports.PROVISIONING}
    items = network.compare(node(with_port(SPEC, "mgmt1", mode=mode), set_vlan=False, **state))

    named = {item.id: "the file says VLAN 711" in item.reason for item in items if item.action != "Ok"}
    assert named == {"mgmt1": is_named, "prov1": is_named}


def test_a_switch_whose_adapter_has_no_address_is_not_to_be_removed():
    (item,) = (item for item in network.compare(node(set_vlan=False, mgmt1=ports.UNDER_A_SWITCH)) if item.reason)

    assert (item.action, "Remove" in item.reason, "switch's adapter" in item.reason) == ("Blocked", False, True)


def test_a_switch_that_cannot_be_read_is_not_taken_for_untagged():
    with pytest.raises(UnreadableFact, match="Hyper-V is stopped"):
        list(
            readiness.CHECKS["management-vlan"].look(
                node(node_spec(), **behind_a_switch(vlan_error="Hyper-V is stopped"))
            )
        )


@pytest.mark.parametrize("set_vlan", [False, True])
def test_a_new_address_alone_does_not_fix_the_findings(set_vlan):
    findings = readiness.compare(cases.node(spec={"management_vlan_id": 711}))
    work = [item for item in network.compare(node(set_vlan=set_vlan, mgmt1=ports.LEASE)) if item.is_planned]

    assert {item.id: is_fixed_by(item, work) for item in findings} == {FIRST: set_vlan, SECOND: set_vlan}


def test_a_wrong_vlan_is_named_instead_of_the_proxy_and_then_set(bench):
    spec = SPEC.model_copy(update={"proxy": Proxy(url=PROXY)})
    machine = {"ports": UNTAGGED | {"mgmt1": {"vlan_id": 0, "switch_vlans": [711]}}, "site": {"proxy": PROXY}}
    subject = bench(STEPS, machine=machine, target=spec)
    error = failure(subject)
    assert ("the file says VLAN 711" in error, "--no-set-vlan" in error, "proxy" in error) == (True, True, False)

    subject.target = Target(spec=spec, options=SETTING.options)
    subject.converge()
    assert_finished(subject)
    assert [settings(subject)[name]["vlan_id"] for name in ("mgmt1", "mgmt2", "stor1")] == [711, 711, 0]


@pytest.mark.parametrize("address", [{}, STATIC], ids=["with the address", "alone"])
def test_a_vlan_that_the_switch_lacks_is_undone(bench, address):
    machine = {"ports": UNTAGGED | {"mgmt1": address | {"vlan_id": 0, "switch_vlans": [0]}}}
    subject = bench(STEPS, machine=machine, target=SETTING)
    before = settings(subject)

    assert "switch port carries VLAN 711" in failure(subject)
    assert (settings(subject), subject.document["tasks"]) == (before, {})

    subject.machine.add_fault(CmdletFault(cmdlet="Resolve-DnsName", do="reboot"))
    assert subject.apply() is None
    subject.machine.pass_time(150)
    assert settings(subject) == before


@pytest.mark.parametrize("mode", ["isolation", "access"])
def test_a_switch_made_beforehand_is_read_and_the_other_ports_are_finished(bench, mode):
    switch = {"virtual_adapter": "vManagement(management)", "virtual_vlan_id": 711, "virtual_vlan_mode": mode}
    subject = bench(STEPS, machine={"ports": UNTAGGED | {"mgmt1": STATIC | switch | {"vlan_id": 0}}}, target=SETTING)
    subject.converge()

    assert_finished(subject)
    assert {item.action for item in subject.items} == {"Ok"}
    for code in ("management-vlan", "storage-vlan"):
        assert list(readiness.CHECKS[code].look(subject.node)) == []
