"""Each free parameter's posterior and evidence with all others at zero, by quadrature."""

import numpy as np

from bayesfit.arrays import Array, Arrays
from bayesfit.execution.chunks import in_chunks
from bayesfit.execution.executor import Executor
from bayesfit.methods.demands import require_live_terms
from bayesfit.model.problem import Problem
from bayesfit.numerics.subspace import lines
from bayesfit.result.curves import packed
from bayesfit.result.marks import curve_marks
from bayesfit.result.result import Result
from bayesfit.result.verdict import Check, Verdict

_CHUNK = 64


def fit(problem: Problem, seed: int, executor: Executor) -> Result:
    require_live_terms(problem)

    def task(indices: Array) -> Arrays:
        found = lines(problem, indices)
        return packed([found.density(line, 64) for line in range(len(indices))]) | {
            "best_fit": np.array([found.lowest(line)[0] for line in range(len(indices))]),
            "log_evidence": found.log_integral + problem.prior.log_normalisation[indices],
            "resolved": np.full(len(indices), found.resolved),
        }

    own = in_chunks(executor, "individual fits", task, len(problem.free), _CHUNK)
    resolved = bool(own.pop("resolved").all())
    text = "every posterior is integrated over its whole prior." if resolved else "chi2 is too rough to integrate."
    verdict = Verdict((Check("quadrature", resolved, text),), curve_marks(problem.parameters, own))
    return Result(problem, "individual", seed, verdict, arrays={f"individual/{k}": v for k, v in own.items()})
