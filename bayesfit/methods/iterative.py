"""Repeated linearisation (Bodwin and Chung, arXiv:1912.09843): the Gaussian approximation at the best minimum."""

import numpy as np

from bayesfit.arrays import Array
from bayesfit.execution.executor import Executor
from bayesfit.methods.demands import refuse_external
from bayesfit.methods.linear import gaussian_result, with_priors
from bayesfit.model.problem import Problem
from bayesfit.numerics.minima import distinct_minima, scattered, unlimited
from bayesfit.numerics.minimise import Limits, Minima
from bayesfit.numerics.svd import Decomposition
from bayesfit.result.result import Result
from bayesfit.result.verdict import SEVERAL_SOLUTIONS, UNCONSTRAINED, Check, Verdict

_STARTS = 32
_ITERATIONS = 50
_RIVAL = 6.0  # a minimum this little above the best may hold 5% of the posterior
_NO_SLOPE = 1e-4  # a column that moves the residuals this little across the whole prior is rounding at an extremum
_BENT = 0.25  # the most by which sqrt(delta chi2) at a 95% bound may differ from the Gaussian's, as a share


def fit(problem: Problem, seed: int, executor: Executor) -> Result:
    refuse_external(problem, "it solves the datasets' least squares")
    # As in the linear fit, limits play no part, unless they mark where an expression is defined.
    limits = unlimited(problem) if problem.is_polynomial else problem.prior.box
    origin = np.zeros((1, len(problem.free)))
    if problem.is_linear:
        minima = Minima(origin, np.zeros(1), np.ones(1, dtype=bool))
    else:
        rng = np.random.default_rng([seed, 1])
        starts = np.vstack([origin, scattered(problem, problem.settings.starts or _STARTS, rng)])
        minima = distinct_minima(problem, starts, rng, limits)
    best, svd, table = _iterate(problem, minima.points[0], limits)
    minima.points[0], minima.values[0] = best, _value(problem, best[None])[0]
    result = gaussian_result(problem, "iterative", seed, best, svd, table)
    result.arrays |= {"iterative/minima": minima.points, "iterative/values": minima.values}
    if not problem.is_linear:
        result.verdict = _judged(result, minima, svd, limits)
    return result


def _value(problem: Problem, points: Array) -> Array:
    with np.errstate(invalid="ignore", over="ignore"):
        return np.nan_to_num(problem.chi2(points) + problem.prior.chi2(points), nan=np.inf)


def _iterate(problem: Problem, point: Array, limits: Limits) -> tuple[Array, Decomposition, Array]:
    """Linearise, solve by SVD and step, halving until chi2 falls. Returns the last point, its SVD and its table."""
    for left in reversed(range(_ITERATIONS)):
        [table] = problem.jacobian(point)
        if not problem.is_linear:
            table = np.where(np.linalg.norm(table, axis=0) * problem.prior.width > _NO_SLOPE, table, 0.0)
        svd, residual = with_priors(problem, table, problem.residuals(point)[0], point)
        trials = np.clip(point + 0.5 ** np.arange(30)[:, None] * svd.solve(-residual), *limits)
        values = _value(problem, np.vstack([point, trials]))
        lower = values[1:] < values[0]
        if not left or not lower.any() or np.linalg.norm(residual @ svd.u) < 1e-9:
            break
        point = trials[lower.argmax()]
    return point, svd, table


def _judged(result: Result, minima: Minima, svd: Decomposition, limits: Limits) -> Verdict:
    problem, own, best = result.problem, result.group("iterative"), minima.points[0]
    marks, sigma = dict(result.verdict.marks), own["sigma"]
    rivals = minima.points[1:][minima.values[1:] < minima.values[0] + _RIVAL]
    moved = (np.abs(problem.parameters.values(np.vstack([best, rivals])) - own["best_fit"]) > 2 * sigma).any(axis=0)
    for name in np.array(result.names)[moved].tolist():
        marks[name] = marks.get(name, []) + [SEVERAL_SOLUTIONS] * (UNCONSTRAINED not in marks.get(name, []))
    inside = bool(((limits[0] < best) & (best < limits[1]))[np.isfinite(sigma[: len(best)])].all())
    checks = (
        Check("convergence", True, "the best minimum has converged.")
        if minima.converged[0] and inside
        else Check("convergence", False, "the best fit has not settled, or lies on a limit. Use the nested method."),
        Check("minima", not len(rivals), _minima_text(minima, len(rivals))),
        _linearity(problem, best, svd, sigma[: len(best)]),
    )
    return Verdict(result.verdict.checks + checks, marks)


def _minima_text(minima: Minima, rivals: int) -> str:
    if len(minima.values) == 1:
        return "every start led to the same minimum."
    text = f"of {len(minima.values)} minima, the second lies {minima.values[1] - minima.values[0]:.3g} higher in chi2."
    return text + " The bounds describe the best alone: use the nested method." * bool(rivals)


def _linearity(problem: Problem, best: Array, svd: Decomposition, sigma: Array) -> Check:
    """Compare chi2 with the Gaussian where it puts each 95% bound, and one prior's width along each flat direction."""
    bounded = np.flatnonzero(np.isfinite(sigma))
    steps = 1.96 * (svd.factor[bounded] / sigma[bounded, None]) @ svd.factor.T
    flat = svd.flat / np.abs(svd.flat / problem.prior.width).max(axis=1, keepdims=True)
    least, both = _value(problem, best[None]), np.vstack([steps, flat])
    rises = np.sqrt(np.abs([_value(problem, best + sign * both) - least for sign in (1, -1)]))
    errors = np.abs(rises / 1.96 - (np.arange(len(both)) < len(steps))).max(axis=0)
    if errors.max() <= _BENT:
        return Check("linearity", True, f"the Gaussian gives sqrt(delta chi2) at the bounds to {errors.max():.0%}.")
    worst = problem.free[np.r_[bounded, np.abs(flat / problem.prior.width).argmax(axis=1)][errors.argmax()]]
    return Check("linearity", False, f"chi2 is far from a parabola, most of all in {worst}. Use the nested method.")
