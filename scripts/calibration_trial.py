"""Evidence that the nested fit is calibrated, and that bad fits are noticed.

ranks: pseudo-experiments on the bundled global example.
crippled: the same, with few live points, and runs that walk along the first coefficient only.
seeds: the real global fit over many seeds, against the reference. It needs ../shared.
gaussian: the same with Gaussian priors, against the mean of its seeds.
"""

import argparse
import json
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from benchmarks.problems import GLOBAL, REFERENCE, bound_errors, config

import bayesfit
from bayesfit.execution.executor import Executor, usable_cores
from bayesfit.inference.sampling import chains
from bayesfit.inference.walk.steps import Pass
from bayesfit.methods.shared import independent_runs
from bayesfit.studies.calibration import calibrate
from bayesfit.tables.studies import calibration_table


def ranks(count, jobs, *overrides):
    problem = bayesfit.Problem.from_config(config("example", None), overrides)
    print(calibration_table(calibrate(problem, count or 200, 1, Executor(jobs))))


def crippled(count, jobs):
    run_pilot = independent_runs.run_pilot

    def crippled_pilot(problem, *arguments):
        found = run_pilot(problem, *arguments)
        one_axis = Pass(problem, np.eye(len(problem.free))[:1], found.schedule[0].quick)
        return replace(found, schedule=[one_axis], jumps=[])

    independent_runs.run_pilot, chains._DOUBLINGS = crippled_pilot, 0
    ranks(count, jobs, "fit.sweeps=1", "fit.live_points=64", "fit.samples=4000")


def seeds(count, jobs):
    problem, rows = bayesfit.Problem.from_config(GLOBAL), []
    for seed in range(1, (count or 20) + 1):
        one = bayesfit.run(problem, seed=seed, jobs=jobs)
        rows.append((one.log_evidence, one.log_evidence_error, *bound_errors(one.bounds()), one.verdict.trusted))
        print("seed {}: ln Z {:.2f} +- {:.2f}; bounds {:.2%} rms, {:.2%} worst; trusted: {}".format(seed, *rows[-1]))
    log_z, stated, rms, worst, trusted = np.array(rows).T
    exact = json.loads((REFERENCE / "lhc_quadratic.json").read_text())["log_evidence"]
    print(f"ln Z has the mean {log_z.mean():.2f}, against {exact}.")
    print(f"It scatters by {log_z.std(ddof=1):.2f}, and its stated error is {stated.mean():.2f}.")
    print(f"Bounds: at most {rms.max():.2%} rms and {worst.max():.2%} at worst. Trusted: {trusted.sum():.0f}")


def gaussian(count, jobs):
    with tempfile.TemporaryDirectory() as folder:
        problem = bayesfit.Problem.from_config(config("gaussian", Path(folder)))
    bounds, rows = [], []
    for seed in range(1, (count or 20) + 1):
        one = bayesfit.run(problem, seed=seed, jobs=jobs)
        bounds.append([one.bounds()[name] for name in problem.free])
        rows.append((one.log_evidence, one.log_evidence_error, one.verdict.trusted))
        print(f"seed {seed}: ln Z {one.log_evidence:.2f} +- {one.log_evidence_error:.2f}. {one.verdict.headline}")
    log_z, stated, trusted = np.array(rows).T
    errors = np.abs(bounds - np.mean(bounds, axis=0)) / np.diff(np.mean(bounds, axis=0))
    print(f"ln Z scatters by {log_z.std(ddof=1):.2f}, and its stated error is {stated.mean():.2f}.")
    rms = np.sqrt((errors**2).mean(axis=(1, 2)))
    print(f"Bounds: at most {rms.max():.2%} rms and {errors.max():.2%} at worst. Trusted: {trusted.sum():.0f}")


if __name__ == "__main__":
    trials = {"ranks": ranks, "crippled": crippled, "seeds": seeds, "gaussian": gaussian}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("trial", choices=trials)
    parser.add_argument("-n", type=int)
    parser.add_argument("--jobs", type=int, default=usable_cores())
    arguments = parser.parse_args()
    trials[arguments.trial](arguments.n, arguments.jobs)
