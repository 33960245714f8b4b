"""The compiled parts of Newton's method. Each matrix is held in lanes, within an `Envelope`."""

from typing import Any, NamedTuple

import numpy as np

from bayesfit.arrays import Array
from bayesfit.compiled.envelope import Envelope
from bayesfit.compiled.lanes import compiled, count_less, if_less, inlined, larger, load, spread, sqrt, store
from bayesfit.compiled.rows import Rows, span_sums

TOGETHER = 4  # rows whose products are summed before they are stored
_RETRIES = 60  # each raises the damping fourfold, so together they span all that a double can
_LEAST_CURE = 1e-5  # the first damping that is tried on a matrix that is not definite


class Lists(NamedTuple):
    """List k is `members[start[k] : start[k + 1]]`."""

    start: Array
    members: Array


@inlined
def _at(envelope: Envelope, a: int, b: int) -> int:
    i, j = envelope.row[a], envelope.row[b]
    return envelope.start[max(i, j)] + min(i, j)


@inlined
def _add(matrix: Array, place: int, value: Any) -> None:
    store(matrix, place, load(matrix, place) + value)


@compiled
def gauss_newton(
    envelope: Envelope, table: Rows, signs: Array, v: Array, pulls: Array, gradient: Array, gauss: Array, work: Array
) -> None:
    """With J the rows' Jacobian, from a table of slopes: gradient = J^T pulls, and gauss = J^T diag(signs) J.

    `work` has `TOGETHER` rows for each variable.
    """
    size, pairs = gradient.shape[1], len(table.first) - 1
    used, members = np.zeros(size, np.bool_), np.zeros(size, np.int64)
    for block in range(len(v)):
        point, pull, total, matrix = v[block], pulls[block], gradient[block], gauss[block]
        total[:], matrix[:], work[:] = 0, 0, 0
        for first in range(0, pairs, 2):
            count = 0
            for pair in range(first, min(first + 2, pairs)):
                for span in range(table.first[pair], table.first[pair + 1]):
                    i = table.variable[span] - 1
                    if i < 0:
                        continue
                    even, odd = span_sums(point, table.column, table.weight, table.start[span], table.start[span + 1])
                    _add(total, i, load(pull, 2 * pair) * even + load(pull, 2 * pair + 1) * odd)
                    store(work, 4 * i + 2 * (pair - first), even)
                    store(work, 4 * i + 2 * (pair - first) + 1, odd)
                    if not used[i]:
                        members[count], used[i] = i, True
                        count += 1
            _add_products(envelope, matrix, work, members[:count], signs[2 * first : 2 * first + 4])
            for member in members[:count]:
                used[member] = False


@inlined
def _add_products(envelope: Envelope, matrix: Array, slopes: Array, members: Array, signs: Array) -> None:
    """Add the outer products of four rows of slopes, and clear them."""
    last = len(signs) - 1
    for a in range(len(members) if signs.any() else 0):
        i = 4 * members[a]
        one, two = signs[0] * load(slopes, i), signs[min(1, last)] * load(slopes, i + 1)
        three, four = signs[min(2, last)] * load(slopes, i + 2), signs[last] * load(slopes, i + 3)
        for b in range(a + 1):
            j, place = 4 * members[b], _at(envelope, members[a], members[b])
            total = load(matrix, place) + one * load(slopes, j) + two * load(slopes, j + 1)
            store(matrix, place, total + three * load(slopes, j + 2) + four * load(slopes, j + 3))
    for member in members:
        for row in range(4):
            store(slopes, 4 * member + row, spread(0.0))


