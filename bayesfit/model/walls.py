"""The walls of a problem, beyond which its posterior is zero, and the way back from beyond them.

A term's walls limit a prediction: a count is not negative, and a table has edges. An expression's walls are the ends of
its domain. Each of the prior's inequalities is a wall too. A wall has a gap, a smooth function of the free parameters
that is positive on the allowed side.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from bayesfit.arrays import Array, batch_length, batched
from bayesfit.model.graph.nodes import Node, as_node, variables
from bayesfit.model.graph.walks import differentiate, domain, evaluate, inputs
from bayesfit.model.likelihood.whole import Likelihood
from bayesfit.model.parameters import Parameters
from bayesfit.model.polynomial import Polynomial
from bayesfit.model.predictions import Predictions
from bayesfit.model.sparse_slopes import Colouring, ancestry, pattern_of

_PROJECTIONS = 30  # each halves the distance to a quadratic's root, and the widest priors need about 20
_RETRIES = (1, 1e-3, 1e-7)  # of a start's distance from the SM: from far out, a pole or a plateau may be in the way
_OVERSHOOT = 1.1  # of the way to a wall. In a narrow slab, each bounce off the far side is then ten times shorter.
_CALMED = 0.3  # of its unit, for a parameter that swings to and fro: one with a narrower prior then gets its turn
_CONJUGATE_STEPS = 20  # exact for that many walls at once. With more, the next projection makes up what is left.
_SOLVED = 1e-9  # of the first gradient: what is left is rounding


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
    colouring: Colouring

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
        required = [member.gap for member in parameters.inequalities.members]
        expressions = (*domain(outputs + required), *(gap for gap in required if not gap.is_constant))
        sides, places = np.repeat([1.0, -1.0], [len(below), len(above)]), np.hstack([low[:, below], high[:, above]])
        is_kink = np.pad(kinks[:, below], [(0, 0), (0, len(above) + len(expressions))])
        colouring = Colouring(_pattern(chosen, len(points), expressions, parameters), chosen.polynomial, parameters)
        return cls(parameters, chosen, points, sides, places, is_kink, expressions, colouring)

    @classmethod
    def of_prior(cls, parameters: Parameters) -> "Walls":
        """Those of the inequalities alone."""
        return cls.of(Predictions.of(Polynomial.stack([], parameters.free)), Likelihood([], []), parameters)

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
        """The gaps' derivatives, with zero for one that has none: (n, free) -> (n, walls, colours)."""
        rows, jacobian = self.colouring.of_rows(points)
        slopes = np.zeros((len(points), len(self), self.colouring.count))
        slopes[:, : len(self.points)] = (
            self.sides[:, None] * self.predictions.push(rows, jacobian)[:, : len(self.sides)]
        )
        if self.expressions:
            moving = self._named(self.colouring.seeds.values(), jacobian.transpose(1, 2, 0))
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
        entries = (len(self) + len(self.predictions.polynomial)) * self.colouring.count + points.shape[1]
        starts, sm = points.copy(), np.clip(self.parameters.sm_point, low, high)
        for rows in batched(np.arange(len(points)), batch_length(2 * entries)):
            for share in _RETRIES:
                if len(rows):
                    points[rows] = starts[rows] if share == 1 else sm[rows] + share * (starts[rows] - sm[rows])
                    rows = self._project(points, rows, low, high)
        return points

    def _project(self, points: Array, rows: Array, low: Array, high: Array) -> Array:
        """Moves these rows of the points, and returns those that are still beyond a wall."""
        moving, units, last = rows, np.tile(self.parameters.prior.width, (len(points), 1)), np.zeros(points.shape)
        for _ in range(_PROJECTIONS):
            moving = moving[self.select(moving).beyond(points[moving]).any(axis=1)] if len(moving) else moving
            if not len(moving):
                break
            before = points[moving]
            steps = self.select(moving)._way_back(before, low[moving], high[moving], units[moving])
            units[moving] *= np.where(steps * last[moving] < 0, _CALMED, 1)
            last[moving] = steps
            points[moving] = np.clip(before + steps, low[moving], high[moving])
            moving = moving[(points[moving] != before).any(axis=1)]
        return rows[self.select(rows).beyond(points[rows]).any(axis=1)]

    @np.errstate(all="ignore")
    def _way_back(self, points: Array, low: Array, high: Array, units: Array) -> Array:
        beyond = self.beyond(points)
        missing = np.where(beyond, -_OVERSHOOT * np.maximum(self.gaps(points), -1e100), 0)
        slopes = self.slopes(points) * beyond[..., None] * self.colouring.at_columns(units)
        free = low < high
        for _ in range(2):  # the second time, without the parameters that the first step presses against a limit
            rows = slopes * self.colouring.at_columns(free)
            lengths = np.linalg.norm(rows, axis=2)
            scales = np.divide(1, lengths, out=np.zeros(lengths.shape), where=lengths > 0)
            steps = _shortest(self.colouring, rows * scales[..., None], missing * scales)
            free = free & ~(((points <= low) & (steps < 0)) | ((points >= high) & (steps > 0)))
        return steps * units

    @cached_property
    def _variables(self) -> tuple[str, ...]:
        return self.predictions.polynomial.names

    def _named(self, of_parameters: Iterable[Array], of_rows: Array) -> dict[str, Array]:
        by_name = dict(zip(self.parameters.free, of_parameters, strict=True))
        return by_name | {str(index): row for index, row in enumerate(of_rows)}


def _pattern(predictions: Predictions, walled: int, expressions: Sequence[Node], parameters: Parameters) -> Any:
    """Whether each gap depends on each free parameter. The first `walled` of the predictions are gaps."""
    rows, free = predictions.polynomial, parameters.free
    of_rows = rows.pattern @ ancestry(parameters, rows.names)
    place = {name: index for index, name in enumerate([*free, *map(str, range(len(rows)))])}
    reads = pattern_of([[place[name] for name in inputs([gap])] for gap in expressions], len(place))
    of_inputs = sparse.vstack([sparse.eye_array(len(free), dtype=bool, format="csr"), of_rows], format="csr")
    return sparse.vstack([predictions.pattern[:walled] @ of_rows, reads @ of_inputs], format="csr")


def _shortest(colouring: Colouring, slopes: Array, missing: Array) -> Array:
    """For each point, the shortest step that best adds what is `missing` to its gaps, by conjugate gradients."""
    direction = colouring.gradient(slopes, missing)
    steps, size = np.zeros(direction.shape), (direction**2).sum(axis=1, keepdims=True)
    solved = _SOLVED**2 * size
    for _ in range(min(_CONJUGATE_STEPS, np.count_nonzero(missing, axis=1).max())):
        if not (unsolved := size > solved).any():
            break
        moves = colouring.along(slopes, direction)
        length = np.where(unsolved, size / (moves**2).sum(axis=1, keepdims=True), 0)
        steps, missing = steps + length * direction, missing - length * moves
        gradient, before = colouring.gradient(slopes, missing), size
        size = (gradient**2).sum(axis=1, keepdims=True)
        direction = np.where(unsolved, gradient + size / before * direction, 0)
    return np.nan_to_num(steps, posinf=0, neginf=0)
