"""The examples and job templates that come with the package."""

import shutil
from pathlib import Path

from bayesfit.errors import InputError

_PACKAGE = Path(__file__).parent
ROOT = _PACKAGE / "examples" if (_PACKAGE / "examples").is_dir() else _PACKAGE.parent  # a wheel, or a checkout


def copy_examples(folder: Path) -> None:
    paths = [path for part in ("configs", "theory_tables") for path in (ROOT / part).rglob("*") if path.is_file()]
    copies = {path: folder / path.relative_to(ROOT) for path in sorted(paths)}
    for copy in copies.values():
        if copy.exists():
            raise InputError(f"{copy} exists. Choose a new folder.")
    for path, copy in copies.items():
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)
