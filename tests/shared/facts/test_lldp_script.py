"""Listening, with the real script and the sandbox's Packet Monitor."""

import random
import struct

import pytest

from sandbox.windows.document import DocumentError
from sandbox.windows.switch import Announcement, frame
from shared.facts.lldp import LLDP, decode
from shared.facts.node import Target
from shared.options import RunOptions
from shared.scripts.assembly import definitions
from shared.steps.step import Step
from tests.support.bench import task
from tests.support.cabling import cabled_spec, place

STEPS = [Step(name="Listen", facts=(LLDP,), compare=lambda _: ())]
SPEC = cabled_spec()
MACS = {port.name: port.mac for port in SPEC.ports}


@pytest.fixture
def listener(bench):
    def make(machine=None, faults=(), **options):
        return bench(STEPS, target=Target(spec=SPEC, options=RunOptions(**options)), machine=machine, faults=faults)

    return make


def heard(node):
    node.plan()
    return node.node.fact(LLDP)


def leftovers(node):
    monitor = node.document["pktmon"]
    files = [path.name for path in node.machine.drive.rglob("*lldp*")]
    return monitor["filters"], monitor["log"], [*files, *node.document["tasks"]]


def pcap(path, frames):
    packets = (struct.pack("<4I", 0, 0, len(each), len(each)) + each for each in frames)
    path.write_bytes(struct.pack("<IHH4I", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 1) + b"".join(packets))
    return {"lldp": {"capture": str(path)}}


def test_each_live_port_hears_its_own_switch_port_within_45_seconds_and_nothing_is_left(listener):
    node = listener({"locale": "de-DE", "ports": {"mgmt2": {"link": False}, "stor2": {"lldp": {"silent": True}}}})

    lldp = heard(node)

    ends = {name: [{"switch": it.name, "port": it.port} for it in lldp.neighbours(mac)] for name, mac in MACS.items()}
    assert ends == {"mgmt1": [place("n01", "mgmt1")], "mgmt2": [], "stor1": [place("n01", "stor1")], "stor2": []}
    assert (lldp.problem, leftovers(node), node.machine.calls[-1]["changes"]) == (None, ([], None, []), [])
    waited = node.document["clock"]["passed"]
    assert 0 < waited <= 45
    assert (LLDP.name in node.apply([]).facts, node.document["clock"]["passed"]) == (False, waited)


@pytest.mark.parametrize(
    ("member", "options", "listens"),
    [(True, {}, False), (True, {"lldp_on_members": True}, True), (False, {"no_lldp": True}, False)],
)
def test_a_member_listens_only_on_request(listener, member, options, listens):
    lldp = heard(listener({"cluster_member": member}, **options))

    assert (lldp.heard is not None, lldp.problem) == (listens, None)


@pytest.mark.parametrize("theirs", [{"log": "C:\\theirs.etl"}, {"filters": ["dns 0x0800"]}], ids=["capture", "filter"])
def test_someone_elses_use_of_packet_monitor_is_left_as_it_is(listener, theirs):
    node = listener({"pktmon": theirs})
    before = node.document["pktmon"]

    assert ("Someone else" in heard(node).problem, node.document["pktmon"]) == (True, before)


def test_what_a_killed_script_left_is_cleared_up_but_not_from_under_someone_else(listener):
    node = listener({"pktmon": {"filters": ["rackready-lldp 0x88cc", "dns 0x0800"]}})
    (folder := node.machine.drive / "Program Files/rackready/lldp").mkdir(parents=True)
    node.machine.merge({"pktmon": {"log": str(folder / "rackready-lldp.etl")}})

    assert "stays until theirs is gone" in heard(node).problem
    assert leftovers(node)[:2] == (["rackready-lldp 0x88cc", "dns 0x0800"], None)

    node.machine.merge({"pktmon": {"filters": ["rackready-lldp 0x88cc"]}})
    assert (len(heard(node).heard), leftovers(node)) == (4, ([], None, []))


def begin_and_die(node):
    assert node.apply([task("Start-LldpCapture", BeforeDeployment=True)], read_again=False).results[0].error is None
    assert all(leftovers(node))


