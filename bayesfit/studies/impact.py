"""How each bound changes without each part of the data, or without each of their errors."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from threadpoolctl import threadpool_limits

from bayesfit.arrays import Array, Arrays
from bayesfit.errors import InputError
from bayesfit.execution.executor import Executor, Report
from bayesfit.methods import registry
from bayesfit.result.result import Result
from bayesfit.studies.change import FAILED, Change, Refitting, prior_bound
from bayesfit.studies.parts import By, part_labels, without

if TYPE_CHECKING:
    from bayesfit.studies.reweighting import Reweighting


@dataclass(frozen=True)
class Impact:
    """`width_ratio` is the width of the central 95% interval without a part, over that with it: (labels, names).

    `error` is its Monte Carlo error, and `prior_bound` says where a prior sets either interval. `widths` are those with
    all the data. `how` has a word for each label, and `doubts` a reason for each label whose row cannot be trusted.
    """

    by: By
    labels: tuple[str, ...]
    names: tuple[str, ...]
    width_ratio: Array
    error: Array
    prior_bound: Array
    widths: Array
    how: tuple[str, ...]
    doubts: dict[str, str]


def impact(
    result: Result, by: By = "dataset", parts: Sequence[str] | None = None, executor: Executor | None = None
) -> Impact:
    """Leave out each part in turn, or each of those that fit the patterns in `parts`."""
    result.distribution.require_own_problem("impact")
    result.problem.require_python_terms()
    labels, names = part_labels(result.problem, by, parts), result.distribution.names
    with threadpool_limits(1):
        result = _most_exact(result)
        fitter = _fitter(result, names)

    def task(index: int, _: Report) -> Arrays:
        # By the label, so that a row is the same whichever others are asked for.
        rng = np.random.default_rng([result.seed, zlib.crc32(labels[index].encode())])
        try:
            change = fitter.change(without(result.problem, by, labels[index]), rng)
        except InputError as error:  # such as a point that is left with no error at all
            unknown = np.full(len(names), np.nan)
            change = Change(unknown, unknown, np.zeros(len(names), dtype=bool), FAILED, str(error))
        return {key: np.asarray(value) for key, value in change._asdict().items()}

    done = (executor or Executor()).map("impact", task, range(len(labels)))
    widths, errors, marked, how, doubts = (np.array([each[key] for each in done]) for key in Change._fields)
    with np.errstate(divide="ignore", invalid="ignore"):  # a bound may be infinite, and a derived name constant
        ratios = widths / fitter.widths
        errors = np.where(np.isfinite(ratios), errors * ratios, np.nan)
    return Impact(
        by=by,
        labels=tuple(labels),
        names=tuple(names),
        width_ratio=ratios,
        error=errors,
        prior_bound=marked | prior_bound(result.verdict.marks, names),
        widths=fitter.widths,
        how=tuple(how.tolist()),
        doubts={label: doubt for label, doubt in zip(labels, doubts.tolist(), strict=True) if doubt},
    )


def _is_sampled_posterior(result: Result) -> bool:
    """Whether it is the whole joint posterior, with no approximation."""
    return result.distribution.joint and result.kind.is_posterior and not result.kind.is_local


def _most_exact(result: Result) -> Result:
    """Least squares give the posterior of a linear model exactly, whatever method sampled it."""
    problem = result.problem
    exact = problem.settings.model_copy(update={"method": "linear"})
    if problem.is_quadratic and _is_sampled_posterior(result) and exact != problem.settings:
        return registry.fit(problem.with_settings(exact), result.seed, Executor())
    return result


def _fitter(result: Result, names: list[str]) -> "Refitting | Reweighting":
    if result.problem.is_quadratic or not _is_sampled_posterior(result):
        return Refitting(result, names)
    from bayesfit.studies.reweighting import Reweighting  # slow to import

    return Reweighting(result, names)
