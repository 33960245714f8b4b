"""Look for every minimum of chi2, so that the walk can jump to one that annealing passed by."""

from collections.abc import Callable
from functools import partial

import numpy as np

from bayesfit.arrays import Array, Arrays
from bayesfit.execution.journal import Journal
from bayesfit.model.problem import Problem
from bayesfit.numerics.minimise import curvature, descend
from bayesfit.sampling.walk.jumps import Jumps

_BATCH = 16  # starts between checkpoints
_ACROSS = 12  # starts taken from lines through the main solution
_RUNGS = 24  # places on each side of it, along each line


def find_solutions(problem: Problem, starts: Array, chi2: Callable[[Array], Array], journal: Journal) -> Jumps:
    def batch(points: Array) -> Arrays:
        return {"minima": descend(problem, points, tolerance=1e-3, iterations=100).points}

    def minima(label: str, points: Array) -> list[Array]:
        batches = {f"{label} {n}": points[n : n + _BATCH] for n in range(0, len(points), _BATCH)}
        return [journal.remembered(key, partial(batch, part))["minima"] for key, part in batches.items()]

    found = minima("start", starts)
    main = Jumps.between(problem, np.vstack(found)).solutions[0].centre
    return Jumps.between(problem, np.vstack(found + minima("across", _across(problem, main, chi2))))


def _across(problem: Problem, minimum: Array, chi2: Callable[[Array], Array]) -> Array:
    """The lowest second wells along the axes, and along the principal axes in the prior's units and the data's.

    A narrow solution draws few random starts, but a parabola that meets its datum once meets it again.
    """
    _, gauss, _ = curvature(problem, minimum)
    gauss = np.nan_to_num(gauss) + np.diag(problem.prior.width**-2)
    scales = problem.prior.width, gauss.diagonal() ** -0.5
    lines = np.vstack([np.eye(len(minimum)), *(np.linalg.eigh(gauss * np.outer(s, s))[1].T * s for s in scales)])
    wells: list[tuple[float, Array]] = []
    for line in lines:
        sigma, reach = abs(line @ gauss @ line) ** -0.5, 1 / np.abs(line / problem.prior.width).max()
        rungs = np.geomspace(sigma, max(reach, 2 * sigma), _RUNGS)
        points = np.clip(minimum + np.r_[-rungs[::-1], 0, rungs][:, None] * line, *problem.prior.box)
        values = chi2(points) + problem.prior.chi2(points)
        lower = (values[1:-1] < values[:-2]) & (values[1:-1] < values[2:])
        wells += [(values[n], points[n]) for n in np.flatnonzero(lower) + 1 if n != _RUNGS]
    return np.array([point for _, point in sorted(wells, key=lambda well: well[0])[:_ACROSS]])
