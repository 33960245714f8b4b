"""The figures' symbols on the page, as outlines: it then needs no fonts and no network."""

import re
from collections.abc import Iterable, Sequence
from html import escape
from typing import NamedTuple

import numpy as np
from matplotlib.path import Path
from matplotlib.textpath import TextPath

from bayesfit.plots.lettering import label, literal
from bayesfit.tables.cells import Name

_EM = 100
_STEPS = {Path.MOVETO: "M", Path.LINETO: "L", Path.CURVE3: "Q", Path.CURVE4: "C", Path.CLOSEPOLY: "Z"}


class Outline(NamedTuple):
    """A symbol's id on the page, and its box in hundredths of an em, with the baseline at y = 0."""

    id: str
    left: int
    top: int
    width: int
    height: int


class Symbols:
    """Each is defined once, and used wherever its name stands."""

    def __init__(self, names: Iterable[Name]) -> None:
        self._paths: list[str] = []
        self._outlines: dict[str, Outline | None] = {}
        for name in names:
            if "$" in name.label and name.label not in self._outlines and label(name) != literal(name.text):
                self._outlines[name.label] = self._outline(label(name))

    def drawn(self, name: Name) -> Outline | None:
        """`None` unless the name's label is one of these symbols."""
        return self._outlines.get(name.label)

    def named(self, name: Name) -> str:
        """HTML for a name and its label. A fit's name is its label, and so shows as that alone."""
        text, outline = escape(name.text), self.drawn(name)
        if outline is None:
            is_words = name.label not in ("", name.text) and "$" not in name.label
            return f"{text} <i>{escape(name.label)}</i>" if is_words else text
        key, left, top, width, height = outline
        style = f"width:{width / _EM}em;height:{height / _EM}em;vertical-align:{-(top + height) / _EM}em"
        picture = f'class="symbol" viewBox="{left} {top} {width} {height}" style="{style}"><use href="#{key}"/></svg>'
        if name.label == name.text:
            return f'<svg role="img" aria-label="{text}" {picture}'
        return f'{text} <svg aria-hidden="true" {picture}'

    def prose(self, text: str, names: Sequence[Name]) -> str:
        """HTML for a sentence, with the mathematics in these names drawn."""
        drawn = {escape(name.text): self.named(name) for name in names if self.drawn(name)}
        if not drawn:
            return escape(text)
        pattern = "|".join(map(re.escape, sorted(drawn, key=len, reverse=True)))
        return re.sub(pattern, lambda found: drawn[found[0]], escape(text))

    def definitions(self) -> str:
        return f'<svg style="display:none" aria-hidden="true">{"".join(self._paths)}</svg>'

    def _outline(self, text: str) -> Outline | None:
        path = TextPath((0, 0), text.replace("\n", " "), size=_EM)
        if not len(path.vertices):
            return None
        steps, corners = [], []
        for points, code in path.iter_segments(simplify=False):
            points = points.reshape(-1, 2) * [1, -1] if code != Path.CLOSEPOLY else np.zeros((0, 2))
            steps.append(_STEPS[code] + " ".join(f"{value:.1f}" for value in points.ravel()))
            corners.append(points)
        every = np.vstack(corners)
        low, high = np.floor(every.min(axis=0)).astype(int), np.ceil(every.max(axis=0)).astype(int)
        outline = Outline(f"symbol-{len(self._paths)}", *low.tolist(), *(high - low).tolist())
        self._paths.append(f'<path id="{outline.id}" d="{"".join(steps)}"/>')
        return outline
