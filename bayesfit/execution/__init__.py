"""How work gets done: on cores, MPI ranks or a scheduler, with checkpoints, by one writer at a time."""
