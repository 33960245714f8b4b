"""Keep the modules that one user's file imports apart from those of any other.

Python has one table of modules for a whole process, so two files that each import a `helper` would otherwise share
the first one's.
"""

import importlib
import site
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

_INSTALLED = (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())


class OwnModules:
    """What a file in `folder` has imported, other than from installed packages."""

    def __init__(self, folder: Path) -> None:
        self._search = [str(folder)]  # and whatever the file itself adds to Python's path
        self._modules: dict[str, ModuleType] = {}
        neighbours = {path.stem for path in folder.iterdir()}
        self._namesakes = [name for name in _users(set(sys.modules)) if name.partition(".")[0] in neighbours]
        importlib.invalidate_caches()

    @property
    def files(self) -> list[Path]:
        paths = [self._modules[name].__file__ for name in sorted(self._modules)]
        return [Path(path) for path in paths if path and Path(path).is_file()]

    @contextmanager
    def in_place(self) -> Iterator[None]:
        """Python is left as it was found."""
        hidden = {name: sys.modules.pop(name) for name in {*self._namesakes, *self._modules} if name in sys.modules}
        sys.modules.update(self._modules)
        before, path, no_bytecode = set(sys.modules), sys.path.copy(), sys.dont_write_bytecode
        sys.path[:0] = self._search
        sys.dont_write_bytecode = True  # it would hide an edit made within the same second
        try:
            yield
        finally:
            self._modules |= {name: sys.modules[name] for name in _users(sys.modules.keys() - before)}
            for name in self._modules:
                sys.modules.pop(name, None)
            sys.modules.update(hidden)
            self._search += [entry for entry in sys.path if entry not in (*path, *self._search)]
            sys.path[:], sys.dont_write_bytecode = path, no_bytecode


def _users(names: set[str]) -> list[str]:
    """Those of these modules that are Python files or folders, and neither installed nor ours."""
    found = []
    for name in names:
        spec = getattr(sys.modules[name], "__spec__", None)
        if spec is None or name.partition(".")[0] in ("bayesfit", "__main__"):
            continue
        place = spec.origin or next(iter(spec.submodule_search_locations or ()), "")
        if (place.endswith(".py") or (place and not spec.origin)) and not place.startswith(_INSTALLED):
            found.append(name)
    return found
