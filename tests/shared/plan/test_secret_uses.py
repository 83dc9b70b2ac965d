"""What a plan says of a secret that may not go yet, and what its approval allows."""

from dataclasses import replace

import pytest

from shared.facts.node import Target
from shared.items import Action
from shared.options import RunOptions
from shared.plan.approval import unapproved
from shared.plan.secret_uses import password_uses, uses_approved_with, uses_to_approve
from shared.report.building.digest import plan_digest
from shared.report.model import NodeReport
from shared.sbe.package import Package, PackageFile
from shared.spec.model import Delivery, SbeSpec
from shared.steps import local_admin, sbe
from tests.support.bench import node_from
from tests.support.sites import RESOURCE_GROUP, SUBSCRIPTION, node_spec, site_spec

SECRET = "keyvault://kv-lab/local-admin"
ACCOUNT = {"rid": 1001, "state": "enabled", "is_admin": True, "password": "unchecked"}
FILES = [PackageFile(name=name, size=1, sha256="0" * 64) for name in ("a.zip", "a.xml", "discovery.xml")]
COPYING = Target(
    spec=node_spec(sbe=SbeSpec(delivery=Delivery.WINRM_COPY)),
    options=RunOptions(steps=("Sbe",), winrm_username="deployer", winrm_password="keyvault://kv-lab/deployer"),
    package=Package(sha256="0" * 64, name="SBE", version="1", files=FILES, drivers=()),
)


def never_approved(target=None, password_problem=None, **facts):
    node = node_from(target, password_problem, Membership={"member": False}, SbeFolder={"files": []}, **facts)
    return replace(node, unapproved_uses=tuple(uses_to_approve(node)))


def over_winrm(address):
    return Target(spec=node_spec(), options=RunOptions(transport="winrm", node_addresses={"n01": address}))


def unsettled(items):
    return {item.id: item for item in items if not item.is_settled}


@pytest.mark.parametrize("said", ["unchecked", "matches"])
def test_whatever_the_node_says_the_check_is_planned_and_names_secret_and_machine(said):
    node = never_approved(Accounts={"account": ACCOUNT | {"password": said}})

    items = unsettled(local_admin.compare(node))

    assert {name: item.action for name, item in items.items()} == {"secret": Action.CHANGE, "password": Action.CHANGE}
    assert items["password"].current == "not checked yet"
    assert items["secret"].desired == f"{SECRET} goes to the Arc machine n01 in {SUBSCRIPTION}/{RESOURCE_GROUP}"
    assert list(uses_approved_with(node, list(items.values()))) == list(node.unapproved_uses)


@pytest.mark.parametrize(
    ("target", "problem", "account"),
    [
        (Target(spec=node_spec(), is_unattended=True), None, ACCOUNT),
        (None, "The secret does not exist", ACCOUNT),
        (None, None, ACCOUNT | {"rid": 500}),
    ],
    ids=["a standing approval", "no such secret", "a built-in account"],
)
def test_a_plan_that_is_blocked_there_allows_nothing(target, problem, account):
    node = never_approved(target, problem, Accounts={"account": account})

    items = list(local_admin.compare(node))

    assert [item.action for item in items] == [Action.BLOCKED]
    assert list(uses_approved_with(node, items)) == []


def test_the_digest_covers_the_address_that_the_password_would_go_to():
    def digest(target):
        items = tuple(local_admin.compare(never_approved(target, Accounts={})))
        return plan_digest(site_spec(1), target.options, [NodeReport(name="n01", ready=False, items=items)])

    assert digest(over_winrm("192.0.2.50")) != digest(over_winrm("192.0.2.51"))


def test_an_approval_for_arc_or_for_one_address_holds_for_no_other():
    arc, here, there = map(password_uses, (Target(spec=node_spec()), *map(over_winrm, ("192.0.2.50", "192.0.2.51"))))

    assert set(arc).isdisjoint(here)
    assert [use.address for use in there if use not in here] == ["192.0.2.51"]


def holding(address):
    port = {"name": "mgmt1", "mac": node_spec().management.mac, "addresses": [f"{address}/24"]}
    return {"physical": [port]}


def test_a_copy_names_each_logon_and_an_address_that_turns_up_later_is_drift():
    planned = never_approved(COPYING, Ports=holding("192.0.2.139"))
    plan = list(sbe.compare(planned))
    allowed = set(uses_approved_with(planned, plan))
    moved = never_approved(COPYING, Ports=holding("192.0.2.140"))
    moved = replace(moved, unapproved_uses=tuple(use for use in moved.unapproved_uses if use not in allowed))

    assert [item.desired for item in plan if item.id.startswith("logon")] == [
        f"WinRM logs on to {address} with keyvault://kv-lab/deployer" for address in ("192.0.2.139", "192.0.2.11")
    ]
    assert [item.id for item in unapproved(list(sbe.compare(moved)), plan)] == ["logon at 192.0.2.140"]


def test_a_schedule_copies_nothing_with_a_logon_that_was_never_approved():
    node = never_approved(replace(COPYING, is_unattended=True))

    assert {item.action for item in sbe.compare(node)} == {Action.BLOCKED}
    assert {item.action for item in sbe.compare(replace(node, unapproved_uses=()))} == {Action.CHANGE}
