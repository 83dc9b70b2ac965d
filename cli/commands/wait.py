"""`rackready wait`."""

import time
from contextlib import nullcontext
from itertools import count
from typing import Annotated, Literal

from typer import Exit, Option

from cli.client import ApiClient
from cli.connection import open_connection
from cli.errors import TimedOut
from cli.files.folders import require_writable
from cli.options import Output, RunId, Where, deadline_after
from cli.runs.gate import Ask, leave_to_others, leave_to_the_store
from cli.runs.interrupts import Interruption, deferred
from cli.runs.latest import resolve_run
from cli.runs.watch import Watch
from cli.terminal.console import say
from cli.terminal.keyboard import is_attended
from cli.terminal.progress import say_who_stays_paused
from shared.run.record import Stage

_LOOK_SECONDS = 1


def wait(
    run_id: RunId,
    where: Where,
    output: Output,
    until: Annotated[Literal["gate", "end"], Option(help="At the gate, the result is the plan and exit 0.")] = "end",
    timeout: Annotated[
        str | None, Option(metavar="TIME", help="Exit 124 after 90s, 30m or 2h, without ending the run.")
    ] = None,
) -> None:
    require_writable(output.report_dir, "--report-dir")
    with open_connection(where) as connection:
        api = connection.api
        api.deadline = deadline_after(timeout)
        run_id = resolve_run(api, run_id)
        is_ours = not connection.is_deployed and _take_up(api, run_id, until)
        gate = leave_to_others if connection.is_deployed else Ask() if is_attended() else leave_to_the_store
        watch = Watch(api, [api.status(run_id)], output, is_embedded=is_ours)
        try:
            # A run that lives in this process is cancelled by a signal, as in `apply`, and not dropped half done.
            with deferred() if is_ours else nullcontext(Interruption()) as interruption:
                watch.follow(gate if until == "end" else None, interruption)
        except (KeyboardInterrupt, TimedOut):
            if is_ours:
                say_who_stays_paused(watch.runs)
                say(f"The run has stopped with this command. To go on with it: rackready wait {run_id}")
            else:
                say(f"The run goes on. To stop it: rackready cancel {run_id}")
            raise
        raise Exit(watch.conclude())


def _take_up(api: ApiClient, run_id: str, until: str) -> bool:
    """False if the run gets as far as was asked without this command, because its own is still alive."""
    for look in count():
        stage = api.status(run_id).stage
        if stage is Stage.DONE or (stage is Stage.GATE and until == "gate"):
            break
        if api.resume(run_id):
            return True
        if time.monotonic() >= api.deadline:
            raise TimedOut(f"Timed out: another command still has run {run_id}.")
        if look == 0:
            say("Another command has this run. If it has stopped, this one goes on with it within four minutes.")
        time.sleep(_LOOK_SECONDS)
    return False
