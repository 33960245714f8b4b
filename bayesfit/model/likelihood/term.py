"""What every kind of term can say. A kind is one module of `terms`, and a dataset's `likelihood` names it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import cache, cached_property
from importlib import import_module
from pkgutil import iter_modules
from typing import Any, Self

import numpy as np

from bayesfit.arrays import Array, Arrays
from bayesfit.errors import InputError, suggest
from bayesfit.model.graph.nodes import Node, total, variables
from bayesfit.model.graph.walks import differentiate
from bayesfit.model.likelihood import terms
from bayesfit.model.likelihood.observation import Observation
from bayesfit.model.likelihood.whitening import Whitening


class Term(ABC):
    """A chi2 = -2 ln L of one observation, or of several that share systematics. It is 0 for perfect agreement.

    Its methods take predictions t of shape (n, points), and their derivatives by anything, of shape (n, points, k).
    A term keeps nothing but its observations, so to cut or to store those is to cut or to store the term.
    """

    # Whether systematic and theory errors shift the prediction, by nuisance parameters.
    errors_are_nuisances = False
    # Whether its values grow with the luminosity, and bring their own statistical errors.
    counts_events = False
    # Whether the precision that its arrays state grows with the luminosity.
    arrays_are_statistical = False
    # Whether its walls are the edges of a table, beyond which nothing is known.
    is_tabulated = False
    # Whether chi2 goes on beyond its walls, at a constant value.
    has_floor = False
    # If the residuals are one linear map of t - values, that map. Then least squares are exact.
    whitening: Whitening | None = None

    def __init__(self, observations: Sequence[Observation]) -> None:
        self.observations = tuple(observations)
        self.values = np.concatenate([observation.values for observation in observations])
        self.signs = np.ones(len(self.values))

    @classmethod
    def of(cls, observations: Sequence[Observation]) -> "Term":
        return cls(observations)

    @staticmethod
    def widened(arrays: Arrays, factor: float) -> Arrays:
        """An observation's arrays, with any errors that they stand for multiplied by `factor`."""
        return arrays

    @property
    @abstractmethod
    def description(self) -> str:
        """A few words for `check`."""

    @property
    @abstractmethod
    def errors(self) -> tuple[Array, Array]:
        """How far each point's 68% interval reaches below and above its value."""

    @abstractmethod
    def residuals(self, t: Array) -> Array:
        """One for each point, in units of sigma. chi2 is the sum of their squares, times `signs`."""

    @abstractmethod
    def slopes(self, t: Array, jacobian: Array) -> Array:
        """The residuals' derivatives."""

    @abstractmethod
    def information(self, t: Array, jacobian: Array) -> Array:
        """The Jacobian in units of the expected errors, A. The expected information is A^T signs A."""

    @abstractmethod
    def draw(self, t: Array, rng: np.random.Generator) -> Array:
        """Pseudo-data for one prediction or for several: (..., points)."""

    @property
    def degrees_of_freedom(self) -> int:
        return len(self.values)

    @property
    def is_pointwise(self) -> bool:
        """Whether each point's residual depends on its own prediction alone."""
        return self.whitening is not None and not self.whitening.blocks

    def chi2(self, t: Array) -> Array:
        """For numbers or nodes, so it uses the functions of `graph.nodes`. NaN means zero likelihood."""
        return total(self.residuals(t) ** 2, self.signs)

    def gradient(self, t: Array) -> Array:
        """Half the derivative of chi2 by t."""
        return gradient_of(self._node, t) / 2

    def moved_gradient(self, t: Array, noise: Array) -> Array:
        """As `gradient`, for the sum of the squares of the residuals less this noise."""
        moved = self.residuals(t) - noise
        if self.is_pointwise:
            return moved * self.slopes(t, np.ones((*t.shape, 1)))[..., 0]
        units = np.broadcast_to(np.eye(t.shape[1]), (*t.shape, t.shape[1]))
        return np.einsum("np,npq->nq", moved, self.slopes(t, units))

    def curvature(self, t: Array, jacobian: Array) -> Array:
        """A matrix B for which B^T B is close to half the Hessian of chi2, were t linear."""
        return self.slopes(t, jacobian)

    @property
    def walls(self) -> tuple[Array, Array]:
        """The lowest and the highest prediction of each point that the term allows."""
        return np.full(self.values.shape, -np.inf), np.full(self.values.shape, np.inf)

    @property
    def kinks(self) -> Array:
        """The points whose chi2 is 2 max(t, 0), on whose corner a minimum may lie."""
        return np.zeros(self.values.shape, dtype=bool)

    @property
    def is_cut_short(self) -> bool:
        """Whether it is a table that ends before its likelihood has fallen off."""
        return False

    def doubt(self, t: Array) -> Array:
        """About how far chi2 is from the one that it approximates: (n, points) -> (n,)."""
        return np.zeros(len(t))

    def can_draw(self, t: Array) -> Array:
        """Whether an experiment could have each prediction."""
        return np.isfinite(t)

    def with_values(self, values: Array) -> Self:
        """With other data for each row of the predictions: (n, points). They give chi2 and its derivatives."""
        changed = copy(self)
        changed.values = values
        return changed

    def simulated(self, t: Array, rng: np.random.Generator) -> list[Observation]:
        values = np.split(self.draw(t, rng), np.cumsum([len(each.values) for each in self.observations])[:-1])
        return [replace(each, values=own) for each, own in zip(self.observations, values, strict=True)]

    def describe(self, point: int) -> str:
        owners = [(each.name, label) for each in self.observations for label in each.labels]
        return f"bin {owners[point][1]} of dataset {owners[point][0]!r}"

    @cached_property
    def _node(self) -> Node:
        return self.chi2(variables(len(self.values)))[0]


def gradient_of(node: Node, t: Array) -> Array:
    """Of a graph whose inputs are `variables`, at each row of t."""
    names = [str(index) for index in range(t.shape[1])]
    directions = dict(zip(names, np.eye(len(names))[:, :, None], strict=True))
    [slopes] = differentiate([node], dict(zip(names, t.T, strict=True)), directions)
    return np.broadcast_to(slopes, t.T.shape).T


class LinearTerm(Term):
    """A term whose residuals are its `whitening` of t - values."""

    whitening: Whitening

    def residuals(self, t: Array) -> Array:
        return self.whitening(t - self.values)

    def slopes(self, t: Array, jacobian: Array) -> Array:
        return self.whitening(jacobian)

    def information(self, t: Array, jacobian: Array) -> Array:
        return self.whitening(jacobian)

    def gradient(self, t: Array) -> Any:
        return self.whitening.transposed(self.signs * self.residuals(t))

    def draw(self, t: Array, rng: np.random.Generator) -> Array:
        return t + self.whitening.noise(t.shape, rng)


@cache
def kind(name: str) -> type[Term]:
    known = [module.name for module in iter_modules(terms.__path__)]
    if name not in known:
        raise InputError(f"there is no likelihood {name!r}. {suggest(name, known)}")
    return import_module(f"{terms.__name__}.{name}").TERM
