"""`rackready uninstall`."""

from cli.connection import open_azure
from cli.onboarding.uninstall import uninstall_from
from cli.options import AsJson, Handoff, Local, MasterFile, Nodes, RunFlags
from cli.runs.site_runs import site_runs_for
from cli.terminal.diagnoses import announce_calls, conclude


def uninstall(
    file: MasterFile, where: Local, nodes: Nodes = None, handoff: Handoff = None, as_json: AsJson = False
) -> None:
    (site_run,) = site_runs_for([file], RunFlags(nodes=nodes, handoff=handoff))
    site = site_run.selection
    with open_azure(where, [site_run.site]) as clients:
        announce_calls(site.nodes)
        findings = uninstall_from(site, clients)
    conclude(findings, as_json, "uninstall", "Nothing of rackready's is left on these nodes.")
