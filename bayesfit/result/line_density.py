"""A kernel estimate of the density of samples on a line."""

import numpy as np

from bayesfit.arrays import Array

_GAP = 0.03  # of the range: samples either side of a wider gap get their own bandwidths
_FEWEST_BINS, _MOST_DOUBLINGS = 512, 6
_BINS_IN_KERNEL = 8  # to a standard deviation, at least
_UNDER_KERNEL = 150  # samples; where there are fewer, the kernel widens


def estimated_density(ascending: Array) -> tuple[Array, Array]:
    """A grid, and the number of samples per unit length on it."""
    parts = _separated(ascending, fewest=max(20, len(ascending) // 1000))
    grids, densities = zip(*map(_smoothed, parts), strict=True)
    return np.concatenate(grids), np.concatenate(densities)


def _separated(values: Array, fewest: int) -> list[Array]:
    """Split at every wide gap that has at least `fewest` values on each side."""
    gaps = np.diff(values[fewest - 1 : len(values) - fewest + 1])
    if not len(gaps) or gaps.max() <= _GAP * np.ptp(values):
        return [values]
    cut = fewest + gaps.argmax()
    return _separated(values[:cut], fewest) + _separated(values[cut:], fewest)


def _smoothed(values: Array) -> tuple[Array, Array]:
    """The kernels are reflected at both ends, so that the density is right against a prior's limit."""
    low = values[0]
    high = max(values[-1], low + 1e-9 * (abs(low) or 1))
    quartile_range = np.ptp(np.quantile(values, [0.25, 0.75]))
    spread = min(values.std(), quartile_range / 1.34) or high - low
    bandwidth = 0.9 * spread * len(values) ** -0.2  # Silverman's rule
    doublings = np.log2(8 * (high - low) / bandwidth / _FEWEST_BINS)
    bins = _FEWEST_BINS * 2 ** int(np.clip(doublings, 0, _MOST_DOUBLINGS))
    step = (high - low) / bins
    below = np.searchsorted(values - low, step * np.arange(1, bins))
    counts = np.diff(below, prepend=0, append=len(values)).astype(float)

    # Each sample takes the narrowest kernel that covers enough others, or a long tail would break up into peaks.
    width, left, density = max(bandwidth / step, 1.5), counts, np.zeros(bins)
    while left.any():
        covered = _blurred(counts, width) * width * np.sqrt(2 * np.pi)
        wide_enough = (covered >= min(_UNDER_KERNEL, len(values) / 20)) | (width > bins)
        if left[wide_enough].any():
            density += _blurred(np.where(wide_enough, left, 0), width) / step
        left, width = np.where(wide_enough, 0, left), 2 * width

    centres = low + step * (np.arange(bins) + 0.5)
    grid = np.r_[np.nextafter(low, -np.inf), low, centres, high, np.nextafter(high, np.inf)]
    return grid, np.r_[0, density[0], density, density[-1], 0]


def _blurred(counts: Array, width: float) -> Array:
    """A wide kernel needs no fine bins, so they are merged for it, and the result is interpolated."""
    merged = 2 ** int(np.clip(np.log2(width / _BINS_IN_KERNEL), 0, np.log2(len(counts) / _FEWEST_BINS)))
    coarse = counts.reshape(-1, merged).mean(axis=1)
    spectrum = np.fft.rfft(np.r_[coarse, coarse[::-1]])
    # Beyond these frequencies the kernel is below rounding.
    frequencies = np.fft.rfftfreq(2 * len(coarse))[: int(3 * len(counts) / width) + 1]
    kernel = np.exp(-2 * (np.pi * width / merged * frequencies) ** 2)
    blurred = np.maximum(np.fft.irfft(spectrum[: len(kernel)] * kernel, 2 * len(coarse))[: len(coarse)], 0)
    if merged == 1:
        return blurred
    return np.interp(np.arange(len(counts)) + 0.5, merged * (np.arange(len(coarse)) + 0.5), blurred)
