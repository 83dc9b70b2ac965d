"""Reading sites' rows for the fleet page from their own records."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime

from shared.clients import Clients
from shared.clients.records.runs import SITE_KEY
from shared.clients.records.schedules import SCHEDULES
from shared.clients.records.sites import SITES
from shared.clients.store.documents import attempt, in_parallel, read_each
from shared.fleet.rows import OpenRun, Row, Rows, ScheduleSummary
from shared.run.record import Run, Stage
from shared.run.store_errors import Damaged

type SiteChange = tuple[str, tuple[str, ...]]
"""A site's name in lower case, and the IDs of runs that its row may not know of yet."""
type _Etags = tuple[str | None, str | None]


def every_row(clients: Clients, *known: Rows | None) -> Rows:
    """Lists the sites, and reads only those whose records are not the ones that a known row was made from."""
    indexes, schedules = (_etags_under(clients, prefix) for prefix in (SITES, SCHEDULES))
    leases, open_runs = clients.locks.lease_listing(), defaultdict[str, list[Run]](list)
    for run in _runs(clients, (*leases.found, *leases.damaged)):
        open_runs[run.site.lower()].append(run)
    # A row without a verdict, or with damage, can come right although neither of those records changes.
    sound = {(name, row.etags): row for rows in known if rows for name, row in rows.by_site.items() if not row.damage}

    def row_of(name: str) -> tuple[str, Row]:
        etags = indexes.get(name), schedules.get(name)
        row = sound.get((name, etags))
        if row is None or (row.summary is None and name in indexes):
            row = _read(clients, name, etags)
        return name, _with_open_runs(clients, row, open_runs.get(name, ()))

    return _without_empty(dict(in_parallel(row_of, sorted({*indexes, *schedules, *open_runs}))))


def with_rows_of(clients: Clients, known: Rows, changes: Iterable[SiteChange]) -> Rows:
    """Reads only the changed sites, and those whose runs may have stalled."""
    now = datetime.now(UTC)
    changed = {name: set[str]() for name, row in known.by_site.items() if row.may_have_stalled(now)}
    for name, run_ids in changes:
        changed.setdefault(name, set()).update(run_ids)

    def row_of(name: str) -> tuple[str, Row]:
        were_open = (run.run_id for run in known.by_site[name].open_runs) if name in known.by_site else ()
        row = _read(clients, name, (_etag(clients, SITES + name), _etag(clients, SCHEDULES + name)))
        return name, _with_open_runs(clients, row, _runs(clients, {*were_open, *changed[name]}))

    return _without_empty(known.by_site | dict(in_parallel(row_of, changed)))


def _without_empty(rows: Mapping[str, Row]) -> Rows:
    return Rows(by_site={name: row for name, row in rows.items() if not row.is_empty})


def _etags_under(clients: Clients, prefix: str) -> dict[str, str]:
    named = ((entry.key.removeprefix(prefix), entry.etag) for entry in clients.store.list(prefix))
    return {name: etag for name, etag in named if SITE_KEY.fullmatch(name)}


def _etag(clients: Clients, key: str) -> str | None:
    return getattr(attempt(clients.store.get, key), "etag", None)


def _read(clients: Clients, name: str, etags: _Etags) -> Row:
    """Damage to the site's runs does not hide its schedules, nor the other way round."""
    site, run, summary, schedules, damage = name, None, None, [], []
    try:
        if (stored := clients.schedules.of(name)).site.lower() == name:  # Otherwise it is a stray copy.
            site, schedules = stored.site, [ScheduleSummary.of(each) for each in stored.schedules.values()]
    except Damaged as damaged:
        damage.append(str(damaged))
    try:
        if run := clients.records.latest(name):
            site, summary = run.site, clients.records.summary(run)
            if summary is None and run.stage is Stage.DONE:
                damage.append(f"The report of run {run.run_id} is missing. Verify the site again")
    except Damaged as damaged:
        damage.append(str(damaged))
    return Row(
        site=site,
        summary=summary,
        later_failure=run.later_failure if run else None,
        schedules=tuple(schedules),
        damage=tuple(damage),
        etags=etags,
    )


def _runs(clients: Clients, run_ids: Iterable[str]) -> list[Run]:
    """A damaged run is left out, since its record is what says whose it is. It ends not ready, and shows then."""
    read = read_each(clients.records.run, sorted(run_ids))
    return [run for run in read.found.values() if run.stage is not Stage.DONE]


def _with_open_runs(clients: Clients, row: Row, runs: Iterable[Run]) -> Row:
    open_runs, damage = [], list(row.damage)
    for run in runs:
        try:
            # A run writes its report, and renews the page, before it is marked done.
            if not clients.records.has_summary(run.run_id):
                open_runs.append(_open_run(clients, run))
        except Damaged as damaged:
            damage.append(str(damaged))
    return row.model_copy(update={"open_runs": tuple(open_runs), "damage": tuple(damage)})


def _open_run(clients: Clients, run: Run) -> OpenRun:
    records, settings, lease = clients.records, clients.settings, clients.locks.lease(run.run_id)
    is_alive = lease and not lease.has_lapsed and not clients.locks.why_overtaken(run.run_id)
    is_waiting = run.stage is Stage.GATE and records.decision(run.run_id) is None
    barred = () if settings.allow_self_approval else run.requested_by.addresses
    approvers = (each for each in settings.approvers_of(run.site) if is_waiting and each.lower() not in barred)
    status = records.status(run.run_id) if run.stage is Stage.APPLY and run.options.window else None
    return OpenRun(
        run_id=run.run_id,
        mode=run.mode,
        stage=run.stage,
        requested_by=run.requested_by.name,
        lifecycle=found.lifecycle if (found := records.site_state(run.run_id)) else None,
        lease_until=lease.expires_at if lease and is_alive else None,
        answer_by=run.expires_at if is_waiting else None,
        approvers=tuple(approvers),
        held_until=min((node.held_until for node in status.nodes if node.held_until), default=None) if status else None,
    )
