"""A published covariance or correlation matrix, and which of a table's errors it describes."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from bayesfit.arrays import Array
from bayesfit.errors import InputError
from bayesfit.readers.printed.digits import rounding
from bayesfit.readers.printed.error_bars import Error, names, quadrature, unsettled, with_parts
from bayesfit.readers.printed.error_labels import Label, scope_of_title
from bayesfit.readers.printed.sums import Sum, subsets_that_hold
from bayesfit.readers.printed.totals import opened

_AGREEMENT = 0.1  # errors that were made symmetric, or come from another fit, differ from a matrix's by less
_CONTRADICTION = 4.0  # a ratio of variances


@dataclass(frozen=True, eq=False)
class Matrix:
    """`rounding` is that of each entry. The bins that are `lacking` have zeros."""

    entries: Array
    rounding: Array
    lacking: Array
    correlation: bool
    title: str = ""

    @classmethod
    def printed(cls, entries: Array, labels: Sequence[object], correlation: bool, title: str = "") -> "Matrix":
        """From the numbers as printed, with NaN where there is none. One triangle will do."""
        entries = np.where(np.isnan(entries), entries.T, entries)
        lacking = np.array(np.isnan(entries).all(axis=0) & (len(entries) > 1))
        if correlation and np.isnan(entries.diagonal()).all():
            unit = 100.0 if np.abs(np.nan_to_num(entries)).max() > 1 else 1.0
            np.fill_diagonal(entries, unit)
        gaps = np.argwhere(np.isnan(entries) & np.outer(~lacking, ~lacking))
        if len(gaps):
            first, second = (labels[index] for index in gaps[0])
            raise InputError(f"there is no entry for the bins {first} and {second}. Add it, even if it is 0.")
        entries = np.nan_to_num(entries)
        if correlation:
            entries = entries / _unit(entries, lacking)
        roundings = rounding(entries, least_digits=2)
        if correlation:
            # However round they look, correlations are given to two decimals at least.
            roundings = np.minimum(roundings, 0.005) * ~np.eye(len(entries), dtype=bool)
        _require_symmetric(entries, labels)
        return cls((entries + entries.T) / 2, roundings, lacking, correlation, title)

    def __add__(self, other: "Matrix") -> "Matrix":
        entries, roundings = self.entries + other.entries, np.hypot(self.rounding, other.rounding)
        return Matrix(entries, roundings, self.lacking | other.lacking, correlation=False)

    def times(self, factors: Array) -> "Matrix":
        """The covariance of values that are each multiplied by a factor."""
        products = np.outer(factors, factors)
        return Matrix(self.entries * products, self.rounding * np.abs(products), self.lacking, False, self.title)

    def diagonal(self, compared: Array) -> Error:
        """The errors that a covariance gives, in the bins that are to be `compared`."""
        variances = np.abs(self.entries.diagonal()) * compared
        errors = np.sqrt(variances)
        return Error(Label("matrix"), errors, -errors, np.sqrt(variances + self.rounding.diagonal()) - errors)


def described_by_covariance(diagonal: Error, errors: Sequence[Error], correlated: Collection[str]) -> Sequence[Error]:
    """The errors that add up to a covariance's diagonal."""
    outer = opened(errors, correlated)
    free = [error for error in outer if error.name not in correlated]
    inner = opened(errors, names(with_parts(errors)))
    sources = [error for error in inner if error.name not in correlated]
    groups = [
        free,
        [error for error in sources if not error.label.apart],
        [error for error in sources if error.label.statistical],
        [error for error in sources if not error.label.statistical],
        [error for error in sources if not error.label.statistical and not error.label.apart],
        *([error] for error in with_parts(free)),
        outer,
    ]
    natural = [Sum(diagonal, group) for group in groups if group]
    found = [own for own in natural if own.exact] or [own for own in natural if own.holds]
    if not found:
        subsets, tried = subsets_that_hold(diagonal, inner)
        found = [own for own in subsets if own.chance * tried < 0.1]
    best = found[0] if found else min(natural, key=lambda own: own.mismatch)
    if not found:
        require_agreement(diagonal, best.parts if best.mismatch <= _AGREEMENT else free or outer)
    twice = [error.name for error in best.parts if error.name in correlated]
    if twice:
        raise InputError(
            f"the covariance already holds {', '.join(twice)}, which would count twice. Remove it from `correlated`."
        )
    return best.parts


