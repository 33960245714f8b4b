"""Errors such as `JES_up` and `JES_down`, which are the two variations of one source and must count once."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bayesfit.arrays import Array
from bayesfit.errors import InputError
from bayesfit.readers.printed.error_bars import Error, unsettled
from bayesfit.readers.printed.error_labels import Label, split
from bayesfit.spelling import comparable, plain

_END = r"(?:[ _]?1?[ _]?(?:sigma|sd|\N{GREEK SMALL LETTER SIGMA}))?(?=[)\]}$]*$)"
# Each has the patterns for a name's two sides. ATLAS writes `__1up` and `__1down`.
_UP_AND_DOWN = "(?:__1)?up(?:ward)?", "(?:__1)?(?:down(?:ward)?|dwn|dn|dw)"
_SIGNS = rf"(?:\+|plus){_END}", rf"(?:-|minus){_END}"
_VAGUE = rf"(?:high|hi|upper|pos|positive|max){_END}", rf"(?:low|lo|lower|neg|negative|min){_END}"
_CHARGED = {"w", "e", "mu", "tau", "l", "pi", "k"}  # after these, a sign is a particle's charge
_SEPARATORS = " _,.-"


@dataclass(frozen=True)
class Pair:
    """The names of a source and of its sides. A `vague` pair, such as `eff_high` and `eff_low`, may be two sources."""

    name: str
    up: str
    down: str
    vague: bool


def paired(
    errors: Sequence[Error], choice: bool | None, listed: Collection[str] | None = None, doubted: bool = False
) -> tuple[list[Error], dict[str, str]]:
    """The errors with each pair joined, and for the name of each side that of its source.

    `choice` and `listed` are the dataset's `pairs` and `errors`. If names are `doubted`, only a choice joins a pair.
    """
    by_name = {error.name: error for error in errors}
    sources: dict[str, str] = {}
    for pair in [] if choice is False else _pairs(by_name):
        up, down = _shift(by_name[pair.up]), _shift(by_name[pair.down])
        if up is None or down is None or (listed is not None and not _is_listed(pair, listed, by_name)):
            continue
        if choice is None and pair.vague and not (up * down).any():  # each has bins of its own
            continue
        if choice is None and (doubted or (pair.vague and up @ down >= 0)):
            readings = {"if they are one": {"pairs": True}, "if two": {"pairs": False}}
            raise unsettled(f"{pair.up!r} and {pair.down!r} may be the two sides of one source.", readings)
        if pair.name in by_name and (listed is None or pair.name in listed):
            raise InputError(
                f"there is both {pair.name!r} and its two sides, {pair.up!r} and {pair.down!r}. Keep one or the "
                "other, or choose with `errors`. If they are three sources, set `pairs = false`."
            )
        rounding = np.maximum(by_name.pop(pair.up).rounding, by_name.pop(pair.down).rounding)
        by_name[pair.name] = _joined(Label.of(pair.name), up, down, rounding)
        sources |= dict.fromkeys([pair.up, pair.down], pair.name)
    in_order = dict.fromkeys(sources.get(error.name, error.name) for error in errors)
    return [by_name[name] for name in in_order], sources


def require_whole_pairs(systematics: Iterable[tuple[str, str]]) -> None:
    """Each is a dataset's name and its systematic's. A side that is alone would not be linked with its source."""
    datasets = {name: dataset for dataset, name in systematics}
    sources = {comparable(name): name for name in datasets}
    for pattern in _UP_AND_DOWN:
        for name, stem in _stems(datasets, pattern):
            if (other := sources.setdefault(comparable(stem), name)) != name:
                raise InputError(
                    f"{name!r} of dataset {datasets[name]!r} seems to be one side of the same source as {other!r} of "
                    f"dataset {datasets[other]!r}. Give each dataset both sides, or one shift called {stem!r}. "
                    f"If they are different sources, set `pairs = false` for {datasets[name]!r}."
                )


def _pairs(names: Collection[str]) -> list[Pair]:
    pairs = []
    taken: set[str] = set()
    for words in (_UP_AND_DOWN, _SIGNS, _VAGUE):
        downs = {comparable(stem): name for name, stem in _stems(names, words[1])}
        for up, stem in _stems(names, words[0]):
            down = downs.get(comparable(stem))
            charges = words is not _UP_AND_DOWN and not _CHARGED.isdisjoint(split(stem)[-1:])
            if down and not charges and taken.isdisjoint([up, down]):
                pairs.append(Pair(stem, up, down, vague=words is _VAGUE))
                taken |= {up, down}
    return pairs


def _stems(names: Iterable[str], pattern: str) -> Iterator[tuple[str, str]]:
    """Each name that has this word, with what is left without it. The last is tried first, as in `pileup_up`."""
    for name in names:
        text = plain(name)
        for found in reversed(list(re.finditer(pattern, text, re.IGNORECASE))):
            before, after = text[: found.start()], text[found.end() :]
            if before.endswith(("(", "[", "{")) and after.startswith((")", "]", "}")):
                before, after = before[:-1], after[1:]
            if before and not before.endswith(":"):
                yield name, before.rstrip(_SEPARATORS) + after or "error"
            else:  # the word comes first, or after `syst:`
                yield name, before + (after.lstrip(_SEPARATORS) or "error")


def _is_listed(pair: Pair, listed: Collection[str], known: Collection[str]) -> bool:
    """By both its sides, or by its source's name."""
    return (pair.up in listed and pair.down in listed) or (pair.name in listed and pair.name not in known)


def _shift(error: Error) -> Array | None:
    """The one number that a side has in each bin. An error with two of its own is a whole source."""
    if ((error.plus != -error.minus) & (error.plus * error.minus != 0)).any():
        return None
    return np.where(error.plus != 0, error.plus, error.minus)


def _joined(label: Label, up: Array, down: Array, rounding: Array) -> Error:
    # With no sign anywhere they are sizes. A statistical error has no other meaning.
    if label.statistical or min(up.min(), down.min()) >= 0:
        up, down = np.abs(up), -np.abs(down)
    return Error(label, up, down, rounding)
