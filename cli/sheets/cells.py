"""The cells of a CSV file or an Excel workbook, as text. What Excel is known to have spoilt is marked, not guessed."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import openpyxl
from openpyxl.cell.cell import ERROR_CODES
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.worksheet import Worksheet

from shared.spec.loading.tree import MAX_BYTES, plain_text
from shared.spec.problems import refusal

MOST_ROWS, _MOST_COLUMNS = 20_000, 256
_MOST_UNPACKED_MB = 32
_ROWS_ABOVE_HEADER = 50
_ZIP, _COMPOUND_FILE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
RETYPE = "format the column as Text, and type the value again"
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_SPOILT = {
    r"\d([.,]\d+)?e\+\d+": f"has been rounded by the spreadsheet; {RETYPE}",
    rf"\d\d?-{_MONTH}|{_MONTH}-\d\d": f"has been turned into a date; {RETYPE}",
    "|".join(map(re.escape, ERROR_CODES)) + "|#{3,}": "holds the spreadsheet's error instead of a value",
    r"=.+": "is a formula without its result; open the sheet in Excel, and save it again",
    r"n/a|tb[acd]|null|[-?\u2013\u2014]+": "stands in for a value; give the value, or leave the cell empty",
}
# The two ways in which people and exports keep Excel from dropping leading zeros.
_KEPT_AS_TEXT = re.compile(r"""="([^"]*)"|'(\d.*)""")


@dataclass(frozen=True, slots=True)
class Cell:
    row: int
    column: int
    """Both count from 1."""
    text: str = ""
    fault: str | None = None
    """It counts only in a column that is read."""
    is_number: bool = False
    """The workbook holds a number, which keeps no leading zeros."""

    @property
    def place(self) -> str:
        return f"row {self.row}, column {get_column_letter(self.column)}"


type Row = list[Cell]


def read_rows(data: bytes, is_header: Callable[[Row], bool]) -> list[Row]:
    """Returns the header and the rows below it, or nothing if there is no header. Raises SpecError."""
    if len(data) > MAX_BYTES:
        raise refusal("the file is larger than the limit of 4 MB")
    if data.startswith(_COMPOUND_FILE):
        raise refusal("this is an .xls workbook, or one with a password; save it as .xlsx or CSV without one")
    found: dict[str, list[Row]] = {}
    for name, rows in _worksheets(data) if data.startswith(_ZIP) else _ways_to_split(plain_text(data)):
        if header := next(filter(is_header, islice(rows, _ROWS_ABOVE_HEADER)), None):
            found.setdefault(name, [header, *rows])
    if len(found) > 1:
        raise refusal(f"the worksheets {' and '.join(found)} each list nodes; hide all but one")
    return next(iter(found.values()), [])


def _ways_to_split(text: str) -> Iterator[tuple[str, Iterator[Row]]]:
    """Only the right separator gives a header, so nothing has to be sniffed."""
    return (("", _split(text, separator)) for separator in ",;\t|")


def _split(text: str, separator: str) -> Iterator[Row]:
    reader, number = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True), 0
    try:
        for number, texts in enumerate(reader, 1):
            _require_room(number, len(texts))
            yield [_cell(number, column, text) for column, text in enumerate(texts, 1)]
            # Otherwise a quotation mark in a note could swallow the rows below it without a word.
            if any(line.count(separator) >= len(texts) - 1 > 2 for text in texts for line in text.split("\n")[1:]):
                raise refusal(f"row {number} has a quotation mark that is not closed")
    except csv.Error:
        raise refusal(f"row {number + 1} has a quotation mark that is not closed, or a cell that is too long") from None


def _worksheets(data: bytes) -> Iterator[tuple[str, Iterator[Row]]]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive, warnings.catch_warnings(action="ignore"):
            is_small = sum(part.file_size for part in archive.infolist()) <= _MOST_UNPACKED_MB * 2**20
            books = [openpyxl.load_workbook(io.BytesIO(data), data_only=only) for only in (True, False) if is_small]
    except Exception:  # openpyxl lets through whatever its parsers raise.
        raise refusal("this is not a workbook that can be read; save it again as .xlsx or CSV") from None
    if not books:
        raise refusal(f"the workbook unpacks to more than the limit of {_MOST_UNPACKED_MB} MB")
    for results, formulas in zip(books[0].worksheets, books[1].worksheets, strict=True):
        if results.sheet_state == "visible":
            yield repr(results.title), _rows_of(results, formulas)


def _rows_of(results: Worksheet, formulas: Worksheet) -> Iterator[Row]:
    """A value that is merged over several rows, as a site's name often is, counts in each of them."""
    merged = {
        (row, area.min_col): (area.min_row, area.min_col)
        for area in results.merged_cells.ranges
        for row in range(area.min_row, min(area.max_row, MOST_ROWS) + 1)
    }
    width = results.max_column
    for row in range(1, results.max_row + 1):
        _require_room(row, width)
        places = (merged.get((row, column), (row, column)) for column in range(1, width + 1))
        yield [_typed(row, at[1], results.cell(*at), formulas.cell(*at)) for at in places]


def _typed(row: int, column: int, result: Any, formula: Any) -> Cell:
    # A formula whose result is empty text has that type, while one that was never worked out has none.
    match formula.value if result.value is None and result.data_type == "n" else result.value:
        case None:
            return Cell(row, column)
        case str(text):
            return _cell(row, column, text)
        case bool(answer):
            return Cell(row, column, str(answer).lower())
        case int(number) | float(number) if number == int(number) and abs(number) < 10**15:
            is_padded = bool(re.fullmatch("00+", result.number_format))
            digits = f"{int(number):0{len(result.number_format) if is_padded else 1}}"
            return Cell(row, column, digits, is_number=not is_padded)
        case int(number) | float(number):
            return Cell(row, column, str(number), f"is stored as a number, which may have lost digits; {RETYPE}")
        case other:
            return Cell(row, column, str(other), f"is stored as a date, a time or an array; {RETYPE}")


def _cell(row: int, column: int, text: str) -> Cell:
    text = text.strip().strip("\u200b\u200e\u200f\ufeff").strip()
    if kept := _KEPT_AS_TEXT.fullmatch(text):
        return Cell(row, column, kept[1] or kept[2] or "")
    fault = next((fault for sign, fault in _SPOILT.items() if re.fullmatch(sign, text, re.IGNORECASE)), None)
    return Cell(row, column, text, fault)


def _require_room(rows: int, columns: int) -> None:
    if rows > MOST_ROWS or columns > _MOST_COLUMNS:
        raise refusal(f"the sheet is over the limit of {MOST_ROWS:,} rows or {_MOST_COLUMNS} columns, empty ones too")
