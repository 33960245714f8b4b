"""What each part of the data does to the bounds, against closed forms and quadrature."""

import csv
import io
from dataclasses import replace
from string import ascii_letters

import numpy as np
import pytest
from scipy.stats import genpareto, truncnorm
from tension_trial import experiment, synthetic
from typer.testing import CliRunner

import bayesfit
from bayesfit import InputError, plots
from bayesfit.cli.main import app
from bayesfit.config.schema import Coefficient
from bayesfit.inference.weighted import Ordered, pareto_shape
from bayesfit.model.dataset import Dataset
from bayesfit.model.likelihood.uncertainty import Uncertainty
from bayesfit.model.parameters import Parameters
from bayesfit.model.polynomial import Polynomial
from bayesfit.result.verdict import Check
from bayesfit.tables.influence import impact_table
from tests.conftest import ROOT


def measured(name, value, sigma, terms, *errors, group=""):
    prediction = Polynomial.from_terms({tuple(key): np.array([weight]) for key, weight in terms.items()})
    parts = Uncertainty("statistical", "statistical", sigmas=np.array([sigma])), *errors
    return Dataset(name, np.array([value]), prediction=prediction, uncertainties=parts, group=group)


def problem_of(*datasets, limit=100.0):
    names = dict.fromkeys(name for dataset in datasets for name in dataset.prediction.names)
    parameters = Parameters({name: Coefficient(min=-limit, max=limit) for name in names})
    return bayesfit.Problem.from_datasets(datasets, parameters)


def width_on_a_grid(problem):
    x = np.linspace(problem.prior.low[0], problem.prior.high[0], 200_001)
    mass = np.cumsum(np.exp(-problem.chi2(x[:, None]) / 2))
    return np.diff(np.interp([0.025, 0.975], mass / mass[-1], x))[0]


@pytest.mark.parametrize("method", ["linear", "nested", "individual", "iterative"])
def test_a_linear_model_is_exact_with_every_method(method):
    sigmas = {"x": 1.0, "y": 2.0, "z": 3.0}
    problem = problem_of(*(measured(name, 0.5, sigma, {"a": 1.0}) for name, sigma in sigmas.items()))
    found = bayesfit.run(problem, method=method, seed=1, jobs=1, samples=2000).impact(jobs=1)
    information = np.array(list(sigmas.values())) ** -2
    assert found.labels == ("x", "y", "z") and found.names == ("a",) and not found.error.any()
    exact = np.sqrt(information.sum() / (information.sum() - information))
    assert found.width_ratio[:, 0] == pytest.approx(exact, rel=1e-6 if method == "individual" else 1e-12)


def test_limits_count_where_they_cut_and_flat_directions_have_no_bound_without_them():
    datasets = measured("x", 0, 0.1, {"a": 1.0}), measured("y", 0, 2, {"a": 1.0}), measured("z", 0, 0.1, {"b": 1.0})
    found = bayesfit.run(problem_of(*datasets, limit=2.0), method="linear", seed=1).impact(jobs=1)
    assert found.how == ("refitted", "exact", "refitted")
    cut = np.diff(truncnorm(-1, 1, scale=2).interval(0.95))[0]
    assert abs(found.width_ratio[0, 0] - cut / found.widths[0]) < 3 * found.error[0, 0] < 0.2
    assert found.width_ratio[2, 1] * found.widths[1] == pytest.approx(3.8, rel=0.01)
    assert found.prior_bound.tolist() == [[True, False], [False, False], [False, True]]
    endless = bayesfit.run(problem_of(*datasets), method="linear", seed=1, ignore_limits=True).impact(jobs=1)
    assert endless.width_ratio[2].tolist() == [pytest.approx(1), np.inf]


def test_errors_and_groups_are_left_out():
    lumi = Uncertainty("lumi", "systematic", shifts=np.array([[2.0]]), shared=True)
    scale = Uncertainty("scale", "theory", sigmas=np.array([1.0]))
    datasets = [measured(name, 0, 1, {"a": 1.0}, lumi, scale, group=name[0]) for name in ("x1", "x2", "y")]
    fit = bayesfit.run(problem_of(*datasets), method="linear", seed=1)
    found = fit.impact("systematic", jobs=1)
    assert found.labels == ("systematic", "theory", "lumi", "scale")
    assert found.width_ratio[:, 0] ** 2 == pytest.approx(np.array([2 / 3, 4 + 1 / 3] * 2) / (4 + 2 / 3))
    assert fit.impact("group", jobs=1).width_ratio[:, 0] ** 2 == pytest.approx(np.array([6, 5]) / (4 + 2 / 3))


