"""A user's own term of chi2: the one part of a problem that a result file cannot hold."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bayesfit.arrays import Array
from bayesfit.errors import InputError
from bayesfit.model.parameters import Parameters


@dataclass(frozen=True)
class PythonTerm:
    """`function` maps each coefficient's name to n values, and returns n values.

    It is `None` once loaded from a result file. `digest` changes whenever the function does.
    If `coefficients` are listed, it is given only those.
    """

    name: str
    function: Callable[[Mapping[str, Array]], ArrayLike] | None
    digest: str = ""
    coefficients: tuple[str, ...] = ()

    def live_function(self) -> Callable[[Mapping[str, Array]], ArrayLike]:
        if self.function is None:
            raise InputError(
                f"a result file cannot hold the Python term {self.name!r}. "
                f"Use the fit's config instead, or leave the term out with `without({self.name!r})`."
            )
        return self.function

    def reads(self, parameters: Parameters) -> tuple[str, ...]:
        return self.coefficients or tuple(parameters.given)

    def chi2(self, parameters: Parameters, points: Array) -> Array:
        """Infinite where a coefficient that it reads is undefined. It is never called where an inequality fails."""
        function = self.live_function()
        names = self.reads(parameters)
        values = parameters.values(points, names)
        defined = np.isfinite(values).all(axis=1) & parameters.inequalities.allow(points)
        chi2 = np.full(len(points), np.inf)
        if not defined.any():
            return chi2
        found = np.asarray(function(dict(zip(names, values[defined].T.copy(), strict=True))), dtype=float)
        if found.shape != (defined.sum(),) or not np.isfinite(found).all():
            raise InputError(
                f"the likelihood term {self.name!r} must return one finite chi2 for each of the "
                f"{defined.sum()} points that it is given, but returned {np.array2string(found, threshold=6)}."
            )
        chi2[defined] = found
        return chi2


def refuse_python_terms(terms: Sequence[PythonTerm], what: str, reason: str) -> None:
    """`what` is a method or an analysis."""
    if terms:
        names = ", ".join(term.name for term in terms)
        raise InputError(
            f"{what} cannot honour the extra likelihood terms ({names}): {reason}. "
            "Leave them out, or give them as data. Only nested and individual fits take them."
        )
