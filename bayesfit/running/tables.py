"""Fold the running into theory tables, which then are polynomials in the coefficients at the starting scale."""

from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import PackageNotFoundError, version

import numpy as np
from scipy import sparse

from bayesfit.arrays import Array
from bayesfit.config.running import Running
from bayesfit.errors import InputError
from bayesfit.model.data import Dataset
from bayesfit.model.polynomial import Polynomial
from bayesfit.model.variables import Variables
from bayesfit.running.basis import HIGHEST, LOWEST, Basis, evolution, factors, terms
from bayesfit.running.cache import cached
from bayesfit.version import __version__

_ROWS = 64  # rewritten at once


def with_running(
    datasets: Sequence[Dataset], variables: Variables, basis: Basis, start: float, settings: Running
) -> list[Dataset]:
    """Operators that the running generates count, listed or not. Those that the basis does not define are zero."""
    _check_scales(np.array([start]), "model.running.from_scale")
    ends = [_ends(dataset, settings) for dataset in datasets]
    scales = np.unique(np.concatenate(ends))
    used = {name for dataset in datasets for name in dataset.prediction.used}
    operators = sorted(used & basis.from_warsaw.keys())
    maps = _maps(operators, variables, basis, start, scales, settings)
    maps = np.pad(maps, ((0, 0), (0, 1), (0, 0)))  # a last row of zeros, for all other operators
    place = {name: index for index, name in enumerate(operators)}
    rewritten = []
    for dataset, end in zip(datasets, ends, strict=True):
        own = maps[:, [place.get(name, -1) for name in dataset.prediction.names]]
        prediction = _rewritten(dataset.prediction, variables.names, own, np.searchsorted(scales, end))
        rewritten.append(replace(dataset, prediction=prediction))
    return rewritten


def _ends(dataset: Dataset, settings: Running) -> Array:
    if settings.to_scale != "dynamic":
        ends, what = np.full(len(dataset.prediction), settings.to_scale), "model.running.to_scale"
    elif dataset.scales is None:
        raise InputError(
            f'dataset {dataset.name!r} has no scales, which to_scale = "dynamic" needs. '
            "Add `scales` to its theory table, or give to_scale in GeV."
        )
    else:
        ends, what = dataset.scales, f"a scale of dataset {dataset.name!r}"
    _check_scales(ends * settings.scale_factor, what)
    return ends * settings.scale_factor


def _check_scales(scales: Array, what: str) -> None:
    for scale in scales[~((scales >= LOWEST) & (scales <= HIGHEST))]:
        raise InputError(f"{what} is {scale:g}, but running needs {LOWEST:g} to {HIGHEST:g} GeV. Give it in GeV.")


def _maps(
    operators: list[str], variables: Variables, basis: Basis, start: float, scales: Array, settings: Running
) -> Array:
    """At each scale, the operators in terms of (1, *variables): (scales, operators, 1 + variables)."""
    given = tuple(name for name in variables.rows if name in basis.to_warsaw)
    turned_on, wanted = terms(basis.to_warsaw, given), terms(basis.from_warsaw, operators)
    [into] = factors(basis.to_warsaw, given, turned_on, np.array([start]))
    # The equations are solved once for each variable, however many coefficients follow from it.
    columns = (variables.matrix(given).T @ into).tolist()
    starts = [{term: value for term, value in zip(turned_on, column, strict=True) if value} for column in columns]
    options = settings.yukawa, settings.electroweak, settings.leading_log
    key = repr((__version__, _wilson_version(), starts, wanted, start, scales.tolist(), options))
    evolved = cached(key, lambda: evolution().evolve(starts, wanted, start, scales, settings))
    maps = factors(basis.from_warsaw, operators, wanted, scales) @ evolved
    # What is left of an exact cancellation must not look like a constraint.
    return np.where(np.abs(maps) > 1e-13 * np.array([max(map(abs, column), default=0) for column in columns]), maps, 0)


def _wilson_version() -> str:
    try:
        return version("wilson")
    except PackageNotFoundError:
        return ""


def _rewritten(polynomial: Polynomial, names: tuple[str, ...], maps: Array, which: Array) -> Polynomial:
    """Row k by the map `which[k]`. Each row gets its own copy of the operators, so one substitution does all."""
    parts, count = [], len(polynomial.names)
    for first in range(0, len(polynomial), _ROWS):
        block = polynomial.with_table(polynomial.table[first : first + _ROWS])
        row, i, j, value = block.entries()
        monomials = np.column_stack([np.where(index > 0, index + row * count, 0) for index in (i, j)])
        table = sparse.csr_array((value, (row, np.arange(len(row)))), shape=(len(block), len(row)))
        matrix = np.concatenate(maps[which[first : first + _ROWS]])
        copies = Polynomial(polynomial.names * len(block), monomials, table)
        parts.append(copies.substitute(names, matrix[:, 1:], matrix[:, 0]))
    return parts[0] if len(parts) == 1 else Polynomial.stack(parts)
