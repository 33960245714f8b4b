"""From chi2 as a function of the mass to its lowest value and the masses that are allowed."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import chdtri

from bayesfit.arrays import Array, Arrays
from bayesfit.execution.executor import Executor, Report
from bayesfit.studies.mass_chi2 import MassChi2

NO_DIFFERENCE = 1e-3  # of chi2
_SECTION = 1.3  # in ln(mass): the running changes little within one
_PRECISION = 1e-6  # in ln(mass)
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
    def traced(cls, chi2: MassChi2, masses: Array, executor: Executor) -> "MassCurve":
        """At these masses, and at the bottom of every dip between them. The last mass stands for infinity."""
        first = float(masses[0])
        curve = cls(chi2, executor, {first: chi2(first)})  # made here, so that the workers inherit what it imports
        curve._add("masses", masses[1:].tolist())
        dips = curve._hidden_dips(first, float(masses[-2]))
        # Two dips may lie within one step of the grid, so the ridge between them needs a point too.
        curve._add("dips", [*dips, *(np.sqrt(left * right) for left, right in pairwise(dips))])
        curve._add("minima", curve._bottoms())
        return curve

    @property
    def best_mass(self) -> float:
        return min(self.known, key=self._at)

    @property
    def minimum(self) -> float:
        return self._at(self.best_mass)

    def allowed(self, level: float) -> Intervals:
        """An interval that reaches the lightest mass starts at -inf, and one that reaches the last ends at inf."""
        from scipy.optimize import brentq

        masses, minimum, rise = sorted(self.known), self.minimum, threshold(level)
        inside = np.array([self._at(mass) <= minimum + rise for mass in masses])

        def crossing(step: int, _: Report) -> Arrays:
            ends = {float(np.log(mass)): mass for mass in masses[step : step + 2]}

            def excess(log: float) -> float:  # in logarithms, where a power law is a line
                return np.log1p(max(self._at(ends.get(log) or np.exp(log)) - minimum, 0)) - np.log1p(rise)

            return {"mass": np.exp(brentq(excess, *ends, xtol=_PRECISION))}

        steps = np.flatnonzero(np.diff(inside)).tolist()
        edges = [float(each["mass"]) for each in self.executor.map(f"limits at {level:g}", crossing, steps)]
        if inside[0]:
            edges.insert(0, -np.inf)
        if inside[-1]:
            edges.append(np.inf)
        return list(zip(edges[::2], edges[1::2], strict=True))

    def _at(self, mass: float) -> float:
        found = self.known.get(mass) or self.chi2(mass)
        return min(float(found["chi2"]), _HUGE)

    def _add(self, label: str, masses: list[float]) -> None:
        if masses:
            found = self.executor.map(label, lambda index, _: self.chi2(masses[index]), range(len(masses)))
            self.known.update(zip(masses, found, strict=True))

    def _hidden_dips(self, lightest: float, heaviest: float) -> list[float]:
        """Masses near the minima of chi2, however narrow they are beside the grid's steps."""
        count = int(np.ceil(np.log(heaviest / lightest) / _SECTION))
        edges = np.geomspace(lightest, heaviest, count + 1)

        def search(section: int, _: Report) -> Arrays:
            return {"masses": self.chi2.dips(edges[section], edges[section + 1])}

        found = np.concatenate([each["masses"] for each in self.executor.map("search", search, range(count))])
        return np.unique(found[(found > lightest) & (found < heaviest)]).tolist()

    def _bottoms(self) -> list[float]:
        """The lowest point near each known one that is below its neighbours."""
        from scipy.optimize import minimize_scalar

        masses = sorted(self.known)[:-1]
        chi2, logs = np.array([self._at(mass) for mass in masses]), np.log(masses)
        left, middle, right = np.r_[chi2[1], chi2[:-2]], chi2[:-1], chi2[1:]
        lower, higher = np.minimum(left, right), np.maximum(left, right)
        dips = np.flatnonzero((middle <= lower) & (higher > middle + NO_DIFFERENCE) & (higher < _HUGE)).tolist()

        def bottom(dip: int, _: Report) -> Arrays:
            bounds = logs[max(dip - 1, 0)], logs[dip + 1]
            best = minimize_scalar(lambda log: self._at(np.exp(log)), bounds=bounds, options={"xatol": _PRECISION})
            return {"mass": np.exp(best.x)}

        return [float(each["mass"]) for each in self.executor.map("bottoms", bottom, dips)] if dips else []
