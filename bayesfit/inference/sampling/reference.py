"""The reference: a mixture of Gaussians that covers the posterior, with a component on each separate solution."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse.csgraph import connected_components

from bayesfit.arrays import Array
from bayesfit.inference.minimise.search import WALL, may_matter
from bayesfit.inference.minimise.solutions import Solution, Solutions
from bayesfit.inference.mixture import Gaussian, Mixture

_LOW_WALL = 2.0  # in chi2: a walker would cross it, but not if the reference falls off steeply on the far side
_NOTICEABLE = np.log(1e-3)  # a share of the posterior: with less, a solution behind a low wall hardly moves a bound
_DRAWN_OUT = 3.0  # in ln: a component that is this much larger than chance allows no longer shows its solution
_OVERLAP = 0.03  # components that share more of the smaller one's walkers become one: they are one body
_EVEN = 0.15  # the part of the weight that is spread evenly, so that each solution gets its turn
_TRUST = (0.2, 3, 100)  # what Laplace's approximation may count for, in walkers for each dimension: from poor to exact
_NO_TRUST = 1e-20  # not zero, so that even walkers that all lie in one plane give a Gaussian
_PLENTY = 20  # points for each dimension, which fix every width to a quarter
_WIDENING = 1.15  # of the reference over the posterior, whose tails the runs would otherwise have to climb into


def separate(solutions: Solutions) -> list[Solution]:
    """Those that may matter, or that hold walkers, if a wall sets them apart. The heaviest is first."""
    weighty = set(may_matter(solutions.found))
    candidates = [solution for solution in solutions.found if solution in weighty or solution.given]
    noticeable = np.logaddexp.reduce([solution.log_mass for solution in candidates]) + _NOTICEABLE

    def walled_off(solution: Solution) -> bool:
        # In a curved valley, a low wall is only the straight line leaving the floor.
        peak = solution.log_mass > noticeable and not solution.in_valley
        return solution.wall > (_LOW_WALL if peak else WALL)

    return list(filter(walled_off, candidates)) or candidates[:1]


def laplace_mixture(solutions: Sequence[Solution]) -> Mixture:
    log_masses = np.array([solution.log_mass for solution in solutions])
    return Mixture.of([solution.shape for solution in solutions], _evened(np.exp(log_masses - log_masses.max())))


def fitted_mixtures(cloud: Array, solutions: Sequence[Solution]) -> tuple[Mixture, Mixture]:
    """For posterior points of shape (sweeps, walkers, d): a mixture that fits them, and a wider one as the reference.

    A solution that has few walkers, or none, keeps its Laplace approximation.
    """
    points, half = cloud.reshape(-1, cloud.shape[2]), np.tile(np.arange(cloud.shape[1]) % 2 == 0, len(cloud))
    shapes = [solution.shape for solution in solutions]
    fitted, mixture = _fitted_from(points, half, shapes, laplace_mixture(solutions))
    # A solution may stand on a wide plateau, whose walkers draw its component out. Then each needs its own.
    covering = mixture.log_volumes[mixture.nearest(np.array([shape.centre for shape in shapes]))]
    most = _DRAWN_OUT + points.shape[1] / 2
    if spikes := [shape for shape, volume in zip(shapes, covering, strict=True) if volume > shape.log_volume + most]:
        fitted, mixture = _fitted_from(points, half, fitted + spikes, Mixture.of(fitted + spikes))
    wider = [Gaussian(component.centre, _WIDENING * component.factor) for component in fitted]
    return mixture, Mixture.of(wider, mixture.weights)


def _fitted_from(
    points: Array, half: Array, guesses: list[Gaussian], mixture: Mixture
) -> tuple[list[Gaussian], Mixture]:
    """Components that start as the `guesses`, of which `mixture` is made. Also their mixture."""
    parts = mixture.log_parts(points)
    for attempt in range(3 if len(guesses) > 1 else 1):
        group = _joined(parts) if attempt else np.arange(len(guesses))
        owner = group[parts.argmax(axis=0)]
        guesses = [guesses[first] for first in np.unique(group, return_index=True)[1]]
        fitted = [_fitted(points[owner == n], half[owner == n], guess) for n, guess in enumerate(guesses)]
        mixture = Mixture.of(fitted, _evened(np.bincount(owner, minlength=len(fitted))))
        parts = mixture.log_parts(points)
    return fitted, mixture


def _evened(masses: Array) -> Array:
    return (1 - _EVEN) * masses / masses.sum() + _EVEN / len(masses)


def _joined(log_parts: Array) -> Array:
    """A label for each component, which is the same for those that overlap."""
    shares = np.exp(log_parts - np.logaddexp.reduce(log_parts, axis=0))
    sizes = shares.sum(axis=1) + 1
    return connected_components(shares @ shares.T > _OVERLAP * np.minimum.outer(sizes, sizes))[1]


def _fitted(points: Array, half: Array, guess: Gaussian) -> Gaussian:
    """Between the `guess` and the points' own Gaussian: where one `half` of the walkers best predicts the other."""
    if half.all() or not half.any():
        return guess

    def misfit(trust: float) -> float:
        blend = _blend(points[half], guess, trust)
        return blend.log_volume + blend.chi2(points[~half]).mean() / 2

    # Laplace's approximation cannot see a thin slab between two walls, so plenty of walkers may do without it.
    plenty = min(half.sum(), (~half).sum()) > _PLENTY * points.shape[1]
    return _blend(points, guess, min((*_TRUST, _NO_TRUST) if plenty else _TRUST, key=misfit))


def _blend(points: Array, guess: Gaussian, trust: float) -> Gaussian:
    worth = trust * points.shape[1]
    centre = (points.sum(axis=0) + worth * guess.centre) / (len(points) + worth)
    spanning = np.vstack([points - centre, np.sqrt(worth) * guess.factor.T])
    return Gaussian.spanned_by(centre, spanning / np.sqrt(len(points) + worth))
