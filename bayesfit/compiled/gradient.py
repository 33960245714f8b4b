"""The gradient of chi2 by compiled code. It costs a few values of chi2, however many parameters there are.

The chain rule runs backwards: from chi2 to the polynomial's rows, from those to its variables, and on to the free ones.
"""

from functools import lru_cache

import numpy as np

from bayesfit.arrays import Array
from bayesfit.compiled import interpreter, rows
from bayesfit.compiled.evaluator import evaluator_of
from bayesfit.compiled.lanes import empty_lanes, from_lanes
from bayesfit.compiled.tape import Tape, lowered
from bayesfit.model.graph.nodes import as_node, variable, variables, weighted_sum
from bayesfit.model.graph.walks import gradient
from bayesfit.model.objective import Rest
from bayesfit.model.problem import Problem


@np.errstate(invalid="ignore", over="ignore")
def chi2_and_gradient(problem: Problem, points: Array) -> tuple[Array, Array]:
    """(n, free) -> (n,) and (n, free). Beyond a wall chi2 is infinite, and its gradient NaN."""
    chi2, slopes = np.empty(len(points)), np.empty(points.shape)
    step = evaluator_of(problem).batch
    for start in range(0, len(points), step):
        part = slice(start, start + step)
        chi2[part], slopes[part] = _without_python(problem, points[part])
    if problem.python_terms:
        chi2 += problem.objective.python_chi2(points)
        slopes += problem.objective.python_slopes(points)[0]
    undefined = ~np.isfinite(chi2)
    chi2[undefined], slopes[undefined] = np.inf, np.nan
    return chi2, slopes


def _without_python(problem: Problem, points: Array) -> tuple[Array, Array]:
    evaluator, (count, free) = evaluator_of(problem), points.shape
    v, by_row = evaluator.in_lanes(points)
    squares, arguments = by_row[:, : evaluator.squared], by_row[:, evaluator.squared :]
    signs = evaluator.signs[: evaluator.squared]
    chi2 = signs @ (squares * squares)
    squares *= 2 * signs[:, None]
    if evaluator.rest is not None:
        found = interpreter.outputs_of(_rest_tape(evaluator.rest), arguments)
        chi2, arguments[:] = chi2 + found[:, 0], found[:, 1:]
    by_variable = empty_lanes(*v.shape[:2])
    rows.pull_back(evaluator.slopes, v, by_row, by_variable)
    by_free, by_further = by_variable[:, 1 : 1 + free], by_variable[:, 1 + free :]
    if by_further.size:
        by_free += interpreter.outputs_of(_further_tape(problem), np.hstack([v[:, 1 : 1 + free], by_further]))
    return chi2.ravel()[:count], from_lanes(by_free, count)


@lru_cache(maxsize=2)
def _rest_tape(rest: Rest) -> Tape:
    """From the arguments to chi2, and then its derivatives by them."""
    inputs = variables(len(rest.arguments))
    chi2, names = as_node(rest.chi2(inputs)[0]), [node.name for node in inputs[0]]
    return lowered([chi2, *gradient(chi2, names)], names)


@lru_cache(maxsize=2)
def _further_tape(problem: Problem) -> Tape:
    """From the free parameters, and the derivatives by the further variables, to what those add to the gradient."""
    further = problem.variable_names[len(problem.free) :]
    weights = [f"d chi2 / d {name}" for name in further]
    parts = [variable(weight) * problem.parameters.nodes[name] for weight, name in zip(weights, further, strict=True)]
    return lowered(gradient(weighted_sum(0.0, np.ones(len(parts)), parts), problem.free), [*problem.free, *weights])
