"""The named parts of a dataset's errors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from scipy import sparse

from bayesfit import limits
from bayesfit.arrays import Array
from bayesfit.errors import InputError

# Result files of format 1 have only the sum of all errors, whose origin is "unknown".
Origin = Literal["statistical", "systematic", "theory", "unknown"]
_ROUNDING = 1e-9  # how far below zero rounding takes an eigenvalue of a correlation matrix
_SMALL = 100  # up to this many points, dense matrices are the quicker ones
_RANK = 1e-13  # a smaller one is zero


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """One named part of a dataset's errors, given in one of three ways.

    `sigmas` are independent. `shifts` has a row of signed shifts for each fully correlated source. `matrix` is a
    covariance, dense or sparse. A `shared` part has one source, the same in every dataset that has its name.

    These are symmetric. If the part is not, `up` and `down` are also given: its size at each point, above and
    below the measured value. A `multiplicative` part grows with the value.
    """

    name: str
    origin: Origin
    sigmas: Array | None = None
    shifts: Array | None = None
    matrix: Any = None
    shared: bool = False
    multiplicative: bool = False
    up: Array | None = None
    down: Array | None = None

    @property
    def variances(self) -> Array:
        if self.sigmas is not None:
            return self.sigmas**2
        if self.shifts is not None:
            return (self.shifts**2).sum(axis=0)
        return self.matrix.diagonal()

    def sources(self) -> Array:
        """Rows of shifts, each of an independent unit Gaussian, that together have this covariance."""
        if self.shifts is not None:
            return self.shifts
        limits.fits_in_memory(4 * len(self.variances) ** 2, "The covariance")
        if self.sigmas is not None:
            return np.diag(self.sigmas)[self.sigmas != 0]
        matrix = self.matrix.toarray() if sparse.issparse(self.matrix) else self.matrix
        errors = np.sqrt(np.abs(matrix.diagonal()))
        scale = np.where(errors > 0, errors, 1)
        variances, directions = np.linalg.eigh((matrix + matrix.T) / 2 / np.outer(scale, scale))
        if variances[0] < -_ROUNDING:
            raise InputError(f"the covariance of {self.name!r} has a negative eigenvalue. Check its correlations.")
        real = variances > _RANK
        rows = (directions[:, real] * np.sqrt(variances[real])).T
        # Eigenvectors have arbitrary signs, which would differ between machines. The symmetric root has none.
        if real.sum() == np.count_nonzero(errors):
            return (directions[:, real] @ rows * errors)[errors > 0]
        return rows * np.sign(rows[np.arange(len(rows)), np.abs(rows).argmax(axis=1)])[:, None] * errors

    def select(self, keep: Array) -> "Uncertainty":
        """Only the points with these indices."""
        vectors = {key: value[..., keep] for key, value in self._vectors().items()}
        return replace(self, matrix=None if self.matrix is None else self.matrix[keep][:, keep], **vectors)

    def scaled(self, factors: Array) -> "Uncertainty":
        """For values that are each multiplied by a factor."""
        vectors = {key: value * np.abs(factors) for key, value in self._vectors().items()}
        if self.shifts is not None:
            vectors["shifts"] = self.shifts * factors
        if self.up is not None:
            up, down = vectors["up"], vectors["down"]
            vectors["up"], vectors["down"] = np.where(factors < 0, down, up), np.where(factors < 0, up, down)
        diagonal = sparse.diags_array(factors, format="csr")
        return replace(self, matrix=None if self.matrix is None else diagonal @ self.matrix @ diagonal, **vectors)

    def _vectors(self) -> dict[str, Any]:
        given = {"sigmas": self.sigmas, "shifts": self.shifts, "up": self.up, "down": self.down}
        return {key: value for key, value in given.items() if value is not None}


def covariance_of(parts: Sequence[Uncertainty], size: int) -> Any:
    """The sum of the parts' covariances. It is sparse if it is large, unless the parts are dense."""
    variances = sum((part.variances for part in parts if part.sigmas is not None), np.zeros(size))
    matrices = [part.matrix for part in parts if part.matrix is not None]
    if shifts := [part.shifts for part in parts if part.shifts is not None]:
        limits.fits_in_memory(4 * size**2, "The covariance")
        matrices.append(np.vstack(shifts).T @ np.vstack(shifts))
    if size > _SMALL and all(map(sparse.issparse, matrices)):
        return sum(matrices, sparse.diags_array(variances, format="csr"))
    return sum((matrix.toarray() if sparse.issparse(matrix) else matrix for matrix in matrices), np.diag(variances))
