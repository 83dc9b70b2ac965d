"""What a run stores as it works: its decision, its calls and their replies, and how far each node has got."""

import re
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import Any

from shared.clients.records.keys import work_key
from shared.clients.records.runs import Runs
from shared.clients.store.documents import Listing, attempt
from shared.facts.site import SiteState
from shared.facts.subscription import OpenQuestion, Subscription
from shared.model import Model
from shared.run.call_records import CallRecord
from shared.run.hindsight import Hindsight
from shared.run.reading import Reading
from shared.run.record import Cancellation, Decision, LastChange, NodeProgress, RunStatus, Stage
from shared.run.sent import SentChange
from shared.run.state import Assessment, NodeState, StageResult
from shared.run.store_errors import Damaged, Unreadable
from shared.scripts.framing import Page
from shared.scripts.sealing import NodeKey

_NODE = re.compile(r"[A-Za-z0-9][\w.-]*")
_NODE_AND_NONCE = re.compile(rf"{_NODE.pattern}/[\w-]+")
_NODE_AND_STAGE = re.compile(rf"{_NODE.pattern}/({'|'.join(Stage)})")


class _OfferedKey(Model):
    key: NodeKey
    nonce: str


class _Count(Model):
    count: int = 0


class _Progress(NodeProgress):
    instance_id: str | None = None


type ByNode[T] = defaultdict[str, dict[str, T | Unreadable]]
"""Records by node name, and then by the record's own name."""


