"""The distinct minima of chi2 plus the Gaussian priors, each with its shape and about the mass that it holds."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesfit.arrays import Array
from bayesfit.inference.minimise.descent import Minima, curvatures, values_at
from bayesfit.inference.minimise.landscape import Limits
from bayesfit.inference.mixture import Gaussian
from bayesfit.model.problem import Problem

_STEEP = 4.0  # a rise of chi2 over one sigma that shows the parabola to be too wide
_NARROWINGS = 4  # one is exact for a quartic, but a wall takes several
_WALLED = 100.0  # the rise that walls on both sides count as: they are then sought at a third of the distance


@dataclass(frozen=True, eq=False)
class Solution:
    """`shape` is Laplace's approximation, narrowed where chi2 rises faster than its parabola.

    `log_mass` is ln of the integral of exp(-value / 2) that the shape gives. It is too low in a curved valley, which
    straight axes leave early. `log_ceiling`, from the parabola alone, is then too high.
    `wall` is the least rise of chi2 on the way to a lower solution that was known when it was found.
    It is `given` if a start of the caller's led to it, and is then kept however little mass it holds.
    """

    shape: Gaussian
    value: float
    converged: bool
    log_mass: float
    log_ceiling: float
    wall: float = 0.0
    given: bool = False

    @property
    def point(self) -> Array:
        return self.shape.centre

    @property
    def in_valley(self) -> bool:
        """Whether it is flat in a direction, as on the floor of a ring."""
        return self.log_ceiling > self.log_mass + 1


@dataclass(frozen=True)
class Solutions:
    """What a search from `starts` points found, heaviest first. `complete`: it had stopped finding any that matter."""

    found: tuple[Solution, ...]
    starts: int
    complete: bool

    @cached_property
    def points(self) -> Array:
        return np.array([solution.point for solution in self.found])

    @cached_property
    def values(self) -> Array:
        return np.array([solution.value for solution in self.found])

    @cached_property
    def converged(self) -> Array:
        return np.array([solution.converged for solution in self.found])

    @cached_property
    def log_masses(self) -> Array:
        return np.array([solution.log_mass for solution in self.found])

    @property
    def shares(self) -> Array:
        """Of the posterior, by Laplace's approximation."""
        return np.exp(self.log_masses - np.logaddexp.reduce(self.log_masses))

    @property
    def best(self) -> int:
        """The index of the lowest."""
        return int(self.values.argmin())

    @property
    def lowest_first(self) -> Minima:
        return Minima(self.points, self.values, self.converged).select(np.argsort(self.values))


@np.errstate(invalid="ignore", over="ignore")  # on the very end of a root's domain the slope is infinite
def weighed(problem: Problem, minima: Minima, limits: Limits) -> list[Solution]:
    """Laplace's approximation at each of these minima."""
    points, values, converged = minima
    gradients, _, hessians = curvatures(problem, points)
    pinned = np.broadcast_to(limits[0] == limits[1], points.shape)
    gradients[pinned], hessians[pinned], hessians.mT[pinned] = 0, 0, 0
    # The prior bounds a flat direction, and against a limit or a wall the slope sets the width.
    held = (points <= limits[0]) | (points >= limits[1])
    np.einsum("nii->ni", hessians)[:] += 12 / problem.prior.width**2 + (held * gradients) ** 2
    hessians += (~held * gradients)[:, None] * (~held * gradients)[:, :, None]
    hessians = np.nan_to_num(hessians, posinf=0, neginf=0)
    scale = np.sqrt(np.abs(np.einsum("nii->ni", hessians)) + problem.prior.width**-2)
    stiffness, vectors = np.linalg.eigh(hessians / scale[:, None] / scale[:, :, None])
    axes = vectors.mT / np.sqrt(np.abs(stiffness) + 1e-15)[:, :, None] / scale[:, None]
    narrowing = _narrowing(problem, points, values, axes, limits)
    halves = held.sum(axis=1)  # a limit cuts the Gaussian in two
    solutions = []
    for n, point in enumerate(points):
        shape = Gaussian.spanned_by(point, narrowing[n, :, None] * axes[n])
        log_mass = shape.log_volume - values[n] / 2 - np.log(2) * halves[n]
        ceiling = log_mass - np.log(narrowing[n]).sum()
        solutions.append(Solution(shape, float(values[n]), bool(converged[n]), float(log_mass), float(ceiling)))
    return solutions


def _narrowing(problem: Problem, points: Array, values: Array, axes: Array, limits: Limits) -> Array:
    """The factor on each axis that brings the rise of chi2 along it, on its gentler side, down to about one."""
    factors = np.ones(axes.shape[:2])
    owner, axis = np.nonzero(factors)
    for _ in range(_NARROWINGS):
        steps = factors[owner, axis, None] * axes[owner, axis]
        both_sides = points[owner] + np.array([steps, -steps])
        inside = np.clip(both_sides, *limits)
        rises = values_at(problem, inside) - values[owner]
        # A step that a limit cuts short says nothing, unless the other one is cut short too.
        whole = (inside == both_sides).all(axis=2)
        rises = np.where(whole | ~whole.any(axis=0), rises, np.inf).min(axis=0)
        rises = np.where(np.isinf(rises), _WALLED, rises)
        steep = rises > _STEEP
        owner, axis = owner[steep], axis[steep]
        if not len(owner):
            break
        factors[owner, axis] *= np.minimum(rises[steep], 1e12) ** -0.25
    return factors
