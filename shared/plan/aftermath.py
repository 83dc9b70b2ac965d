"""What a read shows of a change. One task can cover several items, so its error alone says little about each."""

from collections.abc import Callable, Sequence
from enum import Enum, auto

from shared.guards.machine import GUARD
from shared.items import Action, Item
from shared.plan.requests import name_in_label
from shared.scripts.protocol import TaskResult
from shared.steps import adapter_names, clear_storage, drivers, hostname, local_admin


class Shown(Enum):
    HOLDS = auto()
    GONE = auto()
    """The disk or port is no longer on the node, so nothing shows what was done to it."""
    AWAITS_RESTART = auto()
    DIFFERS = auto()
    NOTHING = auto()


def shown(planned: Item, read: Sequence[Item]) -> Shown:
    last = next((item for item in read if item.key == planned.key), None)
    if last is None:
        return _without_an_item(planned, read)
    if last.is_settled:
        return Shown.HOLDS
    if last.reason in (drivers.AWAITS_RESTART, hostname.AWAITS_RESTART):
        return Shown.AWAITS_RESTART
    return Shown.NOTHING if local_admin.is_unchecked(last) else Shown.DIFFERS


def _without_an_item(planned: Item, read: Sequence[Item]) -> Shown:
    """A volume that was removed has no item any more, but neither has anything that could not be read."""
    if not read or any(item.step in (planned.step, GUARD) and item.action is Action.BLOCKED for item in read):
        return Shown.NOTHING
    is_disk = planned.step == clear_storage.NAME and planned.id.startswith("disk ")
    # A port that the file does not list has an item only until it has given up its name.
    is_port = planned.port and planned.key != (adapter_names.STEP.name, planned.port)
    return Shown.GONE if is_disk or is_port else Shown.HOLDS


def failure_text(
    result: TaskResult, planned: Sequence[Item], read: Sequence[Item], whereabouts: Callable[[str], str] = lambda _: ""
) -> str:
    """Blames only those of the task's items that the read after it still finds wrong, and locates their ports."""
    items, names = {name_in_label(item): item for item in (*read, *planned)}, result.label.split(", ")
    if failed := [name for name in names if name not in items or shown(items[name], read) is Shown.DIFFERS]:
        ports = dict.fromkeys(port for name in failed if name in items and (port := items[name].port))
        return " ".join(filter(None, (f"{', '.join(failed)} failed: {result.error}", *map(whereabouts, ports))))
    return f"The change to {result.label} ended with an error: {result.error}"
