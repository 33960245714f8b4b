"""The flavour rotation that takes coefficients back to the Warsaw basis after running.

That basis has a diagonal down Yukawa matrix at each scale, and the running does not keep it diagonal. The leptons'
matrix does stay diagonal, so only the quarks are rotated.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

import numpy as np

from bayesfit.arrays import Array
from bayesfit.basis.running.couplings import quark_rotations
from bayesfit.basis.running.equations import flavour_tensors, warsaw_names

# For each kind of operator with quarks, the field of each flavour index. The first and the third are conjugated.
_FIELDS = {
    **dict.fromkeys(["uphi", "uG", "uW", "uB"], "qu"),
    **dict.fromkeys(["dphi", "dG", "dW", "dB"], "qd"),
    **dict.fromkeys(["phiq1", "phiq3"], "qq"),
    "phiu": "uu",
    "phid": "dd",
    "phiud": "ud",
    **dict.fromkeys(["qq1", "qq3"], "qqqq"),
    **dict.fromkeys(["qu1", "qu8"], "qquu"),
    **dict.fromkeys(["qd1", "qd8"], "qqdd"),
    **dict.fromkeys(["ud1", "ud8"], "uudd"),
    **dict.fromkeys(["quqd1", "quqd8"], "quqd"),
    "uu": "uuuu",
    "dd": "dddd",
    **dict.fromkeys(["lq1", "lq3"], "llqq"),
    **dict.fromkeys(["lequ1", "lequ3"], "lequ"),
    "lu": "lluu",
    "ld": "lldd",
    "eu": "eeuu",
    "ed": "eedd",
    "qe": "qqee",
    "ledq": "ledq",
}


def with_all_flavours(names: Sequence[str]) -> list[str]:
    """These Warsaw coefficients first, and then the others that the rotation mixes with them."""
    others = [other for kind in _kinds(names) for other in _tensors()[kind][0]]
    return list(dict.fromkeys([*names, *others]))


def rotated(names: Sequence[str], values: Array, couplings: Array) -> Array:
    """The `values` (scales, names, sets) in the Warsaw basis, given the SM's `couplings` (scales, couplings).

    The `names` must be `with_all_flavours`.
    """
    if not len(values):
        return values
    each = [quark_rotations(own) for own in couplings]
    rotations = {field: np.array([own[field] for own in each]) for field in "qud"}
    places = {name: place for place, name in enumerate(names)}
    result = values.copy()
    for kind in _kinds(names):
        flavours, tensors = _tensors()[kind]
        rows = [places[name] for name in flavours]
        tensor = _rotated_tensor(tensors.T @ values[:, rows], _FIELDS[kind], rotations)
        # The coefficients' tensors are orthogonal, so a projection reads each one back.
        norms = (np.abs(tensors) ** 2).sum(axis=1, keepdims=True)
        result[:, rows] = (tensors.conj() @ tensor).real / norms
    return result


def _rotated_tensor(tensor: Array, fields: str, rotations: Mapping[str, Array]) -> Array:
    """The `tensor` is (scales, entries, sets), and each rotation (scales, old flavour, new flavour)."""
    shape = tensor.shape
    for index, field in enumerate(fields):
        if field in rotations:
            rotation = rotations[field] if index % 2 else rotations[field].conj()
            by_flavour = tensor.reshape(len(tensor), 3**index, 3, -1)
            tensor = rotation.transpose(0, 2, 1)[:, None] @ by_flavour
    return tensor.reshape(shape)


def _kind(name: str) -> str:
    return name.removeprefix("Im_").partition("_")[0]


def _kinds(names: Iterable[str]) -> list[str]:
    return sorted({_kind(name) for name in names} & _FIELDS.keys())


@cache
def _tensors() -> dict[str, tuple[list[str], Array]]:
    """For each kind, its coefficients and their flavour tensors: (coefficients, entries)."""
    names, tensors = warsaw_names(), flavour_tensors()
    rows = defaultdict(list)
    for row, name in enumerate(names):
        rows[_kind(name)].append(row)
    return {
        kind: ([names[row] for row in rows[kind]], tensors[rows[kind], : 3 ** len(fields)])
        for kind, fields in _FIELDS.items()
    }
