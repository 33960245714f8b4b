"""Tables of chi2, predictions and Bayes factors."""

from bayesfit.analysis.goodness import BayesFactor, Chi2, Predictions
from bayesfit.tables.bounds import ends
from bayesfit.tables.table import Table


def chi2_table(chi2: Chi2) -> Table:
    parts = [*zip(chi2.labels, chi2.points, chi2.sm, chi2.best_fit, strict=True)]
    parts.append(("total", chi2.points.sum(), chi2.total_sm, chi2.total_best_fit))
    rows = [(label, points, sm, fit, sm / points, fit / points) for label, points, sm, fit in parts]
    columns = [chi2.by, "points", "SM", "best fit", "SM per point", "best fit per point"]
    return Table.of(f"chi2 by {chi2.by}", columns, rows, chi2.notes)


def predictions_table(p: Predictions) -> Table:
    columns = ["dataset", "bin", "data", "error", "SM", "best fit", "median", *ends(p.level)]
    rows = zip(p.datasets, p.bins, p.data, p.errors, p.sm, p.best_fit, p.median, p.low, p.high, strict=True)
    return Table.of("Predictions", columns, rows, p.notes)


def bayes_factor_table(factor: BayesFactor) -> Table:
    rows = zip(factor.labels, factor.log_factor, factor.error, strict=True)
    return Table.of("Bayes factor against the SM", ["coefficients", "ln B", "error"], rows, factor.notes)
