"""The compiled slice step for a chi2 that is no quartic (Neal, Ann. Statist. 31, 705).

The quartic of the squared rows first rules out most of the line. Points of what is left are then tried, and the line is
cut at each one that fails. Along a line the rows are still r + t b + t^2 q, so a trial costs one run of the rest's
tape. Only a parameter that enters a non-linear expression needs all of chi2 for each trial.
"""
# ruff: noqa: NPY002

from typing import Any, NamedTuple

import numpy as np

from bayesfit.arrays import Array
from bayesfit.compiled.interpreter import registers_for, run
from bayesfit.compiled.lanes import (
    LANES,
    compiled,
    count_less,
    empty_lanes,
    if_less,
    inlined,
    larger,
    load,
    smaller,
    spread,
    store,
)
from bayesfit.compiled.rows import Rows, evaluate_block
from bayesfit.compiled.tape import Tape
from bayesfit.inference.walk.kernel import Draws, Slices, Walkers, chord, move, rise_along
from bayesfit.inference.walk.lines import Lines
from bayesfit.inference.walk.quartic import length_below, negative_parts, place_at, value

_TRIALS = 120  # enough to cut a line down to the last digit of a double
_IMPATIENT, _SPARED = 0.75, 4  # this share of steps stops with so many walkers waiting, as a trial costs all lanes
_WINDOW = 3.5  # in sigmas: the narrowest stretch that is searched where no quartic bounds the line


class Program(NamedTuple):
    """chi2: `variables` gives the further variables, `rows` the polynomial, and `rest` takes its rows after `signs`.

    For each direction: whether it is `nonlinear`, and whether to search only a `window` of its line.
    """

    variables: Tape
    rows: Rows
    signs: Array
    rest: Tape
    nonlinear: Array
    window: Array


class Scratch(NamedTuple):
    """Work space: the slopes b, a trial's v and rows, uniform numbers, and the registers of the two tapes."""

    slopes: Array
    v: Array
    r: Array
    uniform: Array
    variables: Array
    rest: Array

    @classmethod
    def of(cls, program: Program, width: int, slopes: Array) -> "Scratch":
        v, r, uniform = (empty_lanes(1, rows)[0] for rows in (width, 2 * len(program.rows.first) - 2, 1))
        return cls(slopes, v, r, uniform, registers_for(program.variables), registers_for(program.rest))


@compiled
def one_pass(
    first: int, last: int, lines: Lines, slices: Slices, walkers: Walkers, draws: Draws, program: Program, work: Scratch
) -> None:
    """As `kernel.one_pass`."""
    for block in range(first, last):
        np.random.seed(draws.seed[block])  # this generator is numba's own, and each thread has one
        _steps(block, lines, slices, walkers, draws, program, work)


@inlined
def _steps(
    block: int, lines: Lines, slices: Slices, walkers: Walkers, draws: Draws, program: Program, work: Scratch
) -> None:
    v, r, slack, component = walkers.v[block], walkers.r[block], walkers.slack[block], walkers.component[block]
    heights, places = draws.height[block], draws.place[block]
    constrained, zero = len(slices.reference.slope) > 0, spread(0.0)
    rest = _rest(program, r, work)
    for step, k in enumerate(draws.order[block]):
        low, high, own = chord(lines, k, slices, v, component, load(heights, step), work.slopes)
        if program.window[k]:
            width = _WINDOW / np.random.random()
            behind = width * _uniform(work)
            low, high = larger(low, 0.0 - behind), smaller(high, width - behind)
        height = load(slack, 0) if constrained else load(heights, step)

        # A trial passes if `known` at t, plus beta times the rise of what is evaluated, is below zero.
        if program.nonlinear[k]:
            known, before = (0.0 - height, own[0], own[1], zero, zero), _squares(program, r) + rest
            bound = (spread(-1.0), zero, zero, zero, zero)
        else:
            one, two, three, four = rise_along(lines, k, slices.beta, v, r, work.slopes)
            known, before = (0.0 - height, one + own[0], two + own[1], three, four), rest
            # The rest is never negative, so it can fall by no more than it has.
            bound = (known[0] - rest, known[1], known[2], three, four)
            if not constrained:  # the quartic and the rest are each sliced at a height of their own
                bound, known = known, (0.0 - _exponential(work), zero, zero, zero, zero)
        parts = negative_parts(_unless_endless(height, bound), low, high)

        # Most steps do not wait for the last few walkers, which then stay where they are.
        spared = _SPARED if not program.nonlinear[k] and np.random.random() < _IMPATIENT else 0
        here, first, last = length_below(parts, zero), zero, length_below(parts, high)
        place, t, waiting = load(places, step) * last, zero, spread(1.0)
        margin, rest_there = zero, rest
        for trial in range(_TRIALS + 1):
            t = if_less(zero, waiting, place_at(parts, place) if trial < _TRIALS else zero, t)
            if program.nonlinear[k]:
                _rows_afresh(program, lines.direction[k], len(slices.low), t, v, work)
                rest_there = _rest(program, work.r, work)
                after = _squares(program, work.r) + rest_there
            else:
                changed = _move_arguments(program, lines, k, t, r, work)
                after = rest_there = _run_rest(program, work) if changed else rest
            margin = if_less(spread(1e300), height, height, slices.beta * (before - after) - value(known, t))
            waiting = if_less(zero, margin, zero, waiting)
            if count_less(zero, waiting) <= spared:
                break
            first, last = if_less(place, here, place, first), if_less(place, here, last, place)
            place = first + _uniform(work) * (last - first)

        store(slack, 0, if_less(zero, waiting, height, margin))
        t, rest = if_less(zero, waiting, zero, t), if_less(zero, waiting, rest, rest_there)
        if program.nonlinear[k]:
            _copy(work.v, 0, v, 0, len(v))
            _copy(work.r, 0, r, 0, len(r))
        else:
            if count_less(zero, waiting):
                _move_arguments(program, lines, k, t, r, work)
            move(lines, k, t, v, r, work.slopes)


