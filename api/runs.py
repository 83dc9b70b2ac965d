"""The routes that start, resume and list runs, and read their status."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from math import ceil
from urllib.parse import urlsplit

from pydantic import Field

from api.admission import MASTER_FILE_BYTES, REFUSALS, admit, check_allowed, site_in
from api.engine import ENDED, begin_orchestration, launch
from api.idempotency import run_for_key
from api.problems import Refusal
from api.routing import OPERATORS, READERS, Context, Route, RunId, log
from api.saved_plan import starting_from
from api.stalled import with_stall_reason
from shared.clients import Clients
from shared.clients.records.runs import new_run_id
from shared.clients.store.documents import Listing, in_parallel, read_each
from shared.contract import IDEMPOTENCY_KEY, ResumeRequest, RunPage, RunState, SpecRequest, StartRequest
from shared.model import Model
from shared.options import Mode
from shared.run.record import Run, RunStatus, Stage
from shared.run.store_errors import Damaged, Unreadable
from shared.spec.model import SiteSpec

_RUNS_SEARCHED = 500
"""The most runs that are read to fill one page for a site, which keeps the answer quick if its runs are rare."""


class StartHeaders(Model):
    key: str | None = Field(
        default=None,
        alias=IDEMPOTENCY_KEY.lower(),
        max_length=255,
        description="A caller who repeats a key with the same body gets the same run.",
    )


class SiteQuery(Model):
    site: str | None = Field(default=None, description="List only what belongs to this site.")

    def includes(self, site: str) -> bool:
        return not self.site or site.lower() == self.site.lower()


class RunQuery(SiteQuery):
    latest: bool = Field(default=False, description="List the run that says how each site stands.")
    state: RunState | None = Field(
        default=None, description="List only unfinished runs, or only those at the gate, all on one page."
    )
    limit: int = Field(default=50, ge=1, le=200)
    page: RunId | None = Field(default=None, description="The `next_page` value from the previous page.")


@Route("POST", "specs", READERS, errors={422: REFUSALS[422]}, max_bytes=MASTER_FILE_BYTES)
def read_specs(context: Context, body: SpecRequest) -> SiteSpec:
    """Read a master file, and get what it asks of each node. Nothing is stored, and no node is called."""
    return site_in(body.master_file)


@Route(
    "POST",
    "runs",
    OPERATORS,
    status=202,
    errors=REFUSALS | {409: "The Idempotency-Key has been used with another body."},
    max_bytes=MASTER_FILE_BYTES,
)
def start_run(context: Context, headers: StartHeaders, body: StartRequest) -> RunStatus:
    """Start a run.

    The `Location` header is the path of the run's status, and `Retry-After` is the seconds to wait between polls.
    """
    if body.options.environment_checker and body.mode is Mode.APPLY:
        raise Refusal(422, "The Environment Checker would run again at every pass of an apply. Ask for it with verify.")
    options = body.options.settled()
    site = admit(body.master_file, options, context.clients)
    context.require_operator_of(site.name)
    run = Run(
        run_id=new_run_id(),
        site=site.name,
        mode=body.mode,
        options=options,
        requested_by=context.caller.person,
        requested_at=datetime.now(UTC),
        notes=site.notes,
    )
    if body.saved_plan:
        run = starting_from(body.saved_plan, run, context.clients)
    if headers.key:
        run = run_for_key(headers.key, body, run, context.clients.store)
    launch(run, site, context.clients, context.engine)
    # Only the path is given, because behind a proxy the request's scheme and host are not the caller's.
    context.reply_headers["Location"] = f"{urlsplit(context.request.url).path.rstrip('/')}/{run.run_id}"
    return get_run(context, run.run_id)


@Route("GET", "runs", READERS)
def list_runs(context: Context, query: RunQuery) -> RunPage:
    """List runs, newest first.

    With `site`, or when `RACKREADY_SITES` is set, a page can be short or empty without being the last.
    """
    clients = context.clients

    def is_wanted(site: str) -> bool:
        return query.includes(site) and context.may_read(site)

    def wanted(listing: Listing[Run]) -> list[Run]:
        return [run for run in listing.found.values() if is_wanted(run.site)]

    def page(runs: list[Run], unreadable: Iterable[Unreadable], next_page: str | None = None) -> RunPage:
        shown = in_parallel(lambda run: with_approver(clients, with_stall_reason(clients, run)), runs)
        kept = (run for run in shown if not (run.stalled and query.state is RunState.WAITING))
        return RunPage(runs=tuple(kept), next_page=next_page, unreadable=tuple(unreadable))

    if query.latest and query.state:
        raise Refusal(400, "Give latest or state, not both.")
    if query.state:
        live = _live_runs(clients, query.state)
        return page(wanted(live), live.unreadable.values())
    if query.latest:
        sites = clients.records.latest_listing()
        return page(wanted(sites), (record for site, record in sites.unreadable.items() if is_wanted(site)))
    reach = _RUNS_SEARCHED if query.site or clients.settings.sites else query.limit
    read = clients.records.run_listing(reach + 1, query.page)
    run_ids = sorted((*read.found, *read.damaged), reverse=True)
    if not run_ids:
        return page([], read.unreadable.values())
    last = run_ids[:reach][-1]
    runs = [run for run in wanted(read) if run.run_id >= last][: query.limit]
    last = runs[-1].run_id if len(runs) == query.limit else last
    passed_over = (record for name, record in read.unreadable.items() if record.is_stray or name >= last)
    return page(runs, passed_over, last if last != run_ids[-1] else None)


@Route("GET", "runs/{run_id}", READERS)
def get_run(context: Context, run_id: RunId) -> RunStatus:
    """Get a run's stage, each node's progress, the plan's digest and, once the run has ended, its exit code."""
    status = with_stall_reason(context.clients, context.status(run_id))
    if status.stalled and _has_given_up(context, run_id):
        context.clients.store.require_room()  # Whoever follows the run would wait for a report that cannot be stored.
    if status.stage is not Stage.DONE:
        context.reply_headers["Retry-After"] = str(ceil(context.clients.settings.poll_seconds))
    return with_approver(context.clients, status)


