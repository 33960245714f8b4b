"""The fewest variables in which every coefficient is linear.

A UV model may give a hundred coefficients, all sums of the same two or three powers of its couplings. Two or three
of those coefficients then determine the others, and the tables, and the running, need no more than these.
"""

import ast
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from bayesfit.arrays import Array
from bayesfit.model.expression import Expression
from bayesfit.model.parameters import Parameters
from bayesfit.model.polynomial import Polynomial

Term = frozenset[tuple[str, float]]  # a product of powers: of names, or of parts that are not multiplied out
Sum = dict[Term, float]

_ONE: Term = frozenset()
_DEPENDENT = 1e-13
_MOST_TERMS = 1000  # a longer product is not multiplied out


@dataclass(frozen=True)
class Variables:
    """`names` are the free parameters, then some derived ones. Each coefficient is its row times (1, *variables)."""

    names: tuple[str, ...]
    rows: dict[str, Array]

    @classmethod
    def of(cls, parameters: Parameters) -> "Variables":
        sums: dict[str, Sum] = {name: {frozenset({(name, 1.0)}): 1.0} for name in parameters.free}
        linear = [_ONE, *(term for free in sums.values() for term in free)]
        sums |= {name: {_ONE: value} for name, value in parameters.fixed.items()}
        for name, expression in parameters.expressions.items():
            sums[name] = _expanded(ast.parse(" ".join(expression.text.split()), mode="eval").body, sums)
        terms = dict.fromkeys([*linear, *(term for parts in sums.values() for term in parts)])
        table = np.array([[parts.get(term, 0.0) for term in terms] for parts in sums.values()])
        direct, others = np.hsplit(table, [len(linear)])
        pivots, weights = _spanning_rows(others, np.flatnonzero(np.isin(list(sums), parameters.nonlinear)))
        rows = np.hstack([direct - weights @ direct[pivots], weights])
        names = list(sums)
        return cls((*parameters.free, *(names[pivot] for pivot in pivots)), dict(zip(names, rows, strict=True)))

    def matrix(self, coefficients: tuple[str, ...]) -> Array:
        """The rows of these coefficients. One that the config does not list is zero."""
        zero = np.zeros(len(self.names) + 1)
        return np.array([self.rows.get(name, zero) for name in coefficients]).reshape(-1, len(zero))

    def rewrite(self, polynomial: Polynomial) -> Polynomial:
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


def _expanded(node: ast.expr, known: Mapping[str, Sum]) -> Sum:
    """Multiply out as far as is exact for every value of the names."""
    if isinstance(node, ast.Name) and node.id in known:
        return known[node.id]
    if isinstance(node, ast.UnaryOp):
        return _product(_expanded(node.operand, known), {_ONE: -1.0 if isinstance(node.op, ast.USub) else 1.0})
    if not isinstance(node, ast.BinOp):
        return _whole(node, known)
    left, right = _expanded(node.left, known), _expanded(node.right, known)
    match node.op:
        case ast.Add() | ast.Sub():
            sign = -1.0 if isinstance(node.op, ast.Sub) else 1.0
            return {term: left.get(term, 0.0) + sign * right.get(term, 0.0) for term in left | right}
        case ast.Mult() if len(left) * len(right) <= _MOST_TERMS:
            return _product(left, right)
        case ast.Div():
            return _product(left, _power(right, -1.0, node.right))
        case ast.Pow() if right.keys() == {_ONE} != left.keys():
            return _power(left, right[_ONE], node.left)
    return _whole(node, known)


def _whole(node: ast.expr, known: Mapping[str, Sum]) -> Sum:
    part = Expression(ast.unparse(node))
    if all(known[name].keys() == {_ONE} for name in part.names):
        return {_ONE: float(part({name: known[name][_ONE] for name in part.names}))}
    return {frozenset({(part.text, 1.0)}): 1.0}


def _power(base: Sum, exponent: float, node: ast.expr) -> Sum:
    if exponent == 1:
        return base
    if len(base) > 1 or not exponent.is_integer():  # (g**2)**0.5 is not g
        return {frozenset({(f"({ast.unparse(node)})", exponent)}): 1.0}
    [(term, factor)] = base.items()
    return {frozenset((part, power * exponent) for part, power in term if exponent): factor**exponent}


def _product(left: Sum, right: Sum) -> Sum:
    total: Sum = defaultdict(float)
    for first, a in left.items():
        for second, b in right.items():
            powers: dict[str, float] = defaultdict(float)
            for part, power in (*first, *second):
                powers[part] += power
            total[frozenset((part, power) for part, power in powers.items() if power)] += a * b
    return dict(total)
