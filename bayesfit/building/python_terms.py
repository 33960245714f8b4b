"""The `[extra]` terms of a config that are users' Python code."""

import hashlib
import inspect
import runpy
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from bayesfit.arrays import Array
from bayesfit.building.extra_terms import listed_coefficients
from bayesfit.building.own_modules import OwnModules
from bayesfit.config.extra import Extra
from bayesfit.config.running_settings import Running
from bayesfit.errors import InputError, suggest
from bayesfit.files import Files
from bayesfit.model.parameters import Parameters
from bayesfit.model.python_term import PythonTerm

Function = Callable[[Mapping[str, Array]], Any]


def python_term(name: str, term: Extra, files: Files, parameters: Parameters, running: Running | None) -> PythonTerm:
    """Run the user's file, and take the function or class that the config names from it."""
    assert term.file is not None
    path, wanted, text = term.file, term.function or term.smefit_class or "", files.text(term.file)
    if missing := [other for other in term.inputs if not other.is_file()]:
        raise InputError(f"inputs: there is no file {missing[0]}. Correct the path.")
    modules = OwnModules(path.parent)
    with _users_code(path), modules.in_place():
        defined = {key: value for key, value in runpy.run_path(str(path)).items() if callable(value)}
    if wanted not in defined:
        raise InputError(f"{path} defines no {wanted!r}. {suggest(wanted, defined)}")
    with _users_code(path), modules.in_place():
        instance = term.smefit_class and _smefit_term(defined[wanted], term.options, parameters, running)

    def chi2(values: Mapping[str, Array]) -> Array:
        with _users_code(path), modules.in_place():
            return np.asarray(instance(values) if instance else defined[wanted](values, **term.options), dtype=float)

    found = PythonTerm(name, chi2, "", listed_coefficients(term.coefficients, parameters.given))
    # A first call shows a fault before any sampling, and makes the imports that the function puts off.
    found.chi2(parameters, parameters.prior.draw(2, np.random.default_rng(0)))
    hashes = {other: files.digest(other) for other in (*term.inputs, *modules.files)}
    described = text, wanted, term.options, term.smefit_class and _rge(running), list(hashes.values())
    return replace(found, digest=hashlib.sha256(repr(described).encode()).hexdigest())


def _smefit_term(kind: Any, options: dict[str, Any], parameters: Parameters, running: Running | None) -> Function:
    """SMEFiT's classes take one point at a time, as an array of all coefficients in alphabetical order."""
    names = sorted(parameters.given)
    coefficients = SimpleNamespace(name=np.array(names), size=len(names), is_free=np.isin(names, parameters.free))
    takes = inspect.signature(kind).parameters
    # A class from before SMEFiT had running takes no `rge_dict`. With running it must, or it would ignore it.
    if running or "rge_dict" in takes or any(each.kind is each.VAR_KEYWORD for each in takes.values()):
        options = options | {"rge_dict": _rge(running)}
    instance = kind(coefficients=coefficients, **options)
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
def _users_code(path: Path) -> Iterator[None]:
    """A fault in the user's file is bad input, reported with its line."""
    try:
        yield
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        place = f"{path}, line {lines[-1]}" if lines else path
        raise InputError(f"{place}: {type(error).__name__}: {error}. Correct the file.") from None
