"""The pilot: learn where the posterior lies, and how to move in it.

Nothing that it learns need be exact. The runs correct for the reference, and any directions give a valid walk.
"""

import itertools
import math
from dataclasses import dataclass, replace

import numpy as np

from bayesfit.arrays import Array
from bayesfit.compiled.lanes import LANES
from bayesfit.errors import ZeroLikelihood
from bayesfit.execution.executor import Report
from bayesfit.execution.journal import Journal
from bayesfit.inference.minimise.search import find_solutions, may_matter
from bayesfit.inference.minimise.solutions import Solutions
from bayesfit.inference.mixture import Mixture
from bayesfit.inference.sampling.reference import fitted_mixtures, laplace_mixture, separate
from bayesfit.inference.walk.directions import one_sweep, varied_sweeps
from bayesfit.inference.walk.metropolis import Jump
from bayesfit.inference.walk.short_table import quick_chi2_for
from bayesfit.inference.walk.solution_directions import between_solutions
from bayesfit.inference.walk.steps import Pass
from bayesfit.inference.walk.targets import Tempered
from bayesfit.inference.walk.walk import CHEAP, Walk, memory, resample
from bayesfit.model.problem import Problem

_SURVIVING = 0.3  # the effective share of walkers that each cooling step keeps: less leaves few distinct ones
_NEW_DIRECTIONS, _NEW_TABLE = 4, 8  # after so many cooling steps: each costs more than a step, and ages slowly
_STARTS = 32  # for the search, from the walkers, so that wherever they have settled is a known solution
_HOPELESS = np.log(1e-8)  # a share of the posterior that no sample would ever come from
_ANCHORS = 8  # solutions to jump between, if fewer are separate: jumps also carry walkers along a valley
_FORGOTTEN = 0.1  # the rms correlation at which walkers have left their starts: a few hundred can measure no less
_SLOWEST = 0.5  # and the most that any one coefficient may keep, since in a large fit the rms hides it
_MOST_SWEEPS = 100  # a walk that is slower is left to fail on `mixing`, and not to run for hours
_ENOUGH = 0.6  # of the sweeps to forget: ln Z gains nothing from more, and half as many come close to failing `mixing`
_JOINED = 4  # passes between exact evaluations, which nearly halves the time of a long walk's chains
_SELDOM = 8  # passes between jumps, where they cost as much as a pass


@dataclass(frozen=True)
class Pilot:
    """What all runs of a fit share. `sweeps` is how many each new live point takes."""

    schedule: list[Pass]
    jumps: list[Jump]
    solutions: Solutions
    reference: Mixture
    sweeps: float


def run_pilot(problem: Problem, rng: np.random.Generator, journal: Journal, report: Report, threads: int) -> Pilot:
    walk = Walk(problem, [], [], rng, journal, threads)
    points = anneal(walk, report)
    solutions = find_solutions(problem, rng, points[:_STARTS])
    cloud, sweeps = settle(walk, _rescued(walk, points, solutions), solutions)
    fitted, reference = fitted_mixtures(cloud, separate(solutions))
    report(1.0)
    schedule, jumps = walk.schedule, _jumps(solutions, fitted)
    if not schedule[0].exact and sweeps >= 2 * _JOINED:
        schedule, jumps = _joined(schedule), [replace(jump, every=2) for jump in jumps]
    return Pilot(schedule, jumps, solutions, reference, sweeps)


def settle(walk: Walk, points: Array, solutions: Solutions) -> tuple[Array, float]:
    """Teach the walk its directions and jumps, while the walkers spread over the posterior.

    Returns their last places, of shape (sweeps, walkers, d), and the sweeps that a new point needs.
    """
    problem, cloud = walk.problem, points[None]
    for _ in range(2):  # the first directions come from walkers that have not yet spread
        fitted, _ = fitted_mixtures(cloud, separate(solutions))
        directions = varied_sweeps(np.concatenate(cloud), fitted, _slow(problem), walk.rng)
        quick = quick_chi2_for(problem, np.concatenate(cloud))
        between = between_solutions(problem, separate(solutions), fitted)
        between = between[~between[:, _slow(problem)].any(axis=1)]
        walk.schedule = [
            Pass(problem, np.vstack([each, between[n % 2 :: 2]]), quick) for n, each in enumerate(directions)
        ]
        walk.jumps = _jumps(solutions, fitted)
        cloud = _until_forgotten(walk, cloud[-1], fitted)
    return cloud, math.ceil(2 * _ENOUGH * len(cloud)) / 2  # in whole passes


