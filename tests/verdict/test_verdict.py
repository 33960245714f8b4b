"""Each check of a nested fit's verdict can fail, and merging neither mixes nor loses anything."""

from dataclasses import replace

import numpy as np
import pytest

import bayesfit
from bayesfit.inference.nested import sampler
from bayesfit.inference.sampling import pilot
from bayesfit.methods.shared import independent_runs
from tests.conftest import toy

PLAIN = toy({"a": [1, 0], "b": [0.5, 1]}, {"a": (-9, 9), "b": (-9, 9)}, [0, 0])


def fit(problem, seed=1, **settings):
    return bayesfit.run(problem, seed=seed, jobs=1, **settings)


def failed(posterior):
    return [check.name for check in posterior.verdict.checks if not check.passed]


@pytest.fixture(scope="module")
def good():
    posterior = fit(PLAIN, samples=8000)
    assert failed(posterior) == []
    return posterior


def with_arrays(posterior, **changes):
    return replace(posterior, arrays=posterior.arrays | {key.replace("__", "/"): v for key, v in changes.items()})


def test_mixing_fails_a_walk_that_cannot_mix():
    # A thin, curved valley in ten dimensions: straight lines cross it, and cannot follow it.
    unit = np.eye(10)
    terms = {f"c{i}": unit[i] for i in range(10)} | {f"c{i}*c{i}": -unit[i + 5] for i in range(5)}
    problem = toy(terms, {f"c{i}": (-9, 9) for i in range(10)}, np.zeros(10), [1] * 5 + [1e-4] * 5)
    assert "mixing" in failed(fit(problem, sweeps=1, samples=4000, live_points=200))


def test_precision_fails_a_bound_that_falls_between_solutions():
    # The solution at -1 holds 2.5% of the mass, so the lower 95% bound could be in either.
    terms, errors = {"c*c": [1, 0, 0], "c": [0, 1, 0], "b": [0, 0, 1]}, [0.02, np.sqrt(2 / np.log(39)), 1]
    problem = toy(terms, dict.fromkeys("cb", (-10, 10)), [1, 1, 0], errors)
    assert sum("precision" in failed(fit(problem, seed, live_points=200, samples=8000)) for seed in range(5)) >= 3


def test_agreement_fails_runs_with_different_posteriors(good):
    first_run = good.arrays["nested/sample_order"] < len(good.samples) // 4
    moved = replace(good, samples=good.samples + np.outer(first_run, [0.3, 0]))
    assert failed(bayesfit.merge([moved])) == ["agreement"]


def test_agreement_sees_what_the_walk_of_a_lone_parameter_found(monkeypatch, tmp_path):
    run_chains, shifts = independent_runs.run_chains, iter([0.3, 0, 0, 0])

    def shifted(*arguments):
        found = run_chains(*arguments)
        return found | {"chains": found["chains"] + next(shifts)}

    monkeypatch.setattr(independent_runs, "run_chains", shifted)
    parts = [tmp_path / f"{part}.h5" for part in range(4)]
    for part, file in enumerate(parts):
        fit(toy(), part=part, output=file, samples=8000)
    assert "differ in c" in str(bayesfit.merge(parts).verdict)


def test_agreement_fails_a_quadrature_that_the_walk_contradicts(monkeypatch):
    values_at = independent_runs.values_at
    monkeypatch.setattr(independent_runs, "values_at", lambda problem, points: values_at(problem, points - 0.15))
    assert failed(fit(toy(), samples=8000)) == ["agreement"]


def test_agreement_fails_runs_with_different_evidences(good):
    points = good.group("nested")
    shift = np.where(points["run"] == 0, 1.0, 0.0)
    logl, birth = points["log_likelihood"] + shift, points["log_likelihood_birth"] + shift
    changed = with_arrays(good, nested__log_likelihood=logl, nested__log_likelihood_birth=birth)
    assert "agreement" in failed(bayesfit.merge([changed]))


def test_agreement_fails_a_single_run():
    assert failed(fit(PLAIN, runs=1, samples=4000)) == ["agreement"]