@inlined
def _unless_endless(height: Any, bound: Any) -> Any:
    """An endless height allows the whole line, also from a point beyond a wall, whose own chi2 is NaN."""
    most, zero = spread(1e300), spread(0.0)
    return (
        if_less(most, height, spread(-1.0), bound[0]),
        if_less(most, height, zero, bound[1]),
        if_less(most, height, zero, bound[2]),
        if_less(most, height, zero, bound[3]),
        if_less(most, height, zero, bound[4]),
    )


@inlined
def _rows_afresh(program: Program, direction: Array, free: int, t: Any, v: Array, work: Scratch) -> None:
    for i in range(1 + free):
        store(work.v, i, load(v, i) + direction[i] * t)
    _copy(work.v, 0, work.variables, 0, 1 + free)
    run(program.variables, work.variables)
    for further, register in enumerate(program.variables.outputs):
        store(work.v, 1 + free + further, load(work.variables, register))
    evaluate_block(program.rows, work.v, work.r)


@inlined
def _squares(program: Program, r: Array) -> Any:
    total = spread(0.0)
    for n, sign in enumerate(program.signs):
        total = total + sign * load(r, n) * load(r, n)
    return total


@inlined
def _rest(program: Program, r: Array, work: Scratch) -> Any:
    _copy(r, len(program.signs), work.rest, 1, len(r) - len(program.signs))
    return _run_rest(program, work)


@inlined
def _run_rest(program: Program, work: Scratch) -> Any:
    run(program.rest, work.rest)
    return load(work.rest, program.rest.outputs[0])


@inlined
def _move_arguments(program: Program, lines: Lines, k: int, t: Any, r: Array, work: Scratch) -> bool:
    """Put those that line k changes into the rest's registers, which still hold the others. Are there any?"""
    squared, changed = len(program.signs), False
    for span in range(lines.first[k + 1] - 1, lines.first[k] - 1, -1):
        if lines.row[span] + 1 < squared:
            break
        changed = True
        for side in range(2):
            row = lines.row[span] + side
            if row >= squared:
                store(
                    work.rest,
                    1 + row - squared,
                    load(r, row) + t * (load(work.slopes, row) + lines.bend[span, side] * t),
                )
    return changed


@inlined
def _copy(source: Array, first: int, target: Array, place: int, count: int) -> None:
    for row in range(count):
        store(target, place + row, load(source, first + row))


@inlined
def _uniform(work: Scratch) -> Any:
    for lane in range(LANES):
        work.uniform[0, lane] = np.random.random()
    return load(work.uniform, 0)


@inlined
def _exponential(work: Scratch) -> Any:
    """-2 ln u, a slice's height in chi2."""
    for lane in range(LANES):
        work.uniform[0, lane] = -2 * np.log(1 - np.random.random())
    return load(work.uniform, 0)
