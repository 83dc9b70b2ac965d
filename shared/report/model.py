"""The one model behind every format of plan and report. A plan is a report whose outcome is `planned`."""

from collections.abc import Iterable
from datetime import datetime
from enum import StrEnum
from typing import Literal

from pydantic import Field, JsonValue

from shared.facts.cables import CableState
from shared.facts.restarts import Restart
from shared.facts.site import Joining, Lifecycle
from shared.items import Item
from shared.model import Model
from shared.options import Mode, RunOptions
from shared.options.hooks import Hook
from shared.run.call_records import CallRecord
from shared.run.record import Cancellation, CanDeploy, Decision, Outcome, Person, StandingApproval
from shared.run.timeline import Forecast, Span, Work
from shared.spec.model import Acceptance, SwitchPort

_FOR_SUPPORT = "For `rackready support`. Its keys can change in any release."
NOT_READ, NOT_VERIFIED = (f"The run ended before this node was {what}" for what in ("read", "verified"))
"""The error of a node that has done nothing wrong, but cannot be called ready."""
PARAMETER_FILE = "report.parameters.json"


class ChangeResult(StrEnum):
    """What became of a planned change. The most urgent comes first."""

    FAILED = "failed"
    UNKNOWN = "unknown"
    """It was sent, and no reply or no read has shown what it did."""
    NOT_IN_EFFECT = "not_in_effect"
    """It was made, but the last read does not show it: it waits for a restart, or was undone."""
    NOT_TRIED = "not_tried"
    DONE = "done"
    NOT_NEEDED = "not_needed"
    """The node came to match without it."""


class ChangeReport(Model):
    step: str
    id: str
    result: ChangeResult
    error: str | None = None


class Observed(Model):
    """What the deployment's parameter file needs, and only the node knows."""

    address: str | None = None
    """The address of the management port."""
    luns: dict[str, str] = Field(default_factory=dict)
    """The disk's unique ID for each LUN, as the master file names it."""
    port_names: dict[str, str] = Field(default_factory=dict, exclude_if=lambda names: not names)
    """What Windows calls each port that lacks the master file's name, by that name in lower case."""


class HookResult(Model):
    hook: Hook
    result: ChangeResult
    """A hook is only ever done, failed or unknown."""
    error: str | None = None
    output: str = ""
    """The last part of what the hook printed."""


class Difference(Model):
    what: str
    before: str
    now: str
    under_changes: bool = False
    """A step that can set it has changed the node in this run, so the tables leave it to the list of changes."""


class Since(Model):
    """A node's last read in an earlier run of the whole site, and what differs from it."""

    run_id: str
    at: datetime
    differences: tuple[Difference, ...] = ()


class CableReport(Model):
    port: str
    mac: str
    slot: str | None = None
    heard: SwitchPort | None = Field(default=None, description="Where LLDP shows the cable to end.")
    wanted: SwitchPort | None = Field(
        default=None, description="The file's switch port or, for a wrong cable without one, the other nodes' switch."
    )
    state: CableState
    note: str = Field(default="", description="The work that puts a wrong cable right, or why nothing is known.")


class NodeReport(Model):
    name: str
    ready: bool
    error: str | None = None
    passes: int = 0
    restarts: int = 0
    """The new boots that the run saw from its first change on, whatever caused them."""
    restart_unconfirmed: bool = False
    """The node may have restarted since its last read, so the count may be low and no restart is listed as due."""
    restart_required: tuple[Restart, ...] = ()
    drifted: bool = False
    """The node came to need something that nobody had approved."""
    never_touched: bool = False
    """The node had approved work, but the rollout halted before its turn."""
    cluster_member: bool = False
    joining: Joining | None = None
    """How the node is to get into the running cluster, if it is not a member of it."""
    left_paused: bool = False
    after_hook_is_missing: bool = False
    """The hook was due, but failed or is not known to have run, so the node may still be out of service."""
    planned: tuple[Item, ...] = ()
    """The first comparison. Empty if the node could not be read."""
    items: tuple[Item, ...] = ()
    """The last comparison."""
    ahead_of_window: tuple[tuple[str, str], ...] | None = None
    """In a plan with a maintenance window, the step and ID of each change that does not wait for it."""
    changes: tuple[ChangeReport, ...] = ()
    """Once the plan is approved, what became of each change. An earlier release's report has none."""
    accepted: tuple[Acceptance, ...] = ()
    """The kinds of finding that the file accepts on this node, whether or not it has them."""
    hooks: tuple[HookResult, ...] = ()
    timeline: tuple[Span, ...] = ()
    arc_id: str | None = None
    serial_number: str | None = None
    """The serial number and the OS build are as the node reported them."""
    os_build: int | None = None
    calls: tuple[CallRecord, ...] = ()
    spec: dict[str, JsonValue] = Field(default_factory=dict, description=_FOR_SUPPORT)
    facts: dict[str, JsonValue] = Field(default_factory=dict, description=_FOR_SUPPORT)
    """The facts that the last comparison used."""
    observed: Observed | None = None
    cabling: tuple[CableReport, ...] = ()
    """Where each port's cable ends, as the plan's read heard it, and where it should."""
    since: Since | None = None
    """None if the node was not read, or has no earlier read to be compared with."""

    @property
    def ever_planned(self) -> Iterable[Item]:
        """The plan's work, and any that showed only in a later read."""
        return {item.key: item for item in (*self.items, *self.planned) if item.is_planned}.values()

    def result_of(self, item: Item) -> ChangeResult | None:
        key = item.key
        return next((change.result for change in self.changes if (change.step, change.id) == key), None)


