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
from bayesfit.result.verdict import WALL_MARKS, Check, Verdict, rests_on_prior
from bayesfit.studies.change import FAILED, SEPARATOR, Change, Refitting
from bayesfit.studies.parts import By, part_labels, without

if TYPE_CHECKING:
    from bayesfit.studies.reweighting import Reweighting


@dataclass(frozen=True)
class Impact:
    """`width_ratio` is the width of the central 95% interval without a part, over that with it: (labels, names).

    `error` is its Monte Carlo error, and `prior_bound` says where a prior sets either interval. `marks` has the other
    marks of either, as one text. `widths` are those with all the data. `how` has a word for each label, and `doubts` a
    reason for each label whose row cannot be trusted. The `verdict` has the fit's own checks, and one for the rows.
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
    marks: Array
    verdict: Verdict


def impact(
    result: Result, by: By = "dataset", parts: Sequence[str] | None = None, executor: Executor | None = None
) -> Impact:
    """Leave out each part in turn, or each of those that fit the patterns in `parts`."""
    result.distribution.require_own_problem("impact")
    result.problem.require_whole()
    labels, names = part_labels(result.problem, by, parts), result.distribution.names
    checks = result.verdict.checks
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
            change = Change(unknown, unknown, np.full(len(names), ""), FAILED, str(error))
        return {key: np.asarray(value) for key, value in change._asdict().items()}

    done = (executor or Executor()).map("impact", task, range(len(labels)))
    widths, errors, texts, how, reasons = (np.array([each[key] for each in done]) for key in Change._fields)
    with np.errstate(divide="ignore", invalid="ignore"):  # a bound may be infinite, and a derived name constant
        ratios = widths / fitter.widths
        errors = np.where(np.isfinite(ratios), errors * ratios, np.nan)
    own = [result.verdict.marks.get(name, []) for name in names]
    marks = [[{*text.split(SEPARATOR), *own[column]} for column, text in enumerate(row)] for row in texts.tolist()]
    doubts = {label: doubt for label, doubt in zip(labels, reasons.tolist(), strict=True) if doubt}
    finding = f"the fits without {', '.join(doubts)} are in doubt." if doubts else "each fit without a part is sound."
    return Impact(
        by=by,
        labels=tuple(labels),
        names=tuple(names),
        width_ratio=ratios,
        error=errors,
        prior_bound=np.array([[rests_on_prior(each) for each in row] for row in marks]),
        widths=fitter.widths,
        how=tuple(how.tolist()),
        doubts=doubts,
        marks=np.array([[SEPARATOR.join(sorted(each.intersection(WALL_MARKS))) for each in row] for row in marks]),
        verdict=Verdict((*checks, Check("parts", not doubts, finding))),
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
