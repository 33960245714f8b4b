"""One density for each free parameter, as individual and pairwise fits store them."""

import numpy as np

from bayesfit.arrays import Array, Arrays
from bayesfit.model.parameters import Parameters
from bayesfit.result.marginal import Marginal, SampleMarginal
from bayesfit.result.marks import prior_marks, solution_marks
from bayesfit.result.verdict import CUT_BY_PRIOR, SEVERAL_SOLUTIONS, UNCONSTRAINED

PAIR_MARKS = (UNCONSTRAINED, CUT_BY_PRIOR, SEVERAL_SOLUTIONS)  # the last axis of pairwise/marks
_PROBABILITIES = (np.arange(40_000) + 0.5) / 40_000


def packed(curves: list[tuple[Array, Array]]) -> Arrays:
    """Grids of different lengths, end to end."""
    grids, densities = zip(*curves, strict=True)
    return {"grid": np.concatenate(grids), "density": np.concatenate(densities), "sizes": np.array([*map(len, grids)])}


def stored_marginals(parameters: Parameters, stored: Arrays) -> dict[str, Marginal]:
    """Those of the free parameters, and of each coefficient that is derived from one alone."""
    grids, densities = (np.split(stored[key], np.cumsum(stored["sizes"])[:-1]) for key in ("grid", "density"))
    found = dict(zip(parameters.free, map(Marginal, grids, densities), strict=True))
    for name, parent in only_parents(parameters).items():
        curved = name in parameters.nonlinear
        grid = found[parameters.free[parent]].quantile(_PROBABILITIES) if curved else grids[parent]
        values = parameters.values(np.outer(grid, np.arange(len(grids)) == parent), [name])[:, 0]
        order = np.argsort(values)
        found[name] = SampleMarginal(values) if curved else Marginal(values[order], densities[parent][order])
    return found


def curve_marks(parameters: Parameters, stored: Arrays) -> dict[str, list[str]]:
    found = stored_marginals(parameters, stored)
    marks = {name: prior_marks(found[name], parameters.prior, i) for i, name in enumerate(parameters.free)}
    marks |= {name: list(marks[parameters.free[parent]]) for name, parent in only_parents(parameters).items()}
    for name, marginal in found.items():
        marks[name] += [] if {UNCONSTRAINED, SEVERAL_SOLUTIONS} & set(marks[name]) else solution_marks(marginal)
    return {name: given for name, given in marks.items() if given}


def parents(parameters: Parameters) -> Array:
    """Whether each of the names depends on each free parameter."""
    return np.abs(parameters.gradients(parameters.prior.draw(8, np.random.default_rng(0)))).max(axis=0) != 0


def only_parents(parameters: Parameters) -> dict[str, int]:
    """The derived coefficients that follow from a single free parameter, with its index."""
    rows = zip(parameters.derived, parents(parameters)[len(parameters.free) :], strict=True)
    return {name: int(row.argmax()) for name, row in rows if row.sum() == 1}
