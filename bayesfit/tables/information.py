"""Tables of correlations, Fisher information and principal components."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from bayesfit.analysis.correlations import Correlations
from bayesfit.analysis.fisher import Breakdown, Fisher, Normalise, Part
from bayesfit.analysis.pca import PCA, component_bounds
from bayesfit.analysis.scope import NoMeaning
from bayesfit.arrays import Array
from bayesfit.numerics.svd import spelled
from bayesfit.result.result import Result
from bayesfit.result.verdict import CUT_BY_PRIOR, UNCONSTRAINED
from bayesfit.tables.bounds import ends
from bayesfit.tables.table import Table

_LEANING = 0.05  # the share of a component's variance from which a coefficient passes its marks on


def correlations_table(correlations: Correlations) -> Table:
    names, matrix = correlations.names, correlations.matrix
    notes = ["An empty row is a constant, or has a part in a flat direction."] * bool(np.isnan(matrix).any())
    return _matrix("Correlations", ["coefficient", *names], names, matrix, notes)


def fisher_table(breakdown: Breakdown, normalise: Normalise = "coefficient", part: Part = "total") -> Table:
    """The diagonal by dataset or group: give `fisher.datasets` or `fisher.groups`."""
    whole = "coefficient" if normalise == "coefficient" else breakdown.by
    title = f"Fisher information by {breakdown.by}{f', {part} part' * (part != 'total')}"
    title += f", in percent of each {whole}'s total" * (normalise != "none")
    values = breakdown.shares(normalise, part)
    notes = ["Quadratic terms can make an entry negative."] * bool((values < 0).any())
    notes += ["A total that is not positive has no shares."] * bool(np.isnan(values).any())
    return _matrix(title, [breakdown.by, *breakdown.names], breakdown.labels, values, [*notes, *breakdown.notes])


def fisher_matrix_table(fisher: Fisher, part: Part = "total") -> Table:
    title = f"Fisher information{f', {part} part' * (part != 'total')}"
    return _matrix(title, ["coefficient", *fisher.names], fisher.names, getattr(fisher, part), fisher.notes)


def cramer_rao_table(fisher: Fisher, result: Result) -> Table:
    """The Cramer-Rao estimate beside the fit's own widths."""
    if fisher.cramer_rao is None:
        estimate, note = np.full(len(fisher.names), np.nan), "I is not positive definite, so it is not inverted."
    else:
        estimate = np.sqrt(fisher.cramer_rao.diagonal())
        note = "This is a comparison, not an inequality: a prior can make the fit's sigma the smaller one."
    marks = [result.verdict.marks.get(name, []) for name in fisher.names]
    widths = np.where([UNCONSTRAINED in given for given in marks], np.nan, fisher.widths)
    rows = zip(fisher.names, fisher.total.diagonal(), estimate, widths, map(", ".join, marks), strict=True)
    columns = ["coefficient", "information", "Cramer-Rao sigma", "fit sigma", "marks"]
    return Table.of("Cramer-Rao estimate", columns, rows, [note, *fisher.notes])


def pca_table(pca: PCA, result: Result | None = None, level: float = 0.95) -> Table:
    """A row for each component. With a joint result, also the fit's own bounds along it."""
    marks = [["flat"] * int(f) + ["nearly flat"] * int(n) for f, n in zip(pca.flat, pca.nearly_flat, strict=True)]
    paired = ~pca.flat & np.isfinite(pca.observed)
    columns: dict[str, Any] = {
        "component": _numbered(pca),
        "singular value": pca.singular_values,
        "best fit": np.where(paired, pca.best_fit, np.nan),
        "sigma": np.where(paired, pca.uncertainties, np.nan),
    }
    notes = ["The best fit and sigma come from the linear terms, with no prior.", *pca.notes]
    with suppress(NoMeaning):
        if result is not None:
            limits = component_bounds(result, pca, level)
            for given, row, mark in zip(marks, limits, _inherited_marks(pca, result), strict=True):
                given += [mark] * bool(mark)
                row += np.nan if mark == UNCONSTRAINED else 0
            columns |= dict(zip(ends(level, "fit "), limits.T, strict=True))
    columns["marks"] = [", ".join(given) for given in marks]
    shares = pca.dataset_shares
    columns["mostly from"] = [
        f"{pca.datasets[row.argmax()]} ({row.max():.0%})" if shown else ""
        for row, shown in zip(shares, paired, strict=True)
    ]
    columns["direction"] = [
        spelled(row, list(pca.names), len(row)) if flat else spelled(row.round(3), list(pca.names), 4)
        for row, flat in zip(pca.components, pca.flat, strict=True)
    ]
    return Table.of("Principal components", list(columns), zip(*columns.values(), strict=True), notes)


def components_table(pca: PCA) -> Table:
    """V^T: each component's weights of the coefficients."""
    return _matrix(
        "Components of the coefficients", ["component", *pca.names], _numbered(pca), pca.components, pca.notes
    )


def observables_table(pca: PCA, bins: Sequence[str]) -> Table:
    """U: each whitened data point's weight in the observable that pairs with each component."""
    count = np.count_nonzero(~pca.flat)
    points = zip(np.repeat(pca.datasets, pca.sizes), bins, pca.observables[:count].T, strict=True)
    rows = [(dataset, label, *weights) for dataset, label, weights in points]
    return Table.of("Components of the observables", ["dataset", "bin", *_numbered(pca)[:count]], rows, pca.notes)


def _inherited_marks(pca: PCA, result: Result) -> list[str]:
    """A sampled bound is the prior's where it leans on coefficients whose bounds are."""
    if result.method in ("linear", "iterative") or result.samples is None:
        return [""] * len(pca.names)
    samples = result.samples[:, : len(pca.names)]
    centred = samples - samples.mean(axis=0)
    variance = np.atleast_2d(centred.T @ centred)
    along = pca.components @ variance
    explained = along**2 > _LEANING * np.outer((along * pca.components).sum(axis=1), variance.diagonal())
    loose, cut = (np.isin(pca.names, result.verdict.marked(mark)) for mark in (UNCONSTRAINED, CUT_BY_PRIOR))
    only_loose = (pca.components[:, ~loose] == 0).all(axis=1) & pca.flat
    leaning = (explained & (loose | cut)).any(axis=1)
    return [UNCONSTRAINED if a else CUT_BY_PRIOR * bool(b) for a, b in zip(only_loose, leaning, strict=True)]


def _numbered(pca: PCA) -> list[str]:
    return [f"PC{number}" for number in range(1, len(pca.names) + 1)]


def _matrix(title: str, columns: list[str], labels: Sequence[str], values: Array, notes: Iterable[str]) -> Table:
    return Table.of(title, columns, ((label, *row) for label, row in zip(labels, values.tolist(), strict=True)), notes)
