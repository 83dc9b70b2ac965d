"""How a run ended, in the few words that a list of runs or of sites has room for."""

from collections.abc import Iterator

from shared.grouping import grouped
from shared.items import Item
from shared.report.judging.findings import is_finding, is_obstacle, items_that_remain
from shared.report.judging.questions import wording
from shared.report.judging.verdict import limits, outcome_text
from shared.report.model import NodeReport, Report
from shared.report.text import name_list
from shared.report.wording.cells import label, now, restart_due, wanted
from shared.run.record import CanDeploy, Outcome, Run


def ending(ended: Run | Report, outcome: Outcome) -> str:
    if ended.was_refused and ended.held_by:
        return f"refused: run {ended.held_by} held a node"
    if outcome is Outcome.READY and ended.can_deploy is CanDeploy.NOT_YET:
        return wording(ended.lifecycle).brief_failure
    if outcome is Outcome.READY and ended.can_deploy is CanDeploy.NOT_KNOWN and not limits(ended.options):
        return wording(ended.lifecycle).brief_doubt
    return outcome_text(outcome, ended.options, ended.was_refused)


def causes(report: Report) -> list[str]:
    """Lists what keeps the answer from being yes, most urgent first. Nodes that share a cause share its line."""
    nodes = {} if report.was_refused else grouped((cause, node.name) for node, cause in _of_nodes(report))
    lines = [f"{name_list(names)}: {cause}" for cause, names in nodes.items()]
    if report.error:
        # The run's own error often only follows a node's.
        lines.insert(int(any(node.left_paused or node.error for node in report.nodes)), report.error)
    return lines + [f"{doubt.subject}: {doubt.detail}" for doubt in report.doubts]


def _of_nodes(report: Report) -> Iterator[tuple[NodeReport, str]]:
    yield from ((node, "left paused in the cluster") for node in report.nodes if node.left_paused)
    yield from ((node, "the after-change hook is owed") for node in report.nodes if node.after_hook_is_missing)
    yield from ((node, node.error) for node in report.nodes if node.error)
    remaining = items_that_remain(report.nodes)
    for stands_in_the_way in (is_obstacle, is_finding, lambda item: item.is_planned):
        yield from ((node, _described(item)) for node, item in remaining if stands_in_the_way(item))
    yield from ((node, restart_due(restart)) for node in report.nodes for restart in node.restart_required)


def _described(item: Item) -> str:
    values = (now(item) and f"now {now(item)}", wanted(item) and f"wanted {wanted(item)}")
    return f"{label(item)}: {'; '.join(filter(None, values)) or item.reason}"
