import inspect
import json
import subprocess
import sys
from pathlib import Path

import pytest

from cli.options import RunFlags
from cli.runs.site_runs import site_runs_for
from shared.options import RunOptions
from shared.options.requested import RequestedOptions
from tests.support.sites import master_text

REFUSED = {
    "--node n09": "no node n09. The nodes are n01",
    "--step Dsn": "no step Dsn",
    "--batch-size 0": "--batch-size",
    "--max-failures -1": "--max-failures",
    "--window 22:00": "--window: a window is written like",
    "--node-address n01": "'n01' is not",
    "--node-address n01=nowhere": "--node-address n01",
    "--node-address n09=192.0.2.9": "no node n09",
    "--arc-machine n01=a --arc-machine N01=b": "two values",
    "--winrm-password Typed-In-Lantern9": "keyvault://",
    "--sbe-sha256 abc": "64 hex digits",
    "--ticket=": "--ticket: give 1 to 200 characters",
    "--transport ssh": "ssh",
    "--handoff absent.json": "absent.json cannot be read",
    "--report-dir lab.yml": "it is a file",
    "--lab absent.yml": "absent.yml cannot be read",
    "--lab-state lab.yml": "--lab-state",
    "--sandbox --url http://127.0.0.1:1": "cannot be used together",
    "--storage-account Not_A_Name": "--storage-account",
    "--url http://app.example": "use https",
    "--url https://user:Typed-In-Lantern9@app.example": "address alone",
    "--url http://127.0.0.1:port": "address alone",
    "--url=": "--url is empty",
    "--plan=": "--plan",
    "--plan latest --sandbox": "only with --lab-state",
    "--approve-digest=": "--approve-digest is empty",
    "--approve-digest a --approve-digest b": "once for each site",
    "--approve-digest a --auto-approve": "not both",
    "lab.yml": "given twice",
    "absent.yml": "absent.yml cannot be read",
}


@pytest.mark.parametrize(("arguments", "message"), REFUSED.items(), ids=REFUSED)
def test_bad_input_is_named_before_anything_starts(arguments, message, rackready, master, monkeypatch):
    monkeypatch.chdir(master().parent)
    monkeypatch.setenv("RACKREADY_TOKEN", "token")
    code, out, err = rackready("apply", "lab.yml", "--json", *arguments.split())
    assert (code, out) == (2, "")
    assert message in err
    assert "Lantern9" not in err


def test_validate_gives_the_problems_of_every_file(rackready, master):
    first, second = master("a", **{"networking.management.gateway": "x"}), master("b", **{"nodes.0.name": "-"})
    code, out, err = rackready("validate", first, master(), second)
    assert (code, out.splitlines()[0]) == (2, f"{master()} is valid: lab, 1 node, s2d.")
    assert [line.split()[0] for line in err.splitlines() if not line.startswith("  line ")] == [str(first), str(second)]


def test_spec_prints_the_chosen_nodes(rackready, master):
    code, out, _ = rackready("spec", master(nodes=2), "--node", "N02")
    assert (code, [node["name"] for node in json.loads(out)["nodes"]]) == (0, ["n02"])


USE_DHCP, PORT = "networking.management.use_dhcp", "nodes.0.network_adapters.mgmt1"


@pytest.mark.parametrize(
    ("changes", "says"),
    [
        ({}, "identity.active_directory.ou_path: is missing"),
        ({"networking.management.infrastructure_pool": {"start": "192.0.2.20", "end": "192.0.2.22"}}, "fewer than 6"),
        ({"networking.intents.0.adapters": ["mgmt1", "mgmt9"]}, "n01, n02: name of mgmt9 (port-name): no such port"),
        ({"networking.intents.0.adapters": ["mgmt2", "mgmt1"]}, "(first-adapter)"),
        ({"networking.intents.0.adapters": ["mgmt1", "spare"]}, "link of spare (no-link): disabled"),
        ({"networking.management.dns_servers": ["8.8.8.8"]}, "(public-dns)"),
        ({"scenario.storage_architecture": "san"}, "storage.san.array: names no known array"),
        ({"networking.intents.0.rdma": True, "networking.intents.0.jumbo_packet": 9014}, "(rdma-technology)"),
        ({USE_DHCP: True}, "n01: source of mgmt1's address (address-source): static"),
        ({USE_DHCP: False, f"{PORT}.ip_assignment": "dhcp", f"{PORT}.ip_address": None}, "(address-source): DHCP"),
        ({"site.time_zone": "Europe/Berlin"}, "site.time_zone: Europe/Berlin is no Windows name"),
        ({"scenario.topology": "TODO"}, "scenario.topology: still to be decided"),
    ],
)
def test_validate_tells_what_the_file_alone_decides_and_passes(rackready, tmp_path, changes, says):
    (path := tmp_path / "site.yml").write_text(master_text(2, changes=changes))
    code, out, _ = rackready("validate", path)
    assert code == 0
    assert says in out


def test_validate_does_not_guess_how_a_preconfigured_port_got_its_address(rackready, master):
    _, out, _ = rackready("validate", master(**{USE_DHCP: True, f"{PORT}.ip_assignment": "preconfigured"}))
    assert ("is valid" in out, "address-source" in out) == (True, False)


def test_validate_has_nothing_to_add_to_the_example(rackready):
    code, out, _ = rackready("validate", Path(__file__).parents[2] / "examples/infrastructure.yml")
    assert (code, len(out.splitlines())) == (0, 1)


def test_validate_imports_nothing_heavy(master):
    command = [sys.executable, "-X", "importtime", "-m", "cli", "validate", master()]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "is valid" in done.stdout
    assert not imported & {"azure", "durabletask", "grpc", "jinja2", "requests", "sandbox"}
    assert not imported & {"cryptography", "pydantic_settings", "cli.client", "shared.report.model"}


def test_every_option_of_a_run_has_a_flag():
    flags = inspect.signature(RunFlags).parameters.keys()
    assert RunOptions.model_fields.keys() - flags == {"expected_digest", "fail_on_changes"}


def test_options_that_name_nodes_go_to_the_site_that_has_them(master, tmp_path):
    files = [master("a"), master("b", **{"nodes.0.name": "edge"}), master("c", **{"nodes.0.name": "spare"})]
    handoff = tmp_path / "b.ztp-handoff.json"
    handoff.write_text(json.dumps({"nodes": [{"name": "EDGE", "arcMachineName": "arc-edge"}]}))
    flags = RunFlags(nodes=["N01", "edge"], steps=["time"], node_addresses=["n01=192.0.2.99"], handoff=handoff)
    a, b = (site_run.options for site_run in site_runs_for(files, flags, digests=["AA", "bb"]))
    assert a == RequestedOptions(
        nodes=["n01"], steps=["Time"], node_addresses={"n01": "192.0.2.99"}, expected_digest="aa"
    )
    assert b == RequestedOptions(
        nodes=["edge"], steps=["Time"], arc_machines={"edge": "arc-edge"}, expected_digest="bb"
    )


def test_the_pieces_of_a_run_need_an_app_and_a_way_to_sign_in(rackready, master):
    code, _, err = rackready("start", master())
    assert (code, "--url" in err) == (2, True)
    assert "--scope" in rackready("status", "run-1", "--url", "http://127.0.0.1:1").err
