"""A Gaussian within the priors' limits and inequalities: whether they cut it, and samples of what is left."""

import numpy as np
from scipy.special import ndtr

from bayesfit.arrays import Array
from bayesfit.config.schema import Coefficient
from bayesfit.inference.sampling.precision import FINE, MOST_SETS, bound_errors, is_small
from bayesfit.methods.shared.parabola import Parabola
from bayesfit.model.dataset import Dataset
from bayesfit.model.folding import folded
from bayesfit.model.inequalities import names_in
from bayesfit.model.likelihood.uncertainty import Uncertainty
from bayesfit.model.parameters import Parameters
from bayesfit.model.polynomial import Polynomial
from bayesfit.model.problem import Problem
from bayesfit.result.curves import parents
from bayesfit.result.verdict import Check

_NOTHING = 1e-4  # of the mass: losing it moves a 95% bound by under 0.002 sigma, a tenth of what sampling would
_TRIED = 100_000  # draws, of which ten stand for that much
_WORTH_REJECTING = 0.1  # the least share of the Gaussian within the limits


def cut_parameters(problem: Problem, parabola: Parabola) -> Array:
    """Whether the limits of each free parameter cut the Gaussian. They always cut a flat direction."""
    size, prior = len(problem.free), problem.prior
    if problem.settings.ignore_limits:
        return np.zeros(size, dtype=bool)
    bounded, beyond = parabola.svd.determines(np.eye(size)), np.ones(size)
    sigma = np.linalg.norm(parabola.svd.factor[bounded], axis=1)
    below, above = (prior.low - parabola.centre)[bounded], (parabola.centre - prior.high)[bounded]
    beyond[bounded] = ndtr(below / sigma) + ndtr(above / sigma)
    return (beyond.sum() > _NOTHING) & (beyond > _NOTHING / size) | _cut_by_inequalities(problem, parabola, bounded)


def _cut_by_inequalities(problem: Problem, parabola: Parabola, bounded: Array) -> Array:
    limited = problem.inequalities.limited
    if not limited.any() or not bounded[limited].all():
        return limited
    root = np.linalg.qr(parabola.svd.factor[limited].T, mode="r")
    points = parabola.centre[limited] + np.random.default_rng(0).standard_normal((_TRIED, len(root))) @ root
    return limited & (np.isnan(problem.inequalities.wall(points)).mean() > _NOTHING)


def within_prior(problem: Problem, points: Array) -> Array:
    within_limits = ((points >= problem.prior.low) & (points <= problem.prior.high)).all(axis=1)
    return within_limits & problem.inequalities.allow(points)


def exact_names(problem: Problem, parabola: Parabola, cut: Array) -> Array:
    """Whether each name is still Gaussian: it is linear, and no chain of data links it to a parameter that is cut."""
    unit_columns = parabola.root / parabola.svd.scale
    linked = np.abs(unit_columns.T @ unit_columns) > 1e-12
    reached = cut
    for _ in cut:
        reached = reached | linked[reached].any(axis=0)
    curved = np.isin(problem.parameters.names, problem.parameters.nonlinear)
    return ~curved & ~parents(problem.parameters)[:, reached].any(axis=1)


def truncated_samples(problem: Problem, parabola: Parabola, seed: int) -> tuple[Array, Array, tuple[Check, ...]]:
    """Points of the free parameters, the best point within the limits, and the checks of the sampling.

    The points are independent if much of the Gaussian lies within the limits. Otherwise the walk draws them.
    """
    from bayesfit.inference.minimise.descent import descend  # slow to import

    as_problem = _as_problem(problem, parabola)
    points = None if len(parabola.svd.flat) else _by_rejection(problem, parabola, np.random.default_rng(seed))
    points, checks = walked_samples(as_problem, seed) if points is None else (points, ())
    # Inequalities may leave several regions, and the centre need not be nearest to the best of them.
    starts = np.array([np.clip(parabola.centre, *problem.prior.box), points[parabola.rise(points[:1000]).argmin()]])
    minima = descend(as_problem, starts[: 2 if problem.inequalities else 1], tolerance=1e-12)
    return points, minima.points[minima.values.argmin()], checks


def walked_samples(problem: Problem, seed: int) -> tuple[Array, tuple[Check, ...]]:
    """Where chi2 is a quadratic. Inequalities may leave separate regions, which only a nested fit can weigh."""
    from bayesfit.inference.sampling.direct import sample_posterior  # slow to import

    if not problem.inequalities:
        return sample_posterior(problem, seed)
    from bayesfit.methods.shared.independent_runs import runs_alone  # slower still

    result = runs_alone(problem, seed)
    return result.distribution.points, result.verdict.checks


def _as_problem(problem: Problem, parabola: Parabola) -> Problem:
    """The problem whose chi2 is the parabola, with flat priors between the same limits, and the same inequalities."""
    rows = np.vstack([parabola.root, np.zeros(len(problem.free))])  # there may be no other row
    low, high = problem.prior.box
    prediction = Polynomial.from_terms({(name,): column for name, column in zip(problem.free, rows.T, strict=True)})
    errors = Uncertainty("unit", "statistical", sigmas=np.ones(len(rows)))
    dataset = Dataset("parabola", rows @ parabola.centre, uncertainties=(errors,), prediction=prediction)
    coefficients = {name: Coefficient(min=low[index], max=high[index]) for index, name in enumerate(problem.free)}
    # Only what the inequalities need: another expression may be undefined where the parabola reaches.
    needed = problem.parameters.needed_for(set().union(*map(names_in, problem.parameters.require)))
    others = {name: own for name, own in needed.items() if not own.free}
    parameters = Parameters(coefficients | others, problem.parameters.require)
    return Problem(folded([dataset], parameters), parameters, settings=problem.settings)


def _by_rejection(problem: Problem, parabola: Parabola, rng: np.random.Generator) -> Array | None:
    """`None` if too few of the Gaussian's points are within the limits."""

    def inside(count: int) -> Array:
        points = parabola.draw(count, rng)
        return points[within_prior(problem, points)]

    count, kept = problem.settings.samples, [inside(1000)]
    if len(kept[0]) < 1000 * _WORTH_REJECTING:
        return None

    def first(wanted: int) -> Array:
        while sum(map(len, kept)) < wanted:
            kept.append(inside(count))
        return np.vstack(kept)[:wanted]

    if not is_small(problem):
        return first(count)
    errors, _ = bound_errors(first(count)[:, None])  # each draw is a walker of its own
    return first(count * int(np.clip(np.ceil(count * (errors.max() / FINE) ** 2), 1, MOST_SETS)))
