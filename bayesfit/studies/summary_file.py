"""The rows of a study's summary.csv: from a result, and back to the bounds that they quote."""

import csv
import io
import json
import math
import re
from pathlib import Path
from typing import Any

from bayesfit.analysis.bounds import central
from bayesfit.analysis.quoted import Quoted, quoted_of
from bayesfit.errors import InputError
from bayesfit.files import Files
from bayesfit.result.hdf5 import read_result
from bayesfit.result.result import Result
from bayesfit.result.verdict import LOWER_LIMIT, SEVERAL_SOLUTIONS, UPPER_LIMIT

SUMMARY = "summary.csv"
LEVEL = 0.95
_OLDER_COLUMNS = ("fit", "name", "low", "high", "marks", "trusted", "method", "caveats")  # as 0.2.0 wrote them
COLUMNS = (*_OLDER_COLUMNS, "intervals", "one-sided", "central low", "central high")
_NOT_CENTRAL = {UPPER_LIMIT, LOWER_LIMIT, SEVERAL_SOLUTIONS}
_GUARD = re.compile(r"^'(?=\s*[=+@-])")  # the apostrophe that keeps a spreadsheet from running a name

Row = dict[str, Any]


def rows_of(result: Result) -> list[Row]:
    """One for each coefficient, with all the columns but `fit`."""
    caveats = " ".join(caveat for caveat in result.caveats if caveat != result.verdict.headline)
    rows = []
    for name in result.distribution.names:
        bound = quoted_of(result, name, LEVEL)
        central_low, central_high = central(result, name, LEVEL)
        rows.append(
            {
                "name": name,
                "low": bound.low,
                "high": bound.high,
                "marks": "; ".join(bound.marks),
                "trusted": bound.trusted,
                "method": result.method,
                "caveats": caveats,
                "intervals": bound.listed(),
                "one-sided": bound.limit,
                "central low": central_low,
                "central high": central_high,
            }
        )
    return rows


def bound_in(row: Row) -> Quoted:
    """The converse of `rows_of`."""
    intervals = tuple(
        (-math.inf if low is None else float(low), math.inf if high is None else float(high))
        for low, high in row["intervals"] or ()
    )
    return Quoted(intervals, tuple(filter(None, row["marks"].split("; "))), row["one-sided"], row["trusted"])


def read_rows(path: Path) -> list[tuple[Row, Quoted]]:
    """Each row as text, with its bound."""
    reader = csv.DictReader(io.StringIO(Files().text(path)), restval="")
    try:
        rows = [{key: _GUARD.sub("", text) for key, text in row.items() if key} for row in reader]
        if not {"fit", "name", "method"}.issubset(reader.fieldnames or ()):
            raise KeyError("fit, name and method")
        if "intervals" not in (reader.fieldnames or ()):
            return list(zip(rows, _older_bounds(rows, path), strict=True))
        return [(row, _parsed(row, json.loads(row["intervals"] or "null"), row["one-sided"])) for row in rows]
    except InputError:
        raise
    except (KeyError, ValueError, TypeError, csv.Error) as error:
        raise InputError(f"{path} is not a study's summary ({error!r}). Run the study again to write it.") from None


def refuse_foreign_summary(folder: Path) -> None:
    """A study replaces only a summary that a study wrote, and knows one by its headings."""
    path = folder / SUMMARY
    if path.exists() and not _is_summary(path):
        raise InputError(f"{path} is not a study's summary, and would be lost. Move it, or choose another folder.")


def _is_summary(path: Path) -> bool:
    try:
        with path.open(encoding="utf-8", newline="") as file:
            headings = next(csv.reader(file), [])
    except (OSError, ValueError, csv.Error):
        return False
    return tuple(heading for heading in headings if not heading.startswith("vary.")) in (COLUMNS, _OLDER_COLUMNS)


def _parsed(row: Row, intervals: Any, side: str = "") -> Quoted:
    return bound_in(row | {"intervals": intervals, "one-sided": side, "trusted": row["trusted"] == "True"})


def _older_bounds(rows: list[Row], path: Path) -> list[Quoted]:
    """0.2.0 wrote only central intervals. Where that is not the bound to quote, the fit's own file has it."""
    bounds, fit, result = [], "", None
    for row in rows:
        ends = [row["low"] or None, row["high"] or None]
        bound = _parsed(row, [ends] if any(ends) else None)
        if _NOT_CENTRAL.intersection(bound.marks):
            if result is None or fit != row["fit"]:
                fit, result = row["fit"], _result_beside(path, row["fit"])
            bound = quoted_of(result, row["name"], LEVEL)
        bounds.append(bound)
    return bounds


def _result_beside(path: Path, fit: str) -> Result:
    try:
        return read_result(path.parent / f"{fit}.h5")
    except InputError as error:
        raise InputError(
            f"{path} is from an older bayesfit, and lacks some bounds. Run the study again. ({error})"
        ) from None
