"""The exact slice step. Arrays and random numbers go in, and arrays come out.

Along x + t d each residual is r + t b + t^2 q, so chi2 is a quartic in t. A step finds every part of the line, within
the priors' limits, where that quartic is below a height, and draws evenly from them. It has no step size, never
rejects, and reaches a second solution on the line.
"""

from typing import Any, NamedTuple

import numpy as np

from bayesfit.arrays import Array
from bayesfit.compiled.lanes import LANES, compiled, inlined, larger, load, smaller, spread, sqrt, store
from bayesfit.compiled.rows import span_sums
from bayesfit.inference.walk.lines import Lines
from bayesfit.inference.walk.quartic import length_below, negative_parts, place_at, value


class Parabolas(NamedTuple):
    """Along direction k, the chi2 of Gaussian g changes by `t * (slope[g, k] @ v) + t^2 * curvature[g, k]`."""

    slope: Array
    curvature: Array


class Slices(NamedTuple):
    """What is sliced: `beta` chi2 plus the prior's, between the limits `low` and `high`.

    If there is a `reference`, the walker's own component is sliced instead, and that sum, less the component's chi2,
    may rise by no more than the walker's slack.
    """

    beta: float
    low: Array
    high: Array
    prior: Parabolas
    reference: Parabolas


class Walkers(NamedTuple):
    """Blocks of `LANES` walkers: v = (1, variables), the polynomial's rows, and the slack and the component of each."""

    v: Array
    r: Array
    slack: Array
    component: Array


class Draws(NamedTuple):
    """For each block: the order of the lines, each step's height in chi2 and uniform place, and a seed for more."""

    order: Array
    height: Array
    place: Array
    seed: Array


@compiled
def one_pass(first: int, last: int, lines: Lines, slices: Slices, walkers: Walkers, draws: Draws, work: Array) -> None:
    """One step along each line, in place, for the blocks from `first` up to `last`."""
    for block in range(first, last):
        v, r, slack, component = walkers.v[block], walkers.r[block], walkers.slack[block], walkers.component[block]
        heights, places = draws.height[block], draws.place[block]
        for step, k in enumerate(draws.order[block]):
            low, high, own = chord(lines, k, slices, v, component, load(heights, step), work)
            height = load(slack, 0) if len(slices.reference.slope) else load(heights, step)
            one, two, three, four = rise_along(lines, k, slices.beta, v, r, work)
            quartic = (0.0 - height, one + own[0], two + own[1], three, four)
            parts = negative_parts(quartic, low, high)
            t = place_at(parts, load(places, step) * length_below(parts, high))
            store(slack, 0, 0.0 - value(quartic, t))
            move(lines, k, t, v, r, work)


@inlined
def chord(lines: Lines, k: int, slices: Slices, v: Array, component: Array, height: Any, work: Array) -> Any:
    """The stretch of line k that the limits and the reference allow, and the Gaussians' terms in t and t^2."""
    direction = lines.direction[k]
    low, high, slope = spread(-np.inf), spread(np.inf), spread(0.0)
    for i in range(len(slices.low)):
        if direction[i + 1] != 0:
            to_low = (slices.low[i] - load(v, i + 1)) * (1 / direction[i + 1])
            to_high = (slices.high[i] - load(v, i + 1)) * (1 / direction[i + 1])
            low, high = larger(low, smaller(to_low, to_high)), smaller(high, larger(to_low, to_high))
    curvature = spread(slices.prior.curvature[0, k])
    if slices.prior.curvature[0, k]:
        for i, weight in enumerate(slices.prior.slope[0, k]):
            slope = slope + weight * load(v, i)
    if len(slices.reference.slope):
        own_slope, own_curvature = _own_parabola(slices.reference, k, v, component, work)
        middle = own_slope / (-2 * own_curvature)
        half = sqrt(middle * middle + height / own_curvature)
        low, high = larger(low, middle - half), smaller(high, middle + half)
        slope, curvature = slope - own_slope, curvature - own_curvature
    return low, high, (slope, curvature)


@inlined
def _own_parabola(reference: Parabolas, k: int, v: Array, component: Array, work: Array) -> Any:
    for lane in range(LANES):
        work[0, lane], work[1, lane] = 0.0, reference.curvature[component[lane], k]
    for i in range(reference.slope.shape[2]):
        for lane in range(LANES):
            work[0, lane] += reference.slope[component[lane], k, i] * v[i, lane]
    return load(work, 0), load(work, 1)


@inlined
def rise_along(lines: Lines, k: int, beta: float, v: Array, r: Array, slopes: Array) -> Any:
    """The terms in t to t^4 of `beta` times the signed sum of squares. Each changing row's b is left in `slopes`."""
    one, two, three, four = spread(0.0), spread(0.0), spread(0.0), 0.0
    for span in range(lines.first[k], lines.first[k + 1]):
        both = span_sums(v, lines.column, lines.weight, lines.start[span], lines.start[span + 1])
        for side, b in enumerate(both):
            row, sign, q = lines.row[span] + side, lines.sign[span, side], lines.bend[span, side]
            store(slopes, row, b)
            one = one + load(r, row) * (sign * b)
            two = two + b * (sign * b) + (2 * sign * q) * load(r, row)
            three = three + (sign * q) * b
            four += sign * q * q
    return 2 * beta * one, beta * two, 2 * beta * three, spread(beta * four)


@inlined
def move(lines: Lines, k: int, t: Any, v: Array, r: Array, slopes: Array) -> None:
    for i, step in enumerate(lines.direction[k]):
        if step != 0:
            store(v, i, load(v, i) + step * t)
    for span in range(lines.first[k], lines.first[k + 1]):
        for side in range(2):
            row = lines.row[span] + side
            store(r, row, load(r, row) + t * (load(slopes, row) + lines.bend[span, side] * t))
