"""A graph, lowered to plain arrays of instructions that the compiled walk interprets."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayesfit.arrays import Array
from bayesfit.model.graph.nodes import Node, Op, apply, as_node, weighted_sum
from bayesfit.model.graph.walks import ordered, whole_power

_LARGEST_PRODUCT = 16  # a higher whole power is not written as products


class Tape(NamedTuple):
    """Register 0 holds 1.0, and the next ones the inputs. There are `size` in all, and no input is overwritten.

    Instruction k writes `operation[k]` of the registers `left[k]` and `right[k]` to the register `target[k]`, which
    is never one that it reads. Three operations take more:

    - A sum is that of `weight[e] * register[column[e]]` for e from `left` up to `right`.
    - A cell has `weight[right]` knots, which follow that entry.
    - A look-up is `weight[right + register[left]]`.
    """

    size: int
    operation: Array
    target: Array
    left: Array
    right: Array
    column: Array
    weight: Array
    outputs: Array


def lowered(outputs: Sequence[Node], inputs: Sequence[str]) -> Tape:
    outputs = _with_sums_merged(_with_products([as_node(output) for output in outputs]))
    nodes = ordered(outputs)
    readers = _readers(nodes, outputs)
    places = {name: place for place, name in enumerate(inputs, 1)}
    register = {node: places[node.name] for node in nodes if node.op == Op.INPUT}
    size = 1 + len(inputs)
    unused: list[int] = []
    instructions: list[tuple[int, ...]] = []
    entries: list[tuple[int, float]] = []
    for node in nodes:
        if node.op == Op.INPUT:
            continue
        if not unused:
            unused.append(size)
            size += 1
        register[node] = unused.pop()
        sources = [register[operand] for operand in node.operands]
        instructions.append((node.op, register[node], *_arguments(node, sources, entries)))
        for operand in node.operands:
            readers[operand] -= 1
            if not readers[operand] and operand.op != Op.INPUT:
                unused.append(register[operand])
    operation, target, left, right = np.array(instructions, dtype=np.int64).reshape(-1, 4).T.copy()
    column = np.array([column for column, _ in entries], dtype=np.int64)
    weight = np.array([weight for _, weight in entries], dtype=float)
    results = np.array([register[output] for output in outputs], dtype=np.int64)
    return Tape(size, operation, target, left, right, column, weight, results)


def _arguments(node: Node, sources: list[int], entries: list[tuple[int, float]]) -> tuple[int, int]:
    """An instruction's `left` and `right`. The numbers that it needs are appended to `entries`."""
    first = len(entries)
    if node.op == Op.SUM:
        entries += [entry for entry in zip([0, *sources], node.numbers, strict=True) if entry != (0, 0.0)]
        return first, len(entries)
    if node.op == Op.CELL:
        entries.append((0, len(node.numbers)))
    entries += [(0, number) for number in node.numbers]
    return sources[0], first if node.numbers else sources[-1]


def _readers(nodes: Sequence[Node], outputs: Sequence[Node]) -> Counter[Node]:
    return Counter([*outputs, *(operand for node in nodes for operand in node.operands)])


def _rebuilt(node: Node, operands: list[Node]) -> Node:
    if node.op == Op.SUM:
        return as_node(weighted_sum(node.numbers[0], node.numbers[1:], operands))
    return apply(node.op, *operands, numbers=node.numbers) if operands else node


def _with_products(outputs: Sequence[Node]) -> list[Node]:
    """Small whole powers become products, which are many times quicker."""
    new: dict[Node, Node] = {}
    for node in ordered(outputs):
        operands, power = [new[operand] for operand in node.operands], whole_power(node)
        if 0 < abs(power) <= _LARGEST_PRODUCT:
            product = _product(operands[0], abs(power))
            new[node] = product if power > 0 else 1 / product
        else:
            new[node] = _rebuilt(node, operands)
    return [new[output] for output in outputs]


def _product(base: Node, power: int) -> Node:
    return base if power == 1 else _product(base, power // 2) * _product(base, power - power // 2)


def _with_sums_merged(outputs: Sequence[Node]) -> list[Node]:
    """A sum that only one other sum reads becomes a part of it."""
    nodes = ordered(outputs)
    readers = _readers(nodes, outputs)
    new: dict[Node, Node] = {}
    for node in nodes:
        if node.op != Op.SUM:
            new[node] = _rebuilt(node, [new[operand] for operand in node.operands])
            continue
        constant = node.numbers[0]
        weights: list[float] = []
        operands: list[Node] = []
        for weight, operand in zip(node.numbers[1:], node.operands, strict=True):
            inner = new[operand]
            if inner.op == Op.SUM and readers[operand] == 1:
                constant += weight * inner.numbers[0]
                weights += [weight * number for number in inner.numbers[1:]]
                operands += inner.operands
            else:
                weights.append(weight)
                operands.append(inner)
        new[node] = as_node(weighted_sum(constant, weights, operands))
    return [new[output] for output in outputs]
