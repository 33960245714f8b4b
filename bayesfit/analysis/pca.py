"""Principal components of the whitened linear table, M = U W V^T (Bodwin and Chung, arXiv:1912.09843)."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from bayesfit.analysis.best_fit import best_fit
from bayesfit.analysis.scope import checked_level, left_out
from bayesfit.arrays import Array
from bayesfit.errors import NoMeaning
from bayesfit.inference.svd import Decomposition, spelled
from bayesfit.model.problem import Problem
from bayesfit.result.result import Result, problem_of


@dataclass(frozen=True)
class PCA:
    """One component for each free coefficient, best measured first. Flat ones have a singular value of zero.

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
    problem = problem_of(source)
    residual, table, notes = _linearised(source)
    size, svd = table.shape[1], Decomposition.of(table)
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
        names=problem.parameters.free[:size],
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
    result.distribution.require_joint("bounds along principal components")
    rows = np.pad(components.components, ((0, 0), (0, len(result.problem.parameters.nuisances))))
    return result.distribution.quantiles(rows, np.array([1 - checked_level(level), 1 + level]) / 2)


def _linearised(source: Result | Problem) -> tuple[Array, Array, tuple[str, ...]]:
    """The model's tangent in units of the expected errors: its residuals at zero, and its table."""
    problem = problem_of(source).without_inequalities
    point, place = _place(source)
    with np.errstate(invalid="ignore"):
        t, jacobian = problem.predict(point), problem.prediction_jacobian(point)
        at_zero = t - problem.data.values - jacobian @ (point - problem.is_nuisance * problem.prior.mean)
        [white] = problem.likelihood.information(t, np.concatenate([jacobian, at_zero[..., None]], axis=2))
    if not np.isfinite(white).all():
        raise NoMeaning(f"the expressions have no derivative at {place}. Take the components of a nested fit's result.")
    notes = []
    if place != "the SM" or problem.variable_names != problem.parameters.free or problem.objective.rest:
        notes.append(f"These are local components, of the model linearised at {place}.")
    white = _without_nuisances(white, problem.prior.sigma[problem.is_nuisance])
    if (negative := problem.likelihood.signs < 0).any():
        white = _less_negative_rows(white, negative)
        notes.append("A quadratic form is indefinite. A direction whose total information is negative counts as flat.")
    return white[:, -1], white[:, :-1], tuple(notes)


def _place(source: Result | Problem) -> tuple[Array, str]:
    """A coupling that enters as g**2 has no slope at zero, so there the best fit says more."""
    problem = problem_of(source)
    sm = problem.parameters.sm_point
    if isinstance(source, Result) and source.distribution.joint:
        curved = problem.variable_names != problem.parameters.free and not sm[: problem.coefficient_count].any()
        if curved or source.kind.is_local:
            return best_fit(source).point, "the best fit"
    return sm, "the SM"


def _without_nuisances(white: Array, sigmas: Array) -> Array:
    """Their columns are the last but one. Those with flat priors absorb all they can. The others widen the errors."""
    own = np.s_[-1 - len(sigmas) : -1]
    if (flat := np.isinf(sigmas)).any():
        absorbed = Decomposition.of(white[:, own][:, flat]).u
        white = white - absorbed @ (absorbed.T @ white)
    others = np.delete(white, own, axis=1)
    if flat.all():
        return others
    u, s, _ = linalg.svd(white[:, own][:, ~flat] * sigmas[~flat], full_matrices=False)
    return others + (u * (1 / np.sqrt(1 + s**2) - 1)) @ (u.T @ others)


def _less_negative_rows(white: Array, negative: Array) -> Array:
    """A table and residuals whose plain sum of squares is, but for a constant, that with these rows subtracted."""
    table, residual = white[:, :-1], white[:, -1]
    svd = Decomposition.of(np.where(negative[:, None], 0, table))
    taken = table[negative] @ svd.factor
    remaining, turn = linalg.eigh(np.eye(len(svd.s)) - taken.T @ taken)
    turn, roots = turn[:, remaining > 0], np.sqrt(remaining[remaining > 0])
    pull = np.where(negative, -residual, residual) @ table @ svd.factor
    rows = np.column_stack([roots[:, None] * (turn.T * svd.s) @ svd.vt * svd.scale, pull @ turn / roots])
    return svd.u @ turn @ rows


def _nearly_flat(svd: Decomposition) -> Array:
    """The components that lean most on the nearly flat directions, whose number does not depend on the units."""
    count = len(svd.s) - len(svd.firm.s)
    marked = np.zeros(len(svd.s), dtype=bool)
    if count:
        overlap = ((svd.u[:, -count:].T @ svd.principal[0]) ** 2).sum(axis=0)
        marked[np.argsort(-overlap)[:count]] = True
    return marked
