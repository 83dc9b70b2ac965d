"""What the person at the rack is told."""

import pytest

from shared.facts.miscabling import whereabouts
from shared.items import Item
from shared.plan.aftermath import failure_text
from shared.report.building.observed import cabling as report_of
from shared.scripts.protocol import TaskResult
from shared.steps.readiness import cabling, network, switch_ports
from shared.steps.readiness.node_check import NodeCheck
from tests.support.cabling import PORTS, ROCE, cabled, cabled_spec, place
from tests.support.ports import LEASE, NO_LEASE

CROSSED = {"stor1": {"switch": "tor-b"}, "stor2": {"switch": "tor-a"}}
LEASE_ASTRAY = {"mgmt1": NO_LEASE, "stor1": LEASE}


def found(*nodes):
    """By node, code and ID: the severity, and all the words."""
    checks = [check for check in vars(switch_ports).values() if isinstance(check, NodeCheck)]
    alone = [(node, check, finding) for node in nodes for check in checks for finding in check.look(node)]
    return {
        (node.spec.name, check.code, finding.id): (
            finding.severity or check.severity,
            f"{finding.current} | {finding.desired} | {finding.fix or check.fix}",
        )
        for node, check, finding in (*alone, *cabling.findings(nodes))
    }


def states(*nodes):
    return {(name, cable.port): cable.state for name, cables in report_of(nodes).items() for cable in cables}


def unplanned(name, **changes):
    return cabled(name, cabled_spec(name, in_file=False), **changes)


@pytest.mark.parametrize(
    "heard",
    [
        {},
        {"stor1": {"switch": "TOR-A.corp.example.com", "port": "Eth1/21"}},
        {"stor1": {"port": "00:00:5E:00:53:F0", "description": "ethernet1/21"}},
        {port: {"switch": f"dc1-r7-{switch[-1]}"} for port, (switch, _) in PORTS.items()},
        {"stor1": [{"switch": "vm7", "port": "eth0", "host": True}, place("n01", "stor1")]},
        {"stor1": {"vlans": [1, 711], "max_frame": 1500, "pfc": [3, 4], "ets": {3: 50}}},
        {"stor1": {"vlans": range(1, 9)}},
    ],
    ids=["as in the file", "spelling", "a MAC as the port", "nicknames", "a host too", "settings", "a cut-off list"],
)
def test_a_sound_node_has_no_finding(heard):
    node = cabled(settings=ROCE, **heard)

    assert (found(node), set(states(node).values())) == ({}, {"right"})


@pytest.mark.parametrize(
    ("node", "why"),
    [
        (cabled(stor1=None), "No LLDP frame was heard"),
        (cabled(facts={"Lldp": {"problem": "It is in use."}}), "did not listen to LLDP. It is in use."),
        (cabled(facts={"Links": {"up": []}}, stor1=None), "no link"),
        (cabled(stor1={"port": "00:00:5E:00:53:F0"}), "cannot be compared"),
        (cabled(mgmt1=None, stor1={"switch": "dc1-r7-a"}), "cannot be compared"),
        (cabled(stor1=[{"switch": "one", "vlans": [1]}, {"switch": "two"}]), "did not name one switch port"),
        (unplanned("n01"), "no switch_port"),
    ],
)
def test_what_is_not_known_is_no_fault(node, why):
    cable = next(each for each in report_of([node])["n01"] if each.port == "stor1")

    assert (found(node), cable.state, why in cable.note) == ({}, "not_known", True)


def test_two_cables_of_one_node_are_swapped():
    nodes = cabled(**CROSSED), cabled("n02")

    findings = found(*nodes)

    assert list(findings) == [("n01", "cables-swapped", f"cable of {port}") for port in CROSSED]
    assert findings["n01", "cables-swapped", "cable of stor1"] == (
        "warning",
        "tor-b Ethernet1/21 | tor-a Ethernet1/21 | stor1 and stor2 on n01 are swapped. "
        "Move n01 stor1 (Slot 3, MAC 00:00:5E:00:53:13) from tor-b Ethernet1/21 to tor-a Ethernet1/21. "
        "Move n01 stor2 (Slot 3, MAC 00:00:5E:00:53:14) from tor-a Ethernet1/21 to tor-b Ethernet1/21.",
    )
    assert [port for port, state in states(*nodes).items() if state != "right"] == [("n01", "stor1"), ("n01", "stor2")]


