"""Multivariate Gaussians, held by their centres and triangular factors of their covariances."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from bayesfit.arrays import Array, batch_length


@dataclass(frozen=True, eq=False)
class Gaussian:
    """x = centre + factor @ z, for unit normal z."""

    centre: Array
    factor: Array

    @classmethod
    def spanned_by(cls, centre: Array, axes: Array) -> "Gaussian":
        """With the covariance `axes.T @ axes`, which is never formed: that would square its condition."""
        factor = np.asarray(np.linalg.qr(axes, mode="r")).T
        return cls(centre, factor * np.sign(factor.diagonal()))

    @cached_property
    def inverse(self) -> Array:
        return linalg.lapack.dtrtri(self.factor, lower=True)[0]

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


@dataclass(frozen=True, eq=False)
class Mixture:
    """A weighted sum of Gaussians. The arrays have a first axis of components, and the weights sum to one."""

    weights: Array
    centres: Array
    factors: Array
    inverses: Array
    log_volumes: Array

    @classmethod
    def of(cls, components: Sequence[Gaussian], weights: Array | None = None) -> "Mixture":
        weights = np.ones(len(components)) if weights is None else weights
        columns = zip(*((c.centre, c.factor, c.inverse, c.log_volume) for c in components), strict=True)
        return cls(weights / weights.sum(), *map(np.array, columns))

    def __len__(self) -> int:
        return len(self.weights)

    @cached_property
    def spread(self) -> Array:
        """Each coordinate's sigma in the first component."""
        return np.linalg.norm(self.factors[0], axis=1)

    def distances(self, points: Array) -> Array:
        """The chi2 of each point in each component: (components, n)."""
        distances = np.empty((len(self), len(points)))
        step = batch_length(2 * self.centres.size)
        for start in range(0, len(points), step):
            standard = (points[start : start + step] - self.centres[:, None]) @ self.inverses.mT
            distances[:, start : start + step] = np.einsum("cnd,cnd->cn", standard, standard)
        return distances

    def log_parts(self, points: Array) -> Array:
        """ln of each component's part in the density: (components, n)."""
        return (np.log(self.weights) - self.log_volumes)[:, None] - self.distances(points) / 2

    def log_density(self, points: Array) -> Array:
        parts = self.log_parts(points)
        top = parts.max(axis=0)
        return top + np.log(np.exp(parts - top).sum(axis=0))

    def nearest(self, points: Array) -> Array:
        """For each point, the component with the largest part in the density there."""
        return self.log_parts(points).argmax(axis=0)

    def assign(self, points: Array, rng: np.random.Generator) -> Array:
        """For each point, a component drawn by its part in the density there."""
        if len(self) == 1:
            return np.zeros(len(points), dtype=np.int64)
        parts = self.log_parts(points)
        running = np.cumsum(np.exp(parts - parts.max(axis=0)), axis=0)
        return (running < rng.random(len(points)) * running[-1]).sum(axis=0)

    def choose(self, fractions: Array) -> Array:
        """The components that uniform numbers stand for."""
        return np.searchsorted(np.cumsum(self.weights)[:-1], fractions)

    def standardise(self, points: Array, components: Array) -> Array:
        return _each_times(self.inverses, components, points - self.centres[components])

    def place(self, standard: Array, components: Array) -> Array:
        return self.centres[components] + _each_times(self.factors, components, standard)

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        return self.place(rng.standard_normal((count, self.centres.shape[1])), self.choose(rng.random(count)))


def _each_times(matrices: Array, which: Array, vectors: Array) -> Array:
    """Each vector times its own one of the matrices."""
    if len(matrices) > matrices.shape[1]:
        return np.einsum("nij,nj->ni", matrices[which], vectors)
    products = np.empty_like(vectors)
    for index, matrix in enumerate(matrices):
        products[which == index] = vectors[which == index] @ matrix.T
    return products
