"""The outcome of any fit method."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from bayesfit.arrays import Array, Arrays
from bayesfit.config.methods import Method, method_named
from bayesfit.model.problem import Problem
from bayesfit.result.curves import Curves, PairCurves
from bayesfit.result.distribution import Distribution
from bayesfit.result.gaussian import TruncatedGaussian, WholeGaussian
from bayesfit.result.mass_profile import MassProfile
from bayesfit.result.samples import Samples
from bayesfit.result.verdict import FLAT, LIMITS_IGNORED, Verdict

_WITHOUT_SAMPLES: dict[str, Callable[[Problem, str, Arrays], Distribution]] = {
    "curves": Curves,
    "pair curves": PairCurves,
    "mass profile": MassProfile,
}


@dataclass(eq=False, repr=False)
class Result:
    """`samples` has a column for each of `names`, or is `None` where there is no joint distribution.

    `arrays` holds what is particular to the method, by HDF5 path: `nested/points`, for example.
    `form` names the kind of its `distribution`.
    """

    problem: Problem
    method: str
    seed: int
    verdict: Verdict
    samples: Array | None = None
    log_evidence: float | None = None
    log_evidence_error: float | None = None
    arrays: Arrays = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    form: str = "samples"

    @property
    def names(self) -> list[str]:
        """The free parameters in config order, then the derived ones."""
        return list(self.problem.parameters.names)

    @property
    def kind(self) -> Method:
        """What the registry says of the method."""
        return method_named(self.method)

    @cached_property
    def distribution(self) -> Distribution:
        """What analyses ask for marginals, moments and contours."""
        problem, method, own = self.problem, self.method, self.group(self.method)
        if self.form in _WITHOUT_SAMPLES:
            return _WITHOUT_SAMPLES[self.form](problem, method, own)
        if self.form == "gaussian":
            return WholeGaussian(problem, method, own, self.samples, self.seed)
        assert self.samples is not None
        if self.form == "truncated gaussian":
            return TruncatedGaussian(problem, method, own, self.samples)
        # A posterior fills a flat direction up to the priors' limits, but best fits just stay where they started.
        unbounded = [] if self.kind.is_posterior else self.verdict.marked(FLAT)
        return Samples(problem, method, own, self.samples, unbounded)

    @property
    def caveats(self) -> list[str]:
        """Sentences that every table, figure and export of this result must carry."""
        found = []
        if not self.verdict.trusted:
            found.append(self.verdict.headline)
        if self.problem.settings.ignore_limits:
            found.append(LIMITS_IGNORED)
        return found

    def group(self, name: str) -> Arrays:
        """The arrays under one HDF5 group, by their paths within it."""
        prefix = f"{name}/"
        return {path.removeprefix(prefix): array for path, array in self.arrays.items() if path.startswith(prefix)}


Fits = Mapping[str, Result]


def named_caveats(fits: Fits) -> list[str]:
    """Each caveat once, after the names of the fits that have it. One fit needs no name."""
    if len(fits) == 1:
        return next(iter(fits.values())).caveats
    whose: dict[str, list[str]] = {}
    for name, result in fits.items():
        for caveat in result.caveats:
            whose.setdefault(caveat, []).append(name)
    return [f"{', '.join(names)}: {caveat}" for caveat, names in whose.items()]


def problem_of(source: Result | Problem) -> Problem:
    """For what takes a fit, or only its problem."""
    return source if isinstance(source, Problem) else source.problem
