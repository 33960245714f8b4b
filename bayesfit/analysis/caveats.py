"""What every table and figure must say of the fits that it shows."""

from collections.abc import Mapping

from bayesfit.result.result import Result

Fits = Mapping[str, Result]


def named_caveats(fits: Fits) -> list[str]:
    """Each caveat once, after the names of the fits that have it. One fit needs no name."""
    if len(fits) == 1:
        return next(iter(fits.values())).caveats
    whose: dict[str, list[str]] = {}
    for name, result in fits.items():
        for caveat in result.caveats:
            whose.setdefault(caveat, []).append(name)
    return [f"{', '.join(names)}: {caveat}" for caveat, names in whose.items()]