def test_cables_of_two_nodes_are_swapped_and_a_third_is_astray():
    first, second = cabled(stor1=place("n02", "stor1")), cabled("n02", stor1=place("n01", "stor1"))

    findings = found(first, second, cabled("n03", mgmt2={"port": "Eth1/40"}))

    assert "stor1 on n01 and stor1 on n02 are swapped" in findings.pop(("n01", "cables-swapped", "cable of stor1"))[1]
    assert findings.pop(("n03", "cable-misplaced", "cable of mgmt2"))[1].endswith("tor-b Eth1/40 to tor-b Ethernet1/3.")
    assert list(findings) == [("n02", "cables-swapped", "cable of stor1")]


def test_a_swap_that_takes_a_vlan_away_is_critical_and_still_sends_for_the_cable():
    findings = found(cabled(stor1={"switch": "tor-b", "vlans": [712]}, stor2={"switch": "tor-a", "vlans": [711]}))

    severity, words = findings["n01", "switch-storage-vlan", "storage VLAN on the switch of stor1"]
    assert (severity, "Put its cable right first. Move n01 stor1" in words) == ("critical", True)


def test_without_switch_ports_in_the_file_the_nodes_are_compared():
    odd, sound = unplanned("n01", **CROSSED), [unplanned(name) for name in ("n02", "n03")]

    assert {
        (name, code, "stor1 and stor2 on n01 are swapped" in words)
        for (name, code, _), (_, words) in found(odd, *sound).items()
    } == {("n01", "cables-swapped", True)}
    on_a_tie = found(odd, sound[0])
    assert {key[:2] for key in on_a_tie} == {("n01", "storage-ports-apart"), ("n02", "storage-ports-apart")}
    assert all(severity == "warning" and "look swapped" in words for severity, words in on_a_tie.values())


@pytest.mark.parametrize(("racks", "codes"), [({"n03": {"rack": "b"}}, set()), ({}, {"storage-ports-apart"})])
def test_nobody_is_told_to_move_a_cable_to_another_rack(racks, codes):
    elsewhere = {port: {"switch": f"{switch}2"} for port, (switch, _) in PORTS.items()}
    nodes = unplanned("n01"), unplanned("n02"), unplanned("n03", settings={"nodes": racks}, **elsewhere)

    assert {code for _, code, _ in found(*nodes)} == codes


@pytest.mark.parametrize(("peer", "findings"), [("23", []), ("24", [("critical", "stor2 of n02")])])
def test_crossed_cables_between_two_switchless_nodes_are_critical(peer, findings):
    site = {"connectivity": "switchless", "node_count": 2}
    card = [{"chassis": "00:00:5E:00:53:2F", "port": f"00:00:5E:00:53:{peer}"}]
    specs = (cabled_spec(name, in_file=False, deployment=site) for name in ("n01", "n02"))
    nodes = (cabled(spec.name, spec, stor1=card if spec.name == "n01" else None, stor2=None) for spec in specs)

    assert [(severity, words.split(" | ")[0]) for severity, words in found(*nodes).values()] == findings


