"""A second estimate of the evidence, by bridge sampling (Meng and Wong, Statistica Sinica 6, 831).

It compares the chains' samples with fresh draws from the reference, and uses nothing of the nested run.
"""

import numpy as np
from scipy.special import expit

from bayesfit.arrays import Array
from bayesfit.inference.mixture import Mixture
from bayesfit.inference.walk.targets import Constrained, chi2_within
from bayesfit.model.problem import Problem

_RECORDS = 16  # of each walker: closer ones are correlated, and add little
_MOST_WALKERS = 512  # which already give ln Z more precisely than the runs do


def bridge_evidence(
    problem: Problem, reference: Mixture, chains: Array, chi2: Array, rng: np.random.Generator
) -> Array:
    """ln Z and its error, from chains of shape (walkers, records, d) and their chi2."""
    target, chosen = Constrained(problem.prior, reference), np.s_[:_MOST_WALKERS, :: chi2.shape[1] // _RECORDS]
    points, chi2 = chains[chosen].reshape(-1, chains.shape[2]), chi2[chosen]
    of_samples = target.log_likelihood(points, chi2.ravel()).reshape(chi2.shape)
    draws = reference.draw(len(points), rng)
    of_draws = target.log_likelihood(draws, chi2_within(problem, draws))
    return np.array(_balance(of_samples, of_draws))


def _balance(of_samples: Array, of_draws: Array) -> tuple[float, float]:
    """With w = L x prior / reference, the sum of Z / (Z + w) over samples equals that of w / (Z + w) over draws."""
    low, high = of_samples.min() - 500, of_samples.max() + 1
    for _ in range(40):
        log_z = (low + high) / 2
        samples, draws = expit(log_z - of_samples), expit(of_draws - log_z)
        low, high = (log_z, high) if samples.sum() < draws.sum() else (low, log_z)
    # Whole walkers are independent, where their records are not.
    variance = sum(part.var() / len(part) / (part.mean() ** 2 + 1e-300) for part in (samples.mean(axis=1), draws))
    # Where the two sets do not meet, ln Z is only known to lie in the gap between them.
    return float(log_z), float(np.sqrt(variance) + max(0, -np.log(samples.sum() + 1e-300)))
