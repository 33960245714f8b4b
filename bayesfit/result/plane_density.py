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
# The least share of the samples under a typical kernel. At a wall a narrower one always gains, until noise breaks the
# region into specks.
_NOISY = 0.003
_GAP = 6  # empty cells that part two solutions
_SWELLING = 1.03
_SPECK = 3e-4  # an island or a hole with less of the mass is noise
_FEWEST = 30  # samples in a solution


def sample_regions(x: Array, y: Array, levels: Sequence[float], limits: Limits) -> list[Paths]:
    """For each level, the outlines of the smallest region that holds that share of the distribution."""
    count, keep = len(x), _without_outliers(x, y, (1 - max(levels)) / 40)
    # Each rung has a grid for each solution. The widest kernels come first.
    ladder = [list(_estimates(x[keep], y[keep], limits))]
    while any(grid.wider for grid in ladder[0]) and len(ladder) < 3:
        ladder.insert(0, [grid.wider or grid for grid in ladder[0]])
    densities = [np.sort(np.concatenate([grid.left_out_densities() for grid in rung])) for rung in ladder]
    regions = []
    for level in levels:
        heights, areas = [], []
        for rung, ascending in zip(ladder, densities, strict=True):
            heights.append(ascending[max(0, len(ascending) - round(level * count))])
            areas.append(sum(grid.area_above(heights[-1]) for grid in rung))
        # Outer contours rest on fewer samples, so each level takes the widest kernel that hardly swells it.
        best = np.argmax(np.array(areas) <= _SWELLING * min(areas))
        regions.append([path for grid in ladder[best] for path in grid.outlines(heights[best], _SPECK * count)])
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
    """A grid for each solution, whose kernel is halved along one axis or both for as long as that pays."""
    narrowing, grid = np.ones(2), None
    for _ in range(_HALVINGS + 1):
        grid = _Grid(x, y, limits, narrowing, grid)
        side = grid.one_side_of_a_gap()
        if side is not None:
            yield from _estimates(x[side], y[side], limits)
            yield from _estimates(x[~side], y[~side], limits)
            return
        factors = max([(1, 2), (2, 1), (2, 2)], key=grid.score)
        if grid.score(factors) < grid.score((1, 1)) + _GAIN or grid.counts.size * np.prod(factors) > _CELLS:
            break
        if grid.under_kernel() < _NOISY * len(x) * np.prod(factors):
            break
        narrowing = narrowing * factors
    assert grid is not None
    yield grid


@cache
def _kernel(narrowing: int) -> Array:
    offsets = np.arange(-_MARGIN // narrowing, _MARGIN // narrowing + 1)
    weights = np.exp(-0.5 * (offsets * narrowing / _WIDTH) ** 2)
    return weights / weights.sum()


def _smoothed(values: Array, narrowing: tuple[int, int]) -> Array:
    for axis, factor in enumerate(narrowing):
        values = correlate1d(values, _kernel(factor), axis, mode="constant")
    return values


class _Grid:
    """Samples counted on a grid that is sheared so as to remove their correlation."""

    def __init__(self, x: Array, y: Array, limits: Limits, narrowing: Array, wider: "_Grid | None") -> None:
        self.limits, self.wider = limits, wider
        # u runs along x, and v is what is left of y beside its regression on x.
        centre = np.array([x.mean(), y.mean()])
        u, v = x - centre[0], y - centre[1]
        variance = u @ u
        slope = u @ v / variance if variance else 0.0
        v -= slope * u
        spread = np.maximum(np.sqrt(np.array([variance, v @ v]) / len(x)), 1e-12 * np.abs(centre) + 1e-100)
        step = 1.3 * len(x) ** (-1 / 6) * spread / narrowing / _WIDTH  # a little wider than Scott's rule
        start = np.array([u.min(), v.min()]) - _MARGIN * step

        # Node (i, j) lies at origin + (i, j) @ matrix.
        self.area = step.prod()
        self.matrix = np.array([[step[0], slope * step[0]], [0, step[1]]])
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
        low, high = self.limits
        last = np.array(self.counts.shape) - 1
        corners = self.origin + np.array([[0, 0], [0, 1], [1, 0], [1, 1]]) * last @ self.matrix
        if (corners > low).all() and (corners < high).all():
            return None
        i, j = np.ogrid[: last[0] + 1, : last[1] + 1]
        depths = []
        for axis in (0, 1):
            values = self.origin[axis] + i * self.matrix[0, axis] + j * self.matrix[1, axis]
            depths.append(np.minimum(values - low[axis], high[axis] - values) / np.hypot(*self.matrix[:, axis]))
        return np.minimum(*depths)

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

    def under_kernel(self) -> float:
        """How many samples the density rests on, at a typical sample."""
        density, own, _ = self._estimate((1, 1))
        return float(np.average((2 * density / own).take(self.filled), weights=self.counts.take(self.filled)))

    def one_side_of_a_gap(self) -> Array | None:
        """Which samples lie below an empty strip that has a solution on each side, if there is such a strip."""
        for axis, cells in enumerate(self.cells):
            below = np.cumsum(self.counts.sum(axis=1 - axis))
            before, after = below[:-_GAP], below[_GAP:]
            cuts = np.flatnonzero((before == after) & (before >= _FEWEST) & (before <= len(cells) - _FEWEST))
            if len(cuts):
                return cells <= cuts[0]
        return None

    def left_out_densities(self) -> Array:
        """The density at each sample without its own kernel, so that cuts on it hold for fresh samples too."""
        density, own, _ = self._estimate((1, 1))
        others, stride = (density - own).astype(np.float32).ravel(), density.shape[1]
        # Bilinear interpolation, from the node (i, j) below each sample.
        i, j = np.floor(self.places[0]), np.floor(self.places[1])
        along_i, along_j = self.places[0] - i, self.places[1] - j
        node, rises = (i * stride + j).astype(np.intp), np.diff(others)
        near = others.take(node) + along_j * rises.take(node)
        far = others.take(node + stride) + along_j * rises.take(node + stride)
        return np.maximum(near + along_i * (far - near), 1e-6) / self.area

    def _excess(self, height: float) -> Array:
        """Positive within the region. It runs just past the limits, and `outlines` cuts it back to them."""
        excess = self._estimate((1, 1))[0] / (height * self.area) - 1
        return excess if self.depth is None else np.minimum(excess, 0.3 * (self.depth + 0.5))

    def area_above(self, height: float) -> float:
        inside = self._estimate((1, 1))[0] > height * self.area
        return self.area * (inside if self.depth is None else inside * np.clip(self.depth + 0.5, 0, 1)).sum()

    def outlines(self, height: float, fewest: float) -> Paths:
        def samples(path: Array) -> float:
            """About how many the path's bounding box holds."""
            i, j = path.min(axis=0).astype(int)
            last_i, last_j = path.max(axis=0).astype(int) + 1
            expected = (last_i - i) * (last_j - j) * self.area * height  # what a hole lacks
            return max(self.counts[i : last_i + 1, j : last_j + 1].sum(), expected)

        paths = [path for path in _around_positive(self._excess(height)) if samples(path) >= fewest]
        return [np.clip(self.origin + path @ self.matrix, *self.limits) for path in paths]
