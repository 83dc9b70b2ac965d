from dataclasses import replace

import pytest
from pydantic import ValidationError

from shared.facts.node import Target
from shared.options import RunOptions
from shared.plan.compare import compare
from shared.spec.model import Deployment, TemplateSettings
from shared.steps.order import steps_for
from shared.steps.readiness.checker import STEP as CHECKER_STEP
from tests.support.bench import node_from
from tests.support.sites import node_spec

STRICT = Target(spec=node_spec(), options=RunOptions(strict=True, environment_checker=True))
WARNING = {
    "AzStackHci_Software_Clock": {
        "Severity": "WARNING",
        "Detail": "See http://me:s3cret@proxy",
        "Remediation": "Wind it.",
    }
}


def found(items):
    return {item.id: (item.action, item.severity) for item in items}


def test_it_runs_only_when_asked():
    assert CHECKER_STEP in steps_for(STRICT)
    assert CHECKER_STEP not in steps_for(Target(spec=node_spec()))


def test_it_is_refused_where_it_would_be_skipped():
    with pytest.raises(ValidationError, match="Readiness"):
        RunOptions(environment_checker=True, steps=("Time",))


def test_a_healthy_node_says_that_it_was_asked(bench):
    subject = bench([CHECKER_STEP], target=STRICT)
    (item,) = subject.plan()

    assert (item.id, item.action, item.current) == ("Environment Checker", "Ok", "10 tests passed")
    assert subject.machine.calls[0]["changes"] == []


@pytest.mark.parametrize("numbers", [False, True])
def test_failures_keep_microsofts_severity_and_remedy(bench, numbers):
    checker = {"numbers": numbers, "failures": WARNING, "broken": ["Connectivity"]}
    machine = {"firmware": {"secure_boot": False}, "computer_name": "n01", "environment_checker": checker}
    boot, clock, broken = items = bench([CHECKER_STEP], target=STRICT, machine=machine).plan()

    assert found(items) == {
        "AzStackHci_Hardware_Test_Secure_Boot (N01)": ("Blocked", "critical"),
        "AzStackHci_Software_Clock (N01)": ("Info", "warning"),
        "Environment Checker: Connectivity": ("Blocked", "critical"),
    }
    assert "SecureBoot is 'False'" in boot.current
    assert (boot.code, broken.code) == ("checker-failed", "checker-not-run")
    assert (clock.current, clock.reason) == ("See http://***@proxy", "Microsoft's remedy: Wind it.")
    assert "could not start" in broken.current


def test_of_many_failures_the_critical_are_listed_and_the_rest_counted(bench):
    failures = {f"AzStackHci_Hardware_{number:02}": {"Severity": "WARNING"} for number in range(30)}
    machine = {"environment_checker": {"failures": failures | {"AzStackHci_Hardware_Last": {"Detail": "Bad."}}}}
    first, *_, rest = items = bench([CHECKER_STEP], target=STRICT, machine=machine).plan()

    assert (first.current, first.action) == ("Bad.", "Blocked")
    assert (len(items), rest.current, rest.action) == (13, "19 more failed", "Info")


MIXED = {"disks": {"data3": {"bus": "SAS", "media": "HDD"}}}
POOLED = {"pools": {"old": {}}, "disks": {"data1": {"pool": "old"}, "data2": {"pool": "old"}}}


@pytest.mark.parametrize(
    ("spec", "machine", "severity"),
    [
        ({"deployment": Deployment(node_count=2)}, MIXED | {"domain": "corp.example.com"}, "informational"),
        ({"deployment": Deployment(node_count=1)}, MIXED, "critical"),
        ({"san": True}, {"disks": {"data1": None, "data2": None}}, "informational"),
        ({"keep_storage": True}, POOLED, "informational"),
        ({"deployment": Deployment(node_count=1)}, POOLED, "critical"),
    ],
)
def test_a_failure_that_does_not_apply_to_the_site_only_informs(bench, spec, machine, severity):
    items = bench([CHECKER_STEP], target=replace(STRICT, spec=node_spec(**spec)), machine=machine).plan()

    assert {(item.severity, "does not apply" in item.reason) for item in items} == {(severity, severity != "critical")}


@pytest.mark.parametrize(("location", "region"), [("West Europe", "westeurope"), (None, "eastus")])
def test_the_endpoints_of_the_files_region_or_else_the_agents_are_tested(bench, location, region):
    target = replace(STRICT, template_settings=TemplateSettings(location=location))
    (item,) = bench([CHECKER_STEP], target=target, machine={"site": {"silent": [f"{region}.obo.arc.azure.com"]}}).plan()

    assert (item.action, region in item.id) == ("Blocked", True)


def test_a_node_without_the_module_says_so(bench):
    (item,) = bench([CHECKER_STEP], target=STRICT, machine={"environment_checker": {"installed": False}}).plan()

    assert (item.current, item.action, item.code) == ("not installed", "Info", "checker-not-run")


def checked(member, **validator):
    failure = {"name": "Disk", "target": "", "severity": "critical", "detail": "", "remedy": ""}
    passed = {"results": 2, "failed": 0, "critical": 0, "failures": []}
    hardware = {"name": "Hardware", "results": 3, "failed": 3, "critical": 3, "failures": [failure] * 2} | validator
    validators = [hardware, {"name": "Software"} | passed, {"name": "Connectivity"} | passed]
    node = node_from(STRICT, Membership={"member": member}, EnvironmentChecker={"validators": validators})
    return [item for item in compare(node, [CHECKER_STEP]) if item.step == "Readiness"]


def test_failures_of_one_name_stay_apart_and_unlisted_critical_ones_block():
    assert found(checked(member=False)) == dict.fromkeys(
        ("Disk", "Disk 2", "Environment Checker: Hardware, the rest"), ("Blocked", "critical")
    )


def test_no_results_is_not_a_pass():
    (item,) = checked(member=False, results=0, failed=0, critical=0, failures=[])
    assert (item.current, item.action) == ("no results", "Blocked")


def test_a_deployed_member_is_judged_on_connectivity_alone():
    assert [(item.action, item.current) for item in checked(member=True)] == [("Ok", "2 tests passed")]
