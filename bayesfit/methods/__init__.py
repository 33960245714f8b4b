"""The fit methods, one to a file, and what every fit ends with."""
