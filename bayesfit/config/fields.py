"""Kinds of value that several tables of a config share."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, ConfigDict, TypeAdapter


class FilePath(str):
    """A path as written in a config, which remembers the folder that it is relative to."""

    folder: Path = Path()


def resolved(path: Any) -> Path:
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


Location = Annotated[Path, BeforeValidator(resolved)]
Locations = Annotated[list[Location], BeforeValidator(listed)]
Names = Annotated[list[str], BeforeValidator(listed)]
# For a key that holds files or else something else. They are told apart first, so that an error speaks of only one.
as_locations = TypeAdapter(Locations, config=ConfigDict(defer_build=True)).validate_python
