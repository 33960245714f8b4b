"""A multivariate Gaussian, held by its centre and a triangular factor of its covariance."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from bayesfit.arrays import Array


@dataclass(frozen=True, eq=False)
class Gaussian:
    """x = centre + factor @ z, for unit normal z."""

    centre: Array
    factor: Array

    @classmethod
    def spanned_by(cls, centre: Array, axes: Array) -> "Gaussian":
        """With the covariance `axes.T @ axes`, which is never formed: that would square its condition."""
        factor = linalg.qr(axes, mode="r")[0].T
        return cls(centre, factor * np.sign(factor.diagonal()))

    @cached_property
    def inverse(self) -> Array:
        return linalg.solve_triangular(self.factor, np.eye(len(self.centre)), lower=True)

    @cached_property
    def log_volume(self) -> float:
        """Minus ln of the density at the centre."""
        return float(np.log(np.sqrt(2 * np.pi) * self.factor.diagonal()).sum())

    def standardise(self, points: Array) -> Array:
        return (points - self.centre) @ self.inverse.T

    def place(self, standard: Array) -> Array:
        return self.centre + standard @ self.factor.T

    def chi2(self, points: Array) -> Array:
        return (self.standardise(points) ** 2).sum(axis=-1)
