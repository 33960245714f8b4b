"""Tables of chi2 scans."""

from collections.abc import Iterator, Sequence

from bayesfit.analysis.scan import Curve, Scan
from bayesfit.result.verdict import UNCONSTRAINED
from bayesfit.tables.table import Table


def scan_table(scan: Scan, levels: Sequence[float] = (0.68, 0.95)) -> Table:
    """A row for each interval."""
    rows: list[tuple] = []
    for name, kind, curve in _curves(scan):
        for level in sorted(set(levels)):
            if UNCONSTRAINED in (marks := curve.marks(level)):
                rows.append((name, kind, None, level, None, None, UNCONSTRAINED))
            else:
                rows += [
                    (name, kind, curve.best_fit, level, *ends, ", ".join(marks)) for ends in curve.intervals(level)
                ]
    note = "Intervals are where delta chi2 is below the level's quantile for one degree of freedom: 3.84 at 95%."
    columns = ["coefficient", "scan", "best fit", "level", "low", "high", "marks"]
    return Table.of("Intervals from chi2 scans", columns, rows, [note, *scan.notes])


def curves_table(scan: Scan) -> Table:
    rows = [
        (name, kind, *node, "" if converged else "not converged")
        for name, kind, curve in _curves(scan)
        for *node, converged in zip(curve.values, curve.chi2, curve.delta_chi2, curve.converged, strict=True)
    ]
    return Table.of("chi2 scans", ["coefficient", "scan", "value", "chi2", "delta chi2", "marks"], rows, scan.notes)


def _curves(scan: Scan) -> Iterator[tuple[str, str, Curve]]:
    for name, curve in scan.profile.items():
        if name in scan.individual:
            yield name, "individual", scan.individual[name]
        yield name, "profile", curve
