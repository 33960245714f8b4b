"""A UV model's chi2 at any mass, with the running started there and the couplings at their best."""

from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from bayesfit.arrays import Array, Arrays
from bayesfit.building.inputs import Inputs
from bayesfit.config.schema import Coefficient
from bayesfit.errors import InputError, ZeroLikelihood
from bayesfit.model.parameters import Parameters
from bayesfit.model.problem import Problem
from bayesfit.model.variables import Variables

if TYPE_CHECKING:
    from bayesfit.inference.minimise.solutions import Solutions

NO_DIFFERENCE = 1e-3  # of chi2
_PER_VALLEY = 6  # in a flat valley along a wall, descents end at hundreds of points, and each costs searches
_FINE = 200  # masses in a look for dips
_NEAR = 1.15  # a factor on the mass
_SMALL = 32  # starts at small couplings
_ROUNDING = 1e-6  # relative, of chi2


class MassChi2:
    """chi2 includes any Gaussian priors. The model must be defined over the `grid`, but need not be beyond it.

    Far beyond the grid, the running starts where it does for the nearer end of the `span` of masses.
    `latest` is the problem that was made last.
    """

    def __init__(self, inputs: Inputs, name: str, grid: Array, span: tuple[float, float], seed: int) -> None:
        prior = Coefficient(min=float(grid[0]), max=float(grid[-1]), dimension=4)
        self.inputs, self.name, self.grid, self.span, self.seed = inputs, name, grid, span, seed
        self.parameters = Parameters(inputs.parameters.given | {name: prior}, inputs.parameters.require)
        self.column = self.parameters.free.index(name)
        self._variables = Variables.of(self.parameters)
        self._start = self._start_for(grid[0])
        self.latest = inputs.problem(self.parameters, self._start)
        self.has_couplings = len(self.latest.free) > 1

    def __call__(self, mass: float) -> Arrays:
        """`chi2`, the `point` that gives it, and whether the search for that was `complete`."""
        within = self.grid[0] <= mass <= self.grid[-1]
        with suppress(ZeroLikelihood if within else InputError), np.errstate(all="ignore"):
            return self._lowest(mass)
        point = np.where(np.arange(len(self.latest.free)) == self.column, mass, np.nan)
        return {"chi2": np.array(np.inf), "point": point, "complete": np.array(True)}

    def dips(self, lightest: float, heaviest: float) -> Array:
        """Masses near the minima in this range. Each is looked at again, with the running started next to it."""
        found: list[float] = []
        with suppress(InputError), np.errstate(all="ignore"):  # within the grid, __call__ reports it
            for mass in self._minima(lightest / _NEAR, heaviest * _NEAR):
                if lightest <= mass <= heaviest:
                    found += [mass, *self._minima(mass / _NEAR, mass * _NEAR)]
        return np.array(found)

    def problem(self, mass: float) -> Problem:
        """With the running started at this mass. The mass itself stays a parameter."""
        start = self._start_for(mass)
        if start != self._start:
            self.latest, self._start = self.inputs.problem(self.parameters, start, like=self.latest), start
        return self.latest

    def _start_for(self, mass: float) -> float:
        return self.inputs.start(self.parameters.fixed | {self.name: float(np.clip(mass, *self.span))})

    def _lowest(self, mass: float) -> Arrays:
        if self.has_couplings:
            solutions = self._search(self.problem(mass), mass, mass)
            point, chi2 = solutions.points[solutions.best], solutions.values[solutions.best]
            return {"chi2": chi2, "point": point, "complete": np.array(solutions.complete)}
        point = np.array([mass])
        return {"chi2": self._without_couplings(point, mass)[0], "point": point, "complete": np.array(True)}

    def _without_couplings(self, masses: Array, running_mass: float) -> Array:
        """chi2 at these masses, with the running started at one mass."""
        points, problem, start = masses[:, None], self.latest, self._start_for(running_mass)
        walls = np.where(problem.inequalities.allow(points), 0, np.inf)
        if start == self._start or problem.python_terms or not self.inputs.tables:
            return self.problem(running_mass).chi2(points) + walls
        # Only the tables' rows, which come first, depend on the start. A whole problem takes ten times longer.
        tables = self.inputs.running_rows.at(start, self._variables)
        with np.errstate(all="ignore"):
            rows = problem.predictions.polynomial(problem.variables(points))
            rows[:, : len(tables)] = tables(self.parameters.values(points, tables.names))
            return problem.likelihood.chi2(problem.predictions.values(rows)) + walls

    def _minima(self, lightest: float, heaviest: float) -> Array:
        """Those between two masses, with the running held at their middle."""
        middle_mass = np.sqrt(lightest * heaviest)
        if self.has_couplings:
            found = self._search(self.problem(middle_mass), lightest, heaviest)
            masses = found.points[:, self.column]
            between = (masses > lightest) & (masses < heaviest)
            return _thinned(masses[between], found.values[between])
        masses = np.geomspace(lightest, heaviest, _FINE)
        chi2 = self._without_couplings(masses, middle_mass)
        left, middle, right = chi2[:-2], chi2[1:-1], chi2[2:]
        is_flat = np.maximum(left, right) <= middle + _ROUNDING * (1 + np.abs(middle))
        return masses[1:-1][(middle <= left) & (middle < right) & ~is_flat]

    def _search(self, problem: Problem, lightest: float, heaviest: float) -> "Solutions":
        from bayesfit.inference.minimise.search import (
            find_solutions,  # it loads numba, which a mass alone does not need
        )

        rng = np.random.default_rng(self.seed)
        low, high = np.array(problem.prior.box)
        low[self.column], high[self.column] = lightest, heaviest
        # Where couplings are small the likelihood may have a narrow valley, which draws from the prior miss.
        starts = problem.prior.draw(_SMALL, rng) * np.geomspace(1e-3, 1, _SMALL)[:, None]
        starts[:, self.column] = np.geomspace(lightest, heaviest, _SMALL)[rng.permutation(_SMALL)]
        return find_solutions(problem, rng, np.clip(starts, low, high), (low, high))


def _thinned(masses: Array, chi2: Array) -> Array:
    """The masses of these minima. Of those in a row at one height, which are a flat valley, only a few."""
    masses, first = np.unique(masses, return_index=True)
    valleys = np.split(masses, np.flatnonzero(np.abs(np.diff(chi2[first])) > NO_DIFFERENCE) + 1)
    kept = [own[np.linspace(0, len(own) - 1, min(len(own), _PER_VALLEY)).astype(int)] for own in valleys]
    return np.concatenate(kept)
