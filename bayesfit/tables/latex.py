"""A table as LaTeX that fits an article's width and breaks across pages. It needs booktabs, longtable and amssymb."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import groupby, product
from string import ascii_lowercase

from bayesfit.analysis.quoted import Quoted
from bayesfit.result.verdict import CUT_BY_PRIOR, NEARLY_FLAT, SEVERAL_SOLUTIONS, SOLUTION_BEYOND
from bayesfit.tables.cells import Cell, Name, Numbers, interval_texts, is_text, plain, shown
from bayesfit.tables.layout import Layout
from bayesfit.tables.safe_latex import escaped, label_ems, text_ems, typeset
from bayesfit.tables.symbols import usual_symbol

_WIDTH, _SMALLER_WIDTH = 38.8, 42.3  # of an article at 10, 11 or 12 pt, in ems of \footnotesize and of \scriptsize
_GAP = 0.9  # between columns
_WIDEST_TEXT = 17.0  # longer text wraps
_WIDEST_LABEL = 14.0  # mathematics cannot, so a longer label gives way to the name
_SIGNS = {CUT_BY_PRIOR: r"\dagger", SEVERAL_SOLUTIONS: r"\ast", NEARLY_FLAT: r"\ddagger", SOLUTION_BEYOND: r"\S"}
_WORDS = {
    "chi2": r"$\chi^2$",
    "delta chi2": r"$\Delta\chi^2$",
    "sigma": r"$\sigma$",
    "TeV^-2": "TeV$^{-2}$",
    "ln B": r"$\ln B$",
    "ln Z": r"$\ln Z$",
    "(mean - SM) / sigma": r"$(\text{mean} - \text{SM}) / \sigma$",
    "1 / sqrt(half the 95% interval)": r"$1 / \sqrt{\text{half the 95\% interval}}$",
}
_MATHEMATICS = re.compile(rf"(\$[^$]+\$|(?<!\w)(?:{'|'.join(map(re.escape, _WORDS))})(?!\w))")


@dataclass(frozen=True)
class _Box:
    """Some LaTeX, with upper estimates of its width in ems and, if it can wrap, of its widest word's."""

    code: str
    width: float
    word: float = math.inf


@dataclass(frozen=True)
class _Column:
    span: Name | None
    share: float  # of the room that the span needs
    heading: _Box
    cells: list[_Box]
    align: str

    @cached_property
    def width(self) -> float:
        return max(self.share, *(box.width for box in (self.heading, *self.cells)))


def as_latex(table: Layout) -> str:
    """If neither smaller type nor the loss of its spare columns makes a table fit, it is cut into several."""
    signs = _signs(table)
    columns = [_column(table, index, numeric, signs) for index, numeric in enumerate(table.numeric)]
    dropped = _dropped(table, columns)
    columns = [column for column, title in zip(columns, table.columns, strict=True) if title not in dropped]
    smaller = _WIDTH < _width(columns) - _GAP <= _SMALLER_WIDTH
    lines = [r"% Needs \usepackage{amsmath,amssymb,booktabs,longtable}"]
    lines += [f"% {line}" for advice in table.advice for line in advice.splitlines()]
    lines.append(r"\begingroup\scriptsize" if smaller else r"\begingroup\footnotesize")
    lines.append(rf"\setlength{{\tabcolsep}}{{{_GAP / 2}em}}\setlength{{\LTcapwidth}}{{\linewidth}}")
    lines.append(r"\setlength{\LTpost}{0.6em}\renewcommand{\arraystretch}{1.45}")
    for number, block in enumerate([columns] if smaller else _blocks(columns)):
        lines += _longtable(table, block, continued=number > 0)
    notes = [rf"$^{{{sign}}}$\,{_text(mark).code}." for mark, sign in signs.items()]
    notes += [_prose(note) for note in table.notes if note.lower().partition(" is ")[0] not in dropped]
    if notes:
        lines += [r"\footnotesize\noindent\raggedright", *notes, r"\par\bigskip"]
    return "\n".join([*lines, r"\endgroup", ""])


def _dropped(table: Layout, columns: list[_Column]) -> list[str]:
    """The fewest spare columns without which the table is in one piece, in the larger type if that can be."""
    spare = [title for title in table.spare if title in table.columns]
    for room in (_WIDTH, _SMALLER_WIDTH):
        for count in range(len(spare) + 1):
            gone = [columns[table.columns.index(title)] for title in spare[:count]]
            if _width(columns) - _width(gone) - _GAP <= room:
                return spare[:count]
    return []


