"""The outcome of any fit method."""

from dataclasses import dataclass, field

from bayesfit.arrays import Array, Arrays
from bayesfit.model.problem import Problem
from bayesfit.result.verdict import Verdict


@dataclass(eq=False, repr=False)
class Result:
    """`samples` has a column for each of `names`, or is `None` where there is no joint distribution.

    `arrays` holds what is particular to the method, by HDF5 path: `nested/points`, for example.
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

    @property
    def names(self) -> list[str]:
        """The free parameters in config order, then the derived ones."""
        return list(self.problem.parameters.names)

    def group(self, name: str) -> Arrays:
        """The arrays under one HDF5 group, by their paths within it."""
        prefix = f"{name}/"
        return {path.removeprefix(prefix): array for path, array in self.arrays.items() if path.startswith(prefix)}
