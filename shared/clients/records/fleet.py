"""Keeping the fleet page current in the store.

All rows are one record, which is read before any site is and is written only if it is unchanged. So no writer can
lose another's row, or put back an older one. The page and its JSON are drawn from that record.
"""

import logging
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from pydantic import AwareDatetime

from shared.clients import Clients
from shared.clients.records.fleet_rows import SiteChange, every_row, with_rows_of
from shared.clients.store import Conflict, Stored
from shared.clients.store.documents import Documents, attempt
from shared.fleet.overview import fleet_files, overview
from shared.fleet.rows import Rows
from shared.model import Model

_ROWS, _TIMER = "records/fleet/rows", "records/fleet/timer"
_MOST_SITES_DRAWN_AT_ONCE = 100
_TIMER_IS_GONE_AFTER = timedelta(minutes=5)
_log = logging.getLogger("rackready.fleet")


class _TimerMark(Model):
    """A timer has taken over the page of a large fleet, so that runs need not each draw it."""

    at: AwareDatetime


class FleetPage:
    def __init__(self, clients: Clients) -> None:
        self._clients, self._store, self._documents = clients, clients.store, Documents(clients.store)
        self._changes, self._turn = deque[SiteChange](), threading.Lock()

    def note(self, site: str, *run_ids: str) -> None:
        """Renews one site's row. Threads that come while the page is being drawn share the next drawing."""
        with _failing_quietly():
            if self._timer_is_there():
                return
            self._changes.append((site.lower(), run_ids))
            with self._turn:
                if changes := list(self._changes):
                    self._renew_sites(changes)
                for _ in changes:  # Not before, so that after a failure the next change brings these along.
                    self._changes.popleft()

    def tend(self) -> None:
        """For the timer. It finds what no run has noted, and moves the page's clock on."""
        if len(self._renew().by_site) > _MOST_SITES_DRAWN_AT_ONCE:
            self._documents.put(_TIMER, _TimerMark(at=datetime.now(UTC)))

    def current(self) -> Rows:
        """Every row as it is now, also for a caller who cannot write to the store."""
        stored, known = self._stored()
        rows = every_row(self._clients, known)
        with _failing_quietly():
            if not self._timer_is_there():
                self._save(stored, rows)
        return rows

    def _timer_is_there(self) -> bool:
        mark = self._documents.sound(_TIMER, _TimerMark)
        return mark is not None and datetime.now(UTC) - mark.at < _TIMER_IS_GONE_AFTER

    def _renew_sites(self, changes: Sequence[SiteChange]) -> None:
        if self._store.get(_TIMER):  # The timer has gone, and runs may have left their rows to it.
            self._renew()
            self._store.delete(_TIMER)
        else:
            self._renew(changes)

    def _renew(self, changes: Sequence[SiteChange] = ()) -> Rows:
        """Renews the rows of the changed sites or, if none is given, every row."""
        last_read = None  # With it, a lost race does not cost the reading of every site again.
        while True:
            stored, known = self._stored()
            # No rows are known after an upgrade, or damage. A page of the changed sites would then hide the others.
            if changes and known:
                rows = with_rows_of(self._clients, known, changes)
            else:
                rows = last_read = every_row(self._clients, last_read, known)
            if self._save(stored, rows):
                return rows

    def _stored(self) -> tuple[Stored | None, Rows | None]:
        stored = self._store.get(_ROWS)
        rows = attempt(self._documents.parse, _ROWS, stored, Rows) if stored else None
        return stored, rows if isinstance(rows, Rows) else None

    def _save(self, before: Stored | None, rows: Rows) -> bool:
        """Returns False if another writer came first."""
        data = rows.model_dump_json(exclude_defaults=True).encode()
        try:
            if before is None and not rows.by_site:
                return True
            if before is None:
                self._store.create(_ROWS, data)
            elif before.data != data:
                self._store.replace(_ROWS, data, before.etag)
        except Conflict:
            return False
        self._draw(rows)
        # The slower of two writers may just have written over the newer page, so it puts that back.
        while (newest := self._store.get(_ROWS)) and newest.data != data:
            data = newest.data
            self._draw(self._documents.parse(_ROWS, newest, Rows))
        return True

    def _draw(self, rows: Rows) -> None:
        link = "{}/{}/{}.html".format
        fleet = overview(rows.by_site.values(), datetime.now(UTC), link, self._clients.settings.label)
        for name, file in fleet_files(fleet).items():
            self._store.put(f"reports/{name}", file.data, file.content_type)


@contextmanager
def _failing_quietly() -> Iterator[None]:
    try:
        yield
    except Exception:
        _log.exception("The fleet page was not renewed. The app's timer, or `rackready sites`, renews it")
