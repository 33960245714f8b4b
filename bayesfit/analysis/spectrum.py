"""One dataset's points beside a fit's predictions for them."""

from dataclasses import dataclass

import numpy as np

from bayesfit.analysis import goodness
from bayesfit.arrays import Array
from bayesfit.errors import NoMeaning
from bayesfit.result.result import Result


@dataclass(frozen=True)
class Spectrum:
    """`errors` reach below and above the values, and `band` is the low end, the median and the high end.

    `errors` is NaN where the data say nothing of a point on its own, and `upper_limits` at a point that is no limit.
    `edges` is (points, 2), if the bins lie along one variable.
    """

    bins: tuple[str, ...]
    values: Array
    errors: Array
    upper_limits: Array
    sm: Array
    band: Array
    edges: Array | None = None
    variable: str = ""
    units: str = ""

    @property
    def has_ratio(self) -> bool:
        """A ratio means little where the SM vanishes or changes sign."""
        return bool((self.sm * self.sm[0] > 0).all() and (np.abs(self.sm) > self.errors.max(axis=0) / 50).all())

    def against_sm(self, values: Array) -> Array:
        """The ratio to the SM, or else the pull from it."""
        if self.has_ratio:
            return values / self.sm
        errors = self.errors.mean(axis=0)
        return (values - self.sm) / np.where(errors > 0, errors, np.nan)

    def band_of(self, other: "Spectrum") -> Array:
        """Another fit's band in these bins: NaN in those that it dropped."""
        if other.bins == self.bins:
            return other.band
        band = np.full(self.band.shape, np.nan)
        for point, name in enumerate(self.bins):
            if name in other.bins:
                band[:, point] = other.band[:, other.bins.index(name)]
        return band


def spectrum(result: Result, predictions: goodness.Bands, dataset: str) -> Spectrum:
    points = np.flatnonzero(np.array(predictions.datasets) == dataset)
    if not len(points):
        raise NoMeaning(f"it has no dataset {dataset}.")
    [own] = (each for each in result.problem.datasets if each.name == dataset)
    errors = np.array([predictions.errors_below, predictions.errors_above])[:, points]
    along_one = len(own.edges) == 1 and _in_a_row(own.edges[0])
    return Spectrum(
        bins=tuple(predictions.bins[point] for point in points),
        values=predictions.data[points],
        errors=np.where(np.isfinite(errors), errors, np.nan),
        upper_limits=predictions.upper_limits[points],
        sm=predictions.sm[points],
        band=np.array([predictions.low, predictions.median, predictions.high])[:, points],
        edges=own.edges[0] if along_one else None,
        variable=own.axes[0] if along_one and own.axes else "",
        units="" if own.units.lower() in ("none", "-", "1") else own.units,
    )


def _in_a_row(edges: Array) -> bool:
    """Whether the bins can be drawn side by side: none overlaps another, and one at least has two ends."""
    low, high = edges[edges[:, 0].argsort()].T
    return bool((low < high).all() and (high[:-1] <= low[1:]).all() and np.isfinite(edges).all(axis=1).any())
