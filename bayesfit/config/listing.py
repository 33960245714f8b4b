"""The cards or configs that a command is given, each under the name of its output."""

from collections.abc import Iterable
from pathlib import Path

from bayesfit.errors import InputError


def by_stem(paths: Iterable[str | Path], suffix: str) -> dict[str, Path]:
    """A folder stands for every file with that suffix in it or below it."""
    found: dict[str, Path] = {}
    for path in map(Path, paths):
        files = sorted(path.rglob(f"*{suffix}")) if path.is_dir() else [path]
        if not files:
            raise InputError(f"{path} holds no {suffix} file.")
        for file in files:
            if found.setdefault(file.stem, file).resolve() != file.resolve():
                raise InputError(f"{found[file.stem]} and {file} would have the same output. Rename one.")
    if not found:
        raise InputError(f"no {suffix} file is given. Give at least one.")
    return found
