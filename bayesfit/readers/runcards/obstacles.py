"""What a translation cannot carry over, and what the user has chosen to leave out."""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from bayesfit.errors import InputError


def matches(name: str, pattern: str) -> bool:
    return name == pattern or fnmatchcase(name, pattern)


@dataclass
class Obstacles:
    """`reasons` has, under each reason, the names that must be left out for the import to go on."""

    leave_out: tuple[str, ...]
    left_out: list[str] = field(default_factory=list)
    reasons: dict[str, list[str]] = field(default_factory=dict)

    def keeps(self, name: str) -> bool:
        if name not in self.left_out and any(matches(name, pattern) for pattern in self.leave_out):
            self.left_out.append(name)
        return name not in self.left_out

    def add(self, reason: str, names: Iterable[str]) -> None:
        for name in names:
            if self.keeps(name) and name not in self.reasons.get(reason, ()):
                self.reasons.setdefault(reason, []).append(name)

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name for names in self.reasons.values() for name in names))

    def refuse(self) -> None:
        """Name all that is in the way at once, if anything is."""
        if self.reasons:
            lines = [f"  {reason}: {', '.join(names)}" for reason, names in self.reasons.items()]
            remedy = f"Supply them, or go on without them by adding: --leave-out {shlex.quote(','.join(self.names))}"
            raise InputError("\n".join(["some parts cannot be carried over.", *lines, remedy]))
