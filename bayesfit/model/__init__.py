"""The statistical model: a prior, predictions, and the terms of a likelihood."""
