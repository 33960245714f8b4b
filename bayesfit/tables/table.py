"""The one table. Text stays text in every format, and CSV and JSON keep every digit."""

import csv
import io
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayesfit.errors import InputError, suggest
from bayesfit.model.problem import Problem
from bayesfit.result.result import Fits, Result, named_caveats
from bayesfit.tables.cells import Name, Plain, plain
from bayesfit.tables.html import as_html
from bayesfit.tables.latex import as_latex
from bayesfit.tables.layout import Layout
from bayesfit.tables.text import as_text


@dataclass(frozen=True)
class Table(Layout):
    """Programs get these rows, as CSV or JSON. People get `reading` in their place, if there is one."""

    reading: "Table | None" = None

    @classmethod
    def of(
        cls,
        title: str,
        columns: Iterable[str | Name],
        rows: Iterable[Iterable[Any]],
        notes: Iterable[str] = (),
        *,
        about: Result | Fits | Problem | None,
        total: bool = False,
        spans: Iterable[Name | None] = (),
    ) -> "Table":
        """From NumPy or Python values. `about` has no default, so that no table can forget a fit's caveats."""
        if isinstance(about, Mapping):
            said = named_caveats(about)
        else:
            said = about.caveats if isinstance(about, Result) else []
        cells = tuple(tuple(cell.item() if isinstance(cell, np.generic) else cell for cell in row) for row in rows)
        return cls(title, tuple(columns), cells, tuple(notes), tuple(said), total, tuple(spans))

    def read_as(self, reading: "Table", advice: Iterable[str] = (), spare: Iterable[str] = ()) -> "Table":
        return replace(self, reading=replace(reading, advice=tuple(advice), spare=tuple(spare)))

    def with_caveats_in_rows(self) -> "Table":
        """For a CSV file, which has no other place for them."""
        if not self.caveats or "caveats" in self.columns:
            return self
        rows = tuple((*row, " ".join(self.caveats)) for row in self.rows)
        return replace(self, columns=(*self.columns, "caveats"), rows=rows)

    def render(self, format: str = "table") -> str:
        renderers = {"table": self.text, "csv": self.csv, "json": self.json, "latex": self.latex}
        if format not in renderers:
            raise InputError(f"there is no format {format!r}. {suggest(format, renderers)}")
        return renderers[format]()

    def text(self) -> str:
        return as_text(self.reading or self)

    def latex(self) -> str:
        return as_latex(self.reading or self)

    def html(self) -> str:
        return as_html(self.reading or self)

    def csv(self) -> str:
        """The header and the rows alone."""
        return csv_text(self._keys(), ([plain(cell) for cell in row] for row in self.rows))

    def json(self) -> str:
        """The caveats lead the notes too, for programs that show only those."""
        keys = self._keys()
        rows = [dict(zip(keys, map(plain, row), strict=True)) for row in self.rows]
        content = {"title": self.title, "rows": rows, "notes": self.caveats + self.notes, "caveats": self.caveats}
        return json.dumps(content, indent=1, allow_nan=False) + "\n"

    def _keys(self) -> list[str]:
        first, *others = (str(plain(column)) for column in self.columns)
        while first in others:  # a coefficient may have the very name of the first column
            first += "_"
        return [first, *others]

    def __str__(self) -> str:
        return self.text().rstrip()

    def _repr_html_(self) -> str:
        return self.html()


def stacked(tables: Mapping[str, Table], title: str, fits: Fits) -> Table:
    """The tables of several fits, one below another, after a column `fit`. A column that one lacks is empty there."""
    if len(fits) == 1:
        return next(iter(tables.values()))
    columns = list(dict.fromkeys(column for table in tables.values() for column in table.columns))
    rows = []
    for fit, table in tables.items():
        for row in table.rows:
            cells = dict(zip(table.columns, row, strict=True))
            rows.append([fit, *map(cells.get, columns)])
    notes = shared_notes({fit: table.notes for fit, table in tables.items()})
    whole = Table.of(title, ["fit", *columns], rows, notes, about=fits)
    readings = {fit: table.reading for fit, table in tables.items() if table.reading}
    if not readings:
        return whole
    advice = shared_notes({fit: reading.advice for fit, reading in readings.items()})
    return whole.read_as(stacked(readings, title, fits), advice)


def shared_notes(notes: Mapping[str, Sequence[str]]) -> list[str]:
    """Each note once, after the names of the fits that have it, unless all do."""
    found = []
    for note in dict.fromkeys(note for own in notes.values() for note in own):
        fits = [fit for fit, own in notes.items() if note in own]
        found.append(note if len(fits) == len(notes) else f"{', '.join(fits)}: {note}")
    return found


def csv_text(header: Sequence[str], rows: Iterable[Sequence[Plain]]) -> str:
    stream = io.StringIO()
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(map(_inert, header))
    writer.writerows(map(_inert, row) for row in rows)
    return stream.getvalue()


def _inert(cell: Plain) -> Plain:
    """An apostrophe keeps a spreadsheet from running text as a formula. A list is written as JSON."""
    if isinstance(cell, list):
        return json.dumps(cell)
    if isinstance(cell, str):
        cell = cell.replace("\r", "\n")  # the writer quotes only its own line ending
        return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
    return cell
