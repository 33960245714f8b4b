"""Notice an MPI launcher, and keep the ranks in step."""

import os
from collections.abc import Callable
from typing import Any, TypeVar

from bayesfit.errors import InputError

Value = TypeVar("Value")


def world() -> Any:
    """The communicator, if this process is one of several that a launcher started, and otherwise `None`."""
    # The tasks of a plain srun are no MPI job, unless it offers them PMIx.
    names = ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE"] + ["SLURM_STEP_NUM_TASKS"] * ("PMIX_RANK" in os.environ)
    size = next((int(value) for name in names if (value := os.environ.get(name, "")).isdigit()), 1)
    if size == 1:
        return None
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError):
        raise InputError(
            f"started as one of {size} MPI ranks, but mpi4py cannot be loaded. "
            "Install it with `pip install mpi4py`, or use --jobs and no launcher."
        ) from None
    if MPI.COMM_WORLD.size != size:
        raise InputError(
            f"started as one of {size} ranks, but mpi4py sees {MPI.COMM_WORLD.size}. "
            "Use the launcher of the MPI library that mpi4py loads."
        )
    return MPI.COMM_WORLD


def on_first_rank(comm: Any, action: Callable[[], Value]) -> Value:
    """Do something once, and give every rank its value."""
    if comm is None:
        return action()
    return comm.bcast(action() if comm.rank == 0 else None)
