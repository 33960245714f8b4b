"""The polynomial part of chi2 in a plane of two parameters, x and y, where it is a quartic."""

import numpy as np

from bayesfit.arrays import Array
from bayesfit.inference.svd import columns
from bayesfit.model.polynomial import Polynomial, real_roots

NONE = -1  # in place of the index of x, for a line
_POWERS = np.array([(0, 2), (1, 1), (0, 1), (2, 0), (1, 0), (0, 0)])  # of x and y in the six monomials
Y, X, ONE = 2, 4, 5  # their places among those
_CUBIC = np.arange(4)


def plane_tables(polynomial: Polynomial, pairs: Array) -> Array:
    """Each row's six coefficients in each plane, with the other variables at zero: (planes, rows, 6)."""
    i, j = pairs.T
    x, y, one = np.where(i == NONE, NONE, i + 1), j + 1, np.zeros_like(i)
    monomials = np.sort([(y, y), (x, y), (one, y), (x, x), (one, x), (one, one)], axis=1)
    found = columns(polynomial, monomials.transpose(2, 0, 1).reshape(-1, 2))
    return found.reshape(len(polynomial), len(pairs), 6).transpose(1, 0, 2)


def monomials(x: Array, y: Array) -> Array:
    """The six, along a new last axis."""
    x, y = np.broadcast_arrays(x, y)
    return np.stack([y * y, x * y, y, x * x, x, np.ones(x.shape)], axis=-1)


def triangles(tables: Array) -> Array:
    """For each plane, six rows with the same sum of squares. Unlike the expanded quartic, they keep a thin valley."""
    padded = np.pad(tables, ((0, 0), (0, 6), (0, 0)))
    return np.asarray(np.linalg.qr(padded, mode="r"))


def terms_along_y(triangle: Array, x: Array) -> Array:
    """For `sum_of_squares`, from a triangle for each x. Only its first three rows depend on y."""
    r = triangle.transpose(1, 2, 0)
    slopes = r[:3, 1] * x + r[:3, 2]
    offsets = (r[:, 3] * x + r[:, 4]) * x + r[:, 5]
    return np.vstack([r[0, 0], slopes, offsets[:3], (offsets[3:] ** 2).sum(axis=0)])


def sum_of_squares(terms: Array, y: Array) -> Array:
    bend, slope0, slope1, slope2, offset0, offset1, offset2, constant = terms
    first = (bend * y + slope0) * y + offset0
    return first**2 + (slope1 * y + offset1) ** 2 + (slope2 * y + offset2) ** 2 + constant


def turning_points(gram: Array, low: Array, high: Array) -> Array:
    """The x of every point where a quartic is level, also along y's limits, and of some where it is not.

    The quartic is m^T gram m, in the six monomials m. `low` and `high` have a row (x, y) for each plane.
    """
    quartic = np.zeros((len(gram), 5, 5))  # by the powers of x and y
    for a, b in np.ndindex(6, 6):
        x_power, y_power = _POWERS[a] + _POWERS[b]
        quartic[:, x_power, y_power] += gram[:, a, b]
    by_x = quartic[:, 1:, :4] * np.arange(1, 5)[:, None]
    by_y = quartic[:, :4, 1:] * np.arange(1, 5)
    reach = np.maximum(-low, high)[:, :1]
    found = []
    for limit in (low, high):
        cubic = np.einsum("pij,pj->pi", by_x, limit[:, 1:] ** _CUBIC)
        found.append(reach * real_roots(cubic * reach**_CUBIC))
    for radius in (reach, reach / 100, reach / 1e4):  # roots far inside a circle are lost to rounding
        found.append(radius * real_roots(_resultant(by_x, by_y, radius)))
    return np.nan_to_num(np.hstack(found))


def _resultant(first: Array, second: Array, radius: Array) -> Array:
    """The polynomial in x / radius that vanishes where two cubics in y share a root.

    It is the determinant of their Sylvester matrix. Its degree is nine, so ten values on a circle fix it.
    """
    circle = radius * np.exp(2j * np.pi * np.arange(10) / 10)
    powers = circle[..., None] ** _CUBIC
    sylvester = np.zeros((len(first), 10, 6, 6), dtype=complex)
    for shift in range(3):
        sylvester[..., shift, shift : shift + 4] = powers @ first
        sylvester[..., 3 + shift, shift : shift + 4] = powers @ second
    sign, log_size = np.linalg.slogdet(sylvester)
    log_size = np.maximum(log_size, -1e4)
    return np.fft.fft(sign * np.exp(log_size - log_size.max(axis=1, keepdims=True))).real
