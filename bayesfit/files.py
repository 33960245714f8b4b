"""Reading TOML, JSON and YAML strictly, and writing files atomically."""

import hashlib
import json
import os
import tomllib
import uuid
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError, events

from bayesfit import limits
from bayesfit.errors import InputError, located, suggest


class Files:
    """Reads input files, and remembers the SHA-256 of each for the result's record."""

    def __init__(self) -> None:
        self.hashes: dict[str, str] = {}

    def text(self, path: Path) -> str:
        with _reading(path, "UTF-8 text"):
            limits.at_most(path.stat().st_size, limits.FILE_BYTES, "bytes")
            content = path.read_bytes()
            self.hashes[str(path)] = hashlib.sha256(content).hexdigest()
            return content.decode("utf-8-sig")

    def toml(self, path: Path) -> dict[str, Any]:
        text = self.text(path)
        with _reading(path, "TOML"):
            return tomllib.loads(text)

    def json(self, path: Path) -> dict[str, Any]:
        text = self.text(path)
        with _reading(path, "JSON"):
            return _mapping(json.loads(text, object_pairs_hook=_unique_keys))

    def yaml(self, path: Path) -> dict[str, Any]:
        text = self.text(path)
        with _reading(path, "YAML"):
            _check_expansion(text)
            return _mapping(YAML(typ="safe").load(text))


@contextmanager
def _reading(path: Path, kind: str) -> Iterator[None]:
    with located(path):
        try:
            yield
        except FileNotFoundError:
            if not path.parent.is_dir():
                raise InputError(f"there is no folder {path.parent}. Correct the path.") from None
            siblings = sorted(other.name for other in path.parent.glob(f"*{path.suffix}"))
            raise InputError(f"no such file. {suggest(path.name, siblings)}") from None
        except OSError as error:
            raise InputError(f"cannot be read: {error.strerror}.") from None
        except InputError:
            raise
        except RecursionError:
            raise InputError("is nested too deeply.") from None
        except (ValueError, YAMLError) as error:
            # ruamel.yaml ends its message with advice on how to turn the check off.
            raise InputError(f"is not valid {kind}: {str(error).split('To suppress')[0].strip()}") from None


def _mapping(content: Any) -> dict[str, Any]:
    if not isinstance(content, dict):
        raise InputError("should hold keys with values, but is empty or holds something else.")
    return content


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    content = dict(pairs)
    if len(content) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise InputError(f"the key {key!r} appears twice. Keep one.")
    return content


def _check_expansion(text: str) -> None:
    """Count what the aliases expand to, without expanding them."""
    total, sizes = 0, {}
    opened: list[tuple[str | None, int]] = []
    for event in YAML(typ="safe").parse(text):
        if isinstance(event, events.CollectionStartEvent):
            opened.append((event.anchor, total))
            limits.at_most(len(opened), limits.NESTING, "levels of nesting")
        elif isinstance(event, events.CollectionEndEvent):
            anchor, start = opened.pop()
            sizes[anchor] = total - start
        elif isinstance(event, events.AliasEvent):
            if any(anchor == event.anchor for anchor, _ in opened):
                raise InputError(f"the alias *{event.anchor} contains itself. Write its values out.")
            total += sizes.get(event.anchor, 0)
            limits.at_most(total, limits.YAML_VALUES, "values, with aliases expanded,")
        total += 1


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary path that becomes `path` only once it is whole and on disk."""
    temporary = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.tmp")
    try:
        yield temporary
        with temporary.open("rb") as file:
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
