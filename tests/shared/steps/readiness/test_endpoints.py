"""What a node's tries of its endpoints come to. tests/servers/endpoints holds the same script against real servers."""

import pytest

from sandbox.capture.lab_file import describe
from shared.facts.endpoints import ENDPOINTS
from shared.facts.node import Target
from shared.items import Item
from shared.report.building.doubts import doubts
from shared.report.judging.findings import is_fixed_by
from shared.report.wording.sections import sections
from shared.schedule.news import drift_in
from shared.steps import readiness
from shared.steps.order import steps_for
from tests.shared.steps.readiness.cases import node
from tests.support import reports as r
from tests.support.endpoints import STEP, findings_of, simulated, target_in
from tests.support.ports import MACS
from tests.support.sites import DNS_SERVERS

PROXY = "proxy.example.com:8080"
GATEWAY = {"gateway_url": "https://a1b2.gw.arc.azure.com"}
DROPPED = ("endpoint-dropped", "dropped")


def items_with(reach, name="n01", **state):
    return readiness.compare(node(name, strict=True, Endpoints=reach, **state))


def reach_of(bench, **machine):
    return simulated(bench, target_in(), **machine).fact(ENDPOINTS).payload()


def test_the_region_and_the_maker_choose_the_endpoints(bench):
    site = {
        "blocked": ["*.his.arc.azure.com", "*.hpe.com", "*.dell.com", "azgnrelay-*", "*.vault.azure.net", "labwit*"]
    }
    by_agent = target_in(None, cluster_vault="KV-Lab", witness_account="labwitness")

    found = findings_of(simulated(bench, by_agent, site=site, manufacturer="HPE", arc_agent={"location": "westeurope"}))

    hosts = ("gbl.his.arc.azure.com", "weu.his.arc.azure.com", "h41380.www4.hpe.com", "*.servicebus.windows.net")
    hosts += ("kv-lab.vault.azure.net", "labwitness.blob.core.windows.net")
    optional = {"h30302.www3.hpe.com:443": ("endpoint-optional", "dropped")}
    assert found == {f"{host}:443": DROPPED for host in hosts} | optional


def test_a_name_that_need_not_exist_is_no_fault_of_the_site(bench):
    unknown = ["www.blob.storage.azure.net", "kv-new.vault.azure.net", "azgnrelay-eastus-l1.servicebus.windows.net"]

    read = simulated(bench, target_in(cluster_vault="kv-new"), unknown_names=dict.fromkeys(DNS_SERVERS, unknown))

    items = {item.id: (item.code, item.is_settled) for item in items_with(read.fact(ENDPOINTS).payload())}
    assert items == {
        "*.servicebus.windows.net:443": ("endpoint-no-name", False),
        "*.blob.storage.azure.net:443": ("endpoint-untried", True),
    }
    assert findings_of(read)["kv-new.vault.azure.net:443"][0] == "endpoint-untried"


@pytest.mark.parametrize("proxy", [None, PROXY])
def test_a_gateway_spares_the_firewall_what_it_carries(bench, proxy):
    site = {"blocked": ["*.azurecr.io", "*.servicebus.windows.net", "aka.ms", "ocsp.digicert.com"]}

    found = findings_of(simulated(bench, target_in(proxy=proxy), site=site, arc_agent=GATEWAY))

    seen = ("endpoint-refused", f"refused by the proxy {PROXY} (HTTP 403)") if proxy else DROPPED
    assert found == {"aka.ms:443": seen, "ocsp.digicert.com:80": seen}


def test_a_blocked_gateway_is_named_apart_from_what_it_carries(bench):
    found = findings_of(simulated(bench, target_in(), site={"blocked": ["*.gw.arc.azure.com"]}, arc_agent=GATEWAY))

    assert found.pop("a1b2.gw.arc.azure.com:443") == DROPPED
    assert set(found.values()) == {("endpoint-dropped", "dropped or unresolved beyond the Arc gateway (HTTP 502)")}


def test_a_gateway_that_only_the_file_has_is_a_warning():
    (item,) = items_with({"region": "eastus"}, settings={"outbound_path": "arc_gateway", "arc_gateway": "gw-lab"})

    assert (item.code, item.action, item.desired) == ("arc-gateway-unused", "Info", "gw-lab")


