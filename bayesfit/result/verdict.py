"""Whether a fit can be trusted, in plain words."""

from dataclasses import dataclass, field

UNCONSTRAINED = "unconstrained"
CUT_BY_PRIOR = "cut by prior"
SEVERAL_SOLUTIONS = "several solutions"


@dataclass(frozen=True)
class Check:
    """One test of a fit. If it failed, `text` also says what to do."""

    name: str
    passed: bool
    text: str


@dataclass(frozen=True)
class Verdict:
    """`marks` holds, for each coefficient that has any, what a reader of its bounds must know."""

    checks: tuple[Check, ...] = ()
    marks: dict[str, list[str]] = field(default_factory=dict)

    @property
    def trusted(self) -> bool:
        return all(check.passed for check in self.checks)

    @property
    def headline(self) -> str:
        if not self.checks:
            return "This fit was made elsewhere, and has not been checked."
        failed = ", ".join(check.name for check in self.checks if not check.passed)
        return f"Do not trust this fit. It failed on: {failed}." if failed else "This fit can be trusted."

    def marked(self, mark: str) -> list[str]:
        return [name for name, marks in self.marks.items() if mark in marks]

    def remarks(self) -> list[str]:
        """A sentence for each kind of mark in use."""
        meanings = {
            UNCONSTRAINED: "The data do not constrain {}: no bound is a measurement.",
            CUT_BY_PRIOR: "The prior's limit cuts the interval of {}: widen it, unless the limit is physical.",
            SEVERAL_SOLUTIONS: "There are several solutions in {}: quote the disjoint intervals.",
        }
        return [text.format(", ".join(names)) for mark, text in meanings.items() if (names := self.marked(mark))]

    def __str__(self) -> str:
        checks = [f"  {'ok  ' if check.passed else 'FAIL'} {check.name}: {check.text}" for check in self.checks]
        return "\n".join([f"Verdict: {self.headline}", *checks, *self.remarks()])
