"""The nested fit: one pilot, then independent runs."""

from collections.abc import Iterable
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from bayesfit import limits
from bayesfit.arrays import Arrays
from bayesfit.execution.executor import Executor, Report
from bayesfit.model.problem import Problem
from bayesfit.result.result import Result
from bayesfit.sampling.nested.chains import run_chains
from bayesfit.sampling.nested.merge import merge_runs
from bayesfit.sampling.nested.pilot import run_pilot
from bayesfit.sampling.nested.plan import Plan
from bayesfit.sampling.nested.sampler import nested_run
from bayesfit.sampling.walk.targets import Constrained
from bayesfit.sampling.walk.walk import Walk


def fit(problem: Problem, seed: int, executor: Executor, only: Iterable[int] | None = None) -> Result:
    """Make all the runs, or `only` those with these indices, and merge them."""
    plan = Plan.of(problem)
    limits.fits_in_memory(6 * len(problem.parameters.names) * (problem.settings.samples + 50 * plan.total), "The fit")
    with executor.journal("pilot") as journal, threadpool_limits(1):
        rng = np.random.default_rng([seed, 0])
        pilot = run_pilot(problem, rng, journal, partial(executor.progress, "pilot"), executor.jobs)
    target, sweeps = Constrained(problem.prior, pilot.reference), problem.settings.sweeps or pilot.sweeps

    def one_run(index: int, report: Report) -> Arrays:
        with executor.journal(f"run-{index}") as journal:
            walk = Walk(pilot.stepper, pilot.schedule, pilot.jumps, np.random.default_rng([seed, 1, index]), journal)
            run = nested_run(walk, target, plan.live_points, sweeps, lambda done: report(done / 2))
            start = run["points"], run.pop("log_weights")
            run |= run_chains(walk, *start, plan.samples, sweeps, lambda done: report((1 + done) / 2))
        facts = {"seed": seed, "index": index, "planned": plan.runs, "sweeps": sweeps}
        run["reference"] = np.vstack([pilot.reference.centre, pilot.reference.factor])
        run["unvisited"] = np.array(pilot.jumps.unvisited(run["chains"].reshape(-1, len(problem.free))))
        return run | {key: np.array(value) for key, value in facts.items()}

    return merge_runs(problem, executor.map("runs", one_run, range(plan.runs) if only is None else only))
