"""Directions in which a published covariance is zero but for rounding. They must not act as measurements."""

from dataclasses import dataclass

import numpy as np

from bayesfit.arrays import Array
from bayesfit.errors import InputError
from bayesfit.model.likelihood.uncertainty import covariance_of
from bayesfit.readers.measurement import Measurement
from bayesfit.readers.printed.digits import rounding

_THIN = 0.05  # of the bins' own variances; wider directions are never the work of rounding
_FIXED = 1e-3  # a sum as narrow as this is fixed, however many digits there are
_SUM_RULE, _UNRESOLVED = 5.0, 2.0  # in standard deviations of the rounding: a sum rule is expected, and others are not


def is_normalised(measurement: Measurement, keep: Array) -> bool:
    """Whether the sum of these bins is fixed. Any other direction that the digits cannot resolve is refused."""
    spectrum = _Spectrum.of(measurement, keep)
    if spectrum is None:
        return False
    variances, directions = np.linalg.eigh(spectrum.correlation)
    if variances[0] > _THIN:
        return False
    values = measurement.values[keep] / spectrum.errors
    sums = [spectrum.errors]
    if (widths := measurement.widths) is not None and np.isfinite(widths[keep]).all():
        sums.append(spectrum.errors * widths[keep])
    if _is_sum(directions[:, 0], values, spectrum):  # of a density whose widths are not given
        sums.append(directions[:, 0])
    normalised = bool((values >= -3).all()) and any(spectrum.unresolved(own, _SUM_RULE, _FIXED) for own in sums)
    if normalised:
        # What is left is all that a change of scale leaves as it is.
        others = np.linalg.svd(values[None])[2][1:].T
        variances, directions = np.linalg.eigh(others.T @ spectrum.correlation @ others)
        directions = others @ directions
    for variance, direction in zip(variances, directions.T, strict=True):
        if variance < _THIN and spectrum.unresolved(direction, _UNRESOLVED):
            raise _refusal(variance, direction, keep, measurement)
    return normalised


@dataclass(frozen=True)
class _Spectrum:
    """All in units of the bins' `errors`. `rounding` is that of the correlations, and `jitter` the values'."""

    errors: Array
    correlation: Array
    rounding: Array
    jitter: Array

    @classmethod
    def of(cls, measurement: Measurement, keep: Array) -> "_Spectrum | None":
        parts = [part.select(keep) for part in measurement.uncertainties]
        if measurement.rounding is None or len(keep) < 2 or all(part.sigmas is not None for part in parts):
            return None
        independent = sum(part.variances for part in parts if part.sigmas is not None)
        if measurement.matrix_rounding is None and np.all(independent > 0):
            return None  # these errors are the least in any direction, however the others are rounded
        covariance = covariance_of(parts, len(keep))
        if (covariance.diagonal() <= 0).any():  # theory errors must make up for it, or the fit refuses
            return None
        errors = np.sqrt(covariance.diagonal())
        products = np.outer(errors, errors)
        entries = np.zeros_like(products)
        if measurement.matrix_rounding is not None:
            entries = measurement.matrix_rounding[np.ix_(keep, keep)] / products
        # Rounded shifts cannot cancel in a sum any better than values can.
        shifts = [rounding(row, 2) for part in parts if part.shifts is not None for row in part.shifts]
        jitter = np.sqrt(measurement.rounding[keep] ** 2 + sum(own**2 for own in shifts)) / errors
        return cls(errors, covariance / products, entries, jitter)

    def unresolved(self, direction: Array, margin: float, floor: float = 1e-12) -> bool:
        """Whether the variance along a direction is no more than rounding could give or take."""
        unit = direction / np.linalg.norm(direction)
        variance, shares = unit @ self.correlation @ unit, unit**2
        # A rounding error is uniform, with a third of its largest square for a variance.
        from_entries = margin * np.sqrt(2 * shares @ self.rounding**2 @ shares / 3)
        worst = np.abs(unit) @ self.rounding @ np.abs(unit)
        from_values = margin * shares @ self.jitter**2 / 3
        return bool(variance < min(_THIN, max(floor, min(from_entries, worst) + from_values)))


def _is_sum(direction: Array, values: Array, spectrum: _Spectrum) -> bool:
    """Whether all bins enter with one sign, as far as the direction can be told, and add up to something."""
    signed = direction * np.sign(direction @ values)
    present = np.count_nonzero(signed > 0.01)
    blur = max(0.01, 4 * spectrum.rounding.max())
    return bool(signed.min() > -blur and present > len(signed) / 2 and signed @ values > 3)


def _refusal(variance: float, direction: Array, keep: Array, measurement: Measurement) -> InputError:
    sizes = np.abs(direction)
    involved = keep[sizes > 0.1 * sizes.max()]
    labels = "; ".join((measurement.keys or measurement.labels)[index] for index in involved[:12])
    more = f" and {len(involved) - 12} more" if len(involved) > 12 else ""
    cause = "is not positive definite" if variance <= 0 else "is singular to the printed digits"
    return InputError(
        f"the covariance {cause} in a combination of the bins {labels}{more}. Check the correlations, give more "
        f"digits, or leave out a bin that the others determine, as with drop_bins = [{keep[sizes.argmax()]}]."
    )
