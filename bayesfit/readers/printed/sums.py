"""Which errors add up in quadrature to a given size, bin by bin and to the printed digits."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesfit.arrays import Array
from bayesfit.readers.printed.error_bars import Error, quadrature

_EVERY_SUBSET = 12  # up to so many errors, every subset is tried
_EXACT = 1e-9
_USELESS_SLACK = 0.2  # errors of similar size add up this well as a rule
_LEAST_CHANCE = 0.01  # typed numbers are round, and so agree by chance far more often than their digits suggest


@dataclass(frozen=True, eq=False)
class Sum:
    """Some errors beside one that may be their total. Only the bins where that is given are compared."""

    total: Error
    parts: Sequence[Error]

    @cached_property
    def excess(self) -> Array:
        """By how much the parts exceed the total, as a share of it."""
        mean_first = quadrature(part.size for part in self.parts)
        sides_first = (quadrature(part.up for part in self.parts) + quadrature(part.down for part in self.parts)) / 2
        # Authors add asymmetric errors in either order.
        return self._share(np.clip(self.total.size, mean_first, sides_first)) - 1

    @cached_property
    def slack(self) -> Array:
        """The most that rounding can make of `excess`."""
        given = quadrature(part.size for part in self.parts)
        largest = quadrature(part.size + part.rounding for part in self.parts)
        return self._share(self.total.rounding + largest - given) + _EXACT

    @property
    def holds(self) -> bool:
        return bool(self.parts) and bool((np.abs(self.excess) <= self.slack).all())

    @property
    def exact(self) -> bool:
        return bool(self.parts) and self.mismatch < _EXACT

    @property
    def rounds_to_total(self) -> bool:
        return bool((np.abs(self.excess) <= self._share(self.total.rounding)).all())

    @property
    def distinct(self) -> bool:
        """Whether the total differs from its largest part. If not, it might just as well be that one's twin."""
        return bool((self.largest < 0.98).any())

    @property
    def mismatch(self) -> float:
        return float(np.abs(self.excess).max(initial=0))

    @cached_property
    def largest(self) -> Array:
        """The largest part, as a share of the total."""
        return self._share(np.max([part.size for part in self.parts], axis=0))

    @property
    def chance(self) -> float:
        """Roughly, how likely unrelated errors are to add up so well."""
        chances = np.clip(np.maximum(self.slack, (self.slack / _USELESS_SLACK) ** 2), _LEAST_CHANCE, 1)
        chances[np.abs(self.excess) < _EXACT] = _LEAST_CHANCE
        return float(np.prod([chances[bins].min() for bins in self.patterns]))

    @cached_property
    def patterns(self) -> list[Array]:
        """The bins, grouped by their proportions. Those in the same proportions are one piece of evidence."""
        proportions = (self.largest - self.largest.min()) // 0.02
        return [proportions == own for own in np.unique(proportions)]

    def _share(self, sizes: Array) -> Array:
        given = self.total.size > 0
        return sizes[given] / self.total.size[given]


def subsets_that_hold(total: Error, pool: Sequence[Error]) -> tuple[list[Sum], int]:
    """The sums of some of `pool` that give the total, the longest first, and how many were tried."""
    pool = [error for error in pool if error.size.any() and not exceeds(error, total)]
    choices = _choices(len(pool))
    tried = len(choices)
    least = np.array([np.maximum(error.size - error.rounding, 0) ** 2 for error in pool])
    most = np.array([(np.maximum(error.up, error.down) + error.rounding) ** 2 for error in pool])
    low, high = total.size - total.rounding, total.size + total.rounding
    for point in np.flatnonzero(total.size):
        if not len(choices):
            break
        small_enough = np.sqrt(choices @ least[:, point]) <= high[point] * (1 + _EXACT)
        large_enough = np.sqrt(choices @ most[:, point]) >= low[point] * (1 - _EXACT)
        choices = choices[small_enough & large_enough]
    sums = (Sum(total, [pool[index] for index in np.flatnonzero(choice)]) for choice in choices)
    return sorted((found for found in sums if found.holds), key=lambda found: -len(found.parts)), tried


def exceeds(error: Error, total: Error) -> bool:
    """Whether the error is too large, in some bin, to be a part of the total."""
    too_large = error.size - error.rounding > (total.size + total.rounding) * (1 + _EXACT)
    return bool(too_large[total.size > 0].any())


def _choices(count: int) -> Array:
    """A row of flags for each subset. Of a long list: all but one, and the runs from its start and to its end."""
    if count <= _EVERY_SUBSET:
        return (np.arange(1, 2**count)[:, None] >> np.arange(count)) & 1 == 1
    runs = np.tri(count, dtype=bool)
    return np.vstack([~np.eye(count, dtype=bool), runs, runs.T])
