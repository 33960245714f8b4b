"""Array types shared by every layer, and the one bound on the size of working arrays."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Arrays: TypeAlias = dict[str, Array]

_BATCH_ENTRIES = 2**21  # 16 MB: small beside the libraries, and so large that Python's own time does not show


def batch_length(entries: float) -> int:
    """How many rows to work on together, if each needs this many numbers."""
    return max(1, int(_BATCH_ENTRIES / max(entries, 1)))


def batched(rows: Array, length: int) -> list[Array]:
    """In parts of at most this length. There is always one."""
    return [rows[first : first + length] for first in range(0, max(len(rows), 1), length)]
