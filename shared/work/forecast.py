"""How long an approved plan will take if nothing goes wrong, and what it does before its window opens."""

from collections.abc import Iterator, Mapping, Sequence

from shared.items import Action, Item
from shared.loop.next_phase import Conditions, choose_work, next_phase
from shared.loop.phases import (
    Applying,
    Booting,
    Copied,
    Copying,
    Draining,
    Finished,
    Holding,
    Pass,
    Phase,
    Replied,
    Result,
    Resuming,
)
from shared.loop.progress import Progress
from shared.loop.waves import Wave, plan_waves
from shared.options import RunOptions
from shared.options.hooks import Hook
from shared.plan.requests import changes_and_deliveries
from shared.run.state import Assessment, Policy
from shared.run.timeline import Forecast
from shared.steps import drivers

_CALL_MINUTES = 5
_RESTART_MINUTES = 10
_DOWNLOAD_MINUTES = 5
_MINUTES = {Booting: _RESTART_MINUTES + _CALL_MINUTES, Copying: 0}


type Compared = Mapping[int, tuple[Assessment, Sequence[Item]]]
"""The assessment and the items of each node that was read, by its place in the file."""


def site_forecast(nodes: Compared, options: RunOptions) -> Forecast | None:
    """A wave takes as long as its slowest node."""
    policy = Policy.model_validate(options, from_attributes=True)
    waves = [[node_forecast(*nodes[index], policy) for index in wave.nodes] for wave in _waves(nodes, options)]
    minutes = sum(max(node.minutes for node in wave) for wave in waves)
    return Forecast(minutes=minutes, restarts=max(node.restarts for wave in waves for node in wave)) if waves else None


def node_forecast(found: Assessment, items: Sequence[Item], policy: Policy) -> Forecast:
    phases = list(_WellBehavedNode(found, items).run(Conditions(policy)))
    minutes = found.delivery * _DOWNLOAD_MINUTES + (Hook.AFTER in policy.hooks) * _CALL_MINUTES
    minutes += sum(_MINUTES.get(type(phase), _CALL_MINUTES) for phase in phases)
    return Forecast(minutes=minutes, restarts=sum(isinstance(phase, Booting) for phase in phases))


def ahead_of_window(nodes: Compared, options: RunOptions) -> dict[int, list[Item]]:
    """The changes that are made while the window is closed. A node that waits for it holds up every later wave."""
    policy = Policy.model_validate(options, from_attributes=True)
    made: dict[int, list[Item]] = {}
    for wave in _waves(nodes, options):
        is_held = False
        for index in wave.nodes:
            node = _WellBehavedNode(*nodes[index])
            is_held |= Holding() in node.run(Conditions(policy, window_is_open=False))
            made[index] = node.made
        if is_held:
            break
    return made


def _waves(nodes: Compared, options: RunOptions) -> Sequence[Wave]:
    return plan_waves({index: found for index, (found, _) in nodes.items()}, options.batch_size)


class _WellBehavedNode:
    """A node on which everything works."""

    def __init__(self, found: Assessment, items: Sequence[Item]) -> None:
        self._found, waiting = found, [item for item in items if item.action is Action.SKIPPED]
        self._due, self._deliveries = changes_and_deliveries(items)
        self.made: list[Item] = []
        self._awaiting_package = [item for item in waiting if item.step == drivers.NAME]
        self._awaiting_boot = [item for item in waiting if item.step != drivers.NAME]

    def run(self, conditions: Conditions) -> Iterator[Phase]:
        """Goes through the real loop, as far as its end or its first wait for the window."""
        progress = Progress(self._found)
        phase = choose_work(progress, conditions)
        while not isinstance(phase, Finished | Holding):
            yield phase
            progress = progress.after(phase, result := self._after(phase))
            phase = next_phase(phase, result, progress, conditions)
        if isinstance(phase, Holding) or phase.awaits_window:
            yield Holding()

    def _after(self, phase: Phase) -> Result:
        match phase:
            case Applying(work):
                self._make(work)
                return Replied(self._found, restarting=work.restart and self._found.restart)
            case Booting():
                self._now(boot=f"{self._found.boot}+", restart=False)
                self._falls_due(self._awaiting_boot)
            case Draining() | Resuming():
                self._now(drained=isinstance(phase, Draining), repairing=None)
            case Copying():
                return Copied()
        return Replied(self._found)

    def _make(self, work: Pass) -> None:
        made = [*(self._due if work.changes else ()), *(self._awaiting_package if work.drivers else ())]
        self._now(restart=self._found.restart or any(item.restarts for item in made))
        self.made += [*made, *(self._deliveries if work.delivery else ())]
        if work.changes:
            self._due = []
            self._now(changes=False, disruptive=False, delivery_waits=False)
        if work.drivers:
            self._awaiting_package = []
        if work.delivery:
            self._now(delivery=False)
            self._falls_due(self._awaiting_package)

    def _falls_due(self, items: list[Item]) -> None:
        if items:
            self._due += items
            self._now(changes=True, disruptive=any(item.disruptive for item in self._due))
            items.clear()

    def _now(self, **changes: object) -> None:
        self._found = self._found.model_copy(update=changes)