def test_evidence_fails_if_bridge_sampling_cannot_confirm_it(good):
    vague = good.arrays["nested/runs/bridge"] * [1, 0] + [0, 100]
    assert failed(bayesfit.merge([with_arrays(good, nested__runs__bridge=vague)])) == ["evidence"]


def test_evidence_fails_if_the_two_estimates_disagree(monkeypatch):
    # Live points that start too near the centre raise the runs' ln Z, and leave the chains as they are.
    transform = sampler.StepSampler.transform
    monkeypatch.setattr(sampler.StepSampler, "transform", lambda self, cube: 0.3 * transform(self, cube))
    posterior = fit(PLAIN, samples=8000)
    assert "evidence" in failed(posterior)
    assert "disagree" in str(posterior.verdict)


def test_evidence_fails_if_its_error_is_large(good):
    points = good.group("nested")
    steep = with_arrays(
        good,
        nested__log_likelihood=points["log_likelihood"] + 10 * points["run"],
        nested__log_likelihood_birth=points["log_likelihood_birth"] + 10 * points["run"],
    )
    merged = bayesfit.merge([steep])
    assert merged.log_evidence_error > 0.8
    assert "evidence" in failed(merged)


def test_solutions_fails_if_a_known_one_has_no_samples(monkeypatch):
    # The walk is told only of the solution that the cooling found, and no line leads from there to the narrow one.
    terms = {"a": [-4, 0, 0, 0, 0], "a*a": [1, 0, 0, 0, 0]}
    terms |= {"b": [0, 1, 0, 0, 0], "c": [0, 0, 1, 0, 0], "a*b": [0, 0, 0, 1, 0], "a*c": [0, 0, 0, 0, 1]}
    problem = toy(terms, dict.fromkeys("abc", (-9, 9)), [0, 0, 0, 0.3, 0.3], [0.04, 1, 1, 0.05, 0.05])
    near_zero = np.random.default_rng(0).normal([0.03, 3, 3], [0.003, 0.3, 0.3], (256, 3))
    monkeypatch.setattr(pilot, "anneal", lambda *_: near_zero)
    monkeypatch.setattr(pilot, "separate", lambda found: [s for s in found.found if abs(s.point[0]) < 1])
    monkeypatch.setattr(pilot, "_jumps", lambda *_: [])
    fits = [fit(problem, seed, samples=1000, sweeps=1, live_points=128) for seed in range(1, 6)]
    missed = [each["a"].max() < 2 for each in fits]  # now and then a walker comes across it
    assert any(missed) and ["solutions" in failed(each) for each in fits] == missed


def test_completeness_fails_without_a_part():
    parts = [fit(PLAIN, part=part, samples=8000) for part in (0, 1, 3)]
    assert failed(bayesfit.merge(parts, allow_missing=True)) == ["completeness"]


def test_parts_of_different_plans_do_not_merge():
    parts = [fit(PLAIN, part=part, runs=runs, samples=1000) for part, runs in ((0, 4), (1, 2))]
    for allow_missing in (False, True):
        with pytest.raises(bayesfit.InputError, match="parts of different fits"):
            bayesfit.merge(parts, allow_missing)


def test_a_merge_keeps_the_chi2_of_python_terms(project):
    (project.folder / "term.py").write_text("def chi2(c):\n    return (c['c'] - 1) ** 2\n")
    config = project.dataset().config(extra={"mine": {"file": "term.py", "function": "chi2"}})
    files = [project.folder / f"{seed}.h5" for seed in (1, 2)]
    for seed, file in enumerate(files):
        fit(config, seed, output=file, samples=1000, live_points=64)
    merged = bayesfit.merge(files)
    assert merged.arrays["external_chi2"] == pytest.approx((merged["c"] - 1) ** 2)


def test_a_scan_is_judged_by_its_best_point():
    hopeless = toy({"c": [1, 1]}, data=[9, -9])
    assert fit(PLAIN, method="linear").scan().verdict.trusted
    scan = fit(hopeless, method="linear").scan()
    assert "goodness" in scan.verdict.headline
    assert "Do not trust this scan." in scan.notes
