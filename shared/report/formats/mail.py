"""What the Logic App is asked to send, and how text is made fit for it. `infra/workflow.json` is the other end."""

import html
import re
from collections.abc import Iterable, Iterator

from shared.model import Model
from shared.report.text import LONGEST_LINE, cut, labelled
from shared.report.wording.tables import Section

MOST_ROWS = 6
_MOST_WIPES = 20

_MARKUP = re.compile(r"[<>&\[\]*`\\~]|(?<![^\W_])_|_(?![^\W_])")
_TO_FULL_WIDTH = 0xFEE0
_WHERE_LINKS_FORM = re.compile(r"(?<=:)(?=//)|(?<=www)(?=\.)", re.IGNORECASE)


class Card(Model):
    run_id: str
    plan_digest: str
    subject: str
    text: str
    command_html: str
    """How to answer without the card."""


class Notice(Model):
    """One message to everyone and then, if there is a card, a copy of that to each."""

    to: tuple[str, ...]
    subject: str
    html: str
    card: Card | None = None


def subject(label: str | None, text: str) -> str:
    return cut(labelled(label, text))


def table_title(table: Section) -> str:
    return f"{table.title} ({len(table.rows)})"


def table_lines(table: Section) -> Iterator[str]:
    most = _MOST_WIPES if table.key == "wipes" else MOST_ROWS
    for nodes, what, *cells in table.rows[:most]:
        details = (f"{header.lower()}: {cell}" for header, cell in zip(table.headers[2:], cells, strict=True) if cell)
        # A long list of nodes must not push out what is done to them.
        yield cut(f"{cut(nodes, LONGEST_LINE // 4)}: {'; '.join((what, *details))}")
    yield from more(len(table.rows) - most)


def more(left_out: int) -> Iterable[str]:
    return [f"and {left_out} more, which the link below shows"] if left_out > 0 else []


def as_html(text: str) -> str:
    return html.escape(_unlinked(text))


def inert(text: str) -> str:
    """A card's text is read as Markdown by Outlook and as HTML by other clients, and no escape suits both."""
    return _MARKUP.sub(lambda mark: chr(ord(mark[0]) + _TO_FULL_WIDTH), _unlinked(text))


def _unlinked(text: str) -> str:
    return _WHERE_LINKS_FORM.sub("\N{ZERO WIDTH SPACE}", text)
