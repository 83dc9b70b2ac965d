"""Every finding has a code, which programs and the manual go by. One stored without a code is read as before."""

import importlib
import pkgutil

import pytest

from shared.items import Item
from shared.report.judging.findings import is_fixed_by
from shared.report.judging.verdict import verdict
from shared.report.wording.sections import sections
from shared.steps import readiness
from shared.steps.readiness.node_check import NodeCheck
from tests.shared.steps.readiness.cases import CASES, DIFFERENCES, RELEASED_CASES, RELEASED_DIFFERENCES, node
from tests.support import reports as r
from tests.support.findings_table import COMMAND, MANUAL, renewed
from tests.support.ports import MACS

CODES = {
    "name of mgmt2": "port-name",
    "name of NIC9": "port-name",
    "driver of mgmt2": "inbox-driver",
    "drivers of intent management": "mixed-drivers",
    "link of mgmt2": "no-link",
    "link of stor1": "no-link",
    "management VLAN": "management-vlan",
    "management VLAN of mgmt2": "management-vlan",
    "management VLAN of prov1": "management-vlan",
    "VLAN of stor1": "storage-vlan",
    "VLAN of prov1": "storage-vlan",
    "default gateway": "no-gateway",
    "first adapter of main": "first-adapter",
    "DNS server 8.8.8.8": "public-dns",
    "address 10.111.0.5": "kubernetes-range",
    "address 10.244.3.4": "kubernetes-range",
    "address 10.244.3.3": "reserved-address",
    "free space on C:": "low-free-space",
    "Secure Boot": "secure-boot-off",
    "TPM": "tpm-off",
    "virtualisation": "virtualisation-off",
    "TrustedHosts": "trusted-hosts",
    "time source": "no-time-server",
    "SBE model": "sbe-model",
    "Arc name": "arc-name",
    "OS build across nodes": "builds-differ",
    "poolable disks across nodes": "disks-differ",
    "drivers of intent management across nodes": "drivers-differ",
    "name of stor1 across nodes": "port-names-differ",
}


@pytest.fixture(scope="module")
def findings():
    alone = [item for state in CASES.values() for item in readiness.compare(node(**state))]
    sites = ([node("n01"), node("n02", **state)] for state in DIFFERENCES.values())
    return {item.id: item for item in alone + [item for site in sites for _, item in readiness.compare_across(site)]}


def without_code(item):
    return Item.model_validate_json(item.model_dump_json(exclude={"code"}))


def test_each_finding_has_its_code_in_json_and_each_code_a_finding(findings):
    codes = {name: item.model_dump(mode="json")["code"] for name, item in findings.items()}

    assert codes.items() >= CODES.items()
    tested_apart = {"checker-failed", "checker-not-run", *readiness.IN_THE_DIRECTORY, *readiness.IN_AZURE}
    tested_apart |= {check.code for check in readiness.OF_A_CLUSTER}
    tested_apart |= {check.code for check in vars(readiness.endpoints).values() if isinstance(check, NodeCheck)}
    assert set(codes.values()) == set(readiness.CHECKS) - tested_apart - {it.code for it in readiness.OF_THE_CABLES}


def test_the_manuals_table_is_current():
    manual = MANUAL.read_text(encoding="utf-8")

    assert manual == renewed(manual), f"run `{COMMAND}`"


def test_every_declared_check_is_listed_under_a_code_of_its_own():
    names = (module.name for module in pkgutil.iter_modules(readiness.__path__, f"{readiness.__name__}."))
    values = (value for name in names for value in vars(importlib.import_module(name)).values())

    assert sorted(value.code for value in values if isinstance(value, NodeCheck)) == sorted(readiness.CHECKS)


def test_every_check_says_what_it_means_and_how_to_fix_it():
    assert [code for code, check in readiness.CHECKS.items() if not check.meaning.endswith(".") or not check.fix] == []


def test_a_finding_stored_without_a_code_is_fixed_by_the_same_changes(findings):
    steps = ("Drivers", "Network", "Dns", "Time", "AdapterNames", "ClearStorage")
    released = {*RELEASED_CASES, *(f"{subject} across nodes" for subject in RELEASED_DIFFERENCES)}
    # An address that is now only a warning had the code reserved-address.
    for item in (findings[name] for name in released if not findings[name].is_warning):
        old = without_code(item)
        for change in (
            Item(step=step, id=name, action="Change", port=port)
            for step in steps
            for name in ("stor1", item.id)
            for port in (*MACS.values(), None)
        ):
            assert is_fixed_by(old, [change]) == is_fixed_by(item, [change]), item.id
            assert is_fixed_by(old, [], [change]) == is_fixed_by(item, [], [change]), item.id


def test_only_a_finding_across_nodes_is_fixed_by_another_nodes_change(findings):
    elsewhere = [Item(step=step, id="stor1", action="Change") for step in ("Drivers", "AdapterNames", "ClearStorage")]

    fixed = {item.code for item in findings.values() if is_fixed_by(item, [], elsewhere)}

    assert fixed == {"disks-differ", "drivers-differ", "port-names-differ"}


def test_the_code_decides_and_not_the_wording(findings):
    reworded = findings["time source"].model_copy(update={"id": "clock"})

    assert is_fixed_by(reworded, [Item(step="Time", id="peers", action="Change")])


def test_a_report_shows_a_code_only_where_one_was_stored(findings):
    new, old = findings["TPM"], without_code(findings["TPM"])

    assert [sections(r.report(r.found("n01", item)))[0].rows[0][1] for item in (new, old)] == ["TPM (tpm-off)", "TPM"]
    assert "code" not in old.model_dump()


def test_a_warning_is_shown_and_leaves_the_answer_yes(findings):
    warned, refused = (r.report(r.found("n01", findings[name])) for name in ("memory", "memory modules"))

    assert (verdict(warned).answer, [section.key for section in sections(warned)]) == ("Yes", ["warnings"])
    assert (verdict(refused).answer, [section.key for section in sections(refused)]) == ("Not yet", ["findings"])
