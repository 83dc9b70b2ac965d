"""Which run says how a site stands: of those that say the most, the one whose facts are newest."""

from datetime import datetime
from enum import IntEnum
from typing import Self

from shared.model import Model
from shared.options import Mode
from shared.report.judging.endings import was_applied
from shared.report.judging.verdict import limits
from shared.report.model import Report
from shared.run.record import Outcome, Run


class Weight(IntEnum):
    """How much a run says of its site. However new a run is, it never replaces one that says more."""

    NOTHING = 0
    """It has not ended, was refused, or was cancelled before it read a node."""
    PLAN = 1
    PART = 2
    WHOLE = 3


class Evidence(Model):
    run_id: str
    weight: Weight
    facts_at: datetime
    has_failed: bool = False

    @classmethod
    def begun(cls, run: Run) -> Self:
        return cls(run_id=run.run_id, weight=Weight.NOTHING, facts_at=run.requested_at)

    @classmethod
    def of(cls, report: Report) -> Self:
        facts_at, has_failed = report.facts_at(*report.nodes), report.outcome is Outcome.NOT_READY
        return cls(run_id=report.run_id, weight=_weight(report), facts_at=facts_at, has_failed=has_failed)


class Standing(Model):
    """Evidence can be added in any order, and any number of times, with the same result."""

    best: Evidence
    last_failure: Evidence | None = None

    def given(self, evidence: Evidence) -> Self:
        best = max(self.best, evidence, key=lambda each: (each.weight, *_age(each)))
        failures = [each for each in (self.best, self.last_failure, evidence) if each and each.has_failed]
        return type(self)(best=best, last_failure=max(failures, key=_age, default=None))

    @property
    def later_failure(self) -> str | None:
        """A run that says too little to stand, but whose newer facts cast doubt on the one that does."""
        failure = self.last_failure
        return failure.run_id if failure and _age(failure) > _age(self.best) else None

    def outlasts(self, finished_at: datetime) -> bool:
        """Whether no run that had ended by then can change this."""
        return self.best.weight is Weight.WHOLE and finished_at < self.best.facts_at


def _age(evidence: Evidence) -> tuple[datetime, str]:
    return evidence.facts_at, evidence.run_id


def _weight(report: Report) -> Weight:
    was_cut_short = report.outcome is Outcome.CANCELLED and not was_applied(report)
    were_read = [bool(node.items) for node in report.nodes]
    if report.was_refused or (was_cut_short and not any(were_read)):
        return Weight.NOTHING
    if report.mode is Mode.PLAN:
        return Weight.PLAN
    return Weight.PART if limits(report.options) or (was_cut_short and not all(were_read)) else Weight.WHOLE
