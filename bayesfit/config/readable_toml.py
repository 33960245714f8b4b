"""A config as people would write it: one line for each dataset and each coefficient."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import tomli_w

_SHORT = 60  # characters of a list that stays on one line


def readable_toml(config: dict[str, dict[str, Any]], folder: Path, remarks: Iterable[str]) -> str:
    """The text of a config file in `folder`, with the remarks as comments above it."""
    comments = ["# " + "".join(c if c.isprintable() else " " for c in remark) for remark in remarks]
    return "\n".join([*comments, *_tables(_with_paths(config, folder))]) + "\n"


def _tables(tables: dict[str, dict[str, Any]], parent: str = "") -> Iterator[str]:
    for name, table in tables.items():
        nested = {}
        if not parent and name in ("model", "extra"):
            nested = {key: value for key, value in table.items() if isinstance(value, dict)}
        if own := [_pair(key, value) for key, value in table.items() if key not in nested]:
            yield from ["", f"[{parent}{_key(name)}]", *own]
        yield from _tables(nested, f"{name}.")


def _key(key: str) -> str:
    return tomli_w.dumps({key: 0}).removesuffix(" = 0\n")


def _pair(key: str, value: Any) -> str:
    return f"{_key(key)} = {_value(value)}"


def _value(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(_pair(str(key), item) for key, item in value.items()) + " }"
    if isinstance(value, list):
        items = [_value(item) for item in value]
        if sum(map(len, items)) <= _SHORT:
            return f"[{', '.join(items)}]"
        return "[\n" + "".join(f"  {item},\n" for item in items) + "]"
    return tomli_w.dumps({"key": value}).removeprefix("key = ").rstrip()


def _with_paths(value: Any, folder: Path) -> Any:
    """Paths as text: relative to the config's `folder`, unless they were given in full."""
    if isinstance(value, dict):
        return {key: _with_paths(item, folder) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_paths(item, folder) for item in value]
    if isinstance(value, Path):
        return str(value) if value.is_absolute() else os.path.relpath(value.resolve(), folder.resolve())
    return value
