"""Principal components of the whitened linear table, M = U W V^T (Bodwin and Chung, arXiv:1912.09843)."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg
from scipy.special import ndtri

from bayesfit.analysis.best_fit import best_fit
from bayesfit.analysis.scope import SEPARATE, NoMeaning, checked_level, free_samples, gaussian, left_out, require_joint
from bayesfit.arrays import Array
from bayesfit.model.problem import Problem
from bayesfit.numerics.svd import Decomposition, linear_part, spelled
from bayesfit.result.result import Result


@dataclass(frozen=True)
class PCA:
    """One component for each free parameter, best measured first. Flat ones have a singular value of zero.

    Row k of `components` (V^T) weights the parameters, and row k of `observables` (U^T) the whitened data points
    that measure it. `observed` is U^T (data - SM), whitened. The flat rows are as sparse as can be, and so are
    orthogonal to the others but not to each other.
    """

    names: tuple[str, ...]
    singular_values: Array
    components: Array
    observables: Array
    observed: Array
    nearly_flat: Array
    datasets: tuple[str, ...]
    sizes: tuple[int, ...]
    notes: tuple[str, ...]

    @property
    def flat(self) -> Array:
        return self.singular_values == 0

    @property
    def best_fit(self) -> Array:
        """Of each component, from the linear terms and with no prior."""
        return self.observed / np.where(self.flat, 1, self.singular_values)

    @property
    def uncertainties(self) -> Array:
        with np.errstate(divide="ignore"):
            return 1 / self.singular_values

    @property
    def flat_directions(self) -> list[str]:
        return [spelled(row, list(self.names), len(row)) for row in self.components[self.flat]]

    @property
    def dataset_shares(self) -> Array:
        """How much of each component's paired observable lies in each dataset: (components, datasets)."""
        return np.add.reduceat(self.observables**2, np.cumsum([0, *self.sizes[:-1]]), axis=1)


def pca(source: Result | Problem, centred: bool = False) -> PCA:
    """`centred` decomposes X = M^T M less the mean of each column. That always makes one direction look flat."""
    problem = source if isinstance(source, Problem) else source.problem
    residual, table, notes = _linearised(source)
    size, svd = len(problem.free), Decomposition.of(table)
    u, w, vt = svd.principal
    flat, nearly_flat = svd.flat, _nearly_flat(svd)
    if centred:
        information = table.T @ table
        _, w, vt = linalg.svd(information - information.mean(axis=0))
        # Centring removes one direction, unless the direction (1, 1, ...) was flat already.
        rank = len(svd.s) - int(svd.determines(np.ones((1, size)))[0])
        vt *= np.sign(vt[np.arange(size), np.abs(vt).argmax(axis=1)])[:, None]
        w, vt, flat, nearly_flat = np.sqrt(w[:rank]), vt[:rank], vt[rank:], np.zeros(rank, dtype=bool)
        u = np.full((len(table), rank), np.nan)
        notes += (
            "Centred: W^2 are the singular values of X less its columns' means. That makes one direction look flat, "
            "1 / W is not an uncertainty, and no observable pairs with a component.",
        )
    observables = np.vstack([u.T, np.zeros((len(flat), len(table)))])
    return PCA(
        names=problem.parameters.free,
        singular_values=np.pad(w, (0, len(flat))),
        components=np.vstack([vt, flat]),
        observables=observables,
        observed=-observables @ residual,
        nearly_flat=np.pad(nearly_flat, (0, len(flat))),
        datasets=problem.data.datasets,
        sizes=problem.data.sizes,
        notes=notes + left_out(problem),
    )


def component_bounds(result: Result, components: PCA, level: float = 0.95) -> Array:
    """The fit's own central interval along each component, with its quadratic terms and priors: (components, 2)."""
    require_joint(result, "bounds along principal components")
    probabilities, rows = np.array([1 - checked_level(level), 1 + level]) / 2, components.components
    if (fit := gaussian(result)) is None:
        return np.quantile(rows @ free_samples(result).T, probabilities, axis=1).T
    flat = fit["flat_directions"]
    along_flat = (np.abs(rows @ flat.T) > 1e-7).any(axis=1)
    sigma = np.where(along_flat, np.inf, np.linalg.norm(rows @ fit["factor"], axis=1))
    return (rows @ fit["best_fit"][: rows.shape[1]])[:, None] + np.outer(sigma, ndtri(probabilities))


def _linearised(source: Result | Problem) -> tuple[Array, Array, tuple[str, ...]]:
    """The whitened residual at zero, and the table, of the model's tangent at zero or at the best fit."""
    problem = source if isinstance(source, Problem) else source.problem
    local = isinstance(source, Result) and source.method == "iterative"
    if problem.prediction.names == problem.parameters.free and not local:
        return *linear_part(problem.residual), ()
    point, place = np.zeros(len(problem.free)), "zero"
    # A coupling that enters as g**2 has no slope at zero, so the best fit says more.
    curved = local or not set(problem.parameters.nonlinear).isdisjoint(problem.prediction.names)
    if curved and isinstance(source, Result) and source.method not in SEPARATE:
        point, place = best_fit(source).point, "the best fit"
    with np.errstate(invalid="ignore"):
        [table], [residual] = problem.jacobian(point), problem.residuals(point)
    if not np.isfinite(table).all():
        raise NoMeaning(f"the expressions have no derivative at {place}. Take the components of a nested fit's result.")
    return residual - table @ point, table, (f"These are local components, of the model linearised at {place}.",)


def _nearly_flat(svd: Decomposition) -> Array:
    """The components that lean most on the nearly flat directions, whose number does not depend on the units."""
    count = len(svd.s) - len(svd.firm.s)
    marked = np.zeros(len(svd.s), dtype=bool)
    if count:
        overlap = ((svd.u[:, -count:].T @ svd.principal[0]) ** 2).sum(axis=0)
        marked[np.argsort(-overlap)[:count]] = True
    return marked
