"""A table as LaTeX that fits an article's width and breaks across pages. It needs booktabs, longtable and amssymb."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, product
from string import ascii_lowercase
from typing import TYPE_CHECKING

from bayesfit.analysis.quoted import Quoted
from bayesfit.result.verdict import CUT_BY_PRIOR, NEARLY_FLAT, SEVERAL_SOLUTIONS, SOLUTION_BEYOND
from bayesfit.tables.cells import Cell, Name, Numbers, interval_texts, is_text, plain, shown
from bayesfit.tables.labels import usual_symbol
from bayesfit.tables.tex import escaped, label_ems, text_ems, typeset

if TYPE_CHECKING:
    from bayesfit.tables.table import Table

_WIDTH = 345 / 8.5  # an article's text, in ems of its \footnotesize
_GAP = 1.0  # between columns
_WIDEST_TEXT = 17.0  # longer text wraps
_WIDEST_HEADING = 5.0  # and so does a longer heading, if its cells are no wider
_SIGNS = {CUT_BY_PRIOR: r"\dagger", SEVERAL_SOLUTIONS: r"\ast", NEARLY_FLAT: r"\ddagger", SOLUTION_BEYOND: r"\S"}
_WORDS = {"chi2": r"$\chi^2$", "TeV\\textasciicircum{}-2": "TeV$^{-2}$", "ln B": r"$\ln B$", "ln Z": r"$\ln Z$"}


@dataclass(frozen=True)
class _Box:
    """Some LaTeX, and an upper estimate of its width in ems."""

    code: str
    width: float


@dataclass(frozen=True)
class _Column:
    span: Name | None
    heading: _Box
    cells: list[_Box]
    align: str

    @property
    def width(self) -> float:
        return max(box.width for box in (self.heading, *self.cells))


def as_latex(table: "Table") -> str:
    """A table that is too wide is cut into several, each of which repeats the first column."""
    signs = _signs(table)
    columns = [_column(table, index, numeric, signs) for index, numeric in enumerate(table.numeric)]
    lines = [r"% Needs \usepackage{amsmath,amssymb,booktabs,longtable}", r"\begingroup\footnotesize"]
    lines.append(rf"\setlength{{\tabcolsep}}{{{_GAP / 2}em}}\setlength{{\LTcapwidth}}{{\linewidth}}")
    lines.append(r"\setlength{\LTpost}{0.6em}\renewcommand{\arraystretch}{1.3}")
    for number, block in enumerate(_blocks(columns)):
        lines += _longtable(table, block, continued=number > 0)
    footnotes = [rf"$^{{{sign}}}$\,{escaped(mark)}." for mark, sign in signs.items()]
    if footnotes or table.notes:
        lines += [r"\noindent\raggedright", *footnotes, *map(_prose, table.notes), r"\par\bigskip"]
    return "\n".join([*lines, r"\endgroup", ""])


def _signs(table: "Table") -> dict[str, str]:
    """A footnote sign for each mark beside an interval. The commonest have the same sign in every table."""
    bounds = [cell for row in table.rows for cell in row if isinstance(cell, Quoted) and cell.intervals]
    marks = dict.fromkeys(mark for bound in bounds for mark in bound.marks)
    letters = ("".join(word) for length in (1, 2, 3) for word in product(ascii_lowercase, repeat=length))
    return {mark: _SIGNS.get(mark) or next(letters) for mark in marks}


def _column(table: "Table", index: int, numeric: bool, signs: dict[str, str]) -> _Column:
    cells = [_cell(row[index], signs) for row in table.rows]
    room = max([_WIDEST_HEADING, *(box.width for box in cells)])
    title = table.columns[index]
    side = "raggedleft" if numeric else "raggedright"
    if isinstance(title, Name):
        heading = _wrapped(_name(title), max(room, 2 * _WIDEST_HEADING), side, "b")
    else:
        heading = _wrapped(_Box(_prose(title), text_ems(title)), room, side, "b")
    return _Column(table.spans[index] if table.spans else None, heading, cells, "r" if numeric else "l")


def _blocks(columns: list[_Column]) -> list[list[_Column]]:
    """As few blocks as fit, evenly filled. Columns under one name stay together if they can."""
    first, *others = columns
    room = _WIDTH - first.width
    units: list[list[_Column]] = []
    for column in others:
        if units and column.span and column.span == units[-1][0].span and _width([*units[-1], column]) <= room:
            units[-1].append(column)
        else:
            units.append([column])
    fewest = _filled(units, room, len(units))
    even = _filled(units, room, math.ceil(len(units) / len(fewest)))
    return [[first, *block] for block in (even if len(even) == len(fewest) else fewest)]


def _filled(units: list[list[_Column]], room: float, most: int) -> list[list[_Column]]:
    blocks: list[list[_Column]] = [[]]
    count = 0
    for unit in units:
        if count and (count == most or _width(blocks[-1] + unit) > room):
            blocks.append([])
            count = 0
        blocks[-1] += unit
        count += 1
    return blocks


def _width(columns: Sequence[_Column]) -> float:
    return sum(column.width + _GAP for column in columns)


def _longtable(table: "Table", columns: list[_Column], continued: bool) -> list[str]:
    """Every page of it repeats the caveats."""
    caveats = "".join(rf" \textbf{{{_prose(caveat)}}}" for caveat in table.caveats)
    title = _prose(table.title)
    again = rf"\caption*{{\footnotesize\raggedright {title}, continued.{caveats}}} \\"
    caption = again if continued else rf"\caption[{{{title}}}]{{{title}.{caveats}}} \\"
    head = [r"\toprule", *_spans(columns), _line([column.heading for column in columns]), r"\midrule"]
    lines = [rf"\begin{{longtable}}{{@{{}}{''.join(column.align for column in columns)}@{{}}}}"]
    lines += [caption, *head, r"\endfirsthead", again, *head, r"\endhead", r"\bottomrule", r"\endfoot"]
    groups = _groups(table)
    for index in range(len(table.rows)):
        if index in groups:
            heading = _wrapped(_Box(rf"\itshape {_breakable(groups[index])}", text_ems(groups[index])), _WIDTH - 1)
            lines.append(rf"\addlinespace\multicolumn{{{len(columns)}}}{{@{{}}l@{{}}}}{{{heading.code}}} \\*")
        if table.total and index == len(table.rows) - 1:
            lines.append(r"\midrule")
        lines.append(_line([column.cells[index] for column in columns]))
    lines.append(r"\end{longtable}")
    if continued:
        lines.append(r"\addtocounter{table}{-1}")  # each longtable counts itself
    return lines


def _spans(columns: list[_Column]) -> list[str]:
    if not any(column.span for column in columns):
        return []
    cells, rules, place = [], [], 1
    for span, run in groupby(columns, lambda column: column.span):
        members = list(run)
        code = _wrapped(_name(span), _width(members) - _GAP, "centering", "b").code if span else ""
        edges = ("@{}" if place == 1 else "", "@{}" if place + len(members) > len(columns) else "")
        cells.append(rf"\multicolumn{{{len(members)}}}{{{edges[0]}c{edges[1]}}}{{{code}}}")
        if span:
            rules.append(rf"\cmidrule(l){{{place}-{place + len(members) - 1}}}")
        place += len(members)
    return [" & ".join(cells) + r" \\", "".join(rules)]


def _groups(table: "Table") -> dict[int, str]:
    """The rows at which a group starts, if each group's rows are together."""
    groups = [row[0].group if isinstance(row[0], Name) else "" for row in table.rows]
    starts = {index: group for index, group in enumerate(groups) if index == 0 or group != groups[index - 1]}
    if not any(groups) or len(starts) > len(set(groups)):
        return {}
    return {index: group or "other" for index, group in starts.items()}


