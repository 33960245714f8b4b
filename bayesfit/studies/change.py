"""What leaving out one part does to the bounds, and how to find that with the fit's own method."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bayesfit.analysis.bounds import bounds
from bayesfit.arrays import Array
from bayesfit.execution.executor import Executor
from bayesfit.inference.integrate.subspace import integrable
from bayesfit.inference.weighted import Ordered
from bayesfit.methods import registry
from bayesfit.model.problem import Problem
from bayesfit.result.marginal import SampleMarginal
from bayesfit.result.result import Result

EXACT, REWEIGHTED, REFITTED, FAILED = "exact", "reweighted", "refitted", "failed"
# Stored samples are shuffled. The walk leaves their bounds at most this much less precise than independent ones.
CORRELATED = 1.6
SEPARATOR = "; "
_EVEN = 4000  # quantiles, which stand for the samples of a separate fit


class Change(NamedTuple):
    """For each name: the new 95% width, the relative error of its ratio to the old, and its marks, as one text."""

    widths: Array
    errors: Array
    marks: Array
    how: str
    doubt: str = ""


def joined(marks: Mapping[str, Sequence[str]], names: Sequence[str]) -> Array:
    return np.array([SEPARATOR.join(marks.get(name, ())) for name in names])


class Refitting:
    """Fits each changed problem as the result's own was fitted, and with the same seed."""

    def __init__(self, result: Result, names: list[str]) -> None:
        self.seed, self.names = result.seed, names
        self.widths, self.errors = _widths(result, names)

    def change(self, changed: Problem, rng: np.random.Generator) -> Change:
        result = registry.fit(changed, self.seed, Executor())
        widths, errors = _widths(result, self.names)
        errors = np.hypot(errors, self.errors)
        how = REFITTED if errors.any() or result.kind.is_local else EXACT
        doubt = "" if result.verdict.trusted else result.verdict.headline
        return Change(widths, errors, joined(result.verdict.marks, self.names), how, doubt)


def _widths(result: Result, names: list[str]) -> tuple[Array, Array]:
    """And their relative errors, which are zero where a distribution is not known through samples."""
    ends, marginals = bounds(result), result.distribution.marginals
    errors, sampled_apart = np.zeros(len(names)), not result.distribution.joint and not integrable(result.problem)
    for index, name in enumerate(names):
        if isinstance(marginals.get(name), SampleMarginal) and result.samples is not None:
            column = result.samples[:, [result.names.index(name)]]
            [errors[index]] = CORRELATED * Ordered(column).widths().errors(len(column))
        elif sampled_apart and name in marginals:
            even = marginals[name].quantile((np.arange(_EVEN) + 0.5) / _EVEN)[:, None]
            scale = CORRELATED * np.sqrt(_EVEN / result.problem.settings.samples)
            [errors[index]] = scale * Ordered(even).widths().errors(_EVEN)
    return np.array([ends[name][1] - ends[name][0] for name in names]), errors
