"""Write a result in another tool's file format."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from bayesfit.analysis.best_fit import best_fit
from bayesfit.errors import InputError, suggest
from bayesfit.export import packages
from bayesfit.export.saving import write_files, yaml_text
from bayesfit.export.wcxf import wcxf_point
from bayesfit.result.result import Result
from bayesfit.tables.table import csv_text

FORMATS = ("csv", "getdist", "netcdf", "smefit", "wcxf")
_BY_SUFFIX = {".csv": "csv", ".txt": "getdist", ".nc": "netcdf", ".yaml": "wcxf", ".yml": "wcxf"}


def export(
    result: Result,
    path: str | Path,
    format: str | None = None,
    *,
    overwrite: bool = False,
    scale: float | None = None,
    basis: str | None = None,
    inputs: Sequence[str | Path] = (),
) -> list[Path]:
    """Write one of `FORMATS`, by default the one that the suffix implies, and return the files written.

    None of the `inputs` is ever replaced.
    """
    path = Path(path)
    if (format := format or _BY_SUFFIX.get(path.suffix.lower())) is None:
        raise InputError(f"the name {path.name} does not say which format. Give --format: {', '.join(FORMATS)}.")
    if format != "wcxf" and (scale is not None or basis is not None):
        raise InputError("--scale and --basis concern only WCxf. Leave them out.")
    match format:
        case "csv":
            contents = {path: csv_text(result.names, packages.samples(result).tolist()).encode()}
        case "getdist":
            root = path.with_suffix("") if path.suffix == ".txt" else path
            contents = {root.with_name(root.name + end): text.encode() for end, text in _getdist(result).items()}
        case "netcdf":
            packages.optional("h5netcdf")
            contents = {path: bytes(packages.data_tree(result).to_netcdf(engine="h5netcdf"))}
        case "smefit":
            contents = {path: json.dumps(_smefit(result)).encode()}
        case "wcxf":
            point = wcxf_point(result, scale, basis)
            text = json.dumps(point, indent=2) + "\n" if path.suffix.lower() == ".json" else yaml_text(point)
            contents = {path: text.encode()}
        case _:
            raise InputError(f"there is no format {format!r}. {suggest(format, FORMATS)}")
    return write_files(contents, overwrite, inputs)


def _getdist(result: Result) -> dict[str, str]:
    samples = packages.samples(result)
    rows = np.column_stack([np.ones(len(samples)), -packages.log_posterior(result), samples]).tolist()
    limits = [[name, *("N" if end is None else end for end in ends)] for name, ends in packages.ranges(result).items()]
    parts = {".txt": rows, ".paramnames": zip(*packages.getdist_names(result), strict=True), ".ranges": limits}
    texts = {suffix: "".join(" ".join(map(str, row)) + "\n" for row in lines) for suffix, lines in parts.items()}
    comments = "".join(f"# {caveat}\n" for caveat in result.caveats)
    texts[".txt"] = comments + texts[".txt"]
    return texts | {".properties.ini": "sampler = uncorrelated\nburn_removed = T\n"}


def _smefit(result: Result) -> dict[str, Any]:
    """As SMEFiT does, give every coefficient samples, the fixed ones too."""
    samples, parameters, best = packages.samples(result), result.problem.parameters, best_fit(result)
    columns = dict(zip(result.names, samples.T.tolist(), strict=True))
    columns |= {name: [value] * len(samples) for name, value in parameters.fixed.items()}
    content = {
        "samples": columns,
        "logz": result.log_evidence,
        "max_loglikelihood": -best.chi2 / 2,
        "best_fit_point": best.values | parameters.fixed,
        "free_parameters": result.problem.free,
    }
    return content | {"caveats": result.caveats} if result.caveats else content
