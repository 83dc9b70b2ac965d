"""`rackready deployment`."""

from contextlib import ExitStack
from typing import Annotated

from typer import Exit, Option

from cli.connection import open_azure, open_connection
from cli.deployment.display import show_attempt, show_outcome
from cli.deployment.failures import failures_of, judged
from cli.deployment.follow import follow, keep_with_run, last_report, read_attempt
from cli.deployment.progress import StepStatus
from cli.errors import BadInput, CommandError
from cli.options import AsJson, Handoff, Local, MasterFile, RunFlags, Where, deadline_after
from cli.runs.site_runs import site_runs_for
from cli.terminal.console import say, show, show_json


def deployment(
    file: MasterFile,
    where: Where,
    wait: Annotated[bool, Option("--wait", help="Follow it until it has succeeded or failed.")] = False,
    timeout: Annotated[str | None, Option(metavar="TIME", help="With --wait, exit 124 after 90s, 30m or 2h.")] = None,
    handoff: Handoff = None,
    as_json: AsJson = False,
) -> None:
    if timeout is not None and not wait:
        raise BadInput("--timeout limits --wait. Give both, or neither.")
    deadline = deadline_after(timeout)
    (site_run,) = site_runs_for([file], RunFlags(handoff=handoff))
    site, report = site_run.selection, None
    with ExitStack() as stack:
        connection = stack.enter_context(open_connection(where, [site_run.site]))
        clients = connection.clients or stack.enter_context(open_azure(Local()))
        if (attempt := read_attempt(clients, site)) is None:
            if as_json:
                show_json({"site": site.name, "attempt": None, "run_id": None, "failures": []})
            (say if as_json else show)(f"Azure has no validation or deployment of {site.name}. Submit one with `az`.")
            raise Exit(int(wait))
        if wait and not attempt.status.has_ended:
            attempt = follow(clients, site, attempt, deadline)
        if failures := failures_of(attempt):
            try:
                report = last_report(connection.api, site.name, min((it.at for it in failures if it.at), default=None))
            except CommandError as error:  # Microsoft's words are worth having without ours.
                say(f"Our last report could not be read. {error}", "yellow")
            failures = [judged(failure, report) for failure in failures]
        if as_json:
            show_json({"site": site.name, "attempt": attempt, "run_id": report and report.run_id, "failures": failures})
        else:
            show_attempt(site.name, attempt)
            show_outcome(attempt, failures, report)
        if report:
            keep_with_run(connection.api, report.run_id, failures)
    raise Exit(int(attempt.status is StepStatus.FAILED))
