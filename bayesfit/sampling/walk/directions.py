"""Directions to step along, learnt from a cloud of points."""

import numpy as np

from bayesfit.arrays import Array
from bayesfit.sampling.walk.gaussian import Gaussian

_NEGLIGIBLE = 0.2  # a move of this many conditional sigmas is left out of a direction


def principal_axes(points: Array) -> Array:
    """Rows whose outer products sum to the covariance: the principal axes of the correlations."""
    scale = points.std(axis=0) + np.finfo(float).tiny
    standard = (points - points.mean(axis=0)) / scale / np.sqrt(len(points))
    _, lengths, axes = np.linalg.svd(np.linalg.qr(standard, mode="r"))
    return np.maximum(lengths, 1e-14)[:, None] * axes * scale


def conjugate(axes: Array, slow: Array, rng: np.random.Generator) -> Array:
    """A sparse set that is independent for a Gaussian with these principal `axes`, and one random direction.

    In a random order, each coefficient moves with the later ones that follow it. Each order gives another set,
    and taking turns among several frees walkers that one set leaves stuck along a curved valley. The random
    direction is for rings, where a symmetric set would only reflect a walker about. Coefficients that are
    `slow` to evaluate come first, so that the others' directions leave them alone.
    """
    order = np.argsort(rng.random(size := len(axes)) - slow)
    shape = Gaussian.spanned_by(np.zeros(size), axes[:, order])
    tightness = np.linalg.norm(shape.inverse, axis=0)
    precision = (shape.inverse / tightness).T @ (shape.inverse / tightness) + 1e-14 * np.eye(size)
    directions = np.zeros((size, size))
    for direction, follows in zip(directions, np.abs(shape.factor.T) * tightness > _NEGLIGIBLE, strict=True):
        moved = np.flatnonzero(follows)  # the first is the leader
        step = np.linalg.solve(precision[moved[:, None], moved], 1.0 * (moved == moved[0]))
        direction[order[moved]] = step / tightness[moved] / np.sqrt(abs(step[0]))
    return np.vstack([directions, rng.standard_normal(size) @ axes]) if size > 1 else directions


def one_sweep(points: Array, slow: Array, rng: np.random.Generator) -> list[list[Array]]:
    """A quickly made schedule, for a cloud that is about to change."""
    return [[np.eye(points.shape[1]), conjugate(principal_axes(points), slow, rng)]]


def varied_sweeps(points: Array, slow: Array, rng: np.random.Generator) -> list[list[Array]]:
    """Sweeps of two sets each. Second solutions often lie along a coefficient's axis or a principal one."""
    axes, unit = principal_axes(points), np.eye(points.shape[1])
    principal = axes if slow.all() else (axes * ~slow)[(axes * ~slow).any(axis=1)]
    first = [unit, conjugate(axes, slow, rng), principal, unit, conjugate(axes, slow, rng), conjugate(axes, slow, rng)]
    return [[directions, conjugate(axes, slow, rng)] for directions in first]
