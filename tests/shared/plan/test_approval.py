from datetime import UTC, datetime

import pytest

from shared.facts.restarts import SystemRestart
from shared.items import Action, Item
from shared.options import RunOptions
from shared.plan.approval import ports_changed_by, unapproved
from shared.report.building.digest import plan_digest
from shared.report.model import NodeReport
from shared.run.timeline import Span, Work
from shared.steps.local_admin import weakness
from tests.support.sites import site_spec


def item(step="Dns", action=Action.CHANGE, **more):
    return Item(**{"step": step, "id": "x", "action": action, "current": "old", "desired": "new"} | more)


@pytest.mark.parametrize(
    ("approved", "now", "is_covered"),
    [
        (item(), item(current="older"), True),
        (item(action=Action.SKIPPED), item(), True),
        (item(action=Action.OK), item(), False),
        (item(action=Action.BLOCKED), item(), False),
        (item(), item(id="y"), False),
        (item(), item(desired="newer"), False),
        (item(), item(destructive=True), False),
    ],
)
def test_an_approval_covers_what_the_plan_named(approved, now, is_covered):
    assert unapproved([now], [approved]) == ([] if is_covered else [now])


def test_only_a_port_whose_driver_was_changed_may_be_repaired():
    approved = [item("Drivers", id="a", port="A"), item("Drivers", id="b", port="B")]
    now = [item("Drivers", Action.OK, id="a", port="A"), approved[1]]
    assert ports_changed_by("Drivers", now, approved) == {"A"}
    repairs = [item("Network", id="a", port="A"), item("Network", id="b", port="B")]
    assert unapproved(repairs, approved, {("Network", "A")}) == repairs[1:]


def digest(*items, site=None, options=None, **node):
    report = NodeReport(name="n01", ready=False, items=(item(), *items), **node)
    return plan_digest(site or site_spec(1), options or RunOptions(), [report])


def test_the_digest_ignores_what_decides_nothing():
    now = datetime.now(UTC)
    assert digest() == digest(item("Time", Action.OK), item("Drivers", Action.INFO))
    assert digest() == digest(timeline=(Span(activity=Work.READ, started=now, ended=now),))
    assert digest() == digest(options=RunOptions(expected_digest="0", fail_on_changes=True, sbe_first=True))


def test_the_digest_changes_with_anything_that_decides():
    policies = [
        {"no_restart": True},
        {"clear_storage": True},
        {"no_sbe_first": True},
        {"sbe_sha256": "0" * 64},
        {"batch_size": 1},
        {"max_failures": 0},
        {"window": "01:00-02:00 UTC"},
    ]
    digests = [
        digest(),
        digest(item("Time")),
        digest(item("Time", Action.SKIPPED)),
        digest(item("Time", current="other")),
        digest(restart_required=(SystemRestart(system="n01"),)),
        digest(site=site_spec(1, ntp_servers=("ntp.example.com",))),
        *(digest(options=RunOptions(**policy)) for policy in policies),
    ]
    assert len(set(digests)) == len(digests)


@pytest.mark.parametrize(
    ("count", "are_members", "policy", "can_halt"),
    [
        (2, False, {"batch_size": 1}, True),
        (2, False, {"max_failures": 0}, True),
        (2, True, {}, True),
        (2, False, {}, False),
        (1, True, {"batch_size": 1}, False),
    ],
)
def test_a_rollout_that_halts_at_a_new_critical_is_another_plan(count, are_members, policy, can_halt):
    site = site_spec(count)
    nodes = [NodeReport(name=each.name, ready=False, cluster_member=are_members) for each in site.nodes]
    strict, lax = (plan_digest(site, RunOptions(strict=it, **policy), nodes) for it in (True, False))

    assert (strict != lax) is can_halt


@pytest.mark.parametrize(
    ("password", "is_fit"),
    [("Fourteen-char1", True), ("Thirteen-cha1", False), ("fourteen-char1", False), ("Fourteenchars1", False)],
)
def test_a_password_needs_length_and_four_classes(password, is_fit):
    assert (weakness(password) is None) == is_fit


@pytest.mark.parametrize("longest", ["Aa1-" + "x" * 186, "Aa1-" + "\u00e9" * 93], ids=["ASCII", "two bytes a letter"])
def test_a_password_is_refused_if_a_node_key_cannot_hold_it(longest):
    assert (weakness(longest), weakness(f"{longest}x")) == (None, "is longer than 190 bytes")
