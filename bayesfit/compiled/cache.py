"""Machine code, kept on disk so that only the first fit has to compile it. A cache that fails only costs time.

numba's own cache is not safe for us, and none of its settings makes it so. It looks only at a function's own file, so
it misses a change in what the function inlines. Its index can file one processor's code under another's name when
two jobs start together. And a damaged file or a full disk stops the program.
"""

import hashlib
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core.caching import CompileResultCacheImpl, NullCache
from numba.core.serialize import dumps

from bayesfit.files import atomic
from bayesfit.version import __version__

_PACKAGE = Path(__file__).parents[1]


def _hash_of_source() -> bytes | None:
    """Of the whole package, since compiled code freezes the constants that it imports, from whichever module."""
    paths = sorted(_PACKAGE.rglob("*.py"))
    try:
        contents = [path.read_bytes() for path in paths]
    except OSError:
        return None
    return hashlib.sha256(b"\0".join(contents)).digest() if contents else None


_SOURCE = _hash_of_source()


def with_cache(dispatcher: Any) -> Any:
    """Give our cache to a function that `numba.njit` has made."""
    if _SOURCE and numba.extending.is_jitted(dispatcher):  # which it is not under NUMBA_DISABLE_JIT
        # numba has no public way to do this. If it renames the attribute, nothing is cached, and a test fails.
        dispatcher._cache = _Cache(dispatcher.py_func, _SOURCE)
    return dispatcher


class _Cache(NullCache):
    """One file for each function, types of arguments, processor and set of libraries. There is no index.

    A file starts with a checksum of its name, the source and its content. So code that is stale, foreign or damaged
    is never loaded, and the new code takes its place.
    """

    def __init__(self, function: Callable[..., Any], source: bytes) -> None:
        self._function, self._source = function, source

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()  # as numba's own cache does, so that all that the code calls is registered
        with suppress(OSError, RuntimeError):  # RuntimeError is numba's word for having no folder to write in
            path = self._path(signature, context.codegen())
            checksum, _, code = path.read_bytes().partition(b"\n")
            if checksum == self._checksum(path, code):
                return self._numba.rebuild(context, pickle.loads(code))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if _hash_of_source() != self._source:  # upgraded while it ran, so the code may be a mixture of old and new
            return
        with suppress(OSError, RuntimeError):
            path = self._path(signature, compiled.codegen)
            if self._numba.check_cachable(compiled):
                code = dumps(self._numba.reduce(compiled))
                with atomic(path) as temporary:
                    temporary.write_bytes(self._checksum(path, code) + b"\n" + code)

    @cached_property
    def _numba(self) -> Any:
        """Packs the code, and chooses the first writable folder of NUMBA_CACHE_DIR, `__pycache__` and the user's."""
        return CompileResultCacheImpl(self._function)

    def _path(self, signature: Any, generator: Any) -> Path:
        libraries = sys.version, numba.__version__, llvmlite.__version__, np.__version__
        processor = generator.magic_tuple()  # the system, and the processor's name and features
        variant = hashlib.sha256(repr((signature, processor, libraries)).encode()).hexdigest()[:32]
        name = f"{self._function.__module__}.{self._function.__name__}-{variant}.nbc"
        return Path(self._numba.locator.get_cache_path()) / name

    def _checksum(self, path: Path, code: bytes) -> bytes:
        # The version is the one in memory, which differs from the source's in a notebook that outlived an upgrade.
        return hashlib.sha256(f"{path.name} {__version__}".encode() + self._source + code).hexdigest().encode()
