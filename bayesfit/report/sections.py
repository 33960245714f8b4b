"""What the report holds, in order, with a sentence on how to read each part."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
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
class Part:
    """A figure or a table. `make` takes all the fits if `joint`, and otherwise each fit in turn."""

    key: str
    title: str
    reading: str
    make: Callable[..., Figure | Table]
    joint: bool = False
    folded: bool = False


def sections(fits: Sequence[DrawnFit], names: Sequence[str] | None) -> dict[str, list[Part]]:
    """`names` are for the figures that show a few coefficients."""
    return {
        "Bounds": list(_bounds(fits)),
        "Distributions": list(_distributions(fits, names)),
        "Data": list(_data(fits)),
        "Information": list(_information(fits)),
        "Checks": list(_checks(fits, names)),
        "Inputs": list(_inputs()),
    }


def _bounds(fits: Sequence[DrawnFit]) -> Iterator[Part]:
    distributions = [fit.result.distribution for fit in fits]
    reading = "Read the marks before quoting a bound. Where there are several solutions, each has its own interval."
    yield Part("summary", "Bounds", reading, lambda fits: bounds.side_by_side(results_of(fits)), joint=True)
    reading = "A single interval with two ends leaves equal shares of the distribution on either side."
    title = "Best fits, pulls and reach"
    yield Part("bounds", title, reading, lambda f: bounds.bounds_table(f.result), folded=True)
    reading = "Thick bars hold 68% and thin ones 95%. A coefficient with several solutions has a bar for each."
    yield Part("bounds", "All intervals", reading, plots.bounds, joint=True)
    reading = "The smallest regions that hold each level. Quote these where there are several solutions."
    yield Part("intervals", "Disjoint intervals", reading, lambda f: bounds.intervals_table(f.result), folded=True)
    if any(own.pair_bounds is not None for own in distributions):
        reading = "Each coefficient's bounds when one other is free, and the rest are as in the SM."
        yield Part("pairs", "Each pair's bounds", reading, lambda fit: bounds.pairs_table(fit.result), folded=True)
    if any(own.minima is not None for own in distributions):
        reading = "The bounds describe the first minimum alone. Another of similar chi2 is a second solution."
        yield Part("minima", "Minima", reading, lambda fit: bounds.minima_table(fit.result))
    yield Part("widths", "Widths", "A shorter bar is a tighter bound.", plots.widths, joint=True)
    reading = "The scale of new physics that the fit probes, for a coupling of one. A longer bar is a tighter bound."
    yield Part("reach", "Reach", reading, plots.reach, joint=True)
    reading = "Bars beyond the dotted lines lie over two standard deviations from the SM, as one in twenty should."
    yield Part("pulls", "Pulls", reading, plots.pulls, joint=True)
    if len(fits) > 1:
        reading = "Points inside the first fit's circle are bounds tighter than its own."
        yield Part("spider", "Ratios of bounds", reading, plots.spider, joint=True)


def _distributions(fits: Sequence[DrawnFit], names: Sequence[str] | None) -> Iterator[Part]:
    reading = "Each curve is scaled to its own peak. The darker shading holds 68%, and all the shading 95%."
    yield Part("posteriors", "One coefficient at a time", reading, plots.posteriors, joint=True)
    reading = "Titles and dashed lines give the 95% intervals, and contours hold 68% and 95% of each pair."
    if not names:
        reading += " It shows the coefficients with several solutions or the strongest correlations."
    yield Part("corner", "Corner plot", reading, partial(plots.corner, coefficients=names), joint=True)
    reading = "The contours hold 68% and 95%. One that tilts means that the data fix a combination of the two."
    pair = names[:2] if names and len(names) > 1 else None
    yield Part("contours", "Contours", reading, partial(plots.contours, coefficients=pair), joint=True)


def _data(fits: Sequence[DrawnFit]) -> Iterator[Part]:
    reading = "A good description has about 1 per point, with more scatter where the points, in brackets, are few."
    yield Part("chi2", "chi2 by dataset", reading, plots.chi2, joint=True)
    reading = "The drop from the SM to the best fit shows which datasets pull on the coefficients."
    several = len(fits) > 1
    if several:
        yield Part("chi2-compared", "chi2", reading, lambda fits: chi2_table(_with_tables(fits)), joint=True)
    yield Part("chi2", "chi2", reading, lambda fit: chi2_table({fit.name: fit.with_tables}), folded=several)
    if _grouped(fits):
        title = "chi2 by group"
        yield Part(
            "chi2-groups", title, reading, lambda f: chi2_table({f.name: f.with_tables}, "group"), folded=several
        )
    reading = "ln B weighs the better fit against the room that the priors gave it. Below zero, the SM is preferred."
    yield Part("bayes-factor", "Bayes factor", reading, lambda fit: evidence_table({fit.name: fit.with_tables}))
    if len(weighed := [fit for fit in fits if fit.has_tables and fit.result.log_evidence is not None]) > 1:
        reading = "The data prefer the first. A difference of 1 is weak evidence, and one of 5 is strong."
        yield Part("ranking", "Models", reading, lambda _: evidence_table(results_of(weighed)), joint=True)
    if any(fit.result.problem.parameters.nuisances for fit in fits):
        reading = (
            "Each is in units of its own error, with a unit Gaussian prior. One far from zero is pulled by the data."
        )
        yield Part("nuisances", "Nuisance parameters", reading, lambda f: bounds.nuisances_table(f.result), folded=True)
    reading = "Bands hold 68% of each fit's predictions. Error bars leave out the correlations between points."
    datasets = []
    with suppress(NoMeaning):  # the other parts say why
        datasets = tense_datasets(fits)[:_DATASETS]
    for number, name in enumerate(datasets, 1):
        yield Part(f"data{number}", f"{name} against the fit", reading, partial(plots.data, dataset=name), joint=True)
    reading = "Every data point, with the SM and the fit's band. `bayesfit plot data` draws any dataset."
    yield Part(
        "predictions", "Predictions", reading, lambda f: predictions_table(f.result, f.predictions()), folded=True
    )


def _information(fits: Sequence[DrawnFit]) -> Iterator[Part]:
    reading = "Near 1 or -1, the data fix one combination of two coefficients far better than either."
    yield Part("correlations", "Correlations", reading, lambda fit: plots.correlations([fit]))
    reading = "Each row shows which data constrain a coefficient when the others are held."
    yield Part("fisher", "Fisher information", reading, lambda fit: plots.fisher([fit]))
    reading = "Each column is a direction that the linear terms measure, to 1 over its singular value."
    yield Part("pca", "Principal components", reading, lambda fit: plots.pca([fit]))
    reading = "The best measured directions come first, each with the dataset that does most for it."
    yield Part("pca", "Bounds on the components", reading, lambda fit: information.pca_table(fit.result, fit.pca))
    folded: list[tuple[str, str, str, Callable[[DrawnFit], Table]]] = [
        (
            "correlations",
            "Table of correlations",
            "Pearson's coefficients, which miss any dependence that is not linear.",
            lambda fit: information.correlations_table(fit.result, fit.correlations),
        ),
        (
            "fisher",
            "Fisher information by dataset",
            "Each column sums to 100%. Sort by one to find the datasets that constrain that coefficient.",
            lambda fit: information.fisher_table(fit.result, fit.fisher.datasets),
        ),
        (
            "fisher-groups",
            "Fisher information by group",
            "Each column sums to 100%.",
            lambda fit: information.fisher_table(fit.result, fit.fisher.groups),
        ),
        (
            "fisher-matrix",
            "Fisher matrix",
            "The mean curvature of chi2 / 2. Its diagonal is 1 / sigma^2 of each coefficient on its own.",
            lambda fit: information.fisher_matrix_table(fit.result, fit.fisher),
        ),
        (
            "cramer-rao",
            "Cramer-Rao estimate",
            "Where the two sigmas differ, the distribution is far from Gaussian, or its prior matters.",
            lambda fit: information.cramer_rao_table(fit.result, fit.fisher),
        ),
        (
            "components",
            "Components of the coefficients",
            "Each row is a unit vector of the coefficients.",
            lambda fit: information.components_table(fit.result, fit.pca),
        ),
        (
            "observables",
            "Components of the observables",
            "Each column weights the whitened data points that measure the component of the same number.",
            lambda fit: information.observables_table(fit.result, fit.pca),
        ),
    ]
    yield from (Part(*part, folded=True) for part in folded if part[0] != "fisher-groups" or _grouped(fits))


def _checks(fits: Sequence[DrawnFit], names: Sequence[str] | None) -> Iterator[Part]:
    slow = not names and any(fit.result.problem.predictions.polynomial.table.nnz > _PROFILED_TERMS for fit in fits)
    names = names or telling(fits, _PROFILES, only_free=True)
    reading = "Where the curves part, a bound owes something to the volume of the other directions, and so to priors."
    draw = _too_slow if slow else partial(plots.profiles, coefficients=names)
    yield Part("profiles", "Profile against marginal", reading, draw, joint=True)
    if not slow:
        reading = "Intervals from chi2 alone, with the other coefficients as in the SM or at their best."
        yield Part("scan", "Scans", reading, lambda fit: scan_table(fit.result, fit.scanned(names)), folded=True)
    reading = "Runs should gather their evidence alike and agree on it within errors, and correlations be small."
    yield Part("convergence", "Convergence", reading, plots.convergence, joint=True)


def _too_slow(fits: Sequence[DrawnFit]) -> Figure:
    raise NoMeaning("with tables this large, profiles are made only on request. Name coefficients with -c.")


def _inputs() -> Iterator[Part]:
    reading = "Each name stands beside the symbol that the figures use for it."
    yield Part("coefficients", "Coefficients", reading, lambda fit: coefficients_table(fit.result), folded=True)
    reading = "These are the points that were fitted, after any cuts."
    yield Part("datasets", "Datasets", reading, lambda fit: datasets_table(fit.with_tables), folded=True)


def _with_tables(fits: Sequence[DrawnFit]) -> dict[str, Result]:
    return results_of(list(having(fits, lambda fit: fit.with_tables)))


def _grouped(fits: Sequence[DrawnFit]) -> bool:
    return any(any(fit.result.problem.data.groups) for fit in fits)
