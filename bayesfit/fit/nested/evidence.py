"""Weights and evidence from birth and death contours (Higson et al., arXiv:1704.03459)."""

from dataclasses import dataclass

import numpy as np

from bayesfit.arrays import Array


@dataclass(frozen=True)
class Evidence:
    """ln Z with its 1-sigma error, and the points' log weights, whose exponentials sum to one."""

    log_z: float
    error: float
    log_weights: Array


def integrate(log_likelihood: Array, birth: Array) -> Evidence:
    """For one run, or for several with one likelihood, joined in any order."""
    order = np.argsort(log_likelihood, kind="stable")
    logl = log_likelihood[order]
    live = np.searchsorted(np.sort(birth), logl) - np.arange(len(logl))
    log_volume = -np.cumsum(1 / live)
    log_mass = logl + log_volume + np.log(np.expm1(1 / live))
    log_z = np.logaddexp.reduce(log_mass)
    weights = np.exp(log_mass - log_z)
    # Each shrinkage has an error of 1 / live in ln X, and moves ln Z by this much of it.
    leverage = 1 - np.cumsum(weights) - np.exp(logl + log_volume - log_z)
    return Evidence(float(log_z), float(np.linalg.norm(leverage / live)), (log_mass - log_z)[np.argsort(order)])
