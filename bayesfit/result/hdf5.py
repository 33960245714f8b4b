"""The result file. Its layout is in docs/result-file.md, and every format must open for ever."""

import io
from dataclasses import asdict
from pathlib import Path
from typing import Any

import h5py

from bayesfit.errors import InputError, located
from bayesfit.files import atomic
from bayesfit.result import earlier_formats
from bayesfit.result.mass_profile import held_at_best_mass
from bayesfit.result.result import Result
from bayesfit.result.storage import record, store
from bayesfit.result.stored_problem import problem_content, read_problem
from bayesfit.result.verdict import Check, Verdict
from bayesfit.version import __version__

FORMAT_VERSION = 4
_COMMON = {"names", "samples", "problem", "verdict", "versions"}


def write_result(result: Result, path: Path) -> None:
    # Built in memory: HDF5 then needs no file lock, and a full disk is an ordinary error.
    image = io.BytesIO()
    with h5py.File(image, "w", libver=("v110", "v110")) as file:
        file.attrs.update(format_version=FORMAT_VERSION, bayesfit_version=__version__, distribution=result.form)
        for key in ("method", "seed", "log_evidence", "log_evidence_error"):
            if (value := getattr(result, key)) is not None:
                file.attrs[key] = value
        content: dict[str, Any] = {"names": tuple(result.names), "samples": result.samples, **result.arrays}
        content |= {"verdict": asdict(result.verdict), "versions": result.versions}
        content |= {f"problem/{key}": value for key, value in problem_content(result.problem).items()}
        store(file, content)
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
    verdict = record(file, "verdict")
    result = Result(
        problem=read_problem(file["problem"], version),
        method=file.attrs["method"],
        seed=int(file.attrs["seed"]),
        verdict=Verdict(tuple(Check(**check) for check in verdict["checks"]), verdict["marks"]),
        samples=file["samples"][...] if "samples" in file else None,
        arrays={path: file[path][...] for path in own},
        versions=record(file, "versions"),
        **{key: file.attrs[key].item() for key in ("log_evidence", "log_evidence_error") if key in file.attrs},
    )
    if version > 3:
        result.form = file.attrs["distribution"]
    else:
        result = earlier_formats.completed(result)
    if result.method == "mass_scan":
        result.problem = held_at_best_mass(result.problem, result.group(result.method))
    return result
