"""chi2 curves of each free parameter: with the others at zero, and profiled over them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from bayesfit.analysis.scope import checked_level, left_out
from bayesfit.arrays import Array, Arrays
from bayesfit.errors import InputError, suggest
from bayesfit.execution.chunks import in_chunks
from bayesfit.execution.executor import Executor
from bayesfit.methods.linear import with_priors
from bayesfit.model.problem import Problem
from bayesfit.numerics.profile import TOP, profiles
from bayesfit.numerics.search import find_solutions, unlimited
from bayesfit.numerics.starts import scattered
from bayesfit.numerics.subspace import lines
from bayesfit.result.result import Result
from bayesfit.result.verdict import CUT_BY_PRIOR, SEVERAL_SOLUTIONS, UNCONSTRAINED

_STARTS = 128
_CHUNK = 9


@dataclass(frozen=True)
class Curve:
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
    """`individual` has all other free parameters at zero, and `profile` has them at their best."""

    individual: dict[str, Curve]
    profile: dict[str, Curve]
    notes: tuple[str, ...]


def scan(
    source: Result | Problem,
    names: Sequence[str] | None = None,
    seed: int | None = None,
    executor: Executor | None = None,
) -> Scan:
    """For `names`, by default every free parameter. The seed is by default the result's or the config's, or 0."""
    problem = source if isinstance(source, Problem) else source.problem
    seed = (source.settings.seed or 0 if isinstance(source, Problem) else source.seed) if seed is None else seed
    names = list(dict.fromkeys([names] if isinstance(names, str) else names or problem.free))
    for name in names:
        if name not in problem.free:
            raise InputError(f"only free coefficients are scanned, and {name!r} is none. {suggest(name, problem.free)}")
    indices = np.array([problem.free.index(name) for name in names])
    notes = ("Gaussian priors count in chi2.",) * bool(problem.prior.gaussian.any())
    notes += left_out(problem) * any(term.function is None for term in problem.external)
    try:
        individual = dict(zip(names, _individual(problem, indices), strict=True))
    except InputError as reason:
        individual, notes = {}, (*notes, f"There are no individual curves: {reason}")
    if len(problem.free) == 1:
        return Scan(individual, individual, notes)
    rng = np.random.default_rng([seed, 0])
    starts = scattered(problem, problem.settings.starts or _STARTS, rng)
    if isinstance(source, Result) and source.samples is not None:
        starts = np.vstack([starts, source.samples[:_STARTS, : len(problem.free)]])
    return Scan(individual, dict(zip(names, _profiles(problem, indices, starts, rng, executor), strict=True)), notes)


def _individual(problem: Problem, indices: Array) -> list[Curve]:
    found, curves = lines(problem, indices), []
    for line in range(len(indices)):
        values, rises = found.curve(line, 8)
        best, least = found.lowest(line)
        values, first = np.unique(np.r_[best, values], return_index=True)
        rises = np.r_[least, rises][first]
        keep = np.convolve(rises < 2 * TOP, np.ones(3), "same") > 0
        yes = np.ones(keep.sum(), dtype=bool)
        curves.append(Curve(values[keep], found.least[line] + rises[keep], yes & found.resolved, ~yes))
    return curves


def _profiles(
    problem: Problem, indices: Array, starts: Array, rng: np.random.Generator, executor: Executor | None
) -> list[Curve]:
    # To match a linear fit, which ignores the limits.
    free_range = problem.settings.ignore_limits and problem.is_linear and not problem.external
    limits = unlimited(problem) if free_range else problem.prior.box
    minima, spans = find_solutions(problem, rng, starts, limits).lowest_first, np.transpose(problem.prior.box)
    if free_range:
        best = minima.points[0]
        svd, _ = with_priors(problem, problem.jacobian(best)[0], problem.residuals(best)[0], best)
        reach = np.where(svd.determines(np.eye(len(best))), 4 * np.linalg.norm(svd.factor, axis=1), problem.prior.width)
        spans = best[:, None] + np.outer(reach, [-1, 1])

    def task(chunk: Array) -> Arrays:
        curves = profiles(problem, indices[chunk], minima, spans, limits, starts)
        points, chi2, converged = map(np.concatenate, zip(*curves, strict=True))
        sizes = np.array([len(curve.values) for curve in curves])
        own = np.arange(len(problem.free)) == np.repeat(indices[chunk], sizes)[:, None]
        held = (((points <= limits[0]) | (points >= limits[1])) & ~own).any(axis=1)
        return {"values": points[own], "chi2": chi2, "converged": converged, "held": held, "size": sizes}

    found = in_chunks(executor or Executor(), "profiles", task, len(indices), _CHUNK)
    parts = (np.split(found[key], np.cumsum(found["size"])[:-1]) for key in ("values", "chi2", "converged", "held"))
    return list(map(Curve, *parts))


def threshold(level: float) -> float:
    """The square root of delta chi2 at the ends of an interval."""
    if (sigmas := float(ndtri((1 + checked_level(level)) / 2))) ** 2 > TOP:
        raise InputError(f"the level is {level:g}, but scans reach 4 sigma only. Give at most 0.9999.")
    return sigmas
