"""Bounds on each coefficient, for every fit method."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from bayesfit.analysis.best_fit import best_fit
from bayesfit.analysis.scope import SEPARATE, checked_level, gaussian
from bayesfit.arrays import Array
from bayesfit.methods.linear import FLAT
from bayesfit.result.curves import parents, stored_marginals
from bayesfit.result.marginal import Interval, Marginal, SampleMarginal
from bayesfit.result.result import Result
from bayesfit.result.verdict import UNCONSTRAINED


class GaussianMarginal(Marginal):
    """Its quantiles and intervals are exact."""

    def __init__(self, mean: float, sigma: float) -> None:
        self.mean, self.sigma = mean, sigma

    def _curve(self) -> tuple[Array, Array]:
        z = np.linspace(-6, 6, 601)
        return self.mean + (self.sigma or 1e-9 * (abs(self.mean) or 1)) * z, np.exp(-(z**2) / 2)

    def cdf(self, values: ArrayLike) -> Array:
        offsets = np.asarray(values) - self.mean
        return ndtr(offsets / self.sigma) if self.sigma else 1.0 * (offsets >= 0)

    def quantile(self, probabilities: ArrayLike) -> Array:
        return self.mean + self.sigma * ndtri(np.clip(probabilities, 1e-16, 1 - 1e-16))

    def highest_density(self, level: float) -> list[Interval]:
        return [Interval(*self.central(level), level)]


@dataclass(frozen=True)
class Bound:
    """All that is quoted of one coefficient. Where it is unconstrained, the limits are infinite and the rest NaN.

    `intervals` is the highest-density region, `pull` is mean / std, and `reach` is in TeV, from the 95% interval.
    """

    level: float
    low: float
    high: float
    intervals: tuple[Interval, ...] = ()
    median: float = np.nan
    mean: float = np.nan
    std: float = np.nan
    pull: float = np.nan
    reach: float = np.nan
    marks: tuple[str, ...] = ()

    @property
    def constrained(self) -> bool:
        return bool(self.intervals)

    @property
    def spans_gap(self) -> bool:
        """Whether the central interval holds values that lie between two solutions."""
        gaps = zip(self.intervals, self.intervals[1:], strict=False)
        return any(self.low < after.low and before.high < self.high for before, after in gaps)


def marginals(result: Result) -> dict[str, Marginal]:
    """Each coefficient's distribution. For pairwise fits it is the widest among the coefficient's pairs.

    Some have none, and are absent: those with a part in a flat direction of a linear, iterative or replica fit, and in
    individual and pairwise fits those derived from several free ones.
    """
    if (fit := gaussian(result)) is None:
        if result.samples is None:
            return stored_marginals(result.problem.parameters, result.group(result.method))
        columns, flat = zip(result.names, result.samples.T, strict=True), result.verdict.marked(FLAT)
        return {name: SampleMarginal(column) for name, column in columns if name not in flat}
    found: dict[str, Marginal] = {}
    for name, mean, sigma in zip(result.names, fit["best_fit"], fit["sigma"], strict=True):
        if np.isfinite(sigma):
            # Where the data measure the expression itself, its tangent is nearer the truth than its parents' Gaussian.
            curved = name in result.problem.parameters.nonlinear and (result.problem.is_linear or not sigma)
            found[name] = _curved(result, name) if curved else GaussianMarginal(mean, sigma)
    return found


def bounds(result: Result, level: float = 0.95) -> dict[str, tuple[float, float]]:
    """The central interval that holds `level` of each distribution: infinite along a flat direction."""
    checked_level(level)
    found = marginals(result)
    return {n: found[n].central(level) if n in found else (-np.inf, np.inf) for n in _bounded(result, found)}


def summary(result: Result, level: float = 0.95) -> dict[str, Bound]:
    return summaries(result, [level])[0]


def summaries(result: Result, levels: list[float]) -> list[dict[str, Bound]]:
    """`summary` at several levels, which share the work."""
    found, marks = marginals(result), result.verdict.marks
    return [
        {n: _bound(found.get(n), level, tuple(marks.get(n, ()))) for n in _bounded(result, found)}
        for level in map(checked_level, levels)
    ]


def best_values(result: Result) -> dict[str, float]:
    """The best fit of each coefficient: the joint one, or that of its own individual or widest pairwise fit."""
    if result.method not in SEPARATE:
        return best_fit(result).values
    parameters, own = result.problem.parameters, result.arrays[f"{result.method}/best_fit"]
    points = np.diag(own)
    moved = parents(parameters).argmax(axis=1)
    values = parameters.values(points)[moved, np.arange(len(moved))]
    found = marginals(result)
    return {name: float(value) for name, value in zip(result.names, values, strict=True) if name in found}


def moments(marginal: Marginal) -> tuple[float, float]:
    """The mean and the standard deviation."""
    if isinstance(marginal, GaussianMarginal):
        return float(marginal.mean), float(marginal.sigma)
    if isinstance(marginal, SampleMarginal):
        return float(marginal.sorted.mean()), float(marginal.sorted.std(ddof=1))
    grid, density = marginal.curve
    mean = np.trapezoid(grid * density, grid)
    return float(mean), float(np.sqrt(np.trapezoid((grid - mean) ** 2 * density, grid)))


def _bounded(result: Result, found: dict[str, Marginal]) -> list[str]:
    return list(found) if result.method in SEPARATE else result.names


def _bound(marginal: Marginal | None, level: float, marks: tuple[str, ...]) -> Bound:
    if marginal is None or UNCONSTRAINED in marks:
        return Bound(level, -np.inf, np.inf, marks=marks)
    mean, std = moments(marginal)
    median = float(marginal.quantile(0.5))
    mean, median = (
        0.0 if abs(value) < 1e-9 * std else value for value in (mean, median)
    )  # symmetric, but for rounding
    half = float(np.ptp(marginal.central(0.95))) / 2
    return Bound(
        level,
        *marginal.central(level),
        intervals=tuple(marginal.highest_density(level)),
        median=median,
        mean=mean,
        std=std,
        pull=mean / std if std else np.nan,
        reach=half**-0.5 if half else np.nan,
        marks=marks,
    )


def _curved(result: Result, name: str) -> Marginal:
    """A non-linear function of Gaussian parameters has no closed form, so it is sampled."""
    if result.samples is not None:
        return SampleMarginal(result.samples[:, result.names.index(name)])
    fit = result.group(result.method)
    size, rank = fit["factor"].shape
    noise = np.random.default_rng(result.seed).standard_normal((result.problem.settings.samples, rank))
    values = result.problem.parameters.values(fit["best_fit"][:size] + noise @ fit["factor"].T, [name])
    return SampleMarginal(values[np.isfinite(values)])
