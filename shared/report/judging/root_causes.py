"""Which findings only follow from another item, and in which order a person should see to what is wrong."""

from collections import Counter
from collections.abc import Iterable

from shared.items import Item
from shared.report.judging.findings import fixed_findings, is_finding, is_obstacle, items_that_remain
from shared.report.model import NOT_READ, NOT_VERIFIED, NodeReport, Report
from shared.run.record import Outcome
from shared.steps.readiness import AT_THE_RACK, CHECKS
from shared.steps.readiness.members import peer_subject


class Causes:
    """The obstacles, findings and warnings that a report leaves, unless the file accepts them."""

    def __init__(self, report: Report) -> None:
        faults = [(node, item) for node, item in items_that_remain(report.nodes) if _is_fault(item)]
        self._sharing = Counter(kind for _, kind in {(node.name, _kind(item)) for node, item in faults})
        self._symptoms: dict[tuple[str, str], list[Item]] = {}
        listed, roots = {(node.name, item.id) for node, item in faults}, []
        # That a node is Down belongs with its own error, and not with the healthy members that saw it.
        failed = {peer_subject(node.name).casefold() for node in report.nodes if _has_failed(node)}
        self._as_peers = {it.id.casefold(): it for _, it in faults if is_finding(it) and it.id.casefold() in failed}
        for node, item in (pair for pair in faults if pair[1].id.casefold() not in self._as_peers):
            causes = [(node.name, cause) for cause in item.caused_by if (node.name, cause) in listed]
            for cause in causes:
                self._symptoms.setdefault(cause, []).append(item)
            if not causes:
                roots.append((node, item))
        kinds = list(dict.fromkeys(_kind(item) for _, item in roots))
        roots.sort(key=lambda pair: (self.place(*pair), kinds.index(_kind(pair[1]))))
        self.critical = [(node, item) for node, item in roots if self._is_critical(node, item)]
        self.warnings = [(node, item) for node, item in roots if item.is_warning and not self._is_critical(node, item)]
        """Both have the worst first, and leave out what another item explains."""

    def codes(self, node: NodeReport, item: Item) -> tuple[str, ...]:
        """Those of the findings that the item causes."""
        return tuple(dict.fromkeys(each.code or each.id for each in self._symptoms.get((node.name, item.id), ())))

    def seen_by_peers(self, node: NodeReport) -> Item | None:
        """What the other members found of a node that has an error. `critical` leaves it out."""
        return self._as_peers.get(peer_subject(node.name).casefold())

    def _is_critical(self, node: NodeReport, item: Item) -> bool:
        """A warning weighs as much as the worst that it causes."""
        return not is_obstacle(item) and any(map(is_finding, (item, *self._symptoms.get((node.name, item.id), ()))))

    def place(self, node: NodeReport, item: Item) -> tuple[bool, int, bool]:
        """What needs a person comes first, the odd node before what many share, and then the rack before the desk."""
        return an_apply_would_fix(node, item), self._sharing[_kind(item)], item.code not in AT_THE_RACK


def held_by_others(report: Report) -> list[NodeReport]:
    """The nodes of an ended run that have nothing to mend, and are not ready only because their peers lag behind."""
    if report.outcome is Outcome.PLANNED:
        return []
    fixed = fixed_findings(report.nodes)
    idle = (node for node in report.nodes if node.items and not (node.ready or node.error or node.restart_required))
    return [node for node in idle if all(item.is_settled or (node.name, item.key) in fixed for item in node.items)]


def _has_failed(node: NodeReport) -> bool:
    return not node.drifted and node.error not in (None, "", NOT_READ, NOT_VERIFIED)


def _kind(item: Item) -> tuple[str, str]:
    return item.step, item.code or item.id


def _is_fault(item: Item) -> bool:
    return is_obstacle(item) or is_finding(item) or (item.is_warning and not item.accepted_because)


def an_apply_would_fix(node: NodeReport, finding: Item) -> bool:
    """This run has left out a step that cures it. Had the step been run, it would have planned the change."""
    check = CHECKS.get(finding.code or "")
    steps: Iterable[str] = check.cure.steps if check and check.cure else ()
    return bool(set(steps) - {item.step for item in node.items})
