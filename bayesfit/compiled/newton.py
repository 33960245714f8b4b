"""The compiled parts of Newton's method. A matrix is held in lanes by its lower triangle, row after row."""

from typing import Any

import numpy as np

from bayesfit.arrays import Array
from bayesfit.compiled.lanes import (
    compiled,
    count_less,
    from_lanes,
    if_less,
    inlined,
    larger,
    load,
    spread,
    sqrt,
    store,
    to_lanes,
)
from bayesfit.compiled.rows import Rows, span_sums

_RETRIES = 60
_LEAST_CURE = 1e-5  # the first damping that is tried on a matrix that is not definite


def pack(matrices: Array) -> Array:
    """(n, size, size) -> (blocks, triangle, LANES)."""
    return to_lanes(matrices[:, *np.tril_indices(matrices.shape[1])])


def unpack(triangles: Array, count: int) -> Array:
    """The inverse of `pack`."""
    size = int(np.sqrt(2 * triangles.shape[1]))
    i, j = np.indices((size, size))
    high, low = np.maximum(i, j), np.minimum(i, j)
    return from_lanes(triangles, count)[:, high * (high + 1) // 2 + low]


def diagonal(size: int) -> Array:
    """Its places in a packed matrix."""
    index = np.arange(size)
    return index * (index + 3) // 2


@inlined
def _at(i: int, j: int) -> int:
    return i * (i + 1) // 2 + j


@compiled
def gauss_newton(table: Rows, signs: Array, v: Array, pulls: Array, gradient: Array, gauss: Array, work: Array) -> None:
    """With J the rows' Jacobian, from a table of slopes: gradient = J^T pulls, and gauss = J^T diag(signs) J.

    The products of two pairs of rows are summed before they are stored. `work` has four rows for each variable.
    """
    size, pairs = gradient.shape[1], len(table.first) - 1
    used, members = np.zeros(size, np.bool_), np.zeros(size, np.int64)
    for block in range(len(v)):
        point, pull, total, matrix = v[block], pulls[block], gradient[block], gauss[block]
        total[:], matrix[:], work[:] = 0, 0, 0
        for first in range(0, pairs, 2):
            for pair in range(first, min(first + 2, pairs)):
                for span in range(table.first[pair], table.first[pair + 1]):
                    i = table.variable[span] - 1
                    if i >= 0:
                        even, odd = span_sums(
                            point, table.column, table.weight, table.start[span], table.start[span + 1]
                        )
                        store(total, i, load(total, i) + load(pull, 2 * pair) * even + load(pull, 2 * pair + 1) * odd)
                        store(work, 4 * i + 2 * (pair - first), even)
                        store(work, 4 * i + 2 * (pair - first) + 1, odd)
                        used[i] = True
            count = 0
            for i in range(size):
                if used[i]:
                    members[count], used[i] = i, False
                    count += 1
            _add_products(matrix, work, members[:count], signs[2 * first : 2 * first + 4])


@inlined
def _add_products(matrix: Array, slopes: Array, members: Array, signs: Array) -> None:
    """Add the outer products of four rows of slopes, and clear them."""
    last = len(signs) - 1
    for a in range(len(members) if signs.any() else 0):
        i = 4 * members[a]
        one, two = signs[0] * load(slopes, i), signs[min(1, last)] * load(slopes, i + 1)
        three, four = signs[min(2, last)] * load(slopes, i + 2), signs[last] * load(slopes, i + 3)
        for b in range(a + 1):
            j, place = 4 * members[b], _at(members[a], members[b])
            total = load(matrix, place) + one * load(slopes, j) + two * load(slopes, j + 1)
            store(matrix, place, total + three * load(slopes, j + 2) + four * load(slopes, j + 3))
    for member in members:
        for row in range(4):
            store(slopes, 4 * member + row, spread(0.0))


@compiled
def solve(gauss: Array, bent: Array, scale: Array, moving: Array, damping: Array, steps: Array, work: Array) -> None:
    """Replace `steps`, the gradient g, by (gauss + bent + damping * scale)^-1 g, where `moving` is 1 and not 0.

    The damping is raised, in place, until that matrix is positive definite.
    """
    for block in range(len(steps)):
        for _ in range(_RETRIES):
            tried = load(damping[block], 0)
            failed = _factorise(gauss[block], bent[block], scale[block], moving[block], tried, work)
            if not count_less(spread(0.0), failed):
                break
            store(damping[block], 0, if_less(spread(0.0), failed, larger(4 * tried, spread(_LEAST_CURE)), tried))
        _substitute(work, moving[block], steps[block])


@inlined
def _factorise(gauss: Array, bent: Array, scale: Array, moving: Array, damping: Any, factor: Array) -> Any:
    """Cholesky's factor, with the inverses of its diagonal. Returns 1 for each lane in which there is none."""
    failed, one = spread(0.0), spread(1.0)
    for i in range(len(scale)):
        for j in range(i + 1):
            rest = (load(gauss, _at(i, j)) + load(bent, _at(i, j))) * load(moving, i) * load(moving, j)
            for k in range(j):
                rest = rest - load(factor, _at(i, k)) * load(factor, _at(j, k))
            if j < i:
                store(factor, _at(i, j), rest * load(factor, _at(j, j)))
            else:
                rest = rest + damping * load(scale, i) + (one - load(moving, i))
                failed = if_less(rest, spread(1e-300), one, failed)
                store(factor, _at(i, i), one / sqrt(rest))
    return failed


@inlined
def _substitute(factor: Array, moving: Array, x: Array) -> None:
    for i in range(len(x)):
        rest = load(x, i) * load(moving, i)
        for k in range(i):
            rest = rest - load(factor, _at(i, k)) * load(x, k)
        store(x, i, rest * load(factor, _at(i, i)))
    for i in range(len(x) - 1, -1, -1):
        rest = load(x, i)
        for k in range(i + 1, len(x)):
            rest = rest - load(factor, _at(k, i)) * load(x, k)
        store(x, i, rest * load(factor, _at(i, i)))
