"""Adaptive integrals of exp(-chi2 / 2) along many lines at once.

Each cell has five nodes, which fix a quartic. Its Bernstein coefficients bound it from below, so where chi2 is a
quartic no solution is missed, however narrow. For any other chi2 the bound is lowered by the nodes' fourth difference,
which exceeds the quartic's error wherever chi2 is smooth across a cell.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bayesfit.arrays import Array

Chi2 = Callable[[Array, Array], Array]  # from each cell's line (cells,) and nodes (n, cells), to (n, cells)

_NODES = np.linspace(0, 1, 5)[:, None]
_BOOLE = np.array([7, 32, 12, 32, 7]) / 90
_NEGLIGIBLE = 35.0  # in ln density, below the peak
_WALL = 1e44  # stands for a chi2 that is not finite
# What a caller may give for chi2 beyond a wall, for each unit of the distance from it. The likelihood is as good as
# zero, and the cells are led to a window between walls as they are to a narrow solution.
BEYOND = 1e28
_DEFINED = 1e14  # no lower chi2 comes from beyond a wall
_SMOOTH = 0.1  # in chi2: the fourth difference of a cell that matters, and has been resolved, is far below this
_CLIFF = 1e6  # in chi2: a cell that rises so far is negligible or at a wall, even if it looks smooth by chance
_MOST_CELLS = 2_000_000  # that are split at once


def _bernstein(positions: Array) -> Array:
    power = np.arange(5)
    return [1, 4, 6, 4, 1] * positions**power * (1 - positions) ** (4 - power)


_TO_BERNSTEIN = np.linalg.inv(_bernstein(_NODES))


@dataclass(frozen=True)
class Integrals:
    """The cells of all lines, and for each line ln of its integral and its least chi2."""

    line: Array
    left: Array
    width: Array
    chi2: Array
    log_integral: Array
    least: Array
    resolved: bool

    @property
    def defined(self) -> Array:
        """Whether chi2 is finite anywhere on each line."""
        return self.least < _DEFINED

    def curve(self, line: int, steps: int = 32) -> tuple[Array, Array]:
        """One line's chi2, less its least, with `steps` points in each cell."""
        cells = np.flatnonzero(self.line == line)
        cells = cells[np.argsort(self.left[cells])]
        positions = np.arange(steps + 1)[:, None] / steps
        grid, chi2 = self.left[cells] + positions * self.width[cells], self._between(cells, positions)
        return np.r_[grid[:-1].T.ravel(), grid[-1, -1]], np.r_[chi2[:-1].T.ravel(), chi2[-1, -1]]

    def lowest(self, line: int) -> tuple[float, float]:
        """The lowest point of `curve`: the vertex of the parabola through the three around it."""
        grid, chi2 = self.curve(line, 64)
        grid, first = np.unique(grid, return_index=True)  # a cell may be narrower than rounding can divide
        chi2 = chi2[first]
        index = int(chi2.argmin())
        if index in (0, len(grid) - 1) or np.ptp(chi2[index - 1 : index + 2]) > _SMOOTH:  # on a limit, or a wall
            return grid[index], chi2[index]
        x, y = grid[index - 1 : index + 2], chi2[index - 1 : index + 2]
        slopes, middles = np.diff(y) / np.diff(x), (x[1:] + x[:-1]) / 2
        vertex = float(np.interp(0, slopes, middles))
        return vertex, y[1] + (vertex - x[1]) * np.interp(x[1], middles, slopes) / 2

    def density(self, line: int, steps: int = 32) -> tuple[Array, Array]:
        """One line's normalised density, where it is not negligible."""
        grid, chi2 = self.curve(line, steps)
        matters = chi2 < 1.6 * _NEGLIGIBLE
        keep = np.convolve(matters, np.ones(3), "same") > 0
        return grid[keep], (matters * np.exp(-(chi2 + self.least[line]) / 2 - self.log_integral[line]))[keep]

    def quantiles(self, probabilities: Array, steps: int = 8) -> Array:
        """For each line, the point below which it has its own one of the `probabilities`."""
        cells = np.flatnonzero(self.chi2.min(axis=0) < self.least[self.line] + _NEGLIGIBLE)
        cells = cells[np.lexsort((self.left[cells], self.line[cells]))]
        middles = (np.arange(steps)[:, None] + 0.5) / steps  # of the pieces of each cell
        masses = self.width[cells] * np.exp(-self._between(cells, middles) / 2)
        masses /= np.bincount(self.line[cells], masses.sum(axis=0))[self.line[cells]]
        # With all the lines' pieces end to end, line k has the cumulative mass from k to k + 1.
        masses = masses.T.ravel()
        cumulative, targets = np.cumsum(masses), np.arange(len(probabilities)) + probabilities
        piece = np.searchsorted(cumulative, targets)
        cell, within = cells[piece // steps], 1 - (cumulative[piece] - targets) / masses[piece]
        return self.left[cell] + self.width[cell] * (piece % steps + within) / steps

    def _between(self, cells: Array, positions: Array) -> Array:
        """By the quartic through each cell's nodes. Across a wall or a step it would swing: lines serve there."""
        nodes = self.chi2[:, cells] - self.least[self.line[cells]]
        straight = np.maximum(1 - 4 * np.abs(positions - _NODES.T), 0) @ nodes
        is_smooth = (np.abs(np.diff(nodes, 4, axis=0)) < _SMOOTH) & (nodes.max(axis=0) < _CLIFF)
        return np.where(is_smooth, _bernstein(positions) @ _TO_BERNSTEIN @ nodes, straight)


class _Cells(NamedTuple):
    """`chi2` has a row for each of the five nodes."""

    line: Array
    left: Array
    width: Array
    chi2: Array

    def select(self, chosen: Array) -> "_Cells":
        return _Cells(self.line[chosen], self.left[chosen], self.width[chosen], self.chi2[:, chosen])

    def halved(self, chi2: Chi2) -> "_Cells":
        """Each half keeps three nodes of its parent, and needs two new ones."""
        line, width = np.tile(self.line, 2), np.tile(self.width / 2, 2)
        left = np.r_[self.left, self.left + self.width / 2]
        values = np.empty((5, len(line)))
        values[::2] = np.hstack([self.chi2[:3], self.chi2[2:]])
        values[1::2] = np.fmin(chi2(line, left + _NODES[1::2] * width), _WALL)
        return _Cells(line, left, width, values)


def integrate(chi2: Chi2, edges: Array, tolerance: float, quartic: bool = True, finest: float = 0.0) -> Integrals:
    """`edges` has an ascending row for each line. No cell's error exceeds about `tolerance` of its line's integral.

    Next to a pole or a wall chi2 is never smooth. A cell there whose nodes are all negligible is halved only down to
    `finest` of its line's length.
    """
    count, widths, lengths = len(edges), np.diff(edges), np.ptp(edges, axis=1)
    line, column = np.nonzero(widths > 0)
    left, width = edges[line, column], widths[line, column]
    cells = _Cells(line, left, width, np.fmin(chi2(line, left + _NODES * width), _WALL))
    # `total` is the integral over the finished cells, in units of the highest density so far.
    least, total, finished, resolved = np.full(count, _WALL), np.zeros(count), [], True
    while True:
        before, lowest = least.copy(), cells.chi2.min(axis=0)
        np.minimum.at(least, cells.line, lowest)
        total *= np.exp((least - before) / 2)
        depth = (cells.chi2 - least[cells.line]) / 2
        density = np.exp(-np.minimum(depth, 10 * _NEGLIGIBLE))

        bound = (_TO_BERNSTEIN @ depth).min(axis=0)
        if not quartic:
            doubt, shallowest = np.abs(np.diff(depth, 4, axis=0)[0]), depth.min(axis=0)
            at_wall = (doubt > shallowest) & (shallowest > _NEGLIGIBLE) & (cells.width < finest * lengths[cells.line])
            bound = np.where(at_wall, _NEGLIGIBLE, bound - doubt)
        bound = np.clip(bound, -_NEGLIGIBLE, _NEGLIGIBLE)
        error = cells.width * np.exp(-bound) * _roughness(depth, 1e-12 * np.abs(lowest))
        at_least = total + np.bincount(cells.line, cells.width * density.min(axis=0), count)
        can_halve = cells.width > 1e-13 * np.abs(cells.left) + 1e-30
        split = (error > tolerance * at_least[cells.line]) & (bound < _NEGLIGIBLE) & can_halve
        if np.count_nonzero(split) > _MOST_CELLS:
            split[:], resolved = False, False

        done = np.flatnonzero(~split)
        total += np.bincount(cells.line[done], (cells.width * (_BOOLE @ density))[done], count)
        finished.append(cells.select(done))
        if not split.any():
            break
        cells = cells.select(np.flatnonzero(split)).halved(chi2)
    line, left, width, values = (np.concatenate(parts, axis=-1) for parts in zip(*finished, strict=True))
    with np.errstate(divide="ignore"):  # a line may have no length
        return Integrals(line, left, width, values, np.log(total) - least / 2, least, resolved)


def _roughness(depth: Array, rounding: Array) -> Array:
    """About the relative error of Boole's rule, from the differences of ln density."""
    first = depth[1:] - depth[:-1]
    second = first[1:] - first[:-1]
    slope, bend = np.abs(first).max(axis=0), np.abs(second).max(axis=0)
    smooth = slope * slope + 2.5 * bend
    error = smooth * smooth * smooth / 470 + (second[0] - 2 * second[1] + second[2]) ** 2 / 10
    return np.minimum(error, 1) * (slope > rounding)
