"""Brute force: posteriors on a grid, and minima by trying points. Each says if it has not resolved the problem."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy.special import logsumexp

_GOLDEN = (np.sqrt(5) - 1) / 2
_THRESHOLD = 3.841459  # of chi2, at 95%
_FINE = np.outer([-1, 1], np.geomspace(1e-4, 1, 60)).ravel()
_SIGMAS = 5.5  # of a nuisance parameter
# Nodes along each coefficient and each nuisance parameter, by the numbers of those.
_NODES = {
    (0, 0): (1, 1),
    (0, 1): (1, 20_000),
    (0, 2): (1, 700),
    (1, 0): (6000, 1),
    (1, 1): (2000, 200),
    (1, 2): (900, 48),
    (2, 0): (600, 1),
    (2, 1): (280, 32),
    (2, 2): (130, 18),
    (3, 0): (170, 1),
    (3, 1): (64, 16),
}


class Unresolved(Exception):
    """The brute force cannot be sure of this problem's answer."""


def spread(low, high, count):
    """Edges that are dense about zero, and thin out in proportion further away."""
    edges = 0.3 * np.sinh(np.linspace(np.arcsinh(low / 0.3), np.arcsinh(high / 0.3), count + 1))
    return np.clip(edges, low, high)


@dataclass
class Grid:
    """The posterior of the coefficients that have `edges`, with the others at zero. `mass` sums to one."""

    edges: dict
    at: dict
    mass: np.ndarray
    log_z: float

    @classmethod
    def of(cls, case, names):
        """Each pass puts its cells where the last found mass. The last two, which differ in size, must agree."""
        count, across = _NODES[len(names), len(case.nuisances)]
        grid = cls._on(case, {name: spread(*case.box(name), count) for name in names}, across)
        for factor in (0.8, 0.9, 1.0) if names else ():
            before = grid
            grid = cls._on(case, {name: before._refined(name, int(factor * count)) for name in names}, across)
        for name in names:
            ends, earlier = (
                grid.quantiles(name, [0.025, 0.05, 0.95, 0.975]),
                before.quantiles(name, [0.025, 0.05, 0.95, 0.975]),
            )
            if np.abs(ends - earlier).max() > 0.003 * np.ptp(ends) or abs(grid.log_z - before.log_z) > 0.01:
                raise Unresolved
        return grid

    @classmethod
    def normalised(cls, case, names):
        """With the evidence of a prior that is normalised over what the inequalities allow."""
        grid = cls.of(case, names)
        if case.require:
            grid.log_z -= cls.of(replace(case, pieces=[]), names).log_z
        return grid

    @classmethod
    def _on(cls, case, edges, across):
        size, at, log_volume = len(edges) + len(case.nuisances), {}, 0.0
        stagger = 0.5
        for axis, (name, own) in enumerate(edges.items()):
            shape = [-1 if each == axis else 1 for each in range(size)]
            at[name] = ((own[1:] + own[:-1]) / 2).reshape(shape)
            log_volume = log_volume + np.log(np.diff(own)).reshape(shape) + case.log_normalisation(name)
            stagger = stagger + _GOLDEN ** (axis + 1) * np.arange(len(own) - 1).reshape(shape)
        step = 2 * _SIGMAS / across
        for axis, name in enumerate(case.nuisances, len(edges)):
            # The nodes shift from one cell of the coefficients to the next, so that a wall's steps average out.
            shape = [-1 if each == axis else 1 for each in range(size)]
            offsets = (np.sqrt(2 + axis) * (stagger - 0.5) + 0.5) % 1
            at[name] = (np.arange(across).reshape(shape) + offsets) * step - _SIGMAS
            log_volume = log_volume + np.log(step / np.sqrt(2 * np.pi))
        log_mass = log_volume - case.chi2(at) / 2
        if np.isneginf(log_mass).all():
            raise Unresolved
        log_z = logsumexp(log_mass)
        return cls(edges, at, np.exp(log_mass - log_z), float(log_z))

    def marginal(self, name):
        own = list(self.edges).index(name)
        return self.mass.sum(axis=tuple(axis for axis in range(self.mass.ndim) if axis != own))

    def quantiles(self, name, probabilities):
        return np.interp(probabilities, np.r_[0, np.cumsum(self.marginal(name))], self.edges[name])

    def bounds(self, name):
        return self.quantiles(name, [0.025, 0.975])

    def mean(self, values):
        return float(np.where(self.mass > 0, self.mass * np.nan_to_num(values), 0).sum())

    def _refined(self, name, count):
        edges = self.edges[name]
        weights = np.convolve(np.sqrt(self.marginal(name) * np.diff(edges)), np.ones(5), "same")
        weights = weights / weights.sum() + np.convolve(self.marginal(name), np.ones(5), "same") / 10
        cumulative = np.r_[0, np.cumsum(weights / weights.sum())]
        coarse = spread(edges[0], edges[-1], count // 5)
        return np.unique(np.r_[coarse, np.interp(np.linspace(0, 1, count)[1:-1], cumulative, edges)])


def least(chi2, boxes, rows, rng, nodes=None):
    """For each of several rows, the least chi2 over the parameters that have `boxes`, and where it is.

    `chi2` takes arrays of shape (rows, trials). The best nodes of a grid are improved by ever smaller random steps.
    """
    if not boxes:
        return np.broadcast_to(chi2({}), (rows, 1))[:, 0], {}
    count = {1: 400, 2: 60, 3: 26}[len(boxes)]
    axes = [spread(*box, count) if name not in (nodes or {}) else nodes[name] for name, box in boxes.items()]
    points = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes))
    gaps = np.stack(np.meshgrid(*map(np.gradient, axes), indexing="ij"), axis=-1).reshape(-1, len(axes))
    low, high = np.array(list(boxes.values())).T

    def at(trials):
        return np.broadcast_to(chi2(dict(zip(boxes, np.moveaxis(trials, -1, 0), strict=True))), (rows, trials.shape[1]))

    coarse = np.hstack([at(part[None]) for part in np.array_split(points, 1 + rows * len(points) // 2**20)])
    each, found = np.arange(rows), []
    for _ in range(2):  # the second time away from the first, as a coarse grid may rank two minima wrongly
        chosen = coarse.argmin(axis=1)
        best, values, steps = points[chosen], coarse[each, chosen], 1.5 * gaps[chosen]
        for _ in range(25 * len(axes)):
            offsets = rng.uniform(-1, 1, (1, 8 * len(axes), len(axes)))
            trials = np.clip(best[:, None] + steps[:, None] * offsets, low, high)
            tried = at(trials)
            better = tried.min(axis=1) < values
            best = np.where(better[:, None], trials[each, tried.argmin(axis=1)], best)
            values, steps = np.minimum(values, tried.min(axis=1)), steps * np.where(better, 0.95, 0.55)[:, None]
        found.append((values, best))
        near = np.ones(coarse.shape, dtype=bool)
        for axis in range(len(axes)):
            near &= np.abs(points[:, axis] - best[:, [axis]]) < 4 * gaps[chosen][:, [axis]]
        coarse = np.where(near, np.inf, coarse)
    (first, here), (second, there) = found
    return np.minimum(first, second), dict(zip(boxes, np.where((first <= second)[:, None], here, there).T, strict=True))


def boxes_of(case, names):
    return {name: case.box(name) for name in [*names, *case.declared]} | dict.fromkeys(case.nuisances, (-12.0, 12.0))


def profile(case, name, others, nodes, rng):
    """The ranges of one coefficient where chi2, at its least over the `others`, is within 3.84 of its least.

    Also returns that least. Nodes are added where the ranges end, and about the lowest.
    """
    boxes = boxes_of(case, others)

    def at(nodes, axes=None):
        return least(lambda rest: case.chi2(rest | {name: nodes[:, None]}), boxes, len(nodes), rng, axes)

    chi2, where = at(nodes)
    if np.isinf(chi2).all():
        raise Unresolved
    for _ in range(4):
        inside = chi2 < chi2.min() + _THRESHOLD
        cells = {*np.flatnonzero(np.diff(inside)), *np.clip(chi2.argmin() - np.arange(2), 0, len(nodes) - 2)}
        new = np.concatenate([np.linspace(*nodes[cell : cell + 2], 10)[1:-1] for cell in cells])
        nodes, order = np.unique(np.r_[nodes, new], return_index=True)
        found, there = at(new)
        chi2, where = np.r_[chi2, found][order], {other: np.r_[where[other], there[other]][order] for other in others}
        # A range may end in a thin wedge between two walls, so look for it on fine axes about the last minimum.
        for last, beyond in [*pairwise(range(len(nodes))), *pairwise(reversed(range(len(nodes))))]:
            if others and np.isinf(chi2[beyond]) and chi2[last] < chi2.min() + _THRESHOLD:
                axes = {other: np.unique(np.clip(where[other][last] + _FINE, *boxes[other])) for other in others}
                [chi2[beyond]], there = at(nodes[[beyond]], axes)
                for other in others:
                    [where[other][beyond]] = there[other]
    runs = np.flatnonzero(np.diff(np.r_[False, chi2 < chi2.min() + _THRESHOLD, False])).reshape(-1, 2)
    return [(nodes[first], nodes[end - 1]) for first, end in runs], chi2.min()
