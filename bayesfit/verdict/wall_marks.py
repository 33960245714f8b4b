"""Which bounds rest on a wall, of a posterior and of a profile: on negative counts, a table's edge or an inequality."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayesfit.arrays import Array
from bayesfit.model.problem import Problem
from bayesfit.result.verdict import AT_CURVE_EDGE, NEGATIVE_COUNTS, ON_INEQUALITY
from bayesfit.verdict.inequality_marks import next_to_inequality, resting_on_inequalities
from bayesfit.verdict.moved_bounds import (
    GLANCE,
    LAYER_MOVED,
    MOVED,
    Limits,
    best_fit_moved,
    moved,
    moved_without,
    strides,
)
from bayesfit.verdict.validity import floored, nearly_empty, predicted, tabulated

POINTS = 16_000  # of a posterior: enough to tell a bound that moves from one that only jitters
_NEAR_EDGE = 0.02  # of a table's range
_AT_EDGE = 0.002  # of the posterior: what a Gaussian has beyond 2.9 sigma


def meets_a_wall(problem: Problem, points: Array) -> bool:
    """Whether a posterior comes near one. Its marks then need all of `POINTS`."""
    few = points[:GLANCE]
    return any(
        is_near(problem, few, strides(few)).any() for is_near in (_next_to_wall, _next_to_edge, next_to_inequality)
    )


def posterior_marks(problem: Problem, points: Array, names: Sequence[str]) -> dict[str, list[str]]:
    """For these coefficients, from points of a posterior in random order."""
    marks: dict[str, list[str]] = {name: [] for name in names}
    for name in _at_table_edges(problem, points, names):
        marks[name].append(AT_CURVE_EDGE)
    # The floor lets points in that the wall would keep out. The wall keeps out the neighbours of those next to it.
    below, layer = _below_floor(problem, points), _next_to_wall(problem, points, strides(points))
    found = moved_without(problem, points, below, names, MOVED)
    found += moved_without(problem, points, layer, names, LAYER_MOVED)
    decided = below | layer
    # Samples cannot show a wall that presses them into a thin layer, nor a floor that nearly all of them lie on.
    if decided.any() and (nearly_empty(problem).any() or np.count_nonzero(~decided) < GLANCE):
        found += best_fit_moved(_with_rule(problem, "forbidden"), _with_rule(problem, "floor"), points, names)
    for name in dict.fromkeys(found):
        marks[name].append(NEGATIVE_COUNTS)
    for name in dict.fromkeys(resting_on_inequalities(problem, points, names)):
        marks[name].append(ON_INEQUALITY)
    return marks


def profile_marks(problem: Problem, points: Array, steps: Array, limits: Limits) -> dict[str, Array]:
    """For each mark, which of these minima have it. A wall holds one if it is within a step along any axis."""
    moves = [sign * step for step in np.diag(steps)[steps > 0] for sign in (1, -1)]
    return {
        AT_CURVE_EDGE: _next_to_edge(problem, points, moves, limits),
        NEGATIVE_COUNTS: _below_floor(problem, points) | _next_to_wall(problem, points, moves, limits),
        ON_INEQUALITY: next_to_inequality(problem, points, moves, limits),
    }


def _with_rule(problem: Problem, rule: str) -> Problem:
    return replace(problem, datasets=tuple(replace(each, negative_counts=rule) for each in problem.datasets))


def _below_floor(problem: Problem, points: Array) -> Array:
    return np.any(predicted(problem, points, floored(problem)) < 0, axis=1)


def _next_to_wall(problem: Problem, points: Array, moves: Sequence[Array], limits: Limits | None = None) -> Array:
    """Whether one of the moves takes a count below zero. Only the tables count, not the errors' shifts."""
    chosen, found = nearly_empty(problem), np.zeros(len(points), dtype=bool)
    in_tables = ~problem.is_from_error
    for move in moves if chosen.any() else ():
        if (move * in_tables).any():
            found |= (predicted(problem, moved(problem, points, move, limits) * in_tables, chosen) < 0).any(axis=1)
    return found


def _next_to_edge(problem: Problem, points: Array, moves: Sequence[Array], limits: Limits | None = None) -> Array:
    """Whether one of the moves takes a prediction beyond its table."""
    chosen, found = tabulated(problem), np.zeros(len(points), dtype=bool)
    for move in moves if chosen.any() else ():
        t = predicted(problem, moved(problem, points, move, limits), chosen)
        found |= (_to_edges(problem, t) < 0).any(axis=1)
    return found


def _to_edges(problem: Problem, t: Array) -> Array:
    """How near each tabulated prediction is to an edge, as a share of the table's range. It is negative beyond it."""
    low, high = (wall[:, tabulated(problem)] for wall in problem.likelihood.walls)
    return np.minimum(t - low, high - t) / (high - low)


def _at_table_edges(problem: Problem, points: Array, names: Sequence[str]) -> list[str]:
    """Those that move a prediction whose posterior reaches the end of a table, and those that they drag along."""
    chosen = tabulated(problem)
    reached = (_to_edges(problem, predicted(problem, points, chosen)) < _NEAR_EDGE).mean(axis=0) > _AT_EDGE
    if not reached.any():
        return []
    slopes = problem.prediction_jacobian(points[:4])[:, np.flatnonzero(chosen)[reached]]
    moving = set(np.compress(np.nan_to_num(slopes).any(axis=(0, 1)), problem.free).tolist())
    dragged = moved_without(problem, points, _next_to_edge(problem, points, strides(points)), names, LAYER_MOVED)
    return [name for name in names if name in dragged or moving & problem.parameters.ancestors([name])]
