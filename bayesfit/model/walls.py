"""The walls of a problem, beyond which its likelihood is zero, and the way back from beyond them.

A term's walls limit a prediction: a count is not negative, and a table has edges. An expression's walls are the ends of
its domain. Each wall has a gap, a smooth function of the free parameters that is positive on the allowed side.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayesfit.arrays import Array
from bayesfit.model.graph.nodes import Node, as_node, variables
from bayesfit.model.graph.walks import differentiate, domain, evaluate
from bayesfit.model.likelihood.whole import Likelihood
from bayesfit.model.parameters import Parameters
from bayesfit.model.predictions import Predictions

_PROJECTIONS = 30  # each halves the distance to a quadratic's root, and the widest priors need about 20
_RETRIES = (1, 1e-3, 1e-7)  # of a start's distance from the SM: from far out, a pole or a plateau may be in the way
_OVERSHOOT = 1.1  # of the way to a wall. In a narrow slab, each bounce off the far side is then ten times shorter.
_BATCH_ENTRIES = 2**21


@dataclass(frozen=True, eq=False)
class Walls:
    """`predictions` are those of the walled `points`. Their gaps are `sides` times their distances from `places`.

    The gaps of `expressions`, which are graphs of the free parameters and of the predictions' rows, come after those.
    One that `is_kink` is a corner of chi2 and no wall. `places` and `is_kink` have one row, or one for each point in
    parameter space, if each of those has its own data.
    """

    parameters: Parameters
    predictions: Predictions
    points: Array
    sides: Array
    places: Array
    is_kink: Array
    expressions: tuple[Node, ...]

    @classmethod
    def of(cls, predictions: Predictions, likelihood: Likelihood, parameters: Parameters) -> "Walls":
        """For a likelihood of all of these predictions."""
        (low, high), kinks = likelihood.walls, likelihood.kinks
        low = np.where(kinks, 0, low)
        below, above = (np.flatnonzero(np.isfinite(limit).any(axis=0)) for limit in (low, high))
        points = np.r_[below, above]
        chosen = predictions.select(np.r_[points, np.flatnonzero(predictions.row < 0)])
        outputs = [parameters.nodes[name] for name in predictions.polynomial.names]
        if chosen.formulas:
            outputs += map(as_node, chosen.values(variables(len(chosen.polynomial)))[0])
        expressions = tuple(domain(outputs))
        sides, places = np.repeat([1.0, -1.0], [len(below), len(above)]), np.hstack([low[:, below], high[:, above]])
        is_kink = np.pad(kinks[:, below], [(0, 0), (0, len(above) + len(expressions))])
        return cls(parameters, chosen, points, sides, places, is_kink, expressions)

    def __len__(self) -> int:
        return len(self.points) + len(self.expressions)

    def select(self, rows: Array) -> "Walls":
        """For these of the points in parameter space."""
        return self if len(self.places) == 1 else replace(self, places=self.places[rows], is_kink=self.is_kink[rows])

    @np.errstate(all="ignore")
    def gaps(self, points: Array) -> Array:
        """(..., n, free) -> (..., n, walls). A gap is NaN if it lies beyond another wall, and has no value."""
        flat = points.reshape(-1, points.shape[-1])
        rows = self.predictions.polynomial(self.parameters.values(flat, self._variables))
        t = self.predictions.values(rows)[:, : len(self.points)].reshape(*points.shape[:-1], -1)
        found = evaluate(self.expressions, self._named(flat.T, rows.T)) if self.expressions else []
        columns = [np.reshape(gap, (*points.shape[:-1], 1)) for gap in found]
        return np.concatenate([self.sides * (t - self.places), *columns], axis=-1)

    @np.errstate(all="ignore")
    def slopes(self, points: Array) -> Array:
        """The gaps' derivatives, with zero for one that has none: (n, free) -> (n, walls, free)."""
        polynomial, values = self.predictions.polynomial, self.parameters.values(points, self._variables)
        rows, jacobian = polynomial(values), polynomial.jacobian(values)
        if self._variables != self.parameters.free:
            jacobian = np.nan_to_num(jacobian) @ np.nan_to_num(self.parameters.gradients(points, self._variables))
        slopes = np.zeros((len(points), len(self), points.shape[1]))
        slopes[:, : len(self.points)] = (
            self.sides[:, None] * self.predictions.push(rows, jacobian)[:, : len(self.sides)]
        )
        if self.expressions:
            moving = self._named(np.eye(points.shape[1])[:, :, None], jacobian.transpose(1, 2, 0))
            found = differentiate(self.expressions, self._named(points.T, rows.T), moving)
            for index, own in enumerate(found, len(self.points)):
                slopes[:, index] = np.transpose(own)
        return np.nan_to_num(slopes, posinf=0, neginf=0)

    def beyond(self, points: Array) -> Array:
        """Whether each point lies beyond each wall."""
        return (self.gaps(points) < 0) & ~self.is_kink

    def entered(self, points: Array, low: Array, high: Array) -> Array:
        """The points, brought to the allowed side of every wall if a way is found within these limits.

        Each step is the shortest, in units of the prior's widths, that takes a point just past the walls it is beyond.
        """
        if not len(self):
            return points
        points, (low, high) = points.copy(), np.broadcast_arrays(low, high, points)[:2]
        batch = max(1, _BATCH_ENTRIES // ((len(self) + len(self.predictions.polynomial) + 1) * points.shape[1]))
        starts, sm = points.copy(), np.clip(self.parameters.sm_point, low, high)
        for rows in np.array_split(np.arange(len(points)), 1 + len(points) // batch):
            for share in _RETRIES:
                if len(rows):
                    points[rows] = starts[rows] if share == 1 else sm[rows] + share * (starts[rows] - sm[rows])
                    rows = self._project(points, rows, low, high)
        return points

    def _project(self, points: Array, rows: Array, low: Array, high: Array) -> Array:
        """Moves these rows of the points, and returns those that are still beyond a wall."""
        moving = rows
        for _ in range(_PROJECTIONS):
            moving = moving[self.select(moving).beyond(points[moving]).any(axis=1)] if len(moving) else moving
            if not len(moving):
                break
            before = points[moving]
            steps = self.select(moving)._way_back(before, low[moving], high[moving])
            points[moving] = np.clip(before + steps, low[moving], high[moving])
            moving = moving[(points[moving] != before).any(axis=1)]
        return rows[self.select(rows).beyond(points[rows]).any(axis=1)]

    def _way_back(self, points: Array, low: Array, high: Array) -> Array:
        beyond, width = self.beyond(points), self.parameters.prior.width
        used = beyond.any(axis=0)
        missing = np.where(beyond, -_OVERSHOOT * np.maximum(self.gaps(points), -1e100), 0)[:, used]
        slopes = (self.slopes(points) * beyond[..., None])[:, used] * width
        free = low < high
        for _ in range(2):  # the second time, without the parameters that the first step presses against a limit
            rows = slopes * free[:, None]
            lengths = np.linalg.norm(rows, axis=2)
            scales = np.divide(1, lengths, out=np.zeros(lengths.shape), where=lengths > 0)
            steps = (np.linalg.pinv(rows * scales[..., None], rtol=1e-6) @ (missing * scales)[..., None])[..., 0]
            free = free & ~(((points <= low) & (steps < 0)) | ((points >= high) & (steps > 0)))
        return steps * width

    @cached_property
    def _variables(self) -> tuple[str, ...]:
        return self.predictions.polynomial.names

    def _named(self, of_parameters: Array, of_rows: Array) -> dict[str, Array]:
        by_name = dict(zip(self.parameters.free, of_parameters, strict=True))
        return by_name | {str(index): row for index, row in enumerate(of_rows)}
