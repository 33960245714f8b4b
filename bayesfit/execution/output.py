"""Claim an output before any work is done, and keep its checkpoints until the result is safe."""

import glob
import hashlib
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from bayesfit.errors import InputError
from bayesfit.execution.lock import exclusive
from bayesfit.files import atomic
from bayesfit.version import __version__

_DIGITS = 16  # of a digest: short enough for a folder's name, and two never collide


@contextmanager
def claimed(output: Path, overwrite: bool, inputs: Iterable[str | Path] = ()) -> Iterator[None]:
    """Refuse an output that exists, is an input, is being written or cannot be. On success, remove its checkpoints."""
    refuse_existing(output, overwrite=True, inputs=inputs)
    with ExitStack() as stack:
        try:
            output.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(exclusive(output))
        except OSError as error:
            raise InputError(f"{output} cannot be written: {error.strerror}. Choose another output.") from None
        refuse_existing(output, overwrite)
        for leftover in output.parent.glob(f".{glob.escape(output.name)}.????????.tmp"):
            leftover.unlink()
        yield
        _remove_checkpoints(output)


def default_output(config: Path, configured: Path | None) -> Path:
    return configured or Path(f"{config.stem}.h5")


def refuse_existing(output: Path, overwrite: bool, inputs: Iterable[str | Path] = ()) -> None:
    if output.exists() and any(Path(path).exists() and output.samefile(path) for path in inputs):
        raise InputError(f"{output} is an input, and would be lost. Choose another output.")
    if output.is_dir():
        raise InputError(f"{output} is a folder. Name a file in it.")
    if output.exists() and not overwrite:
        raise InputError(f"{output} exists. Choose another output, or replace it with --overwrite.")


def digest(*inputs: object) -> str:
    return hashlib.sha256(repr((__version__, inputs)).encode()).hexdigest()[:_DIGITS]


def checkpoint_folder(output: Path, *inputs: object) -> Path:
    """Named by all that the fit depends on, so that a checkpoint of other inputs is never mixed in."""
    return _checkpoints(output) / digest(*inputs)


def drawn_seed(folder: Path | None) -> int:
    """A new seed, or the one that an interrupted fit drew."""
    seed = secrets.randbits(31)
    if folder:
        with suppress(OSError, ValueError):
            return int((folder / "seed").read_text())
        folder.mkdir(parents=True, exist_ok=True)
        with atomic(folder / "seed") as temporary:
            temporary.write_text(str(seed))
    return seed


def _checkpoints(output: Path) -> Path:
    return output.with_name(f"{output.name}.checkpoint")


def _remove_checkpoints(output: Path) -> None:
    """Ours are named by digests. Anything else there is the user's, and keeps the folder."""
    for folder in _checkpoints(output).glob("[0-9a-f]" * _DIGITS):
        shutil.rmtree(folder, ignore_errors=True)
    with suppress(OSError):
        _checkpoints(output).rmdir()
