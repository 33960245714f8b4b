"""Where a quartic is negative, for each of `LANES` walkers. A quartic is its five coefficients, in ascending order."""

from typing import Any

from bayesfit.compiled.lanes import count_less, if_less, inlined, larger, magnitude, smaller, spread, sqrt

_HALVINGS = 64  # resolves a posterior that is 1e16 times narrower than its prior
_CLOSE = 0.003  # of the depth at the walker: within this, a zero is interpolated


@inlined
def value(p: Any, t: Any) -> Any:
    return p[0] + t * (p[1] + t * (p[2] + t * (p[3] + t * p[4])))


@inlined
def negative_parts(p: Any, low: Any, high: Any) -> Any:
    """Four intervals, in ascending order, that make up all of (low, high) where p is negative. Most are empty."""
    middle = -0.25 * p[3] / p[4]
    half = sqrt(middle * middle - p[2] / (6 * p[4]))  # NaN if there is no inflection, which gives `low`
    left, right = smaller(larger(middle - half, low), high), smaller(larger(middle + half, low), high)
    # Between inflections the slope is monotonic, and between the slope's zeros the quartic is.
    slope, close = (p[1], 2 * p[2], 3 * p[3], 4 * p[4], spread(0.0)), _CLOSE * magnitude(p[0])
    first = _zero(slope, low, left, close, True)[1]
    second = _zero(slope, left, right, close, True)[1]
    third = _zero(slope, right, high, close, True)[1]
    return (
        _negative(p, low, first, close),
        _negative(p, first, second, close),
        _negative(p, second, third, close),
        _negative(p, third, high, close),
    )


@inlined
def length_below(parts: Any, t: Any) -> Any:
    """How much of the parts lies below t."""
    total = spread(0.0)
    for start, end in parts:
        total = total + larger(smaller(end, t) - start, spread(0.0))
    return total


@inlined
def place_at(parts: Any, length: Any) -> Any:
    """The inverse of `length_below`."""
    t = spread(0.0)
    for start, end in parts:
        t = if_less(spread(0.0), length, start + length, t)
        length = length - (end - start)
    return t


@inlined
def _negative(p: Any, a: Any, b: Any, close: Any) -> Any:
    lowest, zero = _zero(p, a, b, close, False)
    return smaller(lowest, zero), larger(lowest, zero)


@inlined
def _zero(p: Any, a: Any, b: Any, close: Any, is_slope: bool) -> Any:
    """For p monotonic from a to b: the end where it is lowest, and how far from there it stays negative.

    Bisection goes on until the quartic, which is p or has the slope p, changes by less than `close` in the bracket.
    """
    zero, at_a, at_b = spread(0.0), value(p, a), value(p, b)
    lowest, below = if_less(at_a, at_b, a, b), smaller(at_a, at_b)
    highest, above = if_less(at_a, at_b, b, a), larger(at_a, at_b)
    # If p keeps its sign, the bracket is closed from the start.
    inner, outer = if_less(above, zero, highest, lowest), if_less(below, zero, highest, lowest)
    below, above = if_less(above, zero, above, below), if_less(below, zero, above, below)
    for _ in range(_HALVINGS):
        change = (above - below) * magnitude(outer - inner) if is_slope else above - below
        if not count_less(close, change):
            break
        middle = 0.5 * (inner + outer)
        found = value(p, middle)
        inner, below = if_less(found, zero, middle, inner), if_less(found, zero, found, below)
        outer, above = if_less(found, zero, outer, middle), if_less(found, zero, above, found)
    fraction = larger(below / (below - above), zero)  # NaN for a closed bracket, which gives 0
    return lowest, inner + smaller(fraction, spread(1.0)) * (outer - inner)
