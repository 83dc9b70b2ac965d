"""Standard output and error. Whatever is written through here stays text: no markup, no control characters."""

import errno
import json
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from shared.report.text import printable


class _Console(Console):
    """A terminal or pipe that has gone must not stop a run halfway through a node."""

    def on_broken_pipe(self) -> None:
        self.quiet = True
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.file.fileno())

    @contextmanager
    def outliving_its_reader(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.errno not in (errno.EIO, errno.EPIPE):
                raise
            self.on_broken_pipe()

    def _check_buffer(self) -> None:
        with self.outliving_its_reader():
            super()._check_buffer()


out = _Console(markup=False, emoji=False, highlight=False)
err = _Console(markup=False, emoji=False, highlight=False, stderr=True)

# In a log, one long value must not push the rest of every row out of sight.
_WIDEST_PADDING = 56


def write(console: Console, text: str = "", style: str = "") -> None:
    for line in text.split("\n"):
        indent = " " * (len(line) - len(line.lstrip(" ")))
        console.print(Text(indent + printable(line), style), soft_wrap=True)


def write_prose(console: Console, text: str, style: str) -> None:
    """The text is wrapped between words on a terminal, and stays one line anywhere else."""
    console.print(Text(printable(text), style), soft_wrap=not console.is_terminal)


def say(text: str = "", style: str = "") -> None:
    write(err, text, style)


def show(text: str = "", style: str = "") -> None:
    write(out, text, style)


def show_bytes(data: bytes) -> None:
    with out.outliving_its_reader():
        sys.stdout.flush()
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()


def show_json(value: object) -> None:
    """Models may be anywhere in the value. The result is ASCII, so no code page can spoil it."""
    show_bytes(json.dumps(value, indent=2, default=lambda model: model.model_dump(mode="json")).encode() + b"\n")


def table(headers: Sequence[str], rows: Iterable[Sequence[str]], style: str = "", whole: str = "") -> Table:
    """The column that `whole` names is never wrapped, so that its values can be copied."""
    drawn = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True, style="dim")
    for header in headers:
        drawn.add_column(header, overflow="fold", style=style, no_wrap=header == whole)
    for row in rows:
        drawn.add_row(*(Text(printable(cell)) for cell in row))
    return drawn


def show_table(
    headers: Sequence[str], rows: Iterable[Sequence[str]], console: Console = out, style: str = "", whole: str = ""
) -> None:
    """The table is fitted to a terminal. Anywhere else a row is one line, however long, so that it can be searched."""
    if console.is_terminal:
        console.print(table(headers, rows, style, whole))
        return
    lines = [[printable(cell) for cell in row] for row in (headers, *rows)]
    widths = [min(max(map(cell_len, column)), _WIDEST_PADDING) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True))
        console.out("  ".join(cells).rstrip())
