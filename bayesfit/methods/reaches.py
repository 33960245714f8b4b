"""Where a bound reaches the end of what its likelihood can say: a negative count, or the edge or the steps of a table.

Every fit, scan and study is judged here, from the points of its posterior or of its profile.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from bayesfit.arrays import Array
from bayesfit.likelihood.term import Term
from bayesfit.model.formula import Predictions
from bayesfit.model.problem import Problem
from bayesfit.numerics.weighted import Ordered
from bayesfit.result.verdict import AT_CURVE_EDGE, NEGATIVE_COUNTS, Check

POINTS = 16_000  # of a posterior: enough to tell a bound that moves from one that only jitters
_NEAR_EDGE = 0.02  # of a table's range
_AT_EDGE = 0.002  # of the posterior: what a Gaussian has beyond 2.9 sigma
_DEFICIT = -1.0  # events: below this the floor hides a prediction that the data would rule out
_MOST_IN_DEFICIT = 0.01  # of the posterior
_MOVED = 0.02  # of an interval's width: the accuracy that bounds are good to
_LAYER_MOVED = _MOVED / 5  # by the samples next to a wall: what lies beyond it can move a bound five times as far
_CLEAR = 4  # sigmas of sampling noise: at three, a global fit has a false mark or two
_STRIDE = 0.4  # of the difference of two samples: it finds a wall within 2.7 sigma, which moves a bound by that much
_DOUBT = 0.1  # in chi2, rms: an error of the worst shape then moves a bound by 2% of its width
_ALONG_PROFILE = 0.4  # the rms that an error of one between a profile's best fit and its end is as bad as
_FEWEST = 100  # points, of which a few lie beyond a bound
_GLANCE = 500  # points, among which one is near the best fit
_BATCH_ENTRIES = 2**21


class Reach(NamedTuple):
    """The share of the points with a `deficit` of events, and the `doubt` in chi2 that a table's steps leave."""

    deficit: float = 0.0
    doubt: float = 0.0

    @classmethod
    def of_posterior(cls, problem: Problem, points: Array) -> "Reach":
        deficit = np.mean(_predicted(problem, points, _floored(problem)).min(axis=1, initial=0) < _DEFICIT)
        return cls(float(deficit), float(np.sqrt(np.mean(_doubts(problem, points) ** 2))))

    @classmethod
    def of_profile(cls, problem: Problem, points: Array) -> "Reach":
        """For the points within an interval. All are allowed, so one that has a deficit is as bad as many."""
        deficit = (_predicted(problem, points, _floored(problem)) < _DEFICIT).any()
        return cls(float(deficit), _ALONG_PROFILE * float(np.ptp(_doubts(problem, points))))

    @classmethod
    def of_minimum(cls, problem: Problem, point: Array) -> "Reach":
        """Where the value of chi2 itself counts."""
        deficit, doubt = cls.of_posterior(problem, point[None])
        return cls(deficit, _ALONG_PROFILE * doubt)


def reach_checks(problem: Problem, reaches: Iterable[Sequence[float] | Array], whose: str) -> tuple[Check, ...]:
    """By the worst of the `reaches`. They are those of `whose` points: the posterior's, say."""
    worst, checks = Reach(*np.array([Reach(), *reaches]).max(axis=0)), []
    if _floored(problem).any():
        finding = f"{worst.deficit:.1%} of {whose} predicts less than minus one event in some bin"
        remedy = 'The floor takes that for a good fit. Keep the quadratic terms, or set negative_counts = "forbidden".'
        checks.append(Check.of("negative counts", worst.deficit <= _MOST_IN_DEFICIT, finding, remedy))
    if _tabulated(problem).any():
        finding = f"over {whose}, chi2 between a table's nodes is uncertain by about {worst.doubt:.2f}"
        checks.append(Check.of("interpolation", worst.doubt <= _DOUBT, finding, "Give the table more nodes there."))
    return tuple(checks)


def undefined_checks(problem: Problem) -> tuple[Check, ...]:
    """A report, which cannot fail."""
    if not problem.undefined_share:
        return ()
    text = (
        f"a prediction is undefined in about {problem.undefined_share:.1%} of the prior. "
        "The likelihood is zero there, and the evidence counts that."
    )
    return (Check("domain", True, text),)


def can_reach(problem: Problem) -> bool:
    """Whether there is anything to judge."""
    return bool((_floored(problem) | _tabulated(problem) | _nearly_empty(problem)).any())


def meets_a_wall(problem: Problem, points: Array) -> bool:
    """Whether a posterior comes near a count's wall. Its marks then need all of `POINTS`."""
    return bool(_in_layer(problem, points[:_GLANCE]).any())


