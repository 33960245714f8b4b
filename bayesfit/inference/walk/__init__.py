"""The walk: slice steps along lines, for many walkers at once, and jumps between solutions."""
