"""The fewest variables in which every coefficient is linear.

A UV model may give a hundred coefficients, all sums of the same two or three powers of its couplings. Two or three
of those coefficients then determine the others, and the tables, and the running, need no more than these.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from bayesfit.arrays import Array
from bayesfit.model.graph.nodes import Node, Op
from bayesfit.model.graph.walks import ordered, whole_power
from bayesfit.model.parameters import Parameters
from bayesfit.model.polynomial import Polynomial

Product = frozenset[tuple[Node, int]]  # of whole powers: of inputs, or of nodes that are not multiplied out
Sum = dict[Product, float]

_ONE: Product = frozenset()
_DEPENDENT = 1e-13
_MOST_PRODUCTS = 1000  # what would have more is not multiplied out


@dataclass(frozen=True)
class Variables:
    """`names` are the free parameters, then some derived ones. Each coefficient is its row times (1, *variables)."""

    names: tuple[str, ...]
    rows: dict[str, Array]

    @classmethod
    def of(cls, parameters: Parameters) -> "Variables":
        expanded: dict[Node, Sum] = {}
        for node in ordered(parameters.nodes.values()):
            expanded[node] = _multiplied_out(node, expanded)
        names, sums = list(parameters.nodes), [expanded[node] for node in parameters.nodes.values()]
        linear = [_ONE, *(_power_of(parameters.nodes[name], 1) for name in parameters.free)]
        products = dict.fromkeys([*linear, *(product for parts in sums for product in parts)])
        column = {product: index for index, product in enumerate(products)}
        table = np.zeros((len(names), len(column)))
        for row, parts in zip(table, sums, strict=True):
            row[[column[product] for product in parts]] = list(parts.values())
        direct, others = np.hsplit(table, [len(linear)])
        pivots, weights = _spanning_rows(others, np.flatnonzero(others.any(axis=1)))
        rows = np.hstack([direct - weights @ direct[pivots], weights])
        return cls((*parameters.free, *(names[pivot] for pivot in pivots)), dict(zip(names, rows, strict=True)))

    def matrix(self, coefficients: tuple[str, ...]) -> Array:
        """The rows of these coefficients. One that the config does not list is zero."""
        zero = np.zeros(len(self.names) + 1)
        return np.array([self.rows.get(name, zero) for name in coefficients]).reshape(-1, len(zero))

    def rewrite(self, polynomial: Polynomial) -> Polynomial:
        """From a polynomial of operators to one of the variables."""
        if set(polynomial.used) <= set(self.names):
            return Polynomial.stack([polynomial], self.names)
        matrix = self.matrix(polynomial.names)
        return polynomial.substitute(self.names, matrix[:, 1:], matrix[:, 0])


def _spanning_rows(table: Array, candidates: Array) -> tuple[Array, Array]:
    """The fewest of the `candidates` that span the rows, and each row as a combination of them."""
    table = table[:, table.any(axis=0)]
    if not table.size:
        return candidates[:0], table
    table = table / np.abs(table).max(axis=0)
    sizes = np.linalg.norm(table, axis=1)
    table /= np.where(sizes > 0, sizes, 1)[:, None]
    q, r, order = linalg.qr(table[candidates].T, mode="economic", pivoting=True)
    rank = np.count_nonzero(np.abs(r.diagonal()) > _DEPENDENT)
    pivots = candidates[order[:rank]]
    weights = linalg.solve_triangular(r[:rank, :rank], (table @ q[:, :rank]).T).T
    weights[np.abs(weights) < 1e-15] = 0
    weights[pivots] = np.eye(len(pivots))
    return pivots, weights * sizes[:, None] / sizes[pivots]


def _multiplied_out(node: Node, known: Mapping[Node, Sum]) -> Sum:
    """As far as is exact for every value of the inputs: (g**2)**0.5 is not g."""
    parts = [known[operand] for operand in node.operands]
    if node.op == Op.SUM:
        total: Sum = defaultdict(float, {_ONE: node.numbers[0]})
        for weight, part in zip(node.numbers[1:], parts, strict=True):
            for product, factor in part.items():
                total[product] += weight * factor
        return {product: factor for product, factor in total.items() if factor}
    if node.op == Op.MULTIPLY and len(parts[0]) * len(parts[1]) <= _MOST_PRODUCTS:
        return _times(*parts)
    if node.op == Op.DIVIDE:
        return _times(parts[0], _raised(node.operands[1], parts[1], -1))
    if power := whole_power(node):
        return _raised(node.operands[0], parts[0], power)
    return {_power_of(node, 1): 1.0}


def _power_of(node: Node, power: int) -> Product:
    return frozenset({(node, power)})


def _raised(node: Node, parts: Sum, exponent: int) -> Sum:
    if len(parts) != 1 or abs(exponent) > _MOST_PRODUCTS:
        return {_power_of(node, exponent): 1.0}
    [(product, factor)] = parts.items()
    return {frozenset((base, power * exponent) for base, power in product): np.float64(factor) ** exponent}


def _times(left: Sum, right: Sum) -> Sum:
    total: Sum = defaultdict(float)
    for first, a in left.items():
        for second, b in right.items():
            powers: dict[Node, int] = defaultdict(int)
            for base, power in (*first, *second):
                powers[base] += power
            total[frozenset((base, power) for base, power in powers.items() if power)] += a * b
    return dict(total)
