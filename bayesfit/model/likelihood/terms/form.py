"""A quadratic form: chi2 = (t - values) M (t - values). M, the array `precision`, may be singular or indefinite."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayesfit.arrays import Array, Arrays
from bayesfit.model.likelihood.observation import Observation
from bayesfit.model.likelihood.term import LinearTerm
from bayesfit.model.likelihood.whitening import Block, Whitening

_ROUNDING = 1e-14  # an eigenvalue this small, beside a unit diagonal, is zero


class QuadraticForm(LinearTerm):
    """Its residuals lie along the eigenvectors of M, scaled to a unit diagonal."""

    arrays_are_statistical = True

    def __init__(self, observations: Sequence[Observation]) -> None:
        super().__init__(observations)
        [observation] = observations
        precision = observation.arrays["precision"]
        self._diagonal = precision.diagonal()
        scales = np.where(self._diagonal == 0, 1, np.sqrt(np.abs(self._diagonal)))
        eigenvalues, vectors = np.linalg.eigh(precision / np.outer(scales, scales))
        self._eigenvalues = np.where(np.abs(eigenvalues) > _ROUNDING * len(scales), eigenvalues, 0)
        self.signs = np.where(self._eigenvalues < 0, -1.0, 1.0)
        roots = np.sqrt(np.abs(self._eigenvalues))
        widths = np.divide(1, roots, out=np.zeros(len(roots)), where=self._eigenvalues > 0)
        block = Block(np.arange(len(scales)), roots[:, None] * vectors.T * scales, vectors * widths / scales[:, None])
        self.whitening = Whitening(1 / scales, [block])

    @staticmethod
    def widened(arrays: Arrays, factor: float) -> Arrays:
        return {"precision": arrays["precision"] / factor**2}

    @property
    def description(self) -> str:
        if self._eigenvalues[0] >= 0:
            return "a quadratic form"
        return (
            f"an indefinite quadratic form (with a unit diagonal its least eigenvalue is {self._eigenvalues[0]:.2g}, "
            "and other data must outweigh that)"
        )

    @property
    def errors(self) -> tuple[Array, Array]:
        """Each with the others held."""
        errors = np.where(self._diagonal > 0, self.whitening.scales, np.inf)
        return errors, errors

    @property
    def degrees_of_freedom(self) -> int:
        return int(np.count_nonzero(self._eigenvalues > 0))

    def simulated(self, t: Array, rng: np.random.Generator) -> list[Observation]:
        """No experiment has a negative direction, so the pseudo-data have only the positive part of M."""
        [observation] = super().simulated(t, rng)
        root = self.whitening.blocks[0].whiten[self.signs > 0]
        return [replace(observation, arrays={"precision": root.T @ root})]


TERM = QuadraticForm
