"""`rackready cancel`."""

from cli.options import RunId, Where
from cli.runs.latest import open_run
from cli.terminal.console import show


def cancel(run_id: RunId, where: Where) -> None:
    with open_run(where, run_id) as (api, run_id):
        api.cancel(run_id)
    show(f"Cancelling. Next: rackready wait {run_id}")
