"""Free, fixed and derived coefficients, and how they follow from the free ones."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from graphlib import CycleError, TopologicalSorter

import numpy as np

from bayesfit import limits
from bayesfit.arrays import Array
from bayesfit.config.schema import Coefficient
from bayesfit.errors import InputError, located, suggest
from bayesfit.model.expression import Expression
from bayesfit.model.graph.nodes import as_node, variable
from bayesfit.model.graph.walks import degrees, differentiate, evaluate, inputs
from bayesfit.model.inequalities import Inequalities
from bayesfit.model.prior import Prior

_USUAL_DIMENSION = 6
_FROM_AN_ERROR = Coefficient(mean=0.0, sigma=1.0, dimension=4, nuisance=True)


class Parameters:
    """The `[coefficients]` table, which is `given`, with the inequalities that the prior may `require`.

    The `free` parameters are those of interest, and then the `nuisances`: first those that are `declared` in the
    table, and last those that come `from_errors`, which have unit Gaussian priors.

    An expression of fixed coefficients alone counts as fixed. `helpers` have expressions too, but are not among
    the `derived`, and so not in `names`. `nodes` gives every coefficient as a graph of the free ones.
    """

    def __init__(
        self, coefficients: Mapping[str, Coefficient], require: Sequence[str] = (), from_errors: Sequence[str] = ()
    ) -> None:
        limits.at_most(len(coefficients) + len(from_errors), limits.COEFFICIENTS, "coefficients")
        limits.at_most(len(require), limits.INEQUALITIES, "inequalities")
        self.given, self.require, self.from_errors = dict(coefficients), tuple(require), tuple(from_errors)
        self.coefficients = self.given | dict.fromkeys(from_errors, _FROM_AN_ERROR)
        self.of_interest = tuple(name for name, c in coefficients.items() if c.free and not c.nuisance)
        self.declared = tuple(name for name, c in coefficients.items() if c.free and c.nuisance)
        self.nuisances = self.declared + self.from_errors
        self.free = self.of_interest + self.nuisances
        self.prior = Prior.of([self.coefficients[name] for name in self.free])
        self.fixed = {name: c.value for name, c in coefficients.items() if c.value is not None}
        self.nodes = {name: variable(name) for name in self.free}
        self.nodes |= {name: as_node(value) for name, value in self.fixed.items()}
        self.expressions: dict[str, Expression] = {}
        self._all_expressions = _ordered_expressions(coefficients)
        for name, expression in self._all_expressions.items():
            self.nodes[name] = as_node(expression(self.nodes))
            if expression.names <= self.fixed.keys():
                self.fixed[name] = self.nodes[name].numbers[0]
            else:
                self.expressions[name] = expression
            if not np.isfinite(self.nodes[name].numbers).all():
                raise InputError(f"coefficients.{name}: {expression.text!r} is not a finite number. Change it.")
        varying = [name for name in coefficients if name in self.expressions]
        self.derived = tuple(name for name in varying if not coefficients[name].helper)
        self.helpers = tuple(name for name in varying if coefficients[name].helper)
        powers = degrees([self.nodes[name] for name in varying])
        self.nonlinear = tuple(name for name, degree in zip(varying, powers, strict=True) if degree > 1)
        self.inequalities = Inequalities.of(require, self.nodes, self.free)

    def with_errors(self, from_errors: Sequence[str]) -> "Parameters":
        return self if tuple(from_errors) == self.from_errors else Parameters(self.given, self.require, from_errors)

    def varying(self, names: Collection[str]) -> "Parameters":
        """With all other coefficients of interest fixed as in the SM. The nuisance parameters stay free."""
        held = {name: self.as_in_sm(name) for name in self.of_interest if name not in names}
        return Parameters(self.given | held, self.require, self.from_errors)

    def as_in_sm(self, name: str) -> Coefficient:
        """The definition that fixes a coefficient at its value in the SM."""
        old = self.given[name]
        return Coefficient(value=self.sm[name], sm=old.sm, dimension=old.dimension)

    def is_measured(self, name: str) -> bool:
        """Whether its prior is a measurement, and no choice: that of a nuisance parameter, if it is Gaussian."""
        coefficient = self.coefficients[name]
        return bool(coefficient.nuisance and coefficient.sigma)

    @property
    def names(self) -> tuple[str, ...]:
        return self.free + self.derived

    @cached_property
    def sm(self) -> dict[str, float]:
        """Each coefficient's value in the SM.

        That is its `sm`, and by default zero. But a helper, or what follows from a coefficient with an `sm`, has
        its expression's value. In that, a fixed coefficient without an `sm` is a plain number.
        """
        stated = {name: _usual_value(self.given[name]) for name in self.declared}
        stated |= {name: c.sm for name, c in self.coefficients.items() if c.sm is not None}
        values = dict.fromkeys(self.free, 0.0) | self.fixed | stated
        for name, expression in self._all_expressions.items():
            if name not in stated:
                values[name] = float(expression(values))
                follows = self.coefficients[name].helper or not expression.names.isdisjoint(stated)
                if follows and np.isfinite(values[name]):
                    stated[name] = values[name]
        return dict.fromkeys(self.coefficients, 0.0) | stated

    @property
    def sm_point(self) -> Array:
        """The free parameters' SM values. They may lie outside the prior."""
        return np.array([self.sm[name] for name in self.free])

    def dimension(self, name: str) -> int:
        """Of an operator, listed or not. A multiple of coefficients of a higher dimension has theirs."""
        coefficient = self.coefficients.get(name)
        if coefficient is not None and coefficient.dimension is not None:
            return coefficient.dimension
        if name in self.expressions and name not in self.nonlinear:
            return max(_USUAL_DIMENSION, min(map(self.dimension, self.ancestors([name])), default=0))
        return _USUAL_DIMENSION

    def is_wilson(self, name: str) -> bool:
        """Whether it is a Wilson coefficient, with units of TeV^(4 - dimension) and so a reach."""
        return self.sm[name] == 0 and self.dimension(name) > 4

    def ancestors(self, names: Iterable[str]) -> set[str]:
        """The free parameters that these coefficients are, or follow from."""
        return inputs(self.nodes[name] for name in names if name in self.nodes)

    @cached_property
    def of_nuisances_alone(self) -> set[str]:
        """The declared nuisance parameters, and what is derived from nothing else."""
        declared = set(self.declared)
        return declared | {name for name in self.expressions if declared and self.ancestors([name]) <= declared}

    def needed_for(self, names: Iterable[str]) -> dict[str, Coefficient]:
        """The definitions of these coefficients, and of all that their expressions use."""
        needed = set(names)
        for name, expression in reversed(self._all_expressions.items()):
            needed |= expression.names if name in needed else set()
        return {name: coefficient for name, coefficient in self.given.items() if name in needed}

    def values(self, points: Array, names: Sequence[str] | None = None) -> Array:
        """Coefficients at `points`, by default the free and then the derived: (n, free) -> (n, names)."""
        names = tuple(self.names if names is None else names)
        if names == self.free:
            return points
        columns = np.empty((len(points), len(names)))
        for index, value in enumerate(evaluate([self.nodes[name] for name in names], self._named(points))):
            columns[:, index] = value
        return columns

    def gradients(self, points: Array, names: Sequence[str] | None = None, by: Sequence[str] | None = None) -> Array:
        """The derivatives of `values`, by default by all the free parameters: (n, free) -> (n, names, by)."""
        nodes, by = [self.nodes[name] for name in (self.names if names is None else names)], by or self.free
        directions = dict(zip(by, np.eye(len(by))[:, :, None], strict=True))
        gradients = np.empty((len(nodes), len(by), len(points)))
        for index, slopes in enumerate(differentiate(nodes, self._named(points), directions)):
            gradients[index] = slopes
        return gradients.transpose(2, 0, 1)

    def _named(self, points: Array) -> dict[str, Array]:
        return dict(zip(self.free, points.T, strict=True))


