"""Tables of bounds. Each shows the marks, and in CSV and JSON each row has its fit's verdict."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bayesfit.analysis.best_fit import best_fit
from bayesfit.analysis.bounds import Bound, all_bounds
from bayesfit.analysis.coefficients import imported
from bayesfit.analysis.quoted import nuisance_names, pair_quoted, quoted
from bayesfit.analysis.scope import checked_level
from bayesfit.arrays import Array
from bayesfit.errors import InputError, NoMeaning
from bayesfit.result.result import Fits, Result
from bayesfit.result.verdict import UNCONSTRAINED
from bayesfit.tables.bound_columns import (
    Columns,
    central_columns,
    central_headings,
    centre_columns,
    coefficient_table,
    end_columns,
    filled,
    interval_columns,
    mark_column,
    shape_columns,
    spread_columns,
)
from bayesfit.tables.cells import Name, Rounded, end_headings, interval_cells, percent
from bayesfit.tables.names import Names, by_group, chosen, fit_name, labelled
from bayesfit.tables.table import Table, shared_notes, stacked

LEVELS = (0.68, 0.95)


def checked_levels(levels: Sequence[float]) -> list[float]:
    """In ascending order."""
    if not len(levels):
        raise InputError("there are no levels. Give at least one, such as 0.95.")
    return sorted(set(map(checked_level, levels)))


def bounds_table(result: Result, levels: Sequence[float] = LEVELS, brief: bool = False, names: Names = None) -> Table:
    """The bounds to quote at each level. `brief` leaves out the best fit, the pull and the reach."""
    brief = brief or imported(result)
    levels = checked_levels(levels)
    quotes, summary = {level: quoted(result, level) for level in levels}, all_bounds(result, levels[-1])
    wanted = chosen([result], names, grouped=False)
    shown = [name for name in wanted if name.text in summary]
    centres, spreads = centre_columns(result, summary, brief), spread_columns(result, summary, brief)

    columns = centres | end_columns(quotes) | spreads | mark_column(summary) | shape_columns(quotes, summary, shown)
    columns |= central_columns(result, shown, levels)

    title = f"Bounds from {result.kind.title}"
    notes = [*_explanations(filled(spreads, shown)), *_left_out(result, wanted, names)]
    if result.distribution.joint and not brief:
        notes += best_fit(result).notes
    remarks = [] if brief else _remarks(result, shown)
    table = coefficient_table(title, shown, columns, notes + remarks, result)

    columns = filled(centres | spreads, shown) | interval_columns(quotes)
    reading = coefficient_table(title, shown if names else by_group(shown), columns, notes, result)
    advice = _masses(summary, shown) + remarks
    return _with_verdict(table, result).read_as(reading, advice, spare=["median", "sigma", "sigma alone"])


def side_by_side(fits: Fits, levels: Sequence[float] | None = None, names: Names = None) -> Table:
    """People get a column for each fit, by default at 95%. CSV and JSON have each fit's whole table, one by one."""
    shown = chosen(fits.values(), names)
    tables, notes, advice = {}, {}, {}
    spans: list[Name | None] = [None]
    headings: list[str | Name] = ["coefficient"]
    cells: list[dict[str, Any]] = []
    read = checked_levels(levels or [0.95])
    for fit, result in fits.items():
        own = [name.text for name in shown if name.text in result.problem.parameters.coefficients]
        if own:
            tables[fit] = bounds_table(result, levels or LEVELS, names=own)
        advice[fit] = _masses(all_bounds(result, read[-1]), shown) + _remarks(result, shown)
        varied = [name for name in shown if name.text in own and name.text not in result.problem.parameters.fixed]
        notes[fit] = [f"From {result.kind.title}.", *_left_out(result, varied, names)]
        fixed = {name: f"fixed at {value:g}" for name, value in result.problem.parameters.fixed.items()}
        for heading, column in interval_columns({level: quoted(result, level) for level in read}).items():
            spans.append(fit_name(fit))
            headings.append(heading if len(read) > 1 else fit_name(fit))
            cells.append(fixed | column)
    title = f"Bounds at {' and '.join(map(percent, read))}"
    rows = [[name, *(column.get(name.text) for column in cells)] for name in shown]
    reading = Table.of(title, headings, rows, shared_notes(notes), about=fits, spans=spans if len(read) > 1 else ())
    return stacked(tables, "Bounds", fits).read_as(reading, shared_notes(advice))


def nuisances_table(result: Result, levels: Sequence[float] = LEVELS, names: Names = None) -> Table:
    known = nuisance_names(result)
    if not known:
        raise NoMeaning(f"this {result.method} fit has no bounds on nuisance parameters.")
    return bounds_table(result, levels, brief=True, names=names or known)


def central_table(result: Result, levels: Sequence[float], names: Names) -> Table:
    """The central intervals, also where a limit or separate solutions are to be quoted."""
    summary = all_bounds(result)
    shown = [name for name in chosen([result], names, grouped=False) if name.text in summary]
    columns = central_columns(result, shown, checked_levels(levels)) | mark_column(summary)
    title = f"Central intervals of {result.kind.title}"
    table = coefficient_table(title, shown, columns, _remarks(result, shown), result)
    return _with_verdict(table, result).read_as(table)


