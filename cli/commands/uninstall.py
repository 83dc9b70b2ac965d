"""`rackready uninstall`."""

from cli.connection import open_azure
from cli.onboarding.uninstall import uninstall_from
from cli.options import AsJson, Handoff, Local, MasterFile, Nodes, RunFlags
from cli.runs.site_runs import site_runs_for
from cli.terminal.diagnoses import announce_calls, conclude
from shared.clients import Clients


def uninstall(
    file: MasterFile, where: Local, nodes: Nodes = None, handoff: Handoff = None, as_json: AsJson = False
) -> None:
    (site_run,) = site_runs_for([file], RunFlags(nodes=nodes, handoff=handoff))
    with open_azure(where, [site_run.site]) as (settings, credential):
        announce_calls(site_run.selection.nodes)
        site = site_run.selection
        findings = uninstall_from(site.nodes, Clients(settings, credential), site.template_settings.tags)
    conclude(findings, as_json, "uninstall", "Nothing of rackready's is left on these nodes.")
