"""What a capture lists, and what it never holds."""

import pytest

from sandbox.capture.lab_file import capture, describe
from sandbox.lab import read_lab
from sandbox.windows.document import merged, stored_or_fresh
from shared.report.model import NodeReport
from shared.scripts.protocol import FactReply
from shared.spec.model import Intent
from tests.support import reports as r
from tests.support.bench import node_from
from tests.support.sites import node_spec

PORT = {"mac": "00:00:5E:00:53:11", "name": "Ethernet", "addresses": ["192.0.2.11/24"], "dns_servers": ["192.0.2.4"]}
ROUTED = PORT | {"gateways": ["192.0.2.1"]}
DISK = {"id": "d1", "model": "M", "bus": "SAS", "size_gb": 960, "style": "RAW"}
LISTED = {
    "Tomorrow is [1]": {"Tomorrow": [1]},
    "Storage could not be read": {"Storage": FactReply(error="Access denied")},
    "Removable Media": {"Storage": {"disks": [DISK | {"cannot_pool": "Removable Media"}]}},
    "C:\\SBE holds a.zip": {"SbeFolder": {"files": [{"name": "a.zip", "sha256": "0"}]}},
    "USB\\Class_02": {"Ports": {"physical": [ROUTED | {"hardware_ids": ["USB\\VID_1", "USB\\Class_02"]}]}},
    "waits to be undone": {"Ports": {"physical": [ROUTED], "undo_pending": True}},
    "a way that is not simulated": {"Ports": {"physical": [PORT]}},
    "partition_style must be one of": {"Storage": {"disks": [DISK | {"style": "Other"}]}},
    "2.1 of port": {"DriverDetails": {"ports": [{"mac": PORT["mac"], "pending_version": "2.1"}]}},
}


@pytest.mark.parametrize("sign", ["database", "deployment"])
def test_a_captured_node_shows_the_same_sign_of_a_cluster(bench, sign):
    membership = {"member": False, "sign": sign}
    copy = bench(machine=describe(node_from(Membership=membership)).machine | {"complete": False})
    copy.plan()
    assert copy.reply.facts["Membership"].value == membership


@pytest.mark.parametrize(("text", "facts"), LISTED.items(), ids=LISTED)
def test_what_the_sandbox_cannot_express_is_listed(text, facts):
    (gap,) = describe(node_from(**facts)).gaps
    assert text in gap


def test_a_nodes_text_stays_text_and_an_unread_node_passes_no_rehearsal(tmp_path):
    text = "Größe\nsettings: {label: x} # \u2028y"
    facts = {name: fact.value for name, fact in node_from(System={"model": text}, Tomorrow=text).facts.items()}
    read = NodeReport(name="n01", ready=False, spec=node_spec().payload(), facts=facts)
    captured = capture(r.plan(read, NodeReport(name="n02", ready=False, error=text)))
    # As `>` writes it in Windows PowerShell.
    (file := tmp_path / "lab.yml").write_text(captured.text, encoding="utf-16")

    lab = read_lab(file)
    assert (lab.nodes["n01"].machine["model"], lab.nodes["n02"].arc.status, lab.settings) == (text, "Disconnected", {})
    assert captured.text.isascii() and "# - n02: It was not read" in captured.text


def test_a_complete_machine_has_only_what_its_lab_lists(tmp_path):
    spec = node_spec()
    machine = merged(stored_or_fresh(tmp_path / "none", spec), {"complete": True, "ports": {"stor1": {}}}, spec)
    assert (list(machine["ports"]), len(machine["disks"])) == (["stor1"], 3)


def test_a_fresh_node_has_the_ports_that_only_its_intents_name(bench):
    intents = (
        Intent(name="a", traffic=("management",), adapters=("pNIC1", "pNIC2")),
        Intent(name="b", traffic=("storage",), adapters=("STOR1", "smb2")),
    )
    listed = node_spec(intents=intents)
    bare = listed.model_copy(update={"ports": (listed.management.model_copy(update={"mac": None}),)})

    def names(spec, machine=None):
        ports = bench(target=spec, machine=machine).document["ports"].values()
        return {port["os_name"]: bool(port["address"]) for port in ports if not port["os_name"].startswith("Port")}

    assert names(listed) == {"pNIC1": False, "pNIC2": False, "smb2": False}
    assert names(bare) == {"pNIC1": True, "pNIC2": False, "STOR1": False, "smb2": False}
    assert names(listed, {"ports": {"spare": {"os_name": "smb2"}}}) == {"smb2": False}
