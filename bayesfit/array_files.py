"""Arrays kept on disk to save time: checkpoints, and the running's equations. They can be worked out again.

A file is NumPy's archive, and then a checksum of it. The archive's own leave out its index, and come too late for
the arrays' shapes.
"""

import io
import zlib
from pathlib import Path

import numpy as np

from bayesfit.arrays import Arrays
from bayesfit.files import atomic

_CHECKSUM_BYTES = 4


def save_arrays(path: Path, arrays: Arrays) -> None:
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)  # type: ignore[arg-type]
    archive = buffer.getvalue()
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic(path) as temporary, temporary.open("wb") as file:
        file.writelines([archive, _checksum(archive)])


def load_arrays(path: Path) -> Arrays:
    """Empty if the file is missing or damaged."""
    try:
        content = path.read_bytes()
    except OSError:
        return {}
    archive, checksum = content[:-_CHECKSUM_BYTES], content[-_CHECKSUM_BYTES:]
    return dict(np.load(io.BytesIO(archive))) if checksum == _checksum(archive) else {}


def _checksum(archive: bytes) -> bytes:
    return zlib.crc32(archive).to_bytes(_CHECKSUM_BYTES)
