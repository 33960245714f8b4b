"""Combine a config file, the files that it extends and `--set` overrides."""

import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import tomli_w

from bayesfit import limits
from bayesfit.config.fields import FilePath
from bayesfit.config.schema import Config
from bayesfit.config.validation import validate
from bayesfit.errors import InputError, located, suggest
from bayesfit.files import Files

_PRIOR_KEYS = {"min", "max", "mean", "sigma"}


def load_config(path: Path, overrides: Iterable[str] = (), files: Files | None = None) -> Config:
    """Read and validate a config. Each override is `KEY=VALUE`, as after `--set`."""
    content = _read(path, files or Files(), ())
    for override in overrides:
        with located(f"--set {override}"):
            _override(content, override)
    with located(path):
        return validate(Config, content)


def config_text(config: Config) -> str:
    """One TOML text that stands for the config, with what it extends and its overrides applied."""
    return tomli_w.dumps(config.model_dump(mode="json", exclude_unset=True, exclude_none=True))


def _read(path: Path, files: Files, children: tuple[Path, ...]) -> dict[str, Any]:
    if path.resolve() in children:
        raise InputError(f"{path} extends itself. Remove one `extends`.")
    limits.at_most(len(children), limits.NESTING, "levels of `extends`")
    own = _anchor(files.toml(path), path.absolute().parent)
    if (base := own.pop("extends", None)) is None:
        return own
    with located(f"{path}: extends"):
        if not isinstance(base, str):
            raise InputError(f"{base!r} should be the path of one config, in quotes.")
        content = _read(path.parent / Path(base).expanduser(), files, (*children, path.resolve()))
    # A variation must not write over the result of its base.
    content.pop("output", None)
    _update(content, own)
    return content


def _anchor(content: Any, folder: Path, depth: int = 0) -> Any:
    """Let every string remember its file's folder, in case the schema says that it is a path."""
    limits.at_most(depth, limits.NESTING, "levels of nesting")
    if isinstance(content, dict):
        return {key: _anchor(value, folder, depth + 1) for key, value in content.items()}
    if isinstance(content, list):
        return [_anchor(value, folder, depth + 1) for value in content]
    if isinstance(content, str):
        content = FilePath(content)
        content.folder = folder
    return content


def _update(content: dict[str, Any], changes: dict[str, Any], parent: str = "") -> None:
    """Tables merge key by key; anything else is replaced."""
    for key, new in changes.items():
        old = content.get(key)
        if isinstance(old, dict) and isinstance(new, dict):
            if parent == "coefficients":
                _drop_replaced_prior(old, new)
            _update(old, new, key)
        else:
            content[key] = new


def _drop_replaced_prior(old: dict[str, Any], new: dict[str, Any]) -> None:
    """A whole definition replaces the old one; a part of a prior, such as `max` alone, adjusts it."""
    whole = any(keys <= new.keys() for keys in ({"value"}, {"expression"}, {"min", "max"}, {"mean", "sigma"}))
    for key in (*_PRIOR_KEYS, "value", "expression") if whole else ():
        old.pop(key, None)


def _override(content: dict[str, Any], override: str) -> None:
    key, equals, text = override.partition("=")
    try:
        change = tomllib.loads(f"{key} = 0")
    except tomllib.TOMLDecodeError:
        equals = ""
    if not equals:
        raise InputError("write it as KEY=VALUE, for example --set model.quadratic=false.")
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except (tomllib.TOMLDecodeError, RecursionError):
        if text.lstrip().startswith(("[", "{")):
            raise InputError('the value is not valid TOML. Quote its strings, as in \'["a", "b"]\'.') from None
        value = text.strip()  # a bare word, whose quotes the shell has removed
    keys = []
    while isinstance(change, dict):
        [(name, change)] = change.items()
        keys.append(name)
    if keys[:2] == ["data", "datasets"] and len(keys) > 3:
        content, keys = _dataset_entry(content, keys[2]), keys[3:]
    for name in reversed(keys):
        value = {name: value}
    _update(content, _anchor(value, Path.cwd()))


def _dataset_entry(content: dict[str, Any], name: str) -> dict[str, Any]:
    entries = content.get("data", {}).get("datasets", [])
    entries[:] = [entry if isinstance(entry, dict) else {"name": entry} for entry in entries]
    by_name = {entry.get("name", ""): entry for entry in entries}
    if name not in by_name:
        raise InputError(f"there is no dataset {name!r}. {suggest(name, by_name)}")
    return by_name[name]
