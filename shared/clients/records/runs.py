"""The list of runs."""

import re
import secrets
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import lru_cache
from itertools import islice
from typing import Any

from shared.clients.records.keys import work_key
from shared.clients.store import Store
from shared.clients.store.documents import Documents, Listing, read_each
from shared.model import Model
from shared.run.record import Run, Stage
from shared.run.store_errors import Unreadable
from shared.spec.model import SiteSpec

RUN_ID = re.compile(r"[0-9]{8}-[0-9]{6}-[0-9a-f]{10}")
SITE_KEY = re.compile(r"[a-z0-9][a-z0-9._-]*")
_RUNS = "records/runs/"
_COUNT_DOWN = str.maketrans("0123456789", "9876543210")


def new_run_id(now: datetime | None = None) -> str:
    now = now or datetime.now(UTC)
    return f"{now:%Y%m%d-%H%M%S}-{now.microsecond // 10_000:02}{secrets.token_hex(4)}"


def started_at(run_id: str) -> datetime:
    return datetime.strptime(run_id[:18], "%Y%m%d-%H%M%S-%f").replace(tzinfo=UTC)


class RunDefinition(Model):
    """What a run was started with. It never changes."""

    run: Run
    site: SiteSpec


class Runs:
    def __init__(self, store: Store) -> None:
        self._store, self._documents = store, Documents(store)
        self.definition = lru_cache(maxsize=512)(self._read_definition)

    def create_run(self, run: Run, site: SiteSpec) -> Run:
        """Stores a new run. If its ID is already taken, as on a retry, returns the run that was stored first."""
        self._documents.put_if_absent(work_key(run.run_id, "brief"), RunDefinition(run=run, site=site))
        return self._documents.put_if_absent(_run_key(run.run_id), run)

    def _read_definition(self, run_id: str) -> RunDefinition:
        return self._documents.require(work_key(run_id, "brief"), RunDefinition)

    def run(self, run_id: str) -> Run | None:
        return self._documents.get(_run_key(run_id), Run) if RUN_ID.fullmatch(run_id) else None

    def require_run(self, run_id: str) -> Run:
        return self._documents.require(_run_key(run_id), Run)

    def mend_run(self, run_id: str) -> None:
        """Resets a damaged run's record to how the run began, which is enough to end the run."""
        self._documents.mend(_run_key(run_id), Run, lambda: self.definition(run_id).run)

    def run_listing(self, limit: int, after: str | None = None) -> Listing[Run]:
        """Lists runs by ID, newest first, starting after the run `after`. Stray files do not count to the limit."""
        strays: dict[str, Unreadable] = {}

        def run_ids() -> Iterator[str]:
            for key in (entry.key for entry in self._store.list(_RUNS) if not after or entry.key > _run_key(after)):
                if RUN_ID.fullmatch(name := key.removeprefix(_RUNS)):
                    yield name.translate(_COUNT_DOWN)
                else:
                    strays[name] = self._documents.stray(key)

        listing = read_each(self.run, islice(run_ids(), limit))
        return Listing(listing.found, listing.unreadable | strays)

    def advance(self, run_id: str, stage: Stage, **fields: Any) -> Run:
        """Moves the run to `stage`. An activity that is delivered again, late, cannot move it back or reopen it."""

        def change(run: Run) -> Run:
            is_late = run.stage is Stage.DONE or list(Stage).index(stage) < list(Stage).index(run.stage)
            return run if is_late else run.model_copy(update={"stage": stage, **fields})

        return self._documents.update(_run_key(run_id), Run, change)

    def add_note(self, run_id: str, note: str) -> None:
        """Adds the note unless the run has it already, or has ended and so has written its report."""

        def change(run: Run) -> Run:
            is_idle = run.stage is Stage.DONE or note in run.notes
            return run if is_idle else run.model_copy(update={"notes": (*run.notes, note)})

        self._documents.update(_run_key(run_id), Run, change)


def _run_key(run_id: str) -> str:
    return _RUNS + run_id.translate(_COUNT_DOWN)
