"""The Windows job's Python, with a simulated machine in the runner's place."""

from sandbox.lab import CmdletFault
from tests.infra.real_windows import main
from tests.support.bench import bench  # noqa: F401


def test_the_job_passes_on_a_readable_machine_and_names_what_it_cannot_read(bench, capsys):  # noqa: F811
    machine = bench().machine

    def execute(nonce, script, parameters):
        return machine.run(nonce, script, parameters, timeout_seconds=120).output

    assert main(execute) is None
    assert "Hostname name: Change" in capsys.readouterr().out
    assert len(machine.calls) > 2, "no further page was asked for"
    assert not any(call["changes"] for call in machine.calls)

    machine.add_fault(CmdletFault(cmdlet="Get-LocalUser", do="throw"))
    assert "LocalAdmin" in main(execute)
