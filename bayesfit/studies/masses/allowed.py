"""From chi2 as a function of the mass to its lowest value and the masses that are allowed."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import chdtri

from bayesfit.arrays import Array, Arrays
from bayesfit.execution.executor import Executor, Report
from bayesfit.studies.masses.chi2 import NO_DIFFERENCE, MassChi2

_SECTION = 1.3  # in ln(mass): the running changes little within one
HOPELESS = 100.0  # in chi2: nothing that lies further above the best matters
_PRECISION = 1e-6  # in ln(mass)
# The best fit may lie beyond the range on either side, and the limit must not depend on where the range ends.
# These are factors on its ends. Above it, the last stands for infinity.
RUNNING_SPAN = 40.0  # the running follows the mass this far
_BEYOND = np.array([2, 6, RUNNING_SPAN, 1e3, 1e5, 1e8])
_HUGE = 1e300  # stands for an infinite chi2, which root finders cannot take

Intervals = list[tuple[float, float]]


def threshold(level: float) -> float:
    """The rise of chi2 that excludes a mass."""
    return float(chdtri(1, 1 - level))


@dataclass
class MassCurve:
    """`known` has what `chi2` gave at each mass so far."""

    chi2: MassChi2
    executor: Executor
    known: dict[float, Arrays]

    @classmethod
    def traced(cls, chi2: MassChi2, executor: Executor) -> "MassCurve":
        """At the grid's masses and far beyond them, at each wall, at the bottom of every dip and on every ridge."""
        grid, first = chi2.grid, float(chi2.grid[0])
        curve = cls(chi2, executor, {first: chi2(first)})  # made here, so that the workers inherit what it imports
        curve._add("masses", np.r_[grid[1:], grid[-1] * _BEYOND, grid[0] / _BEYOND[:-1]].tolist())
        dips = curve._hidden_dips()
        # Two dips may lie within one step of the grid, so the ridge between them needs a point too.
        curve._add("dips", [*dips, *(np.sqrt(left * right) for left, right in pairwise(dips))])
        curve._add("walls", curve._walls())
        curve._add("minima", curve._turns("bottoms", 1, _HUGE))
        curve._add("maxima", curve._turns("tops", -1, curve.minimum + HOPELESS))
        return curve

    @property
    def best_mass(self) -> float:
        """A mass below the grid counts only if it is clearly better than all others."""
        return min(self.known, key=lambda mass: self._at(mass) + NO_DIFFERENCE * (mass < self.chi2.grid[0]))

    @property
    def minimum(self) -> float:
        return self._at(self.best_mass)

    @property
    def decouples(self) -> bool:
        return self._at(max(self.known)) <= self.minimum + NO_DIFFERENCE

    def allowed(self, level: float) -> Intervals:
        """An interval that reaches the lightest mass starts at -inf, and one that reaches the last ends at inf.

        Masses below the grid are no part of it, unless the best fit is among them.
        """
        lightest = self.chi2.grid[0] if self.best_mass >= self.chi2.grid[0] else 0
        masses, top = [mass for mass in sorted(self.known) if mass >= lightest], self.minimum + threshold(level)
        inside = np.array([self._at(mass) <= top for mass in masses])
        ends = self._last_within(
            [masses[i : i + 2] for i in np.flatnonzero(np.diff(inside))], top, f"limits at {level:g}"
        )
        if inside[0]:
            ends.insert(0, -np.inf)
        if inside[-1]:
            ends.append(np.inf)
        return list(zip(ends[::2], ends[1::2], strict=True))

    def point(self, mass: float) -> Array:
        return (self.known.get(mass) or self.chi2(mass))["point"]

    def _walls(self) -> list[float]:
        """The last mass that has a likelihood, wherever the best fit might lie on a wall."""
        # With couplings, the search for dips has met the walls already, and each step here is a search of its own.
        top = self.minimum + HOPELESS if self.chi2.has_couplings else _HUGE
        pairs = [(list(pair), sorted(map(self._at, pair))) for pair in pairwise(sorted(self.known))]
        return self._last_within(
            [pair for pair, (low, high) in pairs if low < top and high == _HUGE], _HUGE / 2, "to walls"
        )

    def _last_within(self, pairs: list[list[float]], top: float, label: str) -> list[float]:
        """For pairs of known masses between which chi2 crosses `top`: the last mass at which it is below."""
        from scipy.optimize import brentq

        minimum = self.minimum

        def crossing(step: int, _: Report) -> Arrays:
            ends = {float(np.log(mass)): mass for mass in pairs[step]}
            within = []

            def excess(log: float) -> float:  # in logarithms, where a power law is a line
                mass = ends.get(log) or np.exp(log)
                above = np.log1p(max(self._at(mass) - minimum, 0)) - np.log1p(top - minimum)
                within.extend([mass] * bool(above <= 0))
                return above

            root = np.exp(brentq(excess, *ends, xtol=_PRECISION))
            return {"mass": np.array(min(within, key=lambda mass: abs(mass - root)))}

        return [float(each["mass"]) for each in self.executor.map(label, crossing, range(len(pairs)))] if pairs else []

    def _at(self, mass: float) -> float:
        found = self.known.get(mass) or self.chi2(mass)
        return min(float(found["chi2"]), _HUGE)

    def _add(self, label: str, masses: list[float]) -> None:
        if masses:
            found = self.executor.map(label, lambda index, _: self.chi2(masses[index]), range(len(masses)))
            self.known.update(zip(masses, found, strict=True))

    def _hidden_dips(self) -> list[float]:
        """Masses near the minima of chi2, however narrow they are beside the grid's steps."""
        (low, high), masses = self.chi2.span, sorted(self.known)
        running = np.geomspace(low, high, int(np.ceil(np.log(high / low) / _SECTION)) + 1)
        edges = np.r_[[mass for mass in masses if mass < low], running, [mass for mass in masses if mass > high]]
        count, lightest, heaviest = len(edges) - 1, edges[0], edges[-1]

        def search(section: int, _: Report) -> Arrays:
            return {"masses": self.chi2.dips(edges[section], edges[section + 1])}

        found = np.concatenate([each["masses"] for each in self.executor.map("search", search, range(count))])
        return np.unique(found[(found > lightest) & (found < heaviest)]).tolist()

    def _turns(self, label: str, sign: int, ceiling: float) -> list[float]:
        """The least of sign * chi2 near each known mass where it turns. Those above the `ceiling` do not matter."""
        from scipy.optimize import minimize_scalar

        masses = sorted(self.known)[:-1]
        heights, logs = sign * np.array([self._at(mass) for mass in masses]), np.log(masses)
        left, middle, right = np.r_[heights[1], heights[:-2]], heights[:-1], heights[1:]
        lower, higher = np.minimum(left, right), np.maximum(left, right)
        is_turn = (middle <= lower) & (higher > middle + NO_DIFFERENCE) & (higher < _HUGE) & (sign * middle < ceiling)
        turns = np.flatnonzero(is_turn).tolist()

        def height(log: float) -> float:
            return sign * self._at(np.exp(log))

        def extreme(turn: int, _: Report) -> Arrays:
            best = minimize_scalar(
                height, bounds=(logs[max(turn - 1, 0)], logs[turn + 1]), options={"xatol": _PRECISION}
            )
            return {"mass": np.exp(best.x)}

        return [float(each["mass"]) for each in self.executor.map(label, extreme, turns)] if turns else []
