"""`latest` in place of a run's ID."""

from collections.abc import Iterator
from contextlib import contextmanager

from cli.client import ApiClient
from cli.connection import open_connection
from cli.errors import BadInput
from cli.options import Where
from cli.terminal.console import say
from cli.terminal.progress import purpose_of, state_of
from shared.contract import RunState
from shared.options import Mode
from shared.report.text import name_list
from shared.run.record import Run

_RUNS_A_PAGE = 20


@contextmanager
def open_run(where: Where, name: str) -> Iterator[tuple[ApiClient, str]]:
    """Connects to the app, and yields its client with the ID of the named run."""
    with open_connection(where) as connection:
        yield connection.api, resolve_run(connection.api, name)


def resolve_run(api: ApiClient, name: str) -> str:
    """The ID that `latest` or `latest:SITE` stands for. Any other name is an ID already."""
    word, colon, site = name.strip().partition(":")
    if word.lower() != "latest":
        return name
    if colon and not site:
        raise BadInput("Give the site's cluster.name after `latest:`.")
    sites = [run.site for run in api.runs(site or None, latest=True, limit=1)]
    if any(not record.is_stray for record in api.passed_over):
        raise BadInput(f"`{name}` may be a run that cannot be read. Give the run's ID.")
    if len(sites) > 1:
        raise BadInput(f"There are runs of {name_list(sites)}. Say which site, as in latest:{sites[0]}")
    if not sites:
        raise BadInput(f"There are no runs of site {site}." if site else "There are no runs.")
    newest = next(api.runs(sites[0], latest=False, limit=1))
    # Otherwise a drift check could be waited for, or cancelled, in place of the apply that began before it.
    if others := [run for run in api.live_runs(newest.site, RunState.GOING) if run.run_id != newest.run_id]:
        choices = map(_described, (newest, *others))
        raise BadInput("\n  ".join([f"`{name}` could be any of these. Give the run's ID:", *choices]))
    say(f"The latest run is {_described(newest)}")
    return newest.run_id


def resolve_plan(api: ApiClient, name: str, site: str) -> str:
    """As a saved plan, `latest` stands for the site's newest run of `plan`, whatever has run since."""
    if name.strip().lower() not in ("latest", f"latest:{site.lower()}"):
        return name.strip()
    newest = next((run for run in api.runs(site, latest=False, limit=_RUNS_A_PAGE) if run.mode is Mode.PLAN), None)
    if any(not record.is_stray for record in api.passed_over):
        raise BadInput(f"`{name}` may be a run that cannot be read. Give the run's ID.")
    if newest is None:
        raise BadInput(f"Site {site} has no saved plan. Run `rackready plan` first.")
    say(f"The latest plan is {_described(newest)}")
    return newest.run_id


def require_kept_runs(where: Where) -> None:
    if where.is_simulated and not where.lab_state:
        raise BadInput("The sandbox keeps a plan only with --lab-state. Give that to `plan` too, or leave out --plan.")


def _described(run: Run) -> str:
    return f"{run.run_id} ({run.site}: {purpose_of(run)}, by {run.requested_by.name}): {state_of(run)}"
