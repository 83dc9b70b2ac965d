"""A report as one HTML page that needs nothing else: no script, font or image."""

import re
from functools import cache, partial
from itertools import takewhile
from typing import TYPE_CHECKING

from shared.report.formats.templating import templates
from shared.report.judging.verdict import Tone
from shared.report.model import Report
from shared.report.text import moment
from shared.report.wording.cable_map import cable_map
from shared.report.wording.cells import RESULTS
from shared.report.wording.grid import State
from shared.report.wording.provenance import provenance
from shared.report.wording.sections import matches
from shared.report.wording.tables import Section
from shared.report.wording.view import view

if TYPE_CHECKING:
    from jinja2 import Template

_WORD_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])")
_AFTER_THE_GIST = re.compile(r"(?<=\.) |(?<=,) (?=wanted: )|$")
_OUTCOME_COLUMNS = ("Effect", "Result")
_LOOKS = {words: str(result) for result, words in RESULTS.items()} | {
    "DESTROY": "wipe",
    "NOT CONFIRMED": "unknown",
    "NOT DONE": "failed",
}


def page(report: Report, name: str = "page.html", **more: object) -> str:
    """`name` can be a template that extends the report's, and `more` is what that needs."""
    shown = view(report)
    deciding = list(takewhile(_decides, shown.sections))
    return template(name).render(
        view=shown,
        deciding=deciding,
        sections=shown.sections[len(deciding) :],
        states=[state for state in State if any(state in row.states for row in shown.grid)],
        cabling=cable_map(report),
        folded=[section for section in (matches(report), *provenance(report)) if section.rows],
        written=moment(report.written_at),
        **more,
    )


def _decides(section: Section) -> bool:
    """What an approver must not miss comes straight after the answer, however many nodes the grid has."""
    return section.key == "consequences" or (section.key == "wipes" and section.tone is Tone.BAD)


def _look(cell: str, header: str) -> str:
    """The class that gives an outcome its sign. No other column has one, so a node's own words cannot pass for it."""
    if header not in _OUTCOME_COLUMNS:
        return "text"
    return next((f"outcome signed {look}" for words, look in _LOOKS.items() if cell.startswith(words)), "outcome")


@cache
def template(name: str) -> "Template":
    environment = templates()
    environment.filters |= {"words": _WORD_BOUNDARY.split, "look": _look}
    environment.filters["gist_and_rest"] = partial(_AFTER_THE_GIST.split, maxsplit=1)
    return environment.get_template(name)
