"""Many small tasks, in chunks that do not depend on the number of jobs."""

from collections.abc import Callable, Sequence

import numpy as np

from bayesfit.arrays import Array, Arrays
from bayesfit.execution.executor import Executor


def in_chunks(executor: Executor, label: str, task: Callable[[Array], Arrays], count: int, size: int) -> Arrays:
    """`task` takes up to `size` of the indices below `count`. What it returns is joined along the first axis."""

    def chunk(number: int, _: object) -> Arrays:
        return task(np.arange(number * size, min((number + 1) * size, count)))

    return end_to_end(executor.map(label, chunk, range(-(-count // size))))


def end_to_end(parts: Sequence[Arrays]) -> Arrays:
    return {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
