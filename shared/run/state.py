"""What orchestration history and the record store hold about a node. Its facts and items are stored apart."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Self

from pydantic import ConfigDict, field_validator

from shared._hooks import Hook
from shared.model import Model
from shared.run.record import Stage
from shared.run.timeline import Span
from shared.scripts.protocol import Status


class Policy(Model):
    """The options of a run that steer a node's loop."""

    no_restart: bool = False
    no_sbe_first: bool = False
    sbe_first: bool = False
    """Only version 1 goes by it."""
    window: str | None = None
    hooks: tuple[Hook, ...] = ()
    is_unattended: bool = False
    """Under a standing approval, which leaves some drift as it is."""

    @field_validator("hooks", mode="before")
    @classmethod
    def _without_their_text(cls, hooks: Iterable[Hook]) -> tuple[Hook, ...]:
        return tuple(hooks)


class Assessment(Model):
    """What a reading comes to."""

    reading: str
    """The nonce that it is stored under."""
    boot: str
    read_at: datetime | None = None
    """When the reply arrived. Version 1 did not note it."""
    acted: bool = False
    """The script that it comes from began a task."""
    matches: bool = False
    """No item is Change, Blocked or Skipped."""
    blocked: bool = False
    changes: bool = False
    disruptive: bool = False
    restart: bool = False
    """A system restart is due, and no guard forbids it."""
    may_restart: bool = False
    """One is due or a planned item can ask for one, and no guard forbids it."""
    may_undo: bool = False
    """The node has a network change that it is still to undo."""
    ports: str | None = None
    """The fingerprint of its ports' settings."""
    delivery: bool = False
    delivery_is_copied: bool = False
    """We copy the files to the node before the call that moves them in."""
    delivery_waits: bool = False
    """The package cannot come before the changes, because it needs them."""
    lacks_password: bool = False
    unapproved: str | None = None
    member: bool = False
    drained: bool = False
    repairing: str | None = None
    """What the cluster's storage is still busy with."""

    @property
    def has_work(self) -> bool:
        return self.changes or self.delivery or self.restart or self.drained


class CallOutcome(Model):
    """What came of a call."""

    verdict: Assessment | None = None
    """None if no reply came."""
    status: Status | None = None
    problem: str | None = None
    delivery_error: str | None = None
    restarting: bool = False
    """The script asked for a restart, and Windows accepted or the script was cut short there."""
    refused: bool = False
    """Nothing was sent: we could not get through, or the run was cancelled first."""
    lasting: bool = False
    """We have been refused for good, before the script was sent or after."""
    cancelled: bool = False


class NodeState(Model):
    """How a stage left a node."""

    # Version 1 hands more from stage to stage.
    model_config = ConfigDict(extra="allow")

    verdict: Assessment | None = None
    """Of the last reading. None until the node has been read."""
    needs_read: bool = True
    """The node may have changed since that reading."""
    passes: int = 0
    restarts: int = 0
    was_drained: bool = False
    was_touched: bool = False
    """A hook or a change has begun on it, or may have."""
    delivery_error: str | None = None
    hook_error: str | None = None
    """Why the after-change hook failed, or has not run although it was due."""
    cancelled: bool = False
    drifted: bool = False
    shut_out: bool = False
    """We were refused for good. Asking again could lock an account."""
    error: str | None = None
    first_reply: tuple[str, ...] = ()
    """Its pages. Later replies need not repeat what it holds."""

    def is_stale(self, oldest: datetime) -> bool:
        """Whether the node must be read again before the report. One that the plan could not read has failed."""
        if (facts := self.verdict) is None or self.shut_out:
            return False
        return self.needs_read or facts.may_undo or facts.read_at is None or facts.read_at < oldest

    @property
    def is_out_of_service(self) -> bool:
        """We have drained it, or may have, and have not seen it resumed."""
        return self.was_drained and (self.needs_read or (self.verdict is not None and self.verdict.drained))

    def failing(self, error: str | None) -> Self:
        """The first error is the cause, so it stands."""
        return self.model_copy(update={"error": self.error or error or "An error without a message"})


class StageResult(Model):
    standing: NodeState
    timeline: tuple[Span, ...] = ()


def last_standing(stages: Mapping[Stage, StageResult]) -> NodeState:
    return next((stages[stage].standing for stage in reversed(Stage) if stage in stages), NodeState())


def has_failed(standing: NodeState, policy: Policy) -> bool:
    """Whether the node counts against a rollout. A restart that the run was told to leave does not."""
    facts = standing.verdict
    if standing.error or standing.hook_error or standing.needs_read or facts is None:
        return True
    if policy.is_unattended:
        return facts.changes or facts.delivery
    if facts.restart and policy.no_restart:
        return facts.blocked or facts.changes or facts.delivery
    return facts.restart or not facts.matches
