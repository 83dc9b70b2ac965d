"""An index of where approved plans have allowed each secret to go, so that a call need not search the runs."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from threading import Lock

from shared.clients.records import Records
from shared.clients.store import Store
from shared.clients.store.documents import Documents, in_parallel
from shared.facts.node import Target
from shared.facts.secret_use import SecretUse
from shared.model import Model
from shared.options import Mode
from shared.plan.secret_uses import uses_approved_with
from shared.run.record import Answer, Run
from shared.run.store_errors import Damaged
from shared.spec.model import NodeSpec

_FOLDER = "records/secret-approvals"
_SEARCH = f"{_FOLDER}/search"
_RUNS_AT_A_TIME = 2000
_UNREADABLE = (LookupError, Damaged)
"""A record that is lost or damaged allows nothing, and must not hide what the others allow."""


class _Approval(Model):
    use: SecretUse
    run_id: str


class _Search(Model):
    """How far back the runs from before the index have been searched. A search that is cut short goes on from here."""

    after: str | None = None
    is_done: bool = False


class SecretApprovals:
    def __init__(self, store: Store, records: Records, are_needed: bool) -> None:
        self._documents, self._records, self._are_needed = Documents(store), records, are_needed
        self._searching, self._has_searched = Lock(), False

    def lacking(self, uses: Sequence[SecretUse]) -> tuple[SecretUse, ...]:
        """Returns the uses that no approved plan has allowed yet. A damaged record allows nothing."""
        if not (self._are_needed and uses):
            return ()
        self._search_earlier_runs()
        found = in_parallel(lambda use: self._documents.sound(_key(use), _Approval), uses)
        return tuple(use for use, approval in zip(uses, found, strict=True) if approval is None)

    def learn_from(self, run: Run) -> None:
        """Records the uses that the run's approval allows. An app that needs approvals may share this host's store.

        A schedule's standing approval does not count, because nobody reads the plans that it passes.
        """
        decision = self._records.decision(run.run_id) if run.mode is Mode.APPLY and not run.mandate else None
        if decision is None or decision.answer is not Answer.APPROVE or decision.plan_digest != run.plan_digest:
            return
        list(in_parallel(partial(self._note, run), self._records.definition(run.run_id).site.nodes))

    def _note(self, run: Run, spec: NodeSpec) -> None:
        with suppress(*_UNREADABLE):
            if planned := self._records.planned(run.run_id, spec.name):
                reading = self._records.reading(run.run_id, planned.reading_id)
                for use in uses_approved_with(reading.of(Target(spec=spec, options=run.options)), reading.items):
                    self._documents.put(_key(use), _Approval(use=use, run_id=run.run_id))

    def _search_earlier_runs(self) -> None:
        """Indexes the runs that are older than the index, once for each store. The gate indexes all later approvals."""
        with self._searching:
            while not self._has_searched:
                if (search := self._documents.sound(_SEARCH, _Search) or _Search()).is_done:
                    break
                runs = self._records.run_listing(_RUNS_AT_A_TIME, search.after)
                for run in runs.found.values():
                    with suppress(*_UNREADABLE):
                        self.learn_from(run)
                oldest = min((*runs.found, *runs.damaged), default=None)
                self._documents.put(_SEARCH, _Search(after=oldest, is_done=oldest is None))
            self._has_searched = True


def _key(use: SecretUse) -> str:
    terms = " ".join((use.purpose, use.secret, use.machine, use.address or "", *filter(None, [use.account])))
    return f"{_FOLDER}/{hashlib.sha256(terms.encode()).hexdigest()}"
