"""Kinds of value that several tables of a config share."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator


class FilePath(str):
    """A path as written in a config, which remembers the folder that it is relative to."""

    folder: Path = Path()


def _resolve(path: Any) -> Path:
    if not isinstance(path, str | Path):
        raise ValueError(f"{path!r} should be a path, in quotes.")
    return getattr(path, "folder", Path()) / Path(path).expanduser()


def listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def named(value: Any) -> Any:
    return {"name": value} if isinstance(value, str) else value


def with_name(entry: Any) -> Any:
    """A dataset's entry as a table. That of a result is named after its file."""
    if isinstance(entry, dict) and "result" in entry:
        return {"name": Path(str(entry["result"])).stem} | entry
    return named(entry)


Location = Annotated[Path, BeforeValidator(_resolve)]
Locations = Annotated[list[Location], BeforeValidator(listed)]
Names = Annotated[list[str], BeforeValidator(listed)]
