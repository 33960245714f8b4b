"""Samples from the walk alone, where the posterior has one solution and no evidence is needed."""

from dataclasses import replace

import numpy as np

from bayesfit.arrays import Array
from bayesfit.compiled.evaluator import evaluator_of
from bayesfit.inference.minimise.descent import descend
from bayesfit.inference.minimise.solutions import Solutions, weighed
from bayesfit.inference.sampling.chains import run_chains
from bayesfit.inference.sampling.pilot import anneal, settle
from bayesfit.inference.sampling.precision import precision_check
from bayesfit.inference.walk.steps import Pass
from bayesfit.inference.walk.targets import Tempered
from bayesfit.inference.walk.walk import Walk
from bayesfit.model.problem import Problem
from bayesfit.result.verdict import Check


def sample_posterior(problem: Problem, seed: int) -> tuple[Array, tuple[Check, ...]]:
    """Shuffled points of the free parameters, and their checks."""
    rng = np.random.default_rng([seed, 0])
    walk = Walk(problem, [], [], rng)
    starts = anneal(walk, lambda _: None)
    solution = weighed(problem, descend(problem, starts[:1]), problem.prior.box)
    cloud, sweeps = settle(walk, starts, Solutions(tuple(solution), 1, True))
    walk.jumps = []
    points = np.concatenate(cloud)
    chains = run_chains(walk, points, np.zeros(len(points)), problem.settings.samples, sweeps, lambda _: None)["chains"]
    return rng.permutation(chains.reshape(-1, chains.shape[2])), (precision_check(problem, chains),)


def with_drawn_nuisances(problem: Problem, points: Array, sweeps: int, rng: np.random.Generator) -> Array:
    """The points, after a walk of their nuisance parameters alone."""
    axes = np.eye(len(problem.free))[problem.is_nuisance]
    walk = Walk(problem, [Pass(problem, axes, evaluator_of(problem))], [], rng)
    # The SM's values, at which a separate fit holds the other coefficients, may lie outside their priors.
    low, high = problem.prior.low, problem.prior.high
    wide = replace(problem.prior, low=np.minimum(low, points.min(axis=0)), high=np.maximum(high, points.max(axis=0)))
    return walk(points, problem.chi2(points), Tempered(wide), sweeps)[0]
