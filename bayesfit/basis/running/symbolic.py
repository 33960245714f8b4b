"""Just enough algebra to pass through wilson's beta functions, which only add, multiply and conjugate."""

from collections import defaultdict
from typing import Any

import numpy as np

Product = tuple[str, ...]  # of symbols, sorted


class Symbolic:
    """A sum of products of symbols. The symbols `z+` and `z-` are each other's conjugates; any other is real.

    The number 0 stands for the empty sum, which keeps arrays of mostly zeros quick.
    """

    def __init__(self, terms: dict[Product, complex]) -> None:
        self.terms = terms

    @classmethod
    def named(cls, symbol: str) -> "Symbolic":
        return cls({(symbol,): 1.0})

    def __add__(self, other: Any) -> Any:
        if isinstance(other, np.ndarray):
            return NotImplemented  # NumPy then goes through the array's entries
        if not isinstance(other, Symbolic):
            return self if other == 0 else self + Symbolic({(): other})
        total = dict(self.terms)
        for product, factor in other.terms.items():
            total[product] = total.get(product, 0) + factor
        return Symbolic(total)

    def __mul__(self, other: Any) -> Any:
        if isinstance(other, np.ndarray):
            return NotImplemented
        if not isinstance(other, Symbolic):
            return 0 if other == 0 else Symbolic({product: factor * other for product, factor in self.terms.items()})
        total: dict[Product, complex] = defaultdict(float)
        for first, a in self.terms.items():
            for second, b in other.terms.items():
                total[tuple(sorted(first + second))] += a * b
        return Symbolic(total)

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Any:
        return self * -1

    def __sub__(self, other: Any) -> Any:
        return self + -other

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __truediv__(self, number: float) -> Any:
        return self * (1 / number)

    def __pow__(self, power: int) -> Any:
        return self if power == 1 else self * self ** (power - 1)

    def conjugate(self) -> "Symbolic":
        return Symbolic({_conjugated(product): factor.conjugate() for product, factor in self.terms.items()})


_SWAPPED = str.maketrans("+-", "-+")


def _conjugated(product: Product) -> Product:
    return tuple(sorted(symbol.translate(_SWAPPED) for symbol in product))
