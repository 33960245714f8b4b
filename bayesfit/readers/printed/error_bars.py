"""Errors as a table prints them: by label, with two signed sides, and rounded."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bayesfit.arrays import Array
from bayesfit.errors import InputError, suggest
from bayesfit.readers.printed.digits import rounding
from bayesfit.readers.printed.error_labels import Label


@dataclass(frozen=True, eq=False)
class Error:
    """`plus` and `minus` are the signed shifts of the values when the source goes up and down, or zero.

    A total has the `parts` that it was found to hold. `rounding` is how far its size may be from the true one.
    """

    label: Label
    plus: Array
    minus: Array
    rounding: Array
    parts: tuple["Error", ...] = ()

    @classmethod
    def printed(cls, label: Label, plus: Array, minus: Array, unit: Array | float = 1.0) -> "Error":
        """From the numbers as printed. Per cent have a hundredth of the value for their `unit`, with its sign."""
        sides = np.array([plus, minus])
        units = np.broadcast_to(unit, sides.shape)
        return cls(label, plus * units[0], minus * units[1], (rounding(sides) * np.abs(units)).max(axis=0))

    @property
    def name(self) -> str:
        return self.label.text

    @property
    def size(self) -> Array:
        return (np.abs(self.plus) + np.abs(self.minus)) / 2

    @property
    def up(self) -> Array:
        """Where both sides go the same way, the larger one counts for that way and the smaller for the other."""
        return np.abs(np.where(self.plus >= self.minus, self.plus, self.minus))

    @property
    def down(self) -> Array:
        return np.abs(np.where(self.plus >= self.minus, self.minus, self.plus))

    @property
    def shifts(self) -> Array:
        """As a fully correlated source: a row that changes sign with the source, and one that does not.

        The second is there only if both sides go the same way in some bin. Together they have the error's size.
        """
        odd = (self.plus - self.minus) / 2
        even = np.sign(self.plus) * np.sqrt(np.maximum(self.plus * self.minus, 0))
        return np.array([odd, even] if even.any() else [odd])


def quadrature(sizes: Iterable[Array]) -> Array:
    return np.sqrt(sum(size**2 for size in sizes))


def with_parts(errors: Sequence[Error]) -> Iterator[Error]:
    """These errors, and all within them."""
    for error in errors:
        yield error
        yield from with_parts(error.parts)


def names(errors: Iterable[Error]) -> list[str]:
    return [error.name for error in errors]


def unsettled(cause: str, readings: Mapping[str, Mapping[str, object]]) -> InputError:
    """A refusal with the dataset's keys for each possible reading. JSON writes these values as TOML does."""
    lines = [f"{cause} Add one of these to the dataset:"]
    for reading, keys in readings.items():
        written = ", ".join(f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in keys.items())
        lines.append(f"    {written}  # {reading}")
    return InputError("\n".join(lines))


def require_names(given: Sequence[str], known: Sequence[str], key: str) -> None:
    unknown = [name for name in given if name not in known]
    if unknown:
        raise InputError(
            f"{key}: {unknown[0]!r} is not among the errors (`errors` chooses them). {suggest(unknown[0], known)}"
        )


def may_hold_counts(described: str, name: str, known: list[str]) -> InputError:
    """Counts bring their own statistical error, so one of the `known` errors that holds it would count it twice."""
    readings = {
        "if it is only that of the counts": {"errors": [other for other in known if other != name]},
        "if it is systematic": {"errors": known},
    }
    return unsettled(f"{described} may include the statistical error of the counts.", readings)
