"""Arrays kept on disk under a hash of all that they depend on. A cache that fails only costs time."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from platformdirs import user_cache_path

from bayesfit.arrays import Arrays
from bayesfit.files import atomic


def cached(key: str, compute: Callable[[], Arrays]) -> Arrays:
    folder = Path(os.environ.get("BAYESFIT_CACHE") or user_cache_path("bayesfit"))
    path = folder / f"running-{hashlib.sha256(key.encode()).hexdigest()[:32]}.npz"
    with suppress(OSError, ValueError, EOFError, BadZipFile), path.open("rb") as file:
        return dict(np.load(file))  # the archive's checksums catch damage
    arrays = compute()
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        with atomic(path) as temporary, temporary.open("wb") as stream:
            np.savez(stream, **arrays)  # type: ignore[arg-type]
    return arrays
