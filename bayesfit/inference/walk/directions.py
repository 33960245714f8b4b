"""Directions to step along, learnt from a cloud of points."""

import numpy as np

from bayesfit.arrays import Array
from bayesfit.inference.mixture import Gaussian, Mixture

_GOLDEN = 0.618  # its multiples spread evenly over (0, 1)
_NEGLIGIBLE = 0.2  # a move of this many conditional sigmas is left out of a direction, which makes its steps cheaper


def principal_axes(spanning: Array) -> Array:
    """Of the correlations of the covariance `spanning.T @ spanning`: rows whose outer products sum to it again."""
    scale = np.linalg.norm(spanning, axis=0) + np.finfo(float).tiny
    _, lengths, axes = np.linalg.svd(np.linalg.qr(spanning / scale, mode="r"))
    return np.maximum(lengths, 1e-14)[:, None] * axes * scale


def axes_of(points: Array) -> Array:
    return principal_axes((points - points.mean(axis=0)) / np.sqrt(len(points)))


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


def along_coefficients(axes: Array) -> Array:
    """One coefficient at a time, each by its sigma with the others held."""
    return np.diag(1 / np.linalg.norm(Gaussian.spanned_by(np.zeros(len(axes)), axes).inverse, axis=0))


def one_sweep(points: Array, slow: Array, rng: np.random.Generator) -> list[Array]:
    """Quickly made directions, for a cloud that is about to change."""
    axes = axes_of(points)
    return [along_coefficients(axes), conjugate(axes, slow, rng)]


def varied_sweeps(points: Array, parts: Mixture, slow: Array, rng: np.random.Generator) -> list[Array]:
    """The sets of directions for six sweeps. The conjugate sets go to the `parts` of the cloud by their weights.

    Second solutions often lie along a coefficient's axis, or along a principal axis of the whole cloud.
    """
    chosen = parts.choose((np.arange(9) * _GOLDEN + 0.1) % 1)
    shapes = {part: principal_axes(parts.factors[part].T) for part in set(chosen)}
    sets = [conjugate(shapes[part], slow, rng) for part in chosen]
    unit, principal = along_coefficients(shapes[chosen[0]]), axes_of(points)
    if not slow.all():
        principal = np.where(slow, 0, principal)
        principal = principal[principal.any(axis=1)]
    first = [unit, sets[6], principal, unit, sets[7], sets[8]]
    return [directions for pair in zip(first, sets[:6], strict=True) for directions in pair]


def led_by(lagging: Array, axes: Array, repeats: int, rng: np.random.Generator) -> Array:
    """Directions along which the `lagging` coefficients move, and the others follow."""
    return np.vstack([conjugate(axes, lagging, rng)[: np.count_nonzero(lagging)] for _ in range(repeats)])
