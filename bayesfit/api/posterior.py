"""`Posterior`: a result, with the analyses as its methods."""

from collections.abc import Callable, Sequence
from dataclasses import fields
from html import escape
from importlib import import_module
from pathlib import Path
from typing import Any, overload

from bayesfit.analysis import best_fit, bounds, correlations, fisher, goodness, pca, scan
from bayesfit.analysis.best_fit import BestFit
from bayesfit.analysis.bounds import Bound
from bayesfit.analysis.correlations import Correlations
from bayesfit.analysis.fisher import Fisher
from bayesfit.analysis.forecast import Forecast, forecast
from bayesfit.analysis.pca import PCA
from bayesfit.analysis.quoted import Quoted, quoted
from bayesfit.analysis.scan import Scan
from bayesfit.arrays import Array
from bayesfit.errors import InputError, suggest
from bayesfit.execution.executor import Executor, silent, usable_cores
from bayesfit.execution.output import claimed
from bayesfit.result.hdf5 import write_result
from bayesfit.result.marginal import Interval
from bayesfit.result.result import Result
from bayesfit.studies import impact, tension
from bayesfit.studies.impact import Impact
from bayesfit.studies.parts import By
from bayesfit.studies.tension import Tension
from bayesfit.tables.bounds import bounds_table


class Posterior(Result):
    """What `bayesfit.run` and `bayesfit.load` return."""

    @classmethod
    def of(cls, result: Result) -> "Posterior":
        return cls(**{field.name: getattr(result, field.name) for field in fields(result)})

    def __getitem__(self, name: str) -> Array:
        """The samples of a free, derived or fixed coefficient, a helper or a nuisance parameter."""
        parameters = self.problem.parameters
        if name not in parameters.coefficients:
            raise InputError(f"there is no coefficient {name!r}. {suggest(name, parameters.coefficients)}")
        points = self.distribution.points
        if self.samples is not None and name in self.names:
            return self.samples[:, self.names.index(name)]
        return parameters.values(points, [name])[:, 0]

    def quoted(self, level: float = 0.95) -> dict[str, Quoted]:
        """Each coefficient's bound as tables and figures give it, with its disjoint parts, marks and verdict."""
        found = quoted(self, level)
        return {name: found[name] for name in self.distribution.names}

    def bounds(self, level: float = 0.95) -> dict[str, tuple[float, float]]:
        """Each coefficient's central interval, whatever its marks. For the bound to quote, use `quoted`."""
        return bounds.bounds(self, level)

    def intervals(self, level: float = 0.95) -> dict[str, list[Interval]]:
        """Each coefficient's highest-density region, as (low, high, mass): empty if it is unconstrained."""
        return {name: list(bound.intervals) for name, bound in self.summary(level).items()}

    def summary(self, level: float = 0.95) -> dict[str, Bound]:
        """Each coefficient's intervals, moments, pull, reach and marks."""
        return bounds.summary(self, level)

    def nuisances(self, level: float = 0.95) -> dict[str, Bound]:
        """As `summary`, for the nuisance parameters, which no other bounds list."""
        return bounds.nuisances(self, level)

    def best_fit(self) -> BestFit:
        """Where chi2 plus the Gaussian priors is least."""
        return best_fit.best_fit(self)

    def chi2(self, by: goodness.By = "dataset") -> goodness.Chi2:
        """chi2 of the SM and of the best fit, by `dataset` or by `group`."""
        return goodness.chi2(self, by)

    @overload
    def predictions(self, level: float = 0.68) -> goodness.Bands: ...

    @overload
    def predictions(self, level: float = 0.68, *, table: str | Path, **reading: Any) -> Forecast: ...

    def predictions(
        self, level: float = 0.68, *, table: str | Path | None = None, **reading: Any
    ) -> goodness.Bands | Forecast:
        """The data, the SM, the best fit and the fit's band at each point.

        With a `table`, the band of that theory file instead. `bins`, `units` and `order` say how to read it.
        """
        if table is None:
            return goodness.predictions(self, level, **reading)
        return forecast(self, table, level, **reading)

    def impact(
        self,
        by: By = "dataset",
        parts: Sequence[str] | None = None,
        *,
        jobs: int | None = None,
        progress: Callable[[str, float], None] = silent,
    ) -> Impact:
        """How each 95% width changes without each `dataset`, `group` or `systematic`, or only those in `parts`."""
        return impact.impact(self, by, parts, Executor(jobs or usable_cores(), progress))

    def tension(
        self,
        by: goodness.By = "dataset",
        parts: Sequence[str] | None = None,
        *,
        experiments: int = tension.EXPERIMENTS,
        seed: int | None = None,
        jobs: int | None = None,
        progress: Callable[[str, float], None] = silent,
    ) -> Tension:
        """Whether each `dataset` or `group`, or only those in `parts`, agrees with the rest."""
        return tension.tension(self, by, parts, experiments, seed, Executor(jobs or usable_cores(), progress))

    def bayes_factor(self) -> goodness.BayesFactor:
        return goodness.bayes_factor(self)

    def correlations(self) -> Correlations:
        return correlations.correlations(self)

    def fisher(self) -> Fisher:
        return fisher.fisher(self)

    def pca(self, centred: bool = False) -> PCA:
        """Principal components of the whitened linear table."""
        return pca.pca(self, centred)

    def contours(self, x: str, y: str, levels: Sequence[float] = (0.68, 0.95)) -> dict[float, list[Array]]:
        """For each level, closed paths of shape (n, 2) around the smallest region with that much of the mass."""
        from bayesfit.analysis.contours import contours

        return contours(self, x, y, levels)

    def scan(self, names: Sequence[str] | None = None) -> Scan:
        """chi2 curves of free coefficients, one at a time and profiled."""
        return scan.scan(self, names)

    def to_pandas(self) -> Any:
        return self._exported("pandas")

    def to_getdist(self) -> Any:
        return self._exported("getdist")

    def to_anesthetic(self, nested: bool = False) -> Any:
        return self._exported("anesthetic", nested=nested)

    def to_arviz(self) -> Any:
        return self._exported("arviz")

    def save(self, path: str | Path, overwrite: bool = False) -> None:
        with claimed(Path(path), overwrite, self.problem.source.hashes):
            write_result(self, Path(path))

    def __str__(self) -> str:
        return f"{self._heading()}\n\n{bounds_table(self, brief=True)}\n\n{self.verdict}"

    __repr__ = __str__

    def _repr_html_(self) -> str:
        verdict = f'<pre style="white-space: pre-wrap">{escape(str(self.verdict))}</pre>'
        return f"<div><p>{escape(self._heading())}</p>{bounds_table(self, brief=True).html()}{verdict}</div>"

    def _heading(self) -> str:
        parameters, data = self.problem.parameters, self.problem.data
        counts = f"free coefficients: {len(parameters.free) - len(parameters.nuisances)}"
        if parameters.nuisances:
            counts += f"; nuisance parameters: {len(parameters.nuisances)}"
        counts += f"; datasets: {len(data.datasets)}; points: {len(data.values)}"
        return f"Method: {self.method}; {counts}"

    def _exported(self, package: str, **options: Any) -> Any:
        return getattr(import_module("bayesfit.export.packages"), f"to_{package}")(self, **options)
