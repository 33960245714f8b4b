"""The regions that hold a given share of two coefficients' joint distribution."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import chdtri

from bayesfit.analysis.contours_kde import Limits, Paths, sample_regions
from bayesfit.analysis.scope import NoMeaning, checked_level, gaussian
from bayesfit.arrays import Array
from bayesfit.errors import InputError, suggest
from bayesfit.result.marginal import SampleMarginal
from bayesfit.result.result import Result

_THIN = 1e-7  # a distribution this much narrower than it is long is a line
_PAIR_POINTS = 6000  # evenly spread, so worth many more random ones
_CIRCLE = np.array([(np.cos(angle), np.sin(angle)) for angle in np.arange(129) % 128 * np.pi / 64])


def contours(result: Result, x: str, y: str, levels: Sequence[float] = (0.68, 0.95)) -> dict[float, Paths]:
    """For each level, closed paths of shape (n, 2) around the smallest region that holds that much of the mass.

    Paths run anticlockwise, and clockwise around holes. Where one coefficient fixes the other, they have no area.
    """
    known = list(result.problem.parameters.coefficients)
    for name in (x, y):
        if name not in known:
            raise InputError(f"there is no coefficient {name!r}. {suggest(name, known)}")
    if not (levels := [checked_level(level) for level in levels]):
        raise InputError("there are no levels. Give at least one, such as 0.95.")
    if known.index(x) > known.index(y):  # so that both orders give the very same region
        return {level: [p[::-1, ::-1] for p in paths] for level, paths in contours(result, y, x, levels).items()}
    curved = {x, y} & set(result.problem.parameters.nonlinear) and result.samples is not None
    if gaussian(result) is not None and not curved:
        regions = _ellipses(result, x, y, levels)
    elif result.samples is not None:
        regions = _from_samples(result, x, y, levels)
    elif result.method == "pairwise":
        regions = _from_samples(replace(result, samples=_pair_samples(result, x, y)), x, y, levels)
    else:
        raise NoMeaning(f"{result.method} fits have no contours. Make a pairwise or a nested fit for them.")
    return dict(zip(levels, regions, strict=True))


def _ellipses(result: Result, x: str, y: str, levels: Sequence[float]) -> list[Paths]:
    fit, parameters = result.group(result.method), result.problem.parameters
    for name in set(result.names) & {x, y}:
        if np.isinf(fit["sigma"][result.names.index(name)]):
            raise NoMeaning(f"{name} has a part in a flat direction, so no contour closes around it.")
        if name in parameters.nonlinear:
            raise NoMeaning(f"{name} is not linear in the fit's parameters, and the fit has no samples to follow it.")
    best = fit["best_fit"][None, : len(parameters.free)]
    [centre], factor = parameters.values(best, [x, y]), parameters.gradients(best, [x, y])[0] @ fit["factor"]
    sigma = np.linalg.norm(factor, axis=1)
    axes, lengths, _ = np.linalg.svd(np.pad(factor / np.where(sigma > 0, sigma, 1)[:, None], ((0, 0), (0, 2))), False)
    axes[:, 1] *= np.linalg.det(axes)  # anticlockwise
    # Where one coefficient fixes the other, there is one degree of freedom.
    freedom = 2 if lengths[1] > _THIN * lengths[0] else 1
    shape = (_CIRCLE * lengths) @ axes.T * sigma
    return [[centre + np.sqrt(chdtri(freedom, 1 - level)) * shape] for level in levels]


def _pair_samples(result: Result, x: str, y: str) -> Array:
    """Points of the pairwise fit that moves `x` and `y`, with a column for every name."""
    from bayesfit.methods.pairwise import pair_samples

    free, moved = result.problem.free, result.problem.parameters.ancestors([x, y])
    if len(pair := [name for name in free if name in moved]) != 2:
        raise NoMeaning(f"{x} and {y} follow from {len(pair)} free coefficients, and pairwise fits vary two.")
    points = np.zeros((_PAIR_POINTS, len(free)))
    points[:, [free.index(name) for name in pair]] = pair_samples(result.problem, pair[0], pair[1], _PAIR_POINTS)
    return result.problem.parameters.values(points)


def _from_samples(result: Result, x: str, y: str, levels: Sequence[float]) -> list[Paths]:
    u, v = _column(result, x), _column(result, y)
    parameters = result.problem.parameters
    parents = result.problem.parameters.ancestors([x, y])
    if len(parents) == 1:
        return _curves(_column(result, parents.pop()), u, v, levels)
    if not parents or _on_a_line(u, v):
        return _curves(u if np.ptp(u) else v, u, v, levels)
    low, high = np.array([(values.min(), values.max()) for values in (u, v)]).T  # all that is known of derived ones
    for axis, name in enumerate((x, y)):
        if name in parameters.free and gaussian(result) is None:
            index = parameters.free.index(name)
            low[axis], high[axis] = parameters.prior.low[index], parameters.prior.high[index]
    limits: Limits = low, high
    return sample_regions(u, v, levels, limits)


def _column(result: Result, name: str) -> Array:
    assert result.samples is not None
    if name in (fixed := result.problem.parameters.fixed):
        return np.full(len(result.samples), fixed[name])
    return np.ascontiguousarray(result.samples[:, result.names.index(name)])


def _on_a_line(u: Array, v: Array) -> bool:
    u, v = u[:1000] - u[0], v[:1000] - v[0]
    return bool((u @ v) ** 2 >= (1 - _THIN**2) * (u @ u) * (v @ v))


def _curves(along: Array, u: Array, v: Array, levels: Sequence[float]) -> list[Paths]:
    """The stretches of a curve that the intervals of one coefficient, `along`, map to."""
    order, marginal = np.argsort(along), SampleMarginal(along)

    def stretch(low: float, high: float) -> Array:
        steps = np.linspace(low, high, 50)
        path = np.column_stack([np.interp(steps, along[order], values[order]) for values in (u, v)])
        return np.vstack([path, path[-2::-1]])

    return [[stretch(low, high) for low, high, _ in marginal.highest_density(level)] for level in levels]