def _line(boxes: Sequence[_Box]) -> str:
    return " & ".join(box.code for box in boxes) + r" \\"


def _cell(cell: Cell, signs: dict[str, str]) -> _Box:
    if isinstance(cell, Quoted):
        return _bound(cell, signs)
    if isinstance(cell, Name):
        return _wrapped(_name(cell), _WIDEST_TEXT)
    if is_text(cell) and not isinstance(cell, Numbers):
        return _wrapped(_Box(_breakable(shown(cell)), text_ems(shown(cell))), _WIDEST_TEXT)
    if plain(cell) is None:
        return _Box("--", 1.0)
    return _mathematics(shown(cell))


def _bound(quoted: Quoted, signs: dict[str, str]) -> _Box:
    """A union has a line for each interval."""
    if not quoted.intervals:
        return _cell(", ".join(quoted.marks) or None, signs)
    first, *others = interval_texts(quoted)
    boxes = [_mathematics(first), *(_mathematics(f"U{text}") for text in others)]
    if quoted.marks:
        superscript = ",".join(signs[mark] for mark in quoted.marks)
        boxes[-1] = _Box(f"{boxes[-1].code}$^{{{superscript}}}$", boxes[-1].width + 0.8 * len(quoted.marks))
    if not others:
        return boxes[0]
    lines = r" \\ ".join(box.code for box in boxes)
    return _Box(rf"\begin{{tabular}}[t]{{@{{}}l@{{}}}}{lines}\end{{tabular}}", max(box.width for box in boxes))


