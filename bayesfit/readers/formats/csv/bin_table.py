"""A plain CSV table, one row a bin."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from bayesfit.arrays import Array
from bayesfit.errors import InputError
from bayesfit.model.polynomial import Polynomial, parse_terms
from bayesfit.readers.formats.csv.spreadsheet import (
    NOTES,
    Row,
    cell_number,
    decimal_mark,
    is_numbering,
    read_rows,
    upper_limit,
)
from bayesfit.readers.measurement import Measurement, distinct
from bayesfit.readers.printed.digits import rounding
from bayesfit.readers.printed.error_bars import Error
from bayesfit.readers.printed.error_labels import Label
from bayesfit.readers.printed.sources import SHIFT, UNCORRELATED, WITHIN_DATASET
from bayesfit.readers.theory import Theory
from bayesfit.spelling import plain

_ERRORS = ("error", "stat", "syst", "total")
_SIDES = {f"{error}_{side}" for error in _ERRORS for side in ("up", "down")}
_SPELLINGS = {"errors": "error", "sm": "SM"}
_SPELLINGS |= {f"sys{side}": f"syst{side}" for side in ("", "_up", "_down")}
_SPELLINGS |= dict.fromkeys(NOTES, "comment")
_RESERVED = {"bin", "low", "high", "data", "level", "scale", "SM", "theory_error", "comment", *_ERRORS, *_SIDES}
_LEVEL = 0.95


@dataclass(frozen=True)
class CsvTable:
    """The numeric columns by heading, and the bins' names if there are any.

    `named_errors` are further columns that the config calls errors. In the rows that are `limited`, `data` is a limit.
    """

    columns: dict[str, Array]
    bins: tuple[str, ...]
    named_errors: Collection[str]
    limited: Array

    @property
    def terms(self) -> list[str]:
        """The headings that can only be terms of the prediction."""
        return [key for key in self.columns if key not in _RESERVED and not _is_error(key, self.named_errors)]

    def measurement(self, name: str, level: float | None) -> Measurement:
        values, theory = self._column("data"), self.columns.get("theory_error")
        measurement = Measurement(
            name,
            values,
            errors=tuple(self._errors()),
            theory_error=None if theory is None else Error.printed(Label.of("theory_error"), theory, -theory),
            usual_matrix_errors=_ERRORS,
            keys=self.bins,
            edges=self._edges(),
            sm=self.columns.get("SM"),
            rounding=rounding(values, least_digits=3),
        )
        if not self.limited.any():
            return measurement
        levels = np.nan_to_num(self.columns.get("level", np.nan), nan=level or _LEVEL)
        return measurement.with_upper_limits(np.where(self.limited, values, np.nan), levels)

    def theory(self, with_errors: bool) -> Theory:
        terms = parse_terms({key: self.columns[key] for key in self.terms})
        prediction = Polynomial.from_terms({(): self._column("SM")} | terms)
        errors = self.columns.get("theory_error") if with_errors else None
        covariance = None if errors is None else sparse.diags_array(errors**2, format="csr")
        return Theory.of(prediction, covariance, scales=self.columns.get("scale"), bins=self.bins, edges=self._edges())

    def _errors(self) -> list[Error]:
        errors = {}
        for key in self.columns:
            if not _is_error(key, self.named_errors):
                continue
            if key in _SIDES:
                name = key.rpartition("_")[0]
                if name in self.columns:
                    raise InputError(f"there is both `{name}` and `{key}`. Keep one.")
                plus, minus = self._column(f"{name}_up"), -np.abs(self._column(f"{name}_down"))
            else:
                name, plus, minus = key, self.columns[key], -self.columns[key]
            errors[name] = Error.printed(Label.of(name), plus, minus)
        if "error" in errors and errors.keys() & {"stat", "syst"}:
            # Beside them, it may be their total or a further error.
            errors["error"] = replace(errors["error"], label=Label("error", total="qualified"))
        return list(errors.values())

    def _edges(self) -> tuple[Array, ...]:
        if not self.columns.keys() & {"low", "high"}:
            return ()
        edges = np.column_stack([self._column("low"), self._column("high")])
        if (edges[:, 0] >= edges[:, 1]).any():
            raise InputError("the columns `low` and `high` are a bin's edges, so `low` must be the smaller.")
        return (edges,)

    def _column(self, key: str) -> Array:
        if key not in self.columns:
            raise InputError(f"there is no column `{key}`. Add it. The columns are: {', '.join(self.columns)}.")
        return self.columns[key]


def parse_table(text: str, decimal: str | None, named_errors: Collection[str], ignored: Collection[str]) -> CsvTable:
    rows, separator = read_rows(text, lambda cells: any(_spelled(cell) in ("data", "SM") for cell in cells))
    if len(rows) < 2:
        raise InputError("needs a row of headings, with `data` or `SM` among them, and a row for each bin below it.")
    header, *rows = rows
    headings = ["comment" if cell in ignored else _heading(cell, named_errors) for cell in header.cells]
    cells = _by_heading(headings, rows)
    bins = cells.pop("bin", [])
    if "" in bins:
        raise InputError(f"line {rows[bins.index('')].line}, column bin is empty. Name it, or start the line with #.")
    limited = np.array([bool(upper_limit(cell)) for cell in cells.get("data", [""] * len(rows))])
    if limited.any():
        cells["data"] = [upper_limit(cell) or cell for cell in cells["data"]]
    numeric = [cell for column in cells.values() for cell in column]
    mark = decimal_mark(numeric, separator, decimal)
    columns = {}
    for key, column in cells.items():
        values = []
        for cell, row, is_limit in zip(column, rows, limited, strict=True):
            place = f"line {row.line}, column {key}"
            if key == "level":
                values.append(_level(cell, mark, place) if is_limit and cell else np.nan)
            elif is_limit and _is_error(key, named_errors):
                values.append(_error_of_limit(cell, mark, place))
            else:
                values.append(cell_number(cell, mark, place, infinite=key in ("low", "high")))
        columns[key] = np.array(values)
    _require_signs(columns, limited, rows)
    _require_no_total(columns, bins, rows)
    return CsvTable(columns, distinct(bins, "the column `bin`"), named_errors, limited)


def _by_heading(headings: list[str], rows: list[Row]) -> dict[str, list[str]]:
    """The cells of each column that is read."""
    counts = Counter(heading for heading in headings if heading not in ("", "comment"))
    [(heading, count)] = counts.most_common(1) or [("", 0)]
    if count > 1:
        raise InputError(f"the column {heading!r} appears {count} times. Keep one.")
    cells = {}
    for index in range(max(len(headings), *(len(row.cells) for row in rows))):
        column = [row.cell(index) for row in rows]
        heading = headings[index] if index < len(headings) else ""
        if heading in counts:
            cells[heading] = column
        elif not heading and any(column) and not (index == 0 and is_numbering(column)):
            line = next(row.line for row in rows if row.cell(index))
            raise InputError(f"line {line} has a value in column {index + 1}, which has no heading. Give it one.")
    return cells


def _is_error(key: str, named_errors: Collection[str]) -> bool:
    return key in _ERRORS or key in _SIDES or key.startswith(SHIFT) or key in named_errors


def _error_of_limit(cell: str, mark: str, place: str) -> float:
    if plain(cell) not in ("", "-") and cell_number(cell, mark, place):
        raise InputError(f"{place} gives an error to an upper limit, which holds its errors already. Leave it empty.")
    return 0.0


def _level(cell: str, mark: str, place: str) -> float:
    level = cell_number(cell.removesuffix("%").strip(), mark, place)
    level = level / 100 if level > 1 or cell.endswith("%") else level
    if not 0.5 <= level < 1:
        raise InputError(f"{place} has {cell!r}. Write a confidence level such as 0{mark}95.")
    return level


def _require_signs(columns: dict[str, Array], limited: Array, rows: list[Row]) -> None:
    for key, column in columns.items():
        unsigned = key in _ERRORS or key == "theory_error" or (key in _SIDES and key.endswith("_up"))
        if unsigned and column.min() < 0:
            raise InputError(f"line {rows[column.argmin()].line}, column {key} is negative. Only syst:NAME has a sign.")
    if limited.any() and (wrong := limited & (columns["data"] <= 0)).any():
        raise InputError(f"line {rows[wrong.argmax()].line} has an upper limit that is not positive.")


def _require_no_total(columns: dict[str, Array], bins: list[str], rows: list[Row]) -> None:
    if len(rows) <= 2:
        return
    sums = [np.isclose(column[-1], column[:-1].sum(), 1e-6, 0) for column in columns.values()]
    named = bool(bins) and bins[-1].lower() in ("total", "sum")
    # In one column alone, as in the counts 1, 2, 3, a sum is mere chance.
    filled = sum(column.any() for column in columns.values())
    if (all(sums) and filled > 1) or (any(sums) and named):
        raise InputError(f"line {rows[-1].line} is the total of the others. Remove it, or start it with '# '.")


def _spelled(cell: str) -> str:
    """The reserved headings may be in any case."""
    word = re.sub(r"\s+", "_", cell.lower())
    word = _SPELLINGS.get(word, word)
    return word if word in _RESERVED else cell


def _heading(cell: str, named_errors: Collection[str]) -> str:
    kind, colon, name = (part.strip() for part in cell.partition(":"))
    if colon and name and _spelled(kind) == "syst":
        return SHIFT + (name.upper() if name.upper() in UNCORRELATED | WITHIN_DATASET else name)
    if (heading := _spelled(cell)) in _RESERVED or not heading or heading in named_errors:
        return heading
    if squared := re.fullmatch(r"(\w+)\s*(\^|\*\*)\s*2", cell):
        return f"{squared[1]}*{squared[1]}"
    if not all(factor.strip().isidentifier() for factor in cell.split("*")):
        raise InputError(
            f"the heading {cell!r} is not understood. Write a term such as ctG or ctG*ctW, or one of bin, low, high, "
            "data, error, stat, syst, error_up, error_down, syst:NAME, level, SM, theory_error, scale, comment. "
            "Or name it in the dataset's `errors`, or in `ignore_columns`."
        )
    return cell
