"""Tables of chi2, predictions and evidence."""

from collections.abc import Sequence

import numpy as np

from bayesfit.analysis import goodness
from bayesfit.analysis.coefficients import entering, imported
from bayesfit.analysis.forecast import Forecast
from bayesfit.analysis.ranking import ranking
from bayesfit.errors import NoMeaning
from bayesfit.result.result import Fits, Result
from bayesfit.tables.cells import Cell, Name, Rounded, end_headings
from bayesfit.tables.names import Names, chosen, fit_name, labelled
from bayesfit.tables.table import Table, shared_notes, stacked


def chi2_table(fits: Fits, by: goodness.By = "dataset", names: Names = None) -> Table:
    """With `names`, only the datasets or groups that those coefficients enter. People get the fits side by side."""
    wanted = _wanted(fits, names)
    tables = {fit: _chi2(result, by, wanted) for fit, result in fits.items()}
    table = stacked(tables, f"chi2 by {by}", fits)
    return table if len(fits) == 1 else table.read_as(_chi2_side_by_side(fits, tables, table))


def _chi2_side_by_side(fits: Fits, tables: dict[str, Table], whole: Table) -> Table:
    """The points and the SM come once if all the fits have the same."""
    labels = list(dict.fromkeys(row[0] for table in tables.values() for row in table.rows[:-1]))

    def column(fit: str, heading: str) -> list[Cell]:
        *parts, total = tables[fit].rows
        index = tables[fit].columns.index(heading)
        cells = {row[0]: row[index] for row in parts}
        return [*map(cells.get, labels), total[index]]

    first = next(iter(fits))
    shared = [key for key in ("points", "SM") if all(column(fit, key) == column(first, key) for fit in fits)]
    own = [(fit, key) for fit in fits for key in ("points", "SM", "best fit") if key not in shared]
    headings = [tables[first].columns[0], *shared, *(key for _, key in own)]
    spans = [None] * (1 + len(shared)) + [fit_name(fit) for fit, _ in own]
    columns = [column(first, key) for key in shared] + [column(fit, key) for fit, key in own]
    rows = zip([*labels, "total"], *columns, strict=True)
    return Table.of(whole.title, headings, rows, whole.notes, about=fits, total=True, spans=spans)


def predictions_table(result: Result, found: goodness.Bands) -> Table:
    columns = ["dataset", "bin", "data", "error", "SM", "best fit", "median", *end_headings(found.level)]
    further, notes = {}, list(found.notes)
    if (found.errors_below != found.errors_above).any():
        further = {"error below": found.errors_below, "error above": found.errors_above}
    if np.isfinite(found.upper_limits).any():
        further["upper limit"] = found.upper_limits
        notes.append("An upper limit counts as a measurement of zero, with the error that puts the limit at its level.")
    rows = []
    for point, error in enumerate(found.errors):
        band = found.high[point] - found.low[point]
        width = band if 0 < band < error else error
        cells = [Rounded(values[point], error) for values in (found.data, found.errors, found.sm)]
        cells += [Rounded(values[point], width) for values in (found.best_fit, found.median, found.low, found.high)]
        cells += [Rounded(values[point], error) for values in further.values()]
        rows.append((found.datasets[point], found.bins[point], *cells))
    return Table.of("Predictions", [*columns, *further], rows, notes, about=result)


def forecast_table(result: Result, found: Forecast) -> Table:
    columns, notes = ["bin", "SM", "best fit", "median", *end_headings(found.level)], list(found.notes)
    values = [found.sm, found.best_fit, found.median, found.low, found.high]
    if found.theory_errors.any():
        columns.append("theory error")
        values.append(found.theory_errors)
        notes.append("The band is that of the coefficients alone. It does not include the theory error.")
    rows = []
    for point, label in enumerate(found.bins):
        rows.append((label, *(Rounded(each[point], found.high[point] - found.low[point]) for each in values)))
    return Table.of("Predictions of a new table", columns, rows, notes, about=result)


def evidence_table(fits: Fits, names: Names = None) -> Table:
    """One fit against the SM, or several ranked. With `names`, only the models in which one of them is free."""
    wanted = _wanted(fits, names)
    if len(fits) == 1:
        [result] = fits.values()
        factor = goodness.bayes_factor(result)
        rows: list[tuple] = [
            (_model_name(result, members), Rounded(value, 1), Rounded(error, 1))
            for members, value, error in zip(factor.members, factor.log_factor, factor.error, strict=True)
            if _has_any(result, members, wanted)
        ]
        columns = ["coefficients", "ln B", "error"]
        return Table.of("Bayes factor against the SM", columns, rows, factor.notes, about=result)
    found, rows = ranking(fits), []
    for rank, model in enumerate(found.models, 1):
        if _has_any(fits[model.fit], model.members, wanted):
            numbers = (model.log_factor, model.error, model.log_evidence, *found.against_best(model))
            label = _model_name(fits[model.fit], model.members)
            rows.append((fit_name(model.fit), label, rank, *(Rounded(number, 1) for number in numbers)))
    columns = ["fit", "coefficients", "rank", "ln B", "error", "ln Z", "ln Z - best", "its error"]
    notes = ["ln B is against the SM, and ln Z - best against the first model.", *shared_notes(found.notes)]
    return Table.of("Models ranked by their evidence", columns, rows, notes, about=fits)


def _wanted(fits: Fits, names: Names) -> list[str]:
    """The names, once it is clear that the fits have them, and have a likelihood."""
    foreign = [fit for fit, result in fits.items() if imported(result)]
    if foreign:
        raise NoMeaning(f"{foreign[0]} holds samples, but no data or theory tables.")
    return [name.text for name in chosen(fits.values(), names)] if names else []


def _chi2(result: Result, by: goodness.By, wanted: Sequence[str]) -> Table:
    found = goodness.chi2(result, by)
    parts, notes = [*zip(found.labels, found.points, found.sm, found.best_fit, strict=True)], found.notes
    if wanted:
        entered = _entered(result, by, wanted)
        parts = [part for part in parts if part[0] in entered]
        notes += (f"Only the {by}s that depend on {' or '.join(wanted)} are listed. The total is of all the data.",)
    parts.append(("total", found.points.sum(), found.total_sm, found.total_best_fit))
    rows = []
    for label, points, sm, fit in parts:
        per_point = [Rounded(value / points, 1) if points else None for value in (sm, fit)]
        rows.append((label, points, Rounded(sm, 1), Rounded(fit, 1), *per_point))
    columns = [by, "points", "SM", "best fit", "SM per point", "best fit per point"]
    return Table.of(f"chi2 by {by}", columns, rows, notes, about=result, total=True)


def _entered(result: Result, by: goodness.By, wanted: Sequence[str]) -> set[str]:
    data, free = result.problem.data, result.problem.parameters.ancestors(wanted)
    labels = data.datasets if by == "dataset" else [group or "ungrouped" for group in data.groups]
    coefficients = entering(result.problem)
    return {label for label, name in zip(labels, data.datasets, strict=True) if free & set(coefficients[name])}


def _has_any(result: Result, members: Sequence[str], wanted: Sequence[str]) -> bool:
    return not wanted or not result.problem.parameters.ancestors(wanted).isdisjoint(members)


def _model_name(result: Result, members: Sequence[str]) -> Name | str:
    if result.distribution.joint:
        return "all"
    known = labelled([result.problem])
    return Name(", ".join(members), ", ".join(known[name].label or name for name in members))
