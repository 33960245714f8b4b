"""Second derivatives of a polynomial."""

import numpy as np

from bayesfit.arrays import Array
from bayesfit.model.polynomial import Polynomial


def bend(polynomial: Polynomial, weights: Array) -> Array:
    """The Hessian of a weighted sum of the rows: (n, rows) -> (n, variables, variables)."""
    (i, j), sums = polynomial.monomials.T, weights @ polynomial.table
    matrices = np.zeros((len(weights), len(polynomial.names) + 1, len(polynomial.names) + 1))
    matrices[:, i, j] = sums
    matrices[:, j, i] += sums
    return matrices[:, 1:, 1:]