def posterior_marks(problem: Problem, points: Array, names: Sequence[str]) -> dict[str, list[str]]:
    """For these coefficients, from points of a posterior in random order."""
    marks: dict[str, list[str]] = {name: [] for name in names}
    for name in _at_table_edges(problem, points, names):
        marks[name].append(AT_CURVE_EDGE)
    # The floor lets points in that the wall would keep out. The wall keeps out the neighbours of those next to it.
    below, layer = _below_floor(problem, points), _in_layer(problem, points)
    moved = _moved_without(problem, points, below, names, _MOVED)
    moved += _moved_without(problem, points, layer, names, _LAYER_MOVED)
    decided = below | layer
    # Samples cannot show a wall that presses them into a thin layer, nor a floor that nearly all of them lie on.
    if decided.any() and (_nearly_empty(problem).any() or np.count_nonzero(~decided) < _GLANCE):
        moved += _best_fit_moved(problem, points, names)
    for name in dict.fromkeys(moved):
        marks[name].append(NEGATIVE_COUNTS)
    return marks


def profile_marks(problem: Problem, points: Array, steps: Array, limits: tuple[Array, Array]) -> dict[str, Array]:
    """For each mark, which of these minima have it. A wall holds one if it is within a step along any axis."""
    moves = [sign * step for step in np.diag(steps)[steps > 0] for sign in (1, -1)]
    chosen, on_edge = _tabulated(problem), np.zeros(len(points), dtype=bool)
    for move in moves if chosen.any() else ():
        on_edge |= (_to_edges(problem, _predicted(problem, np.clip(points + move, *limits), chosen)) < 0).any(axis=1)
    negative = _below_floor(problem, points) | _next_to_wall(problem, points, moves, limits)
    return {AT_CURVE_EDGE: on_edge, NEGATIVE_COUNTS: negative}


def _floored(problem: Problem) -> Array:
    return problem.likelihood.points_of(lambda term: term.has_floor)


def _tabulated(problem: Problem) -> Array:
    return problem.likelihood.points_of(lambda term: term.is_tabulated)


def _nearly_empty(problem: Problem) -> Array:
    """The counts that only the wall keeps from zero. Where an event was seen, the data do that themselves."""

    def walled(term: Term) -> bool:
        return term.counts_events and not term.has_floor

    return problem.likelihood.points_of(walled) & (problem.data.values < 1)


@np.errstate(all="ignore")
def _predicted(problem: Problem, points: Array, chosen: Array) -> Array:
    if not chosen.any():
        return np.zeros((len(points), 0))
    predictions, variables = _selected(problem, tuple(np.flatnonzero(chosen).tolist())), problem.variables(points)
    # In a separate fit most variables are zero, and so are all the terms that have one of those.
    orders = np.where(variables.any(axis=0), 0, 1)
    predictions = replace(predictions, polynomial=predictions.polynomial.truncated(orders, 0))
    batches = np.array_split(variables, 1 + len(points) * len(predictions.polynomial.monomials) // _BATCH_ENTRIES)
    return np.vstack([predictions(batch) for batch in batches])


@lru_cache(maxsize=4)
def _selected(problem: Problem, points: tuple[int, ...]) -> Predictions:
    return problem.predictions.select(np.array(points))


def _below_floor(problem: Problem, points: Array) -> Array:
    return np.any(_predicted(problem, points, _floored(problem)) < 0, axis=1)


def _in_layer(problem: Problem, points: Array) -> Array:
    """Whether each point of a posterior is next to a wall, on the posterior's own scale."""
    strides = _STRIDE * (points - np.roll(points, 1, axis=0))
    return _next_to_wall(problem, points, [strides, -strides])


def _next_to_wall(
    problem: Problem, points: Array, moves: Sequence[Array], limits: tuple[Array, Array] | None = None
) -> Array:
    """Whether one of the moves takes a count below zero. Only the expansion counts, not the nuisances' shifts."""
    chosen, found = _nearly_empty(problem), np.zeros(len(points), dtype=bool)
    is_coefficient = ~np.isin(problem.free, problem.parameters.nuisances)
    low, high = limits or problem.prior.box
    for move in moves if chosen.any() else ():
        # A coefficient that this fit holds as in the SM may lie outside its prior.
        moved = np.where(move == 0, points, np.clip(points + move, low, high))
        found |= (_predicted(problem, moved * is_coefficient, chosen) < 0).any(axis=1)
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
    from bayesfit.numerics.minimise import descend, values_at  # slow to import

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
    low, high = (wall[:, _tabulated(problem)] for wall in problem.likelihood.walls)
    return np.minimum(t - low, high - t) / (high - low)


def _at_table_edges(problem: Problem, points: Array, names: Sequence[str]) -> list[str]:
    """Those that move a prediction whose posterior reaches the end of a tabulated likelihood."""
    chosen = _tabulated(problem)
    reached = (_to_edges(problem, _predicted(problem, points, chosen)) < _NEAR_EDGE).mean(axis=0) > _AT_EDGE
    if not reached.any():
        return []
    slopes = problem.prediction_jacobian(points[:4])[:, np.flatnonzero(chosen)[reached]]
    moving = set(np.compress(np.nan_to_num(slopes).any(axis=(0, 1)), problem.free).tolist())
    return [name for name in names if moving & problem.parameters.ancestors([name])]


def _doubts(problem: Problem, points: Array) -> Array:
    doubts = np.zeros(len(points))
    for term, own in zip(problem.likelihood.terms, problem.likelihood.points, strict=True):
        if term.is_tabulated:
            doubts += term.doubt(_predicted(problem, points, np.isin(np.arange(problem.likelihood.size), own)))
    return np.nan_to_num(doubts)
