"""The whole likelihood: the sum of its terms."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from bayesfit.arrays import Array
from bayesfit.model.graph.nodes import total
from bayesfit.model.likelihood.observation import Observation
from bayesfit.model.likelihood.term import Term, kind


class Likelihood:
    """Terms, each with the indices of its `points`. Its methods are those of a term, for all points at once."""

    def __init__(self, terms: Sequence[Term], points: Sequence[Array]) -> None:
        self.terms, self.points = tuple(terms), tuple(points)
        self.size = sum(map(len, points))

    @classmethod
    def of(cls, observations: Sequence[Observation], parts: Sequence[str] | None = None) -> "Likelihood":
        """One term for each set of observations that systematics link. No link crosses between `parts`, if given."""
        sizes = [len(each.values) for each in observations]
        points = np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1])
        groups = _linked(observations, parts or [""] * len(observations))
        return cls(
            [kind(observations[group[0]].likelihood).of([observations[i] for i in group]) for group in groups],
            [np.concatenate([points[i] for i in group]) for group in groups],
        )

    @classmethod
    def gathered(cls, members: Sequence[tuple[Term, Array]]) -> tuple["Likelihood", Array]:
        """The likelihood of these terms, with their points end to end, and those points' indices in the problem."""
        points = np.concatenate([np.zeros(0, dtype=int), *(own for _, own in members)])
        ends = np.cumsum([len(own) for _, own in members], dtype=int)
        places = [np.arange(end - len(own), end) for end, (_, own) in zip(ends, members, strict=True)]
        return cls([term for term, _ in members], places), points

    @property
    def degrees_of_freedom(self) -> int:
        return sum(term.degrees_of_freedom for term in self.terms)

    @cached_property
    def signs(self) -> Array:
        return self._gathered(lambda term, _: term.signs[None], (1, self.size))[0]

    @cached_property
    def errors(self) -> Array:
        """Below and above each value: (2, points)."""
        return self._gathered(lambda term, _: np.array(term.errors), (2, self.size))

    @cached_property
    def walls(self) -> tuple[Array, Array]:
        """Each has the shape (1, points), or a row for each of those that `with_values` was given."""
        shape = self._rows, self.size
        return self._gathered(lambda term, _: term.walls[0], shape), self._gathered(
            lambda term, _: term.walls[1], shape
        )

    @cached_property
    def kinks(self) -> Array:
        """Shaped as each of the `walls` is."""
        return self._gathered(lambda term, _: term.kinks, (self._rows, self.size)) > 0

    def residual_pattern(self, pattern: sparse.csr_array) -> sparse.csr_array:
        """What each residual depends on, given what each prediction does."""
        # Each point stands for itself, or the first point of a term for all of them.
        leaders = np.arange(self.size)
        for term, points in zip(self.terms, self.points, strict=True):
            leaders[points] = points if term.is_pointwise else points[0]
        led = sparse.csr_array((np.ones(self.size, dtype=bool), (np.arange(self.size), leaders)), (self.size,) * 2)
        return led @ (led.T @ pattern)

    def points_of(self, chosen: Callable[[Term], bool]) -> Array:
        """Whether each point belongs to one of the `chosen` terms."""
        return self._gathered(lambda term, _: np.array(chosen(term)), (1, self.size))[0] > 0

    def with_values(self, values: Array) -> "Likelihood":
        pairs = zip(self.terms, self.points, strict=True)
        return Likelihood([term.with_values(values[:, points]) for term, points in pairs], self.points)

    def term_chi2(self, t: Array) -> Array:
        """(n, points) -> (n, terms), for numbers or nodes."""
        chi2 = np.zeros((len(t), len(self.terms)), dtype=t.dtype)
        with np.errstate(all="ignore"):
            for index, (term, points) in enumerate(zip(self.terms, self.points, strict=True)):
                chi2[:, index] = term.chi2(t[:, points])
        return chi2 if t.dtype == object else np.where(np.isfinite(chi2), chi2, np.inf)

    def chi2(self, t: Array) -> Array:
        """Infinite where it is undefined."""
        return total(self.term_chi2(t), np.ones(len(self.terms)))

    def residuals(self, t: Array) -> Array:
        return self._gathered(lambda term, own: term.residuals(t[:, own]), t.shape)

    def gradient(self, t: Array) -> Array:
        return self._gathered(lambda term, own: term.gradient(t[:, own]), t.shape)

    def moved_gradient(self, t: Array, noise: Array) -> Array:
        return self._gathered(lambda term, own: term.moved_gradient(t[:, own], noise[:, own]), t.shape)

    def can_draw(self, t: Array) -> Array:
        """(n, points) -> (n,)."""
        return np.all(self._gathered(lambda term, own: term.can_draw(t[:, own]), t.shape), axis=1)

    def slopes(self, t: Array, jacobian: Array) -> Array:
        return self._gathered(lambda term, own: term.slopes(t[:, own], jacobian[:, own]), jacobian.shape)

    def curvature(self, t: Array, jacobian: Array) -> Array:
        return self._gathered(lambda term, own: term.curvature(t[:, own], jacobian[:, own]), jacobian.shape)

    def information(self, t: Array, jacobian: Array) -> Array:
        return self._gathered(lambda term, own: term.information(t[:, own], jacobian[:, own]), jacobian.shape)

    def draw(self, t: Array, rng: np.random.Generator) -> Array:
        return self._gathered(lambda term, own: term.draw(t[:, own], rng), t.shape)

    def simulated(self, t: Array, rng: np.random.Generator) -> dict[str, Observation]:
        """Pseudo-data for one prediction, by name."""
        pairs = zip(self.terms, self.points, strict=True)
        return {each.name: each for term, points in pairs for each in term.simulated(t[points], rng)}

    @property
    def _rows(self) -> int:
        return max((len(np.atleast_2d(term.values)) for term in self.terms), default=1)

    def _gathered(self, ask: Callable[[Term, Array], Array], shape: tuple[int, ...]) -> Array:
        answers = np.empty(shape)
        with np.errstate(all="ignore"):
            for term, points in zip(self.terms, self.points, strict=True):
                answers[:, points] = ask(term, points)
        return answers


def _linked(observations: Sequence[Observation], parts: Sequence[str]) -> list[Array]:
    """The indices of each set of observations that shared systematics join."""
    if not observations:
        return []
    first: dict[tuple[str, str], int] = {}
    edges = [(index, index) for index in range(len(observations))]
    for index, (each, part) in enumerate(zip(observations, parts, strict=True)):
        edges += [(index, first.setdefault((part, own.name), index)) for own in each.uncertainties if own.shared]
    count, labels = connected_components(sparse.coo_array((np.ones(len(edges)), np.transpose(edges))), directed=False)
    return [np.flatnonzero(labels == label) for label in range(count)]
