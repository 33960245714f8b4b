"""Whether the model describes the data at all."""

import numpy as np

from bayesfit.arrays import Array
from bayesfit.model.problem import Problem
from bayesfit.result.verdict import Check
from bayesfit.verdict.p_values import MANY, chance_of_chi2, chances_of_counts

_IMPLAUSIBLE = 1e-6
_AT_FAULT = 1e-3  # a dataset's own p-value
_NAMED = 5


def goodness_check(problem: Problem, best: Array, joint: bool = True) -> Check:
    """The chance of the best fit's chi2, and that of its worst count, which many quiet bins would hide in the sum.

    chi2 is that of the data and the nuisance parameters' priors. Python terms have no known scale, and are left out.
    Unless the fit is `joint`, only the coefficients that are not as in the SM were varied.
    """
    predictions = problem.predict(best)
    chi2 = float(problem.likelihood.chi2(predictions)[0] + problem.pulls_chi2(best))
    # A nuisance parameter with a Gaussian prior brings a measurement along, for the degree of freedom that it takes.
    varied = np.where(problem.is_nuisance, ~problem.prior.gaussian, joint | (best != problem.parameters.sm_point))
    freedom = max(1, problem.likelihood.degrees_of_freedom - _measured_directions(problem, best, varied))
    p_value = _chance(problem, best, np.ones(len(predictions[0]), dtype=bool), chi2, freedom)
    whose = "the best fit" if joint else "the best of the fits"
    degrees = "degree" if freedom == 1 else "degrees"
    finding = f"{whose} has chi2 = {chi2:.1f} for {freedom} {degrees} of freedom, {_written(p_value)}"
    of_worst, worst = _worst_count(problem, predictions[0])
    if of_worst < min(p_value, _AT_FAULT):
        finding += f". But {worst}: among all the counts, {_written(of_worst)}"
    if min(p_value, of_worst) >= _IMPLAUSIBLE:
        return Check("goodness", True, f"{finding}.")
    where = f", above all {_at_fault(problem, best)}" if p_value < _IMPLAUSIBLE else ""
    remedy = (
        f"The model does not describe the data{where}. "
        "Check those data, their errors and their tables, or widen the priors."
    )
    return Check.of("goodness", False, finding, remedy)


def _written(p_value: float) -> str:
    return f"p = {p_value:.2g}" if p_value > 1e-90 else "p < 1e-90"


def _chance(problem: Problem, best: Array, chosen: Array, chi2: float, freedom: int) -> float:
    """For the `chosen` points. Low counts take their part of the `freedom`, and a fit absorbs the highest first."""
    counts = problem.likelihood.points_of(lambda term: term.counts_events) & chosen
    if not counts.any():
        return chance_of_chi2(chi2, freedom, np.zeros(0))
    # A parameter that moves one bin alone follows that bin's count, and says nothing of what was expected.
    own = np.diff(problem.shifts.indptr) == 1
    pulls = best[problem.is_from_error]
    expected = problem.predict(best)[0] - (own * pulls) @ problem.shifts
    low = counts & (expected < MANY)
    # With an error of its own, a low count lies between a plain one and a Gaussian. Neither may call it bad alone.
    either = [low, low & (own @ abs(problem.shifts) == 0)] if own.any() else [low]
    means = [np.sort(expected[each])[:freedom] for each in either]
    return max(chance_of_chi2(chi2, freedom - len(each), each) for each in means)


def _worst_count(problem: Problem, predictions: Array) -> tuple[float, str]:
    """The chance that any bin is as far out as the worst one, and what that one has."""
    counts = np.flatnonzero(problem.likelihood.points_of(lambda term: term.counts_events))
    if not len(counts):
        return 1.0, ""
    chances = chances_of_counts(problem.data.values[counts], predictions[counts])
    worst, data = counts[chances.argmin()], problem.data
    place = f"bin {data.bins[worst]} of {np.repeat(data.datasets, data.sizes)[worst]}"
    return len(counts) * chances.min(), f"{place} has {data.values[worst]:g} events for {predictions[worst]:.3g}"


def _measured_directions(problem: Problem, best: Array, varied: Array) -> int:
    """Those in which the data say more than the prior. A coefficient that a limit holds cannot absorb anything."""
    prior = problem.prior
    movable = varied & (best != prior.low) & (best != prior.high)
    slopes = np.nan_to_num(problem.jacobian(best)[0][:, movable], posinf=0, neginf=0)
    return int(np.count_nonzero(np.linalg.svd(slopes * prior.width[movable] / 4, compute_uv=False) > 1))


def _at_fault(problem: Problem, best: Array) -> str:
    """The datasets that fit worst, and always at least one."""
    parts = problem.partition("dataset")
    [chi2], freedom = parts.chi2(problem.predict(best)), np.maximum(parts.degrees_of_freedom, 1)
    p_values = np.array([_chance(problem, best, parts.owner == i, chi2[i], freedom[i]) for i in range(len(chi2))])
    worst_first = np.lexsort([freedom - chi2, p_values])
    count = max(1, int(np.count_nonzero(p_values < _AT_FAULT)))
    named = [f"{parts.labels[i]} ({chi2[i]:.1f} for {freedom[i]})" for i in worst_first[: min(count, _NAMED)]]
    if count > _NAMED:
        named.append(f"and {count - _NAMED} more")
    return ", ".join(named)
