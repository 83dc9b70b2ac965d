"""The grid that shows how each step stands on each node."""

from dataclasses import dataclass
from enum import StrEnum

from shared.items import Action, Item
from shared.report.judging.endings import Tense, tense
from shared.report.judging.findings import Fixed, fixed_findings, is_finding, is_obstacle
from shared.report.judging.verdict import WORST_FIRST, Tone
from shared.report.model import NOT_READ, NOT_VERIFIED, ChangeResult, NodeReport, Report
from shared.report.wording.tables import node_names

_MOST_ROWS_UNMERGED = 16


class State(StrEnum):
    """How one step stands on one node. The worst comes first."""

    FAILED = "Failed"
    UNKNOWN = "Unknown"
    BLOCKED = "Blocked"
    PARTLY = "Partly"
    NOT_TRIED = "Not tried"
    WIPE = "Wipe"
    CHANGE = "Change"
    FINDING = "Finding"
    LATER = "Later"
    DONE = "Done"
    INFO = "Info"
    OK = "Ok"
    ABSENT = "-"


_STATES = {
    ChangeResult.FAILED: State.FAILED,
    ChangeResult.UNKNOWN: State.UNKNOWN,
    ChangeResult.NOT_IN_EFFECT: State.PARTLY,
    ChangeResult.NOT_TRIED: State.NOT_TRIED,
    ChangeResult.DONE: State.DONE,
    ChangeResult.NOT_NEEDED: State.OK,
}


@dataclass(frozen=True)
class GridRow:
    nodes: str
    standing: str
    tone: Tone
    states: tuple[State, ...]


def grid(report: Report, steps: list[str]) -> list[GridRow]:
    """On a large site, nodes that stand alike share a row, and those that are not ready come first."""
    merge, when = len(report.nodes) > _MOST_ROWS_UNMERGED, tense(report)
    fixed_by_plan = fixed_findings(report.nodes)
    alike: dict[tuple[str, str, tuple[State, ...]], list[NodeReport]] = {}
    for node in report.nodes:
        states = tuple(_state(node, step, when, fixed_by_plan) for step in steps)
        apart = str(node.cluster_member) if merge else node.name
        alike.setdefault((apart, _standing(report, node, fixed_by_plan), states), []).append(node)
    rows = [_row(report, nodes, standing, states) for (_, standing, states), nodes in alike.items()]
    return sorted(rows, key=lambda row: WORST_FIRST.index(row.tone)) if merge else rows


def _row(report: Report, nodes: list[NodeReport], standing: str, states: tuple[State, ...]) -> GridRow:
    mark = f" ({'member' if len(nodes) == 1 else 'members'})" if nodes[0].cluster_member else ""
    tone = Tone.GOOD if standing == "ready" else Tone.WARNING if nodes[0].ready else Tone.BAD
    return GridRow(node_names(report, nodes) + mark, standing, tone, states)


def standings(report: Report) -> list[str]:
    fixed_by_plan = fixed_findings(report.nodes)
    return [_standing(report, node, fixed_by_plan) for node in report.nodes]


def _standing(report: Report, node: NodeReport, fixed_by_plan: Fixed) -> str:
    # A difference from a peer that is still to be changed is not this node's finding, and no table shows it.
    findings = [item for item in node.items if is_finding(item) and (node.name, item.key) not in fixed_by_plan]
    conditions = {
        "not read": report.was_refused,
        "matches in part": node.ready and report.options.steps,
        "has findings": node.ready and findings,
        "ready": node.ready,
        "left paused": node.left_paused,
        "drifted": node.drifted,
        "never touched": node.never_touched,
        "not checked": node.error in (NOT_READ, NOT_VERIFIED),
        "error": node.error,
        "blocked": any(map(is_obstacle, node.items)),
        "restart due": node.restart_required and all(item.is_settled for item in node.items),
    }
    return next((name for name, holds in conditions.items() if holds), "not ready")


def _state(node: NodeReport, step: str, when: Tense, fixed_by_plan: Fixed) -> State:
    states = {
        State.NOT_TRIED
        if item.is_planned and when is Tense.DROPPED
        else _item_state(item, (node.name, item.key) in fixed_by_plan)
        for item in node.items
        if item.step == step and not (node.changes and item.is_planned)
    }
    if node.changes:
        states |= {_STATES[change.result] for change in node.changes if change.step == step}
    elif states and when is Tense.APPLIED and any(item.step == step and item.is_planned for item in node.planned):
        states.add(State.DONE)
    if {State.DONE, State.NOT_TRIED} <= states:
        states = states - {State.NOT_TRIED} | {State.PARTLY}
    return next((state for state in State if state in states), State.ABSENT)


def _item_state(item: Item, will_be_fixed: bool) -> State:
    if item.is_planned and item.destructive:
        return State.WIPE
    if is_finding(item):
        return State.LATER if will_be_fixed else State.FINDING
    return State.LATER if item.action is Action.SKIPPED else State(item.action.value)
