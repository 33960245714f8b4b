"""chi2 curves of each free parameter: with the others as in the SM, and profiled over them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from bayesfit.analysis.scope import checked_level
from bayesfit.arrays import Array
from bayesfit.errors import InputError, suggest
from bayesfit.execution.executor import Executor
from bayesfit.model.problem import Problem
from bayesfit.result.result import Result
from bayesfit.result.verdict import CUT_BY_PRIOR, LIMITS_IGNORED, SEVERAL_SOLUTIONS, UNCONSTRAINED, Verdict


class Curve(NamedTuple):
    """chi2 plus the Gaussian priors along ascending `values`. `held` says where another parameter is on a limit."""

    values: Array
    chi2: Array
    converged: Array
    held: Array

    @property
    def delta_chi2(self) -> Array:
        return self.chi2 - self.chi2.min()

    @property
    def best_fit(self) -> float:
        return float(self.values[self.chi2.argmin()])

    def intervals(self, level: float = 0.95) -> list[tuple[float, float]]:
        """Where delta chi2 is below the `level` quantile of one degree of freedom: 3.84 at 95%."""
        # The square root is straight where chi2 is a parabola.
        heights, limit = np.sqrt(self.delta_chi2), threshold(level)

        def crossing(inside: int, outside: int) -> float:
            pair = [inside, np.clip(outside, 0, len(heights) - 1)]
            return float(np.interp(limit, heights[pair], self.values[pair]))

        runs = np.flatnonzero(np.diff(np.r_[False, heights < limit, False])).reshape(-1, 2)
        return [(crossing(first, first - 1), crossing(end - 1, end)) for first, end in runs]

    def marks(self, level: float = 0.95) -> list[str]:
        inside = self.delta_chi2 < threshold(level) ** 2
        if inside.all():
            return [UNCONSTRAINED]
        at_ends = np.convolve(np.diff(inside), [1, 1]) > 0
        found = {
            CUT_BY_PRIOR: inside[0] or inside[-1],
            SEVERAL_SOLUTIONS: len(self.intervals(level)) > 1,
            "others on their limits": self.held[at_ends].any(),
            "not converged": not self.converged[at_ends | inside].all(),
        }
        return [mark for mark, applies in found.items() if applies]


@dataclass(frozen=True)
class Scan:
    """`individual` has all other coefficients as in the SM, and `profile` has them at their best.

    The `verdict` judges the search for minima and the best of them. If it failed, the `notes` say so too.
    """

    individual: dict[str, Curve]
    profile: dict[str, Curve]
    notes: tuple[str, ...]
    verdict: Verdict


def scan(
    source: Result | Problem,
    names: Sequence[str] | None = None,
    seed: int | None = None,
    executor: Executor | None = None,
) -> Scan:
    """For `names`, by default every free coefficient. The seed is by default the result's or the config's, or 0."""
    from bayesfit.analysis.profiles import Profiles, individual_curves  # which load the compiler

    if isinstance(source, Result):
        source.distribution.require_own_problem("chi2 curves")
    whole = source if isinstance(source, Problem) else source.problem
    problem, names = whole.stored_part, _chosen(whole, names)
    if seed is None:
        seed = (problem.settings.seed or 0) if isinstance(source, Problem) else source.seed
    indices, notes = np.array([problem.free.index(name) for name in names]), []
    if problem.prior.gaussian.any():
        notes.append("Gaussian priors count in chi2.")
    if problem is not whole:
        notes.append(f"This leaves out the extra likelihood terms: {', '.join(t.name for t in whole.python_terms)}.")
    if problem.settings.ignore_limits and isinstance(source, Problem):
        notes.append(LIMITS_IGNORED)
    try:
        individual = dict(zip(names, map(Curve._make, individual_curves(problem, indices)), strict=True))
    except InputError as reason:
        individual = {}
        notes.append(f"There are no individual curves: {reason}")
    samples = None if isinstance(source, Problem) else source.samples
    profiles = Profiles(problem, samples, seed)
    profile = individual
    if len(problem.free) > 1 or not individual:
        curves = profiles.curves(indices, executor or Executor())
        profile = dict(zip(names, map(Curve._make, curves), strict=True))
    if failed := [check for check in profiles.verdict.checks if not check.passed]:
        notes += ["Do not trust this scan.", *(f"It failed on {check.name}: {check.text}" for check in failed)]
    return Scan(individual, profile, tuple(notes), profiles.verdict)


def _chosen(problem: Problem, names: Sequence[str] | None) -> list[str]:
    coefficients = [name for name in problem.free if name not in problem.parameters.nuisances]
    chosen = list(dict.fromkeys([names] if isinstance(names, str) else names or coefficients))
    if unknown := next((name for name in chosen if name not in problem.free), None):
        raise InputError(
            f"only free coefficients are scanned, and {unknown!r} is none. {suggest(unknown, coefficients)}"
        )
    return chosen


def threshold(level: float) -> float:
    """The square root of delta chi2 at the ends of an interval."""
    sigmas = float(ndtri((1 + checked_level(level)) / 2))
    if sigmas > 4:
        raise InputError(f"the level is {level:g}, but scans reach 4 sigma only. Give at most 0.9999.")
    return sigmas
