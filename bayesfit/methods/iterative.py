"""Repeated linearisation (Bodwin and Chung, arXiv:1912.09843): the Gaussian approximation at the heaviest minimum."""

from dataclasses import replace

import numpy as np

from bayesfit.arrays import Array
from bayesfit.errors import InputError
from bayesfit.execution.executor import Executor
from bayesfit.inference.minimise.descent import descend, values_at
from bayesfit.inference.minimise.landscape import Limits
from bayesfit.inference.minimise.search import find_solutions, unlimited
from bayesfit.inference.minimise.solutions import Solutions
from bayesfit.inference.weighted import Ordered
from bayesfit.methods.shared.gaussian_result import gaussian_result, require_memory
from bayesfit.methods.shared.parabola import Parabola
from bayesfit.model.problem import Problem
from bayesfit.model.python_term import refuse_python_terms
from bayesfit.result.gaussian import TruncatedGaussian
from bayesfit.result.result import Result
from bayesfit.result.verdict import SEVERAL_SOLUTIONS, SOLUTION_BEYOND, UNCONSTRAINED, Check
from bayesfit.verdict.search import beyond_limits, solutions_check

_RIVALS = 0.002  # the most of the posterior that other solutions may hold: it moves a 95% bound by 1% of the width
_NO_SLOPE = 1e-4  # a column that moves the residuals this little across the whole prior is rounding at an extremum
_BENT = 0.1  # the most by which sqrt(delta chi2) at a 95% bound may differ from the Gaussian's, as a share
_SHIFT = 0.012  # the most by which a distribution function may differ from the Gaussian's
_MOVE = 0.016  # and the most by which a 95% bound may, in widths: what weights cannot see must fit in the rest of 2%
_REWEIGHTED = 16_000  # samples
_Z95 = 1.96


def fit(problem: Problem, seed: int, executor: Executor) -> Result:
    refuse_python_terms(problem.python_terms, "fit.method = 'iterative'", "it solves the datasets' least squares")
    require_memory(problem)
    # Even if they are to be ignored, limits may mark where an expression is defined.
    limited = not (problem.settings.ignore_limits and problem.variable_names == problem.parameters.free)
    limits = problem.prior.box if limited else unlimited(problem)
    solutions = find_solutions(problem, np.random.default_rng([seed, 1]), limits=limits)
    parabola = _linearised(problem, descend(problem, solutions.points[:1], limits=limits, tolerance=1e-12).points[0])
    result = gaussian_result(problem, seed, parabola)
    points = np.vstack([parabola.point, solutions.points[1:]])
    own = {"minima": points, "values": values_at(problem, points), "shares": solutions.shares}
    own["best_point"] = parabola.point
    arrays = result.arrays | {f"iterative/{key}": array for key, array in own.items()}
    verdict = result.verdict.with_checks(
        solutions_check(solutions),
        _convergence(problem, solutions, parabola, limits),
        _minima(solutions),
        _linearity(result, parabola),
        *_shape_checks(result, parabola),
    )
    verdict = verdict.with_mark(SEVERAL_SOLUTIONS, _differing(result, solutions))
    if limited:
        verdict = verdict.with_mark(SOLUTION_BEYOND, beyond_limits(problem, solutions))
    return replace(result, verdict=verdict, arrays=arrays)


def _linearised(problem: Problem, point: Array) -> Parabola:
    [table], [residual] = problem.jacobian(point), problem.residuals(point)
    if not np.isfinite(table).all():
        raise InputError("chi2 has no derivative at the best fit. Use the nested method.")
    if not problem.is_quadratic:
        table = np.where(np.linalg.norm(table, axis=0) * problem.prior.width > _NO_SLOPE, table, 0.0)
    rows = problem, point, table, residual, problem.likelihood.signs
    # Where chi2 bends down there is no Gaussian, and the check of linearity fails the stand-in.
    return Parabola.of(*rows) or Parabola.of_positive_rows(*rows)


def _convergence(problem: Problem, solutions: Solutions, parabola: Parabola, limits: Limits) -> Check:
    if not solutions.converged[0]:
        return Check("convergence", False, "the best fit has not settled. Use the nested method.")
    on_limit = (parabola.point <= limits[0]) | (parabola.point >= limits[1])
    if problem.settings.ignore_limits and on_limit[parabola.svd.determines(np.eye(len(on_limit)))].any():
        text = "the best fit lies on a limit, which an expression may need. Set fit.ignore_limits = false."
        return Check("convergence", False, text)
    return Check("convergence", True, "the best fit has converged.")