class WorkRecords(Runs):
    def status(self, run_id: str) -> RunStatus | None:
        if (run := self.run(run_id)) is None:
            return None
        progress = self._progress(run_id)
        nodes = tuple(NodeProgress.model_validate(node.model_dump()) for node in progress.found.values())
        run = run.model_copy(update={"notes": (*run.notes, *(each.problem for each in progress.damaged.values()))})
        return RunStatus(**dict(run), cancel_requested=self.is_cancelled(run_id), nodes=nodes)

    def decide(self, run_id: str, decision: Decision) -> Decision:
        """Stores the decision unless the run has one already. Returns whichever was stored first."""
        return self._documents.put_if_absent(work_key(run_id, "decision"), decision)

    def decision(self, run_id: str) -> Decision | None:
        return self._documents.get(work_key(run_id, "decision"), Decision)

    def has_asked(self, run_id: str) -> bool:
        return self._store.get(work_key(run_id, "asked")) is not None

    def note_asked(self, run_id: str) -> None:
        self._store.put(work_key(run_id, "asked"), b"{}")

    def request_cancel(self, run_id: str, cancellation: Cancellation | None = None) -> None:
        """The first request stands. Even one that is damaged stops the run."""
        with suppress(Damaged):
            self._documents.put_if_absent(work_key(run_id, "cancel"), cancellation or Cancellation())

    def cancellation(self, run_id: str) -> Cancellation | None:
        return self._documents.get(work_key(run_id, "cancel"), Cancellation)

    def is_cancelled(self, run_id: str) -> bool:
        return self._store.get(work_key(run_id, "cancel")) is not None

    def resumptions(self, run_id: str) -> int:
        return (self._documents.get(work_key(run_id, "resumptions"), _Count) or _Count()).count

    def note_resumption(self, run_id: str) -> int:
        """Counts a resumption. If two hosts resume a run at once, the one that gets the higher count keeps it."""
        key = work_key(run_id, "resumptions")
        return self._documents.update(key, _Count, lambda known: _Count(count=known.count + 1), default=_Count()).count

    def progress(self, run_id: str, node: str) -> NodeProgress | None:
        return self._documents.get(work_key(run_id, "progress", node), NodeProgress)

    def set_progress(self, run_id: str, progress: NodeProgress, instance_id: str | None = None) -> None:
        self._documents.put(
            work_key(run_id, "progress", progress.name), _Progress(**dict(progress), instance_id=instance_id)
        )

    def held_instances(self, run_id: str) -> list[str]:
        """The IDs of the node orchestrations that sleep until a maintenance window, which a cancel must wake."""
        return [node.instance_id for node in self._progress(run_id).found.values() if node.instance_id]

    def _progress(self, run_id: str) -> Listing[_Progress]:
        return self._documents.listing(work_key(run_id, "progress", ""), _Progress, _NODE, lambda node: node.name)

    def note_call(self, run_id: str, node: str, call: CallRecord) -> bool:
        """Returns False if an earlier try at sending the same call has been recorded already."""
        return self._documents.put_if_absent(work_key(run_id, "calls", node, call.id), call) is call

    def add_to_call(self, run_id: str, node: str, nonce: str, **fields: Any) -> None:
        with suppress(LookupError, Damaged):  # Older releases stored no record, and the report names a damaged one.
            key = work_key(run_id, "calls", node, nonce)
            self._documents.update(key, CallRecord, lambda call: call.model_copy(update=fields))

    def forget_call(self, run_id: str, node: str, nonce: str) -> None:
        self._store.delete(work_key(run_id, "calls", node, nonce))

    def calls(self, run_id: str) -> ByNode[CallRecord]:
        return self._by_node(run_id, "calls", CallRecord, _NODE_AND_NONCE)

    def note_sent(self, run_id: str, node: str, change: SentChange) -> bool:
        """Returns False if an earlier try at sending the same call has been recorded already."""
        # Every change outdates the site's saved plans, and does so before it can reach its node.
        site = self.definition(run_id).run.site
        self._documents.put(_last_change_key(site), LastChange(run_id=run_id, at=datetime.now(UTC)))
        return self._documents.put_if_absent(work_key(run_id, "sent", node, change.nonce), change) is change

    def forget_sent(self, run_id: str, node: str, nonce: str) -> None:
        self._store.delete(work_key(run_id, "sent", node, nonce))

    def note_asked_after(self, run_id: str, node: str, nonce: str, by: str) -> None:
        def asked(change: SentChange) -> SentChange:
            return change.model_copy(update={"asked_after_by": tuple(sorted({*change.asked_after_by, by}))})

        with suppress(LookupError, Damaged):  # Older releases stored no record, and the report names a damaged one.
            self._documents.update(work_key(run_id, "sent", node, nonce), SentChange, asked)

    def sent(self, run_id: str) -> ByNode[SentChange]:
        return self._by_node(run_id, "sent", SentChange, _NODE_AND_NONCE)

    def last_change(self, site: str) -> LastChange | None:
        return self._documents.get(_last_change_key(site), LastChange)

    def save_page(self, run_id: str, nonce: str, page: Page) -> None:
        self._documents.put(work_key(run_id, "pages", nonce), page)

    def page(self, run_id: str, nonce: str) -> Page:
        return self._documents.require(work_key(run_id, "pages", nonce), Page)

    def save_reading(self, run_id: str, nonce: str, reading: Reading) -> None:
        # Never overwritten: an approved reading must not change if a newer release runs the activity again.
        self._documents.put_if_absent(work_key(run_id, "readings", nonce), reading)

    def reading(self, run_id: str, nonce: str) -> Reading:
        return self._documents.require(work_key(run_id, "readings", nonce), Reading)

    def find_reading(self, run_id: str, nonce: str) -> Reading | None:
        return self._documents.get(work_key(run_id, "readings", nonce), Reading)

    def keep_key(self, run_id: str, node: str, key: NodeKey, nonce: str) -> bool:
        """Stores the node's key, and says whether this call was the first to bring it. A node can make a new key."""
        name, offered = work_key(run_id, "keys", node), _OfferedKey(key=key, nonce=nonce)
        kept = self._documents.put_if_absent(name, offered)
        if kept.key != key:
            self._documents.put(name, kept := offered)
        return kept.nonce == nonce

    def key(self, run_id: str, node: str) -> NodeKey | None:
        offered = self._documents.get(work_key(run_id, "keys", node), _OfferedKey)
        return offered.key if offered else None

    def copy_for_next_call(self, plan_id: str, run_id: str, node: str, state: NodeState) -> None:
        """Copies from a saved plan the node's key, and the reply that its later replies may refer to."""
        for page in state.first_reply:
            self.save_page(run_id, page, self.page(plan_id, page))
        if key := self._store.get(work_key(plan_id, "keys", node)):
            self._store.put(work_key(run_id, "keys", node), key.data)

    def site_state(self, run_id: str) -> SiteState | None:
        """A damaged one gives way to one that keeps the pools, since every call needs it, a member's resume too."""
        try:
            return self._documents.get(key := work_key(run_id, "site"), SiteState)
        except Damaged as damage:
            self.add_note(run_id, str(damage))
            self._documents.mend(key, SiteState, partial(SiteState, pool_kept_because=str(damage)))
            return self._documents.get(key, SiteState)

    def keep_site_state(self, run_id: str, state: SiteState) -> SiteState:
        """Stores the state unless the run has one already. Returns whichever was stored first."""
        return self.site_state(run_id) or self._documents.put_if_absent(work_key(run_id, "site"), state)

    def update_site_state(self, run_id: str, change: Callable[[SiteState], SiteState]) -> None:
        self._documents.update(work_key(run_id, "site"), SiteState, change, default=SiteState())

    def save_subscription(self, run_id: str, found: Subscription) -> None:
        self._documents.put(work_key(run_id, "subscription"), found)

    def subscription(self, run_id: str) -> Subscription:
        """A damaged record counts as a question that Azure left open, and as too old to keep."""
        try:
            return self._documents.get(work_key(run_id, "subscription"), Subscription) or Subscription()
        except Damaged as damage:
            question = OpenQuestion(subject="the subscription", cause=str(damage), fix="Run again.")
            return Subscription(open_questions=(question,))

    def hindsight(self, run_id: str) -> Hindsight:
        return self._documents.get(work_key(run_id, "hindsight"), Hindsight) or Hindsight()

    def add_hindsight(self, run_id: str, later: Hindsight) -> Hindsight:
        key = work_key(run_id, "hindsight")
        return self._documents.mend_and_update(key, lambda known: known.adding(later), default=Hindsight())

    def revise_plan(self, run_id: str, node: str, nonce: str, reading: Reading, result: StageResult) -> None:
        """Revises a node's plan for what the rest of its site showed. Call it only before the plan is published."""
        self._documents.put(work_key(run_id, "readings", nonce), reading)
        self._documents.put(work_key(run_id, "stages", node, Stage.PLAN), result)

    def save_stage(self, run_id: str, node: str, stage: Stage, result: StageResult) -> None:
        # An activity that is delivered again, late, must not undo `revise_plan`.
        is_late = stage is Stage.PLAN and self.site_state(run_id) is not None
        (self._documents.put_if_absent if is_late else self._documents.put)(
            work_key(run_id, "stages", node, stage), result
        )

    def begin_stage(self, run_id: str, node: str, stage: Stage, result: StageResult) -> StageResult:
        """Stores the result that counts if the stage never ends. If the stage has a result already, returns that."""
        return self._documents.put_if_absent(work_key(run_id, "stages", node, stage), result)

    def note_midway(self, run_id: str, node: str, result: StageResult) -> None:
        """Stores a node's progress. An activity that is delivered again, late, cannot undo it or reopen the stage."""

        def change(stored: StageResult) -> StageResult:
            if stored.midway is None or result.midway is None:
                return stored
            is_late = len(result.timeline) < len(stored.timeline) or result.midway.hook_round < stored.midway.hook_round
            return stored if is_late else result

        with suppress(Damaged):  # The record is written again when the stage ends.
            self._documents.update(work_key(run_id, "stages", node, Stage.APPLY), StageResult, change)

    def stage(self, run_id: str, node: str, stage: Stage) -> StageResult | None:
        found = attempt(self._documents.get, work_key(run_id, "stages", node, stage), StageResult)
        return stage_result(found) if found else None

    def planned(self, run_id: str, node: str) -> Assessment | None:
        result = self.stage(run_id, node, Stage.PLAN)
        return result.state.assessment if result else None

    def stages(self, run_id: str) -> defaultdict[str, dict[Stage, StageResult]]:
        stages = defaultdict[str, dict[Stage, StageResult]](dict)
        for node, ended in self.stage_records(run_id).items():
            stages[node] = {Stage(name): stage_result(found) for name, found in ended.items()}
        return stages

    def stage_records(self, run_id: str) -> ByNode[StageResult]:
        return self._by_node(run_id, "stages", StageResult, _NODE_AND_STAGE)

    def _by_node[T: Model](self, run_id: str, folder: str, model: type[T], names: re.Pattern[str]) -> ByNode[T]:
        """Reads one folder of the run's records for all nodes, with a single listing."""
        listing = self._documents.listing(work_key(run_id, folder, ""), model, names)
        found: ByNode[T] = defaultdict(dict)
        for path, document in (listing.found | listing.damaged).items():
            node, name = path.split("/")
            found[node][name] = document
        return found


def stage_result(record: StageResult | Unreadable) -> StageResult:
    """A damaged record counts as a stage that failed, since nothing shows that it went well."""
    if isinstance(record, StageResult):
        return record
    return StageResult(state=NodeState(error=record.problem, needs_read=True))


def _last_change_key(site: str) -> str:
    return f"records/last-changes/{site.lower()}"
