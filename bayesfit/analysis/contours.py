"""The regions that hold a given share of two coefficients' joint distribution."""

from collections.abc import Sequence

import numpy as np

from bayesfit.analysis.contours_kde import Limits, Paths, sample_regions
from bayesfit.arrays import Array
from bayesfit.errors import InputError, suggest
from bayesfit.result.marginal import SampleMarginal
from bayesfit.result.result import Result

_THIN = 1e-7  # a distribution this much narrower than it is long is a line


def contours(result: Result, x: str, y: str, levels: Sequence[float] = (0.68, 0.95)) -> dict[float, Paths]:
    """For each level, closed paths of shape (n, 2) around the smallest region that holds that much of the mass.

    Paths run anticlockwise, and clockwise around holes. Where one coefficient fixes the other, they have no area.
    """
    known = list(result.problem.parameters.coefficients)
    for name in (x, y):
        if name not in known:
            raise InputError(f"there is no coefficient {name!r}. {suggest(name, known)}")
    if not levels or not all(0 < level < 1 for level in levels):
        raise InputError(f"the levels are {list(levels)}, but must lie between 0 and 1, such as 0.68 and 0.95.")
    if known.index(x) > known.index(y):  # so that both orders give the very same region
        return {level: [p[::-1, ::-1] for p in paths] for level, paths in contours(result, y, x, levels).items()}
    if result.samples is None:
        raise InputError(f"this {result.method} fit has no joint distribution, and so no contours.")
    return dict(zip(levels, _from_samples(result, x, y, levels), strict=True))


def _from_samples(result: Result, x: str, y: str, levels: Sequence[float]) -> list[Paths]:
    u, v = _column(result, x), _column(result, y)
    parameters = result.problem.parameters
    parents = {parent for name in (x, y) for parent in _parents(result, name)}
    if len(parents) == 1:
        return _curves(_column(result, parents.pop()), u, v, levels)
    if not parents or _on_a_line(u, v):
        return _curves(u if np.ptp(u) else v, u, v, levels)
    low, high = np.array([(values.min(), values.max()) for values in (u, v)]).T  # all that is known of derived ones
    for axis, name in enumerate((x, y)):
        if name in parameters.free and result.method != "linear":
            index = parameters.free.index(name)
            low[axis], high[axis] = parameters.prior.low[index], parameters.prior.high[index]
    limits: Limits = low, high
    return sample_regions(u, v, levels, limits)


def _column(result: Result, name: str) -> Array:
    assert result.samples is not None
    if name in (fixed := result.problem.parameters.fixed):
        return np.full(len(result.samples), fixed[name])
    return np.ascontiguousarray(result.samples[:, result.names.index(name)])


def _parents(result: Result, name: str) -> set[str]:
    """The free parameters that a coefficient depends on."""
    parameters = result.problem.parameters
    if name in parameters.expressions:
        return set().union(*(_parents(result, used) for used in parameters.expressions[name].names))
    return {name} - parameters.fixed.keys()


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
