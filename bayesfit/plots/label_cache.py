"""Parse each label once, however many figures and formats show it.

matplotlib remembers only 50. Patching our own renderers saves a quarter of the time of a global fit's report.
"""

from typing import Any

from matplotlib.backend_bases import RendererBase

Parsed = dict[tuple, Any]


class _Remembering:
    def __init__(self, parser: Any, parsed: Parsed) -> None:
        self.parser, self.parsed = parser, parsed

    def parse(self, s: str, dpi: int = 72, prop: Any = None, **options: Any) -> Any:
        key = *vars(self.parser).values(), s, dpi, hash(prop), *options.items()
        if key not in self.parsed:
            self.parsed[key] = self.parser.parse(s, dpi, prop, **options)
        return self.parsed[key]


def remember(renderer: RendererBase, parsed: Parsed) -> None:
    """Were matplotlib to keep its parsers elsewhere, this would do nothing."""
    for owner in (renderer, getattr(renderer, "_text2path", None)):
        parser = getattr(owner, "mathtext_parser", None)
        if parser and not isinstance(parser, _Remembering):
            owner.mathtext_parser = _Remembering(parser, parsed)  # type: ignore[union-attr]