@Route(
    "POST", "runs/{run_id}/resume", OPERATORS, status=202, errors={409: "The run has ended, or a host still has it."}
)
def resume_run(context: Context, run_id: RunId, body: ResumeRequest) -> RunStatus:
    """Resume a run whose lease has lapsed, from the point that its records show.

    The run keeps its plan, its decision and its expiry. A node that was part of the way through is read first.
    """
    clients = context.clients
    run, site = context.run(run_id), clients.records.definition(run_id).site
    if run.stage is Stage.DONE:
        raise Refusal(409, f"Run {run_id} has already ended, as {run.outcome}.")
    if not clients.locks.why_lapsed(run_id) or context.engine.get_orchestration_state(run_id, fetch_payloads=False):
        raise Refusal(409, f"A host still has run {run_id}.")
    check_allowed(site, run.options, clients)
    clients.locks.begin_lease(run, site)
    begin_orchestration(run, clients.records.note_resumption(run_id), clients, context.engine)
    log.info("Run %s: taken up by %r", run_id, context.caller.person.name)
    return get_run(context, run_id)


def with_approver[R: Run](clients: Clients, run: R) -> R:
    """A run notes its approver as it ends. Until then, and in an earlier release's run, only the decision says."""
    if run.mode is Mode.APPLY and run.approved_by is None:
        with suppress(Damaged):
            if decision := clients.records.decision(run.run_id):
                return run.model_copy(update={"approved_by": decision.approver})
    return run


def _has_given_up(context: Context, run_id: str) -> bool:
    state = context.engine.get_orchestration_state(run_id, fetch_payloads=False)
    return state is not None and state.runtime_status in ENDED


def _live_runs(clients: Clients, state: RunState) -> Listing[Run]:
    """Finds unfinished runs by their leases, since one can wait for days behind any number of newer runs."""
    records, leases = clients.records, clients.locks.lease_listing()

    def if_live(run_id: str) -> Run | None:
        if (run := records.run(run_id)) is None or run.stage is Stage.DONE:
            return None
        return run if state is RunState.GOING or (run.stage is Stage.GATE and not records.decision(run_id)) else None

    runs = read_each(if_live, sorted((*leases.found, *leases.damaged), reverse=True))
    return Listing(runs.found, leases.unreadable | runs.unreadable)
