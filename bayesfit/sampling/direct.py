"""Samples of a posterior that has one solution, from the walk alone."""

import numpy as np

from bayesfit.arrays import Array
from bayesfit.model.problem import Problem
from bayesfit.numerics.minimise import descend
from bayesfit.numerics.solutions import Solutions, weighed
from bayesfit.result.verdict import Check
from bayesfit.sampling.chains import precision_check, run_chains
from bayesfit.sampling.pilot import settle, walker_count
from bayesfit.sampling.walk.walk import Walk


def sample_posterior(problem: Problem, starts: Array, seed: int) -> tuple[Array, tuple[Check, ...]]:
    """Shuffled points of the free parameters, and their checks. The `starts` should roughly cover the posterior."""
    rng = np.random.default_rng([seed, 0])
    starts = np.clip(rng.choice(starts, walker_count(problem)), *problem.prior.box)
    solution = weighed(problem, descend(problem, starts[:1]), problem.prior.box)
    walk = Walk(problem, [], [], rng)
    cloud, sweeps = settle(walk, starts, Solutions(tuple(solution), 1, True))
    walk.jumps = []
    points = np.concatenate(cloud)
    chains = run_chains(walk, points, np.zeros(len(points)), problem.settings.samples, sweeps, lambda _: None)["chains"]
    return rng.permutation(chains.reshape(-1, chains.shape[2])), (precision_check(problem, chains),)
