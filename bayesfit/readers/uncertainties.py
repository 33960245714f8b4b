"""From errors by label, and perhaps a matrix, to a measurement. HEPData and CSV tables both come so."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from bayesfit.arrays import Array
from bayesfit.config.data import DatasetEntry
from bayesfit.errors import InputError, suggest
from bayesfit.readers.parts import Measurement

KEYS = {"errors", "correlated", "covariance", "correlation", "matrix_errors"}
_TOTAL = re.compile(r"tot(al)?\.?([ _]+(unc\w*|err\w*)\.?)?", re.IGNORECASE)
_ROUNDING = 0.1  # errors printed with two digits, or made symmetric, differ from a matrix's by less


def with_errors(
    measurement: Measurement,
    errors: Mapping[str, Array],
    matrix: Array | None,
    entry: DatasetEntry,
    shared: Mapping[str, str] | None = None,
) -> Measurement:
    """`matrix` is the entry's covariance or correlation. `shared` gives some labels a systematic's name."""
    names = dict.fromkeys(entry.correlated, "CORR") | dict(shared or {})
    used = _chosen(errors, entry.errors)
    _require(entry.correlated, used, "correlated")
    notes = [f"errors used: {', '.join(used)}, of {len(errors)} listed."] * (0 < len(used) < len(errors))
    covariance = None
    if matrix is not None:
        inside = [label for label in used if label not in names] if entry.matrix_errors is None else entry.matrix_errors
        _require(inside, used, "matrix_errors")
        total = np.sqrt(sum(errors[label] ** 2 for label in inside)) if inside else None
        covariance = _from_correlation(matrix, total) if entry.correlation else _checked(matrix, total, measurement)
        used = [label for label in used if label not in inside]
    elif entry.matrix_errors is not None:
        raise InputError("matrix_errors needs a matrix. Give `covariance` or `correlation`.")
    elif not used:
        raise InputError("there are no errors. Add them, or give `covariance`.")
    elif len(measurement.values) > 1 and not names:
        notes.append("no correlations are given, so its bins are taken as independent.")
    statistical = [label for label in used if re.match(r"stat(?!.*sys)", label, re.IGNORECASE) and label not in names]
    others = [label for label in used if label not in statistical]
    size = len(measurement.values)
    return replace(
        measurement,
        statistical=np.sqrt(sum((errors[label] ** 2 for label in statistical), np.zeros(size))),
        systematics=np.reshape([errors[label] for label in others], (-1, size)),
        names=[names.get(label, "UNCORR") for label in others],
        multiplicative=np.zeros(len(others), dtype=bool),
        covariance=covariance,
        notes=measurement.notes + tuple(notes),
    )


def mirrored(matrix: Array, labels: Sequence[str], needed: Array, correlation: bool) -> Array:
    """Fill in what is NaN from the other triangle. Only the `needed` bins must be whole."""
    matrix = np.where(np.isnan(matrix), matrix.T, matrix)
    if correlation and np.isnan(matrix.diagonal()).all():
        np.fill_diagonal(matrix, 1.0)
    for i, j in np.argwhere(np.isnan(matrix) & np.outer(needed, needed))[:1]:
        raise InputError(f"there is no entry for the bins {labels[i]} and {labels[j]}. Add it, even if it is 0.")
    return np.nan_to_num(matrix)


def _chosen(errors: Mapping[str, Array], listed: list[str] | None) -> list[str]:
    """The labels to add in quadrature. A total must not be counted beside its parts."""
    if listed is not None:
        _require(listed, list(errors), "errors")
        return list(dict.fromkeys(listed))
    if len(totals := [label for label in errors if _TOTAL.fullmatch(label)]) == 1:
        return totals
    variance = sum(error**2 for error in errors.values())
    for label, error in errors.items() if len(errors) > 2 else ():
        if "tot" in label.lower() or (len(error) > 1 and np.allclose(2 * error**2, variance, 0.03, 0)):
            raise InputError(
                f"the error {label!r} looks like a total of others. List those to add in quadrature as `errors`, "
                f"from: {', '.join(map(repr, errors))}."
            )
    return list(errors)


def _require(labels: Sequence[str], known: Sequence[str], key: str) -> None:
    for label in (label for label in labels if label not in known):
        raise InputError(f"{key}: {label!r} is not among the errors (`errors` chooses them). {suggest(label, known)}")


def _from_correlation(matrix: Array, errors: Array | None) -> Array:
    if errors is None:
        raise InputError("a correlation matrix needs errors to go with it. Add them.")
    diagonal = matrix.diagonal()[errors > 0]
    for unit in (1, 100):  # or per cent
        if np.allclose(diagonal, unit, 1e-3) and np.abs(matrix).max() <= 1.001 * unit:
            return matrix / unit * np.outer(errors, errors)
    raise InputError(
        "a correlation matrix has 1, or 100, on its diagonal and nothing larger, but this one does not. "
        "If it is a covariance, give it as `covariance`."
    )


def _checked(matrix: Array, errors: Array | None, measurement: Measurement) -> Array:
    """The covariance stands for these errors, so it had better hold them all, in their units."""
    if errors is None:
        return matrix
    own = np.sqrt(np.abs(matrix.diagonal()))
    for point in np.flatnonzero((np.abs(own - errors) > _ROUNDING * errors) & np.isfinite(measurement.values))[:1]:
        raise InputError(
            f"the covariance gives bin {point} an error of {own[point]:.3g}, but the table {errors[point]:.3g}. "
            "If it holds only some errors, name them as `matrix_errors`. If it holds correlations, give it as "
            "`correlation`. To use it alone, set `errors = []`."
        )
    return matrix
