"""The largest inputs accepted. Anything beyond is refused before it is allocated."""

import os
import resource
from contextlib import suppress
from functools import cache
from pathlib import Path

from bayesfit.errors import InputError

COEFFICIENTS = 5_000
INEQUALITIES = 1_000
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


def _memory() -> int:
    """The least of the machine's memory, `ulimit -v`, `ulimit -d` and what a scheduler or container allows."""
    sizes = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"), *group_limits(Path("/"))]
    for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA):
        limit, _ = resource.getrlimit(kind)
        if limit != resource.RLIM_INFINITY:
            sizes.append(limit)
    return min(sizes)


@cache
def group_limits(root: Path) -> list[int]:
    """The memory limits of this process's control groups and of those above them, in versions 1 and 2."""
    try:
        lines = (root / "proc/self/cgroup").read_text().splitlines()
    except OSError:  # not Linux
        return []
    sizes = []
    for line in lines:
        _, controllers, path = line.split(":", 2)
        if not controllers:
            mount, name = root / "sys/fs/cgroup", "memory.max"
        elif "memory" in controllers.split(","):
            mount, name = root / "sys/fs/cgroup" / controllers, "memory.limit_in_bytes"
        else:
            continue
        group = Path(path.lstrip("/"))
        for folder in (group, *group.parents):
            with suppress(OSError, ValueError):  # a container hides the groups above it, and "max" is no limit
                sizes.append(int((mount / folder / name).read_text()))
    return sizes
