"""`rackready report`."""

from typing import Annotated, Literal

from typer import Exit, Option

from cli.errors import BadInput
from cli.files.folders import require_writable, save
from cli.options import Output, RunId, SaveScripts, Where
from cli.runs.latest import open_run
from cli.runs.saved_scripts import save_scripts
from cli.terminal.console import err, out, show_bytes
from cli.terminal.reports import show_details, show_last_line
from shared.report.formats.render import Format, Kind, render


def report(
    run_id: RunId,
    where: Where,
    output: Output,
    plan: Annotated[bool, Option("--plan", help="The run's plan, instead of its report.")] = False,
    format: Annotated[Literal["json", "html", "markdown", "junit"] | None, Option(help="Print this format.")] = None,
    scripts_dir: SaveScripts = None,
) -> None:
    if output.as_json and format not in (None, "json"):
        raise BadInput("Give --json or --format, not both.")
    require_writable(output.report_dir, "--report-dir")
    require_writable(scripts_dir, "--save-scripts")
    kind: Kind = "plan" if plan else "report"
    with open_run(where, run_id) as (api, run_id):
        found = api.report(run_id, kind)
        if output.report_dir:
            save(found, kind, output.report_dir, api)
            other: Kind = "report" if plan else "plan"
            if written := api.report_if_written(found.run_id, other):
                save(written, other, output.report_dir, api)
        if scripts_dir:
            save_scripts(api, [api.status(run_id)], scripts_dir)
    if output.as_json or format:
        show_bytes(render(found, Format(format or "json")).data)
        show_last_line(err, found)
    else:
        show_details(out, found)
        show_last_line(out, found)
    raise Exit(found.exit_code)
