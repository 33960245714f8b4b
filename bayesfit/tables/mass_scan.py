"""The table of a mass scan."""

from collections.abc import Iterator

import numpy as np

from bayesfit.analysis.bounds import bounds
from bayesfit.studies.mass_scan import MassScan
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
        lightest, _ = bounds(scan.result, scan.level)[name]
        yield f"Every scanned mass is excluded at {level}. Beyond them, the limit is {name} > {lightest:.4g}."
    elif scan.limit is None:
        yield f"There is no {level} limit: the lightest scanned mass is allowed."
    else:
        yield f"The {level} limit is {name} > {scan.limit:.4g}."
    if scan.allowed and scan.allowed[0][1] < scan.masses[-1]:
        intervals = " and ".join(f"{low:.4g} to {high:.4g}" for low, high in scan.allowed)
        yield f"Some heavier masses are excluded too. Of the scanned range, only {intervals} is allowed."
    yield from (check.text for check in scan.result.verdict.checks if not check.passed)
