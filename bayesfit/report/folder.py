"""A report's folder may hold other files too. Only those of an earlier report are ever replaced."""

import re
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from bayesfit.errors import InputError
from bayesfit.execution.output import claimed, refuse_existing

INDEX = "index.html"
_SUBFOLDERS = ("figures", "tables")
_DRAFT = ".bayesfit-draft"
_OUR_PAGE = b'<meta name="generator" content="bayesfit'
_LINK = re.compile(rb'(?:href|src)="((?:figures|tables)/[\w-]+\.\w+)"')


@contextmanager
def drafted(folder: Path, overwrite: bool, inputs: Collection[str | Path] = ()) -> Iterator[Path]:
    """Yield a place to write the report in. Once it is whole, it takes the place of an earlier one in `folder`."""
    if folder.is_file():
        raise InputError(f"{folder} is a file, and a report is a folder. Choose another output.")
    if not overwrite and folder.is_dir() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty. Choose another folder, or write into it with --overwrite.")
    with claimed(folder / INDEX, overwrite, inputs):
        earlier, draft = _earlier_files(folder), folder / _DRAFT
        for path in earlier:
            refuse_existing(path, overwrite=True, inputs=inputs)
        shutil.rmtree(draft, ignore_errors=True)  # what a killed report left
        try:
            for name in _SUBFOLDERS:
                (draft / name).mkdir(parents=True)
            yield draft
            _move_in(draft, folder, earlier)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def _earlier_files(folder: Path) -> set[Path]:
    """An earlier report's page links all of its files."""
    if not (folder / INDEX).exists():
        return set()
    page = (folder / INDEX).read_bytes()
    if _OUR_PAGE not in page:
        raise _foreign(folder / INDEX)
    return {folder / link.decode() for link in _LINK.findall(page)}


def _move_in(draft: Path, folder: Path, earlier: set[Path]) -> None:
    places = {path: folder / path.relative_to(draft) for path in sorted(draft.glob("*/*"))}
    for place in places.values():
        if place.parent.is_file():
            raise _foreign(place.parent)
        if place.exists() and place not in earlier:
            raise _foreign(place)
    for path in earlier:
        path.unlink(missing_ok=True)
    # The page goes first, so that after an interruption it still links every file that is ours.
    (draft / INDEX).replace(folder / INDEX)
    for path, place in places.items():
        place.parent.mkdir(exist_ok=True)
        shutil.move(path, place)


def _foreign(path: Path) -> InputError:
    return InputError(f"{path} is no part of an earlier report, and would be lost. Move it, or choose another folder.")
