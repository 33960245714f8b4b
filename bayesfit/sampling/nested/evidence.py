"""Weights and evidence from birth and death contours (Higson et al., arXiv:1704.03459)."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayesfit.arrays import Array, Arrays
from bayesfit.model.prior import Prior
from bayesfit.sampling.walk.gaussian import Gaussian
from bayesfit.sampling.walk.targets import Constrained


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


def run_evidences(prior: Prior, runs: Sequence[Arrays]) -> tuple[list[Evidence], Evidence]:
    """Each run's, and that of all. Runs that share a pilot merge by birth contours, and pilots by their precision."""
    families, heights = defaultdict(list), []
    for index, run in enumerate(runs):
        families[run["reference"].tobytes()].append(index)
        target = Constrained(prior, Gaussian(run["reference"][0], run["reference"][1:]))
        heights.append(target.log_likelihood(run["chains"], run["chains_chi2"]))
    owner = np.repeat(np.arange(len(runs)), [len(run["points"]) for run in runs])
    logl, birth = (np.concatenate([run[key] for run in runs]) for key in ("log_likelihood", "log_likelihood_birth"))

    def of(members: list[int]) -> Evidence:
        mine = np.isin(owner, members)
        reached = np.vstack([heights[index] for index in members]) <= logl[mine].max()
        return _completed(integrate(logl[mine], birth[mine]), reached)

    own, parts = [of([index]) for index in range(len(runs))], [of(family) for family in families.values()]
    precision = np.array([part.error**-2 for part in parts])
    shares, log_weights = precision / precision.sum(), np.empty(len(owner))
    for family, part, share in zip(families.values(), parts, shares, strict=True):
        log_weights[np.isin(owner, family)] = part.log_weights + np.log(share)
    log_z = float(shares @ [part.log_z for part in parts])
    # The formula assumes perfect mixing. If the runs scatter more than it allows, believe the runs.
    scatter = np.std([(e.log_z - log_z) / e.error for e in own], ddof=1) if len(runs) > 1 else 1.0
    return own, Evidence(log_z, float(max(1.0, scatter) / np.sqrt(precision.sum())), log_weights)


def _completed(evidence: Evidence, reached: Array) -> Evidence:
    """Add the posterior mass above the highest contour, from which (walker, record) of the chains were below it.

    Nested sampling stops without seeing a solution that is far narrower and higher than another. The chains jump to it.
    """
    share = max(reached.mean(), 1 / reached.size)
    error = max(reached.mean(axis=1).std() / np.sqrt(len(reached)), 1 / reached.size) / share
    return replace(evidence, log_z=evidence.log_z - np.log(share), error=float(np.hypot(evidence.error, error)))
