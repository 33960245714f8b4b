"""Array types shared by every layer."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Arrays: TypeAlias = dict[str, Array]


def batched(rows: Array, size: int) -> list[Array]:
    """In parts of at most `size` rows, which bounds the memory of the work on each."""
    return [rows[first : first + size] for first in range(0, len(rows), size)]
