"""A theory table, in whatever format it came, and how its bins meet a measurement's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from bayesfit.arrays import Array
from bayesfit.errors import InputError, suggest
from bayesfit.model.conventions import bases_of, one_basis
from bayesfit.model.dataset import Dataset, file_scales_of
from bayesfit.model.expression import Expression
from bayesfit.model.likelihood.uncertainty import Uncertainty, covariance_of
from bayesfit.model.polynomial import Polynomial
from bayesfit.model.predictions import Formula
from bayesfit.readers.measurement import Measurement, distinct

THEORY = "theory"  # the name of the uncertainty that comes from theory files


@dataclass(frozen=True)
class Theory:
    """`table` is a dataset that has the SM for its values, and the theory's own errors.

    A `relative` table predicts ratios to the SM. `correlated` names observables of other tables that this one's
    errors are correlated with. The order of bins that are `only_named` means nothing.
    """

    table: Dataset
    relative: bool = False
    correlated: frozenset[str] = frozenset()
    only_named: bool = False

    @classmethod
    def of(cls, prediction: Polynomial, covariance: Any = None, **details: Any) -> "Theory":
        """`details` are fields of the table."""
        table = Dataset("", prediction.constant, prediction=prediction, **details)
        return cls(replace(table, values=table.sm) if table.formulas else table).with_covariance(covariance)

    @property
    def covariance(self) -> Any:
        return covariance_of(self.table.uncertainties, len(self.table.values))

    def with_covariance(self, covariance: Any) -> "Theory":
        given = covariance is not None and abs(covariance).sum()
        uncertainties = (Uncertainty(THEORY, "theory", matrix=covariance),) if given else ()
        return replace(self, table=replace(self.table, uncertainties=uncertainties))

    def from_others(self, others: Sequence["Theory"]) -> "Theory":
        """With all that is noted of the theories that it was made from."""
        tables = [other.table for other in others]
        table = replace(
            self.table,
            expressions=tuple(dict.fromkeys(text for own in tables for text in own.expressions)),
            basis=one_basis(bases_of(tables)),
            notes=tuple(dict.fromkeys(note for own in (*tables, self.table) for note in own.notes)),
        )
        return Theory(
            table,
            relative=all(other.relative for other in others),
            correlated=frozenset().union(*(other.correlated for other in others)),
            only_named=any(other.only_named for other in others),
        )


def concatenate(theories: Sequence[Theory]) -> Theory:
    """The points of several tables, one after the other."""
    if len(theories) == 1:
        return theories[0]
    if len({theory.relative for theory in theories}) > 1:
        raise InputError("theory mixes relative and absolute tables. Make them separate datasets.")
    tables = [theory.table for theory in theories]
    formulas = stacked_formulas(tables) if any(table.formulas for table in tables) else []
    edges = _joined([table.edges[0] if table.edges else None for table in tables])
    return stacked(
        theories,
        sparse.csr_array(sparse.block_diag([sparse.coo_array(theory.covariance) for theory in theories])),
        bins=tuple(label for table in tables for label in table.bins) if all(table.bins for table in tables) else (),
        edges=() if edges is None else (edges,),
        formulas=tuple(formula for own in formulas for formula in own),
    )


def stacked(theories: Sequence[Theory], covariance: Any, **details: Any) -> Theory:
    """One theory with the rows of all, one below the other. The `covariance` and `details` are of its points."""
    tables = [theory.table for theory in theories]
    rows = Polynomial.stack([table.prediction for table in tables])
    scales = _joined([table.scales for table in tables])
    theory = Theory.of(rows, covariance, scales=scales, file_scales=file_scales_of(tables), **details)
    return theory.from_others(theories)


def stacked_formulas(tables: Sequence[Dataset]) -> list[list[Formula]]:
    """Each table's formulas, once its rows are `stacked`."""
    formulas, start = [], 0
    for table in tables:
        formulas.append([formula.moved(start) for formula in formulas_of(table)])
        start += len(table.prediction)
    return formulas


def formulas_of(table: Dataset) -> tuple[Formula, ...]:
    """A formula for each point, even if that is just a row."""
    row_itself = Expression("x")
    return table.formulas or tuple(Formula(row_itself, {"x": row}) for row in range(len(table.values)))


def aligned(theory: Theory, measurement: Measurement) -> Theory:
    """The theory for the measured points, in their order."""
    table, size = theory.table, len(measurement.values)
    if measurement.keys and table.bins:
        return replace(theory, table=table.select(places(measurement.keys, table)))
    if theory.only_named and len(table.bins) > 1:
        raise InputError(
            "the theory's bins have names, but no order. Name the one for each point with `bins`. "
            f"{suggest('', table.bins)}"
        )
    if len(table.values) != size:
        remedy = " Name the theory's bin for each point with `bins`." if table.bins else ""
        raise InputError(f"the measurement has {size} points, and the theory {len(table.values)}.{remedy}")
    if table.edges and measurement.edges and not any(_same(own, table.edges[0]) for own in measurement.edges):
        raise InputError(
            "the measurement's bin edges are not the theory's, in this order. "
            "Reorder the theory files, or name the theory's bin for each point with `bins`."
        )
    return theory


def places(keys: Sequence[str], table: Dataset) -> Array:
    """Where the table has the bins of these names."""
    place = {label: index for index, label in enumerate(distinct(table.bins, "the theory"))}
    unknown = [key for key in keys if key not in place]
    if unknown:
        raise InputError(
            f"the theory has no bin {unknown[0]!r}. {suggest(unknown[0], place)} "
            "If the files name their bins differently, list the theory's names, in measured order, as `bins`."
        )
    return np.array([place[key] for key in keys])


def _joined(parts: Sequence[Array | None]) -> Array | None:
    """`None` unless every part is there."""
    given = [part for part in parts if part is not None]
    return np.concatenate(given) if len(given) == len(parts) else None


def _same(measured: Array, predicted: Array) -> bool:
    """A simulation ends an open bin at some large number."""
    return bool((np.isclose(measured, predicted, 1e-3) | np.isinf(measured)).all())
