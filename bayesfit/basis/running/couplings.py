"""The SM's couplings, as one vector with wilson's names."""

from itertools import product
from typing import Any

import numpy as np

from bayesfit.arrays import Array

_SCALARS = ("g", "gp", "gs", "Lambda")
_YUKAWAS = ("Gu", "Gd", "Ge")
COUPLINGS = (*_SCALARS, *(f"{matrix}_{i}{j}" for matrix, i, j in product(_YUKAWAS, "123", "123")))

# MS-bar values at the Z mass, in GeV: those that wilson 2.5 has by default.
M_Z, _M_W, _M_HIGGS, _FERMI, _ALPHA, _ALPHA_S = 91.1876, 80.20, 130.6, 1.1663787e-5, 1 / 127.9, 0.1185
_MASSES = {"Gu": (0.00127, 0.635, 169.0), "Gd": (0.00270, 0.0551, 2.85), "Ge": (0.000511, 0.1057, 1.777)}
_CKM = {"Vus": 0.2243, "Vub": 3.62e-3, "Vcb": 4.221e-2, "gamma": 1.27}


def parts(couplings: Array) -> dict[str, Any]:
    """The vector as four numbers and three matrices."""
    matrices = couplings[len(_SCALARS) :].reshape(3, 3, 3)
    return dict(zip((*_SCALARS, *_YUKAWAS), (*couplings[: len(_SCALARS)], *matrices), strict=True))


def at_z_mass(yukawa: str, electroweak: bool) -> Array:
    """By tree-level relations."""
    vev = (np.sqrt(2) * _FERMI) ** -0.5
    values = parts(np.zeros(len(COUPLINGS))) | {"gs": np.sqrt(4 * np.pi * _ALPHA_S)}
    if electroweak:
        g, e = 2 * _M_W / vev, np.sqrt(4 * np.pi * _ALPHA)
        values |= {"g": g, "gp": e * g / np.sqrt(g**2 - e**2), "Lambda": (_M_HIGGS / vev) ** 2}
    yukawas = {key: np.diag(masses) * np.sqrt(2) / vev for key, masses in _MASSES.items()}
    if yukawa == "top":
        values["Gu"] = yukawas["Gu"] * [0, 0, 1]
    elif yukawa == "full":
        from ckmutil.ckm import ckm_tree

        values |= yukawas | {"Gu": ckm_tree(**_CKM, delta_expansion_order=0).conj().T @ yukawas["Gu"]}
    return _vector(values)


def quark_rotations(couplings: Array) -> dict[str, Array]:
    """For the fields q, u and d, the unitary matrix that takes them to the Warsaw basis.

    There the down Yukawa matrix is diagonal, and the up one is V^dagger times a diagonal matrix, with the CKM
    matrix V in its standard phase convention.
    """
    from ckmutil.diag import msvd
    from ckmutil.phases import rephase_standard

    values = parts(couplings)
    up_left, _, up_right = msvd(values["Gu"])
    down_left, _, down_right = msvd(values["Gd"])
    _, q, u, d = rephase_standard(up_left, down_left, up_right, down_right)
    return {"q": q, "u": u, "d": d}


def down_diagonal(couplings: Array) -> Array:
    """Undo the small flavour rotation of the SM's running: the Warsaw basis has a diagonal down Yukawa matrix."""
    values = parts(couplings)
    if not values["Gd"].any():
        return couplings
    rotations = quark_rotations(couplings)
    left = rotations["q"].conj().T
    return _vector(values | {"Gu": left @ values["Gu"] @ rotations["u"], "Gd": left @ values["Gd"] @ rotations["d"]})


def _vector(values: dict[str, Any]) -> Array:
    return np.concatenate([np.ravel(value) for value in values.values()]).astype(complex)