def _usual_value(nuisance: Coefficient) -> float:
    """For one that has no `sm`: its mean, or else zero if the prior has that, or else the middle of the prior."""
    low = -np.inf if nuisance.min is None else nuisance.min
    high = np.inf if nuisance.max is None else nuisance.max
    if nuisance.mean is not None:
        return min(max(nuisance.mean, low), high)
    return 0.0 if low <= 0 <= high else (low + high) / 2


def _ordered_expressions(coefficients: Mapping[str, Coefficient]) -> dict[str, Expression]:
    """Parsed, each after those that it uses."""
    if "pi" in coefficients:
        raise InputError("coefficients.pi: `pi` is the number. Choose another name.")
    expressions = {}
    for name, coefficient in coefficients.items():
        if coefficient.expression is not None:
            with located(f"coefficients.{name}"):
                expressions[name] = Expression(coefficient.expression)
                if unknown := min(expressions[name].names - coefficients.keys(), default=None):
                    raise InputError(f"{unknown!r} is not under [coefficients]. {suggest(unknown, coefficients)}")
    try:
        order = TopologicalSorter({name: sorted(e.names) for name, e in expressions.items()}).static_order()
        return {name: expressions[name] for name in order if name in expressions}
    except CycleError as error:
        circle = " -> ".join(error.args[1])
        raise InputError(f"coefficients: the expressions go in a circle, {circle}. Make one free.") from None
