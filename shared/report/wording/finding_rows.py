"""The rows of the tables of findings and of warnings: one for each cause."""

import re
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace

from shared.grouping import grouped
from shared.items import Item
from shared.report.judging.root_causes import Causes
from shared.report.model import NodeReport, Report
from shared.report.text import name_list
from shared.report.wording.cells import with_codes
from shared.report.wording.tables import Row, node_names
from shared.steps.readiness.node_check import ON_A_TIE

# One piece of work mends all of a node's findings of such a kind, whatever the values of each.
_MENDED_TOGETHER = ("cables-swapped", "port-name", "port-names-differ", "inbox-driver")
_SENTENCE_END = re.compile(r"(?<=\.) (?=[A-Z])")


@dataclass(frozen=True)
class _Line:
    nodes: tuple[str, ...]
    code: str
    ids: tuple[str, ...]
    symptoms: tuple[str, ...]
    now: tuple[str, ...]
    wanted: tuple[str, ...]
    fixes: tuple[str, ...]


def finding_rows(report: Report, causes: Causes, found: Iterable[tuple[NodeReport, Item]]) -> tuple[Row, ...]:
    lines = [
        _Line((node.name,), it.code or "", (it.id,), causes.codes(node, it), (it.current,), (it.desired,), (it.reason,))
        for node, it in found
    ]
    lines = _joined(lines, lambda line: (line.nodes, line.code, line.fixes) if line.code in _MENDED_TOGETHER else line)
    lines = _joined(lines, lambda line: replace(line, nodes=()))
    # One rule of a firewall can stop dozens of endpoints, so those with the same nodes and cause share a row.
    lines = _joined(lines, lambda line: replace(line, ids=()) if line.code.startswith("endpoint-") else line)
    # Where no node is the odd one, their difference is one finding, and blames none of them.
    lines = [replace(it, now=(f"{name_list(it.nodes)}: {_cell(it.now)}",)) if _is_tie(it) else it for it in lines]
    lines = _joined(lines, lambda line: (line.code, line.ids) if _is_tie(line) else line)
    return tuple(_row(report, line) for line in lines)


def _is_tie(line: _Line) -> bool:
    return set(line.wanted) == {ON_A_TIE}


def _joined(lines: Iterable[_Line], key: Callable[[_Line], Hashable]) -> list[_Line]:
    alike = grouped((key(line), line) for line in lines)
    return [group[0] if len(group) == 1 else _as_one(group) for group in alike.values()]


def _as_one(lines: list[_Line]) -> _Line:
    def distinct(cells: Iterable[tuple[str, ...]]) -> tuple[str, ...]:
        return tuple(part for cell in dict.fromkeys(cells) for part in cell)

    ids = distinct(line.ids for line in lines)
    # Each subject keeps its own value, so that the lists can be read side by side.
    values = distinct if ids == lines[0].ids else lambda cells: tuple(part for cell in cells for part in cell)
    return _Line(
        nodes=distinct(line.nodes for line in lines),
        code=lines[0].code,
        ids=ids,
        symptoms=tuple(dict.fromkeys(code for line in lines for code in line.symptoms)),
        now=values(line.now for line in lines),
        wanted=values(line.wanted for line in lines),
        fixes=distinct(line.fixes for line in lines),
    )


def _row(report: Report, line: _Line) -> Row:
    names = set(line.nodes)
    nodes = node_names(report, [node for node in report.nodes if node.name in names])
    sentences = dict.fromkeys(part for fix in line.fixes for part in _SENTENCE_END.split(fix))
    fix = line.fixes[0] if len(line.fixes) == 1 else " ".join(sentences)
    return nodes, with_codes(", ".join(line.ids), line.code, line.symptoms), _cell(line.now), _cell(line.wanted), fix


def _cell(values: tuple[str, ...]) -> str:
    return values[0] if len(set(values)) == 1 else "; ".join(values)
