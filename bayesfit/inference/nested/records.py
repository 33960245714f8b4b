"""What a run records beside its points: the second estimate of ln Z, and how the search for solutions went."""

import numpy as np

from bayesfit.arrays import Array, Arrays
from bayesfit.inference.minimise.beyond import rivals_beyond
from bayesfit.inference.minimise.descent import descend, values_at
from bayesfit.inference.minimise.search import WALL, find_solutions, highest_between
from bayesfit.inference.minimise.solutions import Solution, Solutions
from bayesfit.inference.mixture import Gaussian, Mixture
from bayesfit.inference.nested.bridge import bridge_evidence
from bayesfit.inference.nested.evidence import integrate
from bayesfit.inference.sampling.reference import separate
from bayesfit.model.problem import Problem

_NOTICEABLE = np.log(0.003)  # of the posterior: a smaller solution may go without samples by chance
_NEAREST = 16  # samples to try, as the very nearest may lie behind a bend


def cross_checks(
    problem: Problem, run: Arrays, reference: Mixture, solutions: Solutions, rng: np.random.Generator
) -> Arrays:
    """For a run that has its `chains`."""
    bridge = bridge_evidence(problem, reference, run["chains"], run["chains_chi2"], rng)
    log_z = integrate(run["log_likelihood"], run["log_likelihood_birth"]).log_z
    return {
        "bridge": bridge,
        "unvisited": _unvisited(problem, solutions, np.concatenate(run["chains"][:, ::2]), log_z),
        "search": np.array([solutions.complete, solutions.starts, len(solutions.found)]),
        "best_point": solutions.points[solutions.best],
        "best_value": solutions.values[solutions.best],
    }


def checked_afterwards(problem: Problem, runs: list[Arrays]) -> list[Arrays]:
    """Runs from a file of format 1, with the cross-checks that it lacks. Their reference was one Gaussian."""
    rng = np.random.default_rng(int(runs[0]["seed"]))
    solutions = find_solutions(problem, rng)
    beyond, checked = rivals_beyond(problem, solutions), []
    for run in runs:
        reference = Mixture.of([Gaussian(run["reference"][0], run["reference"][1:])])
        checked.append(run | cross_checks(problem, run, reference, solutions, rng) | {"beyond": beyond})
    return checked


def _unvisited(problem: Problem, solutions: Solutions, samples: Array, log_z: float) -> Array:
    """The share of the posterior in solutions that have no samples."""
    missed, log_sampled = -np.inf, log_z - problem.prior.log_normalisation.sum()
    for solution in separate(solutions):
        if solution.log_mass > log_sampled + _NOTICEABLE and not _visited(problem, solution, samples):
            missed = np.logaddexp(missed, solution.log_mass)
    return np.exp(missed - np.logaddexp(missed, log_sampled))


def _visited(problem: Problem, solution: Solution, samples: Array) -> bool:
    """Whether one of the nearest samples leads to it with no wall between: straight, or first down a curved valley."""

    def open_from(points: Array) -> bool:
        return (highest_between(problem, solution.point, points) - values_at(problem, points)).min() < WALL

    nearest, size = samples[np.argsort(solution.shape.chi2(samples))[:_NEAREST]], samples.shape[1]
    # From a plateau the way down is open, but a sample of the solution itself lies about `size` above it.
    if values_at(problem, nearest).min() > solution.value + 2 * size + WALL:
        return False
    return open_from(nearest) or open_from(descend(problem, nearest).points)
