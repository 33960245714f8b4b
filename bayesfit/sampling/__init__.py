"""The walk, and nested sampling with it."""
