"""The contours of every pair of coefficients, packed for the page to draw."""

import base64
from collections.abc import Sequence
from contextlib import suppress
from itertools import combinations
from typing import Any

import numpy as np

from bayesfit.analysis.contours import contours
from bayesfit.errors import InputError
from bayesfit.plots.fits import Fit
from bayesfit.result.result import Result

MOST = 150  # coefficients on offer: the time and the page's size grow as its square


def packed_contours(fits: Sequence[Fit], names: Sequence[str]) -> list[dict[str, Any]]:
    """For each fit, its contours by the pair's places in `names`, such as "0 3"."""
    packed = []
    for fit in fits:
        pairs, own = {}, set(fit.result.names)
        for (i, x), (j, y) in combinations([(i, name) for i, name in enumerate(names) if name in own], 2):
            with suppress(InputError):  # the page says that the fit has none
                pairs[f"{i} {j}"] = _pack(fit.result, x, y)
        packed.append({"name": fit.name, "colour": fit.colour, "pairs": pairs})
    return packed


def _pack(result: Result, x: str, y: str) -> dict[str, Any]:
    """Each path as base64 of big-endian 16-bit (x, y), in units of 1/65535 of the box around them all."""
    levels = list(contours(result, x, y).values())
    points = np.vstack([path for paths in levels for path in paths])
    corner, size = points.min(axis=0), np.ptp(points, axis=0)
    unit = np.where(size > 0, size, 1) / 65535
    texts = [
        [base64.b64encode(np.rint((path - corner) / unit).astype(">u2").tobytes()).decode() for path in paths]
        for paths in levels
    ]
    return {"box": [*corner.tolist(), *size.tolist()], "levels": texts}
