"""The work behind a scan. Each curve comes with the `Validity` of its 95% interval."""

import numpy as np

from bayesfit.analysis.chi2_curve import Curve, threshold
from bayesfit.arrays import Array, Arrays
from bayesfit.execution.executor import Executor, end_to_end, in_chunks
from bayesfit.inference.integrate.subspace import Planes, own_problem, varying_limits
from bayesfit.inference.minimise.descent import Minima
from bayesfit.inference.minimise.landscape import Limits
from bayesfit.inference.minimise.profile import TOP, profiles
from bayesfit.inference.minimise.search import find_solutions, unlimited
from bayesfit.inference.minimise.starts import scattered
from bayesfit.methods.shared.parabola import with_priors
from bayesfit.model.problem import Problem
from bayesfit.result.verdict import WALL_MARKS, Check
from bayesfit.verdict.goodness import goodness_check
from bayesfit.verdict.search import solutions_check
from bayesfit.verdict.validity import Validity
from bayesfit.verdict.wall_marks import profile_marks

_SAMPLES = 32  # of a fit, as further starts
_SCATTERED = 128
_CHUNK = 13
_TOUCHING = 0.01  # of each parameter's range over an interval: a wall this near holds a minimum

Curves = tuple[list[Curve], list[Array]]


def individual_curves(problem: Problem, indices: Array, seed: int) -> Curves:
    """With nuisance parameters, such a curve is a profile over those."""
    if not problem.parameters.nuisances:
        found, planes = [], Planes.of(problem, indices[:, None])
        lines = planes.marginals(1e-10)
        for line, index in enumerate(indices):
            (values, rises), (best, least) = lines.curve(line, 8), lines.lowest(line)
            values, first = np.unique(np.r_[best, values], return_index=True)
            rises = np.r_[least, rises][first]
            keep = np.convolve(rises < 2 * TOP, np.ones(3), "same") > 0
            points = planes.points(np.full(keep.sum(), line), values[keep], values[keep])
            minima = Minima(points, lines.least[line] + rises[keep], np.full(keep.sum(), lines.resolved))
            found.append(_described(problem, index, minima, varying_limits(problem, index)))
        return _curves(end_to_end(found))
    curves, validities = [], []
    for index in indices:
        own = own_problem(problem, np.array([index]))
        [curve], [validity] = Profiles(own, None, seed).curves(
            np.array([own.free.index(problem.free[index])]), Executor()
        )
        curves.append(curve)
        validities.append(validity)
    return curves, validities


def _described(problem: Problem, index: int, minima: Minima, limits: Limits) -> Arrays:
    """The fields of a curve, its size and its validity."""
    (points, chi2, converged), (low, high) = minima, limits
    others = (np.arange(len(low)) != index) & (low < high)
    inside, resolved = chi2 < chi2.min() + threshold(0.95) ** 2, chi2 < chi2.min() + TOP
    touched = profile_marks(problem, points[resolved], _TOUCHING * np.ptp(points[inside], axis=0), limits)
    on_walls = np.zeros((len(WALL_MARKS), len(chi2)), dtype=bool)
    on_walls[:, resolved] = [touched[mark] for mark in WALL_MARKS]
    held = (((points <= low) | (points >= high)) & others).any(axis=1)
    # Where no point has a likelihood there is nothing to converge.
    curve = Curve(points[:, index], chi2, converged | np.isinf(chi2), held, *on_walls)
    return curve._asdict() | {
        "size": np.array([len(chi2)]),
        "validity": np.array([Validity.of_profile(problem, points[inside])]),
    }


def _curves(found: Arrays) -> Curves:
    columns = [np.split(found[key], np.cumsum(found["size"])[:-1]) for key in Curve._fields]
    return [Curve(*own) for own in zip(*columns, strict=True)], list(found["validity"])


class Profiles:
    """They grow from the minima of the one search, which also starts from a fit's `samples`, if there are any."""

    def __init__(self, problem: Problem, samples: Array | None, seed: int) -> None:
        self.problem, rng = problem, np.random.default_rng([seed, 0])
        self._unlimited = problem.settings.ignore_limits and problem.is_quadratic
        self.limits = unlimited(problem) if self._unlimited else problem.prior.box
        starts = None if samples is None else samples[:_SAMPLES, : len(problem.free)]
        self.solutions = find_solutions(problem, rng, starts, self.limits)
        self._scattered = scattered(problem, _SCATTERED, rng)
        if starts is not None:
            self._scattered = rng.permutation(np.vstack([self._scattered, starts]))

    @property
    def checks(self) -> tuple[Check, ...]:
        return solutions_check(self.solutions), goodness_check(self.problem, self.solutions.points[self.solutions.best])

    def curves(self, indices: Array, executor: Executor) -> Curves:
        problem, spans = self.problem, self._spans()

        def task(chunk: Array) -> Arrays:
            found = profiles(problem, indices[chunk], self.solutions.lowest_first, spans, self.limits, self._scattered)
            pairs = zip(indices[chunk], found, strict=True)
            return end_to_end([_described(problem, index, minima, self.limits) for index, minima in pairs])

        return _curves(in_chunks(executor, "profiles", task, len(indices), _CHUNK))

    def _spans(self) -> Array:
        """The range of each parameter's curve."""
        problem, best = self.problem, self.solutions.points[self.solutions.best]
        if not self._unlimited:
            return np.transpose(problem.prior.box)
        svd, _ = with_priors(problem, problem.jacobian(best)[0], problem.residuals(best)[0], best)
        sigma = np.linalg.norm(svd.factor, axis=1)
        reach = np.where(svd.determines(np.eye(len(best))), np.sqrt(TOP) * sigma, problem.prior.width)
        return best[:, None] + np.outer(reach, [-1, 1])
