"""Linear maps on tables: bases, rotations and the running."""
