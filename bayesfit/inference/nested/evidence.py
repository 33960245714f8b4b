"""Weights and evidence from birth and death contours (Higson et al., arXiv:1704.03459)."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayesfit.arrays import Array, Arrays

_LEFT_OUT = 0.005  # in ln Z: for solutions that are too small for the search to insist on
_LIKELY = 2.5  # sigmas between the two estimates: only one good fit in eighty has more, and gets a wider error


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


def run_evidences(runs: Sequence[Arrays]) -> tuple[list[Evidence], Evidence]:
    """Each run's, and that of all. Runs that share a pilot merge by birth contours, and pilots by their precision."""
    families = defaultdict(list)
    for index, run in enumerate(runs):
        families[run["reference"].tobytes()].append(index)
    owner = np.repeat(np.arange(len(runs)), [len(run["points"]) for run in runs])
    logl, birth = (np.concatenate([run[key] for run in runs]) for key in ("log_likelihood", "log_likelihood_birth"))

    def of(members: list[int]) -> Evidence:
        mine = np.isin(owner, members)
        return integrate(logl[mine], birth[mine])

    own, parts = [of([index]) for index in range(len(runs))], [of(family) for family in families.values()]
    precision = np.array([part.error**-2 for part in parts])
    shares, log_weights = precision / precision.sum(), np.empty(len(owner))
    for family, part, share in zip(families.values(), parts, shares, strict=True):
        log_weights[np.isin(owner, family)] = part.log_weights + np.log(share)
    log_z = float(shares @ [part.log_z for part in parts])
    # The formula assumes perfect mixing. If the runs scatter more than it allows, believe the runs.
    scatter = np.std([(e.log_z - log_z) / e.error for e in own], ddof=1) if len(runs) > 1 else 1.0
    return own, Evidence(log_z, float(max(1.0, scatter) / np.sqrt(precision.sum())), log_weights)


def bridged(of_runs: Array) -> tuple[float, float]:
    """ln Z by bridge sampling and its error, from a row of those two for each run."""
    log_z, errors = of_runs.T
    return float(np.average(log_z, weights=errors**-2)), float((errors**-2).sum() ** -0.5)


@dataclass(frozen=True)
class Comparison:
    """The runs' ln Z beside that of bridge sampling."""

    nested: Evidence
    bridge: float
    bridge_error: float

    @classmethod
    def of(cls, nested: Evidence, runs: Sequence[Arrays]) -> "Comparison":
        return cls(nested, *bridged(np.array([run["bridge"] for run in runs])))

    @property
    def sigmas(self) -> float:
        return abs(self.nested.log_z - self.bridge) / math.hypot(self.nested.error, self.bridge_error, _LEFT_OUT)

    @property
    def stated_error(self) -> float:
        """The runs' error, widened where the two estimates are further apart than it makes likely."""
        return math.hypot(self.nested.error, _LEFT_OUT) * max(1, self.sigmas / _LIKELY)