def test_a_point_left_with_no_error_fails_alone():
    only = Uncertainty("total", "systematic", sigmas=np.array([1.0]))
    theory = Uncertainty("scale", "theory", sigmas=np.array([1.0]))
    problem = problem_of(measured("x", 0, 0, {"a": 1.0}, only), measured("y", 0, 1, {"a": 1.0}, theory))
    found = bayesfit.run(problem, method="linear").impact("systematic", ["total", "scale"], jobs=1)
    assert found.how == ("failed", "exact") and list(found.doubts) == ["total"] and np.isnan(found.width_ratio[0, 0])


@pytest.fixture(scope="module")
def hidden():
    """The parabola has a second root at -8. `veto` rules it out, and is almost flat where the samples are."""
    problem = problem_of(
        measured("parabola", 0, 0.8, {"a": 8.0, "aa": 1.0}),
        measured("veto", 0, 1, {"a": 1.0}),
        measured("mild", 0, 1.6, {"a": 8.0, "aa": 1.0}),
        limit=12.0,
    )
    return bayesfit.run(problem, seed=1, jobs=1)


def test_a_solution_that_no_weight_shows_is_found(hidden):
    found = hidden.impact(jobs=1)
    assert found.how == ("refitted", "refitted", "reweighted") and not found.doubts
    exact = [width_on_a_grid(hidden.problem.without(label)) for label in found.labels]
    exact = np.array(exact) / width_on_a_grid(hidden.problem)
    assert exact[1] > 20 and (np.abs(found.width_ratio[:, 0] - exact) < 3 * found.error[:, 0]).all()
    assert (found.error < 0.03 * found.width_ratio).all()


def test_a_light_solution_on_a_limit_is_weighed_among_many_coefficients():
    """Without `veto` the tail of a second root, cut by the limit, holds 6%, and so sets the lower bound."""
    others = [measured(name, 0, 1, {name: 1.0, name * 2: 0.1, "a" + name: 0.001}) for name in ascii_letters[1:36]]
    parabola, veto = measured("parabola", 0, 1, {"a": 8.0, "aa": 1.0}), measured("veto", 0, 1, {"a": 1.0})
    problem = problem_of(parabola, veto, *others, limit=7.8)
    found = bayesfit.run(problem, seed=1, jobs=1, samples=8000).impact(parts="veto", jobs=1)
    assert 7.7 < found.width_ratio[0, 0] * found.widths[0] < 8.2


def test_a_row_depends_neither_on_cores_nor_on_the_other_rows(hidden):
    both = hidden.impact(parts=["mild", "v*"], jobs=2)
    assert both.width_ratio[1] == hidden.impact(parts="veto", jobs=1).width_ratio[0]


@pytest.mark.parametrize("by, part", [("dataset", "B"), ("systematic", "luminosity")])
def test_counts_with_nuisance_parameters(by, part):
    problem = experiment(synthetic("counts"), 3)
    found = bayesfit.run(problem, seed=1, jobs=1, samples=16000).impact(by, [part], jobs=1)
    changed = problem.without(part) if by == "dataset" else problem.without_errors(part)
    exact = bayesfit.run(changed, seed=2, jobs=1).bounds()
    assert found.width_ratio[0] * found.widths == pytest.approx(np.diff([exact["a"], exact["b"]])[:, 0], rel=0.05)


def test_weights_are_judged_by_their_tail_and_errors_are_honest():
    rng = np.random.default_rng(0)
    for shape in (0.1, 0.8):
        assert pareto_shape(genpareto(shape).rvs(100_000, rng)) == pytest.approx(shape, abs=0.12)
    assert pareto_shape(np.ones(1000)) < 0
    samples = rng.standard_normal((4000, 300))
    found = Ordered(samples).widths()
    assert found.values.mean() == pytest.approx(3.92, abs=0.015)
    assert found.errors(4000).mean() == pytest.approx(found.values.std() / 3.92, rel=0.15)


def test_the_command_and_the_map(hidden, tmp_path):
    hidden.save(file := tmp_path / "fit.h5")
    done = CliRunner().invoke(app, ["impact", str(file), "--part", "mild", "-j", "1", "--format", "csv"])
    [row] = csv.DictReader(io.StringIO(done.stdout))
    found = hidden.impact(jobs=1)
    assert (row["coefficient"], row["without"], float(row["width ratio"])) == ("a", "mild", found.width_ratio[2, 0])
    [ax, _] = plots.impact(hidden, found=found).axes
    failed = replace(hidden, verdict=hidden.verdict.with_checks(Check("mixing", False, "too slow.")))
    assert "Do not trust" in plots.impact(failed, found=found).texts[0].get_text()
    assert "Do not trust" in str(impact_table(failed, found))
    assert [text.get_text() for text in ax.get_xticklabels()] == list(found.labels)
    assert f"{found.width_ratio[1, 0]:.0f}" in [text.get_text() for text in ax.texts]


