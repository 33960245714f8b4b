"""A measurement and a theory table, in whatever format they came, and how they make a dataset."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from bayesfit import limits
from bayesfit.arrays import Array
from bayesfit.errors import InputError, suggest
from bayesfit.model.data import Dataset
from bayesfit.model.expression import Expression
from bayesfit.model.formula import Formula
from bayesfit.model.polynomial import Polynomial

UNCORRELATED = {"UNCORR", "THEORYUNCORR"}
WITHIN_DATASET = {"CORR", "THEORYCORR"}


@dataclass(frozen=True)
class Measurement:
    """`systematics` has one row of signed, absolute shifts for each of `names`. A missing value is NaN.

    `covariance` holds errors that come as a matrix. `bins` are names to look up in the theory, while `labels`
    only describe. `edges` has a (points, 2) array for each binned variable. `sm` serves relative theories.
    """

    values: Array
    statistical: Array
    systematics: Array
    names: list[str]
    multiplicative: Array
    covariance: Array | None = None
    bins: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    edges: tuple[Array, ...] = ()
    sm: Array | None = None
    sm_errors: Array | None = None
    luminosity: float | None = None
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, values: Array, **details: Any) -> "Measurement":
        """With no errors but those among `details`."""
        size = len(values)
        return replace(cls(values, np.zeros(size), np.zeros((0, size)), [], np.zeros(0, dtype=bool)), **details)

    def shifts_at(self, values: Array) -> Array:
        """The systematics, with the multiplicative ones moved from the measured values to these."""
        # A shift of a value measured as zero is no fraction of it, and stays as it is.
        ratio = np.divide(values, self.values, out=np.ones(len(values)), where=self.values != 0)
        return np.where(self.multiplicative[:, None], self.systematics * ratio, self.systematics)


@dataclass(frozen=True)
class Theory:
    """`table` is a dataset that has the SM for its values, and the theory's own covariance.

    A `relative` table predicts ratios to the SM. `edges` is (points, 2), if the table gives them.
    `correlated` names observables of other tables that this one's errors are correlated with.
    """

    table: Dataset
    relative: bool = False
    edges: Array | None = None
    correlated: frozenset[str] = frozenset()

    @classmethod
    def of(cls, prediction: Polynomial, covariance: Any = None, **details: Any) -> "Theory":
        """`details` are fields of the table."""
        table = Dataset("", prediction.constant, covariance, prediction, **details)
        size = len(sm := table.sm)
        covariance = sparse.csr_array((size, size)) if covariance is None else covariance
        return cls(replace(table, values=sm, covariance=covariance))


def concatenate(theories: Sequence[Theory]) -> Theory:
    """The points of several tables, one after the other."""
    if len(theories) == 1:
        return theories[0]
    if len({theory.relative for theory in theories}) > 1:
        raise InputError("theory mixes relative and absolute tables. Make them separate datasets.")
    tables, formulas, rows = [theory.table for theory in theories], [], 0
    for table in tables if any(table.formulas for table in tables) else ():
        plain = (Formula(Expression("x"), {"x": row}) for row in range(len(table.values)))
        formulas += [formula.moved(rows) for formula in table.formulas or plain]
        rows += len(table.prediction)
    joined = Theory.of(
        Polynomial.stack([table.prediction for table in tables]),
        sparse.csr_array(sparse.block_diag([sparse.coo_array(table.covariance) for table in tables])),
        scales=_whole([table.scales for table in tables]),
        bins=tuple(label for table in tables for label in table.bins) if all(t.bins for t in tables) else (),
        formulas=tuple(formulas),
        notes=tuple(dict.fromkeys(note for table in tables for note in table.notes)),
    )
    return replace(joined, relative=theories[0].relative, edges=_whole([theory.edges for theory in theories]))


def matched(measurement: Measurement, theory: Theory) -> Dataset:
    """The theory's table for the measured points, in their order and their units."""
    table = _aligned(measurement, theory)
    if not theory.relative:
        return table
    if (sm := measurement.sm) is None:
        raise InputError(
            "the theory is relative to the SM, which the measurement does not give. Add `sm` to the dataset: "
            "a list with a value for each bin, or the name of a HEPData column."
        )
    errors = np.zeros(len(sm)) if measurement.sm_errors is None else measurement.sm_errors
    prediction = table.prediction.with_table(sparse.diags_array(sm) @ table.prediction.table)
    return replace(table, values=sm, prediction=prediction, covariance=sparse.diags_array(errors**2, format="csr"))


def combine(name: str, measurement: Measurement, table: Dataset, t0: bool) -> Dataset:
    """Put a measurement in the place of a matched table's SM."""
    variances, within = measurement.statistical**2, []
    shared: dict[str, Array] = {}
    systematics = measurement.shifts_at(table.values) if t0 else measurement.systematics
    for source, shift in zip(measurement.names, systematics, strict=True):
        if source in UNCORRELATED:
            variances += shift**2
        elif source in WITHIN_DATASET:
            within.append(shift)
        elif source in shared:
            raise InputError(f"sys_names has {source!r} twice. Rename one, or add the two rows.")
        else:
            shared[source] = shift
    diagonal = sparse.diags_array(variances, format="csr") if sparse.issparse(table.covariance) else np.diag(variances)
    covariance = table.covariance + diagonal
    if within:
        limits.fits_in_memory(4 * len(variances) ** 2, "The covariance")
        covariance = covariance + np.transpose(within) @ within
    if measurement.covariance is not None:
        covariance = covariance + measurement.covariance
    return replace(
        table,
        name=name,
        values=measurement.values,
        covariance=covariance,
        shared=shared,
        bins=measurement.labels or table.bins or measurement.bins,
        notes=measurement.notes + table.notes,
    )


def distinct(labels: Sequence[Any], what: str) -> tuple[str, ...]:
    """Names as they are compared: without outer spaces, and with accents stored one way."""
    names = tuple(unicodedata.normalize("NFC", str(label).strip()) for label in labels)
    for label, count in Counter(names).most_common(1):
        if count > 1:
            raise InputError(f"{what} has {label!r} {count} times. Each bin needs its own name.")
    return names


def _aligned(measurement: Measurement, theory: Theory) -> Dataset:
    table, size = theory.table, len(measurement.values)
    if measurement.bins and table.bins:
        place = {label: index for index, label in enumerate(distinct(table.bins, "the theory"))}
        for label in (label for label in measurement.bins if label not in place):
            raise InputError(
                f"the theory has no bin {label!r}. {suggest(label, place)} "
                "If the files name their bins differently, list the theory's names, in measured order, as `bins`."
            )
        return table.select(np.array([place[label] for label in measurement.bins]))
    if len(table.values) != size:
        remedy = " Name the theory's bin for each point with `bins`." if table.bins else ""
        raise InputError(f"the measurement has {size} points, and the theory {len(table.values)}.{remedy}")
    edges = theory.edges
    if edges is not None and measurement.edges and not any(np.allclose(e, edges, 1e-3) for e in measurement.edges):
        raise InputError(
            "the measurement's bin edges are not the theory's, in this order. "
            "Reorder the theory files, or name the theory's bin for each point with `bins`."
        )
    return table


def _whole(parts: Sequence[Array | None]) -> Array | None:
    given = [part for part in parts if part is not None]
    return np.concatenate(given) if len(given) == len(parts) else None
