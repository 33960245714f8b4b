"""How well the SM and the fit describe the data: chi2 by dataset, predictions, and the Bayes factor."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import sparse

from bayesfit.analysis.best_fit import best_fit
from bayesfit.analysis.scope import NoMeaning, checked_level, left_out
from bayesfit.arrays import Array
from bayesfit.errors import InputError, suggest
from bayesfit.model.data import Measurements
from bayesfit.model.whitening import Whitening
from bayesfit.result.result import Result

By = Literal["dataset", "group"]


@dataclass(frozen=True)
class Partition:
    """The points split by dataset or group. `whitening` uses each part's own block of the covariance."""

    labels: tuple[str, ...]
    owner: Array
    whitening: Whitening
    notes: tuple[str, ...]

    @classmethod
    def of(cls, data: Measurements, by: By) -> "Partition":
        if by not in ("dataset", "group"):
            raise InputError(f"cannot split by {by!r}. {suggest(by, ['dataset', 'group'])}")
        own = data.datasets if by == "dataset" else [group or "ungrouped" for group in data.groups]
        place = {label: index for index, label in enumerate(dict.fromkeys(own))}
        owner = np.repeat([place[label] for label in own], data.sizes)
        entries = data.covariance.tocoo()
        if (inside := owner[entries.row] == owner[entries.col]).all():
            return cls(tuple(place), owner, data.whitening, ())
        blocks = sparse.csr_array((entries.data[inside], (entries.row[inside], entries.col[inside])), entries.shape)
        note = f"Systematics correlate the {by}s. Each row uses its own covariance, so they do not sum to the total."
        return cls(tuple(place), owner, Whitening(blocks), (note,))

    def sum(self, values: Array) -> Array:
        """Add up the first axis, from points to parts."""
        totals = np.zeros((len(self.labels), *values.shape[1:]))
        np.add.at(totals, self.owner, values)
        return totals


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
class Predictions:
    """An entry for each data point. `low` and `high` are the central band of the prediction at `level`."""

    level: float
    datasets: tuple[str, ...]
    bins: tuple[str, ...]
    data: Array
    errors: Array
    sm: Array
    best_fit: Array
    low: Array
    median: Array
    high: Array
    notes: tuple[str, ...]


@dataclass(frozen=True)
class BayesFactor:
    """ln of the evidence over the SM's likelihood, for the fit or for each individual or pairwise one."""

    labels: tuple[str, ...]
    log_factor: Array
    error: Array
    notes: tuple[str, ...]
    log_evidence: Array
    members: tuple[tuple[str, ...], ...]  # the coefficients that each fit varies


def chi2(result: Result, by: By = "dataset") -> Chi2:
    problem, parts = result.problem, Partition.of(result.problem.data, by)
    try:
        best = best_fit(result)
        fitted, notes = problem.predict(best.point)[0], best.notes
    except NoMeaning as reason:
        fitted, notes = np.full(len(parts.owner), np.nan), (f"Only the SM is shown: {reason}",)
    differences = np.column_stack([problem.data.sm, fitted]) - problem.data.values[:, None]
    sm, fit = parts.sum(parts.whitening(differences) ** 2).T
    totals = (problem.data.whitening(differences) ** 2).sum(axis=0).tolist()
    notes += parts.notes + left_out(problem)
    return Chi2(by, parts.labels, np.bincount(parts.owner), sm, fit, totals[0], totals[1], notes)


def predictions(result: Result, level: float = 0.68) -> Predictions:
    probabilities = np.array([1 - checked_level(level), 1, 1 + level]) / 2
    problem, data, best = result.problem, result.problem.data, best_fit(result)
    fitted = problem.predict(best.point)[0]
    low, median, high = result.distribution.prediction_quantiles(probabilities)
    return Predictions(
        level=level,
        datasets=tuple(np.repeat(data.datasets, data.sizes).tolist()),
        bins=data.bins,
        data=data.values,
        errors=data.whitening.errors,
        sm=problem.data.sm,
        best_fit=fitted,
        low=low,
        median=median,
        high=high,
        notes=best.notes,
    )


def bayes_factor(result: Result) -> BayesFactor:
    problem, separate = result.problem, result.distribution.evidences
    if result.log_evidence is not None:
        members, labels = (tuple(problem.free),), ["all"]
        log_z, error = np.array([result.log_evidence]), np.array([result.log_evidence_error])
    elif separate is not None:
        members, log_z, error = separate
        labels = [", ".join(names) for names in members]
    else:
        raise NoMeaning(f"{result.method} fits do not integrate over the prior, so they have no evidence. Use nested.")
    origin = np.zeros((1, len(problem.free)))
    at_sm = not problem.parameters.values(origin, list(problem.parameters.coefficients)).any()
    if problem.external and not (at_sm and all(term.function for term in problem.external)):
        raise NoMeaning(
            "the evidence includes extra likelihood terms whose value in the SM is not known here, "
            "so there is no Bayes factor. Compare `log_evidence` with -chi2 / 2 of the SM yourself."
        )
    sm = (problem.data.whitening(problem.data.sm - problem.data.values) ** 2).sum() + problem.external_chi2(origin)[0]
    note = (
        "A positive ln B favours the fit over the SM. It depends on the priors: doubling the range of one "
        "well-measured coefficient lowers it by 0.69, and leaves the bounds as they are."
    )
    return BayesFactor(tuple(labels), log_z + sm / 2, error, (note,), log_z, members)
