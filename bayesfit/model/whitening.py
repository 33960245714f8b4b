"""The one whitening: Cholesky factors of a covariance, block by block."""

from collections.abc import Callable

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.csgraph import connected_components

from bayesfit import limits
from bayesfit.arrays import Array
from bayesfit.errors import InputError
from bayesfit.model.polynomial import Polynomial

_SINGULAR = 1e-13  # a share of a point's variance this small is rounding


class Whitening:
    """Applies L^-1, where C = L L^T. `describe` names a point in an error message."""

    def __init__(self, covariance: sparse.csr_array, describe: Callable[[int], str] = str) -> None:
        variances = covariance.diagonal()
        for point in np.flatnonzero(~(variances > 0))[:1]:
            raise InputError(f"{describe(point)} has a variance of {variances[point]:g}. Give it an error.")
        self.errors = np.sqrt(variances)
        _, labels = connected_components(covariance, directed=False)
        sizes = np.bincount(labels)
        limits.fits_in_memory(3 * (sizes.astype(float) ** 2).sum(), "The covariance")
        self.alone = np.flatnonzero(sizes[labels] == 1)
        self.blocks: list[tuple[Array, Array]] = []
        for label in np.flatnonzero(sizes > 1):
            rows = np.flatnonzero(labels == label)
            errors = self.errors[rows]
            # Variances span many orders of magnitude, so definiteness is judged on the correlations.
            correlation = covariance[rows][:, rows].toarray() / np.outer(errors, errors)
            factor, failed = linalg.lapack.dpotrf(correlation, lower=True)
            if failed or factor.diagonal().min() ** 2 < _SINGULAR:
                point = rows[failed - 1 if failed else factor.diagonal().argmin()]
                raise InputError(
                    f"the covariance is not positive definite at {describe(point)}. "
                    "Check the correlations, or drop a bin that the others determine."
                )
            self.blocks.append((rows, errors[:, None] * factor))

    def __call__(self, columns: Array) -> Array:
        """Whiten a vector, or each column of a matrix."""
        white = (columns.T / self.errors).T
        for rows, factor in self.blocks:
            white[rows] = linalg.solve_triangular(factor, columns[rows], lower=True, check_finite=False)
        return white

    def colour(self, noise: Array) -> Array:
        """The inverse: give unit noise this covariance."""
        coloured = (noise.T * self.errors).T
        for rows, factor in self.blocks:
            coloured[rows] = factor @ noise[rows]
        return coloured

    def polynomial(self, polynomial: Polynomial) -> Polynomial:
        """Whiten a polynomial, keeping it as sparse as the blocks allow."""
        table = polynomial.table
        parts = [sparse.diags_array(1 / self.errors[self.alone]) @ table[self.alone]]
        for rows, factor in self.blocks:
            block = table[rows]
            used = np.unique(block.indices)
            limits.fits_in_memory(4 * len(rows) * len(used), "The whitened table")
            solved = linalg.solve_triangular(factor, block[:, used].toarray(), lower=True, check_finite=False)
            part = sparse.csr_array(solved)
            parts.append(sparse.csr_array((part.data, used[part.indices], part.indptr), shape=block.shape))
        order = np.concatenate([self.alone, *(rows for rows, _ in self.blocks)])
        return polynomial.with_table(sparse.vstack(parts, format="csr")[np.argsort(order)])
