"""`rackready status`, `approve`, `reject` and `cancel`, which each ask one thing of a run and do not follow it."""

from typing import Annotated

from typer import Option

from cli.errors import CommandError
from cli.options import AsJson, Comment, RunId, Where
from cli.runs.latest import open_run
from cli.terminal.console import show, show_json
from cli.terminal.progress import show_status


def status(run_id: RunId, where: Where, as_json: AsJson = False) -> None:
    with open_run(where, run_id) as (api, run_id):
        run = api.status(run_id)
    if as_json:
        show_json(run)
    else:
        show_status(run)


def approve(
    run_id: RunId,
    where: Where,
    digest: Annotated[str, Option(help="The digest of the plan that you read.")],
    comment: Comment = "",
) -> None:
    with open_run(where, run_id) as (api, run_id):
        api.decide(run_id, "approve", digest, comment)
    show(f"Approved. Next: rackready wait {run_id}")


def reject(
    run_id: RunId,
    where: Where,
    digest: Annotated[str | None, Option(help="By default, that of the run's plan.")] = None,
    comment: Comment = "",
) -> None:
    with open_run(where, run_id) as (api, run_id):
        if not (digest := digest or api.status(run_id).plan_digest):
            raise CommandError(f"Run {run_id} has no plan to reject. To stop it: rackready cancel {run_id}")
        api.decide(run_id, "reject", digest, comment)
    show("Rejected. Nothing will be changed.")


def cancel(run_id: RunId, where: Where) -> None:
    with open_run(where, run_id) as (api, run_id):
        api.cancel(run_id)
    show(f"Cancelling. Next: rackready wait {run_id}")
