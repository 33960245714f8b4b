"""One coefficient's distribution: its quantiles, its density and its highest-density intervals."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from bayesfit.arrays import Array
from bayesfit.result.line_density import estimated_density

_DIP = 0.6  # two peaks are one solution unless the density between them falls to this share of the lower
_SPECK = 0.004  # an interval with less mass is noise in a tail
_SLACK = 0.002  # in the mass of a highest-density region
_MIDPOINTS = (np.arange(2000) + 0.5) / 2000
_VOID = 0.3  # a gap with less than this share of the density at its ends is real, however few the samples
_INDEPENDENT = 3000  # what a walk's samples are worth at most in a long tail, which it explores slowly
_SIGMAS = 4.0
_MATCHED = np.array([0.005, 0.025, 0.05, 0.16, 0.32, 0.5, 0.68, 0.84, 0.95, 0.975, 0.995])  # those that bounds are at


class Interval(NamedTuple):
    low: float
    high: float
    mass: float


class Marginal(ABC):
    """A distribution on a line."""

    @abstractmethod
    def cdf(self, values: ArrayLike) -> Array: ...

    @abstractmethod
    def quantile(self, probabilities: ArrayLike) -> Array: ...

    @abstractmethod
    def moments(self) -> tuple[float, float]:
        """The mean and the standard deviation."""

    @abstractmethod
    def _curve(self) -> tuple[Array, Array]: ...

    @cached_property
    def curve(self) -> tuple[Array, Array]:
        """An ascending grid, and the normalised density on it."""
        grid, density = self._curve()
        return grid, density / np.trapezoid(density, grid)

    def central(self, level: float) -> tuple[float, float]:
        low, high = self.quantile([(1 - level) / 2, (1 + level) / 2])
        return float(low), float(high)

    def highest_density(self, level: float) -> list[Interval]:
        """The smallest region that holds `level` of the mass, {x: p(x) > h}, as disjoint intervals."""
        least, most = self._ends
        if least == most:
            return [Interval(least, most, 1.0)]
        # The height is a quantile of the density at the distribution's own points.
        low, high = 1 - level, 1.0
        found = self._above(low)
        for _ in range(12):  # bridging a shallow dip adds its mass, which a greater height takes back
            if _mass(found) < level + _SLACK:
                break
            middle = (low + high) / 2
            trial = self._above(middle)
            if _mass(trial) < level - _SLACK:
                high = middle
            else:
                low, found = middle, trial
        found = [interval for interval in found if interval.mass > _SPECK * level] or found
        if len(found) == 1 and found[0].mass > level + _SLACK:  # a bump in the tail held the interval open
            return [self._shortest(level)]
        return found

    def _shortest(self, level: float) -> Interval:
        below = np.linspace(0, 1 - level, 101)
        lows, highs = self.quantile(below), self.quantile(below + level)
        best = np.argmin(highs - lows)
        return Interval(float(lows[best]), float(highs[best]), level)

    @cached_property
    def _ends(self) -> tuple[float, float]:
        return self.central(1.0)

    @cached_property
    def _heights(self) -> Array:
        return np.interp(self.quantile(_MIDPOINTS), *self.curve)

    def _above(self, share: float) -> list[Interval]:
        """Where the density is higher than it is for `share` of the mass, with false gaps bridged."""
        grid, density = self.curve
        height = float(np.quantile(self._heights, share))

        def crossing(inside: int, outside: int) -> float:
            pair = [min(max(outside, 0), len(grid) - 1), inside]
            return float(np.clip(np.interp(height, density[pair], grid[pair]), *self._ends))

        above = np.r_[False, density >= height * (1 - 1e-12), False]
        found: list[Interval] = []
        for first, end in np.flatnonzero(np.diff(above)).reshape(-1, 2):
            interval = self._interval(crossing(first, first - 1), crossing(end - 1, end))
            if found and not self._parted(found[-1], interval, height):
                interval = self._interval(found.pop().low, interval.high)
            found.append(interval)
        return found

    def _interval(self, low: float, high: float) -> Interval:
        below, up_to = self.cdf([low, high])
        return Interval(low, high, float(up_to - below))

    def _parted(self, left: Interval, right: Interval, height: float) -> bool:
        """Whether two neighbouring intervals, which end at this `height`, are separate solutions."""
        grid, density = self.curve
        a, b, c, d = np.searchsorted(grid, [left.low, left.high, right.low, right.high])
        lower_peak = min(density[a : b + 1].max(initial=height), density[c : d + 1].max(initial=height))
        return bool(density[b : c + 1].min(initial=height) <= _DIP * lower_peak)


class GridMarginal(Marginal):
    """A density that is linear between the points of an ascending grid."""

    def __init__(self, grid: Array, density: Array) -> None:
        self._given = grid, density

    @classmethod
    def matching(cls, other: Marginal) -> "GridMarginal":
        """With the other's density, which smoothing has widened, scaled piece by piece to its own quantiles."""
        cuts = other.quantile(_MATCHED)
        grid = np.unique(np.r_[other.curve[0], np.nextafter(cuts, -np.inf), cuts])
        smooth = cls(grid, np.interp(grid, *other.curve))
        factors = np.diff(_MATCHED, prepend=0, append=1) / np.diff(smooth.cdf(cuts), prepend=0, append=1)
        return cls(grid, smooth.curve[1] * factors[np.searchsorted(cuts, grid, side="right")])

    def _curve(self) -> tuple[Array, Array]:
        return self._given

    def cdf(self, values: ArrayLike) -> Array:
        return np.interp(np.asarray(values), self.curve[0], self._cumulative)

    def quantile(self, probabilities: ArrayLike) -> Array:
        return np.interp(np.asarray(probabilities), self._cumulative, self.curve[0])

    def moments(self) -> tuple[float, float]:
        grid, density = self.curve
        mean = np.trapezoid(grid * density, grid)
        return float(mean), float(np.sqrt(np.trapezoid((grid - mean) ** 2 * density, grid)))

    @cached_property
    def _cumulative(self) -> Array:
        grid, density = self.curve
        return np.r_[0, np.cumsum(np.diff(grid) * (density[1:] + density[:-1]) / 2)]


