"""x"""

from bayesfit.execution.executor import Executor
from bayesfit.model.problem import Problem
from bayesfit.result.result import Result


def runs_alone(problem: Problem, seed: int) -> Result:
    from bayesfit.methods.merging import merge_runs
    from bayesfit.methods.nested import make_runs

    problem = problem.with_settings(problem.settings.for_method("nested"))
    return merge_runs(problem, make_runs(problem, seed, Executor()))
