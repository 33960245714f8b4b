"""The best fit as a WCxf point in the Warsaw basis."""

import tomllib
from pathlib import Path
from typing import Any

import numpy as np

from bayesfit.analysis.best_fit import best_fit
from bayesfit.errors import InputError, suggest
from bayesfit.files import Files
from bayesfit.model.expression import Expression
from bayesfit.result.result import Result
from bayesfit.running.basis import HIGHEST, LOWEST, Basis, factors, terms


def wcxf_point(result: Result, scale: float | None = None, basis: str | None = None) -> dict[str, Any]:
    """`scale`, in GeV, and `basis` say how the fit's coefficients are defined. A fit with running knows both."""
    model, parameters = tomllib.loads(result.problem.source.config).get("model", {}), result.problem.parameters
    running = model.get("running", {})
    if "rotation" in model:
        raise InputError("this fit's coefficients are rotated, and the result does not hold the rotation. Export CSV.")
    start = Expression(str(running.get("from_scale", 0)))
    if running:
        if start.names - parameters.fixed.keys():
            raise InputError("this fit's running has no one starting scale. Fix the mass, and fit again.")
        own = float(start(parameters.fixed))
        if scale not in (None, own):
            raise InputError(f"this fit's coefficients are defined at {own:g} GeV. Leave out --scale.")
        scale = own
    if scale is None or not LOWEST <= scale <= HIGHEST:
        raise InputError("WCxf needs the scale at which the coefficients are defined. Give --scale, in GeV.")
    name = basis or running.get("basis", "smefit")
    if name not in ("smefit", "Warsaw") and not name.endswith(".json"):
        raise InputError(f"the basis {name!r} should be smefit, Warsaw, or a .json file of definitions.")
    definitions = Basis.named(Path(name) if name.endswith(".json") else name, Files()).to_warsaw
    couplings = start.names.union(*(Expression(c.expression or "0").names for c in parameters.coefficients.values()))
    values: dict[str, complex] = {}
    for key, value in (parameters.fixed | best_fit(result).values).items():
        if (real := key.removeprefix("Im_")) in definitions:
            values[real] = values.get(real, 0) + value * (1 if key == real else 1j)
        elif value and key not in couplings:
            raise InputError(
                f"the basis {name!r} does not define {key!r}, so the point would lack it. "
                f"{suggest(key, definitions)} --basis takes smefit, Warsaw, or a .json file of definitions."
            )
    warsaw = terms(definitions, list(values))
    [matrix] = factors(definitions, list(values), warsaw, np.array([scale]))
    point = dict(zip(warsaw, (np.array(list(values.values()), dtype=complex) @ matrix).tolist(), strict=True))
    return {
        "eft": "SMEFT",
        "basis": "Warsaw",
        "scale": float(scale),
        "values": {term: _in_gev(term, value) for term, value in point.items() if value},
    }


def _in_gev(term: str, value: complex) -> float | dict[str, float]:
    value *= 1e-3 if term.startswith("llphiphi") else 1e-6  # Weinberg's operator has dimension 5
    return {"Re": value.real, "Im": value.imag} if value.imag else value.real
