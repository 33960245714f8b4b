"""Nodes, and arithmetic that takes numbers and nodes alike.

So a formula is written once. Given arrays of numbers it computes, and given nodes it builds its own graph.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from bayesfit.arrays import Array

Op = IntEnum(
    "Op",
    "SUM MULTIPLY DIVIDE POWER MAXIMUM MINIMUM ARCTAN2 SQRT EXP LOG ABS SIN COS TAN ARCSIN ARCCOS ARCTAN "
    "SINH COSH TANH ARCSINH ARCCOSH ARCTANH WALL CELL LOOKUP INPUT",
    start=0,
)


@dataclass(frozen=True, eq=False)
class Node:
    """An operation on other nodes, or an input with a `name`. Equal nodes are one object.

    The `numbers` of a sum are its constant and then each operand's weight. Those of a cell are its knots, and
    those of a look-up its table.
    """

    op: Op
    operands: tuple["Node", ...] = ()
    numbers: tuple[float, ...] = ()
    name: str = ""

    @property
    def is_constant(self) -> bool:
        return self.op == Op.SUM and not self.operands

    def __add__(self, other: Any) -> Any:
        return weighted_sum(0.0, (1.0, 1.0), (self, other))

    def __sub__(self, other: Any) -> Any:
        return weighted_sum(0.0, (1.0, -1.0), (self, other))

    def __rsub__(self, other: Any) -> Any:
        return weighted_sum(0.0, (-1.0, 1.0), (self, other))

    def __neg__(self) -> Any:
        return weighted_sum(0.0, (-1.0,), (self,))

    def __mul__(self, other: Any) -> Any:
        return apply(Op.MULTIPLY, self, other)

    def __truediv__(self, other: Any) -> Any:
        return apply(Op.DIVIDE, self, other)

    def __rtruediv__(self, other: Any) -> Any:
        return apply(Op.DIVIDE, other, self)

    def __pow__(self, other: Any) -> Any:
        return apply(Op.POWER, self, other)

    def __rpow__(self, other: Any) -> Any:
        return apply(Op.POWER, other, self)

    __radd__ = __add__
    __rmul__ = __mul__


_existing: WeakValueDictionary[tuple, Node] = WeakValueDictionary()


def _unique(op: Op, operands: Sequence[Node] = (), numbers: Iterable[float] = (), name: str = "") -> Node:
    key = op, tuple(operands), tuple(map(float, numbers)), name
    return _existing.setdefault(key, Node(*key))


def variable(name: str) -> Node:
    return _unique(Op.INPUT, name=name)


def variables(count: int) -> Array:
    """Inputs named by their index, as one point: of shape (1, count)."""
    return np.array([[variable(str(index)) for index in range(count)]], dtype=object)


def as_node(value: Any) -> Node:
    return value if isinstance(value, Node) else _unique(Op.SUM, numbers=[value])


def weighted_sum(constant: float, weights: Iterable[float], operands: Sequence[Any]) -> Any:
    if not any(isinstance(operand, Node) for operand in operands):
        return sum((weight * operand for weight, operand in zip(weights, operands, strict=True)), constant)
    totals: dict[Node, float] = {}
    for weight, operand in zip(weights, operands, strict=True):
        if not isinstance(operand, Node):
            constant += weight * operand
        elif operand.is_constant:
            constant += weight * operand.numbers[0]
        elif weight:
            totals[operand] = totals.get(operand, 0.0) + weight
    if constant == 0 and list(totals.values()) == [1]:
        return next(iter(totals))
    return _unique(Op.SUM, list(totals), [constant, *totals.values()])


def dot(rows: Array, matrix: Array) -> Array:
    """`rows @ matrix`, with one sum for each entry."""
    if rows.dtype != object:
        return rows @ matrix
    return np.array([[weighted_sum(0.0, column, row) for column in matrix.T] for row in rows], dtype=object)


def total(rows: Array, weights: Array) -> Array:
    """A weighted sum of each row: (n, size) -> (n,)."""
    return dot(rows, weights[:, None])[:, 0]


def apply(op: Op, *operands: Any, numbers: Any = ()) -> Any:
    """Any operation but a sum, entry by entry."""
    if any(isinstance(operand, np.ndarray) and operand.dtype == object for operand in operands):
        return np.frompyfunc(lambda *each: apply(op, *each, numbers=numbers), len(operands), 1)(*operands)
    if any(isinstance(operand, Node) for operand in operands):
        return _simplified(op, [as_node(operand) for operand in operands], numbers)
    if op == Op.WALL:
        return np.where(np.asarray(operands[0]) >= 0, 0.0, np.nan)
    if op == Op.CELL:
        return np.searchsorted(numbers[1:-1], operands[0], side="right").astype(float)
    if op == Op.LOOKUP:
        return np.asarray(numbers)[np.asarray(operands[0], dtype=int)]
    return getattr(np, op.name.lower())(*operands)


def _simplified(op: Op, operands: list[Node], numbers: Any) -> Node:
    """With constants folded, so that what is linear is a sum."""
    known = [np.float64(operand.numbers[0]) if operand.is_constant else None for operand in operands]
    with np.errstate(all="ignore"):
        if None not in known:
            return as_node(apply(op, *known, numbers=numbers))
        if op == Op.MULTIPLY and known[0] is not None:
            return weighted_sum(0.0, [known[0]], operands[1:])
        if op == Op.MULTIPLY and known[1] is not None:
            return weighted_sum(0.0, [known[1]], operands[:1])
        if op == Op.DIVIDE and known[1] is not None:
            return weighted_sum(0.0, [1 / known[1]], operands[:1])
    if op == Op.POWER and known[1] in (0, 1):
        return operands[0] if known[1] else as_node(1.0)
    return _unique(op, operands, numbers)


def sqrt(x: Any) -> Any:
    return apply(Op.SQRT, x)


def log(x: Any) -> Any:
    return apply(Op.LOG, x)


def maximum(a: Any, b: Any) -> Any:
    return apply(Op.MAXIMUM, a, b)


def clip(x: Any, low: Any, high: Any) -> Any:
    return apply(Op.MINIMUM, maximum(x, low), high)


def cell(x: Any, knots: Any) -> Any:
    """Which of the cells between ascending knots holds x. The first and the last cell have no outer end."""
    return apply(Op.CELL, x, numbers=knots)


def lookup(index: Any, table: Any) -> Any:
    return apply(Op.LOOKUP, index, numbers=table)


def positive(x: Any) -> Any:
    """1 where x is above zero, and otherwise 0."""
    return cell(x, (-1.0, np.finfo(float).tiny, 1.0))


def wall(x: Any) -> Any:
    """Zero, but undefined where x is negative."""
    return apply(Op.WALL, x)
