"""What a run records beside its points: the second estimate of ln Z, and how the search for solutions went."""

import numpy as np

from bayesfit.arrays import Array, Arrays
from bayesfit.model.problem import Problem
from bayesfit.numerics.beyond import rivals_beyond
from bayesfit.numerics.gaussian import Gaussian, Mixture
from bayesfit.numerics.minimise import values_at
from bayesfit.numerics.search import WALL, find_solutions, highest_between
from bayesfit.numerics.solutions import Solutions
from bayesfit.sampling.nested.bridge import bridge_evidence
from bayesfit.sampling.reference import separate

_NOTICEABLE = np.log(0.003)  # of the posterior
_NEAREST = 16


def cross_checks(
    problem: Problem, run: Arrays, reference: Mixture, solutions: Solutions, rng: np.random.Generator
) -> Arrays:
    """For a run that has its `chains`."""
    bridge = bridge_evidence(problem, reference, run["chains"], run["chains_chi2"], rng)
    return {
        "bridge": bridge,
        "unvisited": _unvisited(problem, solutions, np.vstack(run["chains"][:, ::2]), bridge[0]),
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
    """The share of the posterior in solutions that a wall separates from even the nearest samples."""
    missed, log_sampled = -np.inf, log_z - problem.prior.log_normalisation.sum()
    for solution in separate(solutions):
        if solution.log_mass > log_sampled + _NOTICEABLE:
            nearest = samples[np.argsort(solution.shape.chi2(samples))[:_NEAREST]]
            walls = highest_between(problem, solution.point, nearest) - values_at(problem, nearest)
            if walls.min() > WALL:
                missed = np.logaddexp(missed, solution.log_mass)
    return np.exp(missed - np.logaddexp(missed, log_sampled))
