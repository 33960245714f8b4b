"""The translation of SMEFiT runcards into configs."""
