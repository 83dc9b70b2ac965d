"""All that a node can be sent once its plan is approved, worked out from the reading that the plan was made of."""

from collections.abc import Sequence
from functools import cached_property

from shared.facts.node import Target
from shared.items import Action, Item
from shared.loop.next_phase import Conditions, choose_work
from shared.loop.phases import Applying, Pass
from shared.loop.progress import Progress
from shared.plan.assess import compared, judge, once_delivered
from shared.run.reading import Reading
from shared.run.state import Policy
from shared.run.timeline import Work
from shared.scripts.protocol import Task
from shared.steps import drivers
from shared.steps.order import steps_for
from shared.work.tasks import tasks_of, tasks_of_pass

_EVERYTHING = Pass(changes=True, delivery=True, drivers=True)


class PlannedWork:
    def __init__(self, target: Target, reading: Reading) -> None:
        self._target, self._reading = target, compared(target, reading)
        self._items = self._reading.items
        self._policy = Policy.model_validate(target.options, from_attributes=True)
        self.assessment = judge(target, "", self._reading, approved=None, has_acted=False)

    @cached_property
    def tasks(self) -> dict[str, tuple[Task, ...]]:
        """The tasks of each part of the work, in order. Parts that the plan does not have are left out."""
        found = self.assessment
        if not found.has_work:
            return {}
        delivered = once_delivered(self._target, self._reading)
        first = tasks_of_pass(self._first_pass(), self._items, delivered, self._items)
        every = tasks_of_pass(_EVERYTHING, _as_if_due(self._items), _as_if_due(delivered), self._items)
        restarts = found.may_restart and not self._policy.no_restart
        drains = found.member and (restarts or any(task.disruptive for task in every))
        parts = {
            "drain": tasks_of(Work.DRAIN, ()) if drains else (),
            "first": first,
            "restart": tasks_of(Work.RESTART, ()) if restarts else (),
            "later": tuple(task for task in every if task not in first),
            "resume": tasks_of(Work.RESUME, ()) if drains or found.drained else (),
        }
        return {name: tasks for name, tasks in parts.items() if tasks}

    @property
    def functions(self) -> set[str]:
        """Every changing script of a run holds all these functions, so there is one script to review and to hash."""
        functions = {task.function for tasks in self.tasks.values() for task in tasks}
        if any(item.step == drivers.NAME and item.is_planned for item in self._items):
            for step in steps_for(self._target):
                if not (self.assessment.member and step.before_deployment_only):
                    functions.update(step.repairs)
        return functions

    def _first_pass(self) -> Pass:
        undrained = self.assessment.model_copy(update={"member": False, "drained": False})
        phase = choose_work(Progress(undrained), Conditions(self._policy), is_copied=True)
        return phase.work if isinstance(phase, Applying) else Pass()


def _as_if_due(items: Sequence[Item]) -> list[Item]:
    return [
        item.model_copy(update={"action": Action.CHANGE, "operation": item.withheld_operation})
        if item.action is Action.SKIPPED
        else item
        for item in items
    ]
