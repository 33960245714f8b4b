"""A theory table that was not fitted, made ready as the tables of a finished fit were."""

import tomllib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from bayesfit.basis.definitions import Basis
from bayesfit.basis.rotation import Rotation
from bayesfit.building.basis_check import require_one_basis
from bayesfit.building.inputs import Inputs, as_modelled
from bayesfit.config.schema import Config
from bayesfit.config.validation import validate
from bayesfit.errors import InputError, located
from bayesfit.files import Files
from bayesfit.model.conventions import require_one_scale
from bayesfit.model.dataset import Dataset
from bayesfit.model.folding import folded, with_helpers
from bayesfit.model.parameters import Parameters
from bayesfit.model.problem import Problem
from bayesfit.readers.assembly.reader import read_prediction


def new_table(
    problem: Problem, path: Path, bins: Sequence[str], units: str | None, order: str | None
) -> tuple[Dataset, Parameters]:
    """Rotated, truncated and run as the fit's config says, and in the variables of the parameters that come with it."""
    config, files = _config(problem, path.stem), Files()
    model = config.model
    rotation = Rotation.read(model.rotation, files) if model.rotation else None
    basis = Basis.named(model.running.basis, files) if model.running else None
    if not model.running and (run := [dataset.name for dataset in problem.datasets if dataset.provenance.start]):
        raise InputError(
            f"dataset {run[0]!r} comes from a fit with running, which this fit's config lacks, so the table cannot be "
            "run as that was. Add its [model.running], and fit again."
        )
    changed = [name for name, digest in files.hashes.items() if problem.source.hashes.get(name, digest) != digest]
    if changed:
        raise InputError(f"{changed[0]} has changed since the fit, which was made with it. Put the old file back.")

    table = replace(read_prediction([path], bins, units, order, config, files), name=path.stem)
    with located(path):
        parameters = Parameters(with_helpers(problem.parameters.given, [table]))
        table = as_modelled(table, config, parameters, rotation)
        require_one_basis([table], problem.datasets, config, parameters, basis)
        require_one_scale([*problem.datasets, table])
        inputs = Inputs(config, files, parameters, [table], [], [], basis, rotation, {})
        [ready] = folded(inputs.datasets(parameters, inputs.running(parameters)), parameters)
    known = parameters.given.keys() | (basis.from_warsaw.keys() if basis else set())
    zero = sorted(set(table.prediction.used) - known)
    if zero and len(zero) == len(table.prediction.used):
        raise InputError(f"{path} depends on none of the fit's coefficients. Its operators are {', '.join(zero)}.")
    notes = [f"Operators in the table that are taken as zero: {', '.join(zero)}."] if zero else []
    if model.running:
        notes.append("The coefficients are run to the table's scales, as in the fit.")
    if not model.quadratic:
        notes.append("The table is linear in the operators, as in the fit.")
    return replace(ready, notes=(*table.notes, *notes)), parameters


def _config(problem: Problem, name: str) -> Config:
    """The fit's model, for one dataset of this name. A problem that was made from arrays has the defaults."""
    stored = tomllib.loads(problem.source.config)
    data = {key: value for key, value in stored.get("data", {}).items() if key in ("order", "theory_covariance")}
    model = stored.get("model", {})
    if "running" in model:  # a fit that recorded no choice had the top's Yukawa alone, in any basis
        model["running"].setdefault("yukawa", "top")
    coefficients = problem.parameters.given | stored.get("coefficients", {})
    content = {"model": model, "data": data | {"datasets": [{"name": name}]}, "coefficients": coefficients}
    return validate(Config, content)
