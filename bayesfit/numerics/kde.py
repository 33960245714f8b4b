"""Highest-density regions of samples in a plane, from a binned kernel estimate.

The kernel follows the samples' correlation, narrows while that predicts left-out samples better, and is
renormalised at the limits. Separate solutions get kernels of their own.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
from contourpy import contour_generator
from scipy.ndimage import correlate1d

from bayesfit.arrays import Array

Paths = list[Array]
Limits = tuple[Array, Array]  # (low x, low y), (high x, high y)

_WIDTH = 2.0  # of the kernel, in cells
_MARGIN = 6  # cells around the samples
_CELLS = 2**20  # the largest grid
_HALVINGS = 6
_GAIN = 0.006  # in ln(density) per sample: a narrower kernel that gains less only adds wiggles
_GAP = 6  # empty cells that part two solutions
_SWELLING = 1.03
_SPECK = 3e-4  # an island or a hole with less of the mass is noise
_FEWEST = 30  # samples in a solution


def sample_regions(x: Array, y: Array, levels: Sequence[float], limits: Limits) -> list[Paths]:
    """For each level, the outlines of the smallest region that holds that share of the distribution."""
    count, keep = len(x), _without_outliers(x, y, (1 - max(levels)) / 40)
    ladder = [list(_estimates(x[keep], y[keep], limits))]
    while any(grid.wider for grid in ladder[0]) and len(ladder) < 3:
        ladder.insert(0, [grid.wider or grid for grid in ladder[0]])
    heights = [np.sort(np.concatenate([grid.left_out_densities() for grid in grids])) for grids in ladder]
    regions = []
    for level in levels:
        cuts = [own[max(0, len(own) - round(level * count))] for own in heights]
        areas = np.array([sum(g.area_above(cut) for g in grids) for grids, cut in zip(ladder, cuts, strict=True)])
        # Outer contours rest on fewer samples, so each level takes the widest kernel that hardly swells it.
        best = np.argmax(areas <= _SWELLING * areas.min())
        regions.append([path for grid in ladder[best] for path in grid.outlines(cuts[best], _SPECK * count)])
    return regions


def _around_positive(values: Array) -> Paths:
    """Closed paths of (i, j) around `values[i, j] > 0`: anticlockwise, and clockwise around holes."""
    generator = contour_generator(z=values.T, fill_type="ChunkCombinedOffset", corner_mask=False)
    filled: Any = generator.filled(0, np.inf)
    [points], [offsets] = filled
    return [] if points is None or offsets is None else np.split(points, offsets[1:-1])


def _without_outliers(x: Array, y: Array, tail: float) -> Array | slice:
    """Very long tails would leave the grid no cells for the bulk."""
    keep = [
        (values >= np.quantile(values, tail)) & (values <= np.quantile(values, 1 - tail))
        for values in (x, y)
        if np.ptp(values) > 30 * values[:4096].std()
    ]
    return np.all(keep, axis=0) if keep else slice(None)


def _estimates(x: Array, y: Array, limits: Limits) -> Iterator["_Grid"]:
    narrowing, grid = np.ones(2), None
    for _ in range(_HALVINGS + 1):
        grid = _Grid(x, y, limits, narrowing, grid)
        if (side := grid.one_side_of_a_gap()) is not None:
            yield from _estimates(x[side], y[side], limits)
            yield from _estimates(x[~side], y[~side], limits)
            return
        factors = max([(1, 2), (2, 1), (2, 2)], key=grid.score)
        if grid.score(factors) < grid.score((1, 1)) + _GAIN or grid.counts.size * np.prod(factors) > _CELLS:
            break
        narrowing = narrowing * factors
    assert grid is not None
    yield grid


@cache
def _kernel(narrowing: int) -> Array:
    weights = np.exp(-0.5 * (np.arange(-_MARGIN // narrowing, _MARGIN // narrowing + 1) * narrowing / _WIDTH) ** 2)
    return weights / weights.sum()


def _smoothed(values: Array, narrowing: tuple[int, int]) -> Array:
    for axis, factor in enumerate(narrowing):
        values = correlate1d(values, _kernel(factor), axis, mode="constant")
    return values


class _Grid:
    """Samples counted on a grid that is sheared so as to remove their correlation."""

    def __init__(self, x: Array, y: Array, limits: Limits, narrowing: Array, wider: "_Grid | None") -> None:
        self.limits, self.wider, centre = limits, wider, np.array([x.mean(), y.mean()])
        u, v = x - centre[0], y - centre[1]
        variance = u @ u
        slope = u @ v / variance if variance else 0.0
        v -= slope * u
        spread = np.maximum(np.sqrt(np.array([variance, v @ v]) / len(x)), 1e-12 * np.abs(centre) + 1e-100)
        step = 1.3 * len(x) ** (-1 / 6) * spread / narrowing / _WIDTH  # a little wider than Scott's rule
        start = np.array([u.min(), v.min()]) - _MARGIN * step
        self.area, self.matrix = step.prod(), np.array([[step[0], slope * step[0]], [0, step[1]]])
        self.origin = centre + start / step @ self.matrix
        # Single precision is ample for a place on the grid, and twice as fast.
        self.places = [((w - s) * (1 / d)).astype(np.float32) for w, s, d in zip((u, v), start, step, strict=True)]
        self.cells = [(place + 0.5).astype(np.int32) for place in self.places]
        shape = [int(cell.max()) + _MARGIN + 1 for cell in self.cells]
        flat = np.bincount(self.cells[0] * shape[1] + self.cells[1], minlength=shape[0] * shape[1])
        self.counts, self.filled = flat.reshape(shape).astype(float), np.flatnonzero(flat)
        self.depth = self._depth()
        self._known: dict[tuple[int, int], tuple[Array, Array | float, float]] = {}

    def _depth(self) -> Array | None:
        """How many cells within the limits each node lies, or `None` where no limit is near."""
        (low, high), last = self.limits, np.array(self.counts.shape) - 1
        corners = self.origin + np.array([[0, 0], [0, 1], [1, 0], [1, 1]]) * last @ self.matrix
        if (corners > low).all() and (corners < high).all():
            return None
        i, j = np.ogrid[: last[0] + 1, : last[1] + 1]
        x, y = (self.origin[k] + i * self.matrix[0, k] + j * self.matrix[1, k] for k in (0, 1))
        cell = np.hypot(*self.matrix)
        return np.minimum(np.minimum(x - low[0], high[0] - x) / cell[0], np.minimum(y - low[1], high[1] - y) / cell[1])

    def _estimate(self, narrowing: tuple[int, int]) -> tuple[Array, Array | float, float]:
        """Samples per cell, one sample's own share of that, and the mean ln(density) of left-out samples."""
        if narrowing not in self._known:
            density = _smoothed(self.counts, narrowing)
            own = _kernel(narrowing[0]).max() * _kernel(narrowing[1]).max()
            if self.depth is not None:
                within = np.maximum(_smoothed(np.clip(self.depth + 0.5, 0, 1), narrowing), 0.01)
                density, own = density / within, own / within
            counts = self.counts.take(self.filled)
            # The floor keeps a few lone samples in the tails from deciding the bandwidth.
            score = counts @ np.log(np.maximum((density - own).take(self.filled), 0.02)) / counts.sum()
            self._known[narrowing] = density, own, score
        return self._known[narrowing]

    def score(self, narrowing: tuple[int, int]) -> float:
        return self._estimate(narrowing)[2]

    def one_side_of_a_gap(self) -> Array | None:
        for axis, cells in enumerate(self.cells):
            below = np.cumsum(self.counts.sum(axis=1 - axis))
            empty = below[_GAP:] == below[:-_GAP]
            for cut in np.flatnonzero(empty & (below[_GAP:] >= _FEWEST) & (below[_GAP:] <= len(cells) - _FEWEST)):
                return cells <= cut
        return None

    def left_out_densities(self) -> Array:
        """The density at each sample without its own kernel, so that cuts on it hold for fresh samples too."""
        density, own, _ = self._estimate((1, 1))
        others, stride = (density - own).astype(np.float32).ravel(), density.shape[1]
        i, j = (np.floor(place) for place in self.places)
        s, t, node = self.places[0] - i, self.places[1] - j, (i * stride + j).astype(np.intp)
        near, far = (row.take(node) + t * np.diff(row).take(node) for row in (others, others[stride:]))
        return np.maximum(near + s * (far - near), 1e-6) / self.area

    def _excess(self, height: float) -> Array:
        """Positive within the region. It runs just past the limits, and `outlines` cuts it back to them."""
        excess = self._estimate((1, 1))[0] / (height * self.area) - 1
        return excess if self.depth is None else np.minimum(excess, 0.3 * (self.depth + 0.5))

    def area_above(self, height: float) -> float:
        inside = self._estimate((1, 1))[0] > height * self.area
        return self.area * (inside if self.depth is None else inside * np.clip(self.depth + 0.5, 0, 1)).sum()

    def outlines(self, height: float, fewest: float) -> Paths:
        def samples(path: Array) -> float:
            (i, j), (last_i, last_j) = path.min(axis=0).astype(int), path.max(axis=0).astype(int) + 1
            expected = (last_i - i) * (last_j - j) * self.area * height  # what a hole lacks
            return max(self.counts[i : last_i + 1, j : last_j + 1].sum(), expected)

        paths = [path for path in _around_positive(self._excess(height)) if samples(path) >= fewest]
        return [np.clip(self.origin + path @ self.matrix, *self.limits) for path in paths]
