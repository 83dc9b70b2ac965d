"""Starting runs, and seeing them through."""

import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from cli.client import ApiClient
from cli.connection import Connection, open_connection
from cli.errors import CommandError
from cli.files.folders import require_writable
from cli.files.packages import provide_package
from cli.options import Output, Where
from cli.runs.gate import Ask, approve, leave_to_others, reject
from cli.runs.interrupts import deferred
from cli.runs.latest import resolve_plan
from cli.runs.saved_scripts import save_scripts
from cli.runs.site_runs import SiteRun
from cli.runs.watch import Watch
from cli.terminal.console import say
from cli.terminal.keyboard import is_attended
from cli.terminal.progress import say_who_stays_paused
from shared.contract import StartRequest
from shared.options import Mode
from shared.options.requested import RequestedOptions
from shared.report.model import Report
from shared.run.record import RunStatus, Stage

_OPENING_LOOKS = 30
_LOOK_SECONDS = 0.5


def run_to_end(
    mode: Mode,
    site_runs: Sequence[SiteRun],
    where: Where,
    output: Output,
    *,
    approved: bool = False,
    scripts_dir: Path | None = None,
) -> int:
    require_writable(output.report_dir, "--report-dir")
    require_writable(scripts_dir, "--save-scripts")
    with open_connection(where, [site_run.site for site_run in site_runs]) as connection:
        requests = [start_request(mode, site_run, connection) for site_run in site_runs]
        with deferred() as interruption:
            runs = _start_all(connection, requests)
            watch = Watch(connection.api, runs, output, is_embedded=not connection.is_deployed)
            gate = Ask() if is_attended() else leave_to_others if connection.is_deployed else reject
            try:
                watch.follow(approve if approved else gate, interruption)
            except (KeyboardInterrupt, CommandError):
                if connection.is_deployed:
                    say(f"Left {', '.join(run.run_id for run in runs)}. `rackready status` shows how a run stands.")
                else:
                    say_who_stays_paused(watch.runs)
                raise
            exit_code = watch.conclude()
        if scripts_dir:
            save_scripts(connection.api, [connection.api.status(run.run_id) for run in runs], scripts_dir)
        return exit_code


def quiet_plan(site_run: SiteRun, where: Where) -> Report:
    """Runs a plan and shows its progress, but leaves standard output to the caller."""
    with open_connection(where, [site_run.site]) as connection:
        request = start_request(Mode.PLAN, site_run, connection)
        with deferred() as interruption:
            run = connection.api.start(request)
            Watch(connection.api, [run], Output(as_json=True)).follow(None, interruption)
        return connection.api.report(run.run_id)


def start_request(mode: Mode, site_run: SiteRun, place: Connection) -> StartRequest:
    plan = site_run.saved_plan and resolve_plan(place.api, site_run.saved_plan, site_run.file.spec.name)
    options = options_with_package(site_run, place)
    return StartRequest(master_file=site_run.file.text, mode=mode, options=options, saved_plan=plan)


def once_opened(api: ApiClient, run: RunStatus) -> RunStatus:
    """An apply takes its locks just after it is accepted. If the app is slow to, `wait` tells how that went."""
    # The run has started, so its ID must reach the user whatever becomes of these requests.
    with suppress(CommandError):
        for _ in range(_OPENING_LOOKS):
            if run.mode is not Mode.APPLY or run.stage is not Stage.PLAN or run.nodes:
                break
            time.sleep(_LOOK_SECONDS)
            run = api.status(run.run_id)
    return run


def options_with_package(site_run: SiteRun, place: Connection) -> RequestedOptions:
    """Checks and stores the package, if there is one, and names it in the run's options."""
    sha256 = site_run.options.sbe_sha256 or provide_package(
        site_run.selection, site_run.file.path, site_run.sbe, place.packages
    )
    can_link = place.clients is None or place.clients.packages.downloadable
    return site_run.options.model_copy(update={"sbe_sha256": sha256, "sbe_delivery": site_run.delivery(can_link)})


def _start_all(connection: Connection, requests: list[StartRequest]) -> list[RunStatus]:
    """Starts all the runs or none, since an unwatched run would hold its nodes' locks until its gate expired."""
    runs: list[RunStatus] = []
    try:
        for request in requests:
            runs.append(connection.api.start(request))
    except CommandError:
        for run in runs:
            with suppress(CommandError):
                connection.api.cancel(run.run_id)
        raise
    return runs
