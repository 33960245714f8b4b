"""The inequalities of `[prior] require`. Each has a gap, which must not be negative."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bayesfit.arrays import Array
from bayesfit.errors import InputError, located, suggest
from bayesfit.model.expression import Expression
from bayesfit.model.graph.nodes import Node, as_node, wall
from bayesfit.model.graph.walks import evaluate, inputs

# A boundary holds no probability, so < and <= mean the same. The number is the sign of left minus right.
_SIGNS = {">=": 1, "<=": -1, ">": 1, "<": -1, "≥": 1, "≤": -1}
_ANY_SIGN = re.compile(f"({'|'.join(_SIGNS)})")


@dataclass(frozen=True)
class Inequality:
    """`gap` is a graph of the free parameters. A `text` such as "0 < a < 1" is that of two inequalities."""

    text: str
    gap: Node


@dataclass(frozen=True)
class Inequalities:
    """For points that have a column for each of the `free` parameters. Those that always hold are no members."""

    members: tuple[Inequality, ...]
    free: tuple[str, ...]

    @classmethod
    def of(cls, texts: Sequence[str], coefficients: Mapping[str, Node], free: tuple[str, ...]) -> "Inequalities":
        members = []
        for text in texts:
            with located("prior.require"):
                if unknown := min(names_in(text) - coefficients.keys(), default=None):
                    raise InputError(f"{unknown!r} is not under [coefficients]. {suggest(unknown, coefficients)}")
            gaps = [as_node(gap(coefficients)) for gap in _gaps(text)]
            members += [Inequality(text, gap) for gap in gaps if not (gap.is_constant and gap.numbers[0] >= 0)]
        return cls(tuple(members), free)

    def __len__(self) -> int:
        return len(self.members)

    @property
    def texts(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(member.text for member in self.members))

    @cached_property
    def limited(self) -> Array:
        """For each free parameter, whether an inequality reads it."""
        return np.isin(self.free, list(inputs(member.gap for member in self.members)))

    def gaps(self, points: Array) -> Array:
        """(n, free) -> (n, inequalities). A gap that has no value is NaN."""
        gaps = np.empty((len(points), len(self)))
        for index, gap in enumerate(self._evaluated(points[:, self.limited])):
            gaps[:, index] = gap
        return gaps

    def allow(self, points: Array) -> Array:
        """(n, free) -> (n,)."""
        return np.all(self.gaps(points) >= 0, axis=1)

    def wall(self, limited: Array) -> Any:
        """Zero, but undefined where an inequality fails. It takes numbers or nodes of the `limited` parameters."""
        return sum(wall(gap) for gap in self._evaluated(limited))

    def _evaluated(self, limited: Array) -> list[Any]:
        names = np.compress(self.limited, self.free).tolist()
        return evaluate([member.gap for member in self.members], dict(zip(names, limited.T, strict=True)))


def names_in(text: str) -> set[str]:
    """The coefficients that the text of an inequality has."""
    return {name for gap in _gaps(text) for name in gap.names}


def _gaps(text: str) -> list[Expression]:
    """For each sign in the text, the greater side less the smaller."""
    parts = _ANY_SIGN.split(text)
    sides, signs = parts[::2], parts[1::2]
    if not signs or any("=" in side or not side.strip() for side in sides):
        raise InputError(
            f"{text[:80]!r} is not an inequality. Write it like a * b >= c**2, or 0 < a < 1. "
            "For an equality, give a coefficient an expression."
        )
    for side in sides:
        Expression(side.strip())  # so that a mistake is shown as it was typed
    gaps = []
    for left, sign, right in zip(sides, signs, sides[1:], strict=False):
        gaps.append(Expression(f"({left}) - ({right})" if _SIGNS[sign] > 0 else f"({right}) - ({left})"))
    return gaps
