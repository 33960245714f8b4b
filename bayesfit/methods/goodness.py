"""Whether the model describes the data at all."""

import numpy as np
from scipy.special import chdtrc

from bayesfit.arrays import Array
from bayesfit.model.problem import Problem
from bayesfit.result.verdict import Check

_IMPLAUSIBLE = 1e-6
_AT_FAULT = 1e-3  # a dataset's own p-value
_NAMED = 5


def goodness_check(problem: Problem, best: Array, joint: bool = True) -> Check:
    """The p-value is P(X > chi2), for X with a chi2 distribution of (points - measured directions) degrees of freedom.

    chi2 is that of the data and the nuisance parameters' priors. Python terms have no known scale, and are left out.
    Unless the fit is `joint`, only the coefficients that are not as in the SM were varied.
    """
    predictions = problem.predict(best)
    is_nuisance = np.isin(problem.free, problem.parameters.nuisances)
    chi2 = float(problem.likelihood.chi2(predictions)[0] + (best[is_nuisance] ** 2).sum())
    varied = ~is_nuisance & (joint | (best != problem.parameters.sm_point))
    freedom = max(1, problem.likelihood.degrees_of_freedom - _measured_directions(problem, best, varied))
    p_value = chdtrc(freedom, max(chi2, 0.0))
    whose = "the best fit" if joint else "the best of the fits"
    chance = f"p = {p_value:.2g}" if p_value > 1e-99 else "p < 1e-99"
    finding = (
        f"{whose} has chi2 = {chi2:.1f} for {freedom} {'degree' if freedom == 1 else 'degrees'} of freedom, {chance}"
    )
    if p_value >= _IMPLAUSIBLE:
        return Check("goodness", True, f"{finding}.")
    remedy = (
        f"The model does not describe the data, above all {_at_fault(problem, predictions)}. "
        "Check those data, their errors and their tables, or widen the priors."
    )
    return Check.of("goodness", False, finding, remedy)


def _measured_directions(problem: Problem, best: Array, varied: Array) -> int:
    """Those in which the data say more than the prior. A coefficient that a limit holds cannot absorb anything."""
    prior = problem.prior
    movable = varied & (best != prior.low) & (best != prior.high)
    slopes = np.nan_to_num(problem.jacobian(best)[0][:, movable], posinf=0, neginf=0)
    return int(np.count_nonzero(np.linalg.svd(slopes * prior.width[movable] / 4, compute_uv=False) > 1))


def _at_fault(problem: Problem, predictions: Array) -> str:
    """The datasets that fit worst, and always at least one."""
    parts = problem.partition("dataset")
    [chi2], freedom = parts.chi2(predictions), np.maximum(parts.degrees_of_freedom, 1)
    p_values = chdtrc(freedom, np.maximum(chi2, 0))
    worst_first = np.lexsort([freedom - chi2, p_values])
    count = max(1, int(np.count_nonzero(p_values < _AT_FAULT)))
    named = [f"{parts.labels[i]} ({chi2[i]:.1f} for {freedom[i]})" for i in worst_first[: min(count, _NAMED)]]
    if count > _NAMED:
        named.append(f"and {count - _NAMED} more")
    return ", ".join(named)
