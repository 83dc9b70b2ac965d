"""The node's script and the decoder, on what a real lldpd sends over a veth pair, against tshark's reading of it."""

import json
import subprocess
import time
from pathlib import Path

import pytest

from sandbox.windows.switch import Announcement, frame, pcap_frames
from shared.facts.lldp import LLDP, Neighbour, decode
from shared.facts.switch_names import is_called, is_on_port
from shared.scripts.assembly import definitions
from shared.steps.step import Step
from tests.servers.namespace import serving

FOLDER = Path("/run/lldp")
SWITCH_MAC = "00:00:5E:00:53:F1"
# lldpd has no settings for these, so they are given as bytes.
FIELDS = (
    "00,80,c2 subtype 1 oui-info 00,07",
    "00,80,c2 subtype 3 oui-info 02,c7,04,73,6d,62,31",
    "00,80,c2 subtype 3 oui-info 02,c8,04,73,6d,62,32",
    "00,80,c2 subtype 9 oui-info 00,00,01,00,02,30,32,02,00,00,00,00,00,02,02,02,00,00,00,00,00",
    "00,80,c2 subtype 11 oui-info 08,08",
    "00,12,0f subtype 4 oui-info 24,00",
)


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=60).stdout


@pytest.fixture(scope="module")
def pcapng():
    """One frame, as dumpcap caught it on the node's end of the pair."""
    FOLDER.mkdir(mode=0o777)
    settings = ["system hostname tor-a.example.com", "lldp tx-interval 1"]
    settings += [f"lldp custom-tlv add oui {field}" for field in FIELDS]
    (FOLDER / "lldpd.conf").write_text("".join(f"configure {line}\n" for line in settings))
    run("ip", "link", "add", "swp7", "address", SWITCH_MAC, "type", "veth", "peer", "name", "node0")
    try:
        for end in ("swp7", "node0"):
            run("ip", "link", "set", end, "up")
        Path("/run/lldpd").mkdir(exist_ok=True)
        files = ["-u", FOLDER / "socket", "-p", FOLDER / "pid", "-O", FOLDER / "lldpd.conf"]
        with serving(["lldpd", "-d", "-I", "swp7", *files], FOLDER / "log"):
            path, deadline = FOLDER / "heard.pcapng", time.monotonic() + 30
            while not (path.exists() and "tor-a" in path.read_text("latin-1")):
                assert time.monotonic() < deadline, (FOLDER / "log").read_text()
                run("dumpcap", "-q", "-i", "node0", "-f", "ether proto 0x88cc", "-c1", "-aduration:10", "-w", path)
    finally:
        run("ip", "link", "delete", "swp7")
    return path


@pytest.fixture(scope="module")
def pcap(pcapng):
    run("editcap", "-F", "pcap", pcapng, FOLDER / "heard.pcap")
    return FOLDER / "heard.pcap"


def as_tshark_reads(path):
    """One neighbour for each LLDP frame, made of tshark's fields alone."""
    names = ["tlv.system.name", "chassis.id.mac", "port.id", "port.id.mac", "port.desc", "tlv.enable_system_cap"]
    names += [f"ieee.802_1.{each}" for each in ("port_vlan.id", "vlan.id", "aggregation_status.enabled")]
    names += [f"ieee.802_3.{each}" for each in ("max_frame_size", "aggregation_status.enabled")]
    tables = ("feature.pfc.prio", "feature.pg.pgid_prio", "feature.pg.per", "ieee.ets.tsa")
    names += [f"dcbx.{table}{number}" for table in tables for number in range(8)]
    printed = run("tshark", "-n", "-r", path, "-Y", "lldp", "-T", "json", *(f"-elldp.{name}" for name in names))
    return [_neighbour(packet["_source"]["layers"]) for packet in json.loads(printed)]


def _neighbour(fields):
    def text(name):
        return fields.get(f"lldp.{name}", [""])[0]

    def numbers(name):
        words = fields.get(f"lldp.{name}", ())
        return [int({"True": "1", "False": "0"}.get(word, word), 0) for word in words]

    def first(name):
        return next(iter(numbers(name)), None)

    pfc, classes, shares, algorithms = (
        [first(f"dcbx.{table}{number}") for number in range(8)]
        for table in ("feature.pfc.prio", "feature.pg.pgid_prio", "feature.pg.per", "ieee.ets.tsa")
    )
    enabled = first("tlv.enable_system_cap")
    shared = {n: shares[group] for n, group in enumerate(classes) if group in range(8) and algorithms[group] == 2}
    return Neighbour(
        name=text("tlv.system.name"),
        chassis=text("chassis.id.mac").upper(),
        port=text("port.id") or text("port.id.mac").upper(),
        description=text("port.desc"),
        is_host=bool(enabled) and not enabled & 0x14,
        native_vlan=first("ieee.802_1.port_vlan.id") or None,
        vlans=tuple(numbers("ieee.802_1.vlan.id")),
        is_aggregated=any(first(f"ieee.802_{n}.aggregation_status.enabled") for n in (1, 3)),
        max_frame=first("ieee.802_3.max_frame_size"),
        pfc=None if None in pfc else tuple(n for n in range(8) if pfc[n]),
        ets=None if None in classes else shared,
    )


def test_the_decoder_reads_what_lldpd_was_told_to_say_as_tshark_does(pcap):
    (heard,) = (decode(each[14:]) for each in pcap_frames(pcap.read_bytes()))

    assert [heard] == as_tshark_reads(pcap)
    assert (heard.native_vlan, heard.vlans, heard.max_frame, heard.pfc, heard.ets[3]) == (7, (711, 712), 9216, (3,), 50)
    # By default lldpd gives a MAC as the port's ID, and the port's name as its description.
    assert (heard.port, is_called(heard, "TOR-A"), is_on_port(heard, "swp7")) == (SWITCH_MAC, True, True)


def test_the_nodes_script_reads_a_real_pcapng_file_and_loses_nothing(bench, pcap, pcapng):
    node = bench(
        [Step(name="Listen", facts=(LLDP,), compare=lambda _: ())],
        machine={"ports": {"stor1": {"lldp": {"capture": str(pcap)}}}},
    )
    node.plan()
    script = f"{definitions(['Read-PcapngFrame'])}\nRead-PcapngFrame ([IO.File]::ReadAllBytes('{pcapng}'))"

    assert [*node.node.fact(LLDP).neighbours(node.document["ports"]["stor1"]["mac"])] == as_tshark_reads(pcap)
    assert [bytes.fromhex(node.machine.run("pcapng", script, {}).output)] == [*pcap_frames(pcap.read_bytes())]


def test_tshark_reads_the_sandboxs_frames_as_they_are_meant(pcap, tmp_path):
    said = {"native_vlan": 7, "max_frame": 9216, "ets": {0: 48, 1: 48, 3: 50, 7: 2}}
    sent = frame(Announcement(switch="tor-a", port="Eth1/1", vlans=[1, 711], aggregated=True, pfc=[3, 5], **said))
    (path := tmp_path / "made.pcap").write_bytes(pcap.read_bytes()[:32] + len(sent).to_bytes(4, "little") * 2 + sent)

    (heard,) = as_tshark_reads(path)

    meant = {"vlans": (1, 711), "is_aggregated": True, "pfc": (3, 5)} | said
    assert heard == decode(sent[14:]) == Neighbour(name="tor-a", chassis=heard.chassis, port="Eth1/1", **meant)
