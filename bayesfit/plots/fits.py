"""The fits that a figure shows: their names and colours, and each analysis of them, made once."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import cycle
from typing import TypeVar

from matplotlib.colors import to_hex

from bayesfit.analysis import correlations, fisher, goodness, pca, scan
from bayesfit.analysis.coefficients import imported, kind_of_prediction, power_of_tev
from bayesfit.analysis.correlations import Correlations
from bayesfit.analysis.fisher import Fisher
from bayesfit.analysis.pca import PCA
from bayesfit.analysis.quoted import Quoted, quoted
from bayesfit.errors import InputError, NoMeaning
from bayesfit.plots.lettering import label
from bayesfit.plots.style import series_colours, styled
from bayesfit.result.marginal import Marginal
from bayesfit.result.result import Result
from bayesfit.tables.cells import Name
from bayesfit.tables.names import fit_name, numbered

T = TypeVar("T")


@dataclass(eq=False)
class DrawnFit:
    name: str
    result: Result
    colour: str
    dashes: str
    _quoted: dict[float, dict[str, Quoted]] = field(default_factory=dict)
    _predictions: dict[float, goodness.Bands] = field(default_factory=dict)
    _scans: dict[tuple[str, ...], scan.Scan] = field(default_factory=dict)

    @property
    def label(self) -> str:
        return label(fit_name(self.name))

    @property
    def warning(self) -> str:
        """A few words for the legend."""
        if not self.result.verdict.trusted:
            return "failed its checks"
        return "" if self.result.kind.is_posterior else "not a posterior"

    @property
    def title(self) -> str:
        return f"{self.label} ({self.warning})" if self.warning else self.label

    @property
    def has_tables(self) -> bool:
        return bool(self.result.problem.data.datasets)

    @property
    def with_tables(self) -> Result:
        if not self.has_tables:
            raise NoMeaning("it holds samples, but no data or theory tables.")
        return self.result

    @property
    def marginals(self) -> dict[str, Marginal]:
        return self.result.distribution.marginals

    @property
    def fixed(self) -> dict[str, float]:
        return self.result.problem.parameters.fixed

    def bound(self, name: str, level: float = 0.95) -> Quoted:
        """As the tables quote it. It is empty for a name that the fit lacks."""
        if level not in self._quoted:
            self._quoted[level] = quoted(self.result, level)
        return self._quoted[level].get(name, Quoted())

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

    def predictions(self, level: float = 0.68) -> goodness.Bands:
        if level not in self._predictions:
            self._predictions[level] = goodness.predictions(self.with_tables, level)
        return self._predictions[level]

    def scanned(self, names: Sequence[str]) -> scan.Scan:
        """Of those of the names that are free in this fit."""
        free = tuple(name for name in names if name in self.result.problem.free)
        if not free:
            raise NoMeaning(f"only free coefficients are profiled, and it has none among {', '.join(names)}.")
        require_marginals([self])
        if free not in self._scans:
            self._scans[free] = scan.scan(self.with_tables, free)
        return self._scans[free]


GivenFits = Result | Sequence[Result] | Mapping[str, Result] | Sequence[DrawnFit]


@styled()
def gathered(fits: GivenFits) -> list[DrawnFit]:
    """One result, several, or a dict of them by the names that legends are to show."""
    if not isinstance(fits, Mapping):
        given = [fits] if isinstance(fits, Result) else list(fits)
        ready = [fit for fit in given if isinstance(fit, DrawnFit)]
        if ready and len(ready) == len(given):
            return ready
        results = [_result(fit) for fit in given]
        fits = dict(zip(numbered(map(_described, results)), results, strict=True))
    if not fits:
        raise InputError("there is nothing to draw. Give at least one result.")
    colours = cycle(map(to_hex, series_colours()))
    dashes = cycle(["-", "--", "-.", ":"])
    return [DrawnFit(str(name), _result(result), next(colours), next(dashes)) for name, result in fits.items()]


def results_of(fits: Sequence[DrawnFit]) -> dict[str, Result]:
    return {fit.name: fit.result for fit in fits}


def having(fits: Sequence[DrawnFit], analysis: Callable[[DrawnFit], T]) -> dict[DrawnFit, T]:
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


def require_marginals(fits: Sequence[DrawnFit]) -> None:
    if not any(fit.marginals for fit in fits):
        raise NoMeaning(f"no coefficient of {' or '.join(fit.name for fit in fits)} has a distribution. Draw `bounds`.")


def bounds_of(fits: Sequence[DrawnFit], names: Sequence[Name], level: float = 0.95) -> list[Quoted]:
    return [fit.bound(name.text, level) for fit in fits for name in names]


def sm_of(fits: Sequence[DrawnFit], name: str) -> float:
    """According to the first fit that has the coefficient."""
    problems = (fit.result.problem for fit in fits)
    return next((problem.parameters.sm[name] for problem in problems if name in problem.parameters.sm), 0.0)


def unit(fits: Sequence[DrawnFit], names: Sequence[str]) -> str:
    """That of the coefficients, if they all have one and the same."""
    every = [fit.result.problem.parameters for fit in fits]
    powers = {power_of_tev(own, name) for own in every for name in names if name in own.coefficients}
    if len(powers) != 1 or powers == {0}:
        return ""
    return f" [TeV$^{{{powers.pop()}}}$]"


def _result(given: object) -> Result:
    if not isinstance(given, Result):
        raise InputError("figures are drawn from results. Open a file with `bayesfit.load`.")
    return given


def _described(result: Result) -> str:
    """The model, and the method unless it is the usual one or is said already."""
    problem = result.problem
    if imported(result):
        return "SMEFiT" if result.distribution.joint else f"SMEFiT, {result.method}"
    model = kind_of_prediction(problem)
    return model if result.kind.has_runs else ", ".join(dict.fromkeys([model, result.method]))
