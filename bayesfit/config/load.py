"""Combine a config file, the files that it extends, and overrides."""

import tomllib
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import tomli_w

from bayesfit import limits
from bayesfit.config.fields import FilePath, listed, with_name
from bayesfit.config.schema import Config
from bayesfit.config.validation import validate
from bayesfit.errors import InputError, located, suggest
from bayesfit.files import Files

# Texts `KEY=VALUE`, as after `--set`, or a dict of such keys and their values.
Overrides: TypeAlias = Iterable[str] | Mapping[str, Any]
Content: TypeAlias = dict[str, Any]

_DEFINITIONS = ({"value"}, {"expression"}, {"min", "max"}, {"mean", "sigma"})
_HOW_TO_SET = "write it as KEY=VALUE, for example --set model.quadratic=false."


def load_config(path: Path, overrides: Overrides = (), files: Files | None = None) -> Config:
    content = overridden(read_content(path, files or Files()), overrides)
    with located(path):
        if "vary" in content:
            raise InputError("has [vary], and so stands for several fits. Use `bayesfit study`.")
        return validate(Config, content)


def config_text(config: Config) -> str:
    """One TOML text that stands for the config, with what it extends and its overrides applied."""
    return tomli_w.dumps(config.model_dump(mode="json", exclude_unset=True, exclude_none=True))


def read_content(path: Path, files: Files, children: tuple[Path, ...] = ()) -> Content:
    """A file's keys, merged into those of the files that it extends. Nothing is validated yet."""
    if path.resolve() in children:
        raise InputError(f"{path} extends itself. Remove one `extends`.")
    limits.at_most(len(children), limits.NESTING, "levels of `extends`")
    own, content = _anchored(files.toml(path), path.absolute().parent), {}
    if (base := own.pop("extends", None)) is not None:
        with located(f"{path}: extends"):
            if not isinstance(base, str):
                raise InputError(f"{base!r} should be the path of one config, in quotes.")
            content = read_content(path.parent / Path(base).expanduser(), files, (*children, path.resolve()))
        content.pop("output", None)  # a variation must not write over the result of its base
    with located(path):
        return merged(content, own)


def merged(content: Content, changes: Content) -> Content:
    """Tables merge key by key, `data.add` joins the datasets, and anything else is replaced."""
    content = _updated(content, changes)
    data = content.get("data")
    if isinstance(data, dict) and "add" in data:
        others = {key: value for key, value in data.items() if key != "add"}
        content["data"] = others | {"datasets": [*listed(data.get("datasets", [])), *listed(data["add"])]}
    return content


def overridden(content: Content, overrides: Overrides) -> Content:
    """All overrides together act as one file that extends the config."""
    if isinstance(overrides, str):
        overrides = [overrides]
    changes: Content = {}
    for key, value in overrides.items() if isinstance(overrides, Mapping) else map(_parsed, overrides):
        with located(f"--set {key}"):
            change = _nested(key, _anchored(value, Path.cwd()))
            if isinstance(change.get("data"), dict) and "add" in change["data"]:
                content = merged(content, change)  # at once, so that later ones can address what it adds
            else:
                changes = _updated(changes, change)
    with located("--set"):
        return merged(content, changes)


def _anchored(content: Any, folder: Path, depth: int = 0) -> Any:
    """Let every string remember its file's folder, in case the schema says that it is a path."""
    limits.at_most(depth, limits.NESTING, "levels of nesting")
    if hasattr(content, "tolist"):  # NumPy's numbers and arrays
        content = content.tolist()
    if isinstance(content, Mapping):
        return {key: _anchored(value, folder, depth + 1) for key, value in content.items()}
    if isinstance(content, list | tuple):
        return [_anchored(value, folder, depth + 1) for value in content]
    if isinstance(content, str | PathLike):
        content = FilePath(content)
        content.folder = folder
    return content


def _updated(content: Content, changes: Content, parent: str = "") -> Content:
    content = dict(content)
    for key, new in changes.items():
        old = content.get(key)
        if isinstance(new, dict) and isinstance(old, dict):
            content[key] = _updated(_without_definition(old, new) if parent == "coefficients" else old, new, key)
        elif isinstance(new, dict) and isinstance(old, list) and (parent, key) == ("data", "datasets"):
            content[key] = _updated_entries(old, new)
        else:
            content[key] = new
    return content


def _without_definition(old: Content, new: Content) -> Content:
    """A whole definition replaces the old one. A part of a prior, such as `max` alone, adjusts it."""
    if not any(keys <= new.keys() for keys in _DEFINITIONS):
        return old
    return {key: value for key, value in old.items() if not any(key in keys for keys in _DEFINITIONS)}


def _updated_entries(entries: list[Any], changes: Content) -> list[Any]:
    """`changes` addresses datasets by name."""
    entries = [with_name(entry) for entry in entries]
    places = {str(entry.get("name")): place for place, entry in enumerate(entries) if isinstance(entry, dict)}
    for name, change in changes.items():
        if name not in places:
            raise InputError(f"there is no dataset {name!r}. {suggest(name, places)}")
        if not isinstance(change, dict):
            raise InputError(f"data.datasets.{name} needs a key, as in data.datasets.{name}.order.")
        entries[places[name]] = _updated(entries[places[name]], change)
    return entries


def _parsed(override: str) -> tuple[str, Any]:
    key, equals, text = override.partition("=")
    with located(f"--set {override}"):
        if not equals:
            raise InputError(_HOW_TO_SET)
        try:
            return key, tomllib.loads(f"value = {text}")["value"]
        except (tomllib.TOMLDecodeError, RecursionError):
            if text.lstrip().startswith(("[", "{")):
                raise InputError('the value is not valid TOML. Quote its strings, as in \'["a", "b"]\'.') from None
            return key, text.strip()  # a bare word, whose quotes the shell has removed


def _nested(key: str, value: Any) -> Content:
    """From `a.b` to {"a": {"b": value}}."""
    try:
        content = inner = tomllib.loads(f"{key} = 0")
    except tomllib.TOMLDecodeError:
        raise InputError(_HOW_TO_SET) from None
    while isinstance(inner[name := next(iter(inner))], dict):
        inner = inner[name]
    inner[name] = value
    return content
