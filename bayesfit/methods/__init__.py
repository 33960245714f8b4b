"""The fit methods, one to a file."""
