"""Derivatives of many quantities by many parameters, where each quantity depends on few.

Parameters that no quantity has in common get one colour. A derivative along all parameters of a colour at once is then,
for each quantity, that by the only one of them that it has (Curtis, Powell and Reid, IMA J. Appl. Math. 13, 117). A
thousand bins, each with a nuisance parameter of its own, need one colour for all of those.

A pattern is a sparse matrix of booleans, which says what depends on what.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
from scipy import sparse

from bayesfit.arrays import Array
from bayesfit.model.graph.walks import differentiate
from bayesfit.model.parameters import Parameters
from bayesfit.model.polynomial import Polynomial


def pattern_of(rows: Sequence[Iterable[int]], width: int) -> sparse.csr_array:
    """From the columns that each row has."""
    lists = [list(row) for row in rows]
    columns = np.array([column for row in lists for column in row], dtype=int)
    starts = np.cumsum([0, *map(len, lists)])
    return sparse.csr_array((np.ones(len(columns), dtype=bool), columns, starts), shape=(len(lists), width))


def ancestry(parameters: Parameters, variables: Sequence[str]) -> sparse.csr_array:
    """The pattern of a polynomial's variables by the free parameters."""
    column = {name: index for index, name in enumerate(parameters.free)}
    rows = [[name] if name in column else parameters.ancestors([name]) for name in variables]
    return pattern_of([sorted(column[name] for name in row) for row in rows], len(column))


class Colouring:
    """For quantities with this `pattern` by the free parameters, which are functions of a polynomial's rows.

    Their slopes have the shape (n, quantities, colours). `columns` has the parameter that each slope is by, or -1.
    """

    def __init__(self, pattern: sparse.csr_array, polynomial: Polynomial, parameters: Parameters) -> None:
        self.pattern, self._polynomial, self._parameters = pattern, polynomial, parameters
        self._colours = _colours(pattern)
        self.count = int(self._colours.max(initial=0)) + 1
        quantity, parameter = pattern.nonzero()
        self.columns = np.full((pattern.shape[0], self.count), -1)
        self.columns[quantity, self._colours[parameter]] = parameter

    @cached_property
    def seeds(self) -> dict[str, Array]:
        """Each free parameter's own slopes, of shape (colours, 1), for `differentiate`."""
        units = np.eye(self.count)[:, :, None]
        return {name: units[colour] for name, colour in zip(self._parameters.free, self._colours, strict=True)}

    def of_rows(self, points: Array) -> tuple[Array, Array]:
        """The polynomial's rows and their slopes: (n, free) -> (n, rows), and (n, rows, colours)."""
        parameters, polynomial = self._parameters, self._polynomial
        variables, further = parameters.values(points, polynomial.names), polynomial.names[points.shape[1] :]
        both = self._derivative @ np.vstack([np.ones(len(points)), variables.T])
        both = both.T.reshape(len(points), len(polynomial), self.count + len(further))
        if not further:
            return polynomial(variables), both
        chain = np.empty((len(further), self.count, len(points)))
        nodes, values = [parameters.nodes[name] for name in further], dict(zip(parameters.free, points.T, strict=True))
        for index, slopes in enumerate(differentiate(nodes, values, self.seeds)):
            chain[index] = slopes
        by_free, by_further = np.split(np.nan_to_num(both), [self.count], axis=2)
        return polynomial(variables), by_free + by_further @ np.nan_to_num(chain).transpose(2, 0, 1)

    def at_columns(self, vectors: Array) -> Array:
        """Each slope's entry of a vector over the parameters: (..., free) -> (..., quantities, colours)."""
        return np.concatenate([vectors, np.zeros((*vectors.shape[:-1], 1))], axis=-1)[..., self.columns]

    def along(self, slopes: Array, steps: Array) -> Array:
        """How far steps move the quantities, to first order: (..., n, free) -> (..., n, quantities)."""
        return np.einsum("nqc,...nqc->...nq", slopes, self.at_columns(steps))

    def gradient(self, slopes: Array, weights: Array) -> Array:
        """Of a weighted sum of the quantities: (n, quantities) -> (n, free)."""
        return (self._gather @ (slopes * weights[..., None]).reshape(len(slopes), -1).T).T

    @cached_property
    def _derivative(self) -> sparse.csr_array:
        further = len(self._polynomial.names) - len(self._colours)
        return self._polynomial.derivative_by(np.r_[self._colours, self.count + np.arange(further)])

    @cached_property
    def _gather(self) -> sparse.csr_array:
        places = np.flatnonzero(self.columns >= 0)
        shape = len(self._colours), self.columns.size
        return sparse.csr_array((np.ones(len(places)), (self.columns.ravel()[places], places)), shape=shape)


def _colours(pattern: sparse.csr_array) -> Array:
    """Each parameter takes the first colour that none of those it meets has."""
    meets = sparse.csr_array(pattern.T @ pattern)
    colours = np.full(pattern.shape[1], -1)
    for parameter in range(len(colours)):
        taken = set(colours[meets.indices[meets.indptr[parameter] : meets.indptr[parameter + 1]]].tolist())
        colours[parameter] = min(set(range(len(taken) + 1)) - taken)
    return colours
