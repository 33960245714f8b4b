"""The table of a mass scan."""

from collections.abc import Iterator

import numpy as np

from bayesfit.result.verdict import AT_CURVE_EDGE, NEGATIVE_COUNTS
from bayesfit.studies.masses.scan import MassScan
from bayesfit.tables.cells import Rounded
from bayesfit.tables.table import Table


def mass_scan_table(scan: MassScan) -> Table:
    columns = [scan.name, "chi2", "delta chi2", *scan.couplings]
    chi2, rises = ([Rounded(value, 1) for value in values] for values in (scan.chi2, scan.chi2 - scan.minimum))
    rows = zip(scan.masses, chi2, rises, *scan.couplings.values(), strict=True)
    return Table.of(f"Scan of the mass {scan.name}", columns, rows, _notes(scan), about=scan.result)


def _notes(scan: MassScan) -> Iterator[str]:
    name, level = scan.name, f"{100 * scan.level:g}%"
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
    yield from verdict.remarks(only=(AT_CURVE_EDGE, NEGATIVE_COUNTS))
    yield from (check.text for check in verdict.checks if not check.passed)


def _elsewhere(scan: MassScan) -> str:
    intervals = scan.result.distribution.allowed(scan.name, scan.level) or []
    if len(intervals) == 1 and intervals[0][1] == np.inf:
        return f"Beyond them, the limit is {scan.name} > {intervals[0][0]:.4g}."
    return f"Beyond them, {' and '.join(f'{max(low, 0):.4g} to {high:.4g}' for low, high in intervals)} is allowed."
