"""The terms of a likelihood: one file for each kind."""
