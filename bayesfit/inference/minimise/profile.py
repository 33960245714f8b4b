"""The least chi2 plus Gaussian priors with one parameter held, on nodes that follow the curve."""

from collections.abc import Generator

import numpy as np

from bayesfit.arrays import Array
from bayesfit.inference.minimise.descent import Minima, descend
from bayesfit.inference.minimise.landscape import Limits
from bayesfit.model.problem import Problem

TOP = 16.0  # the rise of chi2 up to which curves are resolved: 4 sigma
_STEP = 0.4  # between nodes, in sqrt(delta chi2)
_TURN_STEP = 0.01  # the same next to a peak or a dip, which may cross a threshold between two nodes
_ROUNDS = 60  # each halves the gaps, so a curve that has not settled by then never will
_TOLERANCE = 1e-3  # in chi2: it moves the end of an interval by 0.01% of its width
_BETTER = 0.01  # a smaller gain is the same minimum
_SEARCHED = (1.0, 3.84)  # the rises at which intervals usually end
_BRANCHES, _SCATTERED = 16, 5  # known minima and random points, from which other valleys are sought at each end


def profiles(
    problem: Problem, indices: Array, minima: Minima, spans: Array, limits: Limits, scatter: Array
) -> list[Minima]:
    """For each of these parameters, the minimum at each node within its span, in ascending order.

    The curves grow from the known `minima`. They advance together, because the minimiser is quicker in bulk.
    """
    tracers = {index: _trace(index, minima, spans[index], np.roll(scatter, index, axis=0)) for index in indices}
    asked, finished = {index: next(tracer) for index, tracer in tracers.items()}, {}
    while asked:
        starts, owner = np.vstack(list(asked.values())), np.repeat(list(asked), [*map(len, asked.values())])
        held = np.arange(starts.shape[1]) == owner[:, None]
        pinned = np.where(held, starts, limits[0]), np.where(held, starts, limits[1])
        found = descend(problem, starts, limits=pinned, tolerance=_TOLERANCE)
        for index in list(asked):
            try:
                asked[index] = tracers[index].send(found.select(owner == index))
            except StopIteration as end:
                finished[index] = end.value
                del asked[index]
    return [finished[index] for index in indices]


def _trace(index: int, minima: Minima, span: Array, scatter: Array) -> Generator[Array, Minima, Minima]:
    """Yields starts, with parameter `index` at the value to hold, and is sent the minima below them."""

    def at(nodes: Array, starts: Array) -> Array:
        starts = np.array(np.broadcast_to(starts, (len(nodes), starts.shape[-1])))
        starts[:, index] = nodes
        return starts

    branches, levels = (column[minima.values < minima.values[0] + TOP] for column in minima[:2])
    curve = yield np.vstack([branches[0], at(np.linspace(span[0], span[1], 4), branches[0])])
    curve, fresh = _lowest(curve, index, 0)
    searched: set[float] = set()
    for _ in range(_ROUNDS):
        points, nodes, rises = curve.points, curve.points[:, index], curve.values - curve.values.min()
        gaps = np.flatnonzero(_coarse(nodes, rises))
        starts = [at((nodes[gaps] + nodes[gaps + 1]) / 2, points[gaps + (rises[gaps + 1] < rises[gaps])])]
        # A node that has changed may lead its neighbours into a lower valley.
        for source, target in ((slice(1, None), slice(-1)), (slice(-1), slice(1, None))):
            leads = fresh[source] & (rises[source] < TOP) & (rises[target] < 2 * TOP)
            starts.append(at(nodes[target][leads], points[source][leads]))
        if not any(map(len, starts)):  # the curve has settled: add the minima that lie below it
            above = np.interp(branches[:, index], nodes, np.sqrt(rises)) ** 2 + curve.values.min() - levels
            starts.append(branches[above > 5 * _BETTER])
        if not any(map(len, starts)):  # and then look for other valleys where its intervals end
            ends = [(rises >= rise) & (np.convolve(rises < rise, np.ones(3), "same") > 0) for rise in _SEARCHED]
            for node in sorted(set(nodes[np.any(ends, axis=0)].tolist()) - searched):
                scatter = np.roll(scatter, _SCATTERED, axis=0)
                # A minimum above the curve here may yet lead to a valley below it.
                rivals = branches[levels < levels[0] + 3 * rises[nodes == node]][:_BRANCHES]
                others = np.vstack([rivals, scatter[:_SCATTERED]])
                starts.append(at(np.full(len(others), node), others))
                searched.add(node)
        if not any(map(len, starts)):
            return curve
        found = yield np.vstack(starts)
        curve, fresh = _lowest(Minima(*map(np.concatenate, zip(curve, found, strict=True))), index, len(nodes))
    return curve._replace(converged=curve.converged & ~fresh)


def _lowest(found: Minima, index: int, old: int) -> tuple[Minima, Array]:
    """The best for each node, and whether it is new. The first `old` give way only to clearly better ones."""
    new, nodes = np.arange(len(found.values)) >= old, found.points[:, index]
    order = np.lexsort((found.values + _BETTER * (new.astype(float) + ~found.converged), nodes))
    best = order[np.unique(nodes[order], return_index=True)[1]]
    return found.select(best), new[best]


def _coarse(nodes: Array, rises: Array) -> Array:
    """Whether each gap needs a node: sqrt(delta chi2) changes much across it, it is wide, or the curve turns there."""
    heights, gaps = np.sqrt(np.minimum(rises, 1e30)), np.diff(nodes)
    lower, changes = np.minimum(heights[1:], heights[:-1]), np.diff(heights)
    inside, steps = lower**2 < TOP, np.abs(changes)
    steep = steps > _STEP * np.maximum(1, lower - 1)
    wide = gaps > gaps[inside].sum() / 12
    turns = (changes[1:] * changes[:-1] < 0) & (np.maximum(steps[1:], steps[:-1]) > _TURN_STEP)
    turns &= (rises[1:-1] > _BETTER) & (rises[1:-1] < TOP)  # the search has found the lowest dip exactly
    beside_turn = np.r_[turns, False] | np.r_[False, turns]
    return inside & (steep | wide | beside_turn) & (gaps > 1e-4 * gaps[inside].sum())
