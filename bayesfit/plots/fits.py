"""The fits that a figure shows: their names and colours, and each analysis of them, made once."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import cycle
from typing import TypeVar

import matplotlib
from matplotlib.colors import to_hex

from bayesfit.analysis import bounds, correlations, fisher, goodness, pca, scan
from bayesfit.analysis.bounds import Bound
from bayesfit.analysis.correlations import Correlations
from bayesfit.analysis.fisher import Fisher
from bayesfit.analysis.pca import PCA
from bayesfit.analysis.scope import NoMeaning
from bayesfit.config.schema import Coefficient
from bayesfit.errors import InputError, suggest
from bayesfit.plots.labels import crowded, label, plain
from bayesfit.plots.style import styled
from bayesfit.result.marginal import Marginal
from bayesfit.result.result import Result

T = TypeVar("T")
LEVELS = (0.68, 0.95)


@dataclass(eq=False)
class Fit:
    name: str
    result: Result
    colour: str
    dashes: str
    _scans: dict[tuple[str, ...], scan.Scan] = field(default_factory=dict)

    @property
    def caveat(self) -> str:
        """What a reader must know before believing any figure of this fit."""
        if not self.result.verdict.trusted:
            return "failed its checks"
        return "not a posterior" if self.result.method == "replicas" else ""

    @property
    def title(self) -> str:
        return plain(self.name) + f" ({self.caveat})" * bool(self.caveat)

    @property
    def has_tables(self) -> bool:
        return bool(self.result.problem.data.datasets)

    @property
    def with_tables(self) -> Result:
        if not self.has_tables:
            raise NoMeaning("it holds samples, but no data or theory tables.")
        return self.result

    @cached_property
    def marginals(self) -> dict[str, Marginal]:
        return bounds.marginals(self.result)

    @cached_property
    def bounds(self) -> dict[float, dict[str, Bound]]:
        return dict(zip(LEVELS, bounds.summaries(self.result, list(LEVELS)), strict=True))

    def intervals(self, name: str, level: float) -> list[tuple[float, float]]:
        """As in the tables: the central interval, or disjoint ones for several solutions, or none if unconstrained."""
        if (bound := self.bounds[level].get(name)) is None or not bound.constrained:
            return []
        if len(self.bounds[0.95][name].intervals) > 1:
            return [(low, high) for low, high, _ in bound.intervals]
        return [(bound.low, bound.high)]

    def marks(self, name: str) -> list[str]:
        return self.result.verdict.marks.get(name, [])

    @cached_property
    def correlations(self) -> Correlations:
        return correlations.correlations(self.result)

    @cached_property
    def fisher(self) -> Fisher:
        return fisher.fisher(self.with_tables)

    @cached_property
    def pca(self) -> PCA:
        return pca.pca(self.with_tables)

    @cached_property
    def chi2(self) -> goodness.Chi2:
        return goodness.chi2(self.with_tables)

    @cached_property
    def predictions(self) -> goodness.Predictions:
        return goodness.predictions(self.with_tables)

    def scanned(self, names: Sequence[str]) -> scan.Scan:
        """Of those of the names that are free in this fit."""
        if not (free := tuple(name for name in names if name in self.result.problem.free)):
            raise NoMeaning(f"only free coefficients are profiled, and it has none among {', '.join(names)}.")
        if free not in self._scans:
            self._scans[free] = scan.scan(self.with_tables, free)
        return self._scans[free]


Fits = Result | Sequence[Result] | Mapping[str, Result] | Sequence[Fit]
Names = Sequence[str] | None


@styled()
def gathered(fits: Fits) -> list[Fit]:
    """One result, several, or a dict of them by the names that legends are to show."""
    if not isinstance(fits, Mapping):
        given = [fits] if isinstance(fits, Result) else list(fits)
        if given and all(isinstance(fit, Fit) for fit in given):
            return [fit for fit in given if isinstance(fit, Fit)]
        if len(results := [fit for fit in given if isinstance(fit, Result)]) < len(given):
            raise InputError("figures are drawn from results. Open a file with `bayesfit.load`.")
        fits = dict(zip(numbered(map(_described, results)), results, strict=True))
    if not fits:
        raise InputError("there is nothing to draw. Give at least one result.")
    colours = matplotlib.rcParams["axes.prop_cycle"].by_key().get("color", ["black"])
    styles = zip(cycle(map(to_hex, colours)), cycle(["-", "--", "-.", ":"]))
    return [Fit(str(name), result, *style) for (name, result), style in zip(fits.items(), styles, strict=False)]


def numbered(names: Iterable[str]) -> list[str]:
    """Tell equal names apart."""
    counts = Counter(names := list(names))
    return [name if counts[name] == 1 else f"{name} ({number})" for number, name in enumerate(names, 1)]


def having(fits: Sequence[Fit], analysis: Callable[[Fit], T]) -> dict[Fit, T]:
    """The analysis of each fit for which it has a meaning. There must be one."""
    found, reasons = {}, []
    for fit in fits:
        try:
            found[fit] = analysis(fit)
        except NoMeaning as reason:
            reasons.append(f"{fit.name}: {reason}")
    if not found:
        raise NoMeaning(" ".join(reasons))
    return found


def chosen(fits: Sequence[Fit], names: Names) -> list[str]:
    """The names asked for; by default every free and derived one, with each group together."""
    if not names:
        every = list(dict.fromkeys(name for fit in fits for name in fit.result.names))
        groups = [group_of(fits, name) for name in every]
        return sorted(every, key=lambda name: groups.index(group_of(fits, name)))
    known = dict.fromkeys(name for fit in fits for name in fit.result.problem.parameters.coefficients)
    for name in (names := [names] if isinstance(names, str) else names):
        if name not in known:
            raise InputError(f"there is no coefficient {name!r}. {suggest(name, known)}")
    return list(dict.fromkeys(names))


def label_of(fits: Sequence[Fit], name: str) -> str:
    return label(name, next((own.label for own in _definitions(fits, name) if own.label), None))


def row_labels(fits: Sequence[Fit], names: Sequence[str]) -> tuple[list[str], float]:
    """Labels for a row each, and a row's height."""
    return crowded([label_of(fits, name) for name in names])


def group_of(fits: Sequence[Fit], name: str) -> str:
    return next((own.group for own in _definitions(fits, name) if own.group), "")


def _definitions(fits: Sequence[Fit], name: str) -> list[Coefficient]:
    return [own for fit in fits if (own := fit.result.problem.parameters.coefficients.get(name))]


def _described(result: Result) -> str:
    if not result.problem.data.datasets:
        return "SMEFiT" + ", individual" * (result.method == "individual")
    if result.method == "linear":
        return result.method
    tables = result.problem.prediction
    model = "non-linear" if result.problem.parameters.formulas else "linear" if tables.is_linear else "quadratic"
    return model if result.method == "nested" else f"{model}, {result.method}"
