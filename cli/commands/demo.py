"""A whole run on a simulated site."""

from importlib.resources import as_file, files
from pathlib import Path
from tempfile import TemporaryDirectory

from typer import Exit

from cli.connection import check_sandbox
from cli.options import Output, RunFlags, Where
from cli.runs.launch import run_to_end
from cli.runs.site_runs import site_runs_for
from cli.terminal.console import say
from sandbox.packages import build_package
from shared.options import Mode


def demo(output: Output) -> None:
    check_sandbox()
    say("Four simulated nodes, fresh from the OS install, with a SAN and one disk left over from an old cluster.")
    say("The app and its PowerShell are the real ones. The demo approves its own plan.")
    with as_file(files("sandbox") / "demo") as site, TemporaryDirectory(prefix="rackready-demo-") as scratch:
        site_runs = site_runs_for([site / "infrastructure.yml"], RunFlags(sbe=build_package(Path(scratch))))
        raise Exit(run_to_end(Mode.APPLY, site_runs, Where(lab=site / "lab.yml"), output, approved=True))
