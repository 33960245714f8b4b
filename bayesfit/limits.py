"""The largest inputs accepted. Anything beyond is refused before it is allocated."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path

from bayesfit.errors import InputError

COEFFICIENTS = 5_000
POINTS = 500_000
FILE_BYTES = 2**30
NESTING = 100
YAML_VALUES = 20_000_000
EXPRESSION_CHARACTERS = 20_000
EXPRESSION_NESTING = 400


def at_most(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(f"{count:,} {what} are more than the limit of {limit:,}.")


def fits_in_memory(numbers: float, what: str) -> None:
    """Refuse `numbers` doubles if the machine, or the job's share of it, cannot hold them."""
    if 8 * numbers > (memory := _memory()):
        raise InputError(
            f"{what} would need {8 * numbers / 1e9:,.1f} GB, and there are {memory / 1e9:,.1f} GB of memory. "
            "Make the problem smaller, or ask for more memory."
        )


@cache
def _memory() -> int:
    sizes = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    # Schedulers and containers set their limit on this process's control group or one above it.
    with suppress(OSError):
        group = Path(Path("/proc/self/cgroup").read_text().strip().rpartition(":/")[2])
        for folder in (group, *group.parents):
            with suppress(OSError, ValueError):
                sizes.append(int(Path("/sys/fs/cgroup", folder, "memory.max").read_text()))
    return min(sizes)
