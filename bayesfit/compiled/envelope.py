"""Where the entries of a sparse symmetric matrix are kept.

Each row of the lower triangle is kept from its first entry that is not zero. Cholesky's factor has the same envelope,
so it needs no more room. A full matrix is the case where every row starts at the first column.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from bayesfit.arrays import Array
from bayesfit.compiled.lanes import from_lanes

_HUB = 3  # times the root of their number. Only the speed depends on it, and little.


class Envelope(NamedTuple):
    """Variable a has the row `row[a]`. Row i has the columns j from `first[i]` to i, each at `start[i] + j`."""

    row: Array
    first: Array
    start: Array
    size: int


def envelope_of(links: sparse.csr_array, free: int) -> Envelope:
    """For a matrix with this pattern. The first `free` variables get the first rows, and so can be solved for alone."""
    count = links.shape[0]
    # A variable that meets most others would fill every row after its own. Last, it fills its own alone.
    is_hub = np.diff(links.indptr)[:free] > _HUB * np.sqrt(free)
    local = np.flatnonzero(~is_hub)
    if len(local):
        local = local[reverse_cuthill_mckee(links[local][:, local], symmetric_mode=True)]
    row = np.argsort(np.r_[local, np.flatnonzero(is_hub), free:count]).astype(np.int64)
    first, (a, b) = np.arange(count), links.nonzero()
    np.minimum.at(first, row[a], row[b])
    ends = np.cumsum(np.arange(count) - first + 1)
    return Envelope(row, first, ends - 1 - np.arange(count), int(ends[-1]))


def places(envelope: Envelope, a: Array, b: Array) -> Array:
    """Of the entries for these pairs of variables, which must be within the envelope."""
    i, j = envelope.row[a], envelope.row[b]
    return envelope.start[np.maximum(i, j)] + np.minimum(i, j)


def diagonal(envelope: Envelope, free: int) -> Array:
    return places(envelope, np.arange(free), np.arange(free))


def unpacked(envelope: Envelope, matrices: Array, chosen: Array, free: int) -> Array:
    """The full matrices of the `chosen` points: (blocks, envelope, LANES) -> (chosen, free, free)."""
    rows = np.arange(free)
    i = np.repeat(rows, rows - envelope.first[:free] + 1)
    j, variable = np.arange(len(i)) - envelope.start[i], np.argsort(envelope.row)
    full = np.zeros((len(chosen), free, free))
    entries = from_lanes(matrices[:, : len(i)], chosen.max() + 1)[chosen]
    full[:, variable[i], variable[j]] = full[:, variable[j], variable[i]] = entries
    return full
