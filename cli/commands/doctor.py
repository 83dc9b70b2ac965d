"""`rackready doctor`."""

from typing import Annotated

from typer import Option

from cli.connection import open_azure
from cli.errors import BadInput
from cli.files.packages import package_path
from cli.onboarding.diagnosis import conclude
from cli.onboarding.doctor import examine
from cli.onboarding.probe import probe
from cli.options import AsJson, Handoff, Local, MasterFile, Nodes, RunFlags, SbePath
from cli.runs.site_runs import site_runs_for


def doctor(
    file: MasterFile,
    where: Local,
    nodes: Nodes = None,
    handoff: Handoff = None,
    sbe: SbePath = None,
    as_json: AsJson = False,
    call: Annotated[bool, Option("--probe", help="Also make one harmless call to each node, with no secret.")] = False,
) -> None:
    if sbe and not sbe.exists():
        raise BadInput(f"--sbe: {sbe} does not exist.")
    (site_run,) = site_runs_for([file], RunFlags(nodes=nodes, handoff=handoff))
    site = site_run.selection
    package = package_path(site, file, sbe)
    with open_azure(where, [site_run.site]) as clients:
        findings = list(examine(site, package, clients))
        if call:
            findings += probe(site, package, clients, so_far=tuple(findings))
    conclude(findings, as_json, "doctor", f"Nothing stands in the way. Next: `rackready plan {file}`.")