class GaussianMarginal(Marginal):
    """Its quantiles and intervals are exact."""

    def __init__(self, mean: float, sigma: float) -> None:
        self.mean, self.sigma = float(mean), float(sigma)

    def _curve(self) -> tuple[Array, Array]:
        z = np.linspace(-6, 6, 601)
        width = self.sigma or 1e-9 * (abs(self.mean) or 1)
        return self.mean + width * z, np.exp(-(z**2) / 2)

    def cdf(self, values: ArrayLike) -> Array:
        offsets = np.asarray(values) - self.mean
        return ndtr(offsets / self.sigma) if self.sigma else np.heaviside(offsets, 1.0)

    def quantile(self, probabilities: ArrayLike) -> Array:
        return self.mean + self.sigma * ndtri(np.clip(probabilities, 1e-16, 1 - 1e-16))

    def moments(self) -> tuple[float, float]:
        return self.mean, self.sigma

    def highest_density(self, level: float) -> list[Interval]:
        return [Interval(*self.central(level), level)]


class SampleMarginal(Marginal):
    """Quantiles straight from equally weighted samples, and a kernel estimate of the density."""

    def __init__(self, samples: Array) -> None:
        self.sorted = np.sort(samples)

    def _curve(self) -> tuple[Array, Array]:
        return estimated_density(self.sorted)

    def cdf(self, values: ArrayLike) -> Array:
        return np.searchsorted(self.sorted, np.asarray(values), side="right") / len(self.sorted)

    def quantile(self, probabilities: ArrayLike) -> Array:
        last = len(self.sorted) - 1
        ranks = np.clip(probabilities, 0, 1) * last
        below = np.floor(ranks).astype(int)
        lower, upper = self.sorted[below], self.sorted[np.minimum(below + 1, last)]
        return lower + (ranks - below) * (upper - lower)

    def moments(self) -> tuple[float, float]:
        return float(self.sorted.mean()), float(self.sorted.std(ddof=1))

    def _parted(self, left: Interval, right: Interval, height: float) -> bool:
        """A dip must also be deeper than the samples' noise, which in a long tail makes many."""
        if not super()._parted(left, right, height):
            return False
        gap = self._interval(left.high, right.low)
        if gap.mass <= _VOID * height * (gap.high - gap.low):
            return True
        return self._denser(left, gap) and self._denser(right, gap)

    def _denser(self, interval: Interval, gap: Interval) -> bool:
        """Whether the interval has significantly more of the two's samples than its share of their length."""
        length, mass = interval.high - interval.low, interval.mass + gap.mass
        share = length / (length + gap.high - gap.low)
        binomial_error = np.sqrt(mass * share * (1 - share) / min(len(self.sorted), _INDEPENDENT))
        return bool(interval.mass - share * mass > _SIGMAS * binomial_error)


def _mass(intervals: list[Interval]) -> float:
    return sum(interval.mass for interval in intervals)
