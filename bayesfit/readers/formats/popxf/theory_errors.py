"""The uncertainties of POPxf predictions, and their correlation files (JSON or HDF5)."""

import io
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from bayesfit import limits
from bayesfit.arrays import Array
from bayesfit.errors import InputError, located
from bayesfit.files import Files
from bayesfit.parsed import items, mapping, number, numbers
from bayesfit.readers.formats.popxf.observables import parse_monomials
from bayesfit.readers.measurement import distinct
from bayesfit.readers.theory import Theory

Sources = dict[str, dict[str, float]]  # by source and observable, the uncertainty of the SM term


@dataclass(frozen=True)
class _Block:
    """By source, the correlations of the SM terms of some observables with those of others."""

    rows: Sequence[str]
    columns: Sequence[str]
    correlations: dict[str, Array]


def with_errors(
    theory: Theory, contents: Mapping[Path, Mapping[str, Any]], correlations: Path | None, files: Files
) -> Theory:
    """Add the uncertainties of several files at the SM point. The file of `correlations` may link them."""
    labels = theory.table.bins
    if not any(content["data"].get("observable_uncertainties") for content in contents.values()):
        return theory
    if not labels:
        raise InputError("POPxf uncertainties need names for all of a dataset's bins. Make separate datasets.")
    blocks = _read_blocks(correlations, labels, files) if correlations else []
    linked = {source for block in blocks for source in block.correlations}
    sources: Sources = {}
    for path, content in contents.items():
        with located(path):
            for source, sizes in _sources(content, linked).items():
                sources[source] = sources.get(source, {}) | sizes
    limits.fits_in_memory(4 * len(labels) ** 2, "The covariance")
    covariance, outside = np.zeros((len(labels), len(labels))), set()
    for source, sizes in sources.items():
        errors = np.array([sizes.get(label, 0.0) for label in labels])
        correlation, reached = _correlation(blocks, source, labels)
        covariance += correlation * np.outer(errors, errors)
        outside |= reached
    note = "POPxf uncertainties are taken at the SM point"
    if len(labels) > 1 and (alone := [source for source in sources if source not in linked]):
        note += f", with no correlations for {', '.join(alone)}"
    theory = theory.with_covariance(theory.covariance + covariance)
    table = replace(theory.table, notes=(*theory.table.notes, f"{note}."))
    return replace(theory, table=table, correlated=frozenset(outside))


def _sources(content: Mapping[str, Any], linked: set[str]) -> Sources:
    """A total beside its parts counts once: the parts, if only they have correlations."""
    metadata, data = content["metadata"], content["data"]
    observables = distinct(metadata["observable_names"], "observable_names")
    if not data.get("observable_uncertainties"):
        return {}
    sources = {}
    for source, given in mapping(data, "observable_uncertainties").items():
        with located(f"observable_uncertainties.{source}"):
            if isinstance(given, dict):
                sizes = parse_monomials(given, metadata, len(observables)).get((), np.zeros(len(observables)))
            else:
                sizes = numbers(given, "it", len(observables))
        sources[source] = dict(zip(observables, sizes.tolist(), strict=True))
    if "total" not in sources:  # the format's name for the sum of all sources
        return sources
    total = {"total": sources.pop("total")}
    if "total" in linked or linked.isdisjoint(sources):
        return total
    rest = {name: size**2 - sum(own[name] ** 2 for own in sources.values()) for name, size in total["total"].items()}
    return sources | {"the rest of total": {name: max(variance, 0) ** 0.5 for name, variance in rest.items()}}


def _correlation(blocks: Sequence[_Block], source: str, labels: Sequence[str]) -> tuple[Array, set[str]]:
    """The matrix for these observables, and the other observables that they are correlated with."""
    matrix, outside = np.eye(len(labels)), set()
    place = {label: index for index, label in enumerate(labels)}
    for block in blocks:
        for (i, j), value in np.ndenumerate(block.correlations.get(source, np.zeros((0, 0)))):
            row, column = block.rows[i], block.columns[j]
            if row in place and column in place:
                matrix[place[row], place[column]] = matrix[place[column], place[row]] = value
            elif value and (row in place or column in place):
                outside |= {row, column} - place.keys()
    return matrix, outside


def _read_blocks(path: Path, labels: Sequence[str], files: Files) -> list[_Block]:
    """Those that concern these observables."""
    if path.suffix.lower() in (".h5", ".hdf5"):
        content = files.binary(path)
        with located(path):
            blocks = _hdf5_blocks(content, set(labels))
    else:
        given = files.json(path)
        with located(path):
            blocks = list(_json_blocks(given, set(labels)))
    if not blocks:
        raise InputError(f"theory_correlations names none of the observables, such as {labels[0]!r}. Check the file.")
    return blocks


def _json_blocks(content: Mapping[str, Any], labels: set[str]) -> Iterator[_Block]:
    for key in content:
        if key == "$schema":
            continue
        with located(key):
            block = mapping(content, key)
            rows, columns = (distinct(items(block, side), side) for side in ("row_names", "col_names"))
            if not labels.isdisjoint(rows + columns):
                given = {source: np.array(own, dtype=object) for source, own in mapping(block, "correlations").items()}
                yield _Block(rows, columns, {key: _of_sm(own, key, rows, columns) for key, own in given.items()})


def _hdf5_blocks(content: bytes, labels: set[str]) -> list[_Block]:
    """The groups have `correlations` by source as in JSON, or else `data` for the total, as jelli reads them."""
    blocks = []
    try:
        with h5py.File(io.BytesIO(content)) as file:
            for key, group in file.items():
                sides = [[name.decode() for name in group[side][()]] for side in ("row_names", "col_names")]
                rows, columns = (distinct(side, key) for side in sides)
                if labels.isdisjoint(rows + columns):
                    continue
                arrays = group["correlations"] if "correlations" in group else {"total": group["data"]}
                correlations = {
                    source: _of_sm(own, source, rows, columns, _factor(own)) for source, own in arrays.items()
                }
                blocks.append(_Block(rows, columns, correlations))
    except (OSError, KeyError, TypeError, AttributeError, UnicodeDecodeError) as error:
        raise InputError(f"should be HDF5, with row_names, col_names and correlations in each group: {error}") from None
    return blocks


def _factor(array: Any) -> float:
    """To save space, correlations may be stored as whole numbers with a factor."""
    return number(array.attrs.get("scale_factor", array.attrs.get("scale", 1)), "the scale factor")


def _of_sm(array: Any, source: str, rows: Sequence[str], columns: Sequence[str], factor: float = 1.0) -> Array:
    """Two more axes run over the monomials in sorted order, so the constant comes first."""
    limits.fits_in_memory(array.size if array.ndim != 4 else np.prod(array.shape[:2]), "The correlations")
    sm = array[:, :, 0, 0] if array.ndim == 4 and array.size else array[()]
    correlations = factor * numbers(sm, source, len(rows), len(columns))
    if np.abs(correlations).max() > 1.001:
        raise InputError(f"{source} has an entry beyond 1, so it is no correlation.")
    return correlations
