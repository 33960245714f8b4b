"""What every table, figure and export of a fit must say of it."""

from collections.abc import Mapping

from bayesfit.result.result import Result

Fits = Mapping[str, Result]


def caveats(result: Result) -> list[str]:
    """Sentences that a reader needs before believing any number of this fit. An ordinary good fit has none."""
    found = []
    if not result.verdict.trusted:
        found.append(result.verdict.headline)
    return found


def named_caveats(fits: Fits) -> list[str]:
    """The caveats of several fits, each after its fit's name. One fit needs no name."""
    if len(fits) == 1:
        return caveats(*fits.values())
    return [f"{name}: {caveat}" for name, result in fits.items() for caveat in caveats(result)]
