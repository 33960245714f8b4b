"""A basis of coefficients, defined both ways by the Warsaw basis."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bayesfit.arrays import Array
from bayesfit.basis.running.equations import warsaw_names
from bayesfit.errors import InputError, located, suggest
from bayesfit.files import Files
from bayesfit.model.expression import Expression
from bayesfit.model.smefit_basis import Definitions, smefit_definitions
from bayesfit.parsed import numbers, required

LOWEST, HIGHEST = 10.0, 1e19  # GeV: the scales between which running makes sense


@dataclass(frozen=True)
class Basis:
    """`to_warsaw` has the Warsaw coefficients that a unit coefficient turns on. `from_warsaw` reads it back.

    A file's `name` is a digest of `to_warsaw`, which is what gives the coefficients their meaning.
    """

    name: str
    to_warsaw: Definitions
    from_warsaw: Definitions

    @classmethod
    def named(cls, name: str | Path, files: Files) -> "Basis":
        if isinstance(name, Path):
            content = files.json(name)
            with located(name):
                to_warsaw, from_warsaw = _definitions(content, "to_warsaw"), _definitions(content, "from_warsaw")
                digest = hashlib.sha256(json.dumps(to_warsaw, sort_keys=True).encode()).hexdigest()
                return _checked(cls(f"of a file ({digest[:8]})", to_warsaw, from_warsaw))
        if name == "smefit":
            return cls(name, *smefit_definitions())
        identity: Definitions = {name: {name: 1.0} for name in warsaw_names()}
        return cls(name, identity, identity)

    def is_as_in_warsaw(self, operator: str) -> bool:
        """Whether a table's operator of this name is taken for the Warsaw coefficient of that name."""
        return self.from_warsaw.get(operator) == {operator: 1.0}


def terms(definitions: Definitions, names: Sequence[str]) -> list[str]:
    """The Warsaw coefficients that these names involve."""
    return sorted({term for name in names for term in definitions[name]})


def factors(definitions: Definitions, names: Sequence[str], warsaw: Sequence[str], scales: Array) -> Array:
    """The definitions as matrices, with gs at each scale: (scales, names, warsaw)."""
    rows, columns, values = entries(definitions, names, warsaw, scales)
    matrices = np.zeros((len(scales), len(names), len(warsaw)))
    matrices[:, rows, columns] = values
    return matrices


def entries(
    definitions: Definitions, names: Sequence[str], warsaw: Sequence[str], scales: Array
) -> tuple[Array, Array, Array]:
    """Those matrices' entries that are not zero: their rows, their columns, and their values (scales, entries)."""
    gs = (1 / (4 * np.pi * 0.118) + 14 / (4 * np.pi) ** 2 * np.log(scales / 91.1876)) ** -0.5  # one loop, six flavours
    column = {term: index for index, term in enumerate(warsaw)}
    pairs = [(row, term) for row, name in enumerate(names) for term in definitions[name]]
    values = np.zeros((len(scales), len(pairs)))
    for index, (row, term) in enumerate(pairs):
        factor = definitions[names[row]][term]
        values[:, index] = Expression(factor)({"gs": gs}) if isinstance(factor, str) else factor
    rows = np.array([row for row, _ in pairs], dtype=int)
    return rows, np.array([column[term] for _, term in pairs], dtype=int), values


def _definitions(content: dict[str, Any], key: str) -> Definitions:
    definitions, known = required(content, key), dict.fromkeys(warsaw_names())
    if not isinstance(definitions, dict) or not all(isinstance(part, dict) for part in definitions.values()):
        raise InputError(f'{key} should be like {{"ctW": {{"uW_33": -1.0}}}}.')
    for name, definition in definitions.items():
        for term, factor in definition.items():
            with located(f"{key}.{name}"):
                if term not in known:
                    raise InputError(f"{term!r} is not in the Warsaw basis. {suggest(term, known)}")
                if not isinstance(factor, str):
                    numbers(factor, term)
                elif Expression(factor).names - {"gs"}:
                    raise InputError(f"{factor!r} may use no name but gs.")
    return definitions


def _checked(basis: Basis) -> Basis:
    """With no running at all, each coefficient must come back as itself."""
    if unread := sorted(basis.to_warsaw.keys() - basis.from_warsaw.keys()):
        raise InputError(f"{unread[0]!r} is in to_warsaw, but not in from_warsaw. Add it.")
    names = list(basis.to_warsaw)
    warsaw = sorted({*terms(basis.to_warsaw, names), *terms(basis.from_warsaw, names)})
    [into] = factors(basis.to_warsaw, names, warsaw, np.array([1e3]))
    [back] = factors(basis.from_warsaw, names, warsaw, np.array([1e3]))
    returned = back @ into.T
    wrong = np.argwhere(~np.isclose(returned, np.eye(len(names)), atol=1e-4))
    if len(wrong):
        read, given = wrong[0]
        raise InputError(
            f"from_warsaw does not undo to_warsaw: {names[given]} = 1 comes back with "
            f"{names[read]} = {returned[read, given]:.6g}. Correct one of the two."
        )
    return basis
