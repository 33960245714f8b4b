"""The best fit of a joint result."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

from bayesfit.arrays import Array
from bayesfit.methods.best_point import best_point, sample_chi2
from bayesfit.result.result import Result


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
        _found[result] = _described(result, best_point(result))
    return _found[result]


def _described(result: Result, point: Array) -> BestFit:
    problem = result.problem
    values = dict(zip(result.names, problem.parameters.values(point[None])[0].tolist(), strict=True))
    if problem.stored_part is problem:
        return BestFit(point, values, float(problem.chi2(point)[0]))
    if "best_chi2" in result.distribution.arrays:
        return BestFit(point, values, float(result.distribution.arrays["best_chi2"]))
    note = "The best fit is the best sample, as a result file cannot hold extra likelihood terms."
    chi2 = sample_chi2(result)[(result.distribution.points == point).all(axis=1)]
    return BestFit(point, values, float(chi2[0]), (note,))
