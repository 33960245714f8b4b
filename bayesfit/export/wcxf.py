"""The best fit as a WCxf point."""

import tomllib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from bayesfit.analysis.best_fit import best_fit
from bayesfit.basis.definitions import HIGHEST, Basis, factors, terms
from bayesfit.basis.dimensions import dimension_in
from bayesfit.basis.running.equations import wcxf_names
from bayesfit.errors import InputError, suggest
from bayesfit.files import Files
from bayesfit.model.conventions import are_one_scale, bases_of, efts_of
from bayesfit.model.expression import Expression
from bayesfit.model.problem import Problem
from bayesfit.model.smefit_basis import Definitions
from bayesfit.readers.formats.popxf.observables import CONVERTED
from bayesfit.result.result import Result

_WARSAW = ("Warsaw", "Warsaw up", "Warsaw mass")  # they differ in the quarks' flavour basis, and share their names


def wcxf_point(result: Result, scale: float | None = None, basis: str | None = None) -> dict[str, Any]:
    """`scale`, in GeV, and `basis` say how the fit's coefficients are defined, where the fit does not know that."""
    problem = result.problem
    config = tomllib.loads(problem.source.config)
    running = config.get("model", {}).get("running", {})
    if "rotation" in config.get("model", {}):
        raise InputError("this fit's coefficients are rotated, and the result does not hold the rotation. Export CSV.")
    start = Expression(str(running.get("from_scale", 0)))
    scale = _scale(start if running else None, problem, scale)
    names = list(problem.parameters.given)
    [best] = problem.parameters.values(best_fit(result).point[None], names).tolist()
    values = {name: value for name, value in zip(names, best, strict=True) if value}
    couplings = _couplings(problem, start)
    eft, fitted = _fitted_basis(problem)
    if eft == "SMEFT":
        name = basis or running.get("basis") or _default_basis(fitted, names)
        known = fitted or ("Warsaw" if running else "")
        if known and name in _WARSAW and name not in ("Warsaw", known):
            raise InputError(f"this fit is in the basis {known}. Leave out --basis.")
        point = _in_warsaw(values, couplings, name, scale)
        basis = fitted or (name if name in _WARSAW else "Warsaw")
    else:
        if basis or running or not fitted or _has_changed_tables(problem, config):
            raise InputError(
                f"this fit is in the {eft}, and is exported only as its tables have it, in a WCxf basis. Export CSV."
            )
        # An expression may use a coefficient of the basis that is in no table, as in C10 = -C9.
        defined = wcxf_names(eft, fitted) if couplings & values.keys() else set()
        left_out = {name for name in couplings if name.removeprefix("Im_") not in defined}
        point, basis = _complex({name: value for name, value in values.items() if name not in left_out}), fitted
    written = {name: {"Re": own.real, "Im": own.imag} if own.imag else own.real for name, own in point.items() if own}
    content = {"eft": eft, "basis": basis, "scale": scale, "values": written}
    return content | {"metadata": {"caveats": result.caveats}} if result.caveats else content


def _scale(start: Expression | None, problem: Problem, given: float | None) -> float:
    """Where the running starts, or else where the files define the coefficients, or else the one that is given."""
    if start is not None:
        if start.names - problem.parameters.fixed.keys():
            raise InputError("this fit's running has no one starting scale. Fix the mass, and fit again.")
        scales = [float(start(problem.parameters.fixed))]
    else:
        scales = [dataset.provenance.start for dataset in problem.datasets if dataset.provenance.start]
        scales += [scale for dataset in problem.datasets for _, scale in dataset.provenance.scales]
    if not scales:
        if given is None or not 1 <= given <= HIGHEST:
            raise InputError("WCxf needs the scale at which the coefficients are defined. Give --scale, in GeV.")
        return float(given)
    if not are_one_scale(scales):
        raise InputError(
            f"this fit's files define its coefficients at {min(scales):g} GeV and at {max(scales):g} GeV, but a WCxf "
            "point has one scale. Fit with running, or export CSV."
        )
    if given is not None and not are_one_scale([scales[0], given]):
        raise InputError(f"this fit's coefficients are defined at {scales[0]:g} GeV. Leave out --scale.")
    return scales[0]


