"""One coefficient's distribution: its quantiles, its density and its highest-density intervals."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from bayesfit.arrays import Array

_DIP = 0.6  # two peaks are one solution unless the density between them falls to this share of the lower
_SPECK = 0.004  # an interval with less mass is noise in a tail
_GAP = 0.03  # of the range: samples either side of a wider gap get their own bandwidths
_BINS = 512
_UNDER_KERNEL = 150  # samples; where there are fewer, the kernel widens


class Interval(NamedTuple):
    low: float
    high: float
    mass: float


class Marginal:
    """A density that is linear between the points of an ascending grid."""

    def __init__(self, grid: Array, density: Array) -> None:
        self._given = grid, density

    def _curve(self) -> tuple[Array, Array]:
        return self._given

    @cached_property
    def curve(self) -> tuple[Array, Array]:
        """The grid, and the normalised density on it."""
        grid, density = self._curve()
        return grid, density / np.trapezoid(density, grid)

    def cdf(self, values: ArrayLike) -> Array:
        return np.interp(np.asarray(values), self.curve[0], self._cumulative)

    def quantile(self, probabilities: ArrayLike) -> Array:
        return np.interp(np.asarray(probabilities), self._cumulative, self.curve[0])

    def central(self, level: float) -> tuple[float, float]:
        low, high = self.quantile([(1 - level) / 2, (1 + level) / 2])
        return float(low), float(high)

    def moments(self) -> tuple[float, float]:
        """The mean and the standard deviation."""
        grid, density = self.curve
        mean = np.trapezoid(grid * density, grid)
        return float(mean), float(np.sqrt(np.trapezoid((grid - mean) ** 2 * density, grid)))

    def highest_density(self, level: float) -> list[Interval]:
        """The smallest region that holds `level` of the mass, as disjoint intervals."""
        if np.ptp(ends := self.quantile([0, 1])) == 0:
            return [Interval(float(ends[0]), float(ends[0]), 1.0)]
        grid, density = self.curve
        heights = np.interp(self.quantile(np.linspace(0, 1, 4001)[1::2]), grid, density)
        low, high = 1 - level, 1.0
        found = self._above(np.quantile(heights, low))
        for _ in range(12):  # bridging a shallow dip adds its mass, which a higher threshold takes back
            if sum(interval.mass for interval in found) < level + 0.002:
                break
            trial = self._above(np.quantile(heights, middle := (low + high) / 2))
            if sum(interval.mass for interval in trial) < level - 0.002:
                high = middle
            else:
                low, found = middle, trial
        return [interval for interval in found if interval.mass > _SPECK * level] or found

    def _above(self, height: float) -> list[Interval]:
        """Where the density exceeds `height`, with shallow dips bridged."""
        (grid, density), ends = self.curve, self.quantile([0, 1])
        above = np.r_[False, density >= height * (1 - 1e-12), False]
        runs: list[list[int]] = []
        for first, end in np.flatnonzero(np.diff(above)).reshape(-1, 2):
            lower_peak = min(density[slice(*runs[-1])].max(), density[first:end].max()) if runs else np.inf
            if runs and density[runs[-1][1] : first].min() > _DIP * lower_peak:
                runs[-1][1] = end
            else:
                runs.append([first, end])

        def crossing(inside: int, outside: int) -> float:
            pair = [np.clip(outside, 0, len(grid) - 1), inside]
            return float(np.clip(np.interp(height, density[pair], grid[pair]), *ends))

        limits = [(crossing(first, first - 1), crossing(end - 1, end)) for first, end in runs]
        return [Interval(*pair, float(np.ptp(self.cdf(pair)))) for pair in limits]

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

    def cdf(self, values: ArrayLike) -> Array:
        return np.searchsorted(self.sorted, np.asarray(values), side="right") / len(self.sorted)

    def quantile(self, probabilities: ArrayLike) -> Array:
        ranks = np.arange(len(self.sorted))
        return np.interp(np.asarray(probabilities) * ranks[-1], ranks, self.sorted)

    def moments(self) -> tuple[float, float]:
        return float(self.sorted.mean()), float(self.sorted.std(ddof=1))

    def _curve(self) -> tuple[Array, Array]:
        curves = [_smoothed(part) for part in _separated(self.sorted, max(20, len(self.sorted) // 1000))]
        return np.concatenate([grid for grid, _ in curves]), np.concatenate([density for _, density in curves])


def _separated(values: Array, least: int) -> list[Array]:
    gaps = np.diff(values[least - 1 : len(values) - least + 1])
    if not len(gaps) or gaps.max() <= _GAP * np.ptp(values):
        return [values]
    return [part for side in np.split(values, [least + gaps.argmax()]) for part in _separated(side, least)]


def _smoothed(values: Array) -> tuple[Array, Array]:
    """Samples per unit length, reflected at both ends so that it is right against a prior's limit."""
    low, high = values[0], max(values[-1], values[0] + 1e-9 * (abs(values[0]) or 1))
    spread = min(values.std(), np.ptp(np.quantile(values, [0.25, 0.75])) / 1.34) or high - low
    bandwidth = 0.9 * spread * len(values) ** -0.2  # Silverman's rule
    bins = _BINS * 2 ** int(np.clip(np.log2(8 * (high - low) / bandwidth / _BINS), 0, 6))
    counts, edges = np.histogram(values - low, bins, (0, high - low))
    edges, step = low + edges, edges[1]
    # Each sample takes the narrowest kernel that covers enough others, or a long tail would break up into peaks.
    width, left, density = max(bandwidth / step, 1.5), counts.astype(float), np.zeros(bins)
    while left.any():
        covered = _blurred(counts, width) * width * np.sqrt(2 * np.pi)
        taken = left * ((covered >= min(_UNDER_KERNEL, len(values) / 20)) | (width > bins))
        density, left, width = density + _blurred(taken, width) / step, left - taken, 2 * width
    grid = np.r_[np.nextafter(low, -np.inf), low, edges[1:] - step / 2, high, np.nextafter(high, np.inf)]
    return grid, np.r_[0, density[0], density, density[-1], 0]


def _blurred(counts: Array, width: float) -> Array:
    spectrum = np.fft.rfft(np.r_[counts, counts[::-1]])
    kernel = np.exp(-2 * (np.pi * width * np.fft.rfftfreq(2 * len(counts))) ** 2)
    return np.maximum(np.fft.irfft(spectrum * kernel)[: len(counts)], 0)
