"""A site whose nodes all match gets a "Yes" only if nothing else is in doubt."""

import pytest

from shared.facts.node import Target
from shared.items import Item
from shared.options import Mode, RunOptions
from shared.parameters.file import file_problems
from shared.report.building.node_records import NodeRecords
from shared.report.building.reports import build_report
from shared.report.formats.render import files
from shared.report.judging.verdict import verdict
from shared.report.model import Report
from shared.run.reading import Reading
from shared.run.record import Run, Stage
from shared.run.state import Assessment, NodeState, StageResult
from shared.sbe.package import Package
from shared.scripts.protocol import Reply
from shared.spec.reader import read_site
from tests.support.reports import REQUESTER, START
from tests.support.sites import REMOVE, master_text

POOL = "networking.management.infrastructure_pool"
DEPLOYABLE = {
    POOL: {"start": "192.0.2.20", "end": "192.0.2.29"},
    "networking.intents.0.traffic": ["management", "compute"],
    "key_vaults": [{"name": "kv-lab", "resource_group": "rg-vaults"}],
    "scenario.identity": "local_identity",
    "identity.local_identity.dns_zone": "edge.example.com",
}
PACKAGE = Package(sha256="0" * 64, name="SBE_Contoso_Gen1_5.0", version="5.0", files=())
MATCHES = Item(step="Dns", id="servers", action="Ok")


def verified(changes, *, san=False, member=False, package=None, item=MATCHES):
    site = read_site(master_text(1, san, changes))
    reading = Reading.model_construct(reply=Reply.model_construct(facts={}), items=(item,))
    state = NodeState(needs_read=False, assessment=Assessment(reading_id="r", boot="b", member=member))
    node = NodeRecords(
        Target(spec=site.nodes[0], package=package, package_terms=site.package_terms),
        {Stage.PLAN: StageResult(state=state)},
        reading,
    )
    run = Run(
        run_id="r", site="lab", mode=Mode.VERIFY, options=RunOptions(), requested_by=REQUESTER, requested_at=START
    )
    return build_report(run, [node], START, None, None, None, None, file_problems=file_problems(site))


def test_a_file_that_can_be_deployed_gets_a_yes():
    report = verified(DEPLOYABLE)

    assert (report.can_deploy, report.doubts) == ("yes", ())


def test_every_format_names_the_missing_keys_and_the_run_still_passes():
    report = verified({})

    assert (report.can_deploy, report.outcome, report.exit_code) == ("not_known", "ready", 0)
    for name, rendered in files(report, "report").items():
        assert f"{POOL}.start".encode() in rendered.data.replace(b"<wbr>", b""), name
        assert b"key_vaults" in rendered.data.replace(b"<wbr>", b""), name


def test_a_deployed_cluster_needs_no_parameter_file():
    assert verified({}, member=True).can_deploy == "yes"


def test_what_only_the_nodes_know_is_not_held_against_the_file():
    port = "nodes.0.network_adapters.mgmt1"
    leased = {f"{port}.ip_assignment": "dhcp", f"{port}.ip_address": REMOVE}
    networks = {"networking.cluster_networks": [{"adapter": "stor1", "subnet": "198.51.100.0/26"}]}

    assert verified(DEPLOYABLE | leased | networks, san=True).can_deploy == "yes"


@pytest.mark.parametrize("member", [False, True])
def test_a_package_that_was_not_found_gets_no_yes(member):
    report = verified(DEPLOYABLE | {"hardware.sbe.bundle_path": "D:/sbe"}, member=member)

    assert (report.can_deploy, report.exit_code) == ("not_known", 0)
    assert "D:/sbe" in report.doubts[0].detail


@pytest.mark.parametrize(
    ("sbe", "answer"),
    [
        ({"requirement": "required"}, "not_known"),
        ({"version": "5.0"}, "not_known"),
        ({"requirement": "not_applicable"}, "yes"),
    ],
)
def test_a_file_can_expect_a_package_without_saying_where_it_is(sbe, answer):
    assert verified(DEPLOYABLE | {"hardware.sbe": sbe}).can_deploy == answer


@pytest.mark.parametrize(("action", "answer"), [("Info", "not_known"), ("Ok", "yes")])
def test_a_package_that_is_not_delivered_must_be_on_the_node(action, answer):
    file = Item(step="Sbe", id=f"{PACKAGE.name}.zip", action=action, desired=PACKAGE.sha256)

    assert verified(DEPLOYABLE, package=PACKAGE, item=file).can_deploy == answer


@pytest.mark.parametrize("key", ["hardware.sbe.package_sha256", "deployment.solution_version"])
def test_a_package_that_cannot_be_held_against_a_mistyped_key_gets_no_yes(key):
    report = verified(DEPLOYABLE | {key: "2610"}, package=PACKAGE)

    assert (report.can_deploy, [doubt.subject for doubt in report.doubts]) == ("not_known", [key])
    assert verified(DEPLOYABLE | {key: "2610"}).can_deploy == "yes"


def test_an_earlier_releases_report_keeps_its_yes():
    stored = verified({}).model_dump(exclude={"doubts"}) | {"can_deploy": "yes"}

    assert verdict(Report.model_validate(stored)).can_deploy == "yes"
