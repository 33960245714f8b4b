"""The result file. Its layout is in docs/result-file.md, and format 1 must open for ever."""

import io
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from scipy import sparse

from bayesfit.config.schema import Coefficient
from bayesfit.config.settings import FitSettings
from bayesfit.errors import InputError, located
from bayesfit.files import atomic
from bayesfit.model.data import Measurements
from bayesfit.model.expression import Expression
from bayesfit.model.formula import Formula
from bayesfit.model.parameters import Parameters
from bayesfit.model.polynomial import Polynomial
from bayesfit.model.problem import External, Problem, Source
from bayesfit.result.result import Result
from bayesfit.result.verdict import Check, Verdict
from bayesfit.version import __version__

FORMAT_VERSION = 1
_COMMON = {"names", "samples", "problem", "verdict", "versions"}


def write_result(result: Result, path: Path) -> None:
    # Built in memory: HDF5 then needs no file lock, and a full disk is an ordinary error.
    image = io.BytesIO()
    with h5py.File(image, "w", libver=("v110", "v110")) as file:
        file.attrs.update(format_version=FORMAT_VERSION, bayesfit_version=__version__)
        for key in ("method", "seed", "log_evidence", "log_evidence_error"):
            if (value := getattr(result, key)) is not None:
                file.attrs[key] = value
        content: dict[str, Any] = {"names": tuple(result.names), "samples": result.samples, **result.arrays}
        content |= {"verdict": asdict(result.verdict), "versions": result.versions}
        content |= {f"problem/{key}": value for key, value in _problem_content(result.problem).items()}
        for key, value in content.items():
            _store(file, key, value)
    with atomic(path) as temporary:
        temporary.write_bytes(image.getbuffer())


def read_result(path: Path) -> Result:
    with located(path):
        try:
            with path.open("rb") as stream, h5py.File(stream) as file:  # through a stream, HDF5 takes no lock
                return _result(file)
        except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
            raise InputError(f"cannot be read: {error.strerror}.") from None
        except InputError:
            raise
        except (OSError, KeyError, ValueError, TypeError, RuntimeError) as error:
            if not h5py.is_hdf5(path):
                raise InputError("is not an HDF5 file. Give a result that `bayesfit run` wrote.") from None
            raise InputError(f"is truncated or damaged. Copy it again, or repeat the fit. ({error})") from None


def _store(file: h5py.File, key: str, value: Any) -> None:
    if isinstance(value, dict):
        file[key] = json.dumps(value)
    elif isinstance(value, tuple):
        file.create_dataset(key, (len(value),), h5py.string_dtype(), list(value))
    elif sparse.issparse(value):
        for part in ("data", "indices", "indptr", "shape"):
            _store(file, f"{key}/{part}", np.asarray(getattr(value, part)))
    elif value is not None:
        file.create_dataset(key, data=value, fletcher32=bool(np.ndim(value) and np.size(value)))


def _problem_content(problem: Problem) -> dict[str, Any]:
    data, coefficients = problem.data, problem.parameters.coefficients
    content: dict[str, Any] = {
        "values": data.values,
        "sm": data.sm,
        "covariance": data.covariance,
        "bins": data.bins,
        "datasets": data.datasets,
        "groups": data.groups,
        "sizes": np.array(data.sizes),
        "links": data.links,
        "variables": problem.prediction.names,
        "monomials": problem.prediction.monomials,
        "table": problem.prediction.table,
        "coefficients": {name: c.model_dump(exclude_none=True) for name, c in coefficients.items()},
        "external": {term.name: term.digest for term in problem.external},
        "settings": problem.settings.model_dump(exclude_none=True),
        "config": problem.source.config,
        "hashes": problem.source.hashes,
        "notes": problem.source.notes,
    }
    if (arguments := problem.parameters.arguments) is not None:
        formulas = problem.parameters.formulas.items()
        content |= {
            "formulas/definitions": {name: {"expression": f.expression.text, "rows": f.rows} for name, f in formulas},
            "formulas/variables": arguments.names,
            "formulas/monomials": arguments.monomials,
            "formulas/table": arguments.table,
        }
    return content


def _result(file: h5py.File) -> Result:
    if "bayesfit_version" not in file.attrs:
        raise InputError("is an HDF5 file, but not a bayesfit result. Give one that `bayesfit run` wrote.")
    if (version := file.attrs["format_version"]) > FORMAT_VERSION:
        raise InputError(
            f"has format {version}, from bayesfit {file.attrs['bayesfit_version']}. "
            f"This is {__version__}, which reads up to format {FORMAT_VERSION}. Upgrade bayesfit."
        )
    paths: list[str] = []
    file.visit(paths.append)
    own = [path for path in paths if path.partition("/")[0] not in _COMMON and isinstance(file[path], h5py.Dataset)]
    verdict = json.loads(file["verdict"][()])
    return Result(
        problem=_problem(file["problem"]),
        method=file.attrs["method"],
        seed=int(file.attrs["seed"]),
        verdict=Verdict(tuple(Check(**check) for check in verdict["checks"]), verdict["marks"]),
        samples=file["samples"][...] if "samples" in file else None,
        arrays={path: file[path][...] for path in own},
        versions=json.loads(file["versions"][()]),
        **{key: file.attrs[key].item() for key in ("log_evidence", "log_evidence_error") if key in file.attrs},
    )


def _problem(group: h5py.Group) -> Problem:
    def texts(key: str) -> tuple[str, ...]:
        return tuple(group[key].asstr()[...])

    def record(key: str) -> dict[str, Any]:
        return json.loads(group[key][()])

    def matrix(key: str) -> sparse.csr_array:
        *parts, shape = (group[key][part][...] for part in ("data", "indices", "indptr", "shape"))
        stored = sparse.csr_array(tuple(parts), shape=tuple(shape))
        stored.check_format()
        return stored

    def polynomial(at: str) -> Polynomial:
        return Polynomial(texts(f"{at}variables"), group[f"{at}monomials"][...], matrix(f"{at}table"))

    parameters = Parameters({name: Coefficient(**keys) for name, keys in record("coefficients").items()})
    if "formulas" in group:
        definitions = record("formulas/definitions").items()
        formulas = {name: Formula(Expression(keys["expression"]), keys["rows"]) for name, keys in definitions}
        parameters = parameters.with_formulas(formulas, polynomial("formulas/"))
    labels = texts("bins"), texts("datasets"), texts("groups")
    sizes = tuple(group["sizes"][...].tolist())
    return Problem(
        Measurements(group["values"][...], matrix("covariance"), *labels, sizes, record("links"), group["sm"][...]),
        polynomial(""),
        parameters,
        tuple(External(name, None, digest) for name, digest in record("external").items()),
        FitSettings(**record("settings")),
        Source(group["config"].asstr()[()], record("hashes"), texts("notes")),
    )
