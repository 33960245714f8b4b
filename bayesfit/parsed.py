"""Checked access to the keys and numbers of a parsed file."""

import math
import reprlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from bayesfit.arrays import Array
from bayesfit.errors import InputError, suggest
from bayesfit.spelling import plain


def required(content: Any, key: str) -> Any:
    if not isinstance(content, Mapping):
        raise InputError(f"{reprlib.repr(content)} should hold keys with values, such as {key!r}.")
    if key not in content:
        raise InputError(f"the key {key!r} is missing. {suggest(key, map(str, content))}")
    return content[key]


def mapping(content: Any, key: str) -> dict[str, Any]:
    if not isinstance(value := required(content, key), dict):
        raise InputError(f"{key} should hold keys with values, but is {reprlib.repr(value)}.")
    return value


def items(content: Any, key: str, least: int = 1) -> list[Any]:
    if not isinstance(value := required(content, key), list) or len(value) < least:
        raise InputError(f"{key} should be a list with entries, but is {reprlib.repr(value)}.")
    return value


def number(value: Any, key: str, infinite: bool = False) -> float:
    """A number, which may be written as text."""
    try:
        result = float(_plain_texts(value))
    except (ValueError, TypeError, OverflowError):
        raise InputError(f"{key} should be a number, but is {reprlib.repr(value)}.") from None
    if math.isnan(result) or (math.isinf(result) and not infinite):
        raise InputError(f"{key} is NaN or infinite. Give a number.")
    return result


def numbers(value: Any, key: str, *shape: int) -> Array:
    """A finite array of this shape. Axes of length one may be left out, as when one point is a scalar."""
    try:
        array = _array(value)
    except (ValueError, TypeError, OverflowError):
        raise InputError(f"{key} should hold only numbers, in rows of one length: {reprlib.repr(value)}.") from None
    if [size for size in array.shape if size != 1] != [size for size in shape if size != 1]:
        found, wanted = (" x ".join(map(str, sizes)) or "1" for sizes in (array.shape, shape))
        raise InputError(f"{key} has {found} values, but should have {wanted}.")
    if not np.isfinite(array).all():
        place = np.argwhere(~np.isfinite(array.reshape(shape)))[0].tolist()
        raise InputError(f"{key}{place or ''} is NaN, infinite or empty. Give a number.")
    return array.reshape(shape)


def columns(table: Mapping[str, Any], size: int) -> dict[str, Array]:
    """`numbers` for each of a table's many short columns."""
    try:
        whole = numbers(list(table.values()), "", len(table), size)
    except InputError:  # only now is it worth finding the key at fault
        return {key: numbers(column, key, size) for key, column in table.items()}
    return dict(zip(table, whole, strict=True))


def _array(value: Any) -> Array:
    try:
        return np.array(value, dtype=float)
    except ValueError:  # only now is it worth looking at each entry
        return np.array(_plain_texts(value), dtype=float)


def _plain_texts(value: Any) -> Any:
    if isinstance(value, list):
        return [_plain_texts(item) for item in value]
    return plain(value) if isinstance(value, str) else value
