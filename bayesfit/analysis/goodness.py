"""How well the SM and the fit describe the data: chi2 by dataset, predictions, and the Bayes factor."""

from dataclasses import dataclass

import numpy as np

from bayesfit.analysis.best_fit import best_fit
from bayesfit.analysis.scope import NoMeaning, checked_level, left_out
from bayesfit.analysis.standard_model import standard_model_of
from bayesfit.arrays import Array
from bayesfit.model.likelihood.partition import By
from bayesfit.result.result import Result


@dataclass(frozen=True)
class Chi2:
    """`points`, `sm` and `best_fit` have an entry for each label. `best_fit` is NaN where there is no joint one."""

    by: By
    labels: tuple[str, ...]
    points: Array
    sm: Array
    best_fit: Array
    total_sm: float
    total_best_fit: float
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Bands:
    """An entry for each data point. `low` and `high` are the central band of the prediction at `level`.

    `errors` is the mean of `errors_below` and `errors_above`. `upper_limits` is NaN at a point that is measured.
    """

    level: float
    datasets: tuple[str, ...]
    bins: tuple[str, ...]
    data: Array
    errors: Array
    errors_below: Array
    errors_above: Array
    upper_limits: Array
    sm: Array
    best_fit: Array
    low: Array
    median: Array
    high: Array
    notes: tuple[str, ...]


@dataclass(frozen=True)
class BayesFactor:
    """ln of the evidence over the SM's, for the fit or for each individual or pairwise one."""

    labels: tuple[str, ...]
    log_factor: Array
    error: Array
    notes: tuple[str, ...]
    log_evidence: Array
    members: tuple[tuple[str, ...], ...]  # the coefficients that each fit varies


def chi2(result: Result, by: By = "dataset") -> Chi2:
    """Each part's own -2 ln L. For Gaussian data that is r . C^-1 . r, with the part's own block of C."""
    problem, parts, standard = result.problem, result.problem.partition(by), standard_model_of(result.problem)
    notes: list[str] = []
    [sm] = parts.chi2(standard.predictions[None])
    if not standard.known.all():
        sm[parts.owner[~standard.known]] = np.nan
        notes.append(f"The SM has no total, as {standard.reason}.")
    try:
        best = best_fit(result)
    except NoMeaning as reason:
        fitted, total = np.full(len(sm), np.nan), np.nan
        notes.append(f"Only the SM is shown: {reason}")
    else:
        predicted = problem.predict(best.point)
        [fitted] = parts.chi2(predicted)
        total = float(problem.likelihood.chi2(predicted)[0] + problem.pulls_chi2(best.point))
        notes += best.notes
    if problem.parameters.nuisances:
        notes.append("The nuisance parameters are at their best values. Only the totals include their priors.")
    notes += parts.notes + left_out(problem)
    return Chi2(by, parts.labels, parts.points, sm, fitted, standard.chi2, total, tuple(notes))


def predictions(result: Result, level: float = 0.68) -> Bands:
    """The band runs between the (1 - level) / 2 and (1 + level) / 2 quantiles of each prediction."""
    probabilities = np.array([1 - checked_level(level), 1, 1 + level]) / 2
    if not result.problem.datasets:
        raise NoMeaning("this fit has only Python terms, and so no data points to predict.")
    problem, data, best = result.problem, result.problem.data, best_fit(result)
    low, median, high = result.distribution.prediction_quantiles(probabilities)
    below, above = problem.likelihood.errors
    return Bands(
        level=level,
        datasets=tuple(np.repeat(data.datasets, data.sizes).tolist()),
        bins=data.bins,
        data=data.values,
        errors=(below + above) / 2,
        errors_below=below,
        errors_above=above,
        upper_limits=data.upper_limits,
        sm=data.sm,
        best_fit=problem.predict(best.point)[0],
        low=low,
        median=median,
        high=high,
        notes=best.notes,
    )


def bayes_factor(result: Result) -> BayesFactor:
    """ln B = ln Z - ln Z(SM). With no nuisance parameters, ln Z(SM) = -chi2(SM) / 2."""
    problem, separate = result.problem, result.distribution.evidences
    members: tuple[tuple[str, ...], ...]
    if result.log_evidence is not None:
        members, labels = (problem.parameters.of_interest,), ["all"]
        log_z, error = np.array([result.log_evidence]), np.array([result.log_evidence_error], dtype=float)
    elif separate is not None:
        members, log_z, error = separate
        labels = [", ".join(names) for names in members]
    else:
        raise NoMeaning(f"{result.method} fits do not integrate over the prior, so they have no evidence. Use nested.")
    standard = standard_model_of(problem)
    if not standard.known.all():
        raise NoMeaning(f"{standard.reason}, so there is no Bayes factor.")
    sm_log_z, sm_error = standard.log_evidence
    if not np.isfinite(sm_log_z):
        raise NoMeaning("the SM has zero likelihood, as where it predicts no event and one is seen. ln B is infinite.")
    log_factor = log_z - sm_log_z
    note = (
        "A positive ln B favours the fit over the SM. It depends on the priors: doubling the range of one "
        "well-measured coefficient lowers it by 0.69, and leaves the bounds as they are."
    )
    return BayesFactor(tuple(labels), log_factor, np.hypot(error, sm_error), (note,), log_z, members)
