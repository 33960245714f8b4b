"""Whether each part of the data agrees with the rest.

The statistic is the rise of the least chi2 when the part joins the rest. A shared systematic that the rest has
measured is then already known to the part, so the statistic tests the part given the rest.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import chdtrc, ndtri

from bayesfit.arrays import Array, Arrays
from bayesfit.errors import InputError
from bayesfit.execution.executor import Executor, Report
from bayesfit.methods.parabola import Parabola
from bayesfit.model.problem import Problem
from bayesfit.numerics.svd import linear_part
from bayesfit.result.result import Result
from bayesfit.studies.parts import part_labels, without

EXACT, SIMULATED, EXTRAPOLATED, UNTESTED = "exact", "simulated", "extrapolated", "untested"
EXPERIMENTS = 1000
_FEWEST = 100
_SAME = 1e-3  # in chi2: the minimiser cannot tell smaller differences


@dataclass(frozen=True)
class Tension:
    """An entry for each label. `delta_chi2` is the statistic, and `expected` its mean for data that agree.

    `p_value` is the chance of a larger one, with the Monte Carlo `error` that its `experiments` leave. `how` has a word
    for each label. Where the rest cannot predict anything about a part, it is untested and its p-value is NaN.
    """

    by: str
    labels: tuple[str, ...]
    delta_chi2: Array
    expected: Array
    p_value: Array
    error: Array
    experiments: Array
    how: tuple[str, ...]

    @property
    def significance(self) -> Array:
        """In sigmas, two-sided: p = 0.05 is 1.96."""
        return np.abs(ndtri(np.maximum(self.p_value, 1e-300) / 2))


def tension(
    source: Result | Problem,
    by: Literal["dataset", "group"] = "dataset",
    parts: Sequence[str] | None = None,
    experiments: int = EXPERIMENTS,
    seed: int | None = None,
    executor: Executor | None = None,
) -> Tension:
    """All free coefficients vary together. A model that is not linear takes up to `experiments` sets of pseudo-data."""
    if isinstance(source, Result):
        source.distribution.require_own_problem("tension")
        problem, own_seed = source.problem, source.seed
    else:
        problem, own_seed = source, source.settings.seed or 0
    _check(problem, by, experiments)
    labels = part_labels(problem, by, parts)
    if problem.is_quadratic and (problem.objective.signs > 0).all():
        whole = _least_squares(problem)

        def task(index: int, _: Report) -> Arrays:
            return _exact(*(whole - _least_squares(without(problem, by, labels[index]))))
    else:
        from bayesfit.studies.experiments import Experiments  # slow to import

        simulation = Experiments(problem, own_seed if seed is None else seed)

        def task(index: int, _: Report) -> Arrays:
            return _ranked(*simulation.rises(by, labels[index], experiments))

    done = (executor or Executor()).map("tension", task, range(len(labels)))
    columns = {key: np.array([each[key] for each in done]) for key in done[0]}
    how = tuple(columns.pop("how").tolist())
    return Tension(by, tuple(labels), how=how, **columns)


def _check(problem: Problem, by: str, experiments: int) -> None:
    if by == "systematic":
        raise InputError("tension is between datasets or groups. For the errors, use impact.")
    if problem.python_terms:
        raise InputError(
            f"pseudo-data cannot be drawn for the Python term {problem.python_terms[0].name!r}, so no significance can "
            "be calibrated. Leave it out of the config, or give it as data."
        )
    if experiments < _FEWEST:
        raise InputError(f"{experiments} pseudo-experiments are too few to calibrate with. Ask for {_FEWEST} or more.")


def _least_squares(problem: Problem) -> Array:
    """The least chi2 with no limits, and its degrees of freedom. A Gaussian prior counts as a measurement."""
    constant, table = linear_part(problem.objective.squares)
    parabola = Parabola.of_positive_rows(problem, np.zeros(len(problem.free)), table, constant, problem.objective.signs)
    chi2 = np.sum((constant + table @ parabola.centre) ** 2) + problem.prior.chi2(parabola.centre)
    return np.array([chi2, problem.likelihood.degrees_of_freedom + problem.prior.gaussian.sum() - len(parabola.svd.s)])


def _exact(rise: float, freedom: float) -> Arrays:
    """The rise has a chi2 distribution: of the part's points, less the directions that only it measures."""
    if freedom < 1:
        return _row(0.0, 0.0, np.nan, np.nan, 0, UNTESTED)
    rise = max(rise, 0.0)
    return _row(rise, freedom, chdtrc(freedom, rise), 0.0, 0, EXACT)


def _ranked(rise: float, simulated: Array) -> Arrays:
    """Ties, as low counts have them, count half."""
    count, mean = len(simulated), simulated.mean()
    if max(rise, simulated.max()) < _SAME:
        return _row(rise, mean, np.nan, np.nan, count, UNTESTED)
    larger = np.sum(simulated > rise + _SAME) + np.sum(np.abs(simulated - rise) <= _SAME) / 2
    p_value = (larger + 0.5) / (count + 1)
    if larger or mean < _SAME:
        return _row(rise, mean, p_value, np.sqrt(p_value * (1 - p_value) / count), count, SIMULATED)
    # Beyond the last experiment, take the scaled chi2 distribution that has their mean and variance.
    scale = max(simulated.var() / (2 * mean), _SAME)
    return _row(rise, mean, min(p_value, chdtrc(mean / scale, rise / scale)), np.nan, count, EXTRAPOLATED)


def _row(rise: float, expected: float, p_value: float, error: float, experiments: int, how: str) -> Arrays:
    row = {"delta_chi2": rise, "expected": expected, "p_value": p_value, "error": error, "experiments": experiments}
    return {key: np.array(value) for key, value in row.items()} | {"how": np.array(how)}
