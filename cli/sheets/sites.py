"""Filling a base file in from a sheet's rows. Whatever is wrong is told by the cell that it came from."""

import re
from collections.abc import Iterator
from copy import deepcopy
from itertools import zip_longest

from cli.files.document import Document, KeyPath, as_yaml, put, spelt
from cli.files.sites import repeats
from cli.sheets.cells import Cell, Row, read_rows
from cli.sheets.columns import FOR_NOTES, NODE, SITE, Column, column_of, is_header
from shared.report.text import count
from shared.spec.model import SiteSpec
from shared.spec.problems import SpecError, SpecProblem, refusal
from shared.spec.reader import read_site
from shared.steps.readiness import objection_to_accepting

type _Record = dict[KeyPath, Cell]
"""One row's cells, by their column's key."""


class Sheet:
    """Raises SpecError with every problem, unless each site's file is valid and the sites repeat nothing."""

    def __init__(self, base: Document, data: bytes) -> None:
        self.left_out: list[str] = []
        """The headings that name no key."""
        self.unread: list[str] = []
        """The keys that are written, although rackready does not read them."""
        self._base, self._problems = base, list[SpecProblem]()
        self._columns: dict[KeyPath, Column] = {}
        self._origins: dict[tuple[str, str], tuple[Column, Cell]] = {}
        """The cell behind each key, by the site's name and the key's path."""

        # Each stage ends the reading if it finds a problem, since the next would only report it again.
        header, *rows = read_rows(data, is_header) or [[]]
        self._read_header(header)
        self._require_sound()
        if not {SITE, NODE} <= self._columns.keys():
            raise refusal("no row has the headings `site` and `node`. Each row below them is to describe one node")
        documents = dict(map(self._document, self._sites(header, rows)))
        self._require_sound()
        if not documents:
            raise refusal("there is no row below the headings")
        self.texts = {name: as_yaml(document) for name, document in documents.items()}
        """Each site's master file, by the site's name."""
        specs = list(self._specs())
        for repeat in repeats(specs):
            first, again = (self._place(specs[each.site].name, each.key) for each in (repeat.first, repeat.again))
            self._report(again, f"the {repeat.kind} {repeat.value} is also in {first}")
        self._require_sound()

    def _read_header(self, header: Row) -> None:
        for heading in (cell for cell in header if cell.text and not FOR_NOTES.fullmatch(cell.text)):
            try:
                column = column_of(heading, self._base)
            except ValueError as error:
                self._report(f"{heading.place} ({heading.text})", str(error))
                continue
            if column is None:
                self.left_out.append(heading.text)
            elif other := next((each for each in self._columns.values() if _overlap(each.path, column.path)), None):
                self._report(column.place(heading), f"is the same key as {other.place(other.heading)}; keep one")
            else:
                self._columns[column.path] = column
                self.unread += [] if column.shape else [heading.text]
        # So that the columns' order makes no difference to the files.
        self._columns = dict(sorted(self._columns.items(), key=lambda pair: spelt(pair[0])))

    def _sites(self, header: Row, rows: list[Row]) -> list[list[_Record]]:
        sites: dict[str, list[_Record]] = {}
        for row in (row for row in rows if row and not is_header(row)):
            for cell, heading in zip_longest(row, header):
                if cell and cell.text and not (heading and heading.text):
                    self._report(cell.place, "has no heading. In a CSV file, quote a value that holds the separator")
            cells = [*row, *(Cell(row[0].row, heading.column) for heading in header[len(row) :])]
            record = {path: cells[column.heading.column - 1] for path, column in self._columns.items()}
            if not any(cell.text for cell in record.values()):
                continue
            if lacking := next((path for path in (SITE, NODE) if not record[path].text), None):
                self._report(
                    self._columns[lacking].place(record[lacking]), "is empty; each row needs its site and node"
                )
            else:
                sites.setdefault(record[SITE].text.casefold(), []).append(record)
        return list(sites.values())

    def _document(self, records: list[_Record]) -> tuple[str, Document]:
        name, document = records[0][SITE].text, deepcopy(self._base)
        pattern = document.pop("nodes")[0]
        nodes = {"nodes": [deepcopy(pattern) for _ in records]}
        for path, column in self._columns.items():
            cells = [record[path] for record in records]
            if path[0] == "nodes":
                for place, cell in enumerate(cells):
                    self._fill(name, nodes, ("nodes", place, *path[2:]), column, [cell])
            else:
                self._fill(name, document, path, column, cells)
        return name, document | {"nodes": [_name_first(node) for node in nodes["nodes"]]}

    def _fill(self, site: str, document: Document, path: KeyPath, column: Column, cells: list[Cell]) -> None:
        """A site's value can be in one of its rows or in all. Empty cells leave what the base file has."""
        given = []
        for cell in (cell for cell in cells if cell.text):
            try:
                given.append((cell, column.value(cell)))
            except ValueError as error:
                self._report(column.place(cell), str(error))
        self._origins[site, spelt(path)] = column, given[0][0] if given else cells[0]
        for cell, value in given[1:]:
            if str(value).casefold() != str(given[0][1]).casefold():
                self._report(column.place(cell), f"differs from row {given[0][0].row}, but a site has only one")
        if given:
            put(document, path, given[0][1])

    def _specs(self) -> Iterator[SiteSpec]:
        of_base: dict[tuple[str, str], list[str]] = {}
        for site, text in self.texts.items():
            try:
                yield read_site(text, objection_to_accepting)
            except SpecError as error:
                for problem in error.problems:
                    # Its lines are those of a file that nobody has seen.
                    message = re.sub(r" on line \d+", "", problem.message)
                    if (site, key := re.sub(r"\[\d+]$", "", problem.path)) in self._origins:
                        self._report(self._place(site, key), message)
                    else:
                        of_base.setdefault((problem.path, message), []).append(site)
        for (path, message), sites in of_base.items():
            others = f" and {count(len(sites) - 1, 'other site')}" if sites[1:] else ""
            self._report(f"{path} of {sites[0]}{others}, which no column gives", message)

    def _place(self, site: str, key: str) -> str:
        """An Arc machine has its node's name unless the file says otherwise."""
        for path in (key, key.replace(".arc_machine_name", ".name")):
            column, cell = self._origins.get((site, path), (None, None))
            if column and cell and (cell.text or not path.endswith(".arc_machine_name")):
                return column.place(cell)
        return f"{key} of {site}"

    def _report(self, place: str, message: str) -> None:
        self._problems.append(SpecProblem(None, place, message))

    def _require_sound(self) -> None:
        if self._problems:
            raise SpecError(self._problems)


def _overlap(one: KeyPath, other: KeyPath) -> bool:
    return all(step == others for step, others in zip(one, other, strict=False))


def _name_first(node: Document) -> Document:
    return dict(sorted(node.items(), key=lambda pair: (pair[0] != "name", isinstance(pair[1], dict | list))))
