"""Moved to `bayesfit.numerics.kde`."""

from bayesfit.numerics.kde import Paths

__all__ = ["Paths"]
