"""A plain CSV table, one row a bin, and its covariance file."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from bayesfit.arrays import Array
from bayesfit.errors import InputError
from bayesfit.model.polynomial import Polynomial, parse_terms
from bayesfit.readers.parts import Measurement, Theory, distinct
from bayesfit.readers.spreadsheet import decimal_mark, is_number, number, read_rows
from bayesfit.readers.uncertainties import mirrored

_ERRORS = {"error", "stat", "syst"}
_SPELLINGS = {"errors": "error", "sys": "syst", "sm": "SM"}
_SPELLINGS |= dict.fromkeys(("comments", "note", "notes", "remark", "remarks"), "comment")
_RESERVED = {"bin", "data", "scale", "SM", "theory_error", "comment", *_ERRORS}
# An error taken for an operator would be set to zero, and so dropped in silence.
_LIKE_AN_ERROR = re.compile(r"err|uncert|^(unc|stat|sys|sigma|total|lumi)|_(unc|stat|sys)", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    """The numeric columns by heading, and the bins' names if there are any."""

    columns: dict[str, Array]
    bins: tuple[str, ...]

    def measurement(self) -> tuple[Measurement, dict[str, Array], dict[str, str]]:
        """The measurement with no errors yet, its errors by heading, and the names of the correlated ones."""
        shared = {key: key.removeprefix("syst:") for key in self.columns if key.startswith("syst:")}
        errors = {key: column for key, column in self.columns.items() if key in _ERRORS or key in shared}
        if "error" in errors and errors.keys() & {"stat", "syst"}:
            raise InputError("the column `error` may or may not include `stat` and `syst`. Keep it, or them.")
        return Measurement.of(self._column("data"), bins=self.bins, sm=self.columns.get("SM")), errors, shared

    def theory(self, with_errors: bool) -> Theory:
        terms = {key: column for key, column in self.columns.items() if key not in _RESERVED and ":" not in key}
        prediction = Polynomial.from_terms({(): self._column("SM")} | parse_terms(terms))
        errors = self.columns.get("theory_error") if with_errors else None
        covariance = None if errors is None else np.diag(errors**2)
        return Theory.of(prediction, covariance, scales=self.columns.get("scale"), bins=self.bins)

    def _column(self, key: str) -> Array:
        if key not in self.columns:
            raise InputError(f"there is no column `{key}`. Add it. The columns are: {', '.join(self.columns)}.")
        return self.columns[key]


def parse_table(text: str, decimal: str | None) -> Table:
    rows, separator = read_rows(text, lambda cells: any(_spelled(cell) in ("data", "SM") for cell in cells))
    if len(rows) < 2:
        raise InputError("needs a row of headings, with `data` or `SM` among them, and a row for each bin below it.")
    header, *rows = rows
    width = max(len(row.cells) for row in (header, *rows))
    headings = [_heading(cell) for cell in header.cells] + [""] * (width - len(header.cells))
    for heading, count in Counter(filter(None, headings)).items():
        if count > 1 and heading != "comment":
            raise InputError(f"the column {heading!r} appears {count} times. Keep one.")
    cells = [list(column) for column in zip(*(r.cells + [""] * (width - len(r.cells)) for r in rows), strict=True)]
    counting = [[str(index + first) for index in range(len(rows))] for first in (0, 1)]  # as pandas and R write
    for index, (heading, column) in enumerate(zip(headings, cells, strict=True)):
        if not heading and any(column) and not (index == 0 and column in counting):
            line = next(row.line for row, cell in zip(rows, column, strict=True) if cell)
            raise InputError(f"line {line} has a value in column {index + 1}, which has no heading. Give it one.")
    by_heading = dict(zip(headings, cells, strict=True))
    bins = by_heading.get("bin", [])
    for row, name in zip(rows, bins, strict=False):
        if not name:
            raise InputError(f"line {row.line}, column bin is empty. Name the bin, or start the line with #.")
    numeric = {key: column for key, column in by_heading.items() if key not in ("", "bin", "comment")}
    mark = decimal_mark((cell for column in numeric.values() for cell in column), separator, decimal)
    columns = {
        key: np.array([number(c, mark, f"line {r.line}, column {key}") for r, c in zip(rows, column, strict=True)])
        for key, column in numeric.items()
    }
    for key in sorted(columns.keys() & {*_ERRORS, "theory_error"}):
        for point in np.flatnonzero(columns[key] < 0)[:1]:
            raise InputError(f"line {rows[point].line}, column {key} is negative. Only syst:NAME has a sign.")
    sums = [np.isclose(column[-1], column[:-1].sum(), 1e-6, 0) for column in columns.values()]
    if len(rows) > 2 and (all(sums) or (any(sums) and "".join(bins[-1:]).lower() in ("total", "sum"))):
        raise InputError(f"line {rows[-1].line} is the total of the others. Remove it, or start it with '# '.")
    return Table(columns, distinct(bins, "the column `bin`"))


