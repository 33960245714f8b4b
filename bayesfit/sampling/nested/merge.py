"""Merge independent runs into one result, and take a result apart into its runs again."""

from collections.abc import Sequence

import numpy as np

from bayesfit.arrays import Arrays
from bayesfit.errors import InputError
from bayesfit.model.problem import Problem
from bayesfit.result.marks import sample_marks
from bayesfit.result.result import Result
from bayesfit.result.verdict import Verdict
from bayesfit.sampling.nested.checks import check_runs, missing_runs
from bayesfit.sampling.nested.evidence import run_evidences

_PER_POINT = ("points", "log_likelihood", "log_likelihood_birth")
_PER_RUN = ("seed", "index", "planned", "sweeps", "reference", "memory", "unvisited")


def merge_runs(problem: Problem, runs: Sequence[Arrays]) -> Result:
    runs = sorted(runs, key=_identity)
    own, evidence = run_evidences(problem.prior, runs)
    chains = np.concatenate([run["chains"] for run in runs])
    order = np.random.default_rng(int(runs[0]["seed"])).permutation(chains[..., 0].size)
    samples = problem.parameters.values(chains.reshape(len(order), -1)[order])
    by_death = np.argsort(np.concatenate([run["log_likelihood"] for run in runs]), kind="stable")
    per_point = {key: np.concatenate([run[key] for run in runs]) for key in _PER_POINT}
    per_point["log_weights"] = evidence.log_weights
    per_point["run"] = np.repeat(np.arange(len(runs)), [len(run["points"]) for run in runs])
    arrays = {f"nested/{key}": values[by_death] for key, values in per_point.items()}
    arrays |= {f"nested/runs/{key}": np.array([run[key] for run in runs]) for key in _PER_RUN}
    arrays |= {
        "nested/runs/log_evidence": np.array([e.log_z for e in own]),
        "nested/runs/log_evidence_error": np.array([e.error for e in own]),
        "nested/runs/walkers": np.array([len(run["chains"]) for run in runs]),
        "nested/sample_order": order,
        "chi2": np.concatenate([run["chains_chi2"] for run in runs]).ravel()[order],
    }
    verdict = Verdict(check_runs(problem, runs, own, evidence), sample_marks(problem.parameters, samples))
    return Result(problem, "nested", int(runs[0]["seed"]), verdict, samples, evidence.log_z, evidence.error, arrays)


def merge_results(results: dict[str, Result], allow_missing: bool = False) -> Result:
    """Join nested results of one problem, each keyed by a name for messages."""
    (first_name, first), runs = next(iter(results.items())), []
    owners: dict[tuple[int, int], str] = {}
    for name, result in results.items():
        if result.method != "nested":
            raise InputError(f"{name}: only nested fits merge, and its method is {result.method}.")
        if result.problem.fingerprint != first.problem.fingerprint:
            raise InputError(f"{name} fits another problem than {first_name}: the data, tables or priors differ.")
        for run in _split(result):
            if (identity := _identity(run)) in owners:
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
    chi2 = result.arrays["chi2"][unshuffle].reshape(each["walkers"].sum(), -1)
    chains, ends = result.samples[unshuffle, :size].reshape(*chi2.shape, size), np.cumsum(each["walkers"])
    return [
        {key: nested[key][nested["run"] == run] for key in _PER_POINT}
        | {key: each[key][run] for key in _PER_RUN}
        | {"chains": chains[end - count : end], "chains_chi2": chi2[end - count : end]}
        for run, (count, end) in enumerate(zip(each["walkers"], ends, strict=True))
    ]


def _identity(run: Arrays) -> tuple[int, int]:
    return int(run["seed"]), int(run["index"])
