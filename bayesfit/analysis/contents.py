"""What a problem holds, as tables and figures need to know it."""

from typing import Any

import numpy as np

from bayesfit.model.problem import Problem
from bayesfit.result.result import Result


def nuisances(problem: Problem) -> list[str]:
    return []


def sm_value(problem: Problem, name: str) -> float:
    return problem.parameters.coefficients[name].sm or 0.0


def entering(problem: Problem) -> dict[str, list[str]]:
    """For each dataset, the free coefficients that its prediction depends on."""
    [slopes] = problem.jacobian(problem.prior.draw(1, np.random.default_rng(0)), problem.prediction)
    return {
        dataset: np.compress(slopes[rows].any(axis=0), problem.free).tolist()
        for dataset, rows in problem.data.rows.items()
    }


def dimension(problem: Problem, name: str) -> int:
    coefficient = problem.parameters.coefficients[name]
    return coefficient.dimension or (4 if problem.parameters.nonlinear or coefficient.sm else 6)


def settings_used(result: Result) -> dict[str, Any]:
    """The `[fit]` table, with what the fit chose where the config left it to."""
    settings = result.problem.settings.model_dump() | {"method": result.method, "seed": result.seed}
    if result.kind.has_runs:
        own = result.group(result.method)
        births = own["log_likelihood_birth"]
        settings["runs"] = len(own["runs/index"])
        settings["live_points"] = int(np.count_nonzero(births == births.min()))
        settings["sweeps"] = int(own["runs/sweeps"].max())
    return {key: value for key, value in settings.items() if value is not None}
