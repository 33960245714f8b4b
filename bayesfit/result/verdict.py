"""Whether a fit can be trusted, in plain words."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

UNCONSTRAINED = "unconstrained"
CUT_BY_PRIOR = "cut by prior"
SET_BY_PRIOR_OF = "set by prior of"  # the other coefficient's name follows
UPPER_LIMIT = "upper limit"
LOWER_LIMIT = "lower limit"
SEVERAL_SOLUTIONS = "several solutions"
SOLUTION_BEYOND = "solution beyond limit"
FLAT = "in a flat direction"
NEARLY_FLAT = "in a nearly flat direction"
AT_CURVE_EDGE = "at a curve's edge"
NEGATIVE_COUNTS = "rests on negative counts"
ON_INEQUALITY = "rests on a prior inequality"
NOT_CONVERGED = "not converged"

WALL_MARKS = (AT_CURVE_EDGE, NEGATIVE_COUNTS, ON_INEQUALITY)

LIMITS_IGNORED = "This fit ignores the priors' limits (fit.ignore_limits)."

_REMARKS = {
    UNCONSTRAINED: "The data do not constrain {}: the prior alone would set any bound there.",
    CUT_BY_PRIOR: "The prior's limit cuts the interval of {}: widen it, unless the limit is physical.",
    SET_BY_PRIOR_OF: "Another coefficient's prior sets the bounds of {}: they change with it.",
    UPPER_LIMIT: "The posterior of {} peaks at its lower edge: quote the upper limit.",
    LOWER_LIMIT: "The posterior of {} peaks at its upper edge: quote the lower limit.",
    SEVERAL_SOLUTIONS: "There are several solutions in {}: quote the disjoint intervals.",
    SOLUTION_BEYOND: "A competing solution lies just beyond a limit of {}: widen it, unless the limit is physical.",
    NEARLY_FLAT: "The data hardly tell {} from other coefficients: any bound from them rests on the tables' digits.",
    AT_CURVE_EDGE: "The interval of {} reaches the edge of a tabulated likelihood, beyond which nothing is known.",
    ON_INEQUALITY: "An inequality of the prior shapes the bounds of {}: say so where you quote them.",
    NEGATIVE_COUNTS: (
        "A bound on {} rests on a count that turns negative: it comes from the truncated expansion, not from the data."
    ),
}


def rests_on_prior(marks: Iterable[str]) -> bool:
    """Whether a prior, the coefficient's own or another's, shapes a bound with these marks."""
    return any(mark.startswith((UNCONSTRAINED, CUT_BY_PRIOR, SET_BY_PRIOR_OF, ON_INEQUALITY)) for mark in marks)


@dataclass(frozen=True)
class Check:
    """One test of a fit. If it failed, `text` also says what to do."""

    name: str
    passed: bool
    text: str

    @classmethod
    def of(cls, name: str, passed: object, finding: str, remedy: str) -> "Check":
        """The `finding` has no full stop. The `remedy` is whole sentences, and is given only after a failure."""
        return cls(name, bool(passed), f"{finding}." if passed else f"{finding}. {remedy}")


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

    @property
    def doubts(self) -> list[str]:
        """A sentence for each check that failed."""
        return [f"It failed on {check.name}: {check.text}" for check in self.checks if not check.passed]

    def marked(self, mark: str) -> list[str]:
        """The coefficients with this mark."""
        return [name for name, marks in self.marks.items() if any(own.startswith(mark) for own in marks)]

    def with_checks(self, *checks: Check) -> "Verdict":
        return Verdict(self.checks + checks, self.marks)

    def with_mark(self, mark: str, names: Iterable[str]) -> "Verdict":
        """With `mark` added to each of the names that lacks it."""
        return self.with_marks({name: [mark] for name in names})

    def with_marks(self, marks: Mapping[str, Iterable[str]]) -> "Verdict":
        joined = {name: list(dict.fromkeys([*self.marks.get(name, []), *own])) for name, own in marks.items()}
        return Verdict(self.checks, self.marks | {name: own for name, own in joined.items() if own})

    def remarks(self, only: Iterable[str] = _REMARKS) -> list[str]:
        """A sentence for each kind of mark in use."""
        return [_REMARKS[mark].format(", ".join(self.marked(mark))) for mark in only if self.marked(mark)]

    def __str__(self) -> str:
        checks = [f"  {'ok  ' if check.passed else 'FAIL'} {check.name}: {check.text}" for check in self.checks]
        return "\n".join([f"Verdict: {self.headline}", *checks, *self.remarks()])
