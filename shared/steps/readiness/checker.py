"""The failures of Microsoft's Environment Checker, with its own severity and remedy."""

from collections import Counter
from collections.abc import Iterator

from shared.facts.cluster import MEMBERSHIP, is_member, way_in
from shared.facts.environment_checker import ENVIRONMENT_CHECKER, Failure, Validator, inapplicable_tests
from shared.facts.node import Node
from shared.facts.site import Joining
from shared.items import Action, Item, Severity
from shared.steps.readiness.node_check import OURS, READINESS, Finding, NodeCheck
from shared.steps.step import Step

_SUBJECT = "Environment Checker"
_VALIDATORS = ("Hardware", "Software", "Connectivity")

FAILED = NodeCheck(
    "checker-failed",
    "the Environment Checker",
    fix="Follow Microsoft's remedy, which the finding quotes.",
    on_members=True,
    meaning="A test of the Environment Checker failed. The finding takes that test's severity, which can be lower. "
    "It is Informational if the test does not apply to the site.",
)
NOT_RUN = NodeCheck(
    "checker-not-run",
    OURS,
    fix="Run the validator on the node to see why it broke.",
    on_members=True,
    meaning="An Environment Checker validator broke or gave no results. A missing one is only a Warning.",
)


def _asked_of(node: Node) -> tuple[str, ...]:
    """A cluster member gets only Connectivity, because the other validators want free disks and no domain."""
    if way_in(node) is Joining.REPAIR:  # Its disks are still in the pool.
        return ("Software", "Connectivity")
    return ("Connectivity",) if is_member(node) else _VALIDATORS


def _compare(node: Node) -> list[Item]:
    installed = {validator.name: validator for validator in node.fact(ENVIRONMENT_CHECKER).validators}
    ran = [installed[name] for name in _asked_of(node) if name in installed]
    found = [finding for validator in ran for finding in _of_validator(node, validator)]
    if absent := [name for name in _asked_of(node) if name not in installed]:
        current = f"not installed for {', '.join(absent)}" if installed else "not installed"
        wanted = "the module AzStackHci.EnvironmentChecker"
        fix = (
            "Its tests were not run. Azure Local's image has the module, and rackready never installs it: "
            "a copy from the Gallery has to be removed before the deployment."
        )
        found.insert(0, Finding(_SUBJECT, current, wanted, fix=fix, check=NOT_RUN, severity=Severity.WARNING))
    passed = f"{sum(validator.results for validator in ran)} tests passed"
    items = [FAILED.item(node, finding) for finding in found]
    return items or [Item(step=READINESS, id=_SUBJECT, action=Action.OK, current=passed)]


def _remedy(node: Node, failure: Failure) -> str | None:
    for test, reason in inapplicable_tests(node.spec).items():
        if test in failure.name and failure.severity is Severity.INFORMATIONAL:
            return f"This does not apply to the site, because {reason}."
    return f"Microsoft's remedy: {failure.remedy}" if failure.remedy else None


def _of_validator(node: Node, validator: Validator) -> Iterator[Finding]:
    by_hand = f"Run Invoke-AzStackHci{validator.name}Validation on the node"
    subject = f"{_SUBJECT}: {validator.name}"
    if validator.error or not validator.results:
        found = validator.error or "no results"
        yield Finding(subject, found, "results", fix=f"{by_hand} to see why.", check=NOT_RUN)
    seen: Counter[str] = Counter()
    for failure in validator.failures:
        name = f"{failure.name} ({failure.target})" if failure.target else failure.name
        seen[name] += 1
        yield Finding(
            name if seen[name] == 1 else f"{name} {seen[name]}",
            failure.detail or "failed",
            "passed",
            fix=_remedy(node, failure) or f"{by_hand} for its report.",
            severity=failure.severity,
        )
    if more := validator.failed - len(validator.failures):
        worst = Severity.CRITICAL if validator.critical > len(validator.failures) else Severity.WARNING
        found, fix = f"{more} more failed", f"{by_hand} to see them all."
        yield Finding(f"{subject}, the rest", found, "passed", fix=fix, severity=worst)


STEP = Step(
    name=READINESS,
    facts=(MEMBERSHIP, ENVIRONMENT_CHECKER),
    compare=_compare,
    applies=lambda target: target.options.environment_checker,
)
"""The Environment Checker takes minutes, so this part of Readiness is read only on request."""
