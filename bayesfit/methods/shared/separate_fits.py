"""Fits of one or two coefficients each, with the others as in the SM.

They are integrated by quadrature. Where the nuisance parameters are too entangled for that, each is a nested fit.
"""

from abc import ABC, abstractmethod
from dataclasses import replace
from functools import cached_property, lru_cache

import numpy as np

from bayesfit.arrays import Array
from bayesfit.errors import ZeroLikelihood
from bayesfit.execution.executor import Executor
from bayesfit.inference.integrate.quadrature import Integrals
from bayesfit.inference.integrate.subspace import (
    Planes,
    integrable,
    nowhere_along,
    own_parameters,
    own_problem,
    varying_limits,
)
from bayesfit.inference.minimise.beyond import REACH, rival_on_curve
from bayesfit.methods.shared.allowed_region import AllowedRegion
from bayesfit.model.problem import Problem
from bayesfit.result.marginal import GridMarginal, SampleMarginal
from bayesfit.result.result import Result
from bayesfit.result.verdict import SET_BY_PRIOR_OF

_LINE_TOLERANCE, _PLANE_TOLERANCE = 1e-10, 1e-6  # a line is cheap enough to be made exact
_STARTS, _TRIED = 3, 500  # descents to a best fit start from the best few of so many points
_SWEEPS = 10  # that take the nuisance parameters from their best values to typical ones


def separate_fits(problem: Problem, members: Array, seed: int) -> "SeparateFits":
    """`members` has a row for each fit, with the indices of the coefficients that it varies."""
    return (_Integrated if integrable(problem) else _Sampled)(problem, members, seed)


class SeparateFits(ABC):
    """Each property has an entry for each fit. What is said of one coefficient is of its first member."""

    def __init__(self, problem: Problem, members: Array, seed: int) -> None:
        self.problem, self.members, self.seed = problem, members, seed

    @property
    @abstractmethod
    def curves(self) -> list[tuple[Array, Array]]:
        """A grid, and the marginal density on it."""

    @property
    @abstractmethod
    def log_evidences(self) -> tuple[Array, Array]:
        """And their errors."""

    @property
    @abstractmethod
    def doubts(self) -> list[str]:
        """Why a fit cannot be trusted, or nothing."""

    @property
    @abstractmethod
    def best_points(self) -> Array:
        """As rows of all the free parameters."""

    @property
    @abstractmethod
    def beyond(self) -> Array:
        """Whether a competing solution lies just beyond the prior's limits."""

    @property
    def leanings(self) -> list[str]:
        """The mark that names another parameter whose prior sets the bounds, or nothing."""
        return [""] * len(self.members)

    @abstractmethod
    def points(self, fit: int, count: int) -> Array:
        """Of one posterior, in random order, as rows of all the free parameters."""


class _Integrated(SeparateFits):
    @cached_property
    def curves(self) -> list[tuple[Array, Array]]:
        return [self._found.density(fit, 64 if self._planes.are_lines else 32) for fit in range(len(self.members))]

    @property
    def log_evidences(self) -> tuple[Array, Array]:
        log_evidence = self._found.log_integral + self.problem.prior.log_normalisation[self.members].sum(axis=1)
        log_shares, errors = np.transpose([(region.log_share, region.error) for region in self._regions])
        return log_evidence - log_shares, errors

    @property
    def doubts(self) -> list[str]:
        doubt = "" if self._found.resolved else "chi2 is too rough to integrate. Narrow the priors."
        return [doubt or region.doubt for region in self._regions]

    @property
    def best_points(self) -> Array:
        fits = np.arange(len(self.members))
        if self._planes.are_lines and not self.problem.parameters.nuisances:
            best = np.array([self._found.lowest(fit)[0] for fit in fits.tolist()])
            return self._planes.points(fits, best, best)
        from bayesfit.inference.minimise.descent import descend, values_at  # slow to import

        found = []
        for fit, members in enumerate(self.members):
            points = self._with_best_nuisances(self._planes.spread(fit, self.curves[fit], _TRIED))
            starts = points[np.argsort(values_at(self.problem, points))[:_STARTS]]
            minima = descend(self.problem, starts, limits=varying_limits(self.problem, members))
            found.append(minima.points[minima.values.argmin()])
        return np.array(found)

    @property
    def beyond(self) -> Array:
        if self.problem.python_terms:  # a user's Python term need not be defined there
            return np.zeros(len(self.members), dtype=bool)
        wide, prior = replace(self._planes, margin=REACH).marginals(1e-3), self.problem.prior
        limits = zip(prior.low[self.members[:, 0]], prior.high[self.members[:, 0]], strict=True)
        return np.array([rival_on_curve(*wide.curve(fit, 8), low, high) for fit, (low, high) in enumerate(limits)])

    def points(self, fit: int, count: int) -> Array:
        rng = np.random.default_rng(0)
        points = rng.permutation(self._planes.spread(fit, self.curves[fit], count))
        if not self.problem.parameters.nuisances:
            return points
        from bayesfit.inference.sampling.direct import with_drawn_nuisances  # slow to import

        return with_drawn_nuisances(self.problem, self._with_best_nuisances(points), _SWEEPS, rng)

    @cached_property
    def _regions(self) -> list[AllowedRegion]:
        """Each fit's prior is normalised over what the inequalities allow with the others as in the SM."""
        if not self.problem.inequalities:
            return [AllowedRegion.of(self.problem.parameters)] * len(self.members)
        return [AllowedRegion.of(own_parameters(self.problem, members)) for members in self.members]

    @cached_property
    def _planes(self) -> Planes:
        return Planes.of(self.problem, self.members)

    @cached_property
    def _found(self) -> Integrals:
        return self._planes.marginals(_LINE_TOLERANCE if self._planes.are_lines else _PLANE_TOLERANCE)

    def _with_best_nuisances(self, points: Array) -> Array:
        if not self.problem.parameters.nuisances:
            return points
        from bayesfit.inference.minimise.descent import descend  # slow to import

        low, high = (np.where(self.problem.is_nuisance, limit, points) for limit in self.problem.prior.box)
        return descend(self.problem, points, limits=(low, high), tolerance=0.1).points


