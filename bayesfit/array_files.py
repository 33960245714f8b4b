"""Arrays kept on disk to save time: checkpoints, and the running's equations. They can be worked out again."""

from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from bayesfit.arrays import Arrays
from bayesfit.files import atomic


def save_arrays(path: Path, arrays: Arrays) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic(path) as temporary, temporary.open("wb") as file:
        np.savez(file, **arrays)  # type: ignore[arg-type]


def load_arrays(path: Path) -> Arrays:
    """Empty if the file is missing or damaged. The archive's checksums catch damage."""
    try:
        with path.open("rb") as file:
            return dict(np.load(file))
    except (OSError, ValueError, EOFError, KeyError, BadZipFile):
        return {}
