"""Directions that lead from one solution to another, so that a slice step can reach the other."""

import numpy as np

from bayesfit.arrays import Array
from bayesfit.inference.minimise.descent import descend
from bayesfit.inference.minimise.solutions import Solution
from bayesfit.inference.mixture import Mixture
from bayesfit.model.problem import Problem

_SOLUTIONS = 6  # the heaviest, between which there are lines. The jumps serve the others.
_MOST = 12  # directions, as each costs a step in every sweep
_DIFFERENT = 3.0  # in sigmas of the heaviest part of the posterior: a smaller difference is chance


def between_solutions(problem: Problem, solutions: list[Solution], parts: Mixture) -> Array:
    """Two minima also differ by chance, along all that is nearly flat, and a line through both would miss a walker's.

    So each is found again from the heaviest, with only those parameters changed that really tell them apart.
    """
    home, others = solutions[0].point, np.array([solution.point for solution in solutions[:_SOLUTIONS]])
    if len(others) < 2:
        return others[:0]
    sigma = np.linalg.norm(parts.factors[parts.weights.argmax()], axis=1)
    starts = np.where(np.abs(others - home) > _DIFFERENT * sigma, others, home)
    ends = descend(problem, starts, tolerance=1e-3, iterations=30).points
    first, second = np.triu_indices(len(ends), 1)
    directions = ends[second] - ends[first]
    return directions[(np.abs(directions) > _DIFFERENT * sigma).any(axis=1)][:_MOST]
