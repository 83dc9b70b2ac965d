"""Each cause of a failed validation is found, on one node or between nodes, and nothing else is."""

import pytest

from shared.items import Item
from shared.report.judging.findings import is_fixed_by
from shared.spec.model import Network, Proxy
from shared.steps import readiness
from tests.shared.steps.readiness.cases import (
    BEHIND_A_GATEWAY,
    CASES,
    DIFFERENCES,
    DISK,
    HARDWARE,
    INBOX,
    LOCAL_IDENTITY,
    PROXIED,
    PROXY,
    RESERVED,
    ROCE,
    TAGGED,
    VIRTUAL,
    deploying,
    disks,
    intent,
    node,
    pool,
    under_a_switch,
)
from tests.support.ports import LEASE, MACS

WARNINGS = {
    *("address 10.111.0.5", "address 10.244.3.4", "scenario.topology", "subnets of management and A"),
    *("RDMA of intent management", "memory", "resource group of vault kv-lab", "Arc name", "early domain join"),
    *("answer of time server ntp2.example.com", "size of data disks", "models of NVMe data disks"),
    "other package in C:\\SBE",
}


@pytest.mark.parametrize(("finding", "state"), CASES.items(), ids=CASES)
@pytest.mark.parametrize(("strict", "action"), [(False, "Info"), (True, "Blocked")])
def test_each_cause_is_one_finding_with_its_fix(finding, state, strict, action):
    (item,) = readiness.compare(node(strict=strict, **state))

    assert (item.id, item.action) == (finding, "Info" if finding in WARNINGS else action)
    assert item.reason


@pytest.mark.parametrize(
    "state",
    [
        {},
        {"models": ("AX760",)},
        {"ports": {"stor1": INBOX | {"name": "Port1"}}},
        {"spec": {"proxy": Proxy(url=PROXY)}, "Proxies": PROXIED | {"winhttp": "PROXY.example.com:8080"}},
        {
            "spec": {"proxy": Proxy(url=PROXY)},
            "Proxies": BEHIND_A_GATEWAY,
            "Probes": {"silent_gateways": ["192.0.2.1"]},
        },
        {"Proxies": PROXIED, "Probes": {"unresolved": {"192.0.2.4": ["management.azure.com"]}}},
        {"Probes": {"clock_offset": 300}},
        {"Proxies": BEHIND_A_GATEWAY | {"http_proxy": ""}, "Windows": {"revision": 1742, "hyper_v": False}},
        LOCAL_IDENTITY | {"Probes": {"unresolved": {"203.0.113.2": ["n01.example.com"]}}},
        {"settings": {"intents": {"management": {"jumbo_packet": 9014}}}},
        {"Storage": disks(nvme=2, size_gb=465)},
        {"Storage": {"disks": [DISK, DISK | {"id": "b", "size_gb": 3839}]}},
        {"Storage": {"disks": disks(nvme=2, size_gb=372)["disks"] + disks(hdd=4)["disks"]}},
        {"spec": {"san": True}, "Storage": disks(nvme=2, size_gb=240)},
        {"spec": pool(12, 17)},
        {"spec": RESERVED, "ports": {"mgmt1": LEASE, "mgmt2": LEASE}},
        {"spec": deploying("stor1", "prov1", connectivity="switchless", node_count=2, storage_networks=TAGGED)},
        {
            "spec": deploying(
                "stor1", "prov1", connectivity="switchless", node_count=2, storage_networks=[Network()] * 2
            )
        },
        {"spec": deploying("stor1", topology="rack_aware", node_count=4)},
        {"spec": deploying("stor1", intents_without_rdma=["storage"]), "able": {"stor1": {"rdma": "none", "mbps": 1}}},
        {"ports": under_a_switch()},
        {"spec": {"san": True}, "Storage": disks()},
        VIRTUAL | {"ports": {"mgmt1": INBOX, "mgmt2": INBOX}, "Hardware": HARDWARE | {"ecc": False, "media": {}}},
        {
            "spec": intent("mgmt1", "mgmt2", traffic=("management", "storage")) | {"management_vlan_id": 7},
            "ports": {"mgmt1": {"vlan_id": 7}, "mgmt2": {"vlan_id": 7}},
        },
    ],
)
def test_a_sound_node_is_ok(state):
    assert [item.action for item in readiness.compare(node(strict=True, **state))] == ["Ok"]


