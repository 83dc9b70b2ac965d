"""What a step is made of: the facts that it reads, and a pure comparison of them with the node's spec."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from shared.facts.node import Fact, Node, Target
from shared.items import Action, Item, Operation
from shared.model import Model


@dataclass(frozen=True, kw_only=True)
class Step:
    name: str
    facts: tuple[Fact[Model], ...]
    """Every fact that `compare` uses."""
    compare: Callable[[Node], Iterable[Item]]
    """Change items are applied in the order given. Neighbours with equal operations share one."""
    compare_across: Callable[[Sequence[Node]], Iterable[tuple[str, Item]]] = lambda _: ()
    """Compares the nodes with one another, and gives each item with its node's name. It never gives a Change."""
    applies: Callable[[Target], bool] = lambda _: True
    needs_restart_first: Callable[[Node], bool] = lambda _: False
    """While this holds and a system restart is due, the changes of this step and of later ones are Skipped."""
    before_deployment_only: bool = False
    """On a member of a deployed cluster, its changes are Blocked."""
    repairs: tuple[str, ...] = ()
    """A driver can reset what the step set on a port, so approving the driver also approves the repair. These are
    the functions that such a repair can call. No item of the plan names them."""


def setting(step: str, name: str, current: str, desired: str, operation: Operation, *, restarts: bool = False) -> Item:
    """Makes the item for a value that is either as desired, or is changed by one operation."""
    item = Item(step=step, id=name, action=Action.OK, current=current, desired=desired)
    if current == desired:
        return item
    return item.model_copy(update={"action": Action.CHANGE, "operation": operation, "restarts": restarts})
