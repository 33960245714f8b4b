"""Finding files, reading TOML, JSON and YAML strictly, and writing files atomically."""

import hashlib
import json
import os
import re
import tomllib
import unicodedata
import uuid
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError, events

from bayesfit import limits
from bayesfit.errors import InputError, located, suggest
from bayesfit.spelling import DASHES

# In indentation, or after a dash or a key. There it may be valid YAML, but it makes text of what should be structure.
_FALSE_SPACE = re.compile(r"^ *(\xa0[\xa0 ]*(- |\w+:)|-\xa0|(- )?\w+:\xa0)", re.MULTILINE)
_FALSE_MINUS = re.compile(rf"[{DASHES}](?=\.?\d|inf)")  # before a number


class Files:
    """Reads input files, and remembers the SHA-256 of each for the result's record."""

    def __init__(self) -> None:
        self.hashes: dict[str, str] = {}

    def binary(self, path: Path) -> bytes:
        with _reading(path, "data"):
            limits.at_most(path.stat().st_size, limits.FILE_BYTES, "bytes")
            content = path.read_bytes()
            self.hashes[str(path)] = hashlib.sha256(content).hexdigest()
            return content

    def digest(self, path: Path) -> str:
        """The SHA-256 of a file that something else reads."""
        with _reading(path, "data"), path.open("rb") as file:
            self.hashes[str(path)] = hashlib.file_digest(file, "sha256").hexdigest()
        return self.hashes[str(path)]

    def text(self, path: Path) -> str:
        content = self.binary(path)
        with _reading(path, "UTF-8 text"):
            return content.decode("utf-8-sig")

    def toml(self, path: Path) -> dict[str, Any]:
        text = self.text(path)
        with _reading(path, "TOML", text):
            return tomllib.loads(text)

    def json(self, path: Path) -> dict[str, Any]:
        text = self.text(path)
        with _reading(path, "JSON", text):
            return as_mapping(json.loads(text, object_pairs_hook=_unique_keys))

    def yaml(self, path: Path) -> dict[str, Any]:
        documents = self.yaml_documents(path)
        with located(path):
            if len(documents) > 1:
                raise InputError(f"holds {len(documents)} YAML documents, but should hold one.")
            return as_mapping(documents[0] if documents else None)

    def yaml_documents(self, path: Path) -> list[Any]:
        text = self.text(path)
        with _reading(path, "YAML", text):
            if found := "\N{NO-BREAK SPACE}" in text and _FALSE_SPACE.search(text):
                line = text.count("\n", 0, found.end()) + 1
                raise InputError(f"line {line} has a no-break space. Type a plain space instead.")
            _check_expansion(text)
            return [document for document in YAML(typ="safe").load_all(text) if document is not None]


@contextmanager
def _reading(path: Path, kind: str, text: str = "") -> Iterator[None]:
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
            message = str(error).split("To suppress")[0].strip()
            raise InputError(f"is not valid {kind}: {_unseen_cause(text, message, kind)}{message}") from None


def _unseen_cause(text: str, message: str, kind: str) -> str:
    """A sentence on a character that looks like a space or a minus, if a line that the parser names has one."""
    lines = text.split("\n")
    named = [int(number) for number in re.findall(r"line (\d+)", message)]
    # YAML notices a line that lacks its ": " or "- " only on the next.
    for number in [*named[::-1], *(number - 1 for number in named)]:
        line = lines[number - 1] if 0 < number <= len(lines) else ""
        if kind != "YAML" and number in named and (dash := _FALSE_MINUS.search(line)):
            return f"line {number} has the Unicode {unicodedata.name(dash[0]).lower()}. Type a plain - instead.\n"
        for character in line:
            if character == "\t" and kind == "YAML":
                return f"line {number} has a tab, where YAML takes only spaces. Replace it.\n"
            if character != " " and unicodedata.category(character) in ("Zs", "Cf"):
                return f"line {number} has a {unicodedata.name(character).lower()}. Type a plain space instead.\n"
    return ""


def as_mapping(content: Any) -> dict[str, Any]:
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
    """Refuse deep nesting, and count what the aliases expand to without expanding them."""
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


def by_stem(paths: Iterable[str | Path], suffix: str) -> dict[str, Path]:
    """Each file under the name of its output. A folder stands for every file with that suffix in it or below it."""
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
