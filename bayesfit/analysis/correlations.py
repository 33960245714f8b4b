"""Correlations between coefficients."""

from dataclasses import dataclass

import numpy as np

from bayesfit.arrays import Array
from bayesfit.result.result import Result


@dataclass(frozen=True)
class Correlations:
    """Pearson's coefficients of the free and derived names: NaN for one that is constant or has no finite variance."""

    names: tuple[str, ...]
    matrix: Array


def correlations(result: Result) -> Correlations:
    """rho_ij = V_ij / sqrt(V_ii V_jj), with V the distribution's covariance."""
    matrix = result.distribution.covariance()
    sigma = np.sqrt(np.where(matrix.diagonal() > 0, matrix.diagonal(), np.nan))
    return Correlations(tuple(result.names), np.clip(matrix / np.outer(sigma, sigma), -1, 1))
