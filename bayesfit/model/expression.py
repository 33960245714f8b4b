"""Arithmetic on named values, with derivatives. The text is parsed, and never executed."""

import ast
from collections.abc import Callable, Container, Mapping
from typing import Any

import numpy as np

from bayesfit import limits
from bayesfit.errors import InputError, suggest

# Each function with its derivative.
_FUNCTIONS: dict[str, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
    "sqrt": (np.sqrt, lambda x: 0.5 / np.sqrt(x)),
    "exp": (np.exp, np.exp),
    "log": (np.log, lambda x: 1 / x),
    "sin": (np.sin, np.cos),
    "cos": (np.cos, lambda x: -np.sin(x)),
    "tan": (np.tan, lambda x: 1 / np.cos(x) ** 2),
    "arcsin": (np.arcsin, lambda x: 1 / np.sqrt(1 - x**2)),
    "arccos": (np.arccos, lambda x: -1 / np.sqrt(1 - x**2)),
    "arctan": (np.arctan, lambda x: 1 / (1 + x**2)),
    "abs": (np.abs, np.sign),
}
# Each operator with its derivatives by the left and the right operand.
_OPERATORS: dict[type, tuple[Callable[[Any, Any], Any], ...]] = {
    ast.Add: (np.add, lambda a, b: 1.0, lambda a, b: 1.0),
    ast.Sub: (np.subtract, lambda a, b: 1.0, lambda a, b: -1.0),
    ast.Mult: (np.multiply, lambda a, b: b, lambda a, b: a),
    ast.Div: (np.divide, lambda a, b: 1 / b, lambda a, b: -a / b**2),
    ast.Pow: (np.power, lambda a, b: b * a ** (b - 1), lambda a, b: a**b * np.log(a)),
}
_RULES: dict[Any, Any] = {**_FUNCTIONS, **_OPERATORS, ast.USub: (np.negative, lambda x: -1.0)}


class Expression:
    """Numbers, names, `+ - * / **`, `pi` and a few functions, evaluated on arrays."""

    def __init__(self, text: str) -> None:
        limits.at_most(len(text), limits.EXPRESSION_CHARACTERS, "characters in an expression")
        self.text = text
        self.names: set[str] = set()
        # In postfix order: a number or a name with 0, or a key of `_RULES` with its number of operands.
        self._steps: list[tuple[Any, int]] = []
        try:
            self._tree = ast.parse(" ".join(text.split()), mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise InputError(f"{text[:80]!r} is not an expression. Write it like -0.5 * g**2 / m**2.") from None
        self._compile(self._tree, 0)

    def __call__(self, values: Mapping[str, Any]) -> Any:
        return self.with_gradient(values, {})[0]

    def with_gradient(self, values: Mapping[str, Any], gradients: Mapping[str, Any]) -> tuple[Any, Any]:
        """The value, and by the chain rule the gradient: `None` if no name in `gradients` enters."""

        stack: list[Any] = []
        slopes: list[Any] = []
        with np.errstate(all="ignore"):
            for step, count in self._steps:
                if not count:
                    named = isinstance(step, str)
                    stack.append(np.asarray(values[step], float) if named else step)
                    slopes.append(gradients.get(step) if named else None)
                    continue
                rules, inputs = _RULES[step], stack[-count:]
                chain = zip(rules[1:], slopes[-count:], strict=True) if gradients else ()
                terms = [rule(*inputs) * slope for rule, slope in chain if slope is not None]
                stack[-count:], slopes[-count:] = [rules[0](*inputs)], [sum(terms) if terms else None]
        return stack[0], slopes[0]

    def is_linear(self, constants: Container[str]) -> bool:
        """Whether it is a constant plus multiples of its names."""

        def degree(node: ast.expr) -> int:
            match node:
                case ast.Name(name):
                    return int(name in self.names and name not in constants)
                case ast.UnaryOp(_, operand):
                    return degree(operand)
                case ast.Call(_, [operand]):
                    return 2 * bool(degree(operand))
                case ast.BinOp(left, ast.Add() | ast.Sub(), right):
                    return max(degree(left), degree(right))
                case ast.BinOp(left, ast.Mult(), right):
                    return degree(left) + degree(right)
                case ast.BinOp(left, ast.Div(), right) | ast.BinOp(left, ast.Pow(), ast.Constant(1) as right):
                    return degree(left) + 2 * bool(degree(right))
                case ast.BinOp(left, _, right):
                    return 2 * bool(degree(left) + degree(right))
            return 0

        return degree(self._tree) <= 1

    def _compile(self, node: ast.expr, depth: int) -> None:
        limits.at_most(depth, limits.EXPRESSION_NESTING, "nested operations in an expression")
        step: Any
        operands = []
        match node:
            case ast.Constant(int() | float() as number) if not isinstance(number, bool) and number < 1e300:
                step = np.float64(number)
            case ast.Name("pi"):
                step = np.float64(np.pi)
            case ast.Name(step):
                self.names.add(step)
            case ast.UnaryOp(ast.UAdd(), operand):
                return self._compile(operand, depth + 1)
            case ast.UnaryOp(ast.USub(), operand):
                step, operands = ast.USub, [operand]
            case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
                step, operands = type(operator), [left, right]
            case ast.Call(ast.Name(step), [operand], []):
                if step not in _FUNCTIONS:
                    raise InputError(f"there is no function {step!r}. {suggest(step, _FUNCTIONS)}")
                operands = [operand]
            case _:
                raise InputError(
                    f"{self.text[:80]!r} may hold only numbers, names, + - * /, ** for powers, "
                    f"and the functions {', '.join(_FUNCTIONS)}."
                )
        for operand in operands:
            self._compile(operand, depth + 1)
        self._steps.append((step, len(operands)))
