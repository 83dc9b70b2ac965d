"""`rackready runs`."""

from itertools import islice
from typing import Annotated

from typer import Option

from cli.connection import open_connection
from cli.errors import BadInput
from cli.options import AsJson, Where
from cli.terminal.console import say, show_json, show_table
from cli.terminal.progress import purpose_of, state_of
from shared.contract import RunState
from shared.report.text import moment, printable
from shared.run.record import Run


def runs(
    where: Where,
    site: Annotated[str | None, Option(help="Only this site's.")] = None,
    latest: Annotated[bool, Option("--latest", help="The run that says how each site stands.")] = False,
    waiting: Annotated[bool, Option("--waiting", help="Every run that waits at the gate.")] = False,
    limit: Annotated[int, Option(min=1, help="At most this many, unless --latest or --waiting.")] = 20,
    as_json: AsJson = False,
) -> None:
    if latest and waiting:
        raise BadInput("Give --latest or --waiting, not both.")
    with open_connection(where) as connection:
        if waiting:
            found = list(connection.api.live_runs(site, RunState.WAITING))
        else:
            found = list(islice(connection.api.runs(site, latest, limit), None if latest else limit))
    if as_json:
        show_json(found)
    elif found:
        _show_runs(found)
        for run in found:
            if run.stalled:
                say(printable(f"Run {run.run_id} has stalled. {run.stalled}."), "yellow")
    else:
        say("No run waits at the gate." if waiting else "There are no runs.")


def _show_runs(found: list[Run]) -> None:
    columns = {
        "Site": [run.site for run in found],
        "Run": [run.run_id for run in found],
        "Mode": [purpose_of(run) for run in found],
        "State": [state_of(run) + _doubt(run) for run in found],
        "Started": [moment(run.requested_at) for run in found],
        "By": [run.requested_by.name for run in found],
        "Approved by": [run.approved_by.name if run.approved_by else "" for run in found],
        "Ticket": [run.options.ticket or "" for run in found],
    }
    filled = {header: cells for header, cells in columns.items() if any(cells)}
    show_table(list(filled), zip(*filled.values(), strict=True), whole="Run")


def _doubt(run: Run) -> str:
    return f", but the later run {run.later_failure} was not ready" if run.later_failure else ""
