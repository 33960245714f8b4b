"""What a study remembers of each finished fit, so that it can skip the fit without reading its config or result.

A record decides nothing: it says that nothing was touched since `current.what_changed` found the result current.
"""

import hashlib
import json
from contextlib import suppress
from pathlib import Path

from bayesfit.files import atomic
from bayesfit.studies.summary_file import Row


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

    def knows(self, output: Path) -> bool:
        """Whether the study has had a result of this name."""
        return self._path(output).is_file()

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


def _stamp(output: Path) -> list[int]:
    status = output.stat()
    return [status.st_size, status.st_mtime_ns]