@pytest.mark.parametrize("log", [None, "C:\\theirs.etl"], ids=["alone", "their capture took our place"])
def test_the_node_clears_up_by_itself_after_a_script_that_never_stopped_listening(listener, log):
    node = listener(no_lldp=True)
    begin_and_die(node)
    node.machine.merge({"pktmon": {"log": log}} if log else {})

    node.machine.pass_time(130)

    assert leftovers(node) == ([], log, [])


def test_our_filter_goes_once_someone_elses_has_gone(listener):
    node, ours, theirs = listener(no_lldp=True), "rackready-lldp 0x88cc", "dns 0x0800"
    begin_and_die(node)

    node.machine.merge({"pktmon": {"filters": [ours, theirs]}})
    node.machine.pass_time(130)
    assert leftovers(node)[:2] == ([ours, theirs], None)

    node.machine.merge({"pktmon": {"filters": []}})
    node.machine.pass_time(130)
    assert leftovers(node) == ([], None, [])


def test_slow_facts_do_not_prolong_the_capture(bench):
    node = bench(STEPS, target=Target(spec=SPEC))
    probes = """
        function Read-SlowFact { Start-Sleep -Seconds 40 }
        function Read-SessionFact { [bool] (Get-PktmonSession) }
        $facts = Read-Facts (ConvertFrom-Json '[{"name": "Slow"}, {"name": "Session"},
            {"name": "Lldp", "head_start": "Start-LldpCapture", "arguments": {"BeforeDeployment": true}}]')
        "$($facts.Keys) $($facts.Session.value) $($facts.Lldp.value.heard.Count)"
    """

    printed = node.machine.run(node.nonce(), definitions(["Read-Facts", "Read-LldpFact"]) + probes, {})

    assert printed.output.strip() == "Slow Session Lldp False 4"


def test_a_packet_monitor_that_fails_makes_no_fact_unreadable(listener):
    node = listener(faults=[{"cmdlet": "pktmon", "do": "throw"}])

    assert ("pktmon status exited with 1" in heard(node).problem, leftovers(node)) == (True, ([], None, []))


def test_what_the_node_leaves_out_of_any_frame_makes_no_difference(listener, tmp_path):
    chance, whole = random.Random(29), frame(Announcement(switch="a", port="1", vlans=[1, 7], pfc=[3], ets={3: 50}))

    def damaged(sender):
        body = bytearray(whole[14 : chance.randrange(60, len(whole) + 40)])
        for _ in range(chance.randrange(4)):
            body[chance.randrange(len(body))] = chance.randrange(256)
        return whole[:6] + bytes([2, 0, 0, 0, 0, sender]) + whole[12:14] + body

    sent = {f"extra{number}": [damaged(sender) for sender in range(3)] for number in range(12)}
    noise = [b"\x01", whole[:12] + b"\x08\x00" + whole[14:], whole[:14]]
    ports = {name: pcap(tmp_path / name, noise + frames * 20) for name, frames in sent.items()}
    own = whole[:6] + bytes.fromhex(MACS["mgmt1"].replace(":", "")) + whole[12:]
    node = listener({"ports": ports | {"mgmt1": pcap(tmp_path / "own", [own])}})

    lldp = heard(node)

    assert (lldp.problem, lldp.neighbours(MACS["mgmt1"])) == (None, ())
    for name, frames in sent.items():
        expected = {each for each in (decode(each[14:]) for each in frames) if each and each.chassis}
        assert {each for each in lldp.neighbours(node.document["ports"][name]["mac"]) if each.chassis} == expected


@pytest.mark.parametrize(
    ("lldp", "says"),
    [({"vlan": [1]}, "lldp.vlan: Extra"), ({"pfc": [8]}, "lldp.pfc.0"), ({"capture": __file__}, "pcap")],
)
def test_a_labs_mistake_is_named(listener, lldp, says):
    with pytest.raises(DocumentError, match=says):
        listener({"ports": {"stor1": {"lldp": lldp}}})