def test_what_is_refused(hidden, project):
    for options, message in [
        ({"by": "group"}, "not two groups"),
        ({"by": "systematic"}, "no systematic or theory errors"),
        ({"by": "datasets"}, "cannot split"),
        ({"parts": ["vetoe"]}, "matches no dataset.*veto"),
    ]:
        with pytest.raises(InputError, match=message):
            hidden.impact(**options)
    (project.folder / "term.py").write_text("def chi2(c):\n    return c['c'] ** 2\n")
    config = project.dataset().config(extra={"mine": {"file": "term.py", "function": "chi2"}})
    live = bayesfit.run(config, project.folder / "fit.h5", method="individual", jobs=1)
    assert live.impact(jobs=1).width_ratio[:, 0] == pytest.approx([2**0.5, 2**0.5], rel=1e-4)
    for analysis in ("impact", "tension"):
        with pytest.raises(InputError, match="mine"):
            getattr(bayesfit.load(project.folder / "fit.h5"), analysis)()


def test_a_mass_scan_is_refused(project):
    coefficients = {"m": {"min": 1.0, "max": 20.0}, "c": {"expression": "30 / m**2"}}
    config = project.dataset().dataset("other").config(coefficients=coefficients, model={"mass": "m"})
    scan = bayesfit.study(config, project.folder / "study", jobs=1)["fit"]
    for analysis in (scan.impact, scan.tension, lambda: scan.predictions(table=project.folder / "toy.json")):
        with pytest.raises(InputError, match="mass scan"):
            analysis()


def test_every_kind_of_term():
    problem = bayesfit.Problem.from_config(ROOT / "configs/synthetic_published.toml")
    found = bayesfit.run(problem, seed=1, jobs=1, samples=8000).impact(jobs=1)
    assert found.labels == problem.data.datasets and np.isfinite(found.width_ratio).all() and not found.doubts
    part = found.width_ratio.max(axis=1).argmax()
    rest = replace(problem, datasets=tuple(np.delete(problem.datasets, part)))
    exact = bayesfit.run(rest, seed=2, jobs=1, samples=8000).bounds()
    widths = np.diff([exact[name] for name in found.names])[:, 0]
    assert found.width_ratio[part] * found.widths == pytest.approx(widths, rel=0.07)


def test_the_stated_error_of_a_ratio_covers_its_scatter():
    data = [measured(name, 0.3, 1, {"a": 1.0}) for name in "xy"] + [measured("z", 0, 1, {"b": 1.0})]
    fits = [bayesfit.run(problem_of(*data, limit=2), method="linear", seed=seed, samples=2000) for seed in range(30)]
    found = [fit.impact(parts="x", jobs=1) for fit in fits]
    scatter = np.std([each.width_ratio[0, 0] for each in found])
    assert 0.3 < scatter / np.mean([each.error[0, 0] for each in found]) < 1


def test_leaving_out_a_wall_opens_what_no_sample_has_seen():
    """The empty bin hardly changes chi2, so its weights are even. But it forbids a < -0.5."""
    empty = replace(measured("empty", 0, 1, {"": 0.005, "a": 0.01}), likelihood="poisson", uncertainties=())
    found = bayesfit.run(problem_of(empty, measured("x", 0, 1, {"a": 1.0})), seed=1, jobs=1).impact(
        parts="empty", jobs=1
    )
    assert found.width_ratio[0, 0] * found.widths[0] == pytest.approx(3.92, abs=0.01)
    assert found.marks.tolist() == [["rests on negative counts"]] and found.verdict.trusted


@pytest.mark.parametrize("seed", range(4))
def test_leaving_out_the_floors_cliff_opens_what_no_sample_has_seen(seed):
    """With one event, chi2 rises by 25 where the count turns negative, at a = -2.2."""
    one = replace(measured("one", 1, 1, {"": 0.66, "a": 0.3}), likelihood="poisson", uncertainties=())
    problem = problem_of(replace(one, negative_counts="floor"), measured("x", 0, 1, {"a": 1.0}))
    found = bayesfit.run(problem, seed=seed, jobs=1).impact(parts="one", jobs=1)
    assert found.how == ("refitted",) and found.width_ratio[0, 0] * found.widths[0] == pytest.approx(3.92, abs=0.01)
