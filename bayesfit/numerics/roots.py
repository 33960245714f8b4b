"""Roots of polynomials in one variable."""

import numpy as np

from bayesfit.arrays import Array


def real_roots(coefficients: Array) -> Array:
    """Of each row of ascending coefficients: those that are nearly real and of order one, and NaN for the rest."""
    degree = coefficients.shape[1] - 1
    least = 1e-14 * np.abs(coefficients).max(axis=1) + 1e-300
    companion = np.tile(np.eye(degree, k=-1), (len(coefficients), 1, 1))
    leading = np.where(np.abs(coefficients[:, -1]) > least, coefficients[:, -1], least)
    companion[..., -1] = -coefficients[:, :-1] / leading[:, None]
    roots = np.linalg.eigvals(companion)
    return np.where((np.abs(roots.imag) < 1e-3 * np.abs(roots)) & (np.abs(roots) < 2), roots.real, np.nan)
