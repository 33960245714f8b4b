"""The `[extra]` terms of a config: Gaussians in the coefficients, and users' Python code."""

import hashlib
import runpy
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from bayesfit.arrays import Array
from bayesfit.config.extra import Extra
from bayesfit.config.running import Running
from bayesfit.errors import InputError, suggest
from bayesfit.files import Files
from bayesfit.model.data import Dataset
from bayesfit.model.parameters import Parameters
from bayesfit.model.polynomial import Polynomial
from bayesfit.model.problem import External
from bayesfit.parsed import numbers

Function = Callable[[Mapping[str, Array]], Any]


def gaussian_dataset(name: str, term: Extra, parameters: Parameters) -> Dataset:
    """A measurement of the coefficients themselves."""
    names, size = _coefficients(term, parameters), len(term.coefficients)
    prediction = Polynomial.from_terms({(n,): unit for n, unit in zip(names, np.eye(size), strict=True)})
    mean = numbers(term.mean, "mean", size)
    return Dataset(name, mean, _covariance(term, size), prediction, group="extra", bins=names)


def _coefficients(term: Extra, parameters: Parameters) -> tuple[str, ...]:
    names = tuple(term.coefficients)
    for coefficient in names:
        if coefficient not in parameters.coefficients:
            raise InputError(
                f"{coefficient!r} is not under [coefficients]. {suggest(coefficient, parameters.coefficients)}"
            )
        if names.count(coefficient) > 1:
            raise InputError(f"coefficients has {coefficient!r} twice. Keep one.")
    return names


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


def python_term(name: str, term: Extra, files: Files, parameters: Parameters, running: Running | None) -> External:
    """Run the user's file, and take the function or class that the config names from it."""
    assert term.file is not None
    path, wanted = term.file, term.function or term.smefit_class or ""
    digest = hashlib.sha256(
        repr((files.text(path), wanted, term.options, term.smefit_class and _rge(running))).encode()
    )
    for other in term.inputs:
        if not other.is_file():
            raise InputError(f"inputs: there is no file {other}. Correct the path.")
        files.hashes[str(other)] = hashlib.sha256(other.read_bytes()).hexdigest()
        digest.update(files.hashes[str(other)].encode())
    with _users_code(path), _importing_from(path.parent):
        defined = {key: value for key, value in runpy.run_path(str(path)).items() if callable(value)}
    if wanted not in defined:
        raise InputError(f"{path} defines no {wanted!r}. {suggest(wanted, defined)}")
    with _users_code(path), _importing_from(path.parent):
        instance = term.smefit_class and _smefit_term(defined[wanted], term.options, parameters, running)

    def chi2(values: Mapping[str, Array]) -> Array:
        with _users_code(path):
            return np.asarray(instance(values) if instance else defined[wanted](values, **term.options), dtype=float)

    return External(name, chi2, digest.hexdigest(), _coefficients(term, parameters))


def _smefit_term(kind: Any, options: dict[str, Any], parameters: Parameters, running: Running | None) -> Function:
    """SMEFiT's classes take one point at a time, as an array of all coefficients in alphabetical order."""
    names = sorted(parameters.coefficients)
    coefficients = SimpleNamespace(name=np.array(names), size=len(names), is_free=np.isin(names, parameters.free))
    instance = kind(coefficients=coefficients, rge_dict=_rge(running), **options)
    return lambda values: [instance.compute_chi2(point) for point in np.column_stack([values[n] for n in names])]


def _rge(running: Running | None) -> dict[str, Any] | None:
    if running is None:
        return None
    dynamic = running.to_scale == "dynamic"
    return {
        "init_scale": running.from_scale,
        "obs_scale": "dynamic" if dynamic else float(running.to_scale) * running.scale_factor,
        "scale_variation": running.scale_factor if dynamic else 1.0,
        "smeft_accuracy": "leadinglog" if running.leading_log else "integrate",
        "yukawa": running.yukawa,
        "adm_QCD": not running.electroweak,
    }


@contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    sys.path.insert(0, str(folder))
    try:
        yield
    finally:
        sys.path.remove(str(folder))


@contextmanager
def _users_code(path: Path) -> Iterator[None]:
    """A fault in the user's file is bad input, reported with its line."""
    try:
        yield
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        place = f"{path}, line {lines[-1]}" if lines else path
        raise InputError(f"{place}: {type(error).__name__}: {error}. Correct the file.") from None