@compiled
def add_squares(envelope: Envelope, columns: Array, roots: Array, matrices: Array) -> None:
    """Add B^T B, where B has the entries `roots`, row after row, in these `columns`. A column of -1 is none."""
    rows, width = columns.shape
    for block in range(len(matrices)):
        root, matrix = roots[block], matrices[block]
        for row in range(rows):
            for a in range(width):
                if columns[row, a] < 0:
                    continue
                factor = load(root, row * width + a)
                for b in range(a + 1):
                    if columns[row, b] >= 0:
                        place = _at(envelope, columns[row, a], columns[row, b])
                        _add(matrix, place, factor * load(root, row * width + b))


@compiled
def chain_rule(envelope: Envelope, links: Lists, parents: Lists, free: int, slopes: Array, matrices: Array) -> None:
    """From matrices over all the variables to those over the `free` ones: each further one is replaced in turn.

    Each variable `links` to those that it has entries with. `slopes` has a row for each member of `parents`.
    """
    for block in range(len(matrices)):
        slope, matrix = slopes[block], matrices[block]
        for further in range(len(parents.start) - 1):
            u, first, last = free + further, parents.start[further], parents.start[further + 1]
            for e in range(first, last):
                parent, by_parent = parents.members[e], load(slope, e)
                for other in links.members[links.start[u] : links.start[u + 1]]:
                    if other < free or other > u:
                        twice = 2.0 if other == parent else 1.0
                        entry = load(matrix, _at(envelope, u, other))
                        _add(matrix, _at(envelope, parent, other), twice * by_parent * entry)
                own = by_parent * load(matrix, _at(envelope, u, u))
                for f in range(first, e + 1):
                    _add(matrix, _at(envelope, parent, parents.members[f]), own * load(slope, f))


@compiled
def solve(
    envelope: Envelope, hessians: Array, scale: Array, moving: Array, damping: Array, steps: Array, work: Array
) -> None:
    """Replace `steps`, the gradient g, by (hessian + damping * scale)^-1 g, where `moving` is 1 and not 0.

    The vectors are in the order of the envelope's rows. The damping is raised, in place, until the matrix is definite.
    """
    for block in range(len(steps)):
        for _ in range(_RETRIES):
            tried = load(damping[block], 0)
            failed = _factorise(envelope, hessians[block], scale[block], moving[block], tried, work)
            if not count_less(spread(0.0), failed):
                break
            store(damping[block], 0, if_less(spread(0.0), failed, larger(4 * tried, spread(_LEAST_CURE)), tried))
        _substitute(envelope, work, moving[block], steps[block])


@inlined
def _factorise(envelope: Envelope, hessian: Array, scale: Array, moving: Array, damping: Any, factor: Array) -> Any:
    """Cholesky's factor, with the inverses of its diagonal. Returns 1 for each lane in which there is none."""
    failed, one, first, start = spread(0.0), spread(1.0), envelope.first, envelope.start
    for i in range(len(scale)):
        row_i = start[i]
        for j in range(first[i], i + 1):
            row_j = start[j]
            rest = load(hessian, row_i + j) * load(moving, i) * load(moving, j)
            for k in range(max(first[i], first[j]), j):
                rest = rest - load(factor, row_i + k) * load(factor, row_j + k)
            if j < i:
                store(factor, row_i + j, rest * load(factor, row_j + j))
            else:
                rest = rest + damping * load(scale, i) + (one - load(moving, i))
                failed = if_less(rest, spread(1e-300), one, failed)
                store(factor, row_i + i, one / sqrt(rest))
    return failed


@inlined
def _substitute(envelope: Envelope, factor: Array, moving: Array, x: Array) -> None:
    first, start = envelope.first, envelope.start
    for i in range(len(x)):
        rest = load(x, i) * load(moving, i)
        for k in range(first[i], i):
            rest = rest - load(factor, start[i] + k) * load(x, k)
        store(x, i, rest * load(factor, start[i] + i))
    for i in range(len(x) - 1, -1, -1):
        found = load(x, i) * load(factor, start[i] + i)
        store(x, i, found)
        for k in range(first[i], i):
            store(x, k, load(x, k) - load(factor, start[i] + k) * found)
