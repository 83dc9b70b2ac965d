"""`rackready start`."""

import re
from typing import Annotated

from typer import Option

from cli.connection import Connection, connect
from cli.errors import BadInput, CommandError
from cli.options import AsJson, FailOnChanges, MasterFile, Remote, RunFlags, SavedPlans
from cli.runs.launch import once_opened, start_request
from cli.runs.site_runs import site_runs_for
from cli.terminal.console import say, show, show_json
from cli.terminal.progress import state_of
from shared.options import Mode
from shared.report.judging.verdict import refusal, verdict

_KEY = re.compile(r"[!-~]([ -~]{0,253}[!-~])?")


def start(
    file: MasterFile,
    flags: RunFlags,
    remote: Remote,
    mode: Annotated[Mode, Option(help="An apply waits at the gate.")] = Mode.APPLY,
    idempotency_key: Annotated[
        str | None, Option(metavar="KEY", help="With the same key, file and options, you get the same run.")
    ] = None,
    plans: SavedPlans = None,
    fail_on_changes: FailOnChanges = False,
    as_json: AsJson = False,
) -> None:
    if idempotency_key is not None and not _KEY.fullmatch(idempotency_key):
        raise BadInput("--idempotency-key: give 1 to 255 printable ASCII characters, with no space at either end.")
    (site_run,) = site_runs_for([file], flags | {"fail_on_changes": fail_on_changes}, plans=plans)
    api = connect(remote)
    run = once_opened(api, api.start(start_request(mode, site_run, Connection(api, None)), idempotency_key))
    if as_json:
        show_json(run)
    else:
        show(run.run_id)
    if run.was_refused:
        refused = verdict(api.report(run.run_id)) if run.saved_plan else refusal(run.held_by)
        raise CommandError(f"{refused.headline} Next: {refused.advice}")
    news = f"The run has already ended: {state_of(run)}." if run.outcome else "Started."
    say(f"{news} Next: rackready wait {run.run_id}")
