"""The figures' style and sizes. A setting of ours applies only where the user has left matplotlib's default."""

import io
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from cycler import cycler
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure

from bayesfit.errors import InputError
from bayesfit.plots.label_cache import Parsed, remember

COLUMN, PAGE = 3.4, 7.0  # a journal's widths, in inches
TALLEST = 8.9  # which leaves a page room for a caption
GREY, FAINT, WARNING = "0.4", "0.94", "#B00020"
MOST_SERIES = 7  # as many as have colours of their own
Style = dict[str, Any]
SM_POINT: Style = {"marker": "+", "color": "black", "ls": "none", "ms": 7, "mew": 1}
SM_LINE: Style = {"color": GREY, "ls": ":", "lw": 0.8}

_WITHOUT_LATEX = "Install what it needs, or set text.usetex to False in your matplotlibrc: figures need no LaTeX."
_OKABE_ITO = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
_FONTS: dict[Any, Any] = {"font.family": ["STIXGeneral"], "mathtext.fontset": "stix"}
_SETTINGS: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=_OKABE_ITO),
    "axes.linewidth": 0.6,
    "axes.titlesize": "medium",
    "axes.formatter.limits": [-4, 5],
    "font.size": 9,
    "legend.frameon": False,
    "legend.columnspacing": 1.2,
    "legend.handlelength": 1.6,
    "legend.handletextpad": 0.5,
    "lines.linewidth": 1.1,
    "lines.markersize": 3.5,
    "pdf.fonttype": 42,  # TrueType, as journals ask
    "savefig.dpi": 200,
    "svg.hashsalt": "bayesfit",  # the same figure gives the same file
    **{f"{axis}tick.major.{key}": value for axis in "xy" for key, value in (("size", 2.5), ("width", 0.6), ("pad", 2))},
}


@contextmanager
def styled(with_fonts: bool = True) -> Iterator[None]:
    """Our style, for the length of a block or, as a decorator, of a call."""
    if matplotlib.rcParams["text.usetex"] and not shutil.which("latex"):
        raise InputError(f"matplotlib's text.usetex is on, and there is no latex program. {_WITHOUT_LATEX}")
    settings = {key: value for key, value in _SETTINGS.items() if _untouched(key)}
    if with_fonts and all(map(_untouched, [*_FONTS, "font.sans-serif"])):  # text and mathematics go together
        settings |= _FONTS
    try:
        with matplotlib.rc_context(settings):
            yield
    except RuntimeError as error:
        if not matplotlib.rcParams["text.usetex"]:
            raise
        lines = str(error).splitlines()
        cause = next((line for line in lines if line.startswith("!")), lines[0])
        raise InputError(f"matplotlib's text.usetex is on, and LaTeX failed ({cause}). {_WITHOUT_LATEX}") from None


def _untouched(key: Any) -> bool:
    return matplotlib.rcParams[key] == matplotlib.rcParamsDefault[key]


def series_colours() -> list[str]:
    return matplotlib.rcParams["axes.prop_cycle"].by_key().get("color", ["black"])


def enlargement() -> float:
    """How much larger the text is than ours. Figures grow with it, so that labels keep their room."""
    return max(1.0, matplotlib.rcParams["font.size"] / 9)


class StyledFigure(Figure):
    """Keeps its style when it is saved later on. It needs no display, and pyplot does not know of it."""

    parsed: Parsed | None = None  # its labels, while it is being saved

    def draw(self, renderer: RendererBase) -> None:
        if self.parsed is not None:
            remember(renderer, self.parsed)
        super().draw(renderer)

    @styled()
    def savefig(self, *arguments: Any, **options: Any) -> None:
        super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=130)
        return image.getvalue()
