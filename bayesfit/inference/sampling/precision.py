"""How precise the bounds of a small fit must be. Its samples are cheap, so it takes more until they are."""

import numpy as np

from bayesfit.model.problem import Problem

# The error of a 95% bound to aim at, in widths, times the root of the samples that were asked for. By default that is
# 0.45%, so that no bound is off by 2%. A Gaussian's independent samples give 0.68, and an exponential tail's 1.7.
FINE = 0.8
MOST_SETS = 16  # of as many samples as were asked for
_FEW = 4  # coefficients. With more, one of them nearly always has a long tail, and every fit would pay for it.
_MISSED = 1.6  # times the aim: with a larger error, one bound in two hundred would be off by 2%


def is_small(problem: Problem) -> bool:
    return problem.coefficient_count <= _FEW


def most_error(problem: Problem) -> float:
    """Of a 95% bound, in widths, if the fit is to be trusted."""
    return _MISSED * FINE / np.sqrt(problem.settings.samples) if is_small(problem) else np.inf
