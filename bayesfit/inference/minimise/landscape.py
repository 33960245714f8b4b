"""What the minimiser descends: chi2 plus the Gaussian priors, within limits and walls, for many starts at once.

Newton's method jams against a wall, and on a kink. So a descent that meets one goes on with a cushion of size m, which
adds -2 m ln(gap) for each wall, and rounds each kink's |gap| to sqrt(gap^2 + m^2). Each wall or kink that holds the
minimum then raises it by about 2 m, and the cushion is shrunk until that no longer matters.
"""

from dataclasses import dataclass, replace

import numpy as np

from bayesfit.arrays import Array
from bayesfit.compiled.curvature import Curvature, hessians_of
from bayesfit.compiled.evaluator import PseudoData, evaluator_of
from bayesfit.model.problem import Problem
from bayesfit.model.walls import Walls

Limits = tuple[Array, Array]

_TINY = 1e-100  # stands for a gap of zero, as in a bin where nothing is ever predicted
_BEND = 0.1  # of a gap: a wall that bends less within a step is as good as flat


@dataclass(frozen=True)
class Landscape:
    """The limits, the `means` of the Gaussian priors and any `data` have a row for each start."""

    problem: Problem
    low: Array
    high: Array
    means: Array
    data: PseudoData | None
    walls: Walls
    cushion: float = 0.0

    @classmethod
    def of(
        cls,
        problem: Problem,
        count: int,
        limits: Limits | None = None,
        means: Array | None = None,
        data: PseudoData | None = None,
    ) -> "Landscape":
        size, walls = len(problem.prior.low), problem.walls
        given = (*(limits or problem.prior.box), problem.prior.mean if means is None else means)
        low, high, means = (np.broadcast_to(values, (count, size)) for values in given)
        if len(walls) and data is not None and data.values is not None:
            walls = Walls.of(problem.predictions, problem.likelihood.with_values(data.values), problem.parameters)
        return cls(problem, low, high, means, data, walls)

    def __getitem__(self, rows: Array) -> "Landscape":
        data, walls = self.data and self.data.select(rows), self.walls.select(rows)
        return replace(self, low=self.low[rows], high=self.high[rows], means=self.means[rows], data=data, walls=walls)

    def inside(self, points: Array) -> Array:
        return np.minimum(np.maximum(points, self.low), self.high)

    def entered(self, points: Array) -> Array:
        """Within the limits, and where possible within the walls."""
        points = self.inside(points)
        if len(self.walls) and len(rows := np.flatnonzero(np.isinf(self.values(points)))):
            points[rows] = self.walls.select(rows).entered(points[rows], self.low[rows], self.high[rows])
        return points

    def values(self, points: Array) -> Array:
        """At one point for each start, or at several such sets along a first axis."""
        pulls = (points - self.means) / self.problem.prior.sigma
        flat = points.reshape(-1, points.shape[-1])
        data = self.data and self.data.select(np.arange(len(flat)) % len(self.low))
        values = evaluator_of(self.problem).chi2(flat, data).reshape(points.shape[:-1]) + (pulls**2).sum(axis=-1)
        if not self.cushion:
            return values
        sizes = np.fmax(np.abs(self.walls.gaps(points)), _TINY)
        rounded = self.cushion**2 / (np.hypot(sizes, self.cushion) + sizes)
        padding = np.where(self.walls.is_kink, rounded, -2 * self.cushion * np.log(sizes)).sum(axis=-1)
        return np.where(np.isfinite(values), values + padding, np.inf)

    def curvature(self, points: Array) -> Curvature:
        hessians, precision = hessians_of(self.problem), self.problem.prior.sigma**-2
        found = hessians.at(points, self.data)
        found.gauss[:, hessians.diagonal] += precision[:, None]
        gradient = found.gradient + (points - self.means) * precision
        if not self.cushion:
            return found._replace(gradient=gradient)
        gaps, slopes, m = self.walls.gaps(points), self.walls.slopes(points), self.cushion
        gaps = np.where(np.abs(gaps) > _TINY, gaps, np.where(self.walls.is_kink, -_TINY, _TINY))
        radii = np.hypot(gaps, m)
        pushes = np.where(self.walls.is_kink, (gaps / radii - np.sign(gaps)) / 2, -m / gaps)
        roots = slopes * np.sqrt(np.where(self.walls.is_kink, m**2 / radii**3 / 2, m / gaps**2))[..., None]
        hessians.add_squares(found.gauss, self.walls.colouring, roots)
        return found._replace(gradient=gradient + self.walls.colouring.gradient(slopes, pushes))

    def moving(self, points: Array, gradient: Array) -> Array:
        """False for the parameters that are pressed against a limit."""
        return ~(((points <= self.low) & (gradient >= 0)) | ((points >= self.high) & (gradient <= 0)))

    def crossed(self, points: Array, steps: Array) -> tuple[Array, Array]:
        """Whether each step ends beyond a wall, and whether it ends across a kink."""
        before, after = self.walls.gaps(np.array([points, points + steps]))
        through_wall = (before >= 0) & ~(after >= 0) & ~self.walls.is_kink
        return through_wall.any(axis=1), (((before > 0) != (after > 0)) & self.walls.is_kink).any(axis=1)

    def room(self, points: Array, steps: Array) -> Array:
        """The multiple of each step at which it would meet a wall, if the walls were flat."""
        gaps, approach = self.walls.gaps(points), -self.walls.colouring.along(self.walls.slopes(points), steps)
        ahead = (gaps > 0) & (approach > 0) & ~self.walls.is_kink
        return np.divide(gaps, approach, out=np.full(gaps.shape, np.inf), where=ahead).min(axis=1)

    def bent_with_walls(self, points: Array, trials: Array) -> Array:
        """Sets of `trials`, each moved to the gap that it would have if the wall next to its point were flat.

        At the end of a root's domain chi2 is infinitely steep, so the cushion's gap is too thin for straight steps.
        """
        if not self.walls.expressions:
            return trials
        gaps, slopes = self.walls.gaps(points), self.walls.slopes(points)
        missing = gaps + self.walls.colouring.along(slopes, trials - points) - self.walls.gaps(trials)
        missing = np.where(np.isfinite(missing) & ~self.walls.is_kink, missing, 0)
        shares = np.abs(missing).max(axis=0) / np.fmax(np.abs(gaps), _TINY)
        rows, wall = np.arange(len(points)), shares.argmax(axis=1)
        slope = self.walls.colouring.gradient(slopes, np.arange(len(self.walls)) == wall[:, None])
        missing, gap = missing[:, rows, wall], gaps[rows, wall]
        way = slope * self.problem.prior.width**2 * ((points > self.low) & (points < self.high))
        rate = np.fmax((slope * way).sum(axis=1), _TINY)
        return trials + (np.where(np.abs(missing) > _BEND * gap, missing, 0) / rate)[..., None] * way