def require_agreement(diagonal: Error, errors: Sequence[Error]) -> None:
    """A covariance stands for these errors, so it had better hold them all, in their units."""
    own = Sum(diagonal, errors)
    apart = np.flatnonzero(np.abs(own.excess) > np.maximum(own.slack, _AGREEMENT))
    if len(apart):
        point = np.flatnonzero(diagonal.size)[apart[0]]
        raise InputError(
            f"the covariance gives bin {point} an error of {diagonal.size[point]:.3g}, but the table "
            f"{quadrature(error.size for error in errors)[point]:.3g} for {', '.join(names(errors))}. "
            "If it holds other errors, name them as `matrix_errors`. If it holds correlations, give it as "
            "`correlation`. To use it alone, set `errors = []`."
        )


def described_by_correlation(
    matrix: Matrix, errors: Sequence[Error], correlated: Collection[str], by_format: Collection[str]
) -> Sequence[Error]:
    """Correlations have no size, so a title or a label must say whose they are, or the format for `by_format`."""
    free = [error for error in opened(errors, correlated) if error.name not in correlated]
    statistical = [error for error in with_parts(free) if error.label.statistical]
    split = [error for error in opened(free, names(statistical)) if error.size.any()]
    groups = {
        "statistical": [error for error in split if error.label.statistical],
        "systematic": [error for error in split if not error.label.statistical],
        "total": free,
    }
    if not free:
        raise InputError("a correlation matrix needs errors to go with it. Add them.")
    scope = scope_of_title(matrix.title)
    if scope and groups[scope]:
        return groups[scope]
    if scope is None and (len(split) == 1 or set(names(free)) <= set(by_format)):
        return free
    uncorrelated = [error for error in split if error.label.uncorrelated]
    if scope is None and not statistical and len(uncorrelated) == 1 and _too_weak(matrix, split):
        return uncorrelated
    groups["first"] = [] if statistical else free[:1]
    readings = {
        f"if it describes the {which} errors": {"matrix_errors": names(group)}
        for which, group in groups.items()
        if group and (which == "total" or group != free)
    }
    raise unsettled("nothing says which of the errors the correlation matrix describes.", readings)


def _too_weak(matrix: Matrix, errors: Sequence[Error]) -> bool:
    """Whether the sources that are not called uncorrelated move the bins together more than it lets the total."""
    total = quadrature(error.size for error in errors)
    weights = np.divide(1, total, out=np.zeros(len(total)), where=(total > 0) & ~matrix.lacking)
    shifts = np.array([(error.plus - error.minus) / 2 for error in errors if not error.label.uncorrelated])
    return bool(((shifts @ weights) ** 2).sum() > _CONTRADICTION * matrix.entries.sum())


def _unit(entries: Array, lacking: Array) -> float:
    for unit in (1.0, 100.0):  # or per cent
        if np.allclose(entries.diagonal()[~lacking], unit, 1e-3) and np.abs(entries).max() <= 1.001 * unit:
            return unit
    raise InputError(
        "a correlation matrix has 1, or 100, on its diagonal and nothing larger, but this one does not. "
        "If it is a covariance, give it as `covariance`."
    )


def _require_symmetric(entries: Array, labels: Sequence[object]) -> None:
    errors = np.sqrt(np.abs(entries.diagonal()))
    pairs = np.argwhere(np.abs(entries - entries.T) > 1e-4 * np.outer(errors, errors))
    if len(pairs):
        i, j = pairs[0]
        raise InputError(
            f"the matrix is not symmetric: it has {entries[i, j]:g} for the bins {labels[i]} and {labels[j]}, "
            f"but {entries[j, i]:g} the other way round. Correct one."
        )
