"""`Problem` as users see it: the model's, with the ways to make one from a config or from arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, Self

from numpy.typing import ArrayLike

from bayesfit.arrays import Array
from bayesfit.config.load import Overrides
from bayesfit.errors import InputError, suggest
from bayesfit.model import problem as model
from bayesfit.model.expansion import truncated
from bayesfit.model.from_arrays import array_dataset, array_parameters
from bayesfit.model.inequalities import names_in


class Problem(model.Problem):
    """A prior, predictions, and the terms of a likelihood."""

    @classmethod
    def from_config(cls, path: str | Path, overrides: Overrides = ()) -> Self:
        """Read a config and its data. Overrides are `KEY=VALUE`, as after `--set`, or a dict of keys and values."""
        from bayesfit.building.inputs import read_problem  # the readers are slow to import

        return cls.of(read_problem(Path(path), overrides))

    @classmethod
    def from_arrays(
        cls,
        data: ArrayLike,
        terms: Mapping[str, ArrayLike],
        coefficients: Mapping[str, Any],
        *,
        errors: ArrayLike | None = None,
        covariance: ArrayLike | None = None,
        name: str = "data",
        require: Sequence[str] = (),
    ) -> Self:
        """One dataset with `errors` or a `covariance`. The keys of `terms` are `SM`, `a` and `a*b`.

        Each coefficient is `(min, max)`, or a dict with the keys that a config takes. `require` is `prior.require`.
        """
        dataset, parameters = array_dataset(data, terms, errors, covariance), array_parameters(coefficients, require)
        operators = dataset.prediction.names
        known = set(operators).union(
            *(expression.names for expression in parameters.expressions.values()), *map(names_in, parameters.require)
        )
        if idle := [free for free in parameters.free if free not in known]:
            raise InputError(
                f"coefficients.{idle[0]} is free, but is in no table and no expression. {suggest(idle[0], operators)}"
            )
        return cls.from_datasets([replace(truncated(dataset, parameters, True, False), name=name)], parameters)

    def gradient(self, points: ArrayLike) -> Array:
        """The derivatives of `chi2`: (n, free) -> (n, free). They are NaN where chi2 is infinite."""
        from bayesfit.compiled.gradient import chi2_and_gradient  # the compiler is slow to import

        return chi2_and_gradient(self.without_inequalities, self._points(points))[1]

    @classmethod
    def of(cls, problem: model.Problem) -> Self:
        """The same problem, with all that it has computed."""
        public = cls(*(getattr(problem, field.name) for field in fields(problem)))
        vars(public).update(vars(problem))
        return public
