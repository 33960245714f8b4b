"""Checkpoints. A fit is a fixed sequence of seeded steps, so it resumes by replaying what they returned."""

import time
import zipfile
from collections import defaultdict
from collections.abc import Callable
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any, Self

import numpy as np

from bayesfit.arrays import Arrays
from bayesfit.files import atomic

_INTERVAL = 5.0  # seconds between writes


class Journal:
    """Keyed records, written in atomic segments under `folder`. With no folder it keeps nothing.

    Any record can be worked out again, so a damaged or missing segment costs only time.
    """

    def __init__(self, folder: Path | None = None) -> None:
        self._folder, self._written = folder, time.monotonic()
        self._stored: dict[str, Arrays] = {}
        self._pending: dict[str, Arrays] = {}
        for segment in sorted(folder.glob("*.npz")) if folder else ():
            with suppress(OSError, ValueError, EOFError, KeyError, zipfile.BadZipFile):
                self._stored |= _read(segment)

    def recall(self, key: str) -> Arrays | None:
        """What an earlier process recorded, once."""
        return self._stored.pop(key, None)

    def record(self, key: str, arrays: Arrays) -> None:
        if self._folder:
            self._pending[key] = arrays
            if time.monotonic() - self._written > _INTERVAL:
                self.flush()

    def remembered(self, key: str, compute: Callable[[], Arrays]) -> Arrays:
        if (arrays := self.recall(key)) is None:
            self.record(key, arrays := compute())
        return arrays

    def flush(self) -> None:
        if self._folder and self._pending:
            self._folder.mkdir(parents=True, exist_ok=True)
            flat: dict[str, Any] = {
                f"{key}:{name}": array for key, arrays in self._pending.items() for name, array in arrays.items()
            }
            with atomic(self._folder / f"{time.time_ns()}.npz") as temporary, temporary.open("wb") as file:
                np.savez(file, **flat)
        self._pending, self._written = {}, time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, *_: object) -> None:
        with suppress(OSError) if kind else nullcontext():  # a full disk must not hide the first error
            self.flush()


def _read(segment: Path) -> dict[str, Arrays]:
    records: dict[str, Arrays] = defaultdict(dict)
    with segment.open("rb") as file, np.load(file, allow_pickle=False) as stored:
        for flat, array in stored.items():
            key, _, name = flat.partition(":")
            records[key][name] = array
    return records
