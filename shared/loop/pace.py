"""How often to ask: soon enough to waste little of the user's time, seldom enough for ARM and for history."""

from collections.abc import Iterator
from enum import Enum
from itertools import chain, repeat

from shared.model import Model
from shared.settings import Settings

# ARM's token buckets hold 200 requests or more, so this many nodes can start together.
_BURST_NODES = 50


class Timing(Model):
    """These settings travel with the run, because an orchestrator that read them could not replay after a change."""

    poll_seconds: float
    call_deadline_seconds: float
    restart_settle_seconds: float
    restart_timeout_seconds: float
    repair_timeout_seconds: float
    approval_timeout_seconds: float
    usual_call_seconds: float

    @classmethod
    def of(cls, settings: Settings) -> "Timing":
        return cls.model_validate(settings, from_attributes=True)


class Pace(Enum):
    """The pauses between tries, in poll intervals. The last one is repeated."""

    POLLS = (3, *repeat(1, 15), 2, 4, 8, 16)
    """Polls are steady during the time in which a call usually ends, from one minute to six, and then slow down."""
    STARTS = (3, 4, 8, 16)
    """Tries at a call that did not get through, for example to a disconnected node."""
    PROBES = (2, 4, 8, 16)
    """The reads that watch for a boot or a repair. Each such read is a whole call."""
    FIRST_PROBE_POLLS = (*repeat(3, 12), 9)
    """The first probe is nearly always the one that is answered, so it is watched more closely, for a while."""
    PROBE_POLLS = (3, 5)
    """A probe waits for a boot too, so its result is no likelier at one time than at another."""

    def delays(self, poll_seconds: float) -> Iterator[float]:
        return (poll_seconds * factor for factor in chain(self.value, repeat(self.value[-1])))


def least_poll_seconds(fleet_size: int, calls_per_second: float) -> float:
    """Starting a call takes two reads, and polling is given as many again."""
    return 0 if fleet_size <= _BURST_NODES else fleet_size / (2 * calls_per_second)


def stagger_seconds(fleet_size: int, calls_per_second: float, place: float) -> float:
    """When a node starts its stage, if `place` is where it falls among all nodes, from 0 to 1."""
    return place * max(0, fleet_size - _BURST_NODES) / calls_per_second
