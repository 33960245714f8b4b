"""SMEFiT's `fit_results.json`, as a result to overlay in plots."""

from pathlib import Path
from typing import Any

import numpy as np

from bayesfit.arrays import Array, Arrays
from bayesfit.config.validation import validate
from bayesfit.errors import InputError, located
from bayesfit.files import Files
from bayesfit.model.from_arrays import array_parameters
from bayesfit.model.problem import Problem, Source
from bayesfit.parsed import numbers, required
from bayesfit.readers.runcards.card_coefficient import CardCoefficient
from bayesfit.result.marginal import SampleMarginal
from bayesfit.result.result import Result
from bayesfit.result.verdict import Verdict


def read_smefit_results(path: str | Path) -> Result:
    """Samples, names and priors, but no data or tables. The method is "smefit", or "individual" for such fits.

    Priors and constraints come from the copy of the runcard that SMEFiT leaves beside its results. Without it,
    every coefficient that varies counts as free, with limits far from its samples.
    """
    path, files = Path(path), Files()
    content = files.json(path)
    joint = not content.get("single_parameter_fits")
    with located(path):
        samples = _samples(content, joint)
        evidence = float(numbers(content["logz"], "logz")) if joint and content.get("logz") is not None else None
    card = _card_coefficients(path, files)
    card = card if card.keys() >= samples.keys() else {}
    with located(path):
        names = [name for name in card if name in samples] or list(samples)
        parameters = array_parameters({name: _definition(name, card.get(name), samples) for name in names})
    problem = Problem((), parameters, source=Source(hashes=files.hashes))
    verdict, ordered = Verdict(), [samples[name] for name in parameters.names]
    if joint:
        return Result(problem, "smefit", 0, verdict, np.column_stack(ordered), evidence)
    return Result(problem, "individual", 0, verdict, arrays=_curves(ordered[: len(parameters.free)]), form="curves")


def _curves(samples: list[Array]) -> Arrays:
    """Densities as an individual fit stores them. They are kernel estimates."""
    grids, densities = zip(*(SampleMarginal(values).curve for values in samples), strict=True)
    return {
        "individual/grid": np.concatenate(grids),
        "individual/density": np.concatenate(densities),
        "individual/sizes": np.array([len(grid) for grid in grids]),
        "individual/best_fit": np.array(
            [grid[density.argmax()] for grid, density in zip(grids, densities, strict=True)]
        ),
    }


def _samples(content: dict[str, Any], joint: bool) -> dict[str, Array]:
    samples = required(content, "samples")
    lists = list(samples.values()) if isinstance(samples, dict) else []
    if not lists or not all(isinstance(values, list) and len(values) > 1 for values in lists):
        raise InputError("samples should hold a list of values for each coefficient. Give SMEFiT's fit_results.json.")
    return {n: numbers(values, f"samples.{n}", len(lists[0] if joint else values)) for n, values in samples.items()}


def _card_coefficients(results: Path, files: Files) -> dict[str, CardCoefficient]:
    path = results.with_name(f"{results.absolute().parent.name}.yaml")
    given = files.yaml(path).get("coefficients") if path.is_file() else None
    with located(path):
        return {name: validate(CardCoefficient, c) for name, c in given.items()} if isinstance(given, dict) else {}


def _definition(name: str, card: CardCoefficient | None, samples: dict[str, Array]) -> dict[str, Any]:
    low, high = float(samples[name].min()), float(samples[name].max())
    if low == high:
        return {"value": low}
    if card and card.expression and card.uses <= samples.keys():
        return card.definition()
    if card and card.free:
        prior = card.definition()
        if prior.get("min", low) <= low and high <= prior.get("max", high):  # an analytic fit ignores the limits
            return prior
    return {"min": low - (high - low), "max": high + (high - low)}
