"""The numbers that show whether a fit's runs converged."""

from dataclasses import dataclass

import numpy as np

from bayesfit.arrays import Array
from bayesfit.errors import NoMeaning
from bayesfit.result.result import Result


@dataclass(frozen=True)
class Convergence:
    """For each run, the share of its evidence `gathered` by each iteration, and its ln Z less that of all runs.

    `memory` is each parameter's correlation with the start of a walk, slowest first.
    """

    gathered: list[Array]
    differences: Array
    errors: Array
    memory: Array


def convergence(result: Result) -> Convergence:
    if not result.kind.has_runs:
        raise NoMeaning(f"only nested fits have runs to compare, and its method is {result.method}.")
    own = result.group(result.method)
    sums = [np.cumsum(np.exp(own["log_weights"][own["run"] == run])) for run in range(len(own["runs/index"]))]
    return Convergence(
        gathered=[evidence / evidence[-1] for evidence in sums],
        differences=own["runs/log_evidence"] - result.log_evidence,
        errors=own["runs/log_evidence_error"],
        memory=np.sort(own["runs/memory"].mean(axis=0))[::-1],
    )