def _minima(solutions: Solutions) -> Check:
    count, rest = len(solutions.shares), solutions.shares[1:].sum()
    if count == 1:
        return Check("minima", True, "every start led to the same minimum.")
    finding = f"of {count} minima, all but the heaviest hold about {rest:.1%} of the posterior"
    return Check.of(
        "minima", rest <= _RIVALS, finding, "The bounds describe the heaviest alone: use the nested method."
    )


def _differing(result: Result, solutions: Solutions) -> list[str]:
    """The names that lie outside their bounds in another solution that matters."""
    shares = solutions.shares[1:]
    if shares.sum() <= _RIVALS:
        return []
    rivals = result.problem.parameters.values(solutions.points[1:][shares >= min(_RIVALS, shares.max())])
    names = []
    for name, marginal in result.distribution.marginals.items():
        if name in result.problem.parameters.nuisances:
            continue
        low, high = marginal.central(0.999)
        values = rivals[:, result.names.index(name)]
        if UNCONSTRAINED not in result.verdict.marks.get(name, []) and ((values < low) | (values > high)).any():
            names.append(name)
    return names


def _linearity(result: Result, parabola: Parabola) -> Check:
    """Compare the rise of chi2 with the parabola's, at a typical point on each 95% bound."""
    problem, best = result.problem, parabola.point[None]
    points, owners = _on_bounds(result, parabola)
    rises = values_at(problem, points) - values_at(problem, best)
    expected = parabola.rise(points) - parabola.rise(best)
    errors = np.abs(_signed_root(rises) - _signed_root(expected)) / _Z95
    if errors.max() <= _BENT:
        return Check("linearity", True, f"the Gaussian gives sqrt(delta chi2) at the bounds to {errors.max():.0%}.")
    worst = problem.free[owners[errors.argmax()]]
    return Check("linearity", False, f"chi2 is far from a parabola, most of all in {worst}. Use the nested method.")


def _shape_checks(result: Result, parabola: Parabola) -> tuple[Check, ...]:
    """Reweight the samples to the true chi2. This sees a skew, and a width that changes along a valley."""
    if result.samples is None:
        return ()
    problem, points = result.problem, result.distribution.points[:_REWEIGHTED]
    excess = values_at(problem, points) - parabola.rise(points)
    if np.isinf(excess).all():
        return (Check("shape", False, "the Gaussian lies where the likelihood is zero. Use the nested method."),)
    weights = np.exp((excess.min() - excess) / 2)
    changes = weights / weights.sum() - 1 / len(points)
    names = result.distribution.names
    ordered = Ordered(problem.parameters.values(points, names))
    shifts = np.abs(np.cumsum(changes[ordered.order], axis=1)).max(axis=1)
    before, after = ordered.bounds().values, ordered.bounds(weights).values
    moves = np.abs(after - before).max(axis=0) / np.maximum(np.ptp(before, axis=0), np.finfo(float).tiny)
    allowed = _MOVE / 2 if isinstance(result.distribution, TruncatedGaussian) else _MOVE  # it has a sampling error too
    shifts *= np.ptp(before, axis=0) > 0  # a constant has no order
    finding = (
        f"reweighting to the true chi2 moves a distribution function by {shifts.max():.3f} at most, "
        f"and a bound by {moves.max():.1%} of its width ({names[moves.argmax()]})"
    )
    return (Check.of("shape", shifts.max() <= _SHIFT and moves.max() <= allowed, finding, "Use the nested method."),)


def _signed_root(values: Array) -> Array:
    return np.sign(values) * np.sqrt(np.abs(values))


def _on_bounds(result: Result, parabola: Parabola) -> tuple[Array, Array]:
    """Points on both bounds of each free parameter, with the others at their means there, and whose each is."""
    size, svd = len(parabola.point), parabola.svd
    if isinstance(result.distribution, TruncatedGaussian):
        samples = result.distribution.points
        order, count = np.argsort(samples, axis=0), len(samples) // 100
        near_bounds = np.hstack([order[2 * count : 3 * count], order[-3 * count : -2 * count]])
        return samples[near_bounds].mean(axis=0), np.tile(np.arange(size), 2)
    bounded = np.flatnonzero(svd.determines(np.eye(size)))
    rows = svd.factor[bounded]
    steps = _Z95 * (rows / np.linalg.norm(rows, axis=1, keepdims=True)) @ svd.factor.T
    # A flat direction has no bound, so go one prior's width along it.
    in_widths = np.abs(svd.flat / result.problem.prior.width)
    steps = np.vstack([steps, svd.flat / in_widths.max(axis=1, keepdims=True)])
    owners = np.r_[bounded, in_widths.argmax(axis=1)]
    return parabola.point + np.vstack([steps, -steps]), np.tile(owners, 2)
