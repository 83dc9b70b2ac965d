"""What the file and the options say about the package, and what follows from it."""

import pytest

from api.admission import Reach
from cli.options import RunFlags
from cli.runs.site_runs import site_runs_for
from shared.facts.node import Target
from shared.options import RunOptions
from shared.report.building.digest import plan_digest
from shared.sbe.package import Package
from shared.schedule.schedules import Schedule
from shared.spec.model import Delivery
from shared.spec.reader import read_site
from shared.steps.readiness import CHECKS
from tests.support.bench import node_from
from tests.support.reports import REQUESTER
from tests.support.sites import master_text

HASH = "ab" * 32
PACKAGE = Package(sha256=HASH, name="SBE_A_B_5.0", version="5.0", solutions=("12.*.1004.*",), files=())
SOLUTION, OS = "deployment.solution_version", "provisioning.os_version"


@pytest.mark.parametrize(
    ("changes", "codes"),
    [
        ({}, []),
        ({SOLUTION: "12.2610.1004.50"}, []),
        ({SOLUTION: "12.2610.1005.50"}, ["sbe-solution"]),
        ({OS: "12.2610.1005.50"}, ["sbe-solution"]),
        ({OS: "latest"}, []),
        ({OS: "12.2610.1005.50", SOLUTION: "12.2610.1004.50"}, []),
        ({SOLUTION: "2610"}, ["unusable-key"]),
        ({"hardware.sbe": {"version": "5.0", "package_sha256": HASH.upper()}}, []),
        ({"hardware.sbe.version": "Latest"}, []),
        ({"hardware.sbe.version": "4.1"}, ["sbe-other-package"]),
        ({"hardware.sbe.package_sha256": "cd" * 32}, ["sbe-other-package"]),
    ],
)
def test_the_package_is_held_against_the_file(changes, codes):
    site = read_site(master_text(1, changes=changes))
    node = node_from(Target(spec=site.nodes[0], package_terms=site.package_terms, package=PACKAGE))
    asked = ("sbe-solution", "sbe-other-package", "unusable-key")

    assert [code for code in asked for _ in CHECKS[code].look(node)] == codes


def test_these_keys_change_no_digest():
    said = {SOLUTION: "faulty", OS: "12.2610.1004.50", "hardware.sbe": {"delivery": "skip"}}
    schedule = Schedule.model_construct(
        site="lab", name="a", cron="0 6 * * *", time_zone="UTC", options=RunOptions(), created_by=REQUESTER
    )
    plain, other = (read_site(master_text(1, changes=changes)) for changes in ({}, said))

    assert plan_digest(plain, RunOptions(), []) == plan_digest(other, RunOptions(), [])
    assert schedule.that_corrects(plain).correction == schedule.that_corrects(other).correction


@pytest.mark.parametrize(
    ("sbe", "flags", "can_link", "delivery"),
    [
        ({}, {"sbe": "folder"}, True, Delivery.NODE_PULL),
        ({"bundle_path": "other"}, {"sbe_sha256": HASH}, True, Delivery.NODE_PULL),
        ({}, {"sbe": "folder"}, False, Delivery.WINRM_COPY),
        ({"node_pull_url": "https://files.example.com/sbe"}, {"sbe": "folder"}, False, Delivery.NODE_PULL),
        ({}, {"sbe": "folder", "sbe_delivery": "skip"}, True, Delivery.SKIP),
        ({"delivery": "skip"}, {"sbe": "folder"}, True, None),
        ({"delivery": "winrm_copy"}, {"sbe": "folder"}, True, None),
        ({"bundle_path": "sbe"}, {}, True, None),
    ],
)
def test_a_package_named_by_an_option_is_delivered_unless_the_file_says_how(tmp_path, sbe, flags, can_link, delivery):
    (path := tmp_path / "site.yml").write_text(master_text(1, changes={"hardware.sbe": sbe}))
    (run,) = site_runs_for([path], RunFlags(flags))

    assert run.delivery(can_link) is delivery


def test_a_copy_that_an_option_asks_for_is_held_to_the_apps_addresses():
    reach = Reach.of(read_site(master_text(1)), RunOptions(sbe_delivery=Delivery.WINRM_COPY))

    assert list(map(str, reach.addresses)) == ["192.0.2.11"]
