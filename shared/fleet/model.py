"""The fleet at one moment. This is the page's JSON, in storage and from the API, so it only ever gains fields."""

from datetime import datetime
from enum import StrEnum
from typing import Literal

from pydantic import Field

from shared.facts.site import Lifecycle
from shared.model import Model
from shared.report.judging.verdict import WORST_FIRST, Tone
from shared.report.text import age, count
from shared.run.record import CanDeploy

_GROUPS = {Tone.BAD: "in trouble", Tone.WARNING: "to look at", Tone.PLAIN: "without a verdict", Tone.GOOD: "in order"}


class AlertKind(StrEnum):
    """The most urgent comes first."""

    DAMAGED = "damaged"
    STALLED = "stalled"
    LATER_FAILURE = "later_failure"
    DRIFT = "drift"
    WAITING = "waiting"
    OVERDUE = "overdue"
    STOPPED = "stopped"
    OLD = "old"
    RUNNING = "running"

    @property
    def tone(self) -> Tone:
        if self in (AlertKind.DAMAGED, AlertKind.STALLED, AlertKind.LATER_FAILURE, AlertKind.DRIFT):
            return Tone.BAD
        return Tone.PLAIN if self is AlertKind.RUNNING else Tone.WARNING


class Alert(Model):
    """Something about a site that its verdict does not say."""

    kind: AlertKind
    text: str
    run_id: str | None = None
    link: str | None = Field(default=None, description="That run's report or, if it has not ended, its plan.")


class FleetSite(Model):
    site: str
    tone: Tone = Field(description="The worst of the verdict and the alerts.")
    lifecycle: Lifecycle | None = None
    verdict: str = Field(description="The words that `rackready runs` has for the run, such as `not ready`.")
    can_deploy: CanDeploy | None = None
    run_id: str | None = Field(default=None, description="The run that says how the site stands.")
    facts_at: datetime | None = Field(default=None, description="When that run last dealt with a node.")
    cause: str | None = Field(default=None, description="The most urgent reason why `can_deploy` is not `yes`.")
    more_causes: int = 0
    alerts: tuple[Alert, ...] = ()
    next_check: datetime | None = Field(default=None, description="None if the site has no schedule.")
    report: str | None = Field(default=None, description="Like every link, it is relative to this document.")
    plan: str | None = None

    def stage(self) -> str:
        return (self.lifecycle or "not known").replace("_", " ")

    def causes(self) -> str:
        more = f" And {count(self.more_causes, 'more cause')}." if self.more_causes else ""
        return f"{self.cause.rstrip('.')}.{more}" if self.cause else ""

    def age_at(self, now: datetime) -> str:
        return age(now - self.facts_at) if self.facts_at else ""


class Fleet(Model):
    format_version: Literal[1] = 1
    label: str | None = None
    as_of: datetime
    sites: tuple[FleetSite, ...] = Field(description="The worst comes first.")

    def tally(self) -> list[tuple[Tone, str, int]]:
        return [(tone, _GROUPS[tone], sum(site.tone == tone for site in self.sites)) for tone in WORST_FIRST]
