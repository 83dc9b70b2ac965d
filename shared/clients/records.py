"""Where everything about a run is kept. These are all the keys in the store, with the modules that keep the others.

records/runs/<key>                         the Run; keys list newest first
records/sites/<site>                       the site's newest run, and the earlier ones that may say how it stands
records/work/<run>/brief                   the RunDefinition: what the run was started with
records/work/<run>/asked                   that its approvers have been asked
records/work/<run>/decision                their answer
records/work/<run>/cancel                  that it is to stop
records/work/<run>/progress/<node>         what the node is doing now
records/work/<run>/keys/<node>             the node's public key, for the password
records/work/<run>/calls/<node>/<nonce>    a call's script, how Azure knows it, and its errors
records/work/<run>/sent/<node>/<nonce>     a change that may have reached the node
records/work/<run>/pages/<nonce>           one page of a call's reply
records/work/<run>/readings/<nonce>        what a whole reply showed
records/work/<run>/stages/<node>/<stage>   how the stage ended for the node
reports/<site>/<run>/<file>                the plan and report in every format; also under reports/<site>/latest/

records/locks/<machine>                    locks.py: the run that may change the machine, by a hash of its ID
records/leases/<run>                       locks.py: until when the run's locks hold
records/run-commands/<machine>             _arc_claims.py: which call holds each Run Command under a delete lock
records/sightings/<machine>                winrm_link.py: where WinRM last found the node
records/denials/<machine>                  _winrm_denials.py: the WinRM logons that it refused, or that are open
records/launches/<nonce>                   _winrm_launches.py: that a call's script may have reached its node
records/schedules/<site>                   schedules.py: the site's drift schedules
records/idempotency/<hash>.json            api/idempotency.py: the run that a caller's key started
records/doctor-<id>                        cli/onboarding/doctor.py: a test of the store, deleted at once
packages/<sha256>/package.json             packages.py: that the package is whole, and in which folder
packages/<sha256>/<folder>/<file>          packages.py: its files
packages/staging/<sha256>/<upload>/<file>  packages.py: an upload that has not been checked
"""

import re
import secrets
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from itertools import islice
from typing import Any

from shared.clients.documents import Documents, in_parallel
from shared.clients.store import Store
from shared.model import Model
from shared.report.model import Report
from shared.report.render import Kind, Rendered
from shared.run._call_records import CallRecord
from shared.run._latest import speaks_for_site, standing_run, worth_keeping
from shared.run._sent import SentChange
from shared.run.reading import Reading
from shared.run.record import Decision, NodeProgress, Run, RunStatus, Stage
from shared.run.state import StageResult
from shared.scripts._sealing import NodeKey
from shared.scripts.framing import Page
from shared.spec.model import SiteSpec

RUN_ID = re.compile(r"[0-9]{8}-[0-9]{6}-[0-9a-f]{10}")
_COUNT_DOWN = str.maketrans("0123456789", "9876543210")


def new_run_id(now: datetime | None = None) -> str:
    now = now or datetime.now(UTC)
    return f"{now:%Y%m%d-%H%M%S}-{now.microsecond // 10_000:02}{secrets.token_hex(4)}"


class RunDefinition(Model):
    """What a run was started with. It never changes."""

    run: Run
    site: SiteSpec


class _Latest(Model):
    run_id: str
    earlier: tuple[str, ...] = ()


class _OfferedKey(Model):
    key: NodeKey
    nonce: str


class _Progress(NodeProgress):
    instance_id: str | None = None


