"""The mean, over points, of the Hessian of chi2 / 2."""

from dataclasses import replace

import numpy as np

from bayesfit.arrays import Array, batch_length, batched
from bayesfit.model.likelihood.whole import Likelihood
from bayesfit.model.polynomial import Polynomial, bend
from bayesfit.model.predictions import Predictions
from bayesfit.model.problem import Problem

_WORK = 4e7  # entries of Jacobians that an average may cost
_FEWEST = 1000  # points to average over, whatever they cost
_STEP = 1e-5  # of the points' spread, for second derivatives by differences


def tangent_problem(problem: Problem) -> Problem:
    """With the tables linearised at the SM. A formula has no such split, and stays whole."""
    if all(dataset.formulas or dataset.prediction.is_linear for dataset in problem.datasets):
        return problem
    datasets = []
    for dataset in problem.datasets:
        sm = np.array([problem.parameters.sm.get(name, 0.0) for name in dataset.prediction.names])
        datasets.append(dataset if dataset.formulas else replace(dataset, prediction=dataset.prediction.tangent(sm)))
    return problem.with_datasets(datasets)


def information(problem: Problem, actual: Problem, points: Array) -> Array:
    """Of `problem`'s predictions. Where expected errors depend on the prediction, they are those of `actual`."""
    objective = problem.objective
    if problem.variable_names == problem.parameters.free:
        rows, signs, _ = objective.whitened
        matrix = _of_squares(rows, signs, points)
    else:
        matrix = _sampled(problem, problem, *objective.plain, points)
    if objective.rest is not None:
        matrix = matrix + _sampled(problem, actual, objective.rest.likelihood, objective.rest.points, points)
    return marginalised(matrix, problem)


def marginalised(matrix: Array, problem: Problem) -> Array:
    """Over the nuisance parameters, whose Gaussian priors add to their information."""
    size = problem.coefficient_count
    own = matrix[size:, size:] + np.diag(problem.prior.sigma[size:] ** -2)
    # One with a flat prior may have no information at all. In units of its own width that is told from rounding.
    units = np.sqrt(np.where(own.diagonal() == 0, 1, np.abs(own.diagonal())))
    across = matrix[size:, :size] / units[:, None]
    return matrix[:size, :size] - across.T @ np.linalg.pinv(own / np.outer(units, units), hermitian=True) @ across


def _of_squares(rows: Polynomial, signs: Array, points: Array) -> Array:
    """In closed form, from the points' first and second moments."""
    if rows.is_linear:
        return rows.linear.T * signs @ rows.linear
    size, v = points.shape[1], np.column_stack([np.ones(len(points)), points])
    root = np.asarray(np.linalg.qr(v, mode="r")).T / np.sqrt(len(v))  # root @ root.T is E[v v^T], with v = (1, c)
    mean = rows.table @ (root @ root.T)[*rows.monomials.T]
    [matrix] = bend(rows, (signs * mean)[None])
    step = batch_length(root.size)
    for first in range(0, len(rows), step):
        jacobians = (rows.derivative[first * size : (first + step) * size] @ root).reshape(-1, size, root.shape[1])
        matrix += np.tensordot(signs[first : first + step, None, None] * jacobians, jacobians, ([0, 2], [0, 2]))
    return matrix


def _sampled(problem: Problem, actual: Problem, likelihood: Likelihood, own: Array, points: Array) -> Array:
    """Point by point, for the terms of `likelihood`, which has the data points `own`."""
    size = points.shape[1]
    matrix = np.zeros((size, size))
    if not len(own):
        return matrix
    predictions, judged = problem.predictions.select(own), actual.predictions.select(own)
    quadratic = problem.variable_names == problem.parameters.free and not predictions.formulas
    entries = len(predictions.polynomial) * len(problem.variable_names)
    points = points[: max(_FEWEST, int(_WORK / entries / (1 if quadratic else 20 * size)))]
    steps = _STEP * np.where(points.std(axis=0) > 0, points.std(axis=0), problem.prior.width / 100)
    for batch in batched(points, batch_length(entries)):
        t = judged(actual.variables(batch))
        root = likelihood.information(t, problem.prediction_jacobian(batch, predictions))
        matrix += np.tensordot(likelihood.signs[:, None] * root, root, ([0, 1], [0, 1]))
        gradient = likelihood.gradient(t)
        if quadratic:
            matrix += bend(predictions.polynomial, gradient.sum(axis=0, keepdims=True))[0]
        else:
            matrix += _bend_by_differences(problem, predictions, gradient, batch, steps)
    return (matrix + matrix.T) / (2 * len(points))


def _bend_by_differences(
    problem: Problem, predictions: Predictions, weights: Array, points: Array, steps: Array
) -> Array:
    """The Hessian of a weighted sum of the predictions, summed over the points."""
    rows = []
    for index, step in enumerate(np.diag(steps)):
        above, below = np.minimum(points + step, problem.prior.high), np.maximum(points - step, problem.prior.low)
        turn = problem.prediction_jacobian(above, predictions) - problem.prediction_jacobian(below, predictions)
        # A step from the edge of a formula's domain may leave it.
        rows.append(np.einsum("np,npk->k", weights / (above - below)[:, [index]], np.nan_to_num(turn)))
    return np.array(rows)
