"""Scaling equations as Combine's SMEFT models read them (JSON): for each bin, terms `A_x`, `B_x_2` and `B_x_y`."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from bayesfit.arrays import Array
from bayesfit.errors import InputError, located
from bayesfit.model.polynomial import Polynomial
from bayesfit.parsed import mapping, number
from bayesfit.readers.measurement import distinct
from bayesfit.readers.theory import Theory

_TERMS = "A_", "B_"
_UNUSED = "u_A_", "u_B_", "N_Events"  # the Monte Carlo's errors and size


def has_equations(content: Mapping[str, Any], depth: int = 2) -> bool:
    """The terms are at the top, or under each bin, or under each bin of each channel."""
    inner = [value for value in content.values() if isinstance(value, dict)] if depth else []
    return _is_equation(content) or any(has_equations(value, depth - 1) for value in inner)


def parse_theory(content: Mapping[str, Any]) -> Theory:
    equations = {"": content} if _is_equation(content) else _by_bin(content)
    keys = {str(key) for equation in equations.values() for key in equation}
    names = {key[2:] for key in keys if key.startswith("A_")}
    names |= {name for key in keys if key.startswith("B_") and key.count("_") == 2 for name in key.split("_")[1:]}
    terms: dict[tuple[str, ...], Array] = defaultdict(lambda: np.zeros(len(equations)))
    for index, (label, equation) in enumerate(equations.items()):
        with located(label or "the equation"):
            for key, value in equation.items():
                if not str(key).startswith(_UNUSED):
                    # Combine adds B_x_y and B_y_x, if a file has both.
                    terms[_term(str(key), names)][index] += number(value, key)
    bins = () if _is_equation(content) else distinct(list(equations), "the file")
    theory = Theory.of(Polynomial.from_terms({(): np.ones(len(equations))} | terms), bins=bins)
    return replace(theory, relative=True, only_named=True)


def _is_equation(content: Mapping[str, Any]) -> bool:
    return any(str(key).startswith(_TERMS) and not isinstance(value, dict | list) for key, value in content.items())


def _by_bin(content: Mapping[str, Any]) -> dict[str, Mapping[str, Any]]:
    """A channel's bins are called `channel/bin`. A bin with no terms stays at the SM."""
    equations: dict[str, Mapping[str, Any]] = {}
    for label in content:
        inner = mapping(content, label)
        if inner and all(isinstance(value, dict) for value in inner.values()):
            equations |= {f"{label}/{name}": equation for name, equation in inner.items()}
        else:
            equations[str(label)] = inner
    return equations


def _term(key: str, names: Collection[str]) -> tuple[str, ...]:
    """A coefficient's name may have underscores too, so the file's other `names` say where a product splits."""
    text = key[2:]
    if not key.startswith(_TERMS) or not text.isidentifier():
        raise InputError(f"the key {key!r} is not a term. Write A_x, B_x_2 or B_x_y for coefficients x and y.")
    if key.startswith("A_"):
        return (text,)
    words = text.split("_")
    splits = [("_".join(words[:count]), "_".join(words[count:])) for count in range(1, len(words))]
    splits = [(first, first if second == "2" else second) for first, second in splits]
    if len(splits) > 1:
        splits = [pair for pair in splits if all(name in names for name in pair)]
    if len(splits) != 1:
        raise InputError(f"the key {key!r} does not say which two coefficients it has. Give each its A_ term, if 0.")
    return tuple(sorted(splits[0]))
