"""Merge independent runs into one result, and take a result apart into its runs again."""

from collections.abc import Sequence

import numpy as np

from bayesfit.arrays import Arrays
from bayesfit.errors import InputError
from bayesfit.inference.nested.evidence import Comparison, run_evidences
from bayesfit.inference.nested.records import checked_afterwards
from bayesfit.model.problem import Problem
from bayesfit.result.result import Result
from bayesfit.result.verdict import SOLUTION_BEYOND, Verdict
from bayesfit.verdict.nested_runs import check_runs, missing_runs
from bayesfit.verdict.prior_marks import sample_marks

_PER_POINT = ("points", "log_likelihood", "log_likelihood_birth")
_PER_RUN = ("seed", "index", "planned", "sweeps", "reference", "memory")
_CROSS_CHECKS = ("unvisited", "bridge", "search", "best_point", "best_value", "beyond")
# The names in a result, and in a run.
_PER_SAMPLE = {"chi2": "chains_chi2", "external_chi2": "chains_external_chi2", "nested/walked": "walked"}


def merge_runs(problem: Problem, runs: Sequence[Arrays]) -> Result:
    runs = sorted(runs, key=_identity)
    own, evidence = run_evidences(runs)
    both = Comparison.of(evidence, runs)
    chains = np.concatenate([run["chains"] for run in runs])
    order = np.random.default_rng(int(runs[0]["seed"])).permutation(chains[..., 0].size)
    samples = problem.parameters.values(chains.reshape(len(order), -1)[order])
    by_death = np.argsort(np.concatenate([run["log_likelihood"] for run in runs]), kind="stable")
    per_point = {key: np.concatenate([run[key] for run in runs]) for key in _PER_POINT}
    per_point["log_weights"] = evidence.log_weights
    per_point["run"] = np.repeat(np.arange(len(runs)), [len(run["points"]) for run in runs])
    arrays = {f"nested/{key}": values[by_death] for key, values in per_point.items()}
    arrays |= {f"nested/runs/{key}": np.array([run[key] for run in runs]) for key in _PER_RUN + _CROSS_CHECKS}
    arrays |= {
        "nested/runs/log_evidence": np.array([e.log_z for e in own]),
        "nested/runs/log_evidence_error": np.array([e.error for e in own]),
        "nested/runs/walkers": np.array([len(run["chains"]) for run in runs]),
        "nested/sample_order": order,
        "nested/best_point": min(runs, key=lambda run: float(run["best_value"]))["best_point"],
    }
    for path, key in _PER_SAMPLE.items():
        if all(key in run for run in runs):
            arrays[path] = np.concatenate([run[key] for run in runs]).ravel()[order]
    beyond = arrays["nested/runs/beyond"].any(axis=0)
    verdict = Verdict(check_runs(problem, runs, own, both), sample_marks(problem.parameters, samples))
    verdict = verdict.with_mark(SOLUTION_BEYOND, np.compress(beyond, problem.free).tolist())
    return Result(problem, "nested", int(runs[0]["seed"]), verdict, samples, evidence.log_z, both.stated_error, arrays)


def merge_results(results: dict[str, Result], allow_missing: bool = False) -> Result:
    """Join nested results of one problem, each keyed by a name for messages."""
    (first_name, first), runs = next(iter(results.items())), []
    owners: dict[tuple[int, int], str] = {}
    plans: dict[int, tuple[int, str]] = {}
    for name, result in results.items():
        if not result.kind.has_runs:
            raise InputError(f"{name}: only nested fits merge, and its method is {result.method}.")
        if result.problem.fingerprint != first.problem.fingerprint:
            raise InputError(f"{name} fits another problem than {first_name}: the data, tables or priors differ.")
        for run in _split(result):
            identity = _identity(run)
            planned, planner = plans.setdefault(identity[0], (int(run["planned"]), name))
            if planned != run["planned"]:
                raise InputError(
                    f"{name} splits seed {identity[0]} into {run['planned']} runs, and {planner} into {planned}. "
                    "They are parts of different fits: give every part the same fit.runs."
                )
            if identity in owners:
                raise InputError(
                    f"{name} and {owners[identity]} both hold run {identity[1]} of seed {identity[0]}. "
                    "Give each run once; more runs need another seed."
                )
            owners[identity] = name
            runs.append(run)
    if (missing := missing_runs(runs)) and not allow_missing:
        raise InputError(f"{missing} Run them with --part, or merge the rest with --allow-missing.")
    return merge_runs(first.problem, runs)


def _split(result: Result) -> list[Arrays]:
    assert result.samples is not None
    nested, each = result.group("nested"), result.group("nested/runs")
    unshuffle, size = np.argsort(nested["sample_order"]), len(result.problem.free)
    owner = np.repeat(np.arange(len(each["walkers"])), each["walkers"])
    by_walker: Arrays = {"chains": result.samples[unshuffle, :size].reshape(len(owner), -1, size)}
    for path, key in _PER_SAMPLE.items():
        if path in result.arrays:
            by_walker[key] = result.arrays[path][unshuffle].reshape(len(owner), -1)
    runs = []
    for index in range(len(each["walkers"])):
        run = {key: nested[key][nested["run"] == index] for key in _PER_POINT}
        run |= {key: each[key][index] for key in _PER_RUN + _CROSS_CHECKS if key in each}
        runs.append(run | {key: values[owner == index] for key, values in by_walker.items()})
    return runs if "bridge" in each else checked_afterwards(result.problem, runs)


def _identity(run: Arrays) -> tuple[int, int]:
    return int(run["seed"]), int(run["index"])
