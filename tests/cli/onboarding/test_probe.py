"""`doctor --probe` and `uninstall`, on simulated nodes."""

from contextlib import contextmanager
from datetime import UTC, datetime

import pytest

from cli.commands.uninstall import UninstallRequest, uninstall_from
from cli.onboarding.probe import check_commands, probe
from sandbox.azure import agent
from sandbox.azure import commands as run_commands
from sandbox.environment import Sandbox
from sandbox.lab import parse_lab
from shared.clients import Clients
from shared.facts.node import Target
from shared.options import Mode, RunOptions
from shared.plan.requests import tasks_for
from shared.run.record import Person, Run
from shared.scripts.assembly import assemble, script_for
from shared.scripts.framing import find_page, join_pages
from shared.scripts.protocol import FactQuery, Request, Status, as_parameter
from shared.steps import network, time
from shared.steps.order import steps_for
from shared.work.probe import Probe
from tests.support.bench import node_from, task
from tests.support.sites import node_spec, site_spec

SITE = site_spec(1)


@contextmanager
def lab(**node):
    with Sandbox([SITE], parse_lab({"nodes": {"n01": node}})) as sandbox:
        yield sandbox, Clients(sandbox.settings, sandbox.credential)


def failures(findings):
    return [f"{finding.check}: {finding.detail}" for finding in findings if finding.result == "Failed"]


def kept(machine):
    document = machine.document
    stores = [name for store in ("registry", "keys", "tasks") for name in document[store] if "rackready" in name]
    return stores + [path.name for path in (machine.drive / "Program Files").iterdir()]


def reply_to(machine, script, request):
    execution = machine.run(request.nonce, script, {"EncodedRequest": as_parameter(request)})
    return join_pages([find_page(execution.output, request.nonce)])


def test_a_probe_is_one_call_with_no_secret_and_uninstall_removes_what_it_names():
    with lab(machine={"users": {"azl-admin": {"admin": True, "password": "another"}}}) as (sandbox, clients):
        sandbox.deny("Microsoft.KeyVault/vaults/secrets/getSecret/action")
        machine, before = sandbox.machines["n01"], sandbox.machines["n01"].document["users"]
        findings = list(probe(SITE, None, clients))

        assert {finding.result for finding in findings} == {"Ok"}
        assert "Packet Monitor ran, and heard a neighbour on 0 of 5 live ports" in [each.detail for each in findings]
        assert "So did a page on the error stream" in findings[0].detail
        assert [call["changes"] for call in machine.calls] == [[]]
        assert machine.document["users"] == before
        assert len(kept(machine)) == 3

        (removal,) = uninstall_from(SITE, clients)
        assert removal.detail.removeprefix("Removed ") in findings[-1].detail
        assert kept(machine) == []
        puts = {request["path"] for request in sandbox.requests() if request["method"] == "PUT"}
        assert puts <= {request["path"] for request in sandbox.requests() if request["method"] == "DELETE"}


@pytest.mark.parametrize(
    ("node", "says"),
    [
        ({"faults": [{"cmdlet": "Get-Tpm", "do": "throw"}]}, "Firmware could not be read: Get-Tpm failed"),
        ({"machine": {"constrained_language": True}}, "in ConstrainedLanguage"),
        ({"arc": {"status": "Disconnected"}}, "is Disconnected"),
    ],
)
def test_a_probe_names_the_one_thing_that_is_wrong(node, says):
    with lab(**node) as (_, clients):
        (failure,) = failures(probe(SITE, None, clients))

    assert says in failure


def test_a_probe_finds_that_azure_keeps_less_output_than_a_page(monkeypatch):
    monkeypatch.setattr(run_commands, "OUTPUT_BYTES", 3800)
    with lab(machine={"add_type_refused": True}) as (_, clients):
        findings = list(probe(SITE, None, clients))

    (failure,) = failures(findings)
    assert "The reply did not get through whole" in failure
    assert [finding.check for finding in findings if finding.result == "Warning"] == ["n01 PowerShell"]


def test_a_probe_says_when_the_error_stream_brings_no_page(monkeypatch):
    monkeypatch.setattr(agent, "Result", lambda state, code, output, error: run_commands.Result(state, code, output))
    with lab() as (_, clients):
        call, *_ = probe(SITE, None, clients)

    assert (call.result, "A page on the error stream did not" in call.detail) == ("Ok", True)


def test_a_probe_is_as_large_as_a_large_change_and_its_reply_is_one_page(bench):
    disks = {f"data{number}": {"partition_style": "GPT"} for number in range(1, 25)}
    target = Target(spec=node_spec(), options=RunOptions(clear_storage=True, rename_adapters=True))
    node = bench(steps_for(target), target=target, machine={"disks": disks})
    change, sent = node.change_request(tasks_for(node.plan())), Probe("probe", target, 3900)
    parameters = {"EncodedRequest": as_parameter(sent.request), "EncodedSecrets": sent.secrets}

    assert sum(each.function == "Clear-LeftoverDisk" for each in change.change.tasks) == 24
    assert len(as_parameter(sent.request)) > len(as_parameter(change))
    assert len(sent.script) > len(script_for(change))
    assert find_page(node.machine.run("probe", sent.script, parameters).output, "probe").count == 1


