"""Solve the one-loop SMEFT equations, with the beta functions of `wilson`.

Only its pure functions are called: its own solver reads the SM inputs from a global table, and shifts them by
dimension-6 terms. Without those terms the equations are linear, so one solution serves every scale.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np
from ckmutil.ckm import ckm_tree
from scipy.integrate import solve_ivp
from wilson import wcxf
from wilson.run.smeft.beta import beta_array
from wilson.util import smeftutil

from bayesfit.arrays import Array
from bayesfit.config.running import Running

# MS-bar values at the Z mass, in GeV: those that wilson 2.5 has by default.
_M_Z, _M_W, _M_HIGGS, _FERMI, _ALPHA, _ALPHA_S = 91.1876, 80.20, 130.6, 1.1663787e-5, 1 / 127.9, 0.1185
_MASSES = {"Gu": (0.00127, 0.635, 169.0), "Gd": (0.00270, 0.0551, 2.85), "Ge": (0.000511, 0.1057, 1.777)}
_CKM = {"Vus": 0.2243, "Vub": 3.62e-3, "Vcb": 4.221e-2, "gamma": 1.27}

_VIOLATING = ("llphiphi", "duql", "qque", "qqql", "duue")  # lepton or baryon number
_TOLERANCE = 1e-7


@cache
def warsaw_places() -> dict[str, tuple[int, complex]]:
    """Each Warsaw coefficient is the real part of a factor times the entry at a place in wilson's redundant array.

    The imaginary part of `C` is the coefficient `Im_C`.
    """
    size = len(_state({}))
    places = smeftutil.arrays2wcxf(smeftutil.C_array2dict(np.arange(size)))
    factors = smeftutil.arrays2wcxf_nonred(smeftutil.C_array2dict(np.ones(size)))
    found = {}
    for sector in wcxf.Basis["SMEFT", "Warsaw"].sectors.values():
        for name in (name for name in sector if name.split("_")[0] not in _VIOLATING):
            found[name] = places[name], factors[name]
            if not sector[name].get("real"):
                found[f"Im_{name}"] = places[name], -1j * factors[name]
    return found


def evolve(
    starts: Sequence[dict[str, float]], wanted: Sequence[str], start: float, ends: Array, settings: Running
) -> Array:
    """The `wanted` Warsaw coefficients at `ends`, for each set of them at `start`: (ends, wanted, starts)."""
    places = [warsaw_places()[name][0] for name in wanted]
    factors = np.array([warsaw_places()[name][1] for name in wanted])
    [standard] = _solve(partial(_slope, newphys=False), _state(_inputs(settings)), np.log([start / _M_Z]))
    standard, logs = _down_diagonal(standard), np.log(ends / start)
    evolved = np.zeros((len(ends), len(wanted), len(starts)))
    for column, values in enumerate(starts):
        if size := max(map(abs, values.values()), default=0):  # at unit size, the tolerance is a relative one
            state = standard + _state(smeftutil.wcxf2arrays_symmetrized(_complex(values))) / size
            states = state + np.outer(logs, _slope(state)) if settings.leading_log else _solve(_slope, state, logs)
            evolved[:, :, column] = size * (factors * states[:, places]).real
    return evolved


def _complex(parts: dict[str, float]) -> dict[str, complex]:
    names = {name.removeprefix("Im_") for name in parts}
    return {name: complex(parts.get(name, 0), parts.get(f"Im_{name}", 0)) for name in names}


def _slope(state: Array, newphys: bool = True) -> Array:
    # An infinite scale removes the dimension-6 terms from the running of the SM parameters.
    return beta_array(smeftutil.C_array2dict(state), np.inf, newphys=newphys) / (16 * np.pi**2)


def _solve(slope: Callable[[Array], Array], state: Array, logs: Array) -> Array:
    """The state at each logarithm of a scale over the starting one."""
    states = np.tile(state, (len(logs), 1))
    for side in (logs < 0, logs > 0):
        if side.any():
            end = max(logs[side], key=abs)
            options = {"first_step": abs(end) / np.ceil(abs(end) / 6), "rtol": _TOLERANCE, "atol": _TOLERANCE}
            solution = solve_ivp(lambda _, y: slope(y), (0, end), state, "DOP853", dense_output=True, **options)
            if not solution.success:
                raise ArithmeticError(f"the running failed: {solution.message}")
            states[side] = solution.sol(logs[side]).T
    return states


def _state(parts: dict) -> Array:
    zeros = {key: np.zeros(shape, dtype=complex) for key, shape in smeftutil.C_keys_shape.items()}
    return smeftutil.C_dict2array(zeros | parts)


def _inputs(settings: Running) -> dict:
    """The SM parameters at the Z mass, by tree-level relations. The Higgs mass term drives nothing here."""
    vev = (np.sqrt(2) * _FERMI) ** -0.5
    yukawas = {key: np.diag(masses) * np.sqrt(2) / vev for key, masses in _MASSES.items()}
    if settings.yukawa == "full":
        yukawas["Gu"] = ckm_tree(**_CKM, delta_expansion_order=0).conj().T @ yukawas["Gu"]
    else:
        yukawas = {"Gu": yukawas["Gu"] * [0, 0, settings.yukawa == "top"]}
    g, e = 2 * _M_W / vev, np.sqrt(4 * np.pi * _ALPHA)
    electroweak = {"g": g, "gp": e * g / np.sqrt(g**2 - e**2), "Lambda": (_M_HIGGS / vev) ** 2}
    return {"gs": np.sqrt(4 * np.pi * _ALPHA_S)} | yukawas | (electroweak if settings.electroweak else {})


def _down_diagonal(state: Array) -> Array:
    """Undo the small flavour rotation of the SM's running: the Warsaw basis has a diagonal down Yukawa matrix."""
    parts = smeftutil.C_array2dict(state)
    if not parts["Gd"].any():
        return state
    left, yukawas, _ = np.linalg.svd(parts["Gd"])
    left = left[:, ::-1] * np.exp(-1j * np.angle(left[:, ::-1].diagonal()))
    return _state(parts | {"Gd": np.diag(yukawas[::-1]), "Gu": left.conj().T @ parts["Gu"]})
