"""What a study remembers of each finished fit, so that it can skip the fit without reading its config or result.

A record only saves time. Without one, the result file itself shows what it was made from.
"""

import hashlib
import json
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

from bayesfit.files import atomic

Row = dict[str, Any]  # of the summary


class Records:
    """One small file for each fit, in a hidden folder beside the results."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder / ".records"
        self._hashes: dict[str, str] = {}

    def rows(self, output: Path, request: str) -> list[Row] | None:
        """The fit's rows, if the request, every input file and the result are as they were."""
        with suppress(OSError, ValueError, KeyError, TypeError):
            record = json.loads(self._path(output).read_text(encoding="utf-8"))
            same = record["request"] == request and record["result"] == _stamp(output)
            if same and all(self._hash(path) == known for path, known in record["hashes"].items()):
                return record["rows"]
        return None

    def write(self, output: Path, request: str, hashes: dict[str, str], rows: list[Row]) -> None:
        hashes = {str(Path(path).absolute()): known for path, known in hashes.items()}
        record = {"request": request, "result": _stamp(output), "hashes": hashes, "rows": rows}
        self.folder.mkdir(parents=True, exist_ok=True)
        with atomic(self._path(output)) as temporary:
            temporary.write_text(json.dumps(record), encoding="utf-8")

    def _path(self, output: Path) -> Path:
        return self.folder / f"{output.stem}.json"

    def _hash(self, path: str) -> str:
        if path not in self._hashes:
            self._hashes[path] = hashlib.sha256(Path(path).read_bytes()).hexdigest()
        return self._hashes[path]


def identity(config: str, hashes: dict[str, str]) -> Any:
    """What a fit is made from, but for its seed. Comments, and where the files lie, are no part of it."""
    content = _without_folders(tomllib.loads(config), hashes)
    content.pop("output", None)
    content["fit"] = {key: value for key, value in content.get("fit", {}).items() if key != "seed"}
    inputs = {(Path(path).name, known) for path, known in hashes.items() if not path.endswith(".toml")}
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


def _stamp(output: Path) -> list[int]:
    status = output.stat()
    return [status.st_size, status.st_mtime_ns]
