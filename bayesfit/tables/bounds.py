"""Tables of bounds. Each shows the marks, and none quotes a limit for an unconstrained coefficient."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bayesfit.analysis import bounds
from bayesfit.analysis.scope import NoMeaning, gaussian
from bayesfit.arrays import Array
from bayesfit.result.curves import PAIR_MARKS
from bayesfit.result.result import Result
from bayesfit.result.verdict import UNCONSTRAINED
from bayesfit.tables.table import Table, shown

_KINDS = {
    "nested": "the posterior",
    "linear": "the exact linear fit",
    "iterative": "the Gaussian approximation at the best fit",
    "individual": "individual fits, with all other coefficients at zero",
    "pairwise": "pairwise fits: each coefficient's widest",
    "replicas": "the replicas' best fits",
}


def percent(level: float) -> str:
    return f"{100 * level:.10g}%"


def ends(level: float, prefix: str = "") -> list[str]:
    return [f"{prefix}{percent(level)} low", f"{prefix}{percent(level)} high"]


def bounds_table(result: Result, levels: Sequence[float] = (0.68, 0.95), brief: bool = False) -> Table:
    """Central intervals, and the disjoint ones at the highest level. `brief` leaves out best fit, pull and reach."""
    summaries = bounds.summaries(result, levels := sorted(set(levels)))
    last = summaries[-1]
    columns: dict[str, Any] = {"coefficient": list(last)}
    notes = []
    if not brief:
        best = bounds.best_values(result)
        columns["best fit"] = [best[name] if bound.constrained else None for name, bound in last.items()]
    columns["median"] = [bound.median for bound in last.values()]
    for level, summary in zip(levels, summaries, strict=True):
        low, high = ends(level)
        columns |= {low: [b.low for b in summary.values()], high: [b.high for b in summary.values()]}
    if (fit := gaussian(result)) is not None:
        alone = np.pad(fit["sigma_individual"], (0, len(last) - len(result.problem.free)), constant_values=np.nan)
        columns |= {"sigma": [bound.std for bound in last.values()], "sigma alone": alone}
        notes.append("Sigma alone is the uncertainty from the data with all other coefficients fixed.")
    if result.method == "pairwise":
        partners = [result.problem.free[index] for index in result.arrays["pairwise/partner"]]
        columns["fitted with"] = partners + [""] * (len(last) - len(partners))
    if not brief:
        columns |= {"pull": [b.pull for b in last.values()], "reach (TeV)": [b.reach for b in last.values()]}
        notes.append("The pull is mean / sigma. The reach is 1 / sqrt(half the 95% interval), for values in TeV^-2.")
        notes += result.verdict.remarks() + [result.verdict.headline] * (not result.verdict.trusted)
        if any(term.function is None for term in result.problem.external) and result.method == "nested":
            notes.append("The best fit is the best sample, as a result file cannot hold extra likelihood terms.")
    columns["marks"] = [", ".join(b.marks + ("spans a gap",) * b.spans_gap) for b in last.values()]
    if any(len(bound.intervals) > 1 for bound in last.values()):
        columns[f"{percent(levels[-1])} disjoint intervals (mass)"] = [_disjoint(bound) for bound in last.values()]
    if absent := [name for name in result.names if name not in last]:
        notes.append(f"These follow from several free coefficients, and so have no bound here: {', '.join(absent)}.")
    title = f"Central intervals of {_KINDS.get(result.method, result.method)}"
    return Table.of(title, list(columns), zip(*columns.values(), strict=True), notes)


def intervals_table(result: Result, levels: Sequence[float] = (0.68, 0.95)) -> Table:
    """The highest-density regions, with a row for each disjoint interval."""
    summaries = bounds.summaries(result, sorted(set(levels)))
    rows = [
        (name, bound.level, *interval, ", ".join(bound.marks))
        for name in summaries[0]
        for bound in (summary[name] for summary in summaries)
        for interval in bound.intervals or [(None, None, None)]
    ]
    title = f"Highest-density intervals of {_KINDS.get(result.method, result.method)}"
    notes = result.verdict.remarks() + [result.verdict.headline] * (not result.verdict.trusted)
    return Table.of(title, ["coefficient", "level", "low", "high", "mass", "marks"], rows, notes)


def pairs_table(result: Result) -> Table:
    """Each coefficient's bounds in each of its pairwise fits."""
    if result.method != "pairwise":
        raise NoMeaning(f"only pairwise fits have bounds for each pair, and this fit is {result.method}.")
    own, names = result.group("pairwise"), result.problem.free
    rows = []
    for pair, limits, flags in zip(own["pairs"], own["bounds"], own["marks"], strict=True):
        for side in (0, 1):
            marks = [mark for mark, flag in zip(PAIR_MARKS, flags[side], strict=True) if flag]
            quoted = [None] * 4 if UNCONSTRAINED in marks else limits[side].ravel()
            rows.append((names[pair[side]], names[pair[1 - side]], *quoted, ", ".join(marks)))
    rows.sort(key=lambda row: names.index(row[0]))
    columns = ["coefficient", "fitted with", *ends(0.68), *ends(0.95), "marks"]
    return Table.of("Central intervals of each pairwise fit", columns, rows)


def minima_table(result: Result) -> Table:
    """The distinct minima that an iterative fit found."""
    if result.method != "iterative":
        raise NoMeaning(f"only iterative fits list their minima, and this fit is {result.method}.")
    own = result.group("iterative")
    rows = [(n, value, *point) for n, (value, point) in enumerate(zip(own["values"], own["minima"], strict=True), 1)]
    return Table.of("Minima of chi2 plus the Gaussian priors", ["minimum", "chi2 + priors", *result.problem.free], rows)


def contours_table(result: Result, x: str, y: str, contours: dict[float, list[Array]]) -> Table:
    """A row for each vertex of each closed path."""
    rows = [
        (level, number, *vertex)
        for level, paths in contours.items()
        for number, path in enumerate(paths, 1)
        for vertex in path.tolist()
    ]
    notes = [f"{name}: {', '.join(marks)}." for name in (x, y) if (marks := result.verdict.marks.get(name))]
    return Table.of(f"Contours with x = {x} and y = {y}", ["level", "path", "x", "y"], rows, notes)


def _disjoint(bound: bounds.Bound) -> str:
    parts = [f"[{shown(low)}, {shown(high)}] ({mass:.1%})" for low, high, mass in bound.intervals]
    return " ".join(parts) if len(parts) > 1 else ""
