"""The errors that users are meant to see."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message names the place, the cause and the remedy."""


class NoMeaning(InputError):
    """The analysis has no meaning for this kind of result. The message says why."""


class ZeroLikelihood(InputError):
    """No point was found at which the likelihood is above zero."""


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put `place`, a file or a key, before the message of any `InputError` raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the names nearest to a mistyped one."""
    known = list(known)
    folded = get_close_matches(name.lower(), {option.lower() for option in known}, n=3)
    near = [option for match in folded for option in known if option.lower() == match]
    if near:
        return f"Did you mean {' or '.join(map(repr, near))}?"
    if not known:
        return "There are none."
    shown = known if len(known) <= 12 else [*known[:12], "..."]
    return f"Choose from: {', '.join(shown)}."
