"""`rackready capture`."""

from typing import Annotated

from typer import Exit, Option

from cli.connection import open_connection
from cli.errors import BadInput
from cli.options import MasterFile, RunFlags, Where
from cli.runs.latest import require_kept_runs, resolve_plan
from cli.runs.launch import quiet_plan
from cli.runs.site_runs import SiteRun, site_runs_for
from cli.terminal.console import say, show_bytes
from sandbox.capture import lab_file
from shared.report.judging.verdict import verdict
from shared.report.model import Report
from shared.report.text import count, name_list
from shared.run.record import Outcome


def capture(
    file: MasterFile,
    flags: RunFlags,
    where: Where,
    stored: Annotated[
        str | None,
        Option("--plan", metavar="RUN", help="Call no node: use what this run, or the `latest` plan, has read."),
    ] = None,
) -> None:
    if flags["steps"]:
        raise BadInput("A capture is of whole nodes. Leave out --step, and give it when you rehearse.")
    # With --no-set-vlan, a plan would not ask which ports can be tagged.
    (site_run,) = site_runs_for([file], flags | {"set_vlan": True})
    plan = quiet_plan(site_run, where) if stored is None else _stored_run(stored, site_run, where)
    read = [node for node in plan.nodes if node.facts]
    if plan.outcome is Outcome.CANCELLED or not read:
        errors = (f"{node.name}: {node.error}" for node in plan.nodes if node.error)
        is_old = not read and any(node.items for node in plan.nodes)
        why = "The app's release keeps no facts in its reports." if is_old else verdict(plan).headline
        raise BadInput("\n".join([f"Nothing was captured. {why}", *errors]))

    captured = lab_file.capture(plan)
    show_bytes(captured.text.encode())
    if captured.gaps:
        say("\n  ".join(["The sandbox cannot express:", *captured.gaps]), "yellow")
    selection = "".join(f" --node {name}" for name in site_run.options.nodes or plan.options.nodes)
    say(f"Captured {count(len(read), 'node')}. Next: rackready apply {file}{selection} --lab <the saved output>")
    raise Exit(0 if len(read) == len(plan.nodes) else 1)


def _stored_run(name: str, site_run: SiteRun, where: Where) -> Report:
    """Returns the run's report, with only the nodes that `--node` names."""
    require_kept_runs(where)
    site, wanted = site_run.file.spec.name, {node.lower() for node in site_run.options.nodes}
    with open_connection(where) as connection:
        report = connection.api.report(resolve_plan(connection.api, name, site))
    if report.site.lower() != site.lower():
        raise BadInput(f"Run {report.run_id} is of site {report.site}, and {site_run.file.path} is of {site}.")
    if report.options.steps:
        raise BadInput(f"A capture is of whole nodes, and run {report.run_id} had --step. Leave out --plan.")
    if missing := wanted - {node.name.lower() for node in report.nodes}:
        raise BadInput(f"Run {report.run_id} did not cover {name_list(sorted(missing))}.")
    if not report.options.set_vlan:
        say(f"Run {report.run_id} did not ask which ports can be tagged, so rehearse with --no-set-vlan.", "yellow")
    nodes = tuple(node for node in report.nodes if not wanted or node.name.lower() in wanted)
    return report.model_copy(update={"nodes": nodes})
