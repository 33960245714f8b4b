"""From what was read to a `Problem`: cuts, rotation, running and extra terms."""