def intervals_table(result: Result, levels: Sequence[float] = LEVELS, names: Names = None) -> Table:
    """The highest-density regions, with a row for each disjoint interval."""
    summaries = [all_bounds(result, level) for level in checked_levels(levels)]
    shown = [name for name in chosen([result], names, grouped=False) if name.text in summaries[0]]
    rows: list[tuple] = []
    for name in shown:
        for bound in (summary[name.text] for summary in summaries):
            marks = ", ".join(bound.marks)
            for low, high, mass in bound.intervals:
                rows.append((name, bound.level, *interval_cells(low, high), Rounded(mass, 0.1), marks))
            if not bound.intervals:
                rows.append((name, bound.level, None, None, None, marks))
    title = f"Highest-density intervals of {result.kind.title}"
    notes = _remarks(result, shown)
    table = Table.of(title, ["coefficient", "level", "low", "high", "mass", "marks"], rows, notes, about=result)
    return _with_verdict(table, result).read_as(table)


def pairs_table(result: Result, names: Names = None) -> Table:
    """Each coefficient's bounds in each of its pairwise fits."""
    pair_bounds = result.distribution.pair_bounds
    if pair_bounds is None:
        raise NoMeaning(f"only pairwise fits have bounds for each pair, and this fit is {result.method}.")
    known, rows, read = labelled([result.problem]), [], []
    for name in chosen([result], names, grouped=False):
        for pair in (pair for pair in pair_bounds if pair.name == name.text):
            narrow, wide = pair_quoted(result, pair)
            row = [name, known[pair.partner], narrow.low, narrow.high, wide.low, wide.high, ", ".join(wide.marks)]
            centrals = [None] * 4 if UNCONSTRAINED in wide.marks else pair.limits.ravel()
            rows.append([*row, narrow.listed(), wide.listed(), *centrals])
            read.append((name, known[pair.partner], narrow.unmarked(), wide))
    title, columns = "Bounds from each pairwise fit", ["coefficient", "fitted with"]
    reading = Table.of(title, [*columns, "68%", "95%"], read, about=result)
    columns += [*end_headings(0.68), *end_headings(0.95), "marks", "68% intervals", "95% intervals"]
    columns += [*central_headings(0.68), *central_headings(0.95)]
    return _with_verdict(Table.of(title, columns, rows, about=result), result).read_as(reading)


def minima_table(result: Result, names: Names = None) -> Table:
    """The distinct minima that the fit found."""
    if result.distribution.minima is None:
        raise NoMeaning(f"only iterative fits list their minima, and this fit is {result.method}.")
    free, widths = result.problem.free, quoted(result)
    shown = [name for name in chosen([result], names, grouped=False) if name.text in free]
    rows = []
    for number, (point, value) in enumerate(zip(*result.distribution.minima, strict=True), 1):
        cells = [Rounded(point[free.index(name.text)], widths[name.text].finest) for name in shown]
        rows.append((number, Rounded(value, 1), *cells))
    return Table.of("Minima of chi2 plus the Gaussian priors", ["minimum", "chi2 + priors", *shown], rows, about=result)


def contours_table(result: Result, x: str, y: str, contours: dict[float, list[Array]]) -> Table:
    """A row for each vertex of each closed path."""
    rows = []
    for level, paths in contours.items():
        for number, path in enumerate(paths, 1):
            across, up = np.ptp(path, axis=0) / 10
            rows += [(level, number, Rounded(u, across), Rounded(v, up)) for u, v in path.tolist()]
    notes = [f"{name}: {', '.join(marks)}." for name in (x, y) if (marks := result.verdict.marks.get(name))]
    return Table.of(f"Contours with x = {x} and y = {y}", ["level", "path", "x", "y"], rows, notes, about=result)


def _with_verdict(table: Table, result: Result) -> Table:
    """With the verdict in each row. That of a fit which was made elsewhere, and not checked, is empty."""
    trusted = result.verdict.trusted if result.verdict.checks else None
    rows = tuple((*row, trusted, " ".join(result.caveats)) for row in table.rows)
    return replace(table, columns=(*table.columns, "trusted", "caveats"), rows=rows)


def _explanations(columns: Columns) -> list[str]:
    texts = {
        "sigma alone": "Sigma alone is the uncertainty from the data with all other coefficients fixed.",
        "pull": "The pull is (mean - SM) / sigma.",
        "reach (TeV)": "The reach is 1 / sqrt(half the 95% interval), for values in TeV^-2.",
    }
    return [text for heading, text in texts.items() if heading in columns]


def _left_out(result: Result, wanted: Sequence[Name], asked: Names) -> list[str]:
    notes, bounded, parameters = [], {*result.distribution.names, *nuisance_names(result)}, result.problem.parameters
    absent = [name.text for name in wanted if name.text not in bounded and name.text not in parameters.fixed]
    if helpers := [name for name in absent if name in parameters.helpers]:
        notes.append(f"These are helpers, and so have no bounds: {', '.join(helpers)}.")
    if several := [name for name in absent if name not in parameters.helpers]:
        notes.append(
            f"These follow from others that are not fitted together, and so have no bound here: {', '.join(several)}."
        )
    if fixed := [f"{name.text} = {parameters.fixed[name.text]:g}" for name in wanted if name.text in parameters.fixed]:
        notes.append(f"These are fixed: {', '.join(fixed)}.")
    if parameters.nuisances and not asked:
        notes.append(f"Nuisance parameters that are integrated out: {len(parameters.nuisances)}.")
    return notes


def _remarks(result: Result, names: Sequence[Name]) -> list[str]:
    marks = {name.text: result.verdict.marks.get(name.text, []) for name in names}
    return replace(result.verdict, marks=marks).remarks()


def _masses(summary: dict[str, Bound], names: Sequence[Name]) -> list[str]:
    notes = []
    for name in names:
        intervals = summary[name.text].intervals if name.text in summary else ()
        if len(intervals) > 1 and np.isfinite(intervals[0].mass):  # a scan's ranges hold no mass
            shares = " and ".join(f"{interval.mass:.1%}" for interval in intervals)
            notes.append(f"The highest-density intervals of {name.text} hold {shares}.")
    return notes
