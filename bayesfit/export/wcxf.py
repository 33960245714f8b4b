"""The best fit as a WCxf point."""

import tomllib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from bayesfit.analysis.best_fit import best_fit
from bayesfit.errors import InputError, suggest
from bayesfit.files import Files
from bayesfit.model.bases import bases_of
from bayesfit.model.expression import Expression
from bayesfit.result.result import Result
from bayesfit.running.basis import HIGHEST, Basis, factors, terms

_WARSAW = ("Warsaw", "Warsaw up", "Warsaw mass")  # they differ in the quarks' flavour basis, and share their names


def wcxf_point(result: Result, scale: float | None = None, basis: str | None = None) -> dict[str, Any]:
    """`scale`, in GeV, and `basis` say how the fit's coefficients are defined. A fit with running knows both.

    Where the tables name their basis, the point is in that one.
    """
    config = tomllib.loads(result.problem.source.config)
    running = config.get("model", {}).get("running", {})
    if "rotation" in config.get("model", {}):
        raise InputError("this fit's coefficients are rotated, and the result does not hold the rotation. Export CSV.")
    start = Expression(str(running.get("from_scale", 0)))
    scale = _scale(start if running else None, result, scale)
    parameters = result.problem.parameters
    values = parameters.fixed | best_fit(result).values
    values = {name: value for name, value in values.items() if name not in parameters.nuisances}
    couplings = start.names.union(
        *(Expression(own.expression or "0").names for own in parameters.coefficients.values())
    )
    eft, fitted = _fitted_basis(result)
    if eft == "SMEFT":
        name = basis or running.get("basis") or _default_basis(fitted, values)
        if fitted and name in _WARSAW and name not in ("Warsaw", fitted):
            raise InputError(f"this fit's tables are in the basis {fitted}. Leave out --basis.")
        point = _in_warsaw(values, couplings, name, scale)
        basis = fitted or (name if name in _WARSAW else "Warsaw")
    else:
        changed = any(own.keys() & {"units", "rename"} for own in config["data"]["datasets"] if isinstance(own, dict))
        if basis or running or changed:
            raise InputError(f"this fit is in the {eft}, and is exported only as its tables have it. Export CSV.")
        point, basis = _complex({name: value for name, value in values.items() if name not in couplings}), fitted
    written = {name: {"Re": own.real, "Im": own.imag} if own.imag else own.real for name, own in point.items() if own}
    content = {"eft": eft, "basis": basis, "scale": scale, "values": written}
    return content | {"metadata": {"caveats": result.caveats}} if result.caveats else content


def _scale(start: Expression | None, result: Result, given: float | None) -> float:
    """Where the running starts, if there is any."""
    if start is not None:
        fixed = result.problem.parameters.fixed
        if start.names - fixed.keys():
            raise InputError("this fit's running has no one starting scale. Fix the mass, and fit again.")
        if given not in (None, own := float(start(fixed))):
            raise InputError(f"this fit's coefficients are defined at {own:g} GeV. Leave out --scale.")
        return own
    if given is None or not 1 <= given <= HIGHEST:
        raise InputError("WCxf needs the scale at which the coefficients are defined. Give --scale, in GeV.")
    return float(given)


def _fitted_basis(result: Result) -> tuple[str, str]:
    """The EFT, and the basis if the tables name one."""
    names = sorted(bases_of(result.problem.datasets)) or ["SMEFT"]
    if len(names) > 1:
        raise InputError(f"this fit mixes {' and '.join(names)}, but a WCxf point has one basis. Export CSV.")
    eft, _, basis = names[0].partition(" ")
    if eft == "SMEFT" and basis and basis not in _WARSAW:
        raise InputError(f"this fit is in the basis {basis}, whose units are not known. Export CSV.")
    return eft, basis


def _default_basis(fitted: str, names: Collection[str]) -> str:
    """Tables in a WCxf basis keep its names, unless they were renamed to SMEFiT's."""
    renamed = not Basis.named("smefit", Files()).to_warsaw.keys().isdisjoint(names)
    return fitted if fitted and not renamed else "smefit"


def _in_warsaw(values: Mapping[str, float], couplings: set[str], name: str, scale: float) -> dict[str, complex]:
    """In GeV. The `couplings` of a model may be left out, and nothing else."""
    if name not in ("smefit", *_WARSAW) and not name.endswith(".json"):
        raise InputError(f"the basis {name!r} should be smefit, {', '.join(_WARSAW)}, or a .json file of definitions.")
    source = Path(name) if name.endswith(".json") else "Warsaw" if name in _WARSAW else name
    definitions = Basis.named(source, Files()).to_warsaw
    defined = {key: value for key, value in values.items() if key.removeprefix("Im_") in definitions}
    lacking = [key for key, value in values.items() if value and key not in defined and key not in couplings]
    if lacking:
        raise InputError(
            f"the basis {name!r} does not define {lacking[0]!r}, so the point would lack it. "
            f"{suggest(lacking[0], definitions)} --basis takes smefit, Warsaw, or a .json file of definitions."
        )
    coefficients = _complex(defined)
    warsaw = terms(definitions, list(coefficients))
    [matrix] = factors(definitions, list(coefficients), warsaw, np.array([scale]))
    in_tev = (np.array(list(coefficients.values()), dtype=complex) @ matrix).tolist()
    # Weinberg's operator has dimension 5.
    return {
        term: own * (1e-3 if term.startswith("llphiphi") else 1e-6) for term, own in zip(warsaw, in_tev, strict=True)
    }


def _complex(values: Mapping[str, float]) -> dict[str, complex]:
    """`C` and `Im_C` are the parts of one coefficient."""
    joined: dict[str, complex] = {}
    for key, value in values.items():
        name = key.removeprefix("Im_")
        joined[name] = joined.get(name, 0j) + (value if key == name else 1j * value)
    return joined
