"""Monte Carlo replicas: the best fits to data that are moved by their errors.

Each residual, in units of sigma, gets a unit Gaussian noise, and so does each Gaussian prior. The best fits equal the
posterior for linear models only (Costantini, Madigan, Mantani and Moore, arXiv:2404.10056).
So the verdict compares them with it.
"""

from functools import partial

import numpy as np

from bayesfit import limits
from bayesfit.arrays import Array, Arrays
from bayesfit.compiled.evaluator import evaluator_of
from bayesfit.errors import InputError
from bayesfit.execution.executor import Executor, in_chunks
from bayesfit.inference.minimise.descent import descend
from bayesfit.inference.minimise.search import find_solutions
from bayesfit.inference.minimise.solutions import Solutions
from bayesfit.inference.minimise.starts import scattered
from bayesfit.methods import registry
from bayesfit.methods.shared.parabola import determined, with_priors
from bayesfit.model.problem import Problem
from bayesfit.model.python_term import refuse_python_terms
from bayesfit.result.result import Result
from bayesfit.result.verdict import CUT_BY_PRIOR, FLAT, UNCONSTRAINED, Check, Verdict
from bayesfit.verdict.prior_marks import sample_marks
from bayesfit.verdict.search import solutions_check

_CHUNK = 128
_STARTS = 4
_KNOWN = 32  # of the real data's minima, to start from
_NUDGE = 0.05  # in sigmas: on an extremum of the prediction, rounding would choose the side
_TOLERANCE = 1e-4
_BETTER = 0.1  # in chi2: another minimum, not the same one more precisely
_MOST_FAILED = 0.01
_MOST_MISSED = 0.05
_FEWEST = 200
_ENDS = (0.025, 0.16, 0.84, 0.975)
_FURTHEST = 0.09  # of a width: a tenth, less twice the error of the posterior's own bounds


def fit(problem: Problem, seed: int, executor: Executor) -> Result:
    refuse_python_terms(problem.python_terms, "fit.method = 'replicas'", "there are no data in them to fluctuate")
    count = problem.settings.replicas
    limits.fits_in_memory(4 * count * len(problem.parameters.names), "The replicas")
    search = problem.with_settings(problem.settings.model_copy(update={"starts": None}))
    solutions = find_solutions(search, np.random.default_rng([seed, 0]))
    own = in_chunks(executor, "replicas", partial(_fit_replicas, problem, solutions, seed), count, _CHUNK)
    if own["converged"].sum() < 2:
        raise InputError(f"only {own['converged'].sum()} of {count} replicas converged. Use the nested method.")
    points = own["points"][own["converged"]]
    samples, loose = problem.parameters.values(points), _undetermined(problem, solutions, seed)
    marks = _marks(problem, samples, loose)
    compared = _posterior_check(problem, seed, executor, samples, marks)
    verdict = Verdict((solutions_check(solutions), *_checks(problem, own, loose), compared), marks)
    own["best_point"] = solutions.points[solutions.best]
    arrays = {f"replicas/{key}": value for key, value in own.items()} | {"chi2": problem.chi2(points)}
    return Result(problem, "replicas", seed, verdict, samples, arrays=arrays)


