"""Run a tape for `LANES` points at once. One compiled interpreter serves every config."""

import math
from typing import Any

import numpy as np

from bayesfit.arrays import Array
from bayesfit.compiled.lanes import (
    LANES,
    combination,
    compiled,
    empty_lanes,
    if_less,
    inlined,
    larger,
    load,
    log,
    smaller,
    spread,
    sqrt,
    store,
)
from bayesfit.compiled.tape import Tape
from bayesfit.model.graph.nodes import Op


def registers_for(tape: Tape) -> Array:
    [registers] = empty_lanes(1, tape.size)
    registers[:] = 1
    return registers


def outputs_of(tape: Tape, inputs: Array) -> Array:
    """(blocks, inputs, LANES) -> (blocks, outputs, LANES)."""
    registers, outputs = registers_for(tape), empty_lanes(len(inputs), len(tape.outputs))
    _run_blocks(tape, np.ascontiguousarray(inputs), registers, outputs)
    return outputs


@compiled
def _run_blocks(tape: Tape, inputs: Array, registers: Array, outputs: Array) -> None:
    for block in range(len(inputs)):
        for row in range(inputs.shape[1]):
            store(registers, 1 + row, load(inputs[block], row))
        run(tape, registers)
        for row, register in enumerate(tape.outputs):
            store(outputs[block], row, load(registers, register))


@compiled
def run(tape: Tape, registers: Array) -> None:
    for k, operation in enumerate(tape.operation):
        target, left, right = tape.target[k], tape.left[k], tape.right[k]
        if operation == Op.SUM:
            store(registers, target, combination(registers, tape.column, tape.weight, left, right))
        elif operation == Op.MULTIPLY:
            store(registers, target, load(registers, left) * load(registers, right))
        elif operation == Op.DIVIDE:
            store(registers, target, load(registers, left) / load(registers, right))
        elif operation == Op.SQRT:
            store(registers, target, sqrt(load(registers, left)))
        elif operation == Op.MAXIMUM:
            x = load(registers, left)
            store(registers, target, _unless_nan(x, larger(x, load(registers, right))))
        elif operation == Op.MINIMUM:
            x = load(registers, left)
            store(registers, target, _unless_nan(x, smaller(x, load(registers, right))))
        elif operation == Op.LOG:
            store(registers, target, log(load(registers, left)))
        elif operation == Op.WALL:
            x = load(registers, left)
            store(registers, target, if_less(x, spread(0.0), spread(np.nan), _unless_nan(x, spread(0.0))))
        elif operation == Op.CELL:
            store(registers, target, _cell(load(registers, left), tape.weight, right))
        elif operation == Op.LOOKUP:
            for lane in range(LANES):
                index = registers[left, lane]
                registers[target, lane] = index if math.isnan(index) else tape.weight[right + int(index)]
        else:
            for lane in range(LANES):
                registers[target, lane] = _function(operation, registers[left, lane], registers[right, lane])


@inlined
def _unless_nan(operand: Any, value: Any) -> Any:
    """A comparison with NaN gives a plain answer, and would hide that the operand is undefined."""
    return if_less(operand, spread(np.inf), value, if_less(spread(0.0), operand, value, operand))


@inlined
def _cell(x: Any, weight: Array, place: int) -> Any:
    """How many of the inner knots are at or below x."""
    count = spread(0.0)
    for knot in range(place + 2, place + int(weight[place])):
        count = if_less(x, spread(weight[knot]), count, count + 1.0)
    return _unless_nan(x, count)


@inlined
def _function(operation: int, x: float, y: float) -> float:
    if operation == Op.POWER:
        return x**y
    if operation == Op.ABS:
        return abs(x)
    if operation == Op.EXP:
        return math.exp(x)
    if operation == Op.ARCTAN2:
        return math.atan2(x, y)
    if operation == Op.SIN:
        return math.sin(x)
    if operation == Op.COS:
        return math.cos(x)
    if operation == Op.TAN:
        return math.tan(x)
    if operation == Op.ARCSIN:
        return math.asin(x)
    if operation == Op.ARCCOS:
        return math.acos(x)
    if operation == Op.ARCTAN:
        return math.atan(x)
    if operation == Op.SINH:
        return math.sinh(x)
    if operation == Op.COSH:
        return math.cosh(x)
    if operation == Op.TANH:
        return math.tanh(x)
    if operation == Op.ARCSINH:
        return math.asinh(x)
    if operation == Op.ARCCOSH:
        return math.acosh(x)
    return math.atanh(x)