def test_commands_are_found_by_parsing_the_code_which_is_never_run(bench):
    code = """
    function Set-Thing {
        $more = if ($true) { @{ NewName = 'x'; Colour = @{ Inner = 1 } } }
        Rename-Computer -Force -Gently @more
        Get-Nothing -At all; Invoke-Tool 'absent.exe'; Invoke-Tool 'w32tm.exe' '/query'; Set-Thing
    }
    Rename-Computer -NewName 'ran' -Force
    """
    node = bench()
    script = assemble("Invoke-ReadRequest", ["Read-CommandsFact"], texts={"ChangingCode": code})
    reply = reply_to(node.machine, script, Request(nonce="c", page_size=3900, facts=(FactQuery(name="Commands"),)))

    lacking = {"absent.exe": [], "Get-Nothing": [], "Rename-Computer": ["Colour", "Gently"]}
    assert reply.facts["Commands"].value == {"needed": 4, "lacking": lacking, "syntax_errors": []}
    assert node.machine.calls[-1]["changes"] == []


@pytest.mark.parametrize(
    ("lacking", "member", "feature", "problems"),
    [
        ({"Suspend-ClusterNode": [], "Set-MPIOSetting": [], "Get-VMNetworkAdapter": []}, False, "Disabled", []),
        ({"Suspend-ClusterNode": []}, True, "Disabled", ["Suspend-ClusterNode is missing"]),
        ({"Set-MPIOSetting": []}, False, "Enabled", ["Set-MPIOSetting is missing"]),
        ({"Clear-Disk": ["RemoveOEM", "Force"]}, False, "Disabled", ["Clear-Disk has no -RemoveOEM, -Force"]),
    ],
)
def test_a_features_commands_are_missed_only_where_it_is_in_use(lacking, member, feature, problems):
    mpio = {"feature": feature, "iscsi_service": ""}
    node = node_from(Commands={"needed": 9, "lacking": lacking}, Membership={"member": member}, Mpio=mpio)

    assert failures(check_commands("n01", node)) == [f"n01: {problem}" for problem in problems]


def uninstall(node, identity=None):
    request = UninstallRequest(nonce=node.nonce(), page_size=3900, identity=identity)
    return reply_to(node.machine, assemble("Invoke-UninstallRequest"), request).facts["Removal"].value


@pytest.mark.parametrize(
    ("work", "machine", "obstacle"),
    [
        (task("Request-Restart", Kind="System", Name="Mpio"), {}, "restart"),
        (task("Request-Restart", Kind="Service", Name="W32Time"), {}, "restart"),
        (task("Suspend-Member"), {"cluster_member": True}, "drained"),
        (task("Open-PortJournal", Macs=[node_spec().management.mac]), {}, "network"),
    ],
)
def test_a_node_keeps_what_it_still_needs(bench, work, machine, obstacle):
    node = bench([network.STEP], machine=machine)
    assert node.apply([work]).status is Status.DONE
    before = kept(node.machine)

    assert uninstall(node) == {"obstacle": obstacle}
    assert kept(node.machine) == before


def test_only_the_files_machine_is_cleared_and_a_change_cannot_be_replayed_on_it(bench):
    node = bench([time.STEP])
    node.apply([task("Register-UndoTask")])
    late = node.change_request(tasks_for(node.items))

    assert uninstall(node, {"serial_number": "OTHER"}) == {"obstacle": "another machine"}
    assert "the scheduled task rackready-undo-network" in uninstall(node)["found"]
    assert (uninstall(node), kept(node.machine)) == ({}, [])
    assert node.send(late).status is Status.EXPIRED


def test_a_task_of_the_users_stays_whatever_its_name(bench):
    node = bench([time.STEP])
    action = "(New-ScheduledTaskAction -Execute powershell.exe)"
    node.machine.run(node.nonce(), f"Register-ScheduledTask rackready-mine -Action {action} -User SYSTEM", {})

    assert uninstall(node) == {}
    assert [task["name"] for task in node.machine.document["tasks"].values()] == ["rackready-mine"]


def test_a_node_that_a_run_holds_is_not_called():
    run = Run(run_id="7", site="lab", mode=Mode.APPLY, requested_by=Person(name="a"), requested_at=datetime.now(UTC))
    with lab() as (sandbox, clients):
        clients.locks.begin_lease(run, SITE)
        clients.locks.acquire(run.run_id, [SITE.nodes[0].arc])

        assert failures(uninstall_from(SITE, clients)) == ["n01: Nothing was removed: run 7 holds it"]
        assert sandbox.requests() == []
