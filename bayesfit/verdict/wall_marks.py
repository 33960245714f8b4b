"""Which bounds rest on the rule for negative counts, or on the edge of a table: of a posterior, and of a profile."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayesfit.arrays import Array
from bayesfit.inference.weighted import Ordered
from bayesfit.model.problem import Problem
from bayesfit.result.verdict import AT_CURVE_EDGE, NEGATIVE_COUNTS
from bayesfit.verdict.validity import floored, nearly_empty, predicted, tabulated

POINTS = 16_000  # of a posterior: enough to tell a bound that moves from one that only jitters
_NEAR_EDGE = 0.02  # of a table's range
_AT_EDGE = 0.002  # of the posterior: what a Gaussian has beyond 2.9 sigma
_MOVED = 0.02  # of an interval's width: the accuracy that bounds are good to
_LAYER_MOVED = _MOVED / 5  # by the samples next to a wall: what lies beyond it can move a bound five times as far
_CLEAR = 4  # sigmas of sampling noise: at three, a global fit has a false mark or two
_STRIDE = 0.4  # of the difference of two samples: it finds a wall within 2.7 sigma, which moves a bound by that much
_FEWEST = 100  # points, of which a few lie beyond a bound
_GLANCE = 500  # points, among which one is near the best fit


def meets_a_wall(problem: Problem, points: Array) -> bool:
    """Whether a posterior comes near a count's wall or a table's edge. Its marks then need all of `POINTS`."""
    few = points[:_GLANCE]
    return bool(_next_to_wall(problem, few, _strides(few)).any() or _next_to_edge(problem, few, _strides(few)).any())


def posterior_marks(problem: Problem, points: Array, names: Sequence[str]) -> dict[str, list[str]]:
    """For these coefficients, from points of a posterior in random order."""
    marks: dict[str, list[str]] = {name: [] for name in names}
    for name in _at_table_edges(problem, points, names):
        marks[name].append(AT_CURVE_EDGE)
    # The floor lets points in that the wall would keep out. The wall keeps out the neighbours of those next to it.
    below, layer = _below_floor(problem, points), _next_to_wall(problem, points, _strides(points))
    moved = _moved_without(problem, points, below, names, _MOVED)
    moved += _moved_without(problem, points, layer, names, _LAYER_MOVED)
    decided = below | layer
    # Samples cannot show a wall that presses them into a thin layer, nor a floor that nearly all of them lie on.
    if decided.any() and (nearly_empty(problem).any() or np.count_nonzero(~decided) < _GLANCE):
        moved += _best_fit_moved(problem, points, names)
    for name in dict.fromkeys(moved):
        marks[name].append(NEGATIVE_COUNTS)
    return marks


def profile_marks(problem: Problem, points: Array, steps: Array, limits: tuple[Array, Array]) -> dict[str, Array]:
    """For each mark, which of these minima have it. A wall holds one if it is within a step along any axis."""
    moves = [sign * step for step in np.diag(steps)[steps > 0] for sign in (1, -1)]
    negative = _below_floor(problem, points) | _next_to_wall(problem, points, moves, limits)
    return {AT_CURVE_EDGE: _next_to_edge(problem, points, moves, limits), NEGATIVE_COUNTS: negative}


def _below_floor(problem: Problem, points: Array) -> Array:
    return np.any(predicted(problem, points, floored(problem)) < 0, axis=1)


def _strides(points: Array) -> list[Array]:
    """A move and its opposite for each point of a posterior, on that posterior's own scale."""
    strides = _STRIDE * (points - np.roll(points, 1, axis=0))
    return [strides, -strides]


def _moved(problem: Problem, points: Array, move: Array, limits: tuple[Array, Array] | None) -> Array:
    # A coefficient that this fit holds as in the SM may lie outside its prior.
    return np.where(move == 0, points, np.clip(points + move, *(limits or problem.prior.box)))


def _next_to_wall(
    problem: Problem, points: Array, moves: Sequence[Array], limits: tuple[Array, Array] | None = None
) -> Array:
    """Whether one of the moves takes a count below zero. Only the expansion counts, not the nuisances' shifts."""
    chosen, found = nearly_empty(problem), np.zeros(len(points), dtype=bool)
    is_coefficient = ~problem.is_nuisance
    for move in moves if chosen.any() else ():
        found |= (predicted(problem, _moved(problem, points, move, limits) * is_coefficient, chosen) < 0).any(axis=1)
    return found


def _next_to_edge(
    problem: Problem, points: Array, moves: Sequence[Array], limits: tuple[Array, Array] | None = None
) -> Array:
    """Whether one of the moves takes a prediction beyond its table."""
    chosen, found = tabulated(problem), np.zeros(len(points), dtype=bool)
    for move in moves if chosen.any() else ():
        t = predicted(problem, _moved(problem, points, move, limits), chosen)
        found |= (_to_edges(problem, t) < 0).any(axis=1)
    return found


def _moved_without(problem: Problem, points: Array, left_out: Array, names: Sequence[str], share: float) -> list[str]:
    """The names whose bounds clearly move, by this `share` of the width, if these points are left out."""
    if not left_out.any() or np.count_nonzero(~left_out) < _FEWEST:
        return []
    values = problem.parameters.values(points, names)
    ordered = Ordered(values)
    before, after = ordered.bounds(), ordered.bounds(1.0 * ~left_out)
    least = share * np.ptp(before.values, axis=0)
    # Without a third of the samples a bound jitters by 1% of its width, and by several in a long tail.
    noise = np.linalg.norm(after.influence - before.influence, axis=2)
    moved = (np.abs(after.values - before.values) > np.maximum(least, _CLEAR * noise)).any(axis=0)
    return np.compress(moved | _moments_moved(values, left_out, least), names).tolist()


def _moments_moved(values: Array, left_out: Array, least: Array) -> Array:
    """The same for the mean, and for two standard deviations either side of it, which jitter far less."""
    sigma = values.std(axis=0)
    z = (values - values.mean(axis=0)) / np.where(sigma > 0, sigma, 1)
    effects = sigma * np.array([z, z + (z**2 - 1), z - (z**2 - 1)])  # of each point, to first order
    noise = effects.std(axis=1) * np.sqrt(left_out.mean() / np.count_nonzero(~left_out))
    return (np.abs(effects[:, ~left_out].mean(axis=1)) > np.maximum(least, _CLEAR * noise)).any(axis=0)


def _best_fit_moved(problem: Problem, points: Array, names: Sequence[str]) -> list[str]:
    """The names whose best fit with the wall is not that with the floor."""
    from bayesfit.inference.minimise.descent import descend, values_at  # slow to import

    low, high = (np.where(np.ptp(points, axis=0) > 0, limit, points[0]) for limit in problem.prior.box)
    best = [points[[values_at(problem, points[:_GLANCE]).argmin()]]]
    for rule in ("forbidden", "floor"):  # the second starts at the first, so that only the wall's push moves it
        ruled = replace(problem, datasets=tuple(replace(each, negative_counts=rule) for each in problem.datasets))
        best.append(descend(ruled, best[-1], limits=(low, high), tolerance=1e-4).points)
    before, after = problem.parameters.values(np.vstack(best[1:]), names)
    widths = np.ptp(np.quantile(problem.parameters.values(points, names), [0.025, 0.975], axis=0), axis=0)
    return np.compress(np.abs(after - before) > _MOVED * widths, names).tolist()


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
    dragged = _moved_without(problem, points, _next_to_edge(problem, points, _strides(points)), names, _LAYER_MOVED)
    return [name for name in names if name in dragged or moving & problem.parameters.ancestors([name])]
