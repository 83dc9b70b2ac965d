"""A table of a report, and how its rows are ordered and merged across nodes."""

from collections.abc import Iterable
from dataclasses import dataclass

from shared.grouping import grouped
from shared.items import Item
from shared.report.judging.verdict import Tone
from shared.report.model import NodeReport, Report
from shared.report.text import name_list

type Row = tuple[str, ...]


@dataclass(frozen=True)
class Section:
    key: str
    title: str
    tone: Tone
    headers: Row
    rows: tuple[Row, ...]
    lead: str = ""


def step_order(report: Report) -> list[str]:
    """The runbook's order, as the nodes' items give it, although no one node need have every step."""
    order: list[str] = []
    lists = (items for node in report.nodes for items in (node.planned, node.items))
    for steps in dict.fromkeys(tuple(dict.fromkeys(item.step for item in items)) for items in lists):
        position = 0
        for step in steps:
            if step not in order:
                order.insert(position, step)
            position = order.index(step) + 1
    return order


def node_names(report: Report, nodes: list[NodeReport]) -> str:
    if len(nodes) == len(report.nodes) > 1 and not report.options.nodes:
        return "both" if len(nodes) == 2 else f"all {len(nodes)}"
    return name_list(node.name for node in nodes)


def last_items(report: Report) -> list[tuple[NodeReport, Item]]:
    return in_step_order(report, ((node, item) for node in report.nodes for item in node.items))


def in_step_order(report: Report, found: Iterable[tuple[NodeReport, Item]]) -> list[tuple[NodeReport, Item]]:
    order = step_order(report)
    by_step = sorted(found, key=lambda pair: order.index(pair[1].step))
    alike = grouped((item.key, (node, item)) for node, item in by_step)
    return [pair for pairs in alike.values() for pair in pairs]


def merged(report: Report, rows: Iterable[tuple[NodeReport, Row]]) -> tuple[Row, ...]:
    """A row that several nodes share is given once, after their names."""
    sharing = grouped((row, node) for node, row in rows)
    return tuple((node_names(report, nodes), *row) for row, nodes in sharing.items())
