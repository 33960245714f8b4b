"""SMEFiT's runcards, and their translation into configs."""
