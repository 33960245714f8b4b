"""The checks and marks of a fit, each with its threshold."""
