"""What a table's cell may hold, and how people read it."""

import math
from dataclasses import dataclass

from bayesfit.analysis.quoted import Quoted


@dataclass(frozen=True)
class Name:
    """The name of a coefficient or of a fit. Its `label` may have mathematics between dollars."""

    text: str
    label: str = ""
    group: str = ""


@dataclass(frozen=True)
class Rounded:
    """A number to be read beside an interval of some `width`, which says how many of its digits matter."""

    value: float
    width: float


class Numbers(str):
    """Text of our own that is made of numbers, such as "0 +- 1 in [0, inf]". LaTeX sets it as mathematics."""


Plain = str | int | float | list | None  # a list is for CSV and JSON alone
Cell = Plain | Name | Rounded | Quoted


def plain(cell: Cell) -> Plain:
    """As CSV and JSON have it: with every digit, and `None` for a number that is not finite."""
    if isinstance(cell, Name):
        return cell.text
    if isinstance(cell, Quoted):
        return shown(cell)
    value = float(cell.value) if isinstance(cell, Rounded) else cell
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value


def is_text(cell: Cell) -> bool:
    return isinstance(cell, str | Name | Quoted)


def shown(cell: Cell) -> str:
    """As people read it. A number that belongs to no interval has four significant digits."""
    if isinstance(cell, Quoted):
        intervals, marks = " U ".join(interval_texts(cell)), ", ".join(cell.marks)
        return f"{intervals}  {marks}".strip() or "-"
    value = plain(cell)
    if value is None:
        return "-"
    if isinstance(cell, Rounded):
        return rounded(cell.value, cell.width)
    if isinstance(value, float):
        return f"{value:.0f}" if 1e4 <= abs(value) < 1e6 else f"{value:z.4g}"
    return str(value)


def interval_texts(quoted: Quoted) -> list[str]:
    """Each interval as "[low, high]", or a one-sided limit as "< high" or "> low"."""
    texts = []
    for low, high in quoted.intervals:
        first, last = rounded(low, high - low), rounded(high, high - low)
        if quoted.limit == "upper" or (math.isinf(low) and math.isfinite(high)):
            texts.append(f"< {last}")
        elif quoted.limit == "lower" or (math.isinf(high) and math.isfinite(low)):
            texts.append(f"> {first}")
        else:
            texts.append(f"[{first}, {last}]")
    return texts


def rounded(value: float, width: float) -> str:
    """To the digit that gives the width two or three: 91.1876 +- 0.0021 has the 95% interval [91.1835, 91.1917]."""
    if not (math.isfinite(width) and math.isfinite(value)):
        return f"{value:z.4g}"
    if width == 0:
        return f"{value:z.10g}"
    last = _exponent(max(2 * width, 1e-13 * abs(value))) - 2  # a float has no further digits
    value = round(float(value), -last)
    if max(abs(value), width) >= 1e-4 and abs(value) < 1e6:
        return f"{value:z.{max(0, -last)}f}"
    if value == 0:
        return "0"
    leading = _exponent(value)
    return f"{value / 10.0**leading:.{leading - last}f}e{leading}"


def _exponent(value: float) -> int:
    return int(f"{value:.15e}".partition("e")[2])


def percent(level: float) -> str:
    return f"{100 * level:.10g}%"


def end_headings(level: float, prefix: str = "") -> list[str]:
    return [f"{prefix}{percent(level)} low", f"{prefix}{percent(level)} high"]


def interval_cells(low: float, high: float) -> tuple[Rounded, Rounded]:
    return Rounded(low, high - low), Rounded(high, high - low)
