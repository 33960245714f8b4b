"""From a table's errors and matrix to the uncertainties that are fitted. None is dropped or counted twice."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from bayesfit.config.data import DatasetEntry
from bayesfit.errors import InputError
from bayesfit.model.likelihood.uncertainty import Origin, Uncertainty
from bayesfit.readers.measurement import Measurement
from bayesfit.readers.printed.error_bars import (
    Error,
    may_hold_counts,
    names,
    quadrature,
    require_names,
    unsettled,
    with_parts,
)
from bayesfit.readers.printed.error_labels import scope_of_title
from bayesfit.readers.printed.matrices import (
    Matrix,
    described_by_correlation,
    described_by_covariance,
    require_agreement,
)
from bayesfit.readers.printed.sources import SHIFT, UNCORRELATED, is_shift, sides_of, uncertainties_of
from bayesfit.readers.printed.totals import itemised, nested, opened, without_overall_total
from bayesfit.readers.printed.up_and_down import paired

KEYS = {"errors", "correlated", "covariance", "correlation", "matrix_errors"}


def with_budget(measurement: Measurement, matrix: Matrix | None, entry: DatasetEntry) -> Measurement:
    """Turn the measurement's `errors` into `uncertainties`. `matrix` is the entry's covariance or correlation."""
    measurement, entry = _with_pairs_joined(measurement, entry)
    errors = _chosen(measurement, entry.errors)
    known = names(measurement.errors if entry.errors is None else errors)
    require_names(entry.correlated, known, "correlated")
    require_names(entry.matrix_errors or [], known, "matrix_errors")
    correlated = {*entry.correlated, *(name for name in known if is_shift(name))}
    correlated -= {SHIFT + name for name in UNCORRELATED}
    counts = entry.likelihood == "poisson"
    if counts:
        errors = opened(errors, [error.name for error in with_parts(errors) if error.label.statistical])
    described = _described(measurement, matrix, errors, correlated, entry)
    inside = names(with_parts(described))
    others = [error for error in opened(errors, correlated | set(names(described))) if error.name not in inside]
    if counts and entry.errors is None:
        _require_statistical_apart(described, others)
    others = itemised(others, correlated)
    if matrix is None and "correlated" not in entry.model_fields_set and not counts:
        _require_luminosity_settled(others, correlated)
    notes = _notes(measurement, errors, entry)
    if others and _rests_on_correlated_sources(matrix, described, entry):
        correlated |= set(names(others))
        notes.append(f"the matrix is that of {described[0].name!r}, and each other error moves all bins together.")
    parts = [part for error in others for part in uncertainties_of(error, error.name in correlated)]
    if matrix is not None:
        described = itemised(described, entry.matrix_errors or ())
        matrix = matrix.times(quadrature(error.size for error in described)) if matrix.correlation else matrix
        parts.insert(0, _from_matrix(matrix, described))
    if not (matrix or known or counts or measurement.uncertainties):
        raise InputError("there are no errors. Add them, or give `covariance`.")
    if matrix is None and not correlated and not counts and len(measurement.values) > 1:
        notes.append("no correlations are given, so its bins are taken as independent.")
    lacking = [] if matrix is None else np.flatnonzero(matrix.lacking).tolist()
    return replace(
        measurement,
        uncertainties=(*parts, *measurement.uncertainties),
        matrix_rounding=None if matrix is None else matrix.rounding,
        unusable=dict.fromkeys(lacking, "is not in the matrix") | measurement.unusable,
        notes=(*measurement.notes, *notes),
    )


def _with_pairs_joined(measurement: Measurement, entry: DatasetEntry) -> tuple[Measurement, DatasetEntry]:
    """The entry may name a source by its sides."""
    errors, sources = paired(measurement.errors, entry.pairs, entry.errors)
    lists = {key: getattr(entry, key) for key in ("errors", "correlated", "matrix_errors")}
    renamed = {key: [sources.get(name, name) for name in listed] for key, listed in lists.items() if listed}
    notes = (f"the sides of one source are joined: {', '.join(sources)}.",) if sources else ()
    joined = replace(measurement, errors=tuple(errors), notes=measurement.notes + notes)
    return joined, entry.model_copy(update=renamed)


def _chosen(measurement: Measurement, listed: list[str] | None) -> list[Error]:
    """The errors to add in quadrature: those that the config lists, or else all that are in no total."""
    errors = measurement.errors
    if listed is not None:
        require_names(listed, names(errors), "errors")
        return [error for error in errors if error.name in listed]
    shifts = [error for error in errors if is_shift(error.name)]
    theory = [measurement.theory_error] if measurement.theory_error else []
    others = nested([error for error in errors if error not in shifts])
    return without_overall_total(others, [shifts, theory, shifts + theory]) + shifts


def _described(
    measurement: Measurement, matrix: Matrix | None, errors: list[Error], correlated: set[str], entry: DatasetEntry
) -> Sequence[Error]:
    """The errors that the matrix stands for."""
    if matrix is None:
        if entry.matrix_errors is not None:
            raise InputError("matrix_errors needs a matrix. Give `covariance` or `correlation`.")
        return []
    diagonal = matrix.diagonal(np.isfinite(measurement.values) & (quadrature(error.size for error in errors) > 0))
    if entry.matrix_errors is not None:
        wanted = entry.matrix_errors
        described = [error for error in opened(errors, {*wanted, *correlated}) if error.name in wanted]
        taken_apart = [name for name in names(with_parts(errors)) if name in wanted and name not in names(described)]
        if taken_apart:
            raise InputError(
                f"matrix_errors has the total {taken_apart[0]!r}, and a part of it is named too. Keep one of them."
            )
        if matrix.correlation and not described:
            raise InputError("a correlation matrix needs errors to go with it. Name them in matrix_errors.")
        if described and not matrix.correlation:
            require_agreement(diagonal, described)
        return described
    errors = [error for error in errors if not is_shift(error.name)]
    if matrix.correlation:
        return described_by_correlation(matrix, errors, correlated, measurement.usual_matrix_errors)
    return described_by_covariance(diagonal, errors, correlated) if errors else []


def _rests_on_correlated_sources(matrix: Matrix | None, described: Sequence[Error], entry: DatasetEntry) -> bool:
    """An untitled correlation goes to the one error called uncorrelated only because the others are correlated."""
    if matrix is None or not matrix.correlation or scope_of_title(matrix.title):
        return False
    chosen_by_user = {"correlated", "matrix_errors"} & entry.model_fields_set
    return not chosen_by_user and len(described) == 1 and described[0].label.uncorrelated


def _from_matrix(matrix: Matrix, described: Sequence[Error]) -> Uncertainty:
    statistical = bool(described) and all(error.label.statistical for error in described)
    name = " + ".join(names(described)) if 0 < len(described) <= 3 else "covariance"
    origin: Origin = "statistical" if statistical else "systematic"
    return Uncertainty(name, origin, matrix=matrix.entries, **sides_of(described))


def _require_statistical_apart(described: Sequence[Error], others: Sequence[Error]) -> None:
    """Counts bring their own statistical errors, so none may hide in an error that becomes a nuisance."""
    if len({error.label.statistical for error in described}) > 1:
        raise InputError("the matrix holds statistical errors and others, but counts need the others alone.")
    errors = [*described, *others]
    for error in errors:
        label = error.label
        if label.scope == "any" and (label.bare or label.total) and not any(e.label.statistical for e in errors):
            raise may_hold_counts(f"the error {error.name!r}", error.name, names(errors))


def _require_luminosity_settled(errors: Sequence[Error], correlated: Collection[str]) -> None:
    """Taken as independent, a luminosity error that outweighs the rest would average away over the bins."""
    for error in errors:
        if not error.label.luminosity or error.name in correlated or np.count_nonzero(error.size) < 2:
            continue
        rest = quadrature(other.size for other in errors if other is not error)
        if np.mean(error.size > rest * 2) > 0.5:
            readings: dict[str, dict[str, object]] = {
                "if it moves all bins together, as is usual": {"correlated": [error.name]},
                "if it is independent": {"correlated": []},
            }
            raise unsettled(f"{error.name!r} outweighs the other errors, and its correlation is not given.", readings)


def _notes(measurement: Measurement, errors: Sequence[Error], entry: DatasetEntry) -> list[str]:
    notes = []
    for total in with_parts(errors):
        if total.parts:
            held = ", ".join(names(total.parts)) if len(total.parts) <= 6 else f"{len(total.parts)} other errors"
            notes.append(f"{total.name} is the total that holds {held}.")
    left_out = [error.name for error in measurement.errors if entry.errors is not None and error not in errors]
    if left_out:
        notes.append(f"`errors` leaves out {', '.join(left_out)}.")
    return notes
