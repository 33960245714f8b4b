"""The kinds of prediction. Each takes the free coefficients to the tables' operators, and those to a dataset's bins."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import combinations_with_replacement

import numpy as np


@dataclass
class Table:
    """A column for each term, keyed by its operators."""

    columns: dict

    def __call__(self, operators):
        total = 0.0
        for key, column in self.columns.items():
            product = np.ones(())
            for name in key:
                product = product * operators[name]
            total = total + product[..., None] * column
        return total

    @property
    def headed(self):
        return {"*".join(key) or "SM": column for key, column in self.columns.items()}


@dataclass
class Prediction:
    """The table `top`, or `top` over `bottom`. With a last bin `rest`, it is a spectrum that adds up to `total`."""

    top: Table
    bottom: Table | None = None
    rest: Table | None = None
    total: float = 1.0

    def __call__(self, operators):
        return self.top(operators) / (1 if self.bottom is None else self.bottom(operators))


@dataclass
class Model:
    """`expressions` has the text and the function of each operator that is not free itself."""

    free: list
    operators: list
    predict: Callable
    expressions: dict = field(default_factory=dict)
    is_linear: bool = False

    def at(self, values):
        """The operators, at these values of the free coefficients."""
        return values | {name: function(**values) for name, (_, function) in self.expressions.items()}


def _linear(rng, operators, sm, errors):
    return Table({(): sm} | {(name,): errors * rng.normal(0, 1.2, len(sm)) for name in operators})


def _quadratic(rng, operators, sm, errors):
    """The squares are positive, as a squared amplitude's are, but the sum need not be."""
    table, amplitudes = _linear(rng, operators, sm, errors), rng.normal(0, 0.6, (len(operators), len(sm)))
    for i, j in combinations_with_replacement(range(len(operators)), 2):
        table.columns[operators[i], operators[j]] = errors * amplitudes[i] * amplitudes[j] * (1 if i == j else 1.4)
    return table


def plain(make_table):
    return lambda *arguments: Prediction(make_table(*arguments))


def linear(rng, free):
    return Model(free, free, plain(_linear), is_linear=True)


def quadratic(rng, free):
    return Model(free, free, plain(_quadratic))


def ratio(rng, free):
    def predict(rng, operators, sm, errors):
        bottom = _linear(rng, operators, np.ones(len(sm)), 0.1)
        return Prediction(_linear(rng, operators, sm, errors), bottom)

    return Model(free, free, predict)


def normalised(rng, free):
    def predict(rng, operators, sm, errors):
        total = 10 ** np.ceil(np.log10(3 * sm.sum()))  # the manual asks for a power of ten
        top = _quadratic(rng, operators, sm, errors)
        rest = _quadratic(rng, operators, np.array([total - sm.sum()]), np.array([0.1 * total]))
        bottom = {key: np.full(len(sm), (own.sum() + rest.columns[key][0]) / total) for key, own in top.columns.items()}
        return Prediction(top, Table(bottom), rest, total)

    return Model(free, free, predict)


def product(rng, free):
    """As in a UV model, an operator is a product of couplings."""
    first, last = free[0], free[-1]
    expression = f"{first} * {last}", lambda **values: values[first] * values[last]
    return Model(free, [*free, "u"], plain(_linear), {"u": expression})


def root(rng, free):
    """An operator with a domain, whose end is a wall."""
    start = round(rng.uniform(0.2, 2), 2)
    expression = f"sqrt({start} + {' + '.join(free)}) - sqrt({start})"
    function = lambda **values: np.sqrt(start + sum(values.values())) - np.sqrt(start)  # noqa: E731
    return Model(free, [*free, "u"], plain(_linear), {"u": (expression, function)})


def with_mass(model, rng):
    """The same model, with its first coefficient falling off with a mass m."""
    first, strength = model.free[0], float(rng.choice([-1, 1]) * 10 ** rng.uniform(-1, 3))

    def of_mass(function):
        return lambda m, **others: function(**{first: strength / m**2}, **others)

    expressions = {first: (f"{strength!r} / m**2", lambda m, **_: strength / m**2)}
    expressions |= {name: (text, of_mass(function)) for name, (text, function) in model.expressions.items()}
    return Model(["m", *model.free[1:]], model.operators, model.predict, expressions)


PREDICTIONS = {kind.__name__: kind for kind in (linear, quadratic, ratio, product, root, normalised)}
