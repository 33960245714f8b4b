"""The compiled slice steps. Arrays and random numbers go in, and arrays come out.

Along x + t d the residual is r + t b + t^2 q, so chi2 is a quartic in t. Each step finds every part of the
whole chord where that quartic is below a height, and draws evenly from them: it has no step size, never
rejects, and reaches a second solution on the line. Arrays have a column for each of `LANES` walkers.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np

from bayesfit.arrays import Array
from bayesfit.sampling.walk.lanes import if_less, load, spread, sqrt, store

_HALVINGS = 64  # resolves a posterior that is 1e16 times narrower than its prior


class Table(NamedTuple):
    """Residual `row[s]` gains `v[factor[s]]` times the sum of `value * v[column]` over span s."""

    size: int
    row: Array
    factor: Array
    start: Array
    column: Array
    value: Array


class Lines(NamedTuple):
    """For direction k and residual n, b is the sum of `value * v[column]` over span `k * size + n`."""

    direction: Array
    q: Array
    start: Array
    column: Array
    value: Array


class Slices(NamedTuple):
    """What is sliced: `beta` chi2 plus a quadratic, and if `constrained` a Gaussian density too.

    Along direction k quadratic g changes by `t * (slope[g, k] @ v) + t^2 * curvature[g, k]`.
    """

    constrained: bool
    beta: float
    low: Array
    high: Array
    slope: Array
    curvature: Array


def compiled(function: Callable[..., Any]) -> Any:
    options = {"nogil": True, "error_model": "numpy"}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # neither the install nor the home folder can hold the cache
        return numba.njit(**options)(function)


_inlined: Any = numba.njit(error_model="numpy", forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)


@compiled
def residuals(table: Table, v: Array, r: Array) -> None:
    for n in range(table.size):
        store(r, n, spread(0.0))
    for span in range(len(table.row)):
        part = _combination(v, table.column, table.value, table.start[span], table.start[span + 1])
        store(r, table.row[span], load(r, table.row[span]) + load(v, table.factor[span]) * part)


@compiled
def sweep(lines: Lines, slices: Slices, v: Array, r: Array, b: Array, slack: Array, draws: Array) -> None:
    """One step along each line, in place. `slack` is how far each walker is below a constraint.

    `draws` holds, for each line, -2 ln u and another u, for uniform u. `b` is work space.
    """
    size, zero = len(r), spread(0.0)
    for k in range(len(lines.direction)):
        one, two, three, four = zero, zero, zero, 0.0
        for n in range(size):
            start, stop = lines.start[k * size + n], lines.start[k * size + n + 1]
            if start < stop:
                slope, bend = _combination(v, lines.column, lines.value, start, stop), lines.q[k, n]
                store(b, n, slope)
                one = one + load(r, n) * slope
                two = two + slope * slope + 2 * bend * load(r, n)
                three = three + bend * slope
                four += bend * bend
        low, high = _chord(v, lines.direction[k], slices.low, slices.high)
        height = load(draws[0], k)
        if slices.constrained:
            middle = _dot(slices.slope[1, k], v) / (-2 * slices.curvature[1, k])
            half = sqrt(middle * middle + height / slices.curvature[1, k])
            low, high, height = _larger(low, middle - half), _smaller(high, middle + half), load(slack, 0)
        quartic = (
            zero - height,
            2 * slices.beta * one + _dot(slices.slope[0, k], v),
            slices.beta * two + slices.curvature[0, k],
            2 * slices.beta * three,
            spread(slices.beta * four),
        )
        t = _draw_below_zero(quartic, low, high, load(draws[1], k))
        store(slack, 0, zero - _value(quartic, t))
        for i in range(len(v) - 1):
            store(v, i + 1, load(v, i + 1) + lines.direction[k, i] * t)
        for n in range(size):
            if lines.start[k * size + n] < lines.start[k * size + n + 1]:
                store(r, n, load(r, n) + t * (load(b, n) + lines.q[k, n] * t))


@_inlined
def _draw_below_zero(p: Any, low: Any, high: Any, place: Any) -> Any:
    """The point a fraction `place` of the way through the parts of the chord where the quartic is negative."""
    zero = spread(0.0)
    middle = -0.25 * p[3] / p[4]
    half = sqrt(middle * middle - p[2] / (6 * p[4]))  # NaN if there is no inflection, which gives `low`
    left, right = _smaller(_larger(middle - half, low), high), _smaller(_larger(middle + half, low), high)
    # Between inflections the slope is monotonic, and between the slope's zeros the quartic is.
    slope = (p[1], 2 * p[2], 3 * p[3], 4 * p[4], zero)
    first, second, third = (
        _negative(slope, low, left),
        _negative(slope, left, right),
        _negative(slope, right, high),
    )
    knots = (low, first[1], second[1], third[1], high)
    parts = (
        _negative(p, knots[0], knots[1]),
        _negative(p, knots[1], knots[2]),
        _negative(p, knots[2], knots[3]),
        _negative(p, knots[3], knots[4]),
    )
    t, remaining = zero, zero
    for a, b in parts:
        remaining = remaining + place * _larger(a - b, b - a)
    for a, b in parts:
        t = if_less(zero, remaining, _smaller(a, b) + remaining, t)
        remaining = remaining - _larger(a - b, b - a)
    return t


@_inlined
def _negative(p: Any, a: Any, b: Any) -> Any:
    """Where a polynomial that is monotonic from a to b is negative: its lower end, and its zero by bisection."""
    at_a, at_b = _value(p, a), _value(p, b)
    start = end = if_less(at_a, at_b, a, b)
    step = if_less(at_a, at_b, b - a, a - b)
    for _ in range(_HALVINGS):
        step = 0.5 * step
        end = if_less(_value(p, end + step), spread(0.0), end + step, end)
    return start, end


@_inlined
def _chord(v: Array, direction: Array, low: Array, high: Array) -> Any:
    behind, ahead = spread(-np.inf), spread(np.inf)
    for i in range(len(direction)):
        if direction[i] != 0:
            back, front = (low[i], high[i]) if direction[i] > 0 else (high[i], low[i])
            behind = _larger(behind, (back - load(v, i + 1)) * (1 / direction[i]))
            ahead = _smaller(ahead, (front - load(v, i + 1)) * (1 / direction[i]))
    return behind, ahead


@_inlined
def _combination(v: Array, column: Array, value: Array, start: int, stop: int) -> Any:
    total = spread(0.0)
    for entry in range(np.uint64(start), np.uint64(stop)):
        total = total + value[entry] * load(v, column[entry])
    return total


@_inlined
def _dot(weights: Array, v: Array) -> Any:
    total = spread(0.0)
    for i in range(len(weights)):
        total = total + weights[i] * load(v, i)
    return total


@_inlined
def _value(p: Any, t: Any) -> Any:
    return p[0] + t * (p[1] + t * (p[2] + t * (p[3] + t * p[4])))


@_inlined
def _larger(a: Any, b: Any) -> Any:
    return if_less(b, a, a, b)


@_inlined
def _smaller(a: Any, b: Any) -> Any:
    return if_less(a, b, a, b)