@pytest.mark.parametrize(
    ("node", "code", "severity", "says"),
    [
        (cabled(stor2={"vlans": [1, 711]}), "switch-storage-vlan", "critical", "On tor-b Ethernet1/21, allow VLAN 712"),
        (
            cabled(spec=cabled_spec(deployment={"node_count": 1}), stor2={"vlans": [1]}),
            "switch-storage-vlan",
            "warning",
            "712",
        ),
        (
            cabled(
                spec=cabled_spec(deployment={"storage_networks": [{"adapter": "stor1", "vlan_id": 8}]}),
                stor1={"vlans": [711]},
                mgmt1={"vlans": [1, 7]},
            ),
            "switch-storage-vlan",
            "critical",
            "VLAN 8",
        ),
        (
            cabled(spec=cabled_spec(management_vlan_id=7), mgmt2={"vlans": [1]}),
            "switch-management-vlan",
            "warning",
            "VLAN 7",
        ),
        (cabled(mgmt1={"vlans": [1]}, stor2={"vlans": [1]}), "switch-storage-vlan", "warning", "names only one"),
        (cabled(stor2={"vlans": range(1, 6)}), "switch-storage-vlan", "warning", "names only five"),
        (cabled(stor2={"vlans": range(1, 7)}), "switch-storage-vlan", "critical", "allow VLAN 712"),
        (cabled(mgmt1={"aggregated": True}), "switch-aggregation", "warning", "port channel"),
        (
            cabled(settings={"intents": {"storage": {"jumbo_packet": 9014}}}, stor1={"max_frame": 1518}),
            "switch-frame-size",
            "warning",
            "1518",
        ),
        (cabled(settings=ROCE, stor1={"pfc": [4]}), "switch-pfc", "warning", "turn PFC on for priority 3"),
        (
            cabled(settings={"intents": {"storage": {"rdma": "RoCE", "qos": {"smb_priority": 0}}}}, stor1={"pfc": [3]}),
            "switch-pfc",
            "warning",
            "for priority 0",
        ),
        (cabled(settings=ROCE, stor1={"ets": {0: 100, 3: 100}}), "switch-ets", "warning", "reserve 50% for priority 3"),
        (
            unplanned("n01", mgmt2={"switch": "tor-a"}),
            "team-on-one-switch",
            "warning",
            "mgmt1 and mgmt2 on one switch, tor-a",
        ),
    ],
)
def test_each_fault_of_a_switch_port_is_one_finding(node, code, severity, says):
    ((key, (found_severity, words)),) = found(node).items()

    assert (key[1], found_severity, says in words) == (code, severity, True)


def test_iwarp_needs_no_pfc():
    assert found(cabled(settings={"intents": {"storage": {"rdma": "iWARP"}}}, stor1={"pfc": [], "ets": {}})) == {}


def test_a_lease_on_a_storage_port_shows_a_swap_with_no_switch():
    silent = dict.fromkeys(PORTS)
    odd, peer = unplanned("n01", ports=LEASE_ASTRAY, **silent), unplanned("n02", **silent)

    ((severity, words),) = found(odd, peer).values()
    assert (severity, "mgmt1 and stor1 on n01 are swapped" in words) == ("critical", True)
    assert [port for port, state in states(odd, peer).items() if state == "wrong"] == [
        ("n01", "mgmt1"),
        ("n01", "stor1"),
    ]
    for doubtful in ([odd], [cabled(ports=LEASE_ASTRAY), peer]):
        assert [(severity, "swap" in words) for severity, words in found(*doubtful).values()] == [("warning", False)]
    assert found(unplanned("n01", ports={"stor1": LEASE}, **silent), peer) == {}


@pytest.mark.parametrize(
    ("node", "says"),
    [
        (cabled(), "The port is mgmt1 (Slot 3, MAC 00:00:5E:00:53:11), on tor-a Ethernet1/1."),
        (cabled(mgmt1=None), "MAC 00:00:5E:00:53:11), meant for tor-a Ethernet1/1."),
        (cabled(mgmt1=place("n01", "stor1")), "from tor-a Ethernet1/21 to tor-a Ethernet1/1."),
        (cabled(ports=LEASE_ASTRAY, mgmt1=None), "stor1 has the management subnet's lease. Check the cables"),
    ],
)
def test_an_error_about_a_port_says_where_the_port_is(node, says):
    item = Item(step="Network", id="mgmt1", action="Change", port=node.spec.management.mac)
    failed = TaskResult(label="Network mgmt1", error="No way out.")

    assert says in failure_text(failed, [item], [item], lambda mac: whereabouts(node, mac))


def test_a_port_without_a_link_is_located():
    finding, *_ = network.links.look(cabled(facts={"Links": {"up": []}}, mgmt1=None))

    assert finding.fix.endswith("(Slot 3, MAC 00:00:5E:00:53:11), meant for tor-a Ethernet1/1.")


def test_a_site_that_says_and_hears_nothing_has_no_map():
    assert report_of([unplanned("n01", **dict.fromkeys(PORTS))]) == {}
