"""Read the one-loop SMEFT equations off `wilson`, by calling its beta functions once, with symbols for numbers.

Its own solver is not used: it reads the SM inputs from a global table, and shifts them by dimension-6 terms.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from wilson import wcxf
from wilson.run.smeft.beta import beta
from wilson.util import smeftutil

from bayesfit.arrays import Array, Arrays
from bayesfit.basis.running.couplings import COUPLINGS, parts
from bayesfit.basis.running.symbolic import Product, Symbolic

_VIOLATING = ("llphiphi", "duql", "qque", "qqql", "duue")  # lepton or baryon number
_ROUNDING = 1e-13  # what is left of terms that cancel
_LOOP = 16 * np.pi**2


def derive(all_yukawas: bool) -> Arrays:
    """The fields of `Equations`. Without `all_yukawas`, only the top has one."""
    places = _places()
    names = list(places)
    couplings = _symbolic_couplings(all_yukawas)
    # Without the Higgs mass term, no dimension-6 term enters the running of the SM parameters.
    slopes = beta(_symbolic_coefficients(names) | parts(couplings) | {"m2": 0.0})
    flat = np.concatenate([np.ravel(slopes[key]) for key in smeftutil.C_keys])
    standard = np.concatenate([np.ravel(slopes[key]) for key in parts(couplings)])
    products: dict[Product, int] = {}
    index = {name: place for place, name in enumerate(names)}

    own, mixing = [], []
    for row, slope in enumerate(standard):
        for product, weight in _terms(slope):
            own.append((row, products.setdefault(product, len(products)), weight))
    for row, (place, factor) in enumerate(places.values()):
        for product, weight in _terms(flat[place] * factor):
            [name] = (symbol for symbol in product if symbol in index)  # the equations are linear
            others = tuple(symbol for symbol in product if symbol != name)
            if all_yukawas or weight.real:  # with real couplings, an imaginary weight has no effect
                mixing.append((row, index[name], products.setdefault(others, len(products)), weight))

    return {
        "names": np.array(names),
        "products": _factor_indices(list(products)),
        "coupling_terms": np.array([term[:-1] for term in own], dtype=np.int32),
        "coupling_weights": np.array([term[-1] for term in own]) / _LOOP,
        "mixing_terms": np.array([term[:-1] for term in mixing], dtype=np.int32),
        "mixing_weights": np.array([term[-1] for term in mixing]) / _LOOP,
    }


def flavour_tensors() -> Arrays:
    """What each coefficient puts into wilson's array for its kind of operator, which has at most 3^4 entries."""
    names = list(_places())
    rows = {name: row for row, name in enumerate(names)}
    tensors = np.zeros((len(names), 3**4), dtype=complex)
    for array in _symbolic_coefficients(names).values():
        for column, entry in enumerate(np.ravel(array)):
            for (name,), weight in _terms(entry):
                tensors[rows[name], column] = weight
    return {"tensors": tensors}


def wcxf_names(eft: str, basis: str) -> set[str]:
    return set(wcxf.Basis[eft, basis].all_wcs) if (eft, basis) in wcxf.Basis.instances else set()


def _terms(slope: Any) -> Iterator[tuple[Product, complex]]:
    if isinstance(slope, Symbolic):
        yield from ((product, weight) for product, weight in slope.terms.items() if abs(weight) > _ROUNDING)


def _symbolic_couplings(all_yukawas: bool) -> Array:
    couplings = np.zeros(len(COUPLINGS), dtype=object)
    for place, name in enumerate(COUPLINGS):
        if name.startswith(("Gu", "Gd")) and all_yukawas:
            couplings[place] = Symbolic.named(f"{name}+")
        elif name in ("g", "gp", "gs", "Lambda", "Gu_33") or (name in ("Ge_11", "Ge_22", "Ge_33") and all_yukawas):
            couplings[place] = Symbolic.named(name)
    return couplings


def _factor_indices(products: list[Product]) -> Array:
    """Each product as places in (1, *couplings, *their conjugates), filled up with the place of 1."""
    places: dict[str, int] = {}
    for place, name in enumerate(COUPLINGS, 1):
        places |= {name: place, f"{name}+": place, f"{name}-": place + len(COUPLINGS)}
    indices = np.zeros((len(products), max(map(len, products))), dtype=np.int32)
    for row, product in enumerate(products):
        indices[row, : len(product)] = [places[symbol] for symbol in product]
    return indices


def _places() -> dict[str, tuple[int, complex]]:
    """Each Warsaw coefficient is the real part of a factor times the entry at a place in wilson's redundant array.

    The imaginary part of `C` is the coefficient `Im_C`.
    """
    size = len(_redundant({}))
    places = smeftutil.arrays2wcxf(smeftutil.C_array2dict(np.arange(size)))
    factors = smeftutil.arrays2wcxf_nonred(smeftutil.C_array2dict(np.ones(size)))
    found = {}
    for sector in wcxf.Basis["SMEFT", "Warsaw"].sectors.values():
        for name in (name for name in sector if name.split("_")[0] not in _VIOLATING):
            found[name] = places[name], factors[name]
            if not sector[name].get("real"):
                found[f"Im_{name}"] = places[name], -1j * factors[name]
    return found


def _symbolic_coefficients(names: list[str]) -> dict[str, Any]:
    """wilson's arrays. Each entry is a multiple of one coefficient or of its conjugate: numbering them shows which."""
    real = [name for name in names if not name.startswith("Im_")]
    factors = _redundant(dict.fromkeys(real, 1.0)).real
    numbered = _redundant({name: number for number, name in enumerate(real)}).real
    imaginary = _redundant({name.removeprefix("Im_"): 1j for name in names if name.startswith("Im_")})
    entries = np.zeros(len(factors), dtype=object)
    for place in np.flatnonzero(factors):
        name = real[round(numbered[place] / factors[place])]
        entries[place] = Symbolic.named(name) * float(factors[place])
        entries[place] += Symbolic.named(f"Im_{name}") * complex(imaginary[place])
    return smeftutil.C_array2dict(entries)


def _redundant(values: dict[str, Any]) -> Array:
    zeros = {key: np.zeros(shape, dtype=complex) for key, shape in smeftutil.C_keys_shape.items()}
    return smeftutil.C_dict2array(zeros | smeftutil.wcxf2arrays_symmetrized(values))
