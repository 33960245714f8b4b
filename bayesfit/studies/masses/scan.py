"""chi2 against the mass of a UV model, and the masses that it excludes."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from bayesfit import limits
from bayesfit.analysis.scope import checked_level
from bayesfit.arrays import Array, Arrays
from bayesfit.building.inputs import Inputs
from bayesfit.config.load import Overrides
from bayesfit.errors import InputError, located, suggest
from bayesfit.execution.executor import Executor, silent, usable_cores
from bayesfit.execution.output import claimed
from bayesfit.methods import registry
from bayesfit.parsed import numbers
from bayesfit.result.hdf5 import write_result
from bayesfit.result.mass_profile import held_at_best_mass
from bayesfit.result.result import Result
from bayesfit.result.verdict import Verdict
from bayesfit.studies.masses.allowed import RUNNING_SPAN, Intervals, MassCurve, threshold
from bayesfit.studies.masses.chi2 import MassChi2
from bayesfit.studies.masses.verdict import judged

_POINTS = 25
_MOST_POINTS = 100_000
_USUAL_LEVELS = (0.68, 0.95)


@dataclass(frozen=True)
class MassScan:
    """`chi2` at each of `masses` is minimised over the other free parameters, whose values are `couplings`.

    `minimum` is the lowest chi2 found, at `best_mass`, which is infinite if no mass beats decoupling.
    `allowed` are the intervals, within the scanned range, where chi2 exceeds it by less than `threshold`.
    `result` is the scan as it is stored, with its verdict.
    """

    name: str
    masses: Array
    chi2: Array
    couplings: Arrays
    best_mass: float
    minimum: float
    level: float
    threshold: float
    allowed: Intervals
    result: Result = field(repr=False)

    @property
    def limit(self) -> float | None:
        """All scanned masses below it are excluded. `None` if the lightest is allowed, or none is."""
        return self.allowed[0][0] if self.allowed and self.allowed[0][0] > self.masses[0] else None


def mass_scan(
    config: str | Path,
    masses: ArrayLike | None = None,
    *,
    mass: str | None = None,
    points: int = _POINTS,
    level: float = 0.95,
    overrides: Overrides = (),
    output: str | Path | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
    progress: Callable[[str, float], None] = silent,
) -> MassScan:
    """Scan the coefficient `mass`, by default `model.mass`, with the running started again at each value.

    Without `masses`, there are `points` of them from its min to its max, evenly spaced in the logarithm.
    With an `output`, the result is stored.
    """
    checked_level(level)
    inputs = Inputs.read(Path(config), overrides)
    with located(config):
        name = _mass_name(inputs, mass)
        grid = mass_grid(inputs, name, masses, points)
        executor = Executor(jobs or usable_cores(), progress)
        return scan(inputs, name, grid, level, inputs.config.fit.seed or 0, executor, output, overwrite)


def scanned_mass(inputs: Inputs) -> str | None:
    """A config is that of a mass scan if it names a mass, and leaves it free."""
    name = inputs.config.model.mass
    return name if name and inputs.config.coefficients[name].free else None


def mass_grid(inputs: Inputs, name: str, masses: ArrayLike | None = None, points: int = _POINTS) -> Array:
    if masses is None:
        prior = inputs.config.coefficients[name]
        if prior.min is None or prior.max is None or prior.min <= 0:
            raise InputError(f"coefficients.{name} needs a min above zero and a max. Give them, or list the masses.")
        limits.at_most(points, _MOST_POINTS, "masses")
        masses = np.geomspace(prior.min, prior.max, max(points, 0))
    grid = np.unique(numbers(masses, "masses", np.size(masses)))
    if len(grid) < 2 or grid[0] <= 0:
        raise InputError(f"the masses are {grid.tolist()}. Give two or more, all above zero.")
    return grid


def scan(
    inputs: Inputs,
    name: str,
    grid: Array,
    level: float,
    seed: int,
    executor: Executor,
    output: str | Path | None = None,
    overwrite: bool = False,
) -> MassScan:
    if output is None:
        return _scan(inputs, name, grid, level, seed, executor)
    with claimed(Path(output), overwrite, inputs.files.hashes):
        found = _scan(inputs, name, grid, level, seed, executor)
        write_result(found.result, Path(output))
    return found


def _scan(inputs: Inputs, name: str, grid: Array, level: float, seed: int, executor: Executor) -> MassScan:
    chi2 = MassChi2(inputs, name, grid, (grid[0] / RUNNING_SPAN, grid[-1] * RUNNING_SPAN), seed)
    if not chi2.has_couplings:
        executor = replace(executor, jobs=1)  # starting workers would take longer than the work
    curve = MassCurve.traced(chi2, executor)
    if not np.isfinite(curve.known[curve.best_mass]["chi2"]):
        raise InputError("chi2 is not finite at any mass. Check the expressions, and that no count is negative.")
    allowed, verdict = judged(curve, sorted({level, *_USUAL_LEVELS}))
    best_mass = np.inf if curve.decouples else curve.best_mass
    result = _result(curve, best_mass, allowed, verdict, seed)
    own, free = result.group(result.method), chi2.parameters.free
    couplings = {other: own["points"][:, column] for column, other in enumerate(free) if other != name}
    lightest, heaviest = float(grid[0]), float(grid[-1])
    clipped = [(max(low, lightest), min(high, heaviest)) for low, high in allowed[level]]
    within = [(low, high) for low, high in clipped if low <= high]
    return MassScan(
        name, grid, own["chi2"], couplings, best_mass, curve.minimum, level, threshold(level), within, result
    )


def _result(curve: MassCurve, best_mass: float, allowed: dict[float, Intervals], verdict: Verdict, seed: int) -> Result:
    """Its problem runs from the best mass, where the scan is judged."""
    grid, problem = curve.chi2.grid, curve.chi2.problem(curve.best_mass)
    own = {
        "column": np.array(curve.chi2.column),
        "masses": grid,
        "chi2": np.array([curve.known[mass]["chi2"] for mass in grid]),
        "points": np.array([curve.known[mass]["point"] for mass in grid]),
        "minimum": np.array(curve.minimum),
        "best_mass": np.array(best_mass),
        "best_point": curve.known[curve.best_mass]["point"],
        "allowed": np.array([(level, *interval) for level, intervals in allowed.items() for interval in intervals]),
    }
    arrays = {f"mass_scan/{key}": array for key, array in own.items()}
    result = registry.finished(Result(problem, "mass_scan", seed, verdict, arrays=arrays, form="mass profile"))
    return replace(result, problem=held_at_best_mass(problem, own))


def _mass_name(inputs: Inputs, given: str | None) -> str:
    name, coefficients = given or inputs.config.model.mass, inputs.config.coefficients
    if name is None:
        raise InputError('no mass is named. Add mass = "NAME" under [model], or give --mass NAME.')
    if name not in coefficients:
        raise InputError(f"the mass {name!r} is not under [coefficients]. {suggest(name, coefficients)}")
    if coefficients[name].expression is not None:
        raise InputError(f"the mass {name!r} has an expression. Scan a name that the expression uses.")
    return name