@pytest.mark.parametrize(
    ("counts", "is_enough"),
    [
        *(({"nvme": 1}, False), ({"ssd": 2}, True), ({"hdd": 2}, False), ({"hdd": 3}, True)),
        *(({"nvme": 2, "ssd": 4}, True), ({"nvme": 2, "hdd": 3}, False), ({"ssd": 1, "hdd": 8}, False)),
        ({"nvme": 4, "model": "unknown media"}, False),
        ({"nvme": 2, "partitions": 1}, True),
    ],
)
def test_how_many_data_disks_are_enough(counts, is_enough):
    assert (readiness.compare(node(Storage=disks(**counts)))[0].action == "Ok") == is_enough


@pytest.mark.parametrize(
    ("state", "named"),
    [
        ({"spec": {"proxy": Proxy(url=PROXY)}}, "Windows none, the file proxy.example.com:8080"),
        ({"Proxies": PROXIED | {"agent": ""}}, "the Arc agent none"),
        ({"Proxies": PROXIED | {"http_proxy": "http://old:80"}}, "HTTP_PROXY old"),
        ({"Proxies": BEHIND_A_GATEWAY | {"https_proxy": PROXY}}, "HTTPS_PROXY proxy.example.com:8080"),
    ],
)
def test_the_proxy_that_differs_is_named(state, named):
    (item,) = readiness.compare(node(**state))

    assert named in item.current


@pytest.mark.parametrize(
    ("state", "code"),
    [
        (VIRTUAL | {"TimeSource": {"source": "VM IC Time Synchronization Provider"}}, "no-time-server"),
        ({"ports": {"mgmt2": {"driver": {"provider": "Windows (R) DDK", "version": "24.4.0.0"}}}}, "inbox-driver"),
        (ROCE | {"able": {"mgmt2": {"rdma": "off"}}}, "no-rdma"),
        (ROCE | VIRTUAL | {"able": {"mgmt2": {"rdma": "none"}}}, "no-rdma"),
        (CASES["early domain join"] | {"spec": deploying(domain="other.example.com")}, "domain-joined"),
        ({"Probes": {"time_server_silent": True, "silent_time_servers": ["ntp1.example.com"]}}, "time-server-silent"),
    ],
)
def test_other_ways_to_a_critical_finding(state, code):
    assert [(item.code, item.severity) for item in readiness.compare(node(**state))] == [(code, "critical")]


def test_a_name_that_the_parameter_file_will_carry_stops_nothing():
    (item,) = readiness.compare(node(strict=True, ports={"mgmt2": {"name": "Port3"}}))

    assert (item.code, item.severity, item.action) == ("port-name", "warning", "Info")
    assert "parameter file, which has Port3" in item.reason


def test_without_intents_the_roles_say_which_ports_count():
    ports = dict.fromkeys(("mgmt2", "prov1", "spare"), INBOX)
    found = readiness.compare(node(spec={"intents": ()}, ports=ports, Links={"up": [MACS["mgmt1"], MACS["mgmt2"]]}))

    assert [item.id for item in found] == ["driver of mgmt2", "driver of prov1", "link of prov1", "link of stor1"]


def test_a_new_time_zone_finds_no_time_server():
    (finding,) = readiness.compare(node(**CASES["time source"]))

    assert not is_fixed_by(finding, [Item(step="Time", id="time zone", action="Change")])


