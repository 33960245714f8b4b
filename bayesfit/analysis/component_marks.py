"""The marks that a fit's bounds along the principal components take from its coefficients."""

import numpy as np

from bayesfit.analysis.pca import PCA
from bayesfit.result.result import Result
from bayesfit.result.samples import Samples
from bayesfit.result.verdict import CUT_BY_PRIOR, UNCONSTRAINED, rests_on_prior

_LEANING = 0.05  # the share of a component's variance from which a coefficient passes its marks on


def component_marks(result: Result, pca: PCA) -> list[str]:
    """A sampled bound is the prior's where it leans on coefficients whose bounds are. Most have no mark."""
    if not isinstance(result.distribution, Samples):
        return [""] * len(pca.names)
    samples = result.distribution.points[:, : len(pca.names)]
    covariance = np.atleast_2d(np.cov(samples, rowvar=False))
    shared = pca.components @ covariance  # of each component with each coefficient
    variances = (shared * pca.components).sum(axis=1)
    leans = shared**2 > _LEANING * np.outer(variances, covariance.diagonal())
    loose = np.isin(pca.names, result.verdict.marked(UNCONSTRAINED))
    on_prior = np.array([rests_on_prior(result.verdict.marks.get(name, ())) for name in pca.names])
    marks = []
    for weights, flat, leaning in zip(pca.components, pca.flat, leans, strict=True):
        if flat and not weights[~loose].any():
            marks.append(UNCONSTRAINED)
        else:
            marks.append(CUT_BY_PRIOR if (leaning & on_prior).any() else "")
    return marks
