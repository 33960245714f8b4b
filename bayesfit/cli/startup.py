"""Quicker imports for commands. Python callers get their libraries whole."""

import sys
from importlib import import_module


def import_without(library: str, optional: str) -> None:
    """Import a library as if a slow, optional dependency, of a feature that we do not use, were absent."""
    if optional not in sys.modules:
        sys.modules[optional] = None  # type: ignore[assignment]
        try:
            import_module(library)
        except ImportError:  # it is optional no longer, and the ordinary import will bring it
            pass
        finally:
            del sys.modules[optional]
