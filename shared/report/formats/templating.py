"""The pages' templates and their filters. Whatever a template is given is shown as text."""

import re
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from shared.report.formats.wrapping import wrapped
from shared.report.text import printable
from shared.report.wording.cells import RESULTS

if TYPE_CHECKING:
    from jinja2 import Environment

_WORD_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])")
_AFTER_THE_GIST = re.compile(r"(?<=\.) |(?<=,) (?=wanted: )|$")
_OUTCOME_COLUMNS = ("Effect", "Result")
_LOOKS = {words: str(result) for result, words in RESULTS.items()} | {
    "DESTROY": "wipe",
    "NOT CONFIRMED": "unknown",
    "NOT DONE": "failed",
}


@cache
def templates(*folders: Path) -> "Environment":
    """A template in one of the folders can include the report's styles."""
    from jinja2 import Environment, FileSystemLoader, StrictUndefined  # It stays out of a cold start.

    environment = Environment(
        loader=FileSystemLoader([*folders, Path(__file__).with_name("templates")]),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"wrapped": wrapped, "words": _WORD_BOUNDARY.split, "look": _look}
    environment.filters["gist_and_rest"] = partial(_AFTER_THE_GIST.split, maxsplit=1)
    return environment


def _look(cell: str, header: str) -> str:
    """The class that gives an outcome its sign. No other column has one, so a node's own words cannot pass for it."""
    if header not in _OUTCOME_COLUMNS:
        return "text"
    return next((f"outcome signed {look}" for words, look in _LOOKS.items() if cell.startswith(words)), "outcome")
