"""From steps and items to what a node is asked."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import groupby

from pydantic import ValidationError

from shared.facts.node import Fact, Target
from shared.guards.machine import GUARD_FACTS
from shared.items import Action, Item
from shared.model import Model
from shared.scripts.protocol import Change, FactQuery, FactReply, Reply, Request, Task
from shared.steps import sbe
from shared.steps.step import Step

# A step with more tasks numbers them: the reply repeats each label, and a hundred disks' IDs would not fit it.
_TASKS_NAMED = 30


def read_request(nonce: str, target: Target, steps: Sequence[Step], page_size: int, whole: bool = True) -> Request:
    return Request(nonce=nonce, page_size=page_size, facts=_queries(target, steps, basis=None, whole=whole))


def change_request(
    nonce: str, target: Target, steps: Sequence[Step], page_size: int, basis: Reply | None, change: Change
) -> Request:
    """The node makes the change only if it is still as `basis` found it, in every fact that the run compares."""
    return Request(nonce=nonce, page_size=page_size, facts=_queries(target, steps, basis), change=change)


def tasks_for(items: Iterable[Item]) -> tuple[Task, ...]:
    changes = (item for item in items if item.action is Action.CHANGE and item.operation)
    groups = [list(sharing) for _, sharing in groupby(changes, lambda item: item.operation)]
    totals, counted, tasks = Counter(sharing[0].step for sharing in groups), Counter[str](), []
    for sharing in groups:
        step = sharing[0].step
        counted[step] += 1
        named = ", ".join(map(name_in_label, sharing))
        tasks.append(
            Task(
                **dict(sharing[0].operation or ()),
                label=named if totals[step] <= _TASKS_NAMED else f"{step} change {counted[step]} of {totals[step]}",
                items=tuple(item.key for item in sharing),
                disruptive=any(item.disruptive for item in sharing),
            )
        )
    return tuple(tasks)


def name_in_label(item: Item) -> str:
    return f"{item.step} {item.id}"


def facts_for(steps: Sequence[Step]) -> list[Fact[Model]]:
    return list(
        {fact.name: fact for group in (GUARD_FACTS, *(step.facts for step in steps)) for fact in group}.values()
    )


def with_facts_read_once(reply: Reply, planned: Reply, steps: Sequence[Step]) -> Reply:
    kept = {
        fact.name: _renewed(fact, planned.facts[fact.name], reply.facts.get(fact.name))
        for fact in facts_for(steps)
        if fact.once and fact.name in planned.facts
    }
    return reply.model_copy(update={"facts": reply.facts | kept})


def _renewed(fact: Fact[Model], planned: FactReply, later: FactReply | None) -> FactReply:
    if later is None:
        return planned
    with suppress(ValidationError):
        both = map(fact.model.model_validate, (planned.value, later.value))
        return FactReply(value=fact.renewed(*both).payload())
    return later


def _queries(target: Target, steps: Sequence[Step], basis: Reply | None, whole: bool = False) -> tuple[FactQuery, ...]:
    known = basis.facts if basis else {}
    return tuple(
        FactQuery(
            name=fact.name,
            arguments=fact.arguments(target),
            expected=known[fact.name].fingerprint if fact.steady and fact.name in known else None,
            volatile=not fact.steady,
            head_start=fact.head_start,
            skipped=fact.once and not whole,
        )
        for fact in facts_for(steps)
    )


def changes_and_deliveries(items: Sequence[Item]) -> tuple[list[Item], list[Item]]:
    changes = [item for item in items if item.action is Action.CHANGE]
    return (
        [item for item in changes if item.step != sbe.STEP.name],
        [item for item in changes if item.step == sbe.STEP.name],
    )
