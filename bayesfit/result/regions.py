"""Contours of two coefficients: from samples, or as a Gaussian's ellipses."""

from collections.abc import Sequence

import numpy as np
from scipy.special import chdtri

from bayesfit.arrays import Array
from bayesfit.model.parameters import Parameters
from bayesfit.result.marginal import SampleMarginal

_THIN = 1e-7  # a distribution this much narrower than it is long is a line
_ANGLES = np.arange(129) % 128 * np.pi / 64  # the last is the first, which closes the path
_CIRCLE = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])


def ellipses(centre: Array, factor: Array, levels: Sequence[float]) -> list[list[Array]]:
    """Of the Gaussian with covariance `factor @ factor.T`. In its own units the radius^2 is -2 ln(1 - level)."""
    sigma = np.linalg.norm(factor, axis=1)
    unit_rows = factor / np.where(sigma > 0, sigma, 1)[:, None]
    axes, lengths, _ = np.linalg.svd(np.pad(unit_rows, ((0, 0), (0, 2))), full_matrices=False)
    axes[:, 1] *= np.linalg.det(axes)  # anticlockwise
    # Where one coefficient fixes the other, there is one degree of freedom.
    freedom = 2 if lengths[1] > _THIN * lengths[0] else 1
    shape = (_CIRCLE * lengths) @ axes.T * sigma
    return [[centre + np.sqrt(chdtri(freedom, 1 - level)) * shape] for level in levels]


def sampled_contours(
    parameters: Parameters, samples: Array, x: str, y: str, levels: Sequence[float], within_limits: bool = True
) -> list[list[Array]]:
    """`samples` has a column for each of the parameters' names."""
    from bayesfit.result.plane_density import sample_regions  # slow to import, and most commands draw no contour

    def column(name: str) -> Array:
        if name not in parameters.names:  # it is fixed, or a helper
            return parameters.values(samples[:, : len(parameters.free)], [name])[:, 0]
        return np.ascontiguousarray(samples[:, parameters.names.index(name)])

    u, v = column(x), column(y)
    parents = parameters.ancestors([x, y])
    if len(parents) == 1:
        return _stretches(column(parents.pop()), u, v, levels)
    if not parents or _on_a_line(u, v):
        return _stretches(u if np.ptp(u) else v, u, v, levels)
    # The samples' range is all that is known of a derived coefficient's limits.
    low, high = np.array([u.min(), v.min()]), np.array([u.max(), v.max()])
    for axis, name in enumerate((x, y)):
        if within_limits and name in parameters.free:
            index = parameters.free.index(name)
            low[axis], high[axis] = parameters.prior.low[index], parameters.prior.high[index]
    return sample_regions(u, v, levels, (low, high))


def _on_a_line(u: Array, v: Array) -> bool:
    u, v = u[:1000] - u[0], v[:1000] - v[0]
    return bool((u @ v) ** 2 >= (1 - _THIN**2) * (u @ u) * (v @ v))


def _stretches(along: Array, u: Array, v: Array, levels: Sequence[float]) -> list[list[Array]]:
    """The stretches of a curve that the intervals of one coefficient, `along`, map to."""
    order, marginal = np.argsort(along), SampleMarginal(along)

    def stretch(low: float, high: float) -> Array:
        steps = np.linspace(low, high, 50)
        path = np.column_stack([np.interp(steps, along[order], values[order]) for values in (u, v)])
        return np.vstack([path, path[-2::-1]])

    return [[stretch(low, high) for low, high, _ in marginal.highest_density(level)] for level in levels]
