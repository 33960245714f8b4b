"""Smooth interpolation on a grid that never overshoots.

Each cell has a cubic Bezier patch, which lies between the least and the greatest of its control points. Those are
kept between the values at the cell's corners.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np

from bayesfit.arrays import Array

# From a Bezier curve's four control points to the coefficients of 1, u, u^2 and u^3.
_POWERS = np.array([[1, 0, 0, 0], [-3, 3, 0, 0], [3, -6, 3, 0], [-1, 3, -3, 1]])


def cubic_patches(axes: Sequence[Array], table: Array) -> tuple[Array, Array]:
    """Each cell's coefficients, and its least value.

    In one dimension the coefficients have the shape (4, cells), and in two (4, 4, cells, cells). They multiply
    powers of the fraction of the way through the cell.
    """
    count = table.ndim
    controls = table
    for k in reversed(range(count)):
        controls = _control_points(axes[k], controls, k - count)
    corners = np.array([controls[corner] for corner in product((0, 3), repeat=count)])
    coefficients = np.clip(controls, corners.min(axis=0), corners.max(axis=0))
    for k in range(count):
        coefficients = np.moveaxis(np.tensordot(_POWERS, coefficients, (1, k)), 0, k)
    return coefficients, corners.min(axis=0)


def _control_points(knots: Array, values: Array, axis: int) -> Array:
    """Along one axis, four for each cell. They make a new first axis."""
    values, widths = np.moveaxis(values, axis, -1), np.diff(knots)
    slopes = np.gradient(values, knots, axis=-1, edge_order=2 if len(widths) > 1 else 1)
    secants = np.diff(values) / widths
    before = np.concatenate([secants[..., :1], secants], axis=-1)
    after = np.concatenate([secants, secants[..., -1:]], axis=-1)
    # Hyman's filter: no slope at a turning point, and elsewhere at most three times either secant.
    steepest = np.where(before * after > 0, 3 * np.minimum(np.abs(before), np.abs(after)), 0)
    slopes = np.sign(after) * np.clip(np.sign(after) * slopes, 0, steepest)
    left, right = values[..., :-1], values[..., 1:]
    points = np.array([left, left + slopes[..., :-1] * widths / 3, right - slopes[..., 1:] * widths / 3, right])
    return np.moveaxis(points, -1, axis)
