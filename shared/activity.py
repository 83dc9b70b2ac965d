"""Every orchestrator and activity by name, with what it takes and gives. All of this ends up in history."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from shared.model import Model
from shared.options import Mode
from shared.run._phases import Pass
from shared.run.pace import Timing
from shared.run.record import Answer, Outcome, Run, Stage
from shared.run.state import CallOutcome, NodeState, Policy, StageResult
from shared.run.timeline import Work
from shared.run.waves import Wave
from shared.scripts.protocol import PageQuery
from shared.settings import Settings

ORCHESTRATION_VERSION = "2"
"""Raise it for any change to what an orchestrator yields, and keep the old path behind `context.version`."""

GATE_EVENT = "decision"
CANCEL_EVENT = "cancel"


@dataclass(frozen=True)
class Signature[In: Model, Out: Model]:
    name: str
    takes: type[In]
    gives: type[Out]


class Nothing(Model):
    pass


class RunRef(Model):
    run_id: str


class RunInput(RunRef):
    mode: Mode
    timing: Timing
    policy: Policy = Policy()
    max_failures: int | None = None

    @classmethod
    def of(cls, run: Run, settings: Settings) -> "RunInput":
        settings = settings.model_copy(update={"poll_seconds": run.options.transport.traits.poll_seconds(settings)})
        policy = Policy.model_validate(run.options, from_attributes=True)
        return cls(
            run_id=run.run_id,
            mode=run.mode,
            timing=Timing.of(settings),
            policy=policy.model_copy(update={"is_unattended": run.mandate is not None}),
            max_failures=run.options.max_failures,
        )


class StageInput(Model):
    run: RunInput
    stage: Stage
    nodes: tuple[int, ...]
    """Positions in the run's spec, which keep the payloads of a large site small."""
    then_read: bool = False
    """Only in version 1: read each node once more after applying, to judge its wave."""


class Tally(Model):
    failed: int = 0
    unrecorded: int = 0
    """Those of the failed for which not even that could be stored."""
    cancelled: bool = False


class Opened(Model):
    nodes: int = 0
    refusal: str | None = None


class Planned(Model):
    waves: tuple[Wave, ...] = ()
    """Empty if there is nothing to approve."""
    stale: bool = False


class Gate(RunRef):
    expires_at: datetime
    has_expired: bool = False


class Answered(Model):
    answer: Answer | None = None


class StageChange(RunRef):
    stage: Stage


class Ending(RunRef):
    outcome: Outcome | None = None
    """None if the nodes' states decide it."""
    error: str | None = None
    verified: bool = False
    """Every node whose facts could not stand has been read again."""


class StaleNodes(Model):
    nodes: tuple[int, ...] = ()
    ageing: tuple[int, ...] = ()
    """They would go stale while the others are read."""
    cancelled: bool = False


class Visit(RunRef):
    """One node in one stage."""

    node: int
    stage: Stage


class StartDelay(Model):
    stagger_seconds: float = 0


class Arrival(StartDelay):
    standing: NodeState


class Departure(Visit):
    result: StageResult


class WindowQuery(Visit):
    now: datetime


class Opening(Model):
    opens: datetime
    closes: datetime


class Hold(Visit):
    until: datetime
    pass_number: int
    instance_id: str


class CancelState(Model):
    cancelled: bool


class CallRef(Visit):
    nonce: str


class Call(CallRef):
    activity: Work
    issued_at: datetime
    waiting_for: str
    waiting_since: datetime
    pass_number: int = 0
    basis: str | None = None
    """For a change, the reading that it is worked out from."""
    disrupt_by: datetime | None = None
    page: PageQuery | None = None
    out_of_service: bool = False
    """The node is drained, so neither a cancel nor an absent vault may hold the call up."""
    had_password: bool = False
    work: Pass | None = None
    """What a pass holds. In version 1, `activity` says."""
    outcome_of: str | None = None
    known_reply: str | None = None
    follows_change: bool = False
    """It fetches what came of a change, so a cancel does not stop it."""
    for_hook: bool = False
    """The after-change hook is in it or waits for it, so neither a cancel nor an absent vault may hold it up."""
    outcome: Outcome | None = None
    """What that hook is told."""

    @property
    def outlasts_cancel(self) -> bool:
        return self.out_of_service or self.follows_change or self.for_hook


class CallState(StrEnum):
    PENDING = "pending"
    DONE = "done"
    UNKNOWN = "unknown"
    """No answer this time."""
    LOST = "lost"
    """The script has ended without a reply."""
    REFUSED = "refused"


class CallProgress(Model):
    state: CallState
    problem: str | None = None
    lasting: bool = False
    retry_after: float = 0
    pages: int = 0
    password_problem: str | None = None
    cancelled: bool = False


class Received(Visit):
    pages: tuple[str, ...]
    """The nonces of the calls that brought them. The first is the reply's own."""
    received_at: datetime
    password_problem: str | None = None
    has_acted: bool = False
    known_reply: tuple[str, ...] = ()
    """Its pages."""


class Copy(Visit):
    basis: str
    """The reading that says which files are missing."""
    since: datetime
    pass_number: int


class CopyState(StrEnum):
    DONE = "done"
    PARTIAL = "partial"
    BROKEN = "broken"
    """Worth resuming after a pause."""
    FAILED = "failed"
    CANCELLED = "cancelled"
    DENIED = "denied"
    """Another copy could lock the account."""
    SHUT_OUT = "shut_out"
    """The run's own calls would be refused too."""


class CopyProgress(Model):
    state: CopyState
    copied: int | None = None
    """Bytes on the node, if it has said."""
    problem: str | None = None


RUN_ORCHESTRATOR = "run_site"
VISIT_GROUP = Signature("visit_group", StageInput, Tally)
VISIT_NODE = Signature("visit_node", StageInput, Tally)

OPEN_RUN = Signature("open_run", RunRef, Opened)
WRITE_PLAN = Signature("write_plan", RunRef, Planned)
OPEN_GATE = Signature("open_gate", Gate, Answered)
READ_DECISION = Signature("read_decision", Gate, Answered)
ENTER_STAGE = Signature("enter_stage", StageChange, Nothing)
FIND_STALE = Signature("find_stale", RunRef, StaleNodes)
WRITE_REPORT = Signature("write_report", Ending, Nothing)

ARRIVE = Signature("arrive", Visit, Arrival)
DEPART = Signature("depart", Departure, Nothing)
FIND_WINDOW = Signature("find_window", WindowQuery, Opening)
NOTE_HOLD = Signature("note_hold", Hold, CancelState)
TAKE_TURN = Signature("take_turn", Visit, StartDelay)

START_CALL = Signature("start_call", Call, CallProgress)
POLL_CALL = Signature("poll_call", CallRef, CallProgress)
DISCARD_CALL = Signature("discard_call", CallRef, Nothing)
ASSESS = Signature("assess", Received, CallOutcome)
COPY_PACKAGE = Signature("copy_package", Copy, CopyProgress)
