"""How far printed numbers may be from those that they were rounded from."""

import numpy as np

from bayesfit.arrays import Array

_MOST = 12  # digits beyond these are the noise of floating point


def rounding(printed: Array, least_digits: int = 1) -> Array:
    """Half a unit in the last place, for numbers that were printed alike. It is zero where they are zero or NaN.

    Parsing loses trailing zeros, so 0.2 may have been 0.20. The numbers have either as many digits as the longest
    of them, or as many decimals as the finest. The coarser of the two is taken.
    """
    present = np.isfinite(printed) & (printed != 0)
    result = np.zeros(np.shape(printed))
    if not present.any():
        return result
    sizes = np.abs(printed[present])
    first = np.floor(np.log10(sizes) + 1e-12)
    whole = np.rint(sizes / 10**first * 10 ** (_MOST - 1)).astype(np.int64)
    zeros = sum(whole % 10**power == 0 for power in range(1, _MOST))
    # Nobody rounds 14 to 10, so from there on a number has two digits.
    digits = np.maximum(_MOST - zeros, np.where(first > 0, max(least_digits, 2), least_digits))
    last = np.maximum(first - digits.max() + 1, (first - digits + 1).min())
    result[present] = 10**last / 2
    return result
