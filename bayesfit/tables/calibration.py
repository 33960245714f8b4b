"""The table of a calibration."""

from bayesfit.studies.calibration import Calibration
from bayesfit.tables.table import Table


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
