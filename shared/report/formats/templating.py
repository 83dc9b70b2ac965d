"""The pages' templates and their filters. Whatever a template is given is shown as text."""

import re
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from markupsafe import Markup, escape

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
# A WWPN and a comma. A table makes room for a word of this length, but not for a hash or a URL.
_LONGEST_WHOLE = 24
# After a separator, but not before a prefix length, and between the groups of an IPv6 address.
_JOINTS = re.compile(r"(?<=[/\\,;=&_])(?![/\\]|\d{1,3}\b(?!\.\d))|(?<=[0-9a-fA-F]{3}:)(?=\w)")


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


def wrapped(text: str) -> Markup:
    """Tells a browser where a line may end, so that a name or an address stays in one piece."""
    return Markup(" ").join(map(_word, printable(text).split(" ")))


def _word(word: str) -> Markup:
    if len(word) > _LONGEST_WHOLE:
        return Markup('<span class="long">{}</span>').format(Markup("<wbr>").join(_JOINTS.split(word)))
    return Markup('<span class="whole">{}</span>').format(word) if "-" in word else escape(word)
