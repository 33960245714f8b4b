"""A file for each figure, or for a few that are drawn alike."""
