"""`rackready doctor`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

from typer import Option

from cli.connection import open_azure
from cli.errors import BadInput
from cli.files.packages import package_path
from cli.onboarding.diagnosis import Diagnosis, Result, skipped
from cli.onboarding.doctor import examine
from cli.onboarding.probe import probe
from cli.options import AsJson, Handoff, Local, MasterFile, Nodes, RunFlags, SbePath
from cli.runs.site_runs import site_runs_for
from cli.terminal.diagnoses import announce_calls, conclude
from shared.clients import Clients
from shared.spec.model import SiteSpec


def doctor(
    file: MasterFile,
    where: Local,
    nodes: Nodes = None,
    handoff: Handoff = None,
    sbe: SbePath = None,
    as_json: AsJson = False,
    probe: Annotated[bool, Option("--probe", help="Also make one harmless call to each node, with no secret.")] = False,
) -> None:
    if sbe and not sbe.exists():
        raise BadInput(f"--sbe: {sbe} does not exist.")
    (site_run,) = site_runs_for([file], RunFlags(nodes=nodes, handoff=handoff))
    site = site_run.selection
    package = package_path(site, file, sbe)
    with open_azure(where, [site_run.site]) as clients:
        findings = list(examine(site, package, clients))
        if probe:
            findings += _probe(site, findings, package, clients)
    conclude(findings, as_json, "doctor", f"Nothing stands in the way. Next: `rackready plan {file}`.")


def _probe(
    site: SiteSpec, findings: Sequence[Diagnosis], package: Path | None, clients: "Clients"
) -> Iterator[Diagnosis]:
    failures = {finding.check for finding in findings if finding.result is Result.FAILED}
    nodes = [node for node in site.nodes if failures.isdisjoint(("Sign-in", "Permissions", node.name))]
    yield from (skipped(f"{node.name} call", "Needs the checks above") for node in site.nodes if node not in nodes)
    if nodes:
        announce_calls(nodes)
        yield from probe(nodes, package, clients, site.template_settings.tags)
