"""What a problem holds, as tables and figures need to know it."""

from typing import Any

import numpy as np

from bayesfit.model.parameters import Parameters
from bayesfit.model.problem import Problem
from bayesfit.result.result import Result


def entering(problem: Problem) -> dict[str, list[str]]:
    """For each dataset, the free coefficients that its prediction depends on. Nuisance parameters are none."""
    [slopes] = problem.prediction_jacobian(problem.prior.draw(1, np.random.default_rng(0)))
    given = ~problem.is_nuisance
    return {
        dataset: np.compress(given & slopes[rows].any(axis=0), problem.free).tolist()
        for dataset, rows in problem.data.rows.items()
    }


def power_of_tev(parameters: Parameters, name: str) -> int:
    """That of a coefficient's unit, or 0. A coupling in a non-linear expression has a unit only if the config says."""
    coupling = parameters.coefficients[name].dimension is None and name in parameters.ancestors(parameters.nonlinear)
    return 4 - parameters.dimension(name) if parameters.is_wilson(name) and not coupling else 0


def imported(result: Result) -> bool:
    """Whether it is another program's samples, which come with no likelihood."""
    return not result.problem.datasets and not result.problem.python_terms


def kind_of_prediction(problem: Problem) -> str:
    if problem.predictions.formulas:
        return "non-linear"
    return "linear" if problem.predictions.polynomial.is_linear else "quadratic"


def settings_used(result: Result) -> dict[str, Any]:
    """The `[fit]` table, with what the fit chose where the config left it to."""
    settings = result.problem.settings.model_dump() | {"method": result.method, "seed": result.seed}
    if result.kind.has_runs:
        own = result.group(result.method)
        births = own["log_likelihood_birth"]
        settings["runs"] = len(own["runs/index"])
        settings["live_points"] = int(np.count_nonzero(births == births.min()))
        settings["sweeps"] = int(np.ceil(own["runs/sweeps"].max()))
    return {key: value for key, value in settings.items() if value is not None}