def parse_matrix(text: str, measurement: Measurement, correlation: bool, decimal: str | None) -> Array:
    """A square of numbers or one triangle. With the bins' names above it or beside it, in any order."""
    size, bins = len(measurement.values), measurement.bins
    rows, separator = read_rows(text, lambda cells: any(is_number(cell) or cell in bins for cell in cells))
    width = max((len(row.cells) for row in rows), default=0)
    grid = np.array([row.cells + [""] * (width - len(row.cells)) for row in rows], dtype=str).reshape(len(rows), width)
    grid = grid[:, (grid != "").any(axis=0)]
    top, left = grid.shape[0] - size, grid.shape[1] - size
    if not {top, left} <= {0, 1}:
        raise InputError(f"has {len(grid)} rows of {grid.shape[1]} cells, but there are {size} bins.")
    order = [_order(names.tolist(), bins) for names in [grid[0, left:]] * top + [grid[top:, 0]] * left]
    mark = decimal_mark(grid[top:, left:].ravel().tolist(), separator, decimal)
    matrix = np.full((size, size), np.nan)
    for (i, j), cell in np.ndenumerate(grid[top:, left:]):
        if cell:
            place = (order[-1][i], order[0][j]) if order else (i, j)
            matrix[place] = number(str(cell), mark, f"line {rows[top + i].line}, entry {j + 1}")
    return mirrored(matrix, bins or list(map(str, range(size))), np.ones(size, dtype=bool), correlation)


def _order(labels: list[str], bins: tuple[str, ...]) -> list[int]:
    names = list(distinct(labels, "its row or column of labels"))
    if sorted(names) == sorted(bins):
        return [bins.index(name) for name in names]
    if any(names == [str(index + first) for index in range(len(names))] for first in (0, 1)):
        return list(range(len(names)))
    raise InputError(
        f"its labels, {', '.join(names[:8])}, are not the names in the table's column `bin`. "
        "Make them the same, or give the numbers alone."
    )


def _spelled(cell: str) -> str:
    """The reserved headings may be in any case."""
    word = re.sub(r"\s+", "_", cell.lower())
    word = _SPELLINGS.get(word, word)
    return word if word in _RESERVED else cell


def _heading(cell: str) -> str:
    kind, colon, name = (part.strip() for part in cell.partition(":"))
    if colon and name and _spelled(kind) == "syst":
        return f"syst:{name.upper() if name.upper() in ('CORR', 'UNCORR') else name}"
    if (heading := _spelled(cell)) in _RESERVED or not heading:
        return heading
    if squared := re.fullmatch(r"(\w+)\s*(\^|\*\*)\s*2", cell):
        return f"{squared[1]}*{squared[1]}"
    if _LIKE_AN_ERROR.search(cell) or not all(factor.strip().isidentifier() for factor in cell.split("*")):
        raise InputError(
            f"the heading {cell!r} is not understood. Write a term such as ctG or ctG*ctW, or one of "
            "bin, data, error, stat, syst, syst:NAME, SM, theory_error, scale, comment."
        )
    return cell
