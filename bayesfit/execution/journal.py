"""Checkpoints. A fit is a fixed sequence of seeded steps, so it resumes by replaying what they returned."""

import time
from collections import defaultdict
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Self

from bayesfit.array_files import load_arrays, save_arrays
from bayesfit.arrays import Arrays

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
            self._stored |= _read(segment)

    def recall(self, key: str) -> Arrays | None:
        """What an earlier process recorded, once."""
        return self._stored.pop(key, None)

    def record(self, key: str, arrays: Arrays) -> None:
        if self._folder:
            self._pending[key] = arrays
            if time.monotonic() - self._written > _INTERVAL:
                self.flush()

    def flush(self) -> None:
        if self._folder and self._pending:
            flat = {f"{key}:{name}": array for key, arrays in self._pending.items() for name, array in arrays.items()}
            save_arrays(self._folder / f"{time.time_ns()}.npz", flat)
        self._pending, self._written = {}, time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, *_: object) -> None:
        with suppress(OSError) if kind else nullcontext():  # a full disk must not hide the first error
            self.flush()


def _read(segment: Path) -> dict[str, Arrays]:
    records: dict[str, Arrays] = defaultdict(dict)
    for flat, array in load_arrays(segment).items():
        key, _, name = flat.partition(":")
        records[key][name] = array
    return records
