"""`Posterior`: a result, with the analyses as its methods."""

from pathlib import Path

import numpy as np

from bayesfit.analysis import bounds
from bayesfit.arrays import Array
from bayesfit.errors import InputError, suggest
from bayesfit.execution.output import claimed
from bayesfit.result.hdf5 import write_result
from bayesfit.result.result import Result


class Posterior(Result):
    """What `bayesfit.run` and `bayesfit.load` return."""

    @classmethod
    def of(cls, result: Result) -> "Posterior":
        return cls(**vars(result))

    def __getitem__(self, name: str) -> Array:
        """The samples of a free, derived or fixed coefficient."""
        parameters = self.problem.parameters
        if name not in parameters.coefficients:
            raise InputError(f"there is no coefficient {name!r}. {suggest(name, parameters.coefficients)}")
        if self.samples is None:
            raise InputError(f"this {self.method} fit has no joint distribution, and so no samples.")
        if name in parameters.fixed:
            return np.full(len(self.samples), parameters.fixed[name])
        return self.samples[:, self.names.index(name)]

    def bounds(self, level: float = 0.95) -> dict[str, tuple[float, float]]:
        """Each coefficient's central interval. `verdict.marks` says which of them the prior sets."""
        return bounds.bounds(self, level)

    def save(self, path: str | Path, overwrite: bool = False) -> None:
        with claimed(Path(path), overwrite):
            write_result(self, Path(path))