class PackageReport(Model):
    name: str
    sha256: str
    version: str | None = None
    warnings: tuple[str, ...] = ()


class Doubt(Model):
    """One reason why a site whose nodes all match is not known to be ready."""

    subject: str
    """A few words, or a key of the master file."""
    detail: str
    next_step: str


class Join(Model):
    way: Joining
    nodes: tuple[str, ...] = Field(description="One node, or the pair by which a rack-aware cluster grows.")
    run_on: str
    run_as: str | None = Field(default=None, description="The deployment user, if the file names one.")
    command: str


class Report(Model):
    format_version: Literal[1] = 1
    label: str | None = None
    """Where the run was made, from the setting RACKREADY_LABEL. Every format shows it first."""
    run_id: str
    site: str
    mode: Mode
    outcome: Outcome
    lifecycle: Lifecycle | None = None
    """Where the site stands. None if no node could show it, or in an earlier release's report."""
    can_deploy: CanDeploy | None = None
    """The answer to the question that `lifecycle` decides. None only in an earlier release's report."""
    doubts: tuple[Doubt, ...] = ()
    """If the whole site matches the file and the answer is still not known, this lists why."""
    not_checked: tuple[str, ...] = ()
    """If the answer is yes, this lists what Microsoft's validation will check and this run could not."""
    exit_code: int
    error: str | None = None
    """What stopped the run as a whole."""
    held_by: str | None = None
    """The run whose lock this one was refused for."""
    notes: tuple[str, ...] = ()
    plan_digest: str | None = None
    saved_plan: str | None = None
    """The ID of the plan that an apply started from."""
    options: RunOptions = RunOptions()
    hooks: dict[Hook, str] = Field(default_factory=dict)
    """The SHA-256 of each hook. The hooks' text is among the options."""
    package: PackageReport | None = None
    requested_by: Person
    requested_at: datetime
    written_at: datetime
    decision: Decision | None = None
    cancellation: Cancellation | None = None
    """Who cancelled the run, and when."""
    standing_approval: StandingApproval | None = None
    """The approval of the schedule that started the run, if one did."""
    restart_required: tuple[Restart, ...] = ()
    expected: Forecast | None = None
    """How long the work should take. Only a plan that has work says so."""
    rackready_version: str | None = None
    settings: dict[str, JsonValue] = Field(default_factory=dict, description=_FOR_SUPPORT)
    template: str | None = None
    """Microsoft's deployment template, if the run left a parameter file for it."""
    joins: tuple[Join, ...] = ()
    """Once every node is ready, the commands that add or repair nodes, in the order in which to run them."""
    nodes: tuple[NodeReport, ...] = ()

    @property
    def stands(self) -> Lifecycle:
        """Where the site stands, as far as any release's report can say."""
        has_member = any(node.cluster_member for node in self.nodes)
        return self.lifecycle or (Lifecycle.IN_SERVICE if has_member else Lifecycle.TO_BE_DEPLOYED)

    def facts_at(self, *nodes: NodeReport) -> datetime:
        """When the run last dealt with one of these. Waiting at the gate, or for a window, makes no facts newer."""
        ends = (span.ended for node in nodes for span in node.timeline if span.activity is not Work.HOLD)
        return max(ends, default=self.requested_at)

    @property
    def was_refused(self) -> bool:
        """Whether the run never began. A plan that an approver rejected has the same outcome, but no error."""
        return self.outcome is Outcome.REJECTED and self.error is not None
