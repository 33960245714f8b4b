"""The columns of the tables of bounds."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bayesfit.analysis.bounds import Bound, best_values, central
from bayesfit.analysis.quoted import Quoted, quoted
from bayesfit.result.result import Result
from bayesfit.tables.cells import Name, Rounded, end_headings, interval_cells, percent, plain, rounded
from bayesfit.tables.names import labelled
from bayesfit.tables.table import Table

Quotes = dict[float, dict[str, Quoted]]  # by ascending level, then by coefficient
Columns = dict[str, dict[str, Any]]  # by heading, then by coefficient


def central_headings(level: float) -> list[str]:
    return [f"{percent(level)} central low", f"{percent(level)} central high"]


def coefficient_table(
    title: str, names: Sequence[Name], columns: Columns, notes: Sequence[str], result: Result
) -> Table:
    """A row for each name."""
    rows = [[name, *(column.get(name.text) for column in columns.values())] for name in names]
    return Table.of(title, ["coefficient", *columns], rows, notes, about=result)


def filled(columns: Columns, names: Sequence[Name]) -> Columns:
    """Without the columns that are empty, such as the reach of kappas."""
    return {
        heading: column
        for heading, column in columns.items()
        if any(plain(column.get(name.text)) is not None for name in names)
    }


def centre_columns(result: Result, summary: dict[str, Bound], brief: bool) -> Columns:
    widths = {name: bound.finest for name, bound in quoted(result).items() if bound.intervals}
    medians = {name: Rounded(summary[name].median, width) for name, width in widths.items()}
    if brief:
        return {"median": medians}
    best = best_values(result)
    return {
        "best fit": {name: Rounded(best.get(name, np.nan), width) for name, width in widths.items()},
        "median": medians,
    }


def spread_columns(result: Result, summary: dict[str, Bound], brief: bool) -> Columns:
    columns: Columns = {}
    if (alone := result.distribution.sigma_alone) is not None:
        columns["sigma"] = {name: Rounded(bound.std, bound.std) for name, bound in summary.items()}
        columns["sigma alone"] = {name: Rounded(s, s) for name, s in zip(result.problem.free, alone, strict=False)}
    if (partners := result.distribution.partners) is not None:
        known = labelled([result.problem])
        columns["fitted with"] = {name: known[partners[name]] if name in partners else "" for name in summary}
    if not brief:
        columns["pull"] = {name: Rounded(bound.pull, 1) for name, bound in summary.items()}
        columns["reach (TeV)"] = {name: Rounded(bound.reach, bound.reach) for name, bound in summary.items()}
    return columns


def interval_columns(quotes: Quotes) -> Columns:
    """The marks stand beside the widest intervals."""
    *narrower, widest = quotes
    columns: Columns = {}
    for level in narrower:
        columns[percent(level)] = {name: bound.unmarked() for name, bound in quotes[level].items()}
    return columns | {percent(widest): quotes[widest]}


def end_columns(quotes: Quotes) -> Columns:
    columns: Columns = {}
    for level, own in quotes.items():
        low, high = end_headings(level)
        columns[low] = {name: bound.low for name, bound in own.items()}
        columns[high] = {name: bound.high for name, bound in own.items()}
    return columns


def central_columns(result: Result, names: Sequence[Name], levels: Sequence[float]) -> Columns:
    columns: Columns = {}
    for level in levels:
        cells = {name.text: interval_cells(*central(result, name.text, level)) for name in names}
        for side, heading in enumerate(central_headings(level)):
            columns[heading] = {name: both[side] for name, both in cells.items()}
    return columns


def shape_columns(quotes: Quotes, widest: dict[str, Bound], names: Sequence[Name]) -> Columns:
    """What two ends do not tell a program: the masses of separate solutions, one-sided limits, and every part."""
    columns: Columns = {}
    if any(len(widest[name.text].intervals) > 1 for name in names):
        heading = f"{percent(max(quotes))} disjoint intervals (mass)"
        columns[heading] = {name: _disjoint(bound) for name, bound in widest.items()}
    for level, own in quotes.items():
        if any(own[name.text].limit for name in names):
            columns[f"{percent(level)} limit"] = {name: _limit(bound) for name, bound in own.items()}
    for level, own in quotes.items():
        columns[f"{percent(level)} intervals"] = {name: bound.listed() for name, bound in own.items()}
    return columns


def mark_column(summary: dict[str, Bound]) -> Columns:
    return {"marks": {name: _marks(bound) for name, bound in summary.items()}}


def _marks(bound: Bound) -> str:
    return ", ".join([*bound.marks, "spans a gap"] if bound.spans_gap else bound.marks)


def _limit(bound: Quoted) -> float | None:
    return {"upper": bound.high, "lower": bound.low}.get(bound.limit)


def _disjoint(bound: Bound) -> str:
    if len(bound.intervals) < 2 or np.isnan(bound.intervals[0].mass):
        return ""
    return " ".join(f"[{rounded(a, b - a)}, {rounded(b, b - a)}] ({mass:.1%})" for a, b, mass in bound.intervals)
