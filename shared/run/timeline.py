"""What a node was occupied with during a run and when, and how long a plan's work should take."""

from datetime import datetime
from enum import StrEnum

from shared.model import Model

KEY_CAME_FIRST = "the node sent its key, so that the next call can check the password"
CHECK_CAME_FIRST = "the node checked the password first, so that the next call can change only what differs"
"""These two say why a healthy node took one more call. Stored reports hold them, so their words stay as they are."""


class Work(StrEnum):
    """What a node was occupied with."""

    READ = "read"
    APPLY = "apply"
    DELIVER = "deliver"
    RESTART = "restart"
    BOOT = "boot"
    DRAIN = "drain"
    RESUME = "resume"
    HOLD = "hold"
    HOOK = "hook"


class Span(Model):
    """A stretch of a node's timeline: a call, or a wait for its boot or its maintenance window."""

    activity: Work
    started: datetime
    ended: datetime
    problem: str | None = None


class Forecast(Model):
    minutes: int
    """They count from the approval, without any wait for a maintenance window or for storage repair."""
    restarts: int
    """The most restarts that any one node takes."""
