"""The covariance of several observations side by side."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from bayesfit import limits
from bayesfit.arrays import Array
from bayesfit.errors import InputError
from bayesfit.model.likelihood.observation import Observation
from bayesfit.model.likelihood.uncertainty import Uncertainty, covariance_of
from bayesfit.model.likelihood.whitening import Whitening

_SKEW = 1e-4  # in units of the errors: a smaller difference between the two triangles is rounding


def joint_covariance(observations: Sequence[Observation]) -> Any:
    """Dense or sparse. Shared systematics correlate the observations."""
    if len(observations) == 1:
        return _symmetric(observations[0], observations[0].uncertainties)
    size = sum(len(each.values) for each in observations)
    shifts: dict[str, Array] = defaultdict(lambda: np.zeros(size))
    blocks, start = [], 0
    for each in observations:
        for part in each.uncertainties:
            if part.shared:
                shifts[part.name][start : start + len(each.values)] = part.sources()[0]
        blocks.append(sparse.coo_array(_symmetric(each, [part for part in each.uncertainties if not part.shared])))
        start += len(each.values)
    covariance = sparse.csr_array(sparse.block_diag(blocks))
    if shifts:
        shared = sparse.csr_array(np.array(list(shifts.values())))
        limits.fits_in_memory(4 * float(np.diff(shared.indptr).max()) ** 2, "The covariance")
        covariance = sparse.csr_array(covariance + shared.T @ shared)
    covariance.eliminate_zeros()
    return covariance


def joint_whitening(observations: Sequence[Observation], describe: Callable[[int], str]) -> Whitening:
    size = sum(len(each.values) for each in observations)
    directions, start = [], 0
    for each in observations:
        if each.unmeasured is not None:
            directions.append(np.pad(each.unmeasured, (start, size - start - len(each.values))))
        start += len(each.values)
    return Whitening.of(joint_covariance(observations), describe, directions)


def _symmetric(observation: Observation, parts: Sequence[Uncertainty]) -> Any:
    covariance = covariance_of(parts, len(observation.values))
    errors, skew = np.sqrt(np.abs(covariance.diagonal())), covariance - covariance.T
    rows, columns = skew.nonzero()
    if not len(rows):
        return covariance
    excess = np.abs(skew[rows, columns]) - _SKEW * errors[rows] * errors[columns]
    if excess.max() > 0:
        i, j = rows[excess.argmax()], columns[excess.argmax()]
        raise InputError(
            f"the covariance of dataset {observation.name!r} is not symmetric: the bins {observation.labels[i]} and "
            f"{observation.labels[j]} have {covariance[i, j]:g} and {covariance[j, i]:g}. Give the whole matrix."
        )
    return covariance - skew / 2
