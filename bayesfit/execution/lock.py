"""One writer for each output, on filesystems that have no locks.

filelock's lease will not do: it never takes over an empty lock, as a crash can leave, and it deletes a user's file
of that name. flufl.lock goes by the nodes' clocks, which may differ.
"""

import os
import re
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from bayesfit.errors import InputError

_HOLDER = re.compile(r"(\S* \d+)?\s*")  # a host and a process, or nothing if it has yet to be written
_BEAT = 0.5  # seconds between the holder's signs of life
_PATIENCE = 15.0  # seconds without one, after which the holder is taken to be dead


@contextmanager
def exclusive(output: Path) -> Iterator[None]:
    """Hold `<output>.lock`. A lock that a killed process left behind is taken over."""
    lock = output.with_name(f"{output.name}.lock")
    while not _create(lock):
        _clear_if_stale(lock, output)
    done = threading.Event()

    def beat() -> None:
        while not done.wait(_BEAT):
            with suppress(OSError):
                os.utime(lock)

    thread = threading.Thread(target=beat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
        lock.unlink(missing_ok=True)


def _create(lock: Path) -> bool:
    try:
        with lock.open("x") as file:  # O_EXCL is atomic on NFS and Lustre too
            file.write(f"{socket.gethostname()} {os.getpid()}")
    except FileExistsError:
        return False
    return True


def _look(lock: Path) -> tuple[str, int] | None:
    with suppress(FileNotFoundError), lock.open(errors="replace") as file:  # opening makes NFS refresh the time
        return file.read(), os.fstat(file.fileno()).st_mtime_ns
    return None


def _clear_if_stale(lock: Path, output: Path) -> None:
    first, deadline = _look(lock), time.monotonic() + _PATIENCE
    if first and not _HOLDER.fullmatch(first[0]):
        raise InputError(f"{lock} is no lock of bayesfit's, and would be lost. Move it, or choose another output.")
    while first and (now := _look(lock)):
        if now != first:
            raise InputError(
                f"{output} is being written by another fit (host and process: {now[0]}). "
                "Wait for it, or choose another output."
            )
        if _has_ended(first[0]) or time.monotonic() > deadline:
            lock.unlink(missing_ok=True)
            return
        time.sleep(_BEAT / 5)


def _has_ended(holder: str) -> bool:
    host, _, pid = holder.partition(" ")
    if host == socket.gethostname() and pid.isdigit():
        try:
            os.kill(int(pid), 0)
        except OSError as error:
            return isinstance(error, ProcessLookupError)
    return False
