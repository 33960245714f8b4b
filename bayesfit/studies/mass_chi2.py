"""A UV model's chi2 at any mass, with the running started there and the couplings at their best."""

from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from bayesfit.arrays import Array, Arrays
from bayesfit.building.problem import Inputs
from bayesfit.config.schema import Coefficient
from bayesfit.errors import InputError
from bayesfit.model.parameters import Parameters
from bayesfit.model.problem import Problem

if TYPE_CHECKING:
    from bayesfit.numerics.solutions import Solutions

_FINE = 200  # masses in a look for dips
_NEAR = 1.15  # a factor on the mass
_SMALL = 32  # starts at small couplings
_ROUNDING = 1e-6  # relative, of chi2


class MassChi2:
    """chi2 includes any Gaussian priors. The model must be defined over the `grid`, but need not be beyond it.

    The running starts no higher than it does for the mass `heaviest`.
    """

    def __init__(self, inputs: Inputs, name: str, grid: Array, heaviest: float, seed: int) -> None:
        span = Coefficient(min=float(grid[0]), max=float(grid[-1]), dimension=4)
        self.inputs, self.name, self.grid, self.heaviest, self.seed = inputs, name, grid, heaviest, seed
        self.parameters = Parameters(inputs.parameters.given | {name: span})
        self.column = self.parameters.free.index(name)
        self._last: tuple[float, Problem] | None = None

    def __call__(self, mass: float) -> Arrays:
        """`chi2`, the `point` that gives it, and whether the search for that was `complete`."""
        if mass <= self.grid[-1]:
            return self._lowest(mass)
        with suppress(InputError), np.errstate(all="ignore"):
            return self._lowest(mass)
        return {"chi2": np.array(np.inf), "complete": np.array(True)}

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
        start = self.inputs.start(self.parameters.fixed | {self.name: min(mass, self.heaviest)})
        if self._last is None or self._last[0] != start:
            like = self._last[1] if self._last else None
            self._last = start, self.inputs.problem(self.parameters, start, like)
        return self._last[1]

    def _lowest(self, mass: float) -> Arrays:
        problem = self.problem(mass)
        if len(problem.prior.low) == 1:
            point = np.array([mass])
            chi2, complete = problem.chi2(point)[0], True
        else:
            solutions = self._search(problem, mass, mass)
            point, chi2 = solutions.points[solutions.best], solutions.values[solutions.best]
            complete = solutions.complete
        return {"chi2": np.where(np.isnan(chi2), np.inf, chi2), "point": point, "complete": np.array(complete)}

    def _minima(self, lightest: float, heaviest: float) -> Array:
        """Those between two masses, with the running held at their middle."""
        problem = self.problem(np.sqrt(lightest * heaviest))
        if len(problem.prior.low) > 1:
            masses = self._search(problem, lightest, heaviest).points[:, self.column]
            return masses[(masses > lightest) & (masses < heaviest)]
        masses = np.geomspace(lightest, heaviest, _FINE)
        chi2 = problem.chi2(masses[:, None])
        left, middle, right = chi2[:-2], chi2[1:-1], chi2[2:]
        is_flat = np.maximum(left, right) <= middle + _ROUNDING * (1 + np.abs(middle))
        return masses[1:-1][(middle <= left) & (middle < right) & ~is_flat]

    def _search(self, problem: Problem, lightest: float, heaviest: float) -> "Solutions":
        from bayesfit.numerics.search import find_solutions  # it loads numba, which a mass alone does not need

        rng = np.random.default_rng(self.seed)
        low, high = np.array(problem.prior.box)
        low[self.column], high[self.column] = lightest, heaviest
        # Where couplings are small the likelihood may have a narrow valley, which draws from the prior miss.
        starts = problem.prior.draw(_SMALL, rng) * np.geomspace(1e-3, 1, _SMALL)[:, None]
        starts[:, self.column] = np.geomspace(lightest, heaviest, _SMALL)[rng.permutation(_SMALL)]
        return find_solutions(problem, rng, np.clip(starts, low, high), (low, high))
