"""What a graph can say: its order, its inputs, its degree, its domain, its value and its derivatives."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from bayesfit.model.graph.nodes import Node, Op, apply, as_node, log, positive, sqrt, weighted_sum

# Each operation's derivative by each of its operands. A wall, a cell and a look-up are flat, and have none.
_DERIVATIVES: dict[Op, tuple[Callable[..., Any], ...]] = {
    Op.MULTIPLY: (lambda a, b: b, lambda a, b: a),
    Op.DIVIDE: (lambda a, b: 1 / b, lambda a, b: -a / b**2),
    Op.POWER: (lambda a, b: b * a ** (b - 1), lambda a, b: a**b * log(a)),
    Op.MAXIMUM: (lambda a, b: 1 - positive(b - a), lambda a, b: positive(b - a)),
    Op.MINIMUM: (lambda a, b: 1 - positive(a - b), lambda a, b: positive(a - b)),
    Op.ARCTAN2: (lambda a, b: b / (a**2 + b**2), lambda a, b: -a / (a**2 + b**2)),
    Op.SQRT: (lambda x: 0.5 / sqrt(x),),
    Op.EXP: (lambda x: apply(Op.EXP, x),),
    Op.LOG: (lambda x: 1 / x,),
    Op.ABS: (lambda x: positive(x) - positive(-x),),
    Op.SIN: (lambda x: apply(Op.COS, x),),
    Op.COS: (lambda x: -apply(Op.SIN, x),),
    Op.TAN: (lambda x: 1 / apply(Op.COS, x) ** 2,),
    Op.ARCSIN: (lambda x: 1 / sqrt(1 - x**2),),
    Op.ARCCOS: (lambda x: -1 / sqrt(1 - x**2),),
    Op.ARCTAN: (lambda x: 1 / (1 + x**2),),
    Op.SINH: (lambda x: apply(Op.COSH, x),),
    Op.COSH: (lambda x: apply(Op.SINH, x),),
    Op.TANH: (lambda x: 1 / apply(Op.COSH, x) ** 2,),
    Op.ARCSINH: (lambda x: 1 / sqrt(x**2 + 1),),
    Op.ARCCOSH: (lambda x: 1 / sqrt(x**2 - 1),),
    Op.ARCTANH: (lambda x: 1 / (1 - x**2),),
}


def ordered(outputs: Iterable[Node]) -> list[Node]:
    """Every node that the outputs need, once, and after its operands."""
    done: dict[Node, None] = {}
    waiting = list(outputs)[::-1]
    while waiting:
        missing = [operand for operand in waiting[-1].operands if operand not in done]
        if missing:
            waiting += missing[::-1]
        else:
            done[waiting.pop()] = None
    return list(done)


def inputs(outputs: Iterable[Node]) -> set[str]:
    return {node.name for node in ordered(outputs) if node.op == Op.INPUT}


def degrees(outputs: Sequence[Node]) -> list[float]:
    """Of each output as a polynomial in the inputs: infinite if it is none."""
    found: dict[Node, float] = {}
    for node in ordered(outputs):
        below = [found[operand] for operand in node.operands]
        if node.op == Op.INPUT:
            found[node] = 1
        elif node.op == Op.SUM:
            found[node] = max(below, default=0)
        elif node.op == Op.MULTIPLY:
            found[node] = sum(below)
        elif (power := whole_power(node)) > 0:
            found[node] = below[0] * power
        else:
            found[node] = np.inf
    return [found[node] for node in outputs]


def whole_power(node: Node) -> int:
    """The exponent, if the node raises something to a fixed whole power. Otherwise 0."""
    if node.op != Op.POWER or not node.operands[1].is_constant:
        return 0
    [exponent] = node.operands[1].numbers
    return int(exponent) if exponent.is_integer() else 0


def domain(outputs: Iterable[Node]) -> list[Node]:
    """What must not be negative, for the outputs to have values."""
    found = []
    for node in ordered(outputs):
        if node.op in (Op.SQRT, Op.LOG) or (node.op == Op.POWER and not whole_power(node)):
            found.append(node.operands[0])
        elif node.op in (Op.ARCSIN, Op.ARCCOS, Op.ARCTANH):
            found += [1 - node.operands[0], 1 + node.operands[0]]
        elif node.op == Op.ARCCOSH:
            found.append(node.operands[0] - 1)
    return [node for node in dict.fromkeys(found) if not node.is_constant]


def evaluate(outputs: Sequence[Node], values: Mapping[str, Any]) -> list[Any]:
    """Where a value is undefined it is NaN. If the inputs' values are nodes, this substitutes them."""
    found = _values(outputs, values)
    return [found[node] for node in outputs]


def differentiate(outputs: Sequence[Node], values: Mapping[str, Any], slopes: Mapping[str, Any]) -> list[Any]:
    """The chain rule: the outputs' slopes, given those of the inputs that move.

    A slope may have further leading axes, one entry for each direction. If the values are nodes, so is the result.
    """
    found = _values(outputs, values)
    moving = {node: slopes[node.name] for node in found if node.op == Op.INPUT and node.name in slopes}
    with np.errstate(all="ignore"):
        for node in found:
            places = [place for place, operand in enumerate(node.operands) if operand in moving]
            if node.op == Op.SUM:
                factors = [node.numbers[1 + place] for place in places]
            elif node.op in _DERIVATIVES:
                arguments = [found[operand] for operand in node.operands]
                factors = [_DERIVATIVES[node.op][place](*arguments) for place in places]
            else:
                continue
            if places:
                pairs = zip(factors, places, strict=True)
                moving[node] = sum(factor * moving[node.operands[place]] for factor, place in pairs)
    return [moving.get(node, 0.0) for node in outputs]


def gradient(output: Node, names: Sequence[str]) -> list[Node]:
    """The graphs of the output's derivatives by these inputs. Together they are only a few times its own size.

    The chain rule runs backwards: a node's derivative is the sum of what each of its readers passes down to it.
    """
    passed: dict[Node, list[tuple[float, Node]]] = defaultdict(list, {output: [(1.0, as_node(1.0))]})
    found = {}
    for node in reversed(ordered([output])):
        if node not in passed:
            continue
        weights, parts = zip(*passed[node], strict=True)
        derivative = as_node(weighted_sum(0.0, weights, parts))
        if node.op == Op.INPUT:
            found[node.name] = derivative
        for place, operand in enumerate(node.operands):
            if node.op == Op.SUM:
                passed[operand].append((node.numbers[1 + place], derivative))
            elif node.op in _DERIVATIVES and not operand.is_constant:
                passed[operand].append((1.0, derivative * _DERIVATIVES[node.op][place](*node.operands)))
    return [found.get(name, as_node(0.0)) for name in names]


def _values(outputs: Sequence[Node], values: Mapping[str, Any]) -> dict[Node, Any]:
    found: dict[Node, Any] = {}
    with np.errstate(all="ignore"):
        for node in ordered(outputs):
            operands = [found[operand] for operand in node.operands]
            if node.op == Op.INPUT:
                value = values[node.name]
                found[node] = np.float64(value) if isinstance(value, int | float) else value
            elif node.op == Op.SUM:
                found[node] = weighted_sum(np.float64(node.numbers[0]), node.numbers[1:], operands)
            else:
                found[node] = apply(node.op, *operands, numbers=node.numbers)
    return found
