"""Tables of many fits: a study's summary, a calibration and a mass scan."""

from collections.abc import Iterator, Sequence

import numpy as np

from bayesfit.result.verdict import AT_CURVE_EDGE, WALL_MARKS
from bayesfit.studies.calibration import Calibration
from bayesfit.studies.masses.scan import MassScan
from bayesfit.studies.summary_file import COLUMNS, Row, bound_in
from bayesfit.studies.variations import Fit
from bayesfit.tables.cells import Rounded, percent
from bayesfit.tables.table import Table


def summary_table(finished: Sequence[tuple[Fit, list[Row]]], axes: Sequence[str]) -> Table:
    """As CSV it is summary.csv. Each row has its own fit's verdict, so the table has no caveats."""
    lines, read = [], []
    for fit, rows in finished:
        for row in rows:
            lines.append([fit.name, *(row[column] for column in COLUMNS[1:]), *map(fit.options.get, axes)])
            verdict = ". ".join(filter(None, ["good" if row["trusted"] else "failed", row["caveats"]]))
            read.append([fit.name, row["name"], bound_in(row), row["method"], verdict])
    title = "95% bounds of every fit"
    reading = Table.of(title, ["fit", "name", "bound", "method", "verdict"], read, about=None)
    return Table.of(title, [*COLUMNS, *(f"vary.{axis}" for axis in axes)], lines, about=None).read_as(reading)


def calibration_table(calibration: Calibration) -> Table:
    histograms, count = calibration.histograms(), len(calibration.ranks)
    columns = ["coefficient", "68% coverage", "68% error", "95% coverage", "95% error", "p uniform"]
    columns += [f"rank bin {n}" for n in range(1, histograms.shape[1] + 1)]
    values = [*calibration.coverage(0.68), *calibration.coverage(0.95), calibration.uniformity(), *histograms.T]
    if not calibration.from_prior:
        finding = "At one point the ranks need not be uniform: the coverage is the frequentist one there."
    elif failed := calibration.miscalibrated:
        finding = f"Miscalibrated: the ranks of {', '.join(failed)} are not uniform, or too often in the tails."
    else:
        finding = "Calibrated: all ranks are consistent with uniform."
    notes = [finding, f"{calibration.trusted.sum()} of {count} fits had a good verdict. Errors are binomial."]
    title = f"Calibration over {count} pseudo-experiments, with seed {calibration.seed}"
    return Table.of(title, columns, zip(calibration.names, *values, strict=True), notes, about=None)


def mass_scan_table(scan: MassScan) -> Table:
    columns = [scan.name, "chi2", "delta chi2", *scan.couplings]
    chi2, rises = ([Rounded(value, 1) for value in values] for values in (scan.chi2, scan.chi2 - scan.minimum))
    rows = zip(scan.masses, chi2, rises, *scan.couplings.values(), strict=True)
    return Table.of(f"Scan of the mass {scan.name}", columns, rows, _mass_notes(scan), about=scan.result)


def _mass_notes(scan: MassScan) -> Iterator[str]:
    name, level = scan.name, percent(scan.level)
    place = f"at {name} = {scan.best_mass:.4g}" if np.isfinite(scan.best_mass) else "where the mass is infinite"
    yield f"The lowest chi2 is {scan.minimum:.2f}, {place}. A delta chi2 above {scan.threshold:.2f} is excluded."
    if scan.couplings:
        yield f"At each mass, chi2 is minimised over {', '.join(scan.couplings)}."
    if not scan.allowed:
        yield f"Every scanned mass is excluded at {level}. {_elsewhere(scan)}"
    elif scan.limit is None and AT_CURVE_EDGE in scan.result.verdict.marks.get(name, ()):
        yield f"There is no {level} limit: a tabulated likelihood ends before it excludes any mass."
    elif scan.limit is None:
        yield f"There is no {level} limit: the lightest scanned mass is allowed."
    else:
        yield f"The {level} limit is {name} > {scan.limit:.4g}."
    if scan.allowed and scan.allowed[0][1] < scan.masses[-1]:
        intervals = " and ".join(f"{low:.4g} to {high:.4g}" for low, high in scan.allowed)
        yield f"Some heavier masses are excluded too. Of the scanned range, only {intervals} is allowed."
    verdict = scan.result.verdict
    yield from verdict.remarks(only=WALL_MARKS)
    yield from (check.text for check in verdict.checks if not check.passed)


def _elsewhere(scan: MassScan) -> str:
    intervals = scan.result.distribution.allowed(scan.name, scan.level) or []
    if len(intervals) == 1 and intervals[0][1] == np.inf:
        return f"Beyond them, the limit is {scan.name} > {intervals[0][0]:.4g}."
    return f"Beyond them, {' and '.join(f'{max(low, 0):.4g} to {high:.4g}' for low, high in intervals)} is allowed."
