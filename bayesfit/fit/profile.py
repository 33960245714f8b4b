"""The least chi2 plus Gaussian priors with one parameter held, on nodes that follow the curve."""

import numpy as np

from bayesfit.arrays import Array
from bayesfit.fit.minimise import Minima, descend
from bayesfit.model.problem import Problem

TOP = 16.0  # the rise of chi2 up to which curves are resolved: 4 sigma
_STEP = 0.4  # between nodes, in sqrt(delta chi2)
_ROUNDS = 40
_TOLERANCE = 1e-4
_BETTER = 0.01  # a smaller gain is the same minimum
_FIRST_NODES = 9
_BRANCHES = 4


def profile(
    problem: Problem, index: int, minima: Minima, span: tuple[float, float], limits: tuple[Array, Array], scatter: Array
) -> Minima:
    """The minimum at each node of parameter `index` within `span`, in ascending order of it.

    Nodes start from the lowest `minima` and from one of the `scatter` of points, and then from their neighbours.
    """

    def lowest(nodes: Array, starts: Array) -> Minima:
        """Starts have the shape (nodes, tries, free)."""
        low, high = (np.array(np.broadcast_to(limit, starts.shape)) for limit in limits)
        low[..., index] = high[..., index] = nodes[:, None]
        flat = (-1, starts.shape[2])
        found = descend(
            problem, starts.reshape(flat), limits=(low.reshape(flat), high.reshape(flat)), tolerance=_TOLERANCE
        )
        best = np.arange(len(nodes)) * starts.shape[1] + found.values.reshape(len(nodes), -1).argmin(axis=1)
        return Minima(*(column[best] for column in found))

    branches = minima.points[minima.values < minima.values[0] + TOP]
    nodes = np.unique(np.r_[np.linspace(*span, _FIRST_NODES), branches[: 2 * _BRANCHES, index]])
    starts = [np.vstack([branches[:_BRANCHES], scatter[number % len(scatter)]]) for number in range(len(nodes))]
    points, values, converged = lowest(nodes, np.array(starts))
    fresh = np.ones(len(nodes), dtype=bool)
    for _ in range(_ROUNDS):
        heights = np.sqrt(np.minimum(values - values.min(), 1e30))
        # A node that has changed may lead its neighbours into a lower valley.
        sources = np.flatnonzero(fresh & (heights**2 < 2 * TOP))
        fresh = np.zeros(len(nodes), dtype=bool)
        for shift in (-1, 1):
            if len(targets := sources[(sources + shift >= 0) & (sources + shift < len(nodes))] + shift):
                found = lowest(nodes[targets], points[targets - shift, None])
                better = found.values < values[targets] - _BETTER
                fresh[rows := targets[better]] = True
                points[rows], values[rows], converged[rows] = (column[better] for column in found)
        if len(gaps := np.flatnonzero(_coarse(nodes, values - values.min()))):
            middles = (nodes[gaps] + nodes[gaps + 1]) / 2
            found = lowest(middles, (points[gaps, None] + points[gaps + 1, None]) / 2)
            points, values, converged = (
                np.insert(old, gaps + 1, new, axis=0)
                for old, new in zip((points, values, converged), found, strict=True)
            )
            nodes, fresh = np.insert(nodes, gaps + 1, middles), np.insert(fresh, gaps + 1, True)
        elif not fresh.any():
            break
    return Minima(points, values, converged)


def _coarse(nodes: Array, rises: Array) -> Array:
    """Whether each gap needs a node: sqrt(delta chi2) changes much across it, or it is wide for where it is."""
    heights, gaps = np.sqrt(np.minimum(rises, 1e30)), np.diff(nodes)
    lower, steps = np.minimum(heights[1:], heights[:-1]), np.abs(np.diff(heights))
    inside = lower**2 < TOP
    wide = gaps > gaps[inside].sum() / 16
    return inside & ((steps > _STEP * np.maximum(1, lower - 1)) | wide) & (gaps > 1e-4 * gaps[inside].sum())