def walker_count(problem: Problem) -> int:
    """Enough to measure a covariance, and more where they are cheap."""
    size = len(problem.prior.low)
    return LANES * math.ceil(max(4 * size, min(512, 12_000 // size)) / LANES)


def anneal(walk: Walk, report: Report) -> Array:
    """Cool from the prior to the posterior. The walkers find the wide solutions, and may pass narrow ones by."""
    problem, count = walk.problem, walker_count(walk.problem)
    points, chi2 = _from_prior(walk, count)
    beta, first = 0.0, 0.0
    for stage in itertools.count():
        step = _cooling_step(chi2, 1 - beta)
        beta, first = min(beta + step, 1.0), first or step
        if stage % _NEW_TABLE == 0:
            quick = quick_chi2_for(problem, points, beta)
        if stage % _NEW_DIRECTIONS == 0:
            directions = one_sweep(points, _slow(problem), walk.rng)
            walk.schedule = [Pass(problem, each, quick, rough=True) for each in directions]
        # The set that moves the coefficients together comes last, and is the one that no stage does without.
        passes = 2 if points.shape[1] <= CHEAP or stage % _NEW_DIRECTIONS == 0 else 1
        walk.passed = 2 - passes
        chosen = resample(np.exp(-0.5 * step * (chi2 - chi2.min())), count, walk.rng)
        points, chi2 = walk.passes(points[chosen], chi2[chosen], Tempered(problem.prior, beta), passes)
        report(0.8 * (1 - np.log(beta) / np.log(first / 2)))
        if beta == 1:
            break
        if (stage + 1) % _NEW_TABLE == 0:
            chi2 = walk.chi2(points)  # the errors of the old short table have added up
    return points


def _from_prior(walk: Walk, count: int) -> tuple[Array, Array]:
    """Draws that have a likelihood, and their chi2. If walls leave too few such draws, all are brought within."""
    problem = walk.problem
    points = draws = problem.prior.draw(count, walk.rng)
    chi2 = walk.chi2(points)
    if np.isfinite(chi2).mean() < _SURVIVING:
        points = problem.walls.entered(draws, *problem.prior.box)
        chi2 = walk.chi2(points)
    defined = np.isfinite(chi2)
    if not defined.any():
        raise ZeroLikelihood(problem.nowhere_defined())
    if not np.ptp(points[defined], axis=0).all():
        points[defined] = _off_limits(walk, points[defined], draws[defined])
        chi2 = walk.chi2(points)
    chosen = np.arange(count) if defined.all() else resample(1.0 * defined, count, walk.rng)
    return points[chosen], chi2[chosen]


def _off_limits(walk: Walk, points: Array, draws: Array) -> Array:
    """A wall close to a prior's limit sends all walkers onto that limit. Each goes back towards its draw, if it can."""
    points, waiting = points.copy(), np.arange(len(points))
    for share in 0.25 ** np.arange(1, 27):  # down to the last digit of a double
        trials = points[waiting] + share * (draws[waiting] - points[waiting])
        allowed = np.isfinite(walk.chi2(trials))
        points[waiting[allowed]], waiting = trials[allowed], waiting[~allowed]
        if not len(waiting):
            break
    return points


def _rescued(walk: Walk, points: Array, solutions: Solutions) -> Array:
    """Walkers that a false minimum has trapped would spoil all that is learnt, so they start again at the solutions.

    A walker is trapped if its likelihood, even all over the prior, would be negligible beside the heaviest solution.
    """
    prior = walk.problem.prior
    trapped = -walk.chi2(points) / 2 - prior.log_normalisation.sum() < solutions.found[0].log_mass + _HOPELESS
    if not trapped.any():
        return points
    fresh = laplace_mixture(may_matter(solutions.found)).draw(len(points), walk.rng)
    fresh = walk.problem.walls.entered(np.clip(fresh, *prior.box), *prior.box)
    return np.where((trapped & (walk.chi2(fresh) < walk.chi2(points)))[:, None], fresh, points)


def _cooling_step(chi2: Array, most: float) -> float:
    excess = chi2[np.isfinite(chi2)] - chi2.min()
    step = most
    while True:
        weights = np.exp(-0.5 * step * excess)
        if weights.sum() ** 2 >= _SURVIVING * len(excess) * (weights**2).sum():
            return step
        step *= 0.85


def _slow(problem: Problem) -> Array:
    """The parameters whose steps cost most."""
    objective = problem.objective
    return objective.python if objective.python.any() else objective.nonlinear


def _joined(schedule: list[Pass]) -> list[Pass]:
    """The exact chi2 costs more than a pass with a short table, so a long walk asks for it only after several."""
    groups = [schedule[first : first + _JOINED] for first in range(0, len(schedule), _JOINED)]
    problem, quick = schedule[0].problem, schedule[0].quick
    return [Pass(problem, np.vstack([each.directions for each in group]), quick, sets=_JOINED) for group in groups]


def _jumps(solutions: Solutions, fitted: Mixture) -> list[Jump]:
    """Laplace's approximations suit solutions that are alike, and the fitted Gaussians those that are not."""
    anchors = separate(solutions)
    others = [solution for solution in may_matter(solutions.found) if solution not in anchors]
    anchors += others[: max(0, _ANCHORS - len(anchors))]
    every = 2 if fitted.centres.shape[1] <= CHEAP else _SELDOM
    return [Jump(mixture, every) for mixture in (laplace_mixture(anchors), fitted) if len(mixture) > 1]


def _until_forgotten(walk: Walk, start: Array, parts: Mixture) -> Array:
    """Pass the posterior until the walkers forget their starts. Returns their places after each sweep."""
    points, chi2 = start, walk.chi2(start)
    cloud: list[Array] = []
    while len(cloud) < _MOST_SWEEPS:
        points, chi2 = walk(points, chi2, Tempered(walk.problem.prior), 1)
        cloud.append(points)
        kept = memory(start, points, parts)
        typical = np.mean(kept**2, axis=1).max() - 1 / len(points)  # less what noise adds
        if len(cloud) > 1 and typical < _FORGOTTEN**2 and kept.max() < _SLOWEST:
            break
    return np.array(cloud)
