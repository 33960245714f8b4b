"""How work gets done: on cores or MPI ranks, with checkpoints, by one writer at a time."""
