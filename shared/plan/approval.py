"""What the approval of a plan covers, and what a schedule's standing approval does."""

from collections.abc import Collection, Iterator, Sequence

from shared.guards.machine import GUARD, withheld
from shared.items import Action, Item

_NOT_COVERED = "A schedule never restarts, disrupts, destroys or resumes. Run apply and approve its plan"
_CONTESTED = (
    "This came back three times in a day, so it is no longer corrected. "
    "Find what undoes it, such as Group Policy, then approve the schedule again"
)


def unapproved(
    items: Sequence[Item], approved: Sequence[Item], repairable: Collection[tuple[str, str]] = ()
) -> list[Item]:
    """The changes that the plan did not name. `repairable` holds the (step, port) pairs that need no naming."""
    named = {_terms(item) for item in approved if item.is_planned}
    return [
        item
        for item in items
        if item.action is Action.CHANGE
        and _terms(item) not in named
        and (item.destructive or (item.step, item.port) not in repairable)
    ]


def ports_changed_by(step: str, items: Sequence[Item], approved: Sequence[Item]) -> set[str]:
    """The ports where a change that `step` had planned has been made."""
    still_planned = {item.id for item in items if item.step == step and not item.is_settled}
    return {
        item.port
        for item in approved
        if item.step == step and item.is_planned and item.port and item.id not in still_planned
    }


def _terms(item: Item) -> tuple[str, str, str, bool]:
    return item.step, item.id, item.desired, item.destructive


def within_standing_approval(items: Sequence[Item], contested: Collection[tuple[str, str]]) -> Iterator[Item]:
    """A schedule may make only changes that nobody would feel. Any other is Blocked, and with it whatever the same
    operation would change."""

    def objection(item: Item) -> str | None:
        if item.restarts or item.disruptive or item.destructive or item.step == GUARD:
            return _NOT_COVERED
        return _CONTESTED if item.key in contested else None

    planned = [item for item in items if item.is_planned]
    for item in items:
        sharing = [other for other in planned if item.operation and other.operation == item.operation]
        reason = next(filter(None, map(objection, (item, *sharing))), None)
        yield from withheld([item], Action.BLOCKED, reason) if reason else [item]
