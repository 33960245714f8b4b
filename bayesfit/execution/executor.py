"""The one executor: numbered, independent tasks on cores or MPI ranks, with progress and checkpoints."""

import multiprocessing
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent import futures
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from bayesfit.arrays import Array, Arrays
from bayesfit.execution.journal import Journal

Report = Callable[[float], None]  # takes the fraction done
Task = Callable[[int, Report], Arrays]

_FORK = sys.platform == "linux"  # a fork starts at once, with all loaded, but elsewhere it is not safe
_WATCH = 0.2  # seconds between a worker's looks at its parent: soon enough for a person, and it costs nothing
_inherited: Any = None  # in a forked worker: the task, and the fractions done


def usable_cores() -> int:
    """The cores that affinity, a container and the scheduler's allocation leave to this process."""
    import loky

    # HTCondor gives its allocation as OMP_NUM_THREADS.
    names = ["SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE", "NSLOTS", "NCPUS", "LSB_DJOB_NUMPROC"]
    names += ["OMP_NUM_THREADS"] * ("_CONDOR_SCRATCH_DIR" in os.environ)
    return min([loky.cpu_count(), *(int(n) for name in names if (n := os.environ.get(name, "")).isdigit())]) or 1


def silent(label: str, fraction: float) -> None:
    """Shows no progress."""


@dataclass(frozen=True)
class Executor:
    """Runs tasks on `jobs` cores, or on the ranks of the MPI communicator `comm`.

    A task depends on its index alone, so the results do not depend on who runs it.
    """

    jobs: int = 1
    progress: Callable[[str, float], None] = silent
    checkpoint: Path | None = None
    comm: Any = None

    def journal(self, name: str) -> Journal:
        return Journal(self.checkpoint / name if self.checkpoint else None)

    def map(self, label: str, task: Task, indices: Iterable[int]) -> list[Arrays]:
        """`task(index, report)` for each index, in order. `label` names the progress and the checkpoint."""
        indices = list(indices)
        mine = indices[self.comm.rank :: self.comm.size] if self.comm else indices
        with self.journal(label) as journal, threadpool_limits(1):
            done = {index: stored for index in mine if (stored := journal.recall(str(index))) is not None}
            left = [index for index in mine if index not in done]

            def show(running: float) -> None:
                self.progress(label, (len(mine) - len(left) + running) / max(len(mine), 1))

            for index, result in (self._pooled if min(self.jobs, len(left)) > 1 else _serial)(task, left, show):
                done[index] = result
                journal.record(str(index), result)
        for others in self.comm.allgather(done) if self.comm else ():
            done |= others
        self.progress(label, 1.0)
        return [done[index] for index in indices]

    def _pooled(self, task: Task, indices: list[int], show: Report) -> Iterator[tuple[int, Arrays]]:
        fractions = multiprocessing.RawArray("d", len(indices))
        with _pool(min(self.jobs, len(indices)), task, fractions) as submit:
            waiting = {submit(slot, index): slot for slot, index in enumerate(indices)}
            while waiting:
                for future in futures.wait(waiting, 0.2, futures.FIRST_EXCEPTION).done:
                    fractions[slot := waiting.pop(future)] = 1
                    yield indices[slot], future.result()
                show(sum(fractions))


def _serial(task: Task, indices: list[int], show: Report) -> Iterator[tuple[int, Arrays]]:
    for finished, index in enumerate(indices):
        yield index, task(index, partial(lambda before, fraction: show(before + fraction), finished))
        show(finished + 1)


@contextmanager
def _pool(size: int, task: Task, fractions: Any) -> Iterator[Callable[[int, int], futures.Future]]:
    """Neither kind of worker imports the user's script, so it needs no `__main__` guard.

    loky alone will not do: it advises against forking, and stops workers by SIGKILL, which loses their journals.
    """
    others = set(multiprocessing.active_children())
    if _FORK:
        context = multiprocessing.get_context("fork")
        pool = futures.ProcessPoolExecutor(size, context, _adopt, (task, fractions, os.getpid()))
    else:
        import loky

        pool = loky.ProcessPoolExecutor(size, initializer=_adopt, initargs=(task, list(fractions), os.getpid()))
    with pool, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*multi-threaded, use of fork", DeprecationWarning)
        try:
            yield lambda slot, index: pool.submit(_work, slot, index)
        except BaseException:
            for worker in set(multiprocessing.active_children()) - others:
                worker.terminate()
            # A worker may die with its result half sent. The pool would wait for the rest for ever,
            # and has no public way to close this end.
            if queue := getattr(pool, "_result_queue", None):
                queue._writer.close()
            raise


def _adopt(task: Task, fractions: Any, parent: int) -> None:
    global _inherited
    _inherited = task, fractions
    threadpool_limits(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides, and sends SIGTERM
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_leave_with_parent, args=(parent,), daemon=True).start()


def _leave_with_parent(parent: int) -> None:
    """An orphan gets another parent. There is no other sign of it in a worker of loky's."""
    while os.getppid() == parent:
        time.sleep(_WATCH)
    os._exit(1)


def _work(slot: int, index: int) -> Arrays:
    task, fractions = _inherited
    try:
        with stopping_on_sigterm():
            return task(index, partial(fractions.__setitem__, slot))
    except SystemExit:  # the task's journal is written by now; the pool would keep this worker alive
        os._exit(1)


@contextmanager
def stopping_on_sigterm() -> Iterator[None]:
    """Turn SIGTERM into `SystemExit`, so that journals are written on the way out."""

    def stop(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_IGN)  # a second signal must not cut the writing short
        raise SystemExit(128 + number)

    previous = signal.signal(signal.SIGTERM, stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


def in_chunks(executor: Executor, label: str, task: Callable[[Array], Arrays], count: int, size: int) -> Arrays:
    """`task` takes up to `size` of the indices below `count`. What it returns is joined along the first axis."""

    def chunk(number: int, _: object) -> Arrays:
        return task(np.arange(number * size, min((number + 1) * size, count)))

    return end_to_end(executor.map(label, chunk, range(-(-count // size))))


def end_to_end(parts: Sequence[Arrays]) -> Arrays:
    return {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
