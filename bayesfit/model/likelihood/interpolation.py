"""Smooth interpolation on a grid, which overshoots only where the table itself shows a parabola.

Each cell has a Bezier cubic, which lies between the least and the greatest of its control points. Those follow
from the values and the slopes at the nodes, so the rules here are rules for slopes, along the last axis.
"""

from collections.abc import Callable, Sequence

import numpy as np

from bayesfit.arrays import Array

Slopes = Callable[[Array, Array], Array]  # from knots and values

# From a Bezier curve's four control points to the coefficients of 1, u, u^2 and u^3.
_POWERS = np.array([[1, 0, 0, 0], [-3, 3, 0, 0], [3, -6, 3, 0], [-1, 3, -3, 1]])
_ALIKE = 2.0  # neighbouring second differences within this factor are those of a smooth curve, not of noise or a corner


def cubics_of_cells(axes: Sequence[Array], table: Array, rule: Slopes) -> tuple[Array, Array]:
    """Each cell's coefficients, and a value that it does not fall below.

    In one dimension the coefficients have the shape (4, cells), and in two (4, 4, cells, cells). They multiply
    powers of the fraction of the way through the cell.
    """
    count = table.ndim
    coefficients = table
    for k in reversed(range(count)):
        coefficients = _control_points(axes[k], coefficients, k - count, rule)
    lowest = coefficients.min(axis=tuple(range(count)))
    for k in range(count):
        coefficients = np.moveaxis(np.tensordot(_POWERS, coefficients, (1, k)), 0, k)
    return coefficients, lowest


def monotone_slopes(knots: Array, values: Array) -> Array:
    """Hyman's filter: no slope at a turning point, and elsewhere at most three times either secant."""
    before, after = _either_side(np.diff(values) / np.diff(knots))
    return _least_steep(_parabola_slopes(knots, values), 3 * before, 3 * after)


def smooth_slopes(knots: Array, values: Array) -> Array:
    """Monotone, unless the three parabolas through a node agree on a steeper slope. So a parabola is exact."""
    monotone = monotone_slopes(knots, values)
    if len(knots) < 3:
        return monotone
    widths, secants = np.diff(knots), np.diff(values) / np.diff(knots)
    bends = np.diff(secants) / (knots[2:] - knots[:-2])  # of the parabola about each inner node
    # The first and the last nodes have fewer parabolas, and take those nearest to them.
    middle = np.clip(np.arange(len(knots)) - 1, min(1, len(knots) - 3), max(len(knots) - 4, 0))
    slopes, own_bends = [], []
    for offset in (-1, 0, 1):
        first = np.clip(middle + offset, 0, len(knots) - 3)
        own_bends.append(bends[..., first])
        slopes.append(secants[..., first] + bends[..., first] * (2 * (knots - knots[first]) - widths[first]))
    alike = _ALIKE * np.abs(_least_steep(*own_bends)) >= np.abs(own_bends).max(axis=0)
    agreed = np.where(alike, _least_steep(_parabola_slopes(knots, values), *slopes), 0)
    return np.where(np.abs(agreed) > np.abs(monotone), agreed, monotone)


def rival_slopes(knots: Array, values: Array) -> Array:
    """Those of the polynomial through the five nearest nodes. How far they move a cubic is about its error.

    Next to a corner or a cliff that polynomial swings, so it is held to the steepness that Hyman's filter allows.
    """
    count = min(5, len(knots))
    near = np.clip(np.arange(len(knots)) - 2, 0, len(knots) - count)[:, None] + np.arange(count)
    spans = np.ptp(knots[near], axis=1)
    powers = ((knots[near] - knots[:, None]) / spans[:, None])[..., None] ** np.arange(count)
    slopes = (values[..., near] * np.linalg.inv(powers)[:, 1]).sum(axis=-1) / spans
    before, after = _either_side(np.abs(np.diff(values)) / np.diff(knots))
    steepest = np.maximum(3 * np.minimum(before, after), np.abs(smooth_slopes(knots, values)))
    return np.clip(slopes, -steepest, steepest)


def _parabola_slopes(knots: Array, values: Array) -> Array:
    return np.gradient(values, knots, axis=-1, edge_order=2 if len(knots) > 2 else 1)


def _either_side(of_cells: Array) -> tuple[Array, Array]:
    """For each node: that of the cell before it, and of the one after. An end has its one cell on both sides."""
    return np.concatenate([of_cells[..., :1], of_cells], -1), np.concatenate([of_cells, of_cells[..., -1:]], -1)


def _least_steep(*slopes: Array) -> Array:
    """Zero where they differ in sign."""
    return np.maximum(np.min(slopes, axis=0), 0) + np.minimum(np.max(slopes, axis=0), 0)


def _control_points(knots: Array, values: Array, axis: int, rule: Slopes) -> Array:
    """Along one axis, four for each cell. They make a new first axis."""
    values, widths = np.moveaxis(values, axis, -1), np.diff(knots)
    slopes, left, right = rule(knots, values), values[..., :-1], values[..., 1:]
    points = np.array([left, left + slopes[..., :-1] * widths / 3, right - slopes[..., 1:] * widths / 3, right])
    return np.moveaxis(points, -1, axis)
