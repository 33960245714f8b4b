"""The one rule for whether a stored result is still that of its config."""

import tomllib
from pathlib import Path
from typing import Any

from bayesfit.model.problem import Problem, Source
from bayesfit.result.result import Result
from bayesfit.version import __version__


def what_changed(stored: Result, problem: Problem, seed: int | None, scan: bool = False) -> str:
    """Why `stored` is not the fit of `problem`, or its mass `scan`, as words that follow the file's name.

    It is empty if the result is current. With no `seed`, any will do.
    """
    if (version := stored.versions.get("bayesfit", "of no known version")) != __version__:
        return f"was made by bayesfit {version}, and this is {__version__}"
    if _made_from(stored.problem.source) != _made_from(problem.source):
        return "was made from another config or other files"
    # Python can cut a problem, or give it other settings, and its stored config shows neither.
    if stored.problem.data_fingerprint != problem.data_fingerprint:
        return "was made from other data"
    old, new = (own.settings.model_dump(exclude={"seed"}) for own in (stored.problem, problem))
    if old != new or stored.method != ("mass_scan" if scan else problem.settings.method):
        return "was made with another method or other settings"
    if seed not in (None, stored.seed):
        return "was made with another seed"
    return ""


def _made_from(source: Source) -> Any:
    """The config and its files. Comments, where the files lie, the output and `[fit]` are no part of it."""
    content = _without_folders(tomllib.loads(source.config), source.hashes)
    content = {key: value for key, value in content.items() if key not in ("output", "fit")}
    inputs = {(Path(path).name, known) for path, known in source.hashes.items() if not path.endswith(".toml")}
    return content, inputs


def _without_folders(value: Any, hashes: dict[str, str]) -> Any:
    """A file is known by its hash, and a folder by the files that were read from it."""
    if isinstance(value, dict):
        return {key: _without_folders(item, hashes) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_folders(item, hashes) for item in value]
    if isinstance(value, str) and Path(value).is_absolute():
        return hashes.get(value, "")
    return value
