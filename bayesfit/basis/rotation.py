"""A change from the tables' basis to the fit's, in the JSON form that SMEFiT uses."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bayesfit.arrays import Array
from bayesfit.errors import InputError, located
from bayesfit.files import Files
from bayesfit.model.polynomial import Polynomial
from bayesfit.parsed import numbers, required


@dataclass(frozen=True)
class Rotation:
    """Each operator of the tables is its row times the coefficients `names`. One that has no row is zero."""

    names: list[str]
    rows: dict[str, Array]

    @classmethod
    def read(cls, path: Path, files: Files) -> "Rotation":
        content = files.json(path)
        with located(path):
            operators, names = _names(content, "xpars"), _names(content, "ypars")
            matrix = numbers(required(content, "matrix"), "matrix", len(names), len(operators))
        return cls(names, dict(zip(operators, matrix.T, strict=True)))

    def __call__(self, polynomial: Polynomial) -> Polynomial:
        rows = [self.rows.get(name, np.zeros(len(self.names))) for name in polynomial.names]
        return polynomial.substitute(self.names, np.reshape(rows, (-1, len(self.names))))


def _names(content: dict[str, Any], key: str) -> list[str]:
    names = required(content, key)
    if not isinstance(names, list) or not names or len({n for n in names if isinstance(n, str)}) < len(names):
        raise InputError(f"{key} should be a list of names, each of them once.")
    return names
