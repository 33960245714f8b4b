"""Integrate the nuisance parameters out of the likelihood, where that can be done exactly.

With predictions t + S theta and unit Gaussian priors on theta, the marginal likelihood is

    L(t) = integral of exp(-(chi2(t + S theta) + theta^2) / 2) d theta / (2 pi)^(k / 2).

All the parameters that move one count alone add up to one error, which smears that count. The others link the points
into groups. If each group moves along one direction only, its integral is along a line. Otherwise there is no
quadrature that could be afforded, and the nested method has to sample the parameters.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from bayesfit.arrays import Array, batch_length, batched
from bayesfit.inference.integrate.quadrature import integrate
from bayesfit.inference.integrate.smearing import smeared_chi2
from bayesfit.model.likelihood.whole import Likelihood
from bayesfit.model.problem import Problem

TOLERANCE = 1e-5  # relative, of each cell of an integral
_PARALLEL = 1e-6  # a second direction this much weaker than the first is rounding
_RISE = 50.0  # in chi2: further above a known value, the integrand is negligible
_FURTHEST = 1e9  # sigmas
_CELLS = np.linspace(0, 1, 5)
_INSET = 1e-12  # of a line's length: its ends stay off the walls, where rounding would decide
_NODES = 64  # about how many each line has at once


class _Smeared(NamedTuple):
    point: int
    events: float
    sigma: float
    has_floor: bool


@dataclass(frozen=True, eq=False)
class _Group:
    """The `plain` points have the `likelihood`, and the `smeared` ones are counts with errors of their own.

    `shift` is how far one sigma of the group's direction moves each of the problem's points.
    """

    plain: Array
    likelihood: Likelihood
    smeared: list[_Smeared]
    shift: Array

    def chi2(self, t: Array) -> Array:
        """(n, all points) -> (n,)."""
        if not self.shift.any():
            return self._moved(t, np.arange(len(t)), np.zeros((1, len(t))))[0]
        # Many rows are the same, if the coefficients that vary do not enter this group.
        own = [*self.plain, *(each.point for each in self.smeared)]
        _, first, same = np.unique(t[:, own], axis=0, return_index=True, return_inverse=True)
        batches = batched(first, batch_length(_NODES * len(own)))
        return np.concatenate([self._integrated(t[rows]) for rows in batches])[same]

    def _integrated(self, t: Array) -> Array:
        low, high = self._between_walls(t)
        inset = np.minimum((high - low) / 2, 1)
        nearest = np.clip(0, low + inset, high - inset)
        reach = np.fmin(np.sqrt(np.abs(self._moved(t, np.arange(len(t)), nearest[None])[0]) + _RISE), _FURTHEST)
        low, high = np.maximum(low, -reach), np.minimum(high, reach)
        edges = low[:, None] + np.outer(np.fmax(high - low, 0), np.clip(_CELLS, _INSET, 1 - _INSET))
        found = integrate(lambda line, theta: self._moved(t, line, theta), edges, TOLERANCE, False, TOLERANCE)
        return np.where(found.defined, np.log(2 * np.pi) - 2 * found.log_integral, np.inf)

    def _between_walls(self, t: Array) -> tuple[Array, Array]:
        """The range of theta in which the plain points have a likelihood."""
        shift = self.shift[self.plain]
        walled = (shift != 0) & ~self.likelihood.points_of(lambda term: term.has_floor)
        ends = (np.array(self.likelihood.walls) - t[:, self.plain])[..., walled] / shift[walled]
        return ends.min(axis=0).max(axis=1, initial=-np.inf), ends.max(axis=0).min(axis=1, initial=np.inf)

    def _moved(self, t: Array, rows: Array, theta: Array) -> Array:
        """chi2 with the prior of theta, which has the shape (nodes, rows)."""
        moved = t[:, self.plain][rows] + theta[..., None] * self.shift[self.plain]
        chi2 = theta**2 + self.likelihood.chi2(moved.reshape(theta.size, len(self.plain))).reshape(theta.shape)
        for point, events, sigma, has_floor in self.smeared:
            chi2 += smeared_chi2(t[rows, point] + theta * self.shift[point], events, sigma, has_floor)
        return chi2


@dataclass(frozen=True, eq=False)
class MarginalLikelihood:
    groups: list[_Group]

    @classmethod
    def of(cls, problem: Problem) -> "MarginalLikelihood | None":
        """`None` if the nuisance parameters are too entangled."""
        if problem.parameters.declared:  # they may enter in any way
            return None
        likelihood, shifts = problem.likelihood, problem.shifts
        counts = likelihood.points_of(lambda term: term.counts_events)
        own = (np.diff(shifts.indptr) == 1) & (shifts @ counts != 0)
        sigmas, shared = np.sqrt((shifts[own] ** 2).sum(axis=0)), shifts[~own].toarray()
        labels = _linked(likelihood, counts, shared)
        labels[~np.isin(labels, labels[shared.any(axis=0)])] = -1  # all that nothing shared moves is one group
        groups = []
        for label in np.unique(labels):
            shift = _one_direction(shared * (labels == label))
            if shift is None:
                return None
            groups.append(_group(likelihood, labels == label, sigmas, shift))
        return cls(groups)

    @np.errstate(all="ignore")
    def chi2(self, t: Array) -> Array:
        """-2 ln L, for predictions with every nuisance parameter at zero: (n, points) -> (n,)."""
        chi2 = np.where(np.isfinite(t).all(axis=1), 0.0, np.inf)
        for group in self.groups:
            if len(rows := np.flatnonzero(np.isfinite(chi2))):
                chi2[rows] += group.chi2(t[rows])
        return np.where(np.isfinite(chi2), chi2, np.inf)


def _linked(likelihood: Likelihood, counts: Array, shifts: Array) -> Array:
    """A label for each point. Counts are independent but for the shifts, and any other term holds together."""
    ties = [points for points in likelihood.points if not counts[points[0]]]
    ties += [np.flatnonzero(shift) for shift in shifts]
    edges = np.hstack([np.zeros((2, 0), dtype=int), *(np.array([points[:-1], points[1:]]) for points in ties)])
    return connected_components(sparse.coo_array((np.ones(edges.shape[1]), edges), (len(counts),) * 2), False)[1]


def _one_direction(shifts: Array) -> Array | None:
    """The one shift that does what all of these do together, if there is one."""
    sizes = np.linalg.norm(shifts, axis=0)
    if not sizes.any():
        return sizes
    _, strengths, directions = np.linalg.svd(shifts[:, sizes > 0] / sizes[sizes > 0], full_matrices=False)
    if strengths[1:].max(initial=0) > _PARALLEL * strengths[0]:
        return None
    sizes[sizes > 0] *= np.sign(directions[0])
    return sizes


def _group(likelihood: Likelihood, members: Array, sigmas: Array, shift: Array) -> _Group:
    terms, smeared = [], []
    for term, points in zip(likelihood.terms, likelihood.points, strict=True):
        for place in np.flatnonzero(members[points] & (sigmas[points] > 0)):
            smeared.append(_Smeared(points[place], float(term.values[place]), sigmas[points[place]], term.has_floor))
        if (kept := members[points] & (sigmas[points] == 0)).any():
            terms.append((term if kept.all() else term.with_values(term.values[kept]), points[kept]))
    own, plain = Likelihood.gathered(terms)
    return _Group(plain, own, smeared, shift)
