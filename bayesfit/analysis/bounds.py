"""Bounds on each coefficient."""

from bayesfit.errors import InputError
from bayesfit.result.marginal import Marginal, SampleMarginal
from bayesfit.result.result import Result


def marginals(result: Result) -> dict[str, Marginal]:
    assert result.samples is not None
    return dict(zip(result.names, map(SampleMarginal, result.samples.T), strict=True))


def bounds(result: Result, level: float = 0.95) -> dict[str, tuple[float, float]]:
    """The central interval that holds `level` of each coefficient's distribution."""
    if not 0 < level < 1:
        raise InputError(f"the level is {level:g}, but must lie between 0 and 1, such as 0.95.")
    return {name: marginal.central(level) for name, marginal in marginals(result).items()}
