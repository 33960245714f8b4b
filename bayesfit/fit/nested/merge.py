"""Merge independent runs into one result, and take a result apart into its runs again."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayesfit.arrays import Arrays
from bayesfit.errors import InputError
from bayesfit.fit.marks import sample_marks
from bayesfit.fit.nested.checks import check_runs, missing_runs
from bayesfit.fit.nested.evidence import Evidence, integrate
from bayesfit.model.problem import Problem
from bayesfit.result.result import Result
from bayesfit.result.verdict import Verdict

_PER_POINT = ("points", "log_likelihood", "log_likelihood_birth")
_PER_RUN = ("seed", "index", "planned", "sweeps", "reference", "memory", "unvisited")


def merge_runs(problem: Problem, runs: Sequence[Arrays]) -> Result:
    runs = sorted(runs, key=_identity)
    own = [integrate(run["log_likelihood"], run["log_likelihood_birth"]) for run in runs]
    evidence = _evidence(runs, own)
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


def _evidence(runs: Sequence[Arrays], own: list[Evidence]) -> Evidence:
    """Runs that share a pilot merge by their birth contours. Other pilots are averaged in by precision."""
    families = defaultdict(list)
    for index, run in enumerate(runs):
        families[run["reference"].tobytes()].append(index)
    owner = np.repeat(np.arange(len(runs)), [len(run["points"]) for run in runs])
    logl, birth = (np.concatenate([run[key] for run in runs]) for key in _PER_POINT[1:])
    members = [np.isin(owner, family) for family in families.values()]
    parts = [integrate(logl[member], birth[member]) for member in members]
    precision = np.array([part.error**-2 for part in parts])
    shares, log_weights = precision / precision.sum(), np.empty(len(owner))
    for member, part, share in zip(members, parts, shares, strict=True):
        log_weights[member] = part.log_weights + np.log(share)
    merged = Evidence(float(shares @ [part.log_z for part in parts]), float(precision.sum() ** -0.5), log_weights)
    if len(runs) == 1:
        return merged
    # The formula assumes perfect mixing. If the runs scatter more than it allows, believe the runs.
    pulls = np.array([(e.log_z - merged.log_z) / e.error for e in own])
    return replace(merged, error=merged.error * max(1.0, float(pulls.std(ddof=1))))