class _Sampled(SeparateFits):
    @cached_property
    def curves(self) -> list[tuple[Array, Array]]:
        columns = (self.points(fit, None)[:, members[0]] for fit, members in enumerate(self.members))
        return [GridMarginal.matching(SampleMarginal(column)).curve for column in columns]

    @property
    def log_evidences(self) -> tuple[Array, Array]:
        log_evidence, error = np.transpose([nested_evidence(result) for result in self._results])
        return log_evidence, error

    @property
    def doubts(self) -> list[str]:
        return [" ".join(result.verdict.doubts) for result in self._results]

    @property
    def best_points(self) -> Array:
        return np.vstack([self._widened(result, result.arrays["nested/best_point"][None]) for result in self._results])

    @property
    def beyond(self) -> Array:
        found = []
        for result, members in zip(self._results, self.members, strict=True):
            column = result.problem.free.index(self.problem.free[members[0]])
            found.append(result.arrays["nested/runs/beyond"][:, column].any())
        return np.array(found)

    @property
    def leanings(self) -> list[str]:
        found = []
        for result, members in zip(self._results, self.members, strict=True):
            marks = result.verdict.marks.get(self.problem.free[members[0]], [])
            found.append(next((mark for mark in marks if mark.startswith(SET_BY_PRIOR_OF)), ""))
        return found

    def points(self, fit: int, count: int | None) -> Array:
        return self._widened(self._results[fit], self._results[fit].distribution.points[:count])

    @cached_property
    def _results(self) -> list[Result]:
        return [_nested(self.problem, tuple(sorted(members)), self.seed) for members in self.members.tolist()]

    def _widened(self, result: Result, own: Array) -> Array:
        """From the columns of one fit's problem to those of the whole."""
        points = np.tile(self.problem.parameters.sm_point, (len(own), 1))
        points[:, [self.problem.free.index(name) for name in result.problem.free]] = own
        return points


@lru_cache(maxsize=4)  # both orders of a pair are one fit
def _nested(problem: Problem, members: tuple[int, ...], seed: int) -> Result:
    own = own_problem(problem, np.array(members))
    try:
        return nested_fit(own, seed)
    except ZeroLikelihood:
        raise nowhere_along(problem, np.array(members)) from None


def nested_fit(problem: Problem, seed: int) -> Result:
    """With the nested method's own checks, and none of those that every result gets."""
    from bayesfit.methods import nested  # slow to import

    return nested.fit(problem.with_settings(problem.settings.for_method("nested")), seed, Executor())


def nested_evidence(result: Result) -> tuple[float, float]:
    """ln Z and its error by bridge sampling, which is the more precise of a nested fit's two estimates."""
    from bayesfit.inference.nested.evidence import bridged  # slow to import

    log_evidence, error = bridged(result.arrays["nested/runs/bridge"])
    return log_evidence, float(np.hypot(error, AllowedRegion.of(result.problem.parameters).error))
