"""SMEFiT runcards: their schema, and their translation into configs."""
