"""`rackready status`."""

from cli.options import AsJson, RunId, Where
from cli.runs.latest import open_run
from cli.terminal.console import show_json
from cli.terminal.progress import show_status


def status(run_id: RunId, where: Where, as_json: AsJson = False) -> None:
    with open_run(where, run_id) as (api, run_id):
        run = api.status(run_id)
    if as_json:
        show_json(run)
    else:
        show_status(run)
