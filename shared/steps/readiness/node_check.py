"""How a Readiness check is declared, and what it gives back."""

from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass, replace
from inspect import getdoc
from typing import NamedTuple, Self

from shared.facts.node import Node
from shared.items import Action, Item, Severity

READINESS = "Readiness"
ACROSS_NODES = " across nodes"
ON_A_TIE = "the same on every node"
"""What is wanted of nodes that differ, if none of them is the odd one."""
OURS = "rackready"
"""The source of a check whose severity does not come from a test of Microsoft's."""
AGAINST_HARM = frozenset({"sbe-model", "vault-open-to-nodes"})
"""No file can accept these. They warn of another model's firmware and of exposed passwords, not of a failed test."""


class Finding(NamedTuple):
    """One fault on one node. Its fix, severity and code are those of its check, unless it gives others."""

    id: str
    current: str
    desired: str
    port: str | None = None
    """The MAC of the port on which a change would fix it."""
    fix: str | None = None
    severity: Severity | None = None
    check: "NodeCheck | None" = None
    caused_by: tuple[str, ...] = ()
    """The IDs of the node's other items that explain it. A report gives them one row."""


class Trait(NamedTuple):
    """One node's value of something that must be alike on all nodes. It becomes a finding where it differs."""

    subject: str
    value: str
    wanted: str | None = None
    """The file's value, if it gives one."""
    fix: str | None = None
    check: "NodeCheck | None" = None
    caused_by: tuple[str, ...] = ()
    """The node's own faults that bear on the value. A node that has any is no measure for the others."""
    own_fix: str | None = None
    """A fix that names this node's port or disk."""

    def finding(self, wanted: str) -> Finding:
        fix = self.own_fix or self.fix
        return Finding(self.subject + ACROSS_NODES, self.value, wanted, fix=fix, caused_by=self.caused_by)


class Cure(NamedTuple):
    """The steps that can fix a finding, and which of their changes do."""

    steps: tuple[str, ...]
    matches: Callable[[Item, Item], bool] = lambda change, finding: True


def on_port(*steps: str) -> Cure:
    return Cure(steps, lambda change, finding: finding.port is not None and finding.port == change.port)


NEW_TIME_SERVERS = Cure(("Time",), lambda change, finding: change.id != "time zone")


@dataclass(frozen=True)
class NodeCheck:
    """One kind of finding. It decorates the function that looks for it, whose docstring goes into the manual."""

    code: str
    """Programs go by the code, so it is never changed or reused."""
    source: str
    """The test of Microsoft's that rates the finding, or OURS."""
    _: KW_ONLY
    fix: str
    severity: Severity = Severity.CRITICAL
    cure: Cure | None = None
    on_members: bool = False
    """Most checks skip a member of a deployed cluster, because its deployment settled what they look at."""
    meaning: str = ""
    """This takes the docstring's place where another check's function finds this kind along with its own."""
    look: Callable[[Node], Iterable[Finding | Trait]] = lambda node: ()

    def __call__(self, look: Callable[[Node], Iterable[Finding | Trait]]) -> Self:
        return replace(self, look=look, meaning=getdoc(look) or "")

    def findings(self, node: Node) -> list[Finding]:
        return [found for found in self.look(node) if isinstance(found, Finding)]

    def traits(self, node: Node) -> list[Trait]:
        return [found for found in self.look(node) if isinstance(found, Trait)]

    def item(self, node: Node, finding: Finding) -> Item:
        check = finding.check or self
        severity = finding.severity or check.severity
        accepted = () if check.code in AGAINST_HARM else node.spec.accepted
        # The entry for one finding comes after that for its whole kind.
        reason = next((each.reason for each in reversed(accepted) if each.covers(check.code, finding.id)), None)
        counts = node.options.strict and severity is Severity.CRITICAL and reason is None
        return Item(
            step=READINESS,
            id=finding.id,
            action=Action.BLOCKED if counts else Action.INFO,
            current=finding.current,
            desired=finding.desired,
            reason=finding.fix or check.fix,
            port=finding.port,
            code=check.code,
            severity=severity,
            accepted_because=reason,
            caused_by=finding.caused_by,
        )