def _couplings(problem: Problem, start: Expression) -> set[str]:
    """What is left out if the basis lacks it: nuisance parameters, and what only serves expressions."""
    parameters = problem.parameters
    serving = start.names | {name for name, own in parameters.given.items() if own.helper}
    serving = serving.union(*(Expression(own.expression).names for own in parameters.given.values() if own.expression))
    tables = [dataset for dataset in problem.datasets if dataset.provenance.frame]
    operators = {name for table in tables for name in table.provenance.operators or ()}
    serving = {name for name in serving if name not in operators or not parameters.is_wilson(name)}
    return serving | parameters.of_nuisances_alone


def _has_changed_tables(problem: Problem, config: Mapping[str, Any]) -> bool:
    """Whether their names or units are no longer those of their files."""
    entries = [entry for entry in config.get("data", {}).get("datasets", ()) if isinstance(entry, dict)]
    notes = [note for dataset in problem.datasets for note in dataset.notes]
    return any("rename" in entry for entry in entries) or any(CONVERTED in note for note in notes)


def _fitted_basis(problem: Problem) -> tuple[str, str]:
    """The EFT, and the basis if the tables name one."""
    efts, names = sorted(efts_of(problem.datasets)) or ["SMEFT"], sorted(bases_of(problem.datasets))
    bases = [name.partition(" ")[2] for name in names if " " in name] or [""]
    if len(efts) > 1 or len(bases) > 1:
        raise InputError(f"this fit mixes {' and '.join(names)}, but a WCxf point has one basis. Export CSV.")
    [eft], [basis] = efts, bases
    if eft == "SMEFT" and basis and basis not in _WARSAW:
        raise InputError(f"this fit is in the basis {basis}, whose units are not known. Export CSV.")
    return eft, basis


def _default_basis(fitted: str, names: Collection[str]) -> str:
    """Tables in a WCxf basis keep its names, unless they were renamed to SMEFiT's."""
    renamed = not Basis.named("smefit", Files()).to_warsaw.keys().isdisjoint(names)
    return fitted if fitted and not renamed else "smefit"


def _in_warsaw(values: Mapping[str, float], couplings: set[str], name: str, scale: float) -> dict[str, complex]:
    """In GeV. The `couplings` of a model may be left out, and nothing else."""
    definitions = _definitions(name)
    defined = {key: value for key, value in values.items() if key.removeprefix("Im_") in definitions}
    lacking = [key for key in values if key not in defined and key not in couplings]
    if lacking:
        raise InputError(
            f"the basis {name!r} does not define {lacking[0]!r}, so the point would lack it. "
            f"{suggest(lacking[0], definitions)} --basis takes smefit, Warsaw, or a .json file of definitions."
        )
    coefficients = _complex(defined)
    warsaw = terms(definitions, list(coefficients))
    [matrix] = factors(definitions, list(coefficients), warsaw, np.array([scale]))
    in_tev = (np.array(list(coefficients.values()), dtype=complex) @ matrix).tolist()
    point = _complex(dict(zip(warsaw, in_tev, strict=True)))
    return {term: value * 1e-3 ** (dimension_in("SMEFT", term) - 4) for term, value in point.items()}


def _definitions(basis: str) -> Definitions:
    if basis in _WARSAW:  # with the operators that the running leaves out, such as Weinberg's
        return {name: {name: 1.0} for name in wcxf_names("SMEFT", basis)}
    if basis != "smefit" and not basis.endswith(".json"):
        raise InputError(f"the basis {basis!r} should be smefit, {', '.join(_WARSAW)}, or a .json file of definitions.")
    return Basis.named(basis if basis == "smefit" else Path(basis), Files()).to_warsaw


def _complex(values: Mapping[str, complex]) -> dict[str, complex]:
    """`C` and `Im_C` are the parts of one coefficient."""
    joined: dict[str, complex] = {}
    for key, value in values.items():
        name = key.removeprefix("Im_")
        joined[name] = joined.get(name, 0j) + (value if key == name else 1j * value)
    return joined
