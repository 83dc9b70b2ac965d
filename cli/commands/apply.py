"""`rackready plan`, `apply` and `verify`, which each see a run through from start to end."""

from typing import Annotated

from typer import Exit, Option

from cli.errors import BadInput
from cli.options import FailOnChanges, MasterFiles, Output, RunFlags, SavedPlans, SaveScripts, Where
from cli.runs.latest import require_kept_runs
from cli.runs.launch import run_to_end
from cli.runs.site_runs import site_runs_for
from shared.options import Mode


def plan(
    files: MasterFiles,
    flags: RunFlags,
    where: Where,
    output: Output,
    fail_on_changes: FailOnChanges = False,
    scripts_dir: SaveScripts = None,
) -> None:
    site_runs = site_runs_for(files, flags | {"fail_on_changes": fail_on_changes})
    raise Exit(run_to_end(Mode.PLAN, site_runs, where, output, scripts_dir=scripts_dir))


def apply(
    files: MasterFiles,
    flags: RunFlags,
    where: Where,
    output: Output,
    plans: SavedPlans = None,
    auto_approve: Annotated[bool, Option("--auto-approve", help="Approve whatever the plan is.")] = False,
    digests: Annotated[
        list[str] | None,
        Option("--approve-digest", metavar="DIGEST", help="Go on only if the plan has this digest. One for each file."),
    ] = None,
) -> None:
    if auto_approve and digests:
        raise BadInput("Give --auto-approve or --approve-digest, not both.")
    if not all(digest.strip() for digest in digests or ()):
        raise BadInput("--approve-digest is empty. Give the digest that `plan` printed.")
    if plans:
        require_kept_runs(where)
    site_runs = site_runs_for(files, flags, digests=digests, plans=plans)
    raise Exit(run_to_end(Mode.APPLY, site_runs, where, output, approved=auto_approve or bool(digests)))


def verify(files: MasterFiles, flags: RunFlags, where: Where, output: Output) -> None:
    raise Exit(run_to_end(Mode.VERIFY, site_runs_for(files, flags), where, output))
