"""A printed error as a source of uncertainty: independent in each bin, common to a dataset, or shared with others."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bayesfit.model.likelihood.uncertainty import Origin, Uncertainty
from bayesfit.readers.printed.error_bars import Error, quadrature

# As in SMEFiT's files. A systematic of any other name is shared between datasets.
UNCORRELATED = {"UNCORR", "THEORYUNCORR"}
WITHIN_DATASET = {"CORR", "THEORYCORR"}
SHIFT = "syst:"  # begins the name of a CSV column that is a source of its own, by the format's definition


def is_shift(name: str) -> bool:
    return name.startswith(SHIFT)


def uncertainties_of(error: Error, correlated: bool) -> list[Uncertainty]:
    """One, unless the error is zero, or is shared and has bins where both its sides go the same way."""
    origin: Origin = "statistical" if error.label.statistical else "systematic"
    name = error.name.removeprefix(SHIFT)
    if not error.size.any():
        return []
    if not correlated:
        return [Uncertainty(name, origin, sigmas=error.size, **sides_of([error]))]
    if not is_shift(error.name) or name in WITHIN_DATASET:
        return [Uncertainty(name, origin, shifts=error.shifts, **sides_of([error]))]
    odd, *even = error.shifts
    if not even:
        return [Uncertainty(name, origin, shifts=odd[None], shared=True, **sides_of([error]))]
    # What is shared has one row. The first has the sizes of both.
    nothing = np.zeros(len(odd))
    return [
        Uncertainty(name, origin, shifts=odd[None], shared=True, up=error.up, down=error.down),
        Uncertainty(f"{name}, common shift", origin, shifts=np.array(even), shared=True, up=nothing, down=nothing),
    ]


def sides_of(errors: Sequence[Error]) -> dict[str, Any]:
    up, down = quadrature(error.up for error in errors), quadrature(error.down for error in errors)
    return {} if np.array_equal(up, down) else {"up": up, "down": down}
