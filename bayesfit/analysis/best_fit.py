"""The best fit of a joint result."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from bayesfit.arrays import Array
from bayesfit.numerics.minimise import descend
from bayesfit.result.result import Result

_STARTS = 24


@dataclass(frozen=True)
class BestFit:
    """Where chi2 plus the Gaussian priors is least. `point` has the free parameters, `values` the derived too."""

    point: Array
    values: dict[str, float]
    chi2: float
    notes: tuple[str, ...] = ()


_found: WeakKeyDictionary[Result, BestFit] = WeakKeyDictionary()  # most tables and figures need it


def best_fit(result: Result) -> BestFit:
    result.distribution.require_joint("joint best fit")
    if result not in _found:
        _found[result] = _search(result)
    return _found[result]


def _search(result: Result) -> BestFit:
    problem, notes = result.problem, []
    point = result.distribution.best_point
    if point is not None:
        chi2 = problem.chi2(point)[0]
    else:
        samples = result.distribution.points
        known = result.arrays["chi2"] if "chi2" in result.arrays else problem.chi2(samples)
        order = np.argsort(known + problem.prior.chi2(samples))
        if any(term.function is None for term in problem.external):
            point, chi2 = samples[order[0]], known[order[0]]
            notes.append("The best fit is the best sample, as a result file cannot hold extra likelihood terms.")
        else:
            # The samples are shuffled, so the first few reach solutions that the best few miss.
            minima = descend(problem, np.vstack([samples[order[: _STARTS // 2]], samples[: _STARTS // 2]]))
            point = minima.points[minima.values.argmin()]
            chi2 = problem.chi2(point)[0]
    values = dict(zip(result.names, problem.parameters.values(point[None])[0].tolist(), strict=True))
    return BestFit(point, values, float(chi2), tuple(notes))
