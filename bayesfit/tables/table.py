"""The one table. Text stays text in every format, and CSV and JSON keep every digit."""

import csv
import io
import json
import math
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

from bayesfit.errors import InputError, suggest

Cell = str | int | float | None

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}", "\n": " ", "\r": " "}
)


@dataclass(frozen=True)
class Table:
    """The first column names the row. A cell is text, a finite number, or `None` where there is no value."""

    title: str
    columns: tuple[str, ...]
    rows: tuple[tuple[Cell, ...], ...]
    notes: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, title: str, columns: Sequence[str], rows: Iterable[Iterable[Any]], notes: Iterable[str] = ()
    ) -> "Table":
        """From NumPy or Python values. NaN and infinities become empty cells."""
        first, *others = columns
        while first in others:  # a coefficient may have the very name of the first column
            first += "_"
        return cls(title, (first, *others), tuple(tuple(map(_cell, row)) for row in rows), tuple(notes))

    @property
    def numeric(self) -> list[bool]:
        """For each column, whether it holds no text."""
        return [not any(isinstance(row[i], str) for row in self.rows) for i in range(len(self.columns))]

    def render(self, format: str = "table") -> str:
        renderers = {"table": self.text, "csv": self.csv, "json": self.json, "latex": self.latex}
        if format not in renderers:
            raise InputError(f"there is no format {format!r}. {suggest(format, renderers)}")
        return renderers[format]()

    def text(self) -> str:
        """Aligned columns, as wide as they need to be."""
        lines = [self.columns, *([shown(cell) for cell in row] for row in self.rows)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        lines.insert(1, ["-" * width for width in widths])
        specs = [f"{'>' if numeric else '<'}{width}" for numeric, width in zip(self.numeric, widths, strict=True)]
        body = ["  ".join(map(format, line, specs)).rstrip() for line in lines]
        notes = [textwrap.fill(note, 120, break_long_words=False, break_on_hyphens=False) for note in self.notes]
        return "\n".join([self.title, *body, *notes]) + "\n"

    def csv(self) -> str:
        """The header and the rows alone. An apostrophe keeps a spreadsheet from running text as a formula."""
        stream = io.StringIO()
        csv.writer(stream, lineterminator="\n").writerows(map(_inert, row) for row in (self.columns, *self.rows))
        return stream.getvalue()

    def json(self) -> str:
        rows = [dict(zip(self.columns, row, strict=True)) for row in self.rows]
        return json.dumps({"title": self.title, "rows": rows, "notes": self.notes}, indent=1, allow_nan=False) + "\n"

    def latex(self) -> str:
        """A `tabular` that needs no package, with the title and the notes as comments."""
        header, *body = (" & ".join(map(_latex, row)) + r" \\" for row in (self.columns, *self.rows))
        comments = [f"% {line}" for text in (self.title, *self.notes) for line in text.splitlines()]
        begin = rf"\begin{{tabular}}{{{''.join('r' if numeric else 'l' for numeric in self.numeric)}}}"
        return "\n".join([*comments, begin, r"\hline", header, r"\hline", *body, r"\hline", r"\end{tabular}", ""])

    def html(self) -> str:
        def line(tag: str, cells: Sequence[Cell]) -> str:
            return "<tr>" + "".join(f"<{tag}>{escape(shown(cell))}</{tag}>" for cell in cells) + "</tr>"

        head = f"<caption>{escape(self.title)}</caption><thead>{line('th', self.columns)}</thead>"
        body = "".join(line("td", row) for row in self.rows)
        return f"<table>{head}<tbody>{body}</tbody></table>" + "".join(f"<p>{escape(n)}</p>" for n in self.notes)

    def __str__(self) -> str:
        return self.text().rstrip()

    def _repr_html_(self) -> str:
        return self.html()


def shown(cell: Cell) -> str:
    """A cell as people read it, to four significant digits."""
    if isinstance(cell, float):
        return f"{cell:.0f}" if 1e4 <= abs(cell) < 1e6 else f"{cell + 0.0:.4g}"
    return "-" if cell is None else str(cell)


def _cell(value: Any) -> Cell:
    value = value.item() if hasattr(value, "item") else value
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _inert(cell: Cell) -> Cell:
    if isinstance(cell, str):
        cell = cell.replace("\r", "\n")  # the writer quotes only its own line ending
        return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
    return cell


def _latex(cell: Cell) -> str:
    if cell is None or isinstance(cell, str):
        return "--" if cell is None else cell.translate(_LATEX)
    mantissa, _, exponent = shown(cell).partition("e")
    return rf"${mantissa} \times 10^{{{int(exponent)}}}$" if exponent else f"${mantissa}$"
