"""Tables of correlations, Fisher information and principal components."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from bayesfit.analysis.component_marks import component_marks
from bayesfit.analysis.correlations import Correlations
from bayesfit.analysis.fisher import Breakdown, Fisher, Normalise, Part
from bayesfit.analysis.pca import PCA, component_bounds
from bayesfit.arrays import Array
from bayesfit.inference.svd import spelled
from bayesfit.model.problem import Problem
from bayesfit.result.result import Result, problem_of
from bayesfit.result.verdict import UNCONSTRAINED
from bayesfit.tables.cells import Name, Rounded, end_headings, interval_cells
from bayesfit.tables.names import labelled
from bayesfit.tables.table import Table


def correlations_table(result: Result, correlations: Correlations) -> Table:
    names, matrix, notes = _named(result, correlations.names), correlations.matrix, []
    if np.isnan(matrix).any():
        notes.append("An empty row is a constant, or has a part in a flat direction.")
    return Table.of("Correlations", ["coefficient", *names], _rows(names, matrix, 0.1), notes, about=result)


def fisher_table(
    result: Result, breakdown: Breakdown, normalise: Normalise = "coefficient", part: Part = "total"
) -> Table:
    """The diagonal by dataset or group: give `fisher.datasets` or `fisher.groups`."""
    title = _of_part(f"Fisher information by {breakdown.by}", part)
    values, notes = breakdown.shares(normalise, part), []
    if normalise != "none":
        title += f", in percent of each {'coefficient' if normalise == 'coefficient' else breakdown.by}'s total"
    if (values < 0).any():
        notes.append("Quadratic terms can make an entry negative.")
    if np.isnan(values).any():
        notes.append("A total that is not positive has no shares.")
    columns: list[str | Name] = [breakdown.by, *_named(result, breakdown.names)]
    rows = _rows(breakdown.labels, values, None if normalise == "none" else 1)
    return Table.of(title, columns, rows, [*notes, *breakdown.notes], about=result)


def fisher_matrix_table(result: Result, fisher: Fisher, part: Part = "total") -> Table:
    names, title = _named(result, fisher.names), _of_part("Fisher information", part)
    return Table.of(title, ["coefficient", *names], _rows(names, getattr(fisher, part)), fisher.notes, about=result)


def cramer_rao_table(result: Result, fisher: Fisher) -> Table:
    """The Cramer-Rao estimate beside the fit's own widths."""
    if fisher.cramer_rao is None:
        estimate, note = np.full(len(fisher.names), np.nan), "I is not positive definite, so it is not inverted."
    else:
        estimate = np.sqrt(fisher.cramer_rao.diagonal())
        note = "This is a comparison, not an inequality: a prior can make the fit's sigma the smaller one."
    marks = [result.verdict.marks.get(name, []) for name in fisher.names]
    widths = np.where([UNCONSTRAINED in given for given in marks], np.nan, fisher.widths)
    names = _named(result, fisher.names)
    rows = zip(names, fisher.total.diagonal(), estimate, widths, map(", ".join, marks), strict=True)
    columns = ["coefficient", "information", "Cramer-Rao sigma", "fit sigma", "marks"]
    return Table.of("Cramer-Rao estimate", columns, rows, [note, *fisher.notes], about=result)


def pca_table(source: Result | Problem, pca: PCA, level: float = 0.95) -> Table:
    """A row for each component. With a joint result, also the fit's own bounds along it."""
    headings = ["component", "singular value", "best fit", "sigma"]
    fitted = None
    if isinstance(source, Result) and source.distribution.joint:
        fitted = list(zip(component_bounds(source, pca, level), component_marks(source, pca), strict=True))
        headings += end_headings(level, "fit ")
    rows, shares = [], pca.dataset_shares
    for index, name in enumerate(_numbered(pca)):
        flat, weights = pca.flat[index], pca.components[index]
        marks = ["flat" if flat else "", "nearly flat" if pca.nearly_flat[index] else ""]
        row: list[Any] = [name, pca.singular_values[index], None, None]
        dataset = ""
        if not flat and np.isfinite(pca.observed[index]):
            sigma = pca.uncertainties[index]
            row[2:] = Rounded(pca.best_fit[index], sigma), Rounded(sigma, sigma)
            dataset = f"{pca.datasets[shares[index].argmax()]} ({shares[index].max():.0%})"
        if fitted:
            (low, high), mark = fitted[index]
            row += [None, None] if mark == UNCONSTRAINED else interval_cells(low, high)
            marks.append(mark)
        names = list(pca.names)
        direction = spelled(weights, names, len(names)) if flat else spelled(weights.round(3), names, 4)
        rows.append([*row, ", ".join(filter(None, marks)), dataset, direction])
    notes = ["The best fit and sigma come from the linear terms, with no prior.", *pca.notes]
    if fitted:
        notes.append("The fit's own interval along a component is the central one.")
    return Table.of("Principal components", [*headings, "marks", "mostly from", "direction"], rows, notes, about=source)


def components_table(source: Result | Problem, pca: PCA) -> Table:
    """V^T: each component's weights of the coefficients."""
    columns: list[str | Name] = ["component", *_named(source, pca.names)]
    rows = _rows(_numbered(pca), pca.components, 0.01)
    return Table.of("Components of the coefficients", columns, rows, pca.notes, about=source)


def observables_table(source: Result | Problem, pca: PCA) -> Table:
    """U: each whitened data point's weight in the observable that pairs with each component."""
    count = np.count_nonzero(~pca.flat)
    weights = _rows(problem_of(source).data.bins, pca.observables[:count].T, 0.01)
    rows = [[dataset, *row] for dataset, row in zip(np.repeat(pca.datasets, pca.sizes), weights, strict=True)]
    columns = ["dataset", "bin", *_numbered(pca)[:count]]
    return Table.of("Components of the observables", columns, rows, pca.notes, about=source)


def _of_part(title: str, part: Part) -> str:
    return title if part == "total" else f"{title}, {part} part"


def _named(source: Result | Problem, names: Iterable[str]) -> list[Name]:
    known = labelled([problem_of(source)])
    return [known.get(name, Name(name)) for name in names]


def _numbered(pca: PCA) -> list[str]:
    return [f"PC{number}" for number in range(1, len(pca.names) + 1)]


def _rows(labels: Sequence[str | Name], values: Array, width: float | None = None) -> list[list[Any]]:
    """A labelled row for each of a matrix's, rounded as beside an interval of `width`."""
    rows = values.tolist()
    if width is not None:
        rows = [[Rounded(value, width) for value in row] for row in rows]
    return [[label, *row] for label, row in zip(labels, rows, strict=True)]
