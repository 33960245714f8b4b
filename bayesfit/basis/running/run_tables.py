"""Fold the running into theory tables, which then are polynomials in the coefficients at the starting scale."""

from collections.abc import Sequence, Set

import numpy as np
from scipy import sparse

from bayesfit.arrays import Array
from bayesfit.basis.definitions import HIGHEST, LOWEST, Basis, entries, factors, terms
from bayesfit.basis.running.evolution import evolve
from bayesfit.basis.running.substitution import Substitution
from bayesfit.config.running_settings import Running
from bayesfit.errors import InputError
from bayesfit.model.dataset import Dataset, file_scales_of
from bayesfit.model.polynomial import Polynomial
from bayesfit.model.variables import Variables

_CANCELLED = 1e-13  # what is left of an exact cancellation must not look like a constraint


class RunningRows:
    """The rows of these datasets' predictions, one below the other, ready to be run from any scale.

    Operators that the running generates count, listed or not. The `nuisances` that the basis lacks are not run.
    """

    def __init__(self, datasets: Sequence[Dataset], basis: Basis, settings: Running, nuisances: Set[str]) -> None:
        self.basis, self.settings, self.nuisances = basis, settings, nuisances
        ends = np.concatenate([_ends(dataset, settings) for dataset in datasets])
        self.scales, which = np.unique(ends, return_inverse=True)
        rows = Polynomial.stack([dataset.prediction for dataset in datasets])
        self.operators, self.used = rows.names, set(rows.used)
        self.substitution = Substitution(rows, which, len(self.scales))
        # An operator is a sum of factors times Warsaw coefficients, and zero if the basis does not define it.
        definitions = {name: basis.from_warsaw.get(name, {}) for name in self.operators}
        self.wanted = terms(definitions, self.operators)
        operator, term, factor = entries(definitions, self.operators, self.wanted, self.scales)
        scale = np.arange(len(self.scales))[:, None]
        places = (scale * len(self.operators) + operator).ravel(), (scale * len(self.wanted) + term).ravel()
        shape = len(self.scales) * len(self.operators), len(self.scales) * len(self.wanted)
        self.from_warsaw = sparse.csr_array((factor.ravel(), places), shape=shape)

    def at(self, start: float, variables: Variables) -> Polynomial:
        """The rows in terms of the variables, which give the coefficients at `start`, in GeV."""
        _check_scales(np.array([start]), "model.running.from_scale")
        unrun = self._unrun(variables)
        maps = np.zeros((len(self.scales), 1 + len(self.operators), 1 + len(variables.names)))
        maps[:, 0, 0] = 1
        maps[:, 1:] = self._operators(start, variables)
        for name in unrun:
            maps[:, 1 + self.operators.index(name)] += variables.rows[name]
        return self.substitution(variables.names, maps)

    def _operators(self, start: float, variables: Variables) -> Array:
        """At each scale, the operators in terms of (1, *variables): (scales, operators, 1 + variables)."""
        given = tuple(name for name in variables.rows if name in self.basis.to_warsaw)
        turned_on = terms(self.basis.to_warsaw, given)
        [into] = factors(self.basis.to_warsaw, given, turned_on, np.array([start]))
        # The equations are solved once for each variable, however many coefficients follow from it.
        values = into.T @ variables.matrix(given)
        width = values.shape[1]
        evolved = evolve(turned_on, values, self.wanted, start, self.scales, self.settings)
        operators = self.from_warsaw @ evolved.reshape(-1, width)
        operators[np.abs(operators) <= _CANCELLED * np.abs(values).max(axis=0, initial=0)] = 0
        return operators.reshape(len(self.scales), len(self.operators), width)

    def _unrun(self, variables: Variables) -> list[str]:
        """The coefficients that enter the tables as they are."""
        outside = [name for name in variables.rows if name in self.used and name not in self.basis.to_warsaw]
        nuisances = [name for name in outside if name in self.nuisances]
        outside = [name for name in outside if variables.rows[name].any() and name not in nuisances]
        if outside and self.settings.outside_basis == "refuse":
            raise InputError(
                f"the tables have {', '.join(outside)}, which the running's basis does not define. Under "
                '[model.running], set outside_basis = "unrun" to keep such coefficients without running them, or '
                '"drop" to take them out of the tables.'
            )
        return nuisances + outside if self.settings.outside_basis == "unrun" else nuisances


def _ends(dataset: Dataset, settings: Running) -> Array:
    if dataset.expressions:
        raise InputError(
            f"dataset {dataset.name!r} has the key {dataset.expressions[0]!r}, and only operators can be run. "
            "Remove the dataset, or [model.running]."
        )
    ends = file_scales_of([dataset])
    if np.isnan(ends).any():
        raise InputError(
            f"dataset {dataset.name!r} expands a formula of tables at different scales, which cannot then be run "
            "to each one's own. Set `expand = false` for it."
        )
    own, others = f"a scale of dataset {dataset.name!r}", ends == 0
    _check_scales(ends[~others] * settings.scale_factor, own)
    if not others.any():
        return ends * settings.scale_factor
    if settings.to_scale != "dynamic" and not dataset.own_scales:
        ends[others], what = settings.to_scale, "model.running.to_scale"
    elif dataset.scales is None:
        raise InputError(
            f'dataset {dataset.name!r} has no scales, which to_scale = "dynamic" needs. '
            "Add `scales` to its theory table, or give to_scale in GeV."
        )
    else:
        ends[others], what = dataset.scales[others], own
    _check_scales(ends * settings.scale_factor, what)
    return ends * settings.scale_factor


def _check_scales(scales: Array, what: str) -> None:
    beyond = scales[~((scales >= LOWEST) & (scales <= HIGHEST))]
    if len(beyond):
        raise InputError(f"{what} is {beyond[0]:g}, but running needs {LOWEST:g} to {HIGHEST:g} GeV. Give it in GeV.")