class Records:
    def __init__(self, store: Store) -> None:
        self._store, self._documents = store, Documents(store)
        self.definition = lru_cache(maxsize=512)(self._read_definition)

    def create_run(self, run: Run, site: SiteSpec) -> Run:
        """Safe to repeat: the run first stored under this ID stands, and is returned."""
        self._documents.first(_work(run.run_id, "brief"), RunDefinition(run=run, site=site))
        stored = self._documents.first(_run_key(run.run_id), run)
        key, latest = _site_key(run.site), _Latest(run_id=run.run_id)
        if self._documents.first(key, latest) != latest:
            self._documents.update(key, _Latest, lambda known: self._joined(known, run.run_id))
        return stored

    def _joined(self, known: _Latest, run_id: str) -> _Latest:
        newest, *others = sorted({run_id, known.run_id, *known.earlier}, reverse=True)
        return _Latest(run_id=newest, earlier=tuple(run.run_id for run in worth_keeping(self._stored(*others))))

    def _stored(self, *run_ids: str) -> list[Run]:
        return [run for run in map(self.run, run_ids) if run]

    def _read_definition(self, run_id: str) -> RunDefinition:
        return self._documents.require(_work(run_id, "brief"), RunDefinition)

    def run(self, run_id: str) -> Run | None:
        return self._documents.get(_run_key(run_id), Run) if RUN_ID.fullmatch(run_id) else None

    def require_run(self, run_id: str) -> Run:
        return self._documents.require(_run_key(run_id), Run)

    def runs(self, limit: int, after: str | None = None) -> list[Run]:
        """Newest first, from the run that follows the ID `after`."""
        keys = (entry.key for entry in self._store.list("records/runs/") if not after or entry.key > _run_key(after))
        return [run for run in in_parallel(lambda key: self._documents.get(key, Run), islice(keys, limit)) if run]

    def latest(self) -> list[Run]:
        """The run that says how each site stands, by site."""
        return [run for run in in_parallel(self._standing, self._documents.under(_site_key(""), _Latest)) if run]

    def _standing(self, latest: _Latest | None) -> Run | None:
        runs = self._stored(latest.run_id, *latest.earlier) if latest else []
        return standing_run(runs) if runs else None

    def advance(self, run_id: str, stage: Stage, **fields: Any) -> Run:
        """An activity that is delivered again, late, cannot take the run back or reopen it."""

        def change(run: Run) -> Run:
            is_late = run.stage is Stage.DONE or list(Stage).index(stage) < list(Stage).index(run.stage)
            return run if is_late else run.model_copy(update={"stage": stage, **fields})

        return self._documents.update(_run_key(run_id), Run, change)

    def add_note(self, run_id: str, note: str) -> None:
        """Once, and not to a run that has ended, whose report could no longer show it."""

        def change(run: Run) -> Run:
            is_idle = run.stage is Stage.DONE or note in run.notes
            return run if is_idle else run.model_copy(update={"notes": (*run.notes, note)})

        self._documents.update(_run_key(run_id), Run, change)

    def status(self, run_id: str) -> RunStatus | None:
        if (run := self.run(run_id)) is None:
            return None
        nodes = tuple(NodeProgress.model_validate(node.model_dump()) for node in self._progress(run_id))
        return RunStatus(**dict(run), cancel_requested=self.is_cancelled(run_id), nodes=nodes)

    def decide(self, run_id: str, decision: Decision) -> Decision:
        """Returns the decision that stands, which is the first."""
        return self._documents.first(_work(run_id, "decision"), decision)

    def decision(self, run_id: str) -> Decision | None:
        return self._documents.get(_work(run_id, "decision"), Decision)

    def has_asked(self, run_id: str) -> bool:
        return self._store.get(_work(run_id, "asked")) is not None

    def note_asked(self, run_id: str) -> None:
        self._store.put(_work(run_id, "asked"), b"{}")

    def request_cancel(self, run_id: str) -> None:
        self._store.put(_work(run_id, "cancel"), b"{}")

    def is_cancelled(self, run_id: str) -> bool:
        return self._store.get(_work(run_id, "cancel")) is not None

    def set_progress(self, run_id: str, progress: NodeProgress, instance_id: str | None = None) -> None:
        self._documents.put(
            _work(run_id, "progress", progress.name), _Progress(**dict(progress), instance_id=instance_id)
        )

    def held_instances(self, run_id: str) -> list[str]:
        """The orchestrations that sleep until a maintenance window, and so poll nothing."""
        return [node.instance_id for node in self._progress(run_id) if node.instance_id]

    def _progress(self, run_id: str) -> list[_Progress]:
        return self._documents.under(_work(run_id, "progress", ""), _Progress)

    def note_call(self, run_id: str, node: str, call: CallRecord) -> bool:
        """False if an earlier try at sending it has been noted."""
        return self._documents.first(_work(run_id, "calls", node, call.id), call) is call

    def add_to_call(self, run_id: str, node: str, nonce: str, **fields: Any) -> None:
        with suppress(LookupError):  # An earlier release sent it.
            key = _work(run_id, "calls", node, nonce)
            self._documents.update(key, CallRecord, lambda call: call.model_copy(update=fields))

    def forget_call(self, run_id: str, node: str, nonce: str) -> None:
        self._store.delete(_work(run_id, "calls", node, nonce))

    def calls(self, run_id: str) -> defaultdict[str, dict[str, CallRecord]]:
        return self._by_node(run_id, "calls", CallRecord)

    def note_sent(self, run_id: str, node: str, change: SentChange) -> bool:
        """False if an earlier try at sending it has been noted."""
        return self._documents.first(_work(run_id, "sent", node, change.nonce), change) is change

    def forget_sent(self, run_id: str, node: str, nonce: str) -> None:
        self._store.delete(_work(run_id, "sent", node, nonce))

    def note_asked_after(self, run_id: str, node: str, nonce: str, by: str) -> None:
        def asked(change: SentChange) -> SentChange:
            return change.model_copy(update={"asked_after_by": tuple(sorted({*change.asked_after_by, by}))})

        with suppress(LookupError):  # An earlier release sent it.
            self._documents.update(_work(run_id, "sent", node, nonce), SentChange, asked)

    def sent(self, run_id: str) -> defaultdict[str, dict[str, SentChange]]:
        return self._by_node(run_id, "sent", SentChange)

    def save_page(self, run_id: str, nonce: str, page: Page) -> None:
        self._documents.put(_work(run_id, "pages", nonce), page)

    def page(self, run_id: str, nonce: str) -> Page:
        return self._documents.require(_work(run_id, "pages", nonce), Page)

    def save_reading(self, run_id: str, nonce: str, reading: Reading) -> None:
        # What was approved must stay as it was, even if a newer release is handed this activity again.
        self._documents.first(_work(run_id, "readings", nonce), reading)

    def reading(self, run_id: str, nonce: str) -> Reading:
        return self._documents.require(_work(run_id, "readings", nonce), Reading)

    def find_reading(self, run_id: str, nonce: str) -> Reading | None:
        return self._documents.get(_work(run_id, "readings", nonce), Reading)

    def keep_key(self, run_id: str, node: str, key: NodeKey, nonce: str) -> bool:
        """Whether this call's reply was the first to bring this key. A node that has lost its key makes another."""
        name, offered = _work(run_id, "keys", node), _OfferedKey(key=key, nonce=nonce)
        kept = self._documents.first(name, offered)
        if kept.key != key:
            self._documents.put(name, kept := offered)
        return kept.nonce == nonce

    def key(self, run_id: str, node: str) -> NodeKey | None:
        offered = self._documents.get(_work(run_id, "keys", node), _OfferedKey)
        return offered.key if offered else None

    def save_stage(self, run_id: str, node: str, stage: Stage, result: StageResult) -> None:
        self._documents.put(_work(run_id, "stages", node, stage), result)

    def begin_stage(self, run_id: str, node: str, stage: Stage, result: StageResult) -> None:
        """What stands if the stage is never saved."""
        self._documents.first(_work(run_id, "stages", node, stage), result)

    def stage(self, run_id: str, node: str, stage: Stage) -> StageResult | None:
        return self._documents.get(_work(run_id, "stages", node, stage), StageResult)

    def stages(self, run_id: str) -> defaultdict[str, dict[Stage, StageResult]]:
        by_node = self._by_node(run_id, "stages", StageResult).items()
        return defaultdict(dict, {node: {Stage(name): ended[name] for name in ended} for node, ended in by_node})

    def _by_node[T: Model](self, run_id: str, folder: str, model: type[T]) -> defaultdict[str, dict[str, T]]:
        """By node, then by name, from one listing for the whole site."""
        found = defaultdict[str, dict[str, T]](dict)
        for path, document in self._documents.by_name(_work(run_id, folder, ""), model).items():
            node, name = path.split("/")
            found[node][name] = document
        return found

    def publish(self, run: Run, files: Mapping[str, Rendered | None]) -> None:
        """A file that is None is removed."""
        for folder in (run.run_id,) if self._would_hide_a_whole_run(run) else (run.run_id, "latest"):
            for name, file in files.items():
                key = f"reports/{run.site}/{folder}/{name}"
                if file:
                    self._store.put(key, file.data, file.content_type)
                else:
                    self._store.delete(key)

    def _would_hide_a_whole_run(self, run: Run) -> bool:
        if speaks_for_site(run):
            return False
        standing = self._standing(self._documents.get(_site_key(run.site), _Latest))
        return run.was_refused or (standing is not None and speaks_for_site(standing))

    def report(self, run: Run, kind: Kind) -> Report | None:
        return self._documents.get(f"reports/{run.site}/{run.run_id}/{kind}.json", Report)


def _site_key(site: str) -> str:
    return f"records/sites/{site.lower()}"


def _run_key(run_id: str) -> str:
    return f"records/runs/{run_id.translate(_COUNT_DOWN)}"


def _work(run_id: str, *path: str) -> str:
    return "/".join(("records/work", run_id, *path))
