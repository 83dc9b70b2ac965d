"""What is kept of each site for the fleet page. It can all be read again from the site's own records.

A row holds moments, never ages, so it stays true while nothing happens. `overview.py` brings in the clock.
"""

from datetime import datetime
from functools import partial
from typing import Self

from pydantic import AwareDatetime, Field

from shared.facts.site import Lifecycle
from shared.model import Model
from shared.options import Mode
from shared.report.judging.latest_run import Evidence, Weight
from shared.report.judging.verdict import verdict
from shared.report.model import Report
from shared.report.text import count, cut
from shared.report.wording.brief import causes, ending
from shared.run.record import CanDeploy, NodeItem, Outcome, Stage
from shared.schedule.schedules import Schedule

_clipped = partial(cut, mark="...")


class Summary(Model):
    """What the fleet page needs of a report, which can run to megabytes."""

    run_id: str
    lifecycle: Lifecycle | None = None
    verdict: str
    can_deploy: CanDeploy
    facts_at: AwareDatetime
    matches_whole: bool = False
    cause: str | None = None
    more_causes: int = 0
    has_plan: bool = False

    @classmethod
    def of(cls, report: Report) -> Self:
        judged, evidence = verdict(report), Evidence.of(report)
        first, *others = (causes(report) or [judged.headline]) if judged.can_deploy is not CanDeploy.YES else [""]
        return cls(
            run_id=report.run_id,
            # A cluster in service whose nodes are all out of reach must not pass for one that is still to be deployed.
            lifecycle=report.stands if any(node.items for node in report.nodes) else report.lifecycle,
            verdict=ending(report.model_copy(update={"can_deploy": judged.can_deploy}), report.outcome),
            can_deploy=judged.can_deploy,
            facts_at=evidence.facts_at,
            matches_whole=evidence.weight is Weight.WHOLE and report.outcome is Outcome.READY,
            cause=_clipped(first) or None,
            more_causes=len(others),
            has_plan=report.plan_digest is not None,
        )


class ScheduleSummary(Model):
    name: str
    next_due: AwareDatetime
    checked_at: AwareDatetime | None = None
    check_id: str | None = None
    drift: str | None = None
    problem: str | None = None
    """Why the last check was not started, or came to no verdict."""
    corrects_until: AwareDatetime | None = None
    not_correcting: str | None = None
    """Why a schedule that should correct leaves some drift, or all."""

    @classmethod
    def of(cls, schedule: Schedule) -> Self:
        check, correction = schedule.last_check, schedule.correction
        not_correcting = None
        if correction and correction.approval is None:
            not_correcting = correction.why_idle()
        elif correction and correction.given_up:
            not_correcting = f"It has given up on {_items(correction.given_up)}, which kept coming back."
        return cls(
            name=schedule.name,
            next_due=schedule.next_due,
            checked_at=check.at if check else None,
            check_id=check.run_id if check else None,
            drift=_items(schedule.drift or ()) if schedule.drifted else None,
            problem=_clipped(check.problem) if check and check.problem else None,
            corrects_until=correction.approval.expires_at if correction and correction.approval else None,
            not_correcting=not_correcting,
        )


class OpenRun(Model):
    """A run that has not ended."""

    run_id: str
    mode: Mode
    stage: Stage
    requested_by: str
    lifecycle: Lifecycle | None = None
    """Where the site stands, once the run has read it."""
    lease_until: AwareDatetime | None = None
    """None if the run has stalled."""
    answer_by: AwareDatetime | None = None
    """Set while the run waits for an approver."""
    approvers: tuple[str, ...] = ()
    held_until: AwareDatetime | None = None
    """Set while the run waits for its window."""


class Row(Model):
    site: str
    summary: Summary | None = None
    """That of the run which says how the site stands."""
    later_failure: str | None = None
    schedules: tuple[ScheduleSummary, ...] = ()
    open_runs: tuple[OpenRun, ...] = ()
    damage: tuple[str, ...] = ()
    etags: tuple[str | None, str | None] = (None, None)
    """Those of the site's index and its schedules, from before they were read."""

    @property
    def is_empty(self) -> bool:
        return not (self.summary or self.schedules or self.open_runs or self.damage)

    def may_have_stalled(self, now: datetime) -> bool:
        return any(run.lease_until and run.lease_until < now for run in self.open_runs)


class Rows(Model):
    by_site: dict[str, Row] = Field(description="By the site's name in lower case.")


def _items(items: tuple[NodeItem, ...]) -> str:
    if not items:
        return "a node that is not ready"
    node, step, item = items[0]
    return _clipped(f"{step} {item} on {node}") + (f" and {count(len(items) - 1, 'more item')}" if items[1:] else "")
