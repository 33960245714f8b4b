"""The distributions of individual and pairwise fits: one density for each free coefficient."""

from collections.abc import Sequence

import numpy as np

from bayesfit.arrays import Array, Arrays
from bayesfit.errors import NoMeaning
from bayesfit.model.parameters import Parameters
from bayesfit.result.distribution import Distribution, Evidences, PairBound
from bayesfit.result.marginal import GridMarginal, Marginal, SampleMarginal
from bayesfit.result.verdict import (
    CUT_BY_PRIOR,
    LOWER_LIMIT,
    SEVERAL_SOLUTIONS,
    UNCONSTRAINED,
    UPPER_LIMIT,
    WALL_MARKS,
)

# The last axis of pairwise/marks. A new mark goes last: older files have fewer.
PAIR_MARKS = (UNCONSTRAINED, CUT_BY_PRIOR, SEVERAL_SOLUTIONS, UPPER_LIMIT, LOWER_LIMIT, *WALL_MARKS)
_PROBABILITIES = (np.arange(40_000) + 0.5) / 40_000


class Curves(Distribution):
    """Each free coefficient's posterior with the others as in the SM, and those of what follows from one alone."""

    joint = False
    _varied = "one coefficient"

    @property
    def names(self) -> list[str]:
        return list(self.marginals)

    def _marginals(self) -> dict[str, Marginal]:
        return stored_marginals(self.problem.parameters, self.arrays)

    def require_joint(self, what: str) -> None:
        raise self._without(what)

    def _without(self, what: str) -> NoMeaning:
        return NoMeaning(
            f"{self.method_name} fits vary {self._varied} at a time, with the others as in the SM, "
            f"so they have no {what}. Make a nested or a linear fit for that."
        )

    @property
    def points(self) -> Array:
        raise NoMeaning(f"this {self.method_name} fit has no joint distribution, and so no samples.")

    def covariance(self) -> Array:
        raise self._without("correlations")

    def quantiles(self, combinations: Array, probabilities: Array) -> Array:
        raise self._without("bounds on combinations of coefficients")

    def prediction_quantiles(self, probabilities: Array) -> Array:
        raise self._without("band of predictions")

    def contours(self, x: str, y: str, levels: Sequence[float]) -> list[list[Array]]:
        raise NoMeaning(f"{self.method_name} fits have no contours. Make a pairwise or a nested fit for them.")

    @property
    def best_point(self) -> Array | None:
        return self.arrays.get("best_point")

    @property
    def separate_best_values(self) -> dict[str, float]:
        parameters, best = self.problem.parameters, self.arrays["best_fit"]
        values = dict(zip(parameters.free, best.tolist(), strict=False))
        for name, parent in only_parents(parameters).items():
            values[name] = float(_along(parameters, parent, best[[parent]], name)[0])
        return values

    @property
    def evidences(self) -> Evidences | None:
        if "log_evidence" not in self.arrays:  # imported fits have none
            return None
        log_evidence = self.arrays["log_evidence"]
        return Evidences(self._members(), log_evidence, self.arrays.get("log_evidence_error", 0 * log_evidence))

    def _members(self) -> tuple[tuple[str, ...], ...]:
        return tuple((name,) for name in self.problem.free[: len(self.arrays["sizes"])])


class PairCurves(Curves):
    """Each coefficient's widest marginal among its pairs. A pair's own density follows from the stored problem."""

    _varied = "two coefficients"

    def pair_behind(self, x: str, y: str) -> list[int]:
        """The two free parameters whose fit gives these coefficients."""
        moved = self.problem.parameters.ancestors([x, y])
        pair = [index for index, name in enumerate(self.problem.parameters.of_interest) if name in moved]
        if len(pair) != 2:
            raise NoMeaning(f"{x} and {y} follow from {len(pair)} free coefficients, and pairwise fits vary two.")
        return pair

    @property
    def partners(self) -> dict[str, str]:
        free = self.problem.free
        return {free[index]: free[partner] for index, partner in enumerate(self.arrays["partner"])}

    @property
    def pair_bounds(self) -> list[PairBound]:
        free, own, rows = self.problem.free, self.arrays, []
        for number, pair in enumerate(own["pairs"]):
            for side in (0, 1):
                marks = tuple(PAIR_MARKS[index] for index in np.flatnonzero(own["marks"][number, side]))
                name, partner = free[pair[side]], free[pair[1 - side]]
                at_edge = UPPER_LIMIT in marks or LOWER_LIMIT in marks
                one_sided = own["quoted"][number, side] if at_edge else np.full((2, 2), np.nan)
                rows.append(PairBound(name, partner, own["bounds"][number, side], marks, one_sided))
        return sorted(rows, key=lambda row: free.index(row.name))

    def _members(self) -> tuple[tuple[str, ...], ...]:
        free = self.problem.free
        return tuple((free[first], free[second]) for first, second in self.arrays["pairs"])


def packed(curves: list[tuple[Array, Array]]) -> Arrays:
    """Grids of different lengths, end to end."""
    grids, densities = zip(*curves, strict=True)
    sizes = np.array([len(grid) for grid in grids])
    return {"grid": np.concatenate(grids), "density": np.concatenate(densities), "sizes": sizes}


def stored_marginals(parameters: Parameters, stored: Arrays) -> dict[str, Marginal]:
    """Those of the free coefficients, and of each coefficient that is derived from one alone."""
    ends = np.cumsum(stored["sizes"])[:-1]
    grids, densities = np.split(stored["grid"], ends), np.split(stored["density"], ends)
    found: dict[str, Marginal] = {}
    for name, grid, density in zip(parameters.free, grids, densities, strict=False):
        found[name] = GridMarginal(grid, density)
    for name, parent in only_parents(parameters).items():
        if name in parameters.nonlinear:
            evenly_spread = found[parameters.free[parent]].quantile(_PROBABILITIES)
            found[name] = SampleMarginal(_along(parameters, parent, evenly_spread, name))
        else:
            values = _along(parameters, parent, grids[parent], name)
            order = np.argsort(values)
            found[name] = GridMarginal(values[order], densities[parent][order])
    return found


def _along(parameters: Parameters, parent: int, values: Array, name: str) -> Array:
    """A derived coefficient at these values of its only parent."""
    points = np.tile(parameters.sm_point, (len(values), 1))
    points[:, parent] = values
    return parameters.values(points, [name])[:, 0]


def parents(parameters: Parameters) -> Array:
    """Whether each of the names depends on each free parameter."""
    derived = [np.isin(parameters.free, list(parameters.ancestors([name]))) for name in parameters.derived]
    return np.vstack([np.eye(len(parameters.free), dtype=bool), *derived])


def only_parents(parameters: Parameters) -> dict[str, int]:
    """The derived coefficients that follow from one coefficient of interest and no more, with its index."""
    rows = zip(parameters.derived, parents(parameters)[len(parameters.free) :], strict=True)
    return {
        name: int(row.argmax()) for name, row in rows if row.sum() == 1 and row.argmax() < len(parameters.of_interest)
    }