def test_windows_bypass_list_is_followed_and_no_credential_is_sent_back(bench):
    target = target_in(proxy=f"me:s3cret@{PROXY}", bypass=("*.stackhci.azure.com",))

    read = simulated(bench, target, site={"blocked": ["aka.ms"]})

    assert findings_of(read) == {
        "dp.stackhci.azure.com:443": ("endpoint-no-name", "no such name in DNS"),
        "aka.ms:443": ("endpoint-refused", f"refused by the proxy {PROXY} (HTTP 403)"),
    }


def test_the_reply_stays_short_when_everything_is_inspected_by_another_issuer(bench):
    issuers = {f"{letter}*": letter * 500 for letter in "abcdefghijklmnopqrstuvwxyz"}

    read = simulated(bench, target_in(), site={"inspected": issuers})

    assert [code for code, _ in findings_of(read).values()].count("endpoint-inspected") > 60
    assert len(read.fact(ENDPOINTS).model_dump_json(exclude_defaults=True)) < 1600


def test_a_fault_that_nodes_share_is_one_row_and_what_differs_another(bench):
    shared, more = (reach_of(bench, site={"blocked": ["*:80", *own]}) for own in ((), ["aka.ms"]))

    report = r.report(r.found("n01", *items_with(shared)), r.found("n02", *items_with(more, "n02")))

    both, alone = next(section for section in sections(report) if section.key == "findings").rows
    assert (both[0], both[1].count(":80"), alone[:2]) == ("both", 11, ("n02", "aka.ms:443 (endpoint-dropped)"))


def test_on_a_deployed_cluster_each_lost_endpoint_is_drift_of_its_own(bench):
    blocked = ["dp.stackhci.azure.com", "*:8084", "www.msftconnecttest.com"]
    reach = reach_of(bench, site={"blocked": blocked}, deployed=True)

    before, after = (items_with(reach, Membership={"member": member}) for member in (False, True))

    assert [item.id for item in before if item.is_critical] == [
        "dp.stackhci.azure.com:443",
        "www.msftconnecttest.com:80",
    ]
    assert drift_in(r.report(r.found("n01", *after)), frozenset()) == {
        ("n01", "Readiness", "dp.stackhci.azure.com:443"),
        ("n01", "Readiness", "eastus.obo.arc.azure.com:8084"),
    }


@pytest.mark.parametrize(
    ("management", "is_mended"), [({}, False), ({"gateways": []}, True), ({"dns_servers": []}, True)]
)
def test_a_planned_change_excuses_only_a_node_whose_own_way_out_is_broken(bench, management, is_mended):
    items = items_with(reach_of(bench, site={"blocked": ["*"]}), ports={"mgmt1": management})
    change = Item(step="Network", id="address", action="Change", port=MACS["mgmt1"])

    assert {is_fixed_by(item, [change]) for item in items if item.code == "endpoint-dropped"} == {is_mended}


@pytest.mark.parametrize(
    ("location", "faults", "cause"),
    [
        ("northeurope", [], "there is no list for northeurope"),
        ("eastus", [{"cmdlet": "Connect-SideBySide", "do": "throw"}], "Connect-SideBySide"),
    ],
)
def test_what_could_not_be_tried_fails_no_run_and_is_a_doubt(bench, location, faults, cause):
    (subject := bench([STEP], target=target_in(location), faults=faults)).plan()

    (item,) = items_with(subject.reply.facts["Endpoints"].value)

    (doubt,) = doubts(r.report(r.found("n01", item), r.found("n02", item)), Target(spec=subject.target.spec), ())
    assert item.is_settled
    assert doubt.detail.startswith("From n01, n02 they were not tried: ")
    assert cause in doubt.detail


def test_a_disconnected_site_tries_nothing(bench):
    assert findings_of(simulated(bench, target_in(is_disconnected=True), site={"blocked": ["*"]})) == {}


def test_a_capture_has_the_same_faults(bench):
    site = {"blocked": ["*:80"], "inspected": {"*.servicebus.*": "Contoso, Ltd"}, "private_link": ["gbl.his.*"]}
    target = target_in()
    machine = {"site": site, "unknown_names": {server: ["aka.ms"] for server in DNS_SERVERS}}
    (original := bench(steps_for(target), target=target, machine=machine)).plan()

    copy = simulated(bench, target, **describe(original.node).machine)

    assert findings_of(copy) == findings_of(original.node)
    assert len({code for code, _ in findings_of(copy).values()}) == 4
