"""What the report holds, in order, with a sentence on how to read each topic."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from matplotlib.figure import Figure

from bayesfit import plots
from bayesfit.errors import NoMeaning
from bayesfit.plots.choice import telling, tense_datasets
from bayesfit.plots.fits import DrawnFit, having, results_of
from bayesfit.result.result import Result
from bayesfit.tables import bounds, information
from bayesfit.tables.goodness import chi2_table, evidence_table, predictions_table
from bayesfit.tables.inputs import coefficients_table, datasets_table
from bayesfit.tables.scan import scan_table
from bayesfit.tables.table import Table

_DATASETS = 3  # that get a figure
_PROFILES = 2  # unless others are named
_PROFILED_TERMS = 300_000  # with more terms in its tables, a fit's profiles take longer than all the rest


@dataclass(frozen=True)
class Topic:
    """A figure or a table, with a `hint` on how to read it. `make` takes all the fits if `joint`, or each in turn."""

    key: str
    title: str
    hint: str
    make: Callable[..., Figure | Table]
    joint: bool = False
    folded: bool = False


def sections(fits: Sequence[DrawnFit], names: Sequence[str] | None) -> dict[str, list[Topic]]:
    """`names` are for the figures that show a few coefficients."""
    return {
        "Bounds": list(_bounds(fits)),
        "Distributions": list(_distributions(fits, names)),
        "Data": list(_data(fits)),
        "Information": list(_information(fits)),
        "Checks": list(_checks(fits, names)),
        "Inputs": list(_inputs()),
    }


def _bounds(fits: Sequence[DrawnFit]) -> Iterator[Topic]:
    distributions = [fit.result.distribution for fit in fits]
    hint = "Read the marks before quoting a bound. Where there are several solutions, each has its own interval."
    yield Topic("summary", "Bounds", hint, lambda fits: bounds.side_by_side(results_of(fits)), joint=True)
    hint = "A single interval with two ends leaves equal shares of the distribution on either side."
    title = "Best fits, pulls and reach"
    yield Topic("bounds", title, hint, lambda f: bounds.bounds_table(f.result), folded=True)
    hint = "Thick bars hold 68% and thin ones 95%. A coefficient with several solutions has a bar for each."
    yield Topic("bounds", "All intervals", hint, plots.bounds, joint=True)
    hint = "The smallest regions that hold each level. Quote these where there are several solutions."
    yield Topic("intervals", "Disjoint intervals", hint, lambda f: bounds.intervals_table(f.result), folded=True)
    if any(own.pair_bounds is not None for own in distributions):
        hint = "Each coefficient's bounds when one other is free, and the rest are as in the SM."
        yield Topic("pairs", "Each pair's bounds", hint, lambda fit: bounds.pairs_table(fit.result), folded=True)
    if any(own.minima is not None for own in distributions):
        hint = "The bounds describe the first minimum alone. Another of similar chi2 is a second solution."
        yield Topic("minima", "Minima", hint, lambda fit: bounds.minima_table(fit.result))
    yield Topic("widths", "Widths", "A shorter bar is a tighter bound.", plots.widths, joint=True)
    hint = "The scale of new physics that the fit probes, for a coupling of one. A longer bar is a tighter bound."
    yield Topic("reach", "Reach", hint, plots.reach, joint=True)
    hint = "Bars beyond the dotted lines lie over two standard deviations from the SM, as one in twenty should."
    yield Topic("pulls", "Pulls", hint, plots.pulls, joint=True)
    if len(fits) > 1:
        hint = "Points inside the first fit's circle are bounds tighter than its own."
        yield Topic("spider", "Ratios of bounds", hint, plots.spider, joint=True)


def _distributions(fits: Sequence[DrawnFit], names: Sequence[str] | None) -> Iterator[Topic]:
    hint = "Each curve is scaled to its own peak. The darker shading holds 68%, and all the shading 95%."
    yield Topic("posteriors", "One coefficient at a time", hint, plots.posteriors, joint=True)
    hint = "Titles and dashed lines give the 95% intervals, and contours hold 68% and 95% of each pair."
    if not names:
        hint += " It shows the coefficients with several solutions or the strongest correlations."
    yield Topic("corner", "Corner plot", hint, partial(plots.corner, coefficients=names), joint=True)
    hint = "The contours hold 68% and 95%. One that tilts means that the data fix a combination of the two."
    pair = names[:2] if names and len(names) > 1 else None
    yield Topic("contours", "Contours", hint, partial(plots.contours, coefficients=pair), joint=True)


def _data(fits: Sequence[DrawnFit]) -> Iterator[Topic]:
    hint = "A good description has about 1 per point, with more scatter where the points, in brackets, are few."
    yield Topic("chi2", "chi2 by dataset", hint, plots.chi2, joint=True)
    hint = "The drop from the SM to the best fit shows which datasets pull on the coefficients."
    several = len(fits) > 1
    if several:
        yield Topic("chi2-compared", "chi2", hint, lambda fits: chi2_table(_with_tables(fits)), joint=True)
    yield Topic("chi2", "chi2", hint, lambda fit: chi2_table({fit.name: fit.with_tables}), folded=several)
    if _grouped(fits):
        title = "chi2 by group"
        yield Topic("chi2-groups", title, hint, lambda f: chi2_table({f.name: f.with_tables}, "group"), folded=several)
    hint = "ln B weighs the better fit against the room that the priors gave it. Below zero, the SM is preferred."
    yield Topic("bayes-factor", "Bayes factor", hint, lambda fit: evidence_table({fit.name: fit.with_tables}))
    if len(weighed := [fit for fit in fits if fit.has_tables and fit.result.log_evidence is not None]) > 1:
        hint = "The data prefer the first. A difference of 1 is weak evidence, and one of 5 is strong."
        yield Topic("ranking", "Models", hint, lambda _: evidence_table(results_of(weighed)), joint=True)
    if any(fit.result.problem.parameters.nuisances for fit in fits):
        hint = "One that comes from an error is in units of that error. If it is far from zero, the data pull on it."
        yield Topic("nuisances", "Nuisance parameters", hint, lambda f: bounds.nuisances_table(f.result), folded=True)
    hint = "Bands hold 68% of each fit's predictions. Error bars leave out the correlations between points."
    datasets = []
    with suppress(NoMeaning):  # the other topics say why
        datasets = tense_datasets(fits)[:_DATASETS]
    for number, name in enumerate(datasets, 1):
        yield Topic(f"data{number}", f"{name} against the fit", hint, partial(plots.data, dataset=name), joint=True)
    hint = "Every data point, with the SM and the fit's band. `bayesfit plot data` draws any dataset."
    yield Topic("predictions", "Predictions", hint, lambda f: predictions_table(f.result, f.predictions()), folded=True)


def _information(fits: Sequence[DrawnFit]) -> Iterator[Topic]:
    hint = "Near 1 or -1, the data fix one combination of two coefficients far better than either."
    yield Topic("correlations", "Correlations", hint, lambda fit: plots.correlations([fit]))
    hint = "Each row shows which data constrain a coefficient when the others are held."
    yield Topic("fisher", "Fisher information", hint, lambda fit: plots.fisher([fit]))
    hint = "Each column is a direction that the linear terms measure, to 1 over its singular value."
    yield Topic("pca", "Principal components", hint, lambda fit: plots.pca([fit]))
    hint = "The best measured directions come first, each with the dataset that does most for it."
    yield Topic("pca", "Bounds on the components", hint, lambda fit: information.pca_table(fit.result, fit.pca))
    for topic in _information_tables(fits):
        yield replace(topic, folded=True)


def _information_tables(fits: Sequence[DrawnFit]) -> Iterator[Topic]:
    title, hint = "Table of correlations", "Pearson's coefficients, which miss any dependence that is not linear."
    yield Topic("correlations", title, hint, lambda fit: information.correlations_table(fit.result, fit.correlations))
    title = "Fisher information by dataset"
    hint = "Each column sums to 100%. Sort by one to find the datasets that constrain that coefficient."
    yield Topic("fisher", title, hint, lambda fit: information.fisher_table(fit.result, fit.fisher.datasets))
    if _grouped(fits):
        title, hint = "Fisher information by group", "Each column sums to 100%."
        yield Topic("fisher-groups", title, hint, lambda fit: information.fisher_table(fit.result, fit.fisher.groups))
    title = "Fisher matrix"
    hint = "The mean curvature of chi2 / 2. Its diagonal is 1 / sigma^2 of each coefficient on its own."
    yield Topic("fisher-matrix", title, hint, lambda fit: information.fisher_matrix_table(fit.result, fit.fisher))
    title = "Cramer-Rao estimate"
    hint = "Where the two sigmas differ, the distribution is far from Gaussian, or its prior matters."
    yield Topic("cramer-rao", title, hint, lambda fit: information.cramer_rao_table(fit.result, fit.fisher))
    title, hint = "Components of the coefficients", "Each row is a unit vector of the coefficients."
    yield Topic("components", title, hint, lambda fit: information.components_table(fit.result, fit.pca))
    title = "Components of the observables"
    hint = "Each column weights the whitened data points that measure the component of the same number."
    yield Topic("observables", title, hint, lambda fit: information.observables_table(fit.result, fit.pca))


def _checks(fits: Sequence[DrawnFit], names: Sequence[str] | None) -> Iterator[Topic]:
    slow = not names and any(fit.result.problem.predictions.polynomial.table.nnz > _PROFILED_TERMS for fit in fits)
    names = names or telling(fits, _PROFILES, only_free=True)
    hint = "Where the curves part, a bound owes something to the volume of the other directions, and so to priors."
    draw = _too_slow if slow else partial(plots.profiles, coefficients=names)
    yield Topic("profiles", "Profile against marginal", hint, draw, joint=True)
    if not slow:
        hint = "Intervals from chi2 alone, with the other coefficients as in the SM or at their best."
        yield Topic("scan", "Scans", hint, lambda fit: scan_table(fit.result, fit.scanned(names)), folded=True)
    hint = "Runs should gather their evidence alike and agree on it within errors, and correlations be small."
    yield Topic("convergence", "Convergence", hint, plots.convergence, joint=True)


def _too_slow(fits: Sequence[DrawnFit]) -> Figure:
    raise NoMeaning("with tables this large, profiles are made only on request. Name coefficients with -c.")


def _inputs() -> Iterator[Topic]:
    hint = "Each name stands beside the symbol that the figures use for it."
    yield Topic("coefficients", "Coefficients", hint, lambda fit: coefficients_table(fit.result), folded=True)
    hint = "These are the points that were fitted, after any cuts."
    yield Topic("datasets", "Datasets", hint, lambda fit: datasets_table(fit.with_tables), folded=True)


def _with_tables(fits: Sequence[DrawnFit]) -> dict[str, Result]:
    return results_of(list(having(fits, lambda fit: fit.with_tables)))


def _grouped(fits: Sequence[DrawnFit]) -> bool:
    return any(any(fit.result.problem.data.groups) for fit in fits)
