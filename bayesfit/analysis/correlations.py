"""Correlations between coefficients."""

from dataclasses import dataclass

import numpy as np

from bayesfit.analysis.scope import gaussian, require_joint
from bayesfit.arrays import Array
from bayesfit.methods.linear import FLAT
from bayesfit.result.result import Result


@dataclass(frozen=True)
class Correlations:
    """Pearson's coefficients of the free and derived names: NaN for one that is constant or has no finite variance."""

    names: tuple[str, ...]
    matrix: Array


def covariance(result: Result) -> Array:
    """Of `result.names`. It is exact for a linear fit."""
    require_joint(result, "correlations")
    if (fit := gaussian(result)) is not None:
        return fit["covariance"]
    assert result.samples is not None
    known = np.where(np.isin(result.names, result.verdict.marked(FLAT)), np.nan, 1)
    return np.cov(result.samples - result.samples[0], rowvar=False) * np.outer(known, known)


def correlations(result: Result) -> Correlations:
    matrix = covariance(result)
    sigma = np.sqrt(np.where(matrix.diagonal() > 0, matrix.diagonal(), np.nan))
    return Correlations(tuple(result.names), np.clip(matrix / np.outer(sigma, sigma), -1, 1))
