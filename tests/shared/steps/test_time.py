import pytest

from shared.facts.node import Target
from shared.facts.restarts import ServiceRestart
from shared.facts.system import restarts_due
from shared.items import Action
from shared.options import RunOptions
from shared.report.building.digest import plan_digest
from shared.scripts.protocol import Status
from shared.spec.model import Deployment
from shared.steps.time import STEP
from tests.shared.steps.matching import TIME
from tests.support.bench import node_from
from tests.support.sites import node_spec, site_spec

CASES = {
    "matches": ({}, {}),
    "flags, case and order do not count": ({"peers": " NTP2.example.com.,0x9  ntp1.example.com"}, {}),
    "follows the domain": ({"type": "NT5DS"}, {"peers": Action.CHANGE}),
    "lacks a peer": ({"peers": "ntp1.example.com"}, {"peers": Action.CHANGE}),
    "has one too many": ({"peers": TIME["peers"] + " time.windows.com"}, {"peers": Action.CHANGE}),
    "has none": ({"peers": ""}, {"peers": Action.CHANGE}),
    "a policy agrees": ({"set_by_policy": True}, {}),
    "a policy disagrees": ({"set_by_policy": True, "type": "NT5DS"}, {"peers": Action.BLOCKED}),
    "the service is stopped": ({"stopped": True}, {"service": Action.CHANGE}),
    "the service is disabled": ({"start_type": "Disabled"}, {"service": Action.CHANGE}),
}


@pytest.mark.parametrize(("state", "expected"), CASES.values(), ids=CASES)
def test_comparison(state, expected):
    items = STEP.compare(node_from(Membership={"member": False}, Time=TIME | state))

    assert {item.id: item.action for item in items if item.action is not Action.OK} == expected


def test_without_servers_in_the_file_it_only_informs():
    items = STEP.compare(
        node_from(node_spec(ntp_servers=()), Membership={"member": False}, Time=TIME | {"start_type": "Disabled"})
    )

    assert [item.action for item in items] == [Action.INFO]


@pytest.mark.parametrize(("domain", "kind"), [("CORP.example.com", "NT5DS"), ("old.example.com", "NTP")])
def test_only_a_node_in_the_files_domain_keeps_domain_time(bench, domain, kind):
    spec = node_spec(deployment=Deployment(domain="corp.example.com"))
    subject = bench([STEP], target=spec, machine={"domain": domain})

    subject.converge()

    assert subject.document["time"]["type"] == kind


EASTERN = "Eastern Standard Time"


def zoned(zone, set_time_zone=True):
    return Target(spec=node_spec(time_zone=zone), options=RunOptions(set_time_zone=set_time_zone))


@pytest.mark.parametrize(
    ("target", "state", "action"),
    [
        (zoned("utc"), {}, Action.OK),
        (zoned(EASTERN), {}, Action.CHANGE),
        (zoned(EASTERN, set_time_zone=False), {}, Action.INFO),
        (zoned("Mars"), {"knows_wanted_zone": False}, Action.BLOCKED),
        (zoned("Mars", set_time_zone=False), {"knows_wanted_zone": False}, Action.INFO),
    ],
)
def test_the_zone_is_changed_only_when_asked(target, state, action):
    *_, zone = STEP.compare(node_from(target, Membership={"member": False}, Time=TIME | {"zone": "UTC"} | state))

    assert (zone.id, zone.action) == ("time zone", action)


def test_a_file_without_a_zone_gets_no_item_for_it():
    items = STEP.compare(node_from(zoned(None), Membership={"member": False}, Time=TIME))

    assert "time zone" not in [item.id for item in items]


def test_a_zone_in_the_file_leaves_the_digest_and_the_new_options_change_it():
    plain = plan_digest(site_spec(1), RunOptions(), [])

    assert plan_digest(site_spec(1, time_zone=EASTERN), RunOptions(), []) == plain
    assert plan_digest(site_spec(1), RunOptions(set_time_zone=True), []) != plain
    assert plan_digest(site_spec(1), RunOptions(set_vlan=True), []) != plain


def test_a_zone_is_set_if_windows_knows_it(bench):
    node = bench([STEP], target=zoned(EASTERN))
    node.converge()
    assert node.document["time_zone"] == EASTERN

    node.target = zoned("America/New_York")
    assert node.plan()[-1].action is Action.BLOCKED


def test_a_german_node_with_a_disabled_service_gets_the_time_without_a_reboot(bench):
    services = {"W32Time": {"running": False, "start_type": "Disabled"}}
    node = bench([STEP], machine={"locale": "de-DE", "clock_skew_seconds": -7200, "services": services})

    node.converge()

    assert node.document["time"] == {"type": "NTP", "peers": TIME["peers"]}
    assert (node.document["clock_skew_seconds"], node.document["boots"]) == (0, 0)
    assert node.changes == ["Set-Service", "Start-Service", "w32tm", "Restart-Service"]


def test_a_stopped_service_is_started(bench):
    time = {"type": "NTP", "peers": TIME["peers"]}
    node = bench([STEP], machine={"time": time, "services": {"W32Time": {"running": False}}})

    assert node.converge()[0].current == "Automatic, stopped"
    assert node.document["services"]["W32Time"]["running"]


def test_a_failure_of_the_tool_is_the_items(bench):
    node = bench([STEP], faults=[{"cmdlet": "w32tm", "do": "throw"}])

    reply = node.apply()
    assert reply.status is Status.FAILED
    assert "w32tm.exe exited with 1" in reply.results[0].error

    assert node.apply().status is Status.DONE
    assert restarts_due(node.node) == (ServiceRestart(service="W32Time"),)


def test_a_policy_hides_the_local_settings(bench):
    policy = {r"hklm:\software\policies\microsoft\w32time\parameters": {"values": {"Type": "NT5DS"}}}
    node = bench([STEP], machine={"time": {"type": "NTP", "peers": TIME["peers"]}, "registry": policy})

    assert node.plan()[-1].action is Action.BLOCKED
