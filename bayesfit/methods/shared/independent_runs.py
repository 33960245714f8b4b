"""One pilot, then independent nested runs. To them an inequality is a wall, so their prior fills the whole box."""

from collections.abc import Iterable
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from bayesfit import limits
from bayesfit.arrays import Array, Arrays
from bayesfit.execution.executor import Executor, Report
from bayesfit.inference.integrate.quadrature import integrate
from bayesfit.inference.minimise.beyond import rivals_beyond
from bayesfit.inference.minimise.descent import values_at
from bayesfit.inference.minimise.solutions import Solutions
from bayesfit.inference.nested.plan import Plan
from bayesfit.inference.nested.records import cross_checks
from bayesfit.inference.nested.sampler import nested_run
from bayesfit.inference.sampling.chains import run_chains
from bayesfit.inference.sampling.pilot import run_pilot
from bayesfit.inference.walk.targets import Constrained
from bayesfit.inference.walk.walk import Walk
from bayesfit.methods.shared.merging import merge_runs
from bayesfit.model.problem import Problem
from bayesfit.result.marginal import GridMarginal, Marginal
from bayesfit.result.result import Result

_CELLS = 256  # to start a lone parameter's quadrature from, which then divides them as it needs


def runs_alone(problem: Problem, seed: int) -> Result:
    """For a caller that needs no ln Z, or that of the whole box."""
    problem = problem.with_settings(problem.settings.for_method("nested"))
    return merge_runs(problem, make_runs(problem, seed, Executor()))


def make_runs(problem: Problem, seed: int, executor: Executor, only: Iterable[int] | None = None) -> list[Arrays]:
    plan = Plan.of(problem)
    limits.fits_in_memory(6 * len(problem.parameters.names) * (problem.settings.samples + 50 * plan.total), "The fit")
    with executor.journal("pilot") as journal, threadpool_limits(1):
        rng = np.random.default_rng([seed, 0])
        pilot = run_pilot(problem, rng, journal, partial(executor.progress, "pilot"), executor.jobs)
        beyond = rivals_beyond(problem, pilot.solutions)
        exact = _integrated(problem, pilot.solutions)
    reference, sweeps = pilot.reference, problem.settings.sweeps or pilot.sweeps
    heaviest = reference.weights.argmax()
    common = {
        "seed": np.array(seed),
        "planned": np.array(plan.runs),
        "sweeps": np.array(sweeps),
        "reference": np.vstack([reference.centres[heaviest], reference.factors[heaviest]]),
        "beyond": beyond,
    }

    def one_run(index: int, report: Report) -> Arrays:
        with executor.journal(f"run-{index}") as journal:
            walk = Walk(problem, pilot.schedule, pilot.jumps, np.random.default_rng([seed, 1, index]), journal)
            target = Constrained(problem.prior, reference)
            run = nested_run(walk, target, plan.live_points, sweeps, lambda done: report(done / 2))
            start = run["points"], run.pop("log_weights")
            run |= run_chains(walk, *start, plan.samples, sweeps, lambda done: report((1 + done) / 2))
        run |= cross_checks(problem, run, reference, pilot.solutions, walk.rng)
        if exact is not None:
            run["walked"] = run["chains"][..., 0]
            run["chains"] = _at_even_quantiles(run["chains"], exact, walk.rng)
            run["chains_chi2"] = walk.chi2(run["chains"].reshape(-1, 1)).reshape(run["chains_chi2"].shape)
        return run | common | {"index": np.array(index)}

    return executor.map("runs", one_run, range(plan.runs) if only is None else only)


def _integrated(problem: Problem, solutions: Solutions) -> Marginal | None:
    """The posterior of a lone free parameter, by quadrature with a node on each solution."""
    if len(problem.free) > 1:
        return None
    edges = np.r_[problem.prior.quantile(np.linspace(0, 1, _CELLS + 1)[:, None]), solutions.points]
    integral = integrate(lambda _, x: values_at(problem, x[..., None]), np.sort(edges.T), 1e-9)
    return GridMarginal(*integral.density(0, 64)) if integral.resolved else None


def _at_even_quantiles(chains: Array, posterior: Marginal, rng: np.random.Generator) -> Array:
    """Each sample keeps its rank, and the bounds lose their Monte Carlo error."""
    ranks = chains.ravel().argsort().argsort()
    return posterior.quantile((ranks + rng.random(len(ranks))) / len(ranks)).reshape(chains.shape)
