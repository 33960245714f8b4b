"""The pilot: anneal from the prior to learn where the posterior lies, and how to move in it.

Nothing that it learns need be exact. The runs correct for the reference, and any directions give a valid walk.
"""

import math
from dataclasses import dataclass

import numpy as np

from bayesfit.arrays import Array
from bayesfit.execution.executor import Report
from bayesfit.execution.journal import Journal
from bayesfit.model.problem import Problem
from bayesfit.sampling.nested.solutions import find_solutions
from bayesfit.sampling.walk.directions import one_sweep, principal_axes, varied_sweeps
from bayesfit.sampling.walk.gaussian import Gaussian
from bayesfit.sampling.walk.jumps import Jumps
from bayesfit.sampling.walk.lanes import LANES
from bayesfit.sampling.walk.steps import Stepper, Steps
from bayesfit.sampling.walk.targets import Tempered
from bayesfit.sampling.walk.walk import Walk, memory, resample

_SURVIVING = 0.3  # the effective share of walkers that each cooling step keeps
_REFRESH = 3  # cooling steps between new directions
_STARTS = 32
_WIDENING = 1.15  # of the reference over the posterior
_COVER = 3.5  # in sigmas of the reference: no walker is further out along any axis
_FORGOTTEN = 0.1  # the rms correlation at which walkers have left their starts
_SLOWEST = 0.5  # and the most that any one coefficient may keep
_MOST_SWEEPS = 100
_ENOUGH = 0.6  # of the sweeps to forget: measured, the evidence gains nothing from more


@dataclass(frozen=True)
class Pilot:
    """What all runs of a fit share. `sweeps` is how many each new live point takes."""

    stepper: Stepper
    schedule: list[Steps]
    jumps: Jumps
    reference: Gaussian
    sweeps: int


def run_pilot(problem: Problem, rng: np.random.Generator, journal: Journal, report: Report, threads: int) -> Pilot:
    stepper, size = Stepper(problem, threads), len(problem.free)
    count = LANES * -(-max(6 * size, min(1024, 16_000 // size)) // LANES)
    points = problem.prior.draw(count, rng)
    walk = Walk(stepper, stepper.along(one_sweep(points, problem.beyond_quartic, rng)), Jumps(), rng, journal)
    points, chi2, visited = _anneal(walk, points, report)
    half = -(-(problem.settings.starts or _STARTS) // 2)
    outlying = points[np.argsort(-_reference(points).chi2(points))[:half]]
    starts = np.vstack([rng.choice(visited, half), outlying])
    walk.jumps = find_solutions(problem, starts, stepper.chi2, journal)
    walk.schedule = stepper.along(varied_sweeps(points, problem.beyond_quartic, rng))
    cloud, chi2, _ = _until_forgotten(walk, points, chi2)  # the walkers settle
    walk.schedule = stepper.along(varied_sweeps(cloud, problem.beyond_quartic, rng))
    cloud, chi2, forgetting = _until_forgotten(walk, cloud[-count:], chi2)
    stepper.threads = 1
    report(1.0)
    return Pilot(stepper, walk.schedule, walk.jumps, _reference(cloud), math.ceil(_ENOUGH * forgetting))


def _anneal(walk: Walk, points: Array, report: Report) -> tuple[Array, Array, Array]:
    """Cool to the posterior. Also returns walkers from all temperatures, as starts to look for solutions."""
    problem, count = walk.stepper.problem, len(points)
    chi2, beta, first, visited = walk.stepper.chi2(points), 0.0, 0.0, [points[:_STARTS]]
    while beta < 1:
        step = _cooling_step(chi2, 1 - beta)
        beta, first = min(beta + step, 1.0), first or step
        if len(visited) % _REFRESH == 0:
            walk.schedule = walk.stepper.along(one_sweep(points, problem.beyond_quartic, walk.rng))
        chosen = resample(np.exp(-0.5 * step * (chi2 - chi2.min())), count, walk.rng)
        points, chi2 = walk(points[chosen], chi2[chosen], Tempered(problem.prior, beta), 1)
        visited.append(points[:_STARTS])
        report(0.8 * (1 - np.log(beta) / np.log(first / 2)))
    return points, chi2, np.vstack(visited)


def _cooling_step(chi2: Array, most: float) -> float:
    excess = chi2[np.isfinite(chi2)] - chi2.min()
    step = most
    while True:
        weights = np.exp(-0.5 * step * excess)
        if weights.sum() ** 2 >= _SURVIVING * len(excess) * (weights**2).sum():
            return step
        step *= 0.85


def _until_forgotten(walk: Walk, points: Array, chi2: Array) -> tuple[Array, Array, int]:
    """Sweep the posterior until the walkers forget their starts. Returns all places, the last chi2, the count."""
    start = points
    cloud: list[Array] = []
    while len(cloud) < _MOST_SWEEPS:
        points, chi2 = walk(points, chi2, Tempered(walk.stepper.problem.prior), 1)
        cloud.append(points)
        kept = memory(start, points)
        typical = np.mean(kept**2, axis=1).max() - 1 / len(points)  # less what noise adds
        if len(cloud) > 1 and typical < _FORGOTTEN**2 and kept.max() < _SLOWEST:
            break
    return np.vstack(cloud), chi2, len(cloud)


def _reference(cloud: Array) -> Gaussian:
    """Wider than the posterior, and stretched to reach a small, far solution."""
    centre, axes = cloud.mean(axis=0), principal_axes(cloud)
    furthest = np.abs(np.linalg.solve(axes.T, (cloud - centre).T)).max(axis=1)
    return Gaussian.spanned_by(centre, np.maximum(_WIDENING, furthest / _COVER)[:, None] * axes)
