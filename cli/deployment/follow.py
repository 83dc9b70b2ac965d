"""Reading a site's deployment from Azure, and its last report from the app."""

import time
from collections.abc import Sequence
from datetime import datetime
from itertools import islice

from cli.client import ApiClient, ApiError
from cli.deployment.display import say_news
from cli.deployment.progress import LatestAttempt, latest_attempt
from cli.errors import BadInput, TimedOut
from cli.terminal.console import say
from shared.clients import Clients
from shared.clients.arc.clusters import read_deployment
from shared.guards.site import READ_DEPLOYMENTS, Unanswered, clusters_of
from shared.report.judging.verdict import limits
from shared.report.model import Report
from shared.run.hindsight import DeploymentFailure, Hindsight
from shared.spec.model import SiteSpec

_RUNS_SEARCHED = 200
_MOST_MISSED_READS = 15


def read_attempt(clients: Clients, site: SiteSpec) -> LatestAttempt | None:
    for cluster in clusters_of(site):
        if isinstance(found := read_deployment(clients.arc.client(cluster.subscription_id), cluster), Unanswered):
            role = f" Get {READ_DEPLOYMENTS} on {cluster.resource_group}, as Reader has it." if found.lacks_role else ""
            raise BadInput(f"Azure could not be asked for the deployment of {site.name} ({found.cause}).{role}")
        if found is not None:
            return latest_attempt(found)
    return None


def follow(clients: Clients, site: SiteSpec, attempt: LatestAttempt, deadline: float) -> LatestAttempt:
    """A deployment takes hours, so Azure may fail to answer for a while."""
    say_news(None, attempt)
    missed = 0
    while not attempt.status.has_ended:
        if (left := deadline - time.monotonic()) <= 0:
            raise TimedOut(f"Timed out. The {attempt.stage} goes on.")
        time.sleep(min(clients.settings.poll_seconds, left))
        try:
            now, missed = read_attempt(clients, site), 0
        except BadInput:
            if (missed := missed + 1) > _MOST_MISSED_READS:
                raise
            continue
        if now is None:
            raise BadInput(f"The {attempt.stage} of {site.name} has been deleted from Azure.")
        say_news(attempt, now)
        attempt = now
    return attempt


def last_report(api: ApiClient, site: str, before: datetime | None) -> Report | None:
    """The newest that read every node. One that was written after the failure has foreseen nothing."""
    runs = islice(api.runs(site, latest=False, limit=_RUNS_SEARCHED), _RUNS_SEARCHED)
    ended = {run.run_id: run.finished_at for run in runs if run.finished_at and not limits(run.options)}
    for run_id in sorted(ended, key=ended.__getitem__, reverse=True):
        report = api.report_if_written(run_id, "report") if before is None or ended[run_id] <= before else None
        if report and report.nodes and all(node.items for node in report.nodes):
            return report
    return None


def keep_with_run(api: ApiClient, run_id: str, failures: Sequence[DeploymentFailure]) -> None:
    try:
        api.add_hindsight(run_id, Hindsight(failures=tuple(failures)))
    except ApiError as error:
        say(f"The failure could not be kept with run {run_id}, so `support` will not carry it. {error}", "yellow")
    else:
        say(f"To help correct our predictions, attach the zip of `rackready support {run_id}` to an issue.")
