"""`rackready approve` and `reject`, the two answers at the gate."""

from typing import Annotated

from typer import Option

from cli.errors import CommandError
from cli.options import Comment, RunId, Where
from cli.runs.latest import open_run
from cli.terminal.console import show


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
