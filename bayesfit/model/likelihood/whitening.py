"""The one whitening: the linear map after which a chi2 is a plain sum of squares."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.csgraph import connected_components

from bayesfit import limits
from bayesfit.arrays import Array
from bayesfit.errors import InputError
from bayesfit.model.graph.nodes import dot

_SINGULAR = 1e-13  # a share of a point's variance this small is rounding
_ROOM = 10  # the error given to an unmeasured direction before it is projected out, in units of the points' errors


class Block(NamedTuple):
    """Correlated points, with the matrix that whitens them and the one that colours unit noise."""

    rows: Array
    whiten: Array
    colour: Array


@dataclass(frozen=True, eq=False)
class Whitening:
    """Divides each point by its scale, or if it is in a block, applies that block's matrix. Rows keep their places.

    Arrays have the points along their second axis: (n, points) or (n, points, k).
    """

    scales: Array
    blocks: Sequence[Block] = ()

    @classmethod
    def of(cls, covariance: Any, describe: Callable[[int], str], unmeasured: Sequence[Array] = ()) -> "Whitening":
        """L^-1, where C = L L^T, with the `unmeasured` directions projected out. `describe` names a point."""
        variances = covariance.diagonal()
        if not (variances > 0).all():
            point = int(np.argmin(variances > 0))
            raise InputError(f"{describe(point)} has a variance of {variances[point]:g}. Give it an error.")
        errors = np.sqrt(variances)
        directions = np.reshape([_ROOM * d / np.linalg.norm(d / errors) for d in unmeasured], (-1, len(errors)))
        if len(directions):
            covariance = covariance + directions.T @ directions
        labels = _components(covariance)
        sizes = np.bincount(labels)
        limits.fits_in_memory(4 * (sizes.astype(float) ** 2).sum(), "The covariance")
        blocks = []
        for label in np.union1d(np.flatnonzero(sizes > 1), labels[directions.any(axis=0)]):
            rows = np.flatnonzero(labels == label)
            blocks.append(_block(covariance, rows, errors[rows], directions[:, rows], describe))
        return cls(errors, blocks)

    def __call__(self, values: Array) -> Array:
        """For numbers or nodes."""
        white = values / (self.scales if values.ndim == 2 else self.scales[:, None])
        for rows, whiten, _ in self.blocks:
            white[:, rows] = dot(values[:, rows], whiten.T) if values.ndim == 2 else whiten @ values[:, rows]
        return white

    def transposed(self, white: Array) -> Array:
        """From a gradient by the whitened values to one by the values."""
        gradient = white / self.scales
        for rows, whiten, _ in self.blocks:
            gradient[:, rows] = white[:, rows] @ whiten
        return gradient

    def noise(self, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
        """Draws with the covariance that this whitens. The points are along the last axis."""
        unit = rng.standard_normal(shape)
        coloured = unit * self.scales
        for rows, _, colour in self.blocks:
            coloured[..., rows] = unit[..., rows] @ colour.T
        return coloured

    def table(self, table: sparse.csr_array) -> sparse.csr_array:
        """Whiten each column of a table, keeping it as sparse as the blocks allow."""
        alone = np.ones(len(self.scales), dtype=bool)
        parts, order = [], []
        for rows, whiten, _ in self.blocks:
            block = table if len(rows) == len(alone) else table[rows]
            in_use = np.bincount(block.indices, minlength=block.shape[1]) > 0
            used, columns = np.flatnonzero(in_use), (np.cumsum(in_use) - 1)[block.indices]
            limits.fits_in_memory(4 * len(rows) * len(used), "The whitened table")
            dense = sparse.csr_array((block.data, columns, block.indptr), shape=(len(rows), len(used))).toarray()
            part = sparse.csr_array(whiten @ dense)
            parts.append(sparse.csr_array((part.data, used[part.indices], part.indptr), shape=block.shape))
            order.append(rows)
            alone[rows] = False
        if alone.any():
            rest = table[alone] if self.blocks else table
            weights = np.repeat(self.scales[alone], np.diff(rest.indptr))
            parts.append(sparse.csr_array((rest.data / weights, rest.indices, rest.indptr), shape=rest.shape))
            order.append(np.flatnonzero(alone))
        return parts[0] if len(parts) == 1 else sparse.vstack(parts, format="csr")[np.argsort(np.concatenate(order))]


def _components(covariance: Any) -> Array:
    """A label for each point, the same for all that are correlated. A dense matrix is not worth searching."""
    if sparse.issparse(covariance):
        return connected_components(covariance, directed=False)[1]
    correlated = np.count_nonzero(covariance, axis=1) > 1
    return np.where(correlated, 0, np.arange(1, len(covariance) + 1))


def _block(covariance: Any, rows: Array, errors: Array, directions: Array, describe: Callable[[int], str]) -> Block:
    own = covariance[rows][:, rows]
    # Variances span many orders of magnitude, so definiteness is judged on the correlations.
    correlation = (own.toarray() if sparse.issparse(own) else own) / np.outer(errors, errors)
    factor, failed = linalg.lapack.dpotrf(correlation, lower=True)
    if failed or factor.diagonal().min() ** 2 < _SINGULAR:
        point = rows[failed - 1 if failed else factor.diagonal().argmin()]
        raise InputError(
            f"the covariance is not positive definite at {describe(point)}. "
            "Check the correlations, or drop a bin that the others determine."
        )
    whiten, colour = linalg.lapack.dtrtri(factor, lower=True)[0] / errors, errors[:, None] * factor
    if directions.any():
        flat = linalg.orth(whiten @ directions.T)
        whiten, colour = whiten - flat @ (flat.T @ whiten), colour - (colour @ flat) @ flat.T
    return Block(rows, whiten, colour)
