"""Write a figure to PDF, SVG or PNG."""

from pathlib import Path
from typing import Any

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from bayesfit.errors import InputError
from bayesfit.files import atomic
from bayesfit.plots.label_cache import Parsed, remember
from bayesfit.plots.style import StyledFigure, styled

# No dates, so that the same figure gives the same file.
_METADATA: dict[str, Any] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}


def format_of(path: Path) -> str:
    if (kind := path.suffix[1:].lower()) not in _METADATA:
        raise InputError(f"{path}: a figure's name must end in .pdf, .svg or .png.")
    return kind


@styled()
def save(figure: Figure, *paths: Path, parsed: Parsed | None = None) -> None:
    """Lay the figure out once, for good, and write it to each path. Figures with the same labels can share `parsed`."""
    parsed = {} if parsed is None else parsed
    if isinstance(figure, StyledFigure):
        figure.parsed = parsed
        remember(FigureCanvasAgg(figure).get_renderer(), parsed)
    if engine := figure.get_layout_engine():
        engine.execute(figure)
        figure.set_layout_engine(None)
    for path in paths:
        with atomic(path) as temporary:
            figure.savefig(temporary, format=format_of(path), metadata=_METADATA[format_of(path)])
