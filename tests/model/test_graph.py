import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayesfit import InputError
from bayesfit.compiled.tape import lowered
from bayesfit.model.expression import Expression
from bayesfit.model.from_arrays import array_parameters
from bayesfit.model.graph.nodes import Op, as_node, variable
from bayesfit.model.graph.walks import degrees, differentiate, evaluate, inputs
from bayesfit.model.variables import Variables

NAMES = ["a", "b", "c"]
# Each keeps its arguments inside its domain, so that most expressions have a value.
FORMS = [
    "({0} + {1})",
    "({0} - 1.5 * {1})",
    "({0} * {1})",
    "({0} / (2 + {1}**2))",
    "-{0}**3",
    "(1 + {0}**2)**-2",
    "(2 + sin({0}))**tanh({1})",
    "sqrt(1 + {0}**2)",
    "exp(cos({0}))",
    "log(1 + abs({0}))",
    "log10(cosh(tanh({0})))",
    "tan(arctan({0}) / 2)",
    "arcsin(tanh({0}) / 2) + arccos(sin({1}) / 2)",
    "arcsinh({0}) * sinh(sin({1}))",
    "arccosh(2 + {0}**2) + arctanh(cos({1}) / 2)",
    "arctan2({0}, 3 + sin({1}))",
    "maximum({0}, {1} + 0.123) + minimum({0}, 0.321)",
]
seeds = st.integers(0, 2**32)


def random_text(rng, depth=3):
    if depth == 0 or rng.random() < 0.1:
        return rng.choice([*NAMES, *NAMES, "0.7", "pi"])
    return rng.choice(FORMS).format(f"({random_text(rng, depth - 1)})", f"({random_text(rng, depth - 1)})")


def by_numpy(text, point):
    return eval(text, dict(vars(np)), dict(zip(NAMES, point, strict=True)))


def differences(function, point, step=1e-5):
    return np.array([(function(point + shift) - function(point - shift)) / (2 * step) for shift in step * np.eye(3)])


@settings(max_examples=60)
@given(seeds)
def test_values_and_derivatives_equal_numpy(seed):
    rng = np.random.default_rng(seed)
    text, point = random_text(rng), rng.uniform(-1, 1, 3)
    node, at = Expression(text).node, dict(zip(NAMES, point, strict=True))
    assert evaluate([node], at)[0] == pytest.approx(by_numpy(text, point), rel=1e-10, abs=1e-12)
    [slopes] = differentiate([node], at, dict(zip(NAMES, np.eye(3), strict=True)))
    expected = differences(lambda x: by_numpy(text, x), point)
    assert slopes + np.zeros(3) == pytest.approx(expected, rel=1e-4, abs=1e-6)


@given(seeds)
def test_a_derivative_is_a_graph_with_derivatives_of_its_own(seed):
    rng = np.random.default_rng(seed)
    node, point = Expression(random_text(rng, 2)).node, rng.uniform(-1, 1, 3)
    first = as_node(differentiate([node], {name: variable(name) for name in NAMES}, {"a": 1.0})[0])

    def slope(x):
        return differentiate([node], dict(zip(NAMES, x, strict=True)), {"a": 1.0})[0]

    at = dict(zip(NAMES, point, strict=True))
    assert evaluate([first], at)[0] == pytest.approx(slope(point))
    [second] = differentiate([first], at, dict(zip(NAMES, np.eye(3), strict=True)))
    assert second + np.zeros(3) == pytest.approx(differences(slope, point), rel=1e-4, abs=1e-6)


@given(seeds)
def test_the_fewest_variables_give_every_coefficient(seed):
    rng = np.random.default_rng(seed)
    texts = {f"d{k}": random_text(rng, 2) for k in range(4)} | {"sum": "d0 - 2 * d1 * d2 + a", "ratio": "a*b/(3*b)"}
    parameters = array_parameters(dict.fromkeys(NAMES, (-1, 1)) | {n: {"expression": str(t)} for n, t in texts.items()})
    variables, points = Variables.of(parameters), rng.uniform(-1, 1, (5, 3))
    v = np.column_stack([np.ones(5), parameters.values(points, variables.names)])
    assert v @ variables.matrix(tuple(texts)).T == pytest.approx(parameters.values(points, texts), rel=1e-8, abs=1e-9)


@pytest.mark.parametrize(
    ("text", "degree", "names"),
    [
        ("2 * pi + sqrt(4)", 0, ""),
        ("(a - b) / 3 + a**1", 1, "ab"),
        ("a * (b + 1)**2 + 0 * c", 3, "ab"),
        ("a / b", np.inf, "ab"),
        ("(a**2)**0.5", np.inf, "a"),
    ],
)
def test_a_graph_knows_its_degree_and_its_inputs(text, degree, names):
    node = Expression(text).node
    assert (degrees([node]), inputs([node])) == ([degree], set(names))


def test_a_reserved_word_is_a_name():
    expression = Expression("2*lambda - in")
    assert (expression.names, expression({"lambda": 4, "in": 1})) == ({"lambda", "in"}, 7)


@pytest.mark.parametrize("text", ["sqrt(1, 2)", "arctan2(1)", "sqr(2)", "sqrt(x=1)", "sqrt(*a)"])
def test_a_wrong_call_is_refused(text):
    with pytest.raises(InputError):
        Expression(text)


def test_a_tape_computes_equal_parts_once_and_small_powers_as_products():
    tape = lowered([Expression(text).node for text in ("exp(a * b)**4", "1 + 2 * (3 * exp(a * b) - a)")], NAMES)
    assert sorted(tape.operation) == [Op.SUM, Op.MULTIPLY, Op.MULTIPLY, Op.MULTIPLY, Op.EXP]
    assert tape.size < 1 + len(NAMES) + len(tape.operation)
