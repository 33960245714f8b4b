"""Arithmetic written as text. It is parsed into a graph, and never executed."""

import ast
import keyword
import operator
import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from bayesfit import limits
from bayesfit.errors import InputError, suggest
from bayesfit.model.graph.nodes import Node, Op, apply, as_node, log, positive, variable
from bayesfit.model.graph.walks import evaluate
from bayesfit.spelling import plain

_OPERATORS: dict[type, Callable[..., Node]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.UAdd: lambda x: x,
    ast.USub: operator.neg,
}
_PLAIN = [
    "sqrt",
    "exp",
    "log",
    "abs",
    "sin",
    "cos",
    "tan",
    "arcsin",
    "arccos",
    "arctan",
    "sinh",
    "cosh",
    "tanh",
    "arcsinh",
    "arccosh",
    "arctanh",
]
# By name and number of arguments.
_FUNCTIONS: dict[tuple[str, int], Callable[..., Node]] = {
    **{(name, 1): partial(apply, Op[name.upper()]) for name in _PLAIN},
    **{(name, 2): partial(apply, Op[name.upper()]) for name in ("power", "maximum", "minimum", "arctan2")},
    ("log10", 1): lambda x: log(x) / np.log(10),
    ("log2", 1): lambda x: log(x) / np.log(2),
    ("square", 1): lambda x: x * x,
    ("sign", 1): lambda x: positive(x) - positive(-x),
    ("hypot", 2): lambda x, y: apply(Op.SQRT, x * x + y * y),
}
# Python's reserved words, such as `lambda`, are parsed with this after them.
_ESCAPE = "_reserved_"
_RESERVED = re.compile(rf"\b({'|'.join(keyword.kwlist)})\b")


class Expression:
    """Numbers, names, `+ - * / **`, `pi` and NumPy's elementary functions."""

    def __init__(self, text: str) -> None:
        limits.at_most(len(text), limits.EXPRESSION_CHARACTERS, "characters in an expression")
        self.text = text
        self.names: set[str] = set()
        try:
            tree = ast.parse(_RESERVED.sub(rf"\1{_ESCAPE}", " ".join(plain(text).split())), mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise InputError(f"{text[:80]!r} is not an expression. Write it like -0.5 * g**2 / m**2.") from None
        self.node = self._graph(tree, 0)

    def __call__(self, values: Mapping[str, Any]) -> Any:
        """For numbers, arrays or nodes."""
        return evaluate([self.node], values)[0]

    def _graph(self, tree: ast.expr, depth: int) -> Node:
        limits.at_most(depth, limits.EXPRESSION_NESTING, "nested operations in an expression")
        match tree:
            case ast.Constant(int() | float() as number) if not isinstance(number, bool) and number < 1e300:
                return as_node(number)
            case ast.Name("pi"):
                return as_node(np.pi)
            case ast.Name(name):
                self.names.add(name.removesuffix(_ESCAPE))
                return variable(name.removesuffix(_ESCAPE))
            case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
                return _OPERATORS[type(sign)](self._graph(operand, depth + 1))
            case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
                return _OPERATORS[type(sign)](self._graph(left, depth + 1), self._graph(right, depth + 1))
            case ast.Call(ast.Name(name), arguments, []):
                return _function(name, len(arguments))(*[self._graph(each, depth + 1) for each in arguments])
        raise InputError(
            f"{self.text[:80]!r} may hold only numbers, names, + - * /, ** for powers, "
            f"and the functions {', '.join(name for name, _ in _FUNCTIONS)}."
        )


def _function(name: str, count: int) -> Callable[..., Node]:
    counts = dict(_FUNCTIONS.keys())
    if name not in counts:
        raise InputError(f"there is no function {name!r}. {suggest(name, counts)}")
    if count != counts[name]:
        raise InputError(f"{name} is given {count} arguments, but takes {counts[name]}.")
    return _FUNCTIONS[name, count]
