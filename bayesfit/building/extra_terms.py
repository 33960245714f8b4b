"""The `[extra]` terms of a config that become datasets: Gaussians, quadratic forms and curves."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from bayesfit.arrays import Array
from bayesfit.building.projected import projected
from bayesfit.config.extra import Extra
from bayesfit.config.schema import Config
from bayesfit.errors import InputError, suggest
from bayesfit.files import Files
from bayesfit.model.dataset import Dataset
from bayesfit.model.likelihood.terms.curve import tabulated
from bayesfit.model.likelihood.uncertainty import Uncertainty
from bayesfit.model.polynomial import Polynomial
from bayesfit.parsed import numbers
from bayesfit.readers.assembly.reader import read_prediction
from bayesfit.readers.formats.csv.grids import read_curve, read_precision

_SKEW = 1e-2  # beside a unit diagonal: more of a difference between a matrix's triangles is no rounding


def extra_dataset(name: str, term: Extra, config: Config, files: Files) -> Dataset:
    if term.curve:
        dataset = _curve(name, term, config, files)
    elif term.operators:
        dataset = _form(name, term, config, files)
    else:
        dataset = _gaussian(name, term, config)
    if term.scale:
        dataset = replace(dataset, scales=np.full(len(dataset.prediction), term.scale), own_scales=True)
    if term.projected:
        dataset = projected(dataset, term.projected)
    return replace(dataset, group=term.group or "extra")


def is_table(term: Extra) -> bool:
    """Whether it is in operators, which are rotated and run as a table's are, and not in the coefficients."""
    return bool(term.operators or term.theory or term.scale)


def listed_coefficients(names: Sequence[str], coefficients: Mapping[str, object]) -> tuple[str, ...]:
    if unknown := [name for name in names if name not in coefficients]:
        raise InputError(f"{unknown[0]!r} is not under [coefficients]. {suggest(unknown[0], coefficients)}")
    return _distinct(names, "coefficients")


def _gaussian(name: str, term: Extra, config: Config) -> Dataset:
    names = listed_coefficients(term.coefficients, config.coefficients)
    error = Uncertainty("total", "statistical", matrix=_covariance(term, len(names)))
    mean = numbers(term.mean, "mean", len(names))
    return Dataset(name, mean, prediction=Polynomial.identity(names), uncertainties=(error,), bins=names)


def _covariance(term: Extra, size: int) -> Array:
    if term.covariance is not None:
        return numbers(term.covariance, "covariance", size, size)
    sigma = numbers(term.sigma, "sigma", size)
    if (sigma <= 0).any():
        raise InputError(f"sigma = {term.sigma} should be above zero.")
    correlation = np.eye(size) if term.correlation is None else numbers(term.correlation, "correlation", size, size)
    if not np.allclose(correlation.diagonal(), 1):
        raise InputError("correlation should have ones on its diagonal. Divide percentages by 100.")
    return correlation * np.outer(sigma, sigma)


def _form(name: str, term: Extra, config: Config, files: Files) -> Dataset:
    names, size = _distinct(term.operators, "operators"), len(term.operators)
    if config.model.running and term.scale is None:
        raise InputError("with running, the operators need a `scale`. Give it in GeV.")
    if term.precision and isinstance(term.precision[0], Path):
        precision = np.sum([read_precision(path, files, size) for path in term.precision], axis=0)
    else:
        precision = numbers(term.precision, "precision", size, size)
    roots = np.sqrt(np.abs(precision.diagonal()))
    excess = np.abs(precision - precision.T) - _SKEW * np.outer(roots, roots)
    if excess.max() > 1e-12 * np.abs(precision).max():
        i, j = np.unravel_index(excess.argmax(), excess.shape)
        raise InputError(
            f"precision is not symmetric: {names[i]} and {names[j]} have {precision[i, j]:g} and "
            f"{precision[j, i]:g}. Give the whole matrix."
        )
    mean = np.zeros(size) if term.mean is None else numbers(term.mean, "mean", size)
    arrays = {"precision": term.factor * (precision + precision.T) / 2}
    return Dataset(name, mean, prediction=Polynomial.identity(names), likelihood="form", arrays=arrays, bins=names)


def _curve(name: str, term: Extra, config: Config, files: Files) -> Dataset:
    assert term.curve is not None
    names, axes, chi2 = read_curve(term.curve, files)
    values, arrays = tabulated(axes, chi2)
    if not term.theory:
        names = _distinct(names, "the curve") if term.scale else listed_coefficients(names, config.coefficients)
        return Dataset(
            name, values, prediction=Polynomial.identity(names), likelihood="curve", arrays=arrays, bins=names
        )
    if term.bins and len(term.bins) != len(names):
        raise InputError(f"`bins` needs one of the theory's names for each of the curve's columns: {', '.join(names)}.")
    theory = read_prediction(term.theory, list(term.bins or names), term.units, term.order, config, files)
    return replace(theory, name=name, values=values, likelihood="curve", arrays=arrays)


def _distinct(names: Sequence[str], key: str) -> tuple[str, ...]:
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"{key} has {repeated[0]!r} twice. Keep one.")
    return tuple(names)