def _mathematics(numbers: str) -> _Box:
    """A number or an interval, as `shown` writes it."""
    code = re.sub(r"e([-+]?\d+)", lambda found: rf"\times 10^{{{int(found[1])}}}", numbers)
    for word, sign in {"U": r"\cup\,", "+-": r"\pm", "inf": r"\infty", " in ": r"\text{ in }"}.items():
        code = code.replace(word, sign)
    narrow = sum(map(numbers.count, "[],. "))
    wide = (
        numbers.count("-") + numbers.count("U") + numbers.count("i") + 2 * numbers.count("<") + 2 * numbers.count(">")
    )
    return _Box(f"${code}$", 0.5 * len(numbers) - 0.22 * narrow + 0.35 * wide + 1.8 * numbers.count("e"))


def _name(name: Name) -> _Box:
    """The label, if it is safe and narrow enough, as mathematics cannot wrap. Otherwise the name."""
    if name.label and name.label == usual_symbol(name.text):
        return _Box(name.label, label_ems(name.label))
    pieces = name.label.split("$")[1::2]
    if pieces and max(map(label_ems, pieces)) < 2 * _WIDEST_HEADING and (code := typeset(name.label)):
        return _Box(code, label_ems(name.label))
    text = name.label if name.label and "$" not in name.label else name.text
    return _Box(_breakable(text), text_ems(text))


def _wrapped(box: _Box, room: float, side: str = "raggedright", baseline: str = "t") -> _Box:
    if box.width <= room:
        return box
    return _Box(rf"\parbox[{baseline}]{{{room:.2f}em}}{{\{side}\hspace{{0pt}}\strut {box.code}\strut}}", room)


def _breakable(text: str) -> str:
    """A long name may break after an underscore, and a very long word anywhere."""
    pieces = re.findall(r"[^\s_]{9}(?=[^\s_]{4})|[^\s_]*[\s_]|[^\s_]+", text)
    codes = [escaped(piece) if piece[-1].isspace() else escaped(piece) + r"\allowbreak{}" for piece in pieces]
    code = "".join(codes).removesuffix(r"\allowbreak{}")
    return code if len(text) > 12 else escaped(text)


def _prose(text: str) -> str:
    """Our own sentences and headings, with their mathematics set as such."""
    code = _breakable(text)
    for word, mathematics in _WORDS.items():
        code = re.sub(rf"(?<![\w}}]){re.escape(word)}(?![\w\\])", mathematics.replace("\\", r"\\"), code)
    return code