def _signs(table: Layout) -> dict[str, str]:
    """A footnote sign for each mark beside an interval. The commonest have the same sign in every table."""
    bounds = [cell for row in table.rows for cell in row if isinstance(cell, Quoted) and cell.intervals]
    marks = dict.fromkeys(mark for bound in bounds for mark in bound.marks)
    letters = ("".join(word) for length in (1, 2, 3) for word in product(ascii_lowercase, repeat=length))
    return {mark: _SIGNS.get(mark) or next(letters) for mark in marks}


def _column(table: Layout, index: int, numeric: bool, signs: dict[str, str]) -> _Column:
    cells = [_cell(row[index], signs) for row in table.rows]
    room, title = max((box.width for box in cells), default=0), table.columns[index]
    heading = _name(title) if isinstance(title, Name) else replace(_text(title), code=_prose(title))
    heading = _wrapped(heading, room, "raggedleft" if numeric else "raggedright", "b")
    span = table.spans[index] if table.spans else None
    share = min(_name(span).width, _name(span).word) / table.spans.count(span) if span else 0
    return _Column(span, share, heading, cells, "r" if numeric else "l")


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


def _longtable(table: Layout, columns: list[_Column], continued: bool) -> list[str]:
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
            heading = _wrapped(_text(groups[index]), _width(columns) - _GAP)
            lines.append(rf"\addlinespace\multicolumn{{{len(columns)}}}{{@{{}}l@{{}}}}{{\itshape {heading.code}}} \\*")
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


def _groups(table: Layout) -> dict[int, str]:
    """The rows at which a group starts, if each group's rows are together."""
    groups = [row[0].group if isinstance(row[0], Name) else "" for row in table.rows]
    if table.total:
        groups.pop()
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
        return _wrapped(_text(shown(cell)), _WIDEST_TEXT)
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


@lru_cache(10_000)  # a large matrix has few distinct cells
def _mathematics(numbers: str) -> _Box:
    """A number or an interval, as `shown` writes it."""
    code = re.sub(r"e([-+]?\d+)", lambda found: rf"\times 10^{{{int(found[1])}}}", numbers)
    for word, sign in {"U": r"\cup\,", "+-": r"\pm", "inf": r"\infty", " in ": r"\text{ in }"}.items():
        code = code.replace(word, sign)
    narrow = sum(map(numbers.count, "[],. "))
    wide = (
        numbers.count("-") + numbers.count("U") + numbers.count("i") + 2 * numbers.count("<") + 2 * numbers.count(">")
    )
    return _Box(f"${code}$", 0.5 * len(numbers) - 0.22 * narrow + 0.29 * wide + 1.8 * numbers.count("e"))


def _name(name: Name) -> _Box:
    """The label, if it is safe and narrow enough, as mathematics cannot wrap. Otherwise the name."""
    if name.label and name.label == usual_symbol(name.text):
        return _Box(name.label, label_ems(name.label))
    pieces = name.label.split("$")[1::2]
    if pieces and max(map(label_ems, pieces)) < _WIDEST_LABEL and (code := typeset(name.label)):
        return _Box(code, label_ems(name.label), max(map(label_ems, re.findall(r"(?:\$[^$]*\$|\S)+", name.label))))
    return _text(name.label if name.label and "$" not in name.label else name.text)


def _wrapped(box: _Box, room: float, side: str = "raggedright", baseline: str = "t") -> _Box:
    room = max(room, box.word)
    if box.width <= room:
        return box
    return _Box(rf"\parbox[{baseline}]{{{room:.2f}em}}{{\{side}\strut {box.code}\strut}}", room)


def _text(text: str) -> _Box:
    """Lines may break at a space, after an underscore, and every few letters of a very long word."""
    words = re.findall(r"[^\s_]{10}(?=[^\s_]{6})|[^\s_]*[\s_]|[^\s_]+", text)
    codes = [escaped(word) if word[-1].isspace() else escaped(word) + r"\allowbreak{}" for word in words]
    widest = max((text_ems(word.strip()) for word in words), default=0)
    return _Box("".join(codes).removesuffix(r"\allowbreak{}"), text_ems(text), widest + 0.1)


def _prose(text: str) -> str:
    """Our own sentences and headings. Their mathematics is set as such, and so is that of fits' labels in them."""
    codes = []
    for index, part in enumerate(_MATHEMATICS.split(text)):
        code = _WORDS.get(part)
        if index % 2 and not code and label_ems(part) < _WIDEST_LABEL:
            code = typeset(part)
        codes.append(code or _text(part).code)
    return "".join(codes)
