"""Tables of chi2 scans."""

from collections.abc import Iterator, Sequence

import numpy as np

from bayesfit.analysis.chi2_curve import Curve
from bayesfit.analysis.scan import Scan
from bayesfit.model.problem import Problem
from bayesfit.result.result import Result, problem_of
from bayesfit.result.verdict import NOT_CONVERGED, UNCONSTRAINED
from bayesfit.tables.bounds import LEVELS
from bayesfit.tables.cells import Name, Rounded, interval_cells
from bayesfit.tables.names import labelled
from bayesfit.tables.table import Table


def scan_table(source: Result | Problem, scan: Scan, levels: Sequence[float] = LEVELS) -> Table:
    """A row for each interval."""
    rows: list[tuple] = []
    for name, kind, curve in _curves(source, scan):
        for level in sorted(set(levels)):
            marks = curve.marks(level)
            if UNCONSTRAINED in marks or NOT_CONVERGED in marks:
                rows.append((name, kind, None, level, None, None, ", ".join(marks)))
                continue
            for low, high in curve.intervals(level):
                best = Rounded(curve.best_fit, high - low)
                rows.append((name, kind, best, level, *interval_cells(low, high), ", ".join(marks)))
    note = "Intervals are where delta chi2 is below the level's quantile for one degree of freedom: 3.84 at 95%."
    columns = ["coefficient", "scan", "best fit", "level", "low", "high", "marks"]
    return Table.of("Intervals from chi2 scans", columns, rows, [note, *scan.notes], about=source)


def curves_table(source: Result | Problem, scan: Scan) -> Table:
    rows = []
    for name, kind, curve in _curves(source, scan):
        steps = np.gradient(curve.values) if len(curve.values) > 1 else [0.0]
        for node, (value, step) in enumerate(zip(curve.values, steps, strict=True)):
            chi2 = Rounded(curve.chi2[node], 0.1), Rounded(curve.delta_chi2[node], 0.1)
            rows.append((name, kind, Rounded(value, step), *chi2, "" if curve.converged[node] else NOT_CONVERGED))
    columns = ["coefficient", "scan", "value", "chi2", "delta chi2", "marks"]
    return Table.of("chi2 scans", columns, rows, scan.notes, about=source)


def _curves(source: Result | Problem, scan: Scan) -> Iterator[tuple[Name, str, Curve]]:
    known = labelled([problem_of(source)])
    for name, curve in scan.profile.items():
        if name in scan.individual:
            yield known[name], "individual", scan.individual[name]
        yield known[name], "profile", curve
