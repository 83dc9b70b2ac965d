"""A report for a pull request or a job summary."""

import re
from collections.abc import Iterable, Iterator, Sequence

from shared.report.model import Report
from shared.report.text import count, printable
from shared.report.wording.provenance import provenance
from shared.report.wording.view import View

# GitHub drops a job summary of more than 1 MiB.
_MOST_ROWS = 100
_MARKUP = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
# Hosts turn these into links, mentions and emoji even when they are escaped. An empty comment splits the text.
_AUTOMATIC = re.compile(r"@(?=\w)|#(?=\w)|:(?=//|[a-z0-9_+-]*[a-z][a-z0-9_+-]*:)|\bwww(?=\.)|(?i:\bgh(?=-\d))")


def markdown(report: Report) -> str:
    return "\n\n".join(_blocks(report)) + "\n"


def _blocks(report: Report) -> Iterator[str]:
    shown = View(report)
    if shown.label:
        yield f"> **{_text(shown.label)}**"
    yield f"## {_text(shown.title)}"
    yield f"**{shown.verdict.question} {shown.verdict.answer}.** {_text(shown.verdict.headline)}"
    yield f"**Next:** {_text(shown.verdict.advice)}"
    yield from (f"> {_text(alert)}" for alert in shown.alerts)
    if shown.grid:
        yield _table(("Node", "State", *shown.steps), [(row.nodes, row.standing, *row.states) for row in shown.grid])
    for section in shown.sections:
        yield f"### {section.title}"
        if section.lead:
            yield section.lead
        yield _table(section.headers, section.rows, whole=section.key in ("wipes", "secrets"))
    for listing in shown.listings[:_MOST_ROWS]:
        yield f"### {_text(listing.title)}"
        # Indented, because no line can end such a block.
        yield "\n".join(f"    {line}" for line in listing.lines)
    if shown.lanes:
        yield "### Calls and restarts"
        yield _table(("Node", "Timeline"), [(lane.node, lane.summary) for lane in shown.lanes])
    for section in provenance(report):
        yield f"### {section.title}"
        yield _table(section.headers, section.rows)
    yield "### Record"
    yield "\n".join(f"- **{name}:** {_text(value)}" for name, value in shown.record)


def _table(headers: Sequence[str], rows: Sequence[Sequence[str]], whole: bool = False) -> str:
    kept = rows if whole else rows[:_MOST_ROWS]
    lines = [_row(headers), "|" + "---|" * len(headers), *map(_row, kept)]
    if left_out := len(rows) - len(kept):
        lines.append(f"\n**{count(left_out, 'more row')} in the HTML and JSON formats.**")
    return "\n".join(lines)


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(map(_text, cells))} |"


def _text(text: str) -> str:
    return _AUTOMATIC.sub(r"\g<0><!-- -->", _MARKUP.sub(r"\\\g<0>", printable(text)).translate(_ENTITIES))
