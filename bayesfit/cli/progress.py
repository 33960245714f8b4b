"""Progress on standard error: a bar in a terminal, and plain lines in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_LINE_EVERY = 10.0  # seconds


@contextmanager
def shown_progress() -> Iterator[Callable[[str, float], None]]:
    """Yields a function of a stage's name and the fraction of it that is done."""
    if not sys.stderr.isatty():
        yield _Lines()
        return
    from rich.console import Console
    from rich.progress import Progress, TaskID

    tasks: dict[str, TaskID] = {}
    drawn = 0.0
    # No refresh thread and no redirection: workers are forked from this process.
    console = Console(stderr=True)
    with Progress(console=console, auto_refresh=False, redirect_stdout=False, redirect_stderr=False) as bar:

        def show(stage: str, fraction: float) -> None:
            nonlocal drawn
            if stage not in tasks:
                tasks[stage] = bar.add_task(stage, total=1)
            bar.update(tasks[stage], completed=fraction)
            if time.monotonic() > drawn + 0.1:
                bar.refresh()
                drawn = time.monotonic()

        yield show


class _Lines:
    def __init__(self) -> None:
        self.start, self.printed, self.last = time.monotonic(), 0.0, ("", 0.0)

    def __call__(self, stage: str, fraction: float) -> None:
        elapsed = time.monotonic() - self.start
        due = stage != self.last[0] or fraction >= 1 or elapsed > self.printed + _LINE_EVERY
        if due and (stage, fraction) != self.last:
            print(f"{stage}: {fraction:.0%} after {elapsed:.1f} s", file=sys.stderr, flush=True)
            self.printed, self.last = elapsed, (stage, fraction)
