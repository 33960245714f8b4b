"""Run a command on chosen cores, and measure it."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass

BAYESFIT = [sys.executable, "-m", "bayesfit"]
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
_AS_INSTALLED = {"PYTHONUNBUFFERED": "1", "PYTHONDONTWRITEBYTECODE": ""}  # without bytecode, imports take twice as long


@dataclass
class Measured:
    """`lines` holds the output, each with the time at which it came. `finished` is false if it met its cap."""

    seconds: float
    megabytes: float
    lines: list[tuple[float, str]]
    finished: bool

    @property
    def last(self):
        return self.lines[-1][1].strip() if self.lines else ""


def measure(command, cores=1, cap=None, cwd=None, env=None):
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    with tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(
            ["taskset", "-c", ",".join(map(str, allowed)), *map(str, command)],
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
            cwd=cwd,
            env=os.environ | _ONE_THREAD | _AS_INSTALLED | (env or {}),
        )
        timer = threading.Timer(cap or 1e6, process.kill)
        timer.start()
        lines = [(time.perf_counter() - start, line) for line in process.stdout]
        timer.cancel()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status and not (cap and seconds >= cap):
            errors.seek(0)
            raise RuntimeError(f"{command} failed:\n{errors.read()[-2000:]}")
    return Measured(seconds, usage.ru_maxrss / 1024, lines, not status)


def quickest(command, repeats=3, **options):
    return min((measure(command, **options) for _ in range(repeats)), key=lambda run: run.seconds)


def row(*cells):
    texts = [format(cell, ".3g" if cell < 100 else ".0f") if isinstance(cell, float) else str(cell) for cell in cells]
    print("|", " | ".join(texts), "|", flush=True)


def header(*columns):
    print()
    row(*columns)
    print("|" + "---|" * len(columns))