STILL_OF_A_MEMBER = {
    *("driver of mgmt2", "drivers of intent management", "link of mgmt2", "link of stor1", "default gateway"),
    *("free space on C:", "Secure Boot", "TPM", "virtualisation", "SBE model", "time source"),
    "resource group of vault kv-lab",
}


def test_a_member_is_not_held_to_what_its_deployment_settled():
    found = (readiness.compare(node(Membership={"member": True}, **state)) for state in CASES.values())

    assert {item.id for items in found for item in items if item.action != "Ok"} == STILL_OF_A_MEMBER


@pytest.mark.parametrize("missing", ["Firmware", "Storage", "Ports"])
def test_an_unreadable_fact_is_blocked_and_hides_no_other_check(missing):
    found, unread = readiness.compare(node(FreeSpace={"gigabytes": 1}, **{missing: None}))

    assert (found.id, unread.action) == ("free space on C:", "Blocked")
    assert missing in unread.reason


FIXERS = {
    "driver of mgmt2": ("Drivers", "mgmt2"),
    "drivers of intent management": ("Drivers", "mgmt1"),
    "name of mgmt2": ("AdapterNames", "mgmt2"),
    "default gateway": ("Network", "mgmt1"),
    "address 10.111.0.5": ("Network Dns", "stor1"),
    "DNS server 8.8.8.8": ("Dns", "mgmt1"),
    "time source": ("Time", None),
    "address 10.244.3.4": ("Network Dns", "mgmt1"),
    "gateway of prov1": ("Network", "prov1"),
    "DNS servers": ("Dns", "mgmt1"),
    "features of mgmt2": ("Drivers", "mgmt2"),
    "address of stor1": ("Network", "stor1"),
    "address of prov1": ("Network", "prov1"),
    "source of mgmt2's address": ("Network", "mgmt2"),
    "answer of DNS server 203.0.113.2": ("Network Dns", "prov1"),
    "answer of the time server": ("Time", None),
    "clock": ("Time", None),
    "RDMA technology of mgmt2": ("Drivers", "mgmt2"),
}


@pytest.mark.parametrize("finding", CASES)
def test_only_the_step_that_changes_a_finding_fixes_it(finding):
    (item,) = readiness.compare(node(**CASES[finding]))
    steps = ("Drivers", "Network", "Dns", "Time", "AdapterNames", "ClearStorage")
    work = {
        (step, name): Item(step=step, id="x", action="Change", port=MACS.get(name))
        for step in steps
        for name in (*MACS, None)
    }
    fixers = {key for key, change in work.items() if is_fixed_by(item, [change])}

    assert {step for step, _ in fixers} == set(FIXERS[finding][0].split() if finding in FIXERS else ())
    assert not (item.port and fixers) or {port for _, port in fixers} == {FIXERS[finding][1]}


def across(*nodes):
    return {(name, item.id) for name, item in readiness.compare_across(nodes)}


@pytest.mark.parametrize(("subject", "state"), DIFFERENCES.items(), ids=DIFFERENCES)
def test_the_minority_is_named_or_everyone_on_a_tie(subject, state):
    finding = f"{subject} across nodes"

    assert across(node("n01"), node("n02", **state), node("n03")) == {("n02", finding)}
    on_a_tie = ["n02"] if subject == "name of stor1" else ["n01", "n02"]
    assert across(node("n01"), node("n02", **state)) == {(name, finding) for name in on_a_tie}


def test_a_port_with_the_files_name_is_not_blamed_even_in_a_minority():
    state = DIFFERENCES["name of stor1"]

    assert {name for name, _ in across(node("n01"), node("n02", **state), node("n03", **state))} == {"n02", "n03"}


def test_the_disks_of_a_kept_pool_count():
    pooled = disks(nvme=2, pool="p", cannot_pool="In a Pool")
    assert not across(node("n01", {"keep_storage": True}), node("n02", {"keep_storage": True}, Storage=pooled))


def test_local_disks_need_not_match_on_a_san():
    assert not across(node("n01", {"san": True}), node("n02", {"san": True}, Storage={"disks": []}))