def _fit_replicas(problem: Problem, solutions: Solutions, seed: int, indices: Array) -> Arrays:
    prior, evaluator, count = problem.prior, evaluator_of(problem), len(indices)
    tries = problem.settings.starts or (1 if problem.is_quadratic else _STARTS)
    rng = np.random.default_rng([seed, 1, int(indices[0])])
    noise = evaluator.noise(count, rng)
    means = prior.mean + np.where(prior.gaussian, prior.sigma, 0) * rng.standard_normal((count, len(prior.mean)))

    # The real data's minima that suit each replica best, and at least one start from anywhere.
    known = [solutions.found[index] for index in np.argsort(solutions.values)[:_KNOWN]]
    suits = np.array([evaluator.chi2(np.tile(solution.point, (count, 1)), noise) for solution in known])
    starts = scattered(problem, count * tries, rng).reshape(count, tries, -1)
    ranking = suits.argsort(axis=0)
    for attempt in range(max(1, 3 * tries // 4)):
        for replica, choice in enumerate(ranking[attempt % len(known)]):
            starts[replica, attempt] = known[choice].shape.place(_NUDGE * rng.standard_normal(len(prior.mean)))

    owner = np.repeat(np.arange(count), tries)
    found = descend(problem, np.concatenate(starts), data=noise.select(owner), means=means[owner], tolerance=_TOLERANCE)
    values, settled = found.values.reshape(count, tries), found.converged.reshape(count, tries)
    # Among equally good minima, such as +-c, the order of the starts must not decide.
    jitter = 10 * _TOLERANCE * rng.random(values.shape)
    best = np.arange(count) * tries + (values + np.where(settled, jitter, _BETTER)).argmin(axis=1)
    return {"points": found.points[best], "converged": found.converged[best], "start_values": values}


def _undetermined(problem: Problem, solutions: Solutions, seed: int) -> list[str]:
    """The names that can move at a general point with no change of chi2, so that a best fit stays near its start."""
    known = np.zeros(len(problem.parameters.names), dtype=bool)
    points = problem.prior.draw(200, np.random.default_rng([seed, 3]))
    points = np.vstack([problem.walls.entered(points, *problem.prior.box), solutions.points[:1]])
    chi2 = np.where(problem.inequalities.allow(points), problem.chi2(points), np.inf)
    # The best fit is no general point, and serves only if no other has a likelihood.
    for point in points[[index for index in np.argsort(chi2[:-1])[:3] if np.isfinite(chi2[index])] or [-1]]:
        [table], [residual] = problem.jacobian(point), problem.residuals(point)
        svd, _ = with_priors(problem, np.nan_to_num(table, posinf=0, neginf=0), residual, point)
        known |= determined(problem, svd, problem.parameters.gradients(point[None])[0])
    return [name for name, found in zip(problem.parameters.names, known, strict=True) if not found]


def _marks(problem: Problem, samples: Array, loose: list[str]) -> dict[str, list[str]]:
    marks, (low, high) = sample_marks(problem.parameters, samples), problem.prior.box
    points = samples[:, : len(problem.free)]
    for name, below, above in zip(problem.free, (points <= low).mean(0), (points >= high).mean(0), strict=True):
        if min(below, above) > 0.025:  # the 95% interval is the whole prior
            marks[name] = [UNCONSTRAINED]
        elif max(below, above) > 0.003 and not {CUT_BY_PRIOR, UNCONSTRAINED} & set(marks.get(name, ())):
            marks[name] = [CUT_BY_PRIOR, *marks.get(name, ())]
    return marks | {name: [UNCONSTRAINED, FLAT] for name in loose}


def _checks(problem: Problem, own: Arrays, loose: list[str]) -> list[Check]:
    count, kept, values = len(own["converged"]), int(own["converged"].sum()), own["start_values"]
    failed = f"{count - kept} of {count} replicas failed to converge, and are left out"
    # A Gaussian's 2.5% quantile has a standard error of 2.67 sigma / sqrt(n), and its interval is 3.92 sigma wide.
    precision = f"{kept} replicas fix the 95% bounds to about {0.68 / np.sqrt(kept):.1%} of their widths"
    checks = [
        Check.of("convergence", count - kept <= _MOST_FAILED * count, failed, "Use the nested method."),
        Check.of("precision", kept >= _FEWEST, precision, "Raise fit.replicas."),
    ]
    if loose:
        text = f"the best fits of {', '.join(loose)} are not unique, so their spread means nothing. Use nested."
        checks.append(Check("flat directions", False, text))
    if problem.is_quadratic and (problem.objective.signs > 0).all():
        return checks

    if values.shape[1] > 1:
        missed = float(np.mean(values[:, -1] < values[:, :-1].min(axis=1) - _BETTER))
        text = f"the last of {values.shape[1]} starts found a lower minimum for {missed:.1%} of the replicas"
        checks.append(Check.of("starts", missed <= _MOST_MISSED, text, "Raise fit.starts."))
    if piled := [name for name in _piled(problem, own["points"][own["converged"]]) if name not in loose]:
        text = f"many replicas share one value of {', '.join(piled)}, so the bounds mislead. Use the nested method."
        checks.append(Check("pile-up", False, text))
    return checks


def _posterior_check(
    problem: Problem, seed: int, executor: Executor, samples: Array, marks: dict[str, list[str]]
) -> Check:
    """How far the replicas' 68% and 95% bounds are from the posterior's, in widths of its 95% intervals."""
    settings = problem.settings.for_method("linear" if problem.is_quadratic else "nested")
    posterior = registry.fit(problem.with_settings(settings), seed, executor)
    # Whether the model describes the data is a check of its own.
    if failed := [check for check in posterior.verdict.checks if not check.passed and check.name != "goodness"]:
        return Check("posterior", False, f"the posterior that would confirm them is in doubt: {failed[0].text}")
    names, distances = posterior.distribution.names, []
    for name in names:
        ends = posterior.distribution.marginals[name].quantile(_ENDS)
        own = np.quantile(samples[:, posterior.names.index(name)], _ENDS)
        # Where neither gives a bound there is nothing to compare.
        bounded = UNCONSTRAINED not in {*marks.get(name, ())} & {*posterior.verdict.marks.get(name, ())}
        distances.append(np.abs(own - ends).max() / np.ptp(ends) if bounded and np.ptp(ends) else 0.0)
    finding = (
        f"their bounds are up to {max(distances):.0%} of a width from the posterior's ({names[np.argmax(distances)]})"
    )
    return Check.of("posterior", max(distances) <= _FURTHEST, finding, "Use the nested method.")


def _piled(problem: Problem, points: Array) -> list[str]:
    """The parameters in which a twentieth of the replicas lie far closer together than the data could tell apart."""
    if len(points) < _FEWEST:
        return []
    quantiles = np.quantile(points, np.linspace(0, 1, 101), axis=0)
    slopes = np.nan_to_num(problem.jacobian(points[:40]), posinf=0, neginf=0)
    precision = np.sqrt((slopes**2).sum(axis=1).mean(axis=0) + problem.prior.sigma**-2)
    closest = (quantiles[5:] - quantiles[:-5]).min(axis=0) * precision  # 0.125 or more for a Gaussian
    return [name for name, spread in zip(problem.free, closest, strict=True) if spread < 0.01]
