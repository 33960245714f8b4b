"""chi2 against the mass of a UV model, and the masses that it excludes."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtri

from bayesfit import limits
from bayesfit.arrays import Array, Arrays
from bayesfit.building.problem import Inputs
from bayesfit.config.schema import Coefficient
from bayesfit.errors import InputError, located, suggest
from bayesfit.execution.executor import Executor, Report, silent, usable_cores
from bayesfit.model.parameters import Parameters
from bayesfit.model.problem import Problem
from bayesfit.numerics.minimise import descend
from bayesfit.parsed import numbers

_STARTS = 32
_BEYOND = np.array([2, 6, 40, 1e8])  # times the largest mass; the last stands for infinity
_LEVEL = 1e-3  # a difference of chi2 that counts as none
_PRECISION = 1e-4  # relative, of a limit


@dataclass(frozen=True)
class MassScan:
    """`chi2` at each of `masses` is minimised over the other free parameters, whose values are `couplings`.

    `minimum` is the lowest chi2 found, at `best_mass`, which is infinite if no mass beats decoupling.
    `allowed` are the intervals, within the scanned range, where chi2 exceeds it by less than `threshold`.
    """

    name: str
    masses: Array
    chi2: Array
    couplings: Arrays
    best_mass: float
    minimum: float
    level: float
    threshold: float
    allowed: list[tuple[float, float]]

    @property
    def limit(self) -> float | None:
        """All scanned masses below it are excluded. `None` if the lightest is allowed, or none is."""
        return self.allowed[0][0] if self.allowed and self.allowed[0][0] > self.masses[0] else None


def mass_scan(
    config: str | Path,
    masses: ArrayLike | None = None,
    *,
    mass: str | None = None,
    points: int = 25,
    level: float = 0.95,
    overrides: Iterable[str] = (),
    jobs: int | None = None,
    progress: Callable[[str, float], None] = silent,
) -> MassScan:
    """Scan the coefficient `mass`, by default `model.mass`, with the running started again at each value.

    Without `masses`, there are `points` of them from its min to its max, evenly spaced in the logarithm.
    """
    if not 0 < level < 1:
        raise InputError(f"the level is {level:g}, but must lie between 0 and 1, such as 0.95.")
    inputs = Inputs.read(Path(config), overrides)
    with located(config):
        name = _mass_name(inputs, mass)
        grid = _grid(name, inputs.config.coefficients[name], masses, points)
        profile = _Profile(inputs, name, grid)
        return _scan(profile, grid, level, Executor(jobs or usable_cores(), progress))


class _Profile:
    """The lowest chi2, with any Gaussian priors, at a given mass."""

    def __init__(self, inputs: Inputs, name: str, grid: Array) -> None:
        span = Coefficient(min=float(grid[0]), max=float(grid[-1]))
        self.inputs, self.name = inputs, name
        self.parameters = Parameters(inputs.config.coefficients | {name: span})
        self.column = self.parameters.free.index(name)
        self._last: tuple[float, Problem] | None = None

    def __call__(self, mass: float, running_from: float | None = None) -> Arrays:
        problem = self._problem(running_from or mass)
        low, high = np.array(problem.prior.box)
        low[self.column] = high[self.column] = mass
        if len(low) == 1:
            return {"chi2": problem.chi2(low)[0], "point": low}
        draws = problem.prior.draw(self.inputs.config.fit.starts or _STARTS, np.random.default_rng(0))
        # Where couplings are small the likelihood may have a narrow valley, which draws from the prior miss.
        starts = np.vstack([draws, draws * np.geomspace(1e-3, 1, len(draws))[:, None]])
        minima = descend(problem, starts, limits=(low, high))
        best = np.nanargmin(minima.values)
        return {"chi2": minima.values[best], "point": minima.points[best]}

    def _problem(self, mass: float) -> Problem:
        start = self.inputs.start(self.parameters.fixed | {self.name: mass})
        if self._last is None or self._last[0] != start:
            self._last = start, self.inputs.problem(self.parameters, start)
        return self._last[1]


def _scan(profile: _Profile, grid: Array, level: float, executor: Executor) -> MassScan:
    from scipy.optimize import brentq, minimize_scalar

    # The best fit may lie beyond the range, and the limit must not depend on where the range ends.
    masses = np.r_[grid, grid[-1] * _BEYOND]

    def node(index: int, _: Report) -> Arrays:
        if index < len(grid):
            return profile(masses[index])
        with suppress(InputError), np.errstate(all="ignore"):  # a model need not be defined out there
            found = profile(masses[index], min(masses[index], masses[-2]))
            return {"chi2": np.nan_to_num(found["chi2"], nan=np.inf)}
        return {"chi2": np.array(np.inf)}

    # The first is made here, so that the workers inherit what it imports.
    found = [profile(grid[0]), *executor.map("masses", node, range(1, len(masses)))]
    chi2, logs = np.array([each["chi2"] for each in found]), np.log(masses)
    curve = dict(zip(logs.tolist(), chi2.tolist(), strict=True))

    def chi2_at(log: float) -> float:
        return curve[log] if log in curve else float(profile(np.exp(log))["chi2"])

    def bottom(dip: int, _: Report) -> Arrays:
        best = minimize_scalar(chi2_at, bounds=(logs[max(dip - 1, 0)], logs[dip + 1]), options={"xatol": 1e-4})
        return {"point": np.array([best.x, best.fun])}

    curve |= dict(each["point"].tolist() for each in executor.map("minima", bottom, _dips(chi2[:-1])))
    minimum, threshold = min(curve.values()), float(chdtri(1, 1 - level))
    best_mass = np.inf if chi2[-1] <= minimum + _LEVEL else float(np.exp(min(curve, key=chi2_at)))
    nodes = sorted(log for log in curve if log <= logs[len(grid) - 1])
    inside = np.array([curve[log] <= minimum + threshold for log in nodes])

    def excess(log: float) -> float:  # in logarithms, where a power law is a line
        return np.log1p(max(chi2_at(log) - minimum, 0)) - np.log1p(threshold)

    def crossing(i: int, _: Report) -> Arrays:
        return {"mass": np.exp(brentq(excess, *nodes[i : i + 2], xtol=_PRECISION))}

    edges = [each["mass"] for each in executor.map("limits", crossing, np.flatnonzero(np.diff(inside)).tolist())]
    ends = np.r_[grid[:1][inside[:1]], edges, grid[-1:][inside[-1:]]].tolist()
    allowed = list(zip(ends[::2], ends[1::2], strict=True))
    points = np.array([each["point"] for each in found[: len(grid)]])
    couplings = {name: c for name, c in zip(profile.parameters.free, points.T, strict=True) if name != profile.name}
    return MassScan(profile.name, grid, chi2[: len(grid)], couplings, best_mass, minimum, level, threshold, allowed)


def _dips(chi2: Array) -> list[int]:
    """The points, but for the last, between whose neighbours a lower chi2 may lie."""
    left, middle, right = np.r_[chi2[1], chi2[:-2]], chi2[:-1], chi2[1:]
    lower, higher = np.minimum(left, right), np.maximum(left, right)
    return np.flatnonzero((middle <= lower) & (higher > middle + _LEVEL) & (higher < 1e300)).tolist()


def _mass_name(inputs: Inputs, given: str | None) -> str:
    name, coefficients = given or inputs.config.model.mass, inputs.config.coefficients
    if name is None:
        raise InputError('no mass is named. Add mass = "NAME" under [model], or give --mass NAME.')
    if name not in coefficients:
        raise InputError(f"the mass {name!r} is not under [coefficients]. {suggest(name, coefficients)}")
    if coefficients[name].expression is not None:
        raise InputError(f"the mass {name!r} has an expression. Scan a name that the expression uses.")
    return name


def _grid(name: str, prior: Coefficient, masses: ArrayLike | None, points: int) -> Array:
    if masses is None:
        if prior.min is None or prior.max is None or prior.min <= 0:
            raise InputError(f"coefficients.{name} needs a min above zero and a max. Give them, or list the masses.")
        limits.at_most(points, 100_000, "masses")
        masses = np.geomspace(prior.min, prior.max, max(points, 0))
    grid = np.unique(numbers(masses, "masses", np.size(masses)))
    if len(grid) < 2 or grid[0] <= 0:
        raise InputError(f"the masses are {grid.tolist()}. Give two or more, all above zero.")
    return grid
