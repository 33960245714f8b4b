"""The contours of every pair of coefficients, packed for the page to draw."""

import base64
from collections.abc import Sequence
from contextlib import suppress
from itertools import combinations
from typing import Any

import numpy as np

from bayesfit.analysis.contours import contours
from bayesfit.errors import InputError
from bayesfit.plots.choice import shown_names, telling
from bayesfit.plots.fits import DrawnFit, sm_of
from bayesfit.plots.ranges import WIDER
from bayesfit.report.outlines import Symbols
from bayesfit.result.result import Result

_MOST = 150  # coefficients on offer: the time and the page's size grow as its square


def picker(fits: Sequence[DrawnFit], asked: Sequence[str] | None, symbols: Symbols) -> dict[str, Any] | None:
    """All that `picker.js` needs, unless there is no pair. A fit's `pairs` are by places in `names`, such as "0 3"."""
    every = shown_names(fits, None)
    first = [name for name in [*(asked or ()), *telling(fits, 2)] if any(name == own.text for own in every)]
    first = list(dict.fromkeys(first))
    kept = list(dict.fromkeys([*first, *(name.text for name in every)]))[:_MOST]
    offered = [name for name in every if name.text in kept]
    if len(offered) < 2:
        return None
    names = [name.text for name in offered]
    return {
        "names": names,
        "first": first[:2],
        "complete": len(offered) == len(every),
        "symbols": [symbols.drawn(name) for name in offered],
        "sm": [sm_of(fits, name) for name in names],
        "wider": WIDER,
        "fits": [_of_fit(fit, names) for fit in fits],
    }


def _of_fit(fit: DrawnFit, names: Sequence[str]) -> dict[str, Any]:
    pairs, own = {}, set(fit.result.names)
    for (i, x), (j, y) in combinations([(i, name) for i, name in enumerate(names) if name in own], 2):
        with suppress(InputError):  # the page says that the fit has none
            pairs[f"{i} {j}"] = _pack(fit.result, x, y)
    return {"colour": fit.colour, "marks": [fit.marks(name) for name in names], "pairs": pairs}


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
