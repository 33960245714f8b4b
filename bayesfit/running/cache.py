"""Arrays kept on disk under a hash of all that they depend on. A cache that fails only costs time."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from bayesfit.arrays import Array
from bayesfit.files import atomic


def cached(key: str, compute: Callable[[], Array]) -> Array:
    path = _folder() / f"running-{hashlib.sha256(key.encode()).hexdigest()[:32]}.npz"
    with suppress(OSError, ValueError, KeyError, EOFError, BadZipFile), path.open("rb") as file:
        return np.load(file)["array"]  # the archive's checksum catches damage
    array = compute()
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic(path) as temporary, temporary.open("wb") as stream:
            np.savez(stream, array=array)
    return array


def _folder() -> Path:
    caches = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111, as there may be no home
    return Path(os.environ.get("BAYESFIT_CACHE") or Path(caches, "bayesfit"))
