"""Each kind of term against its closed form, and what all kinds must have in common."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML
from scipy import integrate, stats

import bayesfit
from bayesfit import InputError
from bayesfit.analysis.overview import overview
from bayesfit.analysis.pca import pca
from bayesfit.analysis.standard_model import StandardModel
from bayesfit.model.graph.nodes import variables
from bayesfit.model.graph.walks import evaluate
from bayesfit.model.likelihood import terms
from bayesfit.model.likelihood.observation import Observation
from bayesfit.model.likelihood.terms.curve import tabulated
from bayesfit.model.likelihood.uncertainty import Uncertainty
from bayesfit.model.likelihood.whole import Likelihood
from tests.conftest import toy

FLAT = {"min": -10.0, "max": 10.0}
TWO = {"a": FLAT, "b": FLAT}
CORRELATION = np.array([[1.0, 0.6], [0.6, 1.0]])
PLUS, MINUS = np.array([1.0, 0.4]), np.array([0.5, 0.6])

HEAVY_TAILS = """
import numpy as np
from bayesfit.model.graph.nodes import log
from bayesfit.model.likelihood.term import Term

class TERM(Term):
    description, errors = "Student's t", (np.ones(1), np.ones(1))

    def chi2(self, t):
        return 8 * log(1 + (t - self.values)[:, 0] ** 2)

    def residuals(self, t):
        return np.sign(t - self.values) * np.sqrt(self.chi2(t))[:, None]

    def slopes(self, t, jacobian):
        r = t + 1e-6
        return jacobian * (self.gradient(r) / self.residuals(r))[..., None]

    def information(self, t, jacobian):
        return jacobian * np.sqrt(5.6)

    def draw(self, t, rng):
        return t + rng.standard_t(7) / np.sqrt(7)
"""


def tables(project, coefficients=None, extra=None, model=None, **datasets):
    """Each dataset is the text of a CSV table, or that and its keys."""
    entries = []
    for name, given_ in datasets.items():
        text, keys = (given_, {}) if isinstance(given_, str) else given_
        (project.folder / f"{name}.csv").write_text(text)
        entries.append({"name": name, "measurement": f"{name}.csv"} | keys)
    return project.problem(coefficients=coefficients, data={"datasets": entries}, extra=extra or {}, model=model or {})


def counts(text, **keys):
    return text, {"likelihood": "poisson"} | keys


def write_curve(path, names, axes, chi2):
    columns = [column.ravel() for column in (*np.meshgrid(*axes, indexing="ij"), chi2)]
    np.savetxt(path, np.column_stack(columns), "%.17g", ",", header=",".join([*names, "chi2"]), comments="")


def observation(kind):
    values = np.array([3.0, 0.0])
    mean = (PLUS + MINUS) / 2
    error = Uncertainty("total", "statistical", matrix=CORRELATION * np.outer(mean, mean), up=PLUS, down=MINUS)
    if kind in ("mean", "interpolated", "linear-variance"):
        return Observation("x", values, uncertainties=(error,), asymmetric=kind)
    if kind == "normalised":
        return Observation("x", values, uncertainties=(error,), unmeasured=np.array([1.0, 2.0]))
    if kind == "form":
        return Observation("x", values, likelihood="form", arrays={"precision": np.array([[2.0, 1.0], [1.0, 3.0]])})
    if kind == "poisson":
        return Observation("x", values, likelihood="poisson")
    x, y = np.meshgrid(np.linspace(-2, 9, 23), np.linspace(-5, 5, 21), indexing="ij")
    best, arrays = tabulated([x[:, 0], y[0]], (x - 3) ** 2 + (y - 0.3 * (x - 3)) ** 2 + 0.05 * y**4)
    return Observation("x", best, likelihood="curve", arrays=arrays)


KINDS = ["mean", "interpolated", "linear-variance", "normalised", "form", "poisson", "curve"]


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_agrees_with_itself(kind):
    likelihood, rng = Likelihood.of([observation(kind)]), np.random.default_rng(1)
    t, unit = rng.uniform([2.3, 0.05], [5, 1], (20, 2)), np.tile(np.eye(2), (20, 1, 1))
    chi2 = likelihood.chi2(t)
    assert likelihood.chi2(np.array([[3.0, 0.0]])) == pytest.approx([0], abs=3e-6)
    assert likelihood.residuals(t) ** 2 @ likelihood.signs == pytest.approx(chi2)
    assert evaluate(list(likelihood.chi2(variables(2))), {"0": t[:, 0], "1": t[:, 1]})[0] == pytest.approx(chi2)
    for axis, step in enumerate(1e-6 * np.eye(2)):
        slope = (likelihood.chi2(t + step) - likelihood.chi2(t - step)) / 4e-6
        assert likelihood.gradient(t)[:, axis] == pytest.approx(slope, rel=1e-5, abs=1e-6)
        slopes = (likelihood.residuals(t + step) - likelihood.residuals(t - step)) / 2e-6
        assert likelihood.slopes(t, unit)[..., axis] == pytest.approx(slopes, rel=1e-5, abs=1e-6)


@pytest.mark.parametrize("kind", ["mean", "interpolated", "linear-variance", "form", "curve"])
def test_pseudo_data_follow_the_likelihood(kind):
    [term], rng = Likelihood.of([observation(kind)]).terms, np.random.default_rng(2)
    differences = np.array([-term.draw(np.zeros(2), rng) for _ in range(250)])
    axis = np.linspace(-9, 9, 361)
    grid = np.stack(np.meshgrid(axis, axis, indexing="ij"), axis=-1).reshape(-1, 2)
    density = np.exp(-Likelihood([term], [np.arange(2)]).chi2(term.values + grid) / 2).reshape(361, 361)
    for k in range(2):
        cdf = integrate.cumulative_trapezoid(density.sum(axis=1 - k), initial=0)
        assert stats.kstest(np.interp(differences[:, k], axis, cdf / cdf[-1]), "uniform").pvalue > 0.005


def test_counts_follow_their_formula(project):
    problem = tables(project, n=counts("data,stat,SM,c\n4.5,99,3,1\n0,99,2,-1\n", negative_counts="floor"))
    assert problem.chi2([[1.0]]) == pytest.approx(2 * (4 - 4.5 + 4.5 * np.log(4.5 / 4)) + 2 * 1)
    assert problem.chi2([[2.5]]) == pytest.approx(2 * (5.5 - 4.5 + 4.5 * np.log(4.5 / 5.5)) + 2e-6, rel=1e-12)
    assert problem.chi2([[-4.0]]) == pytest.approx(2 * (1e-6 - 4.5 + 4.5 * np.log(4.5e6)) + 12)
    assert pca(problem).singular_values ** 2 == pytest.approx([1 / 3 + 1 / 2])


def test_negative_counts_are_refused(project):
    with pytest.raises(InputError, match="bin 1 of dataset 'n' has -1 counts"):
        tables(project, n=counts("data,SM,c\n1,3,1\n-1,2,1\n"))


@pytest.mark.parametrize("error", [0.0, 1.0])
def test_the_posterior_of_one_bin(project, error):
    problem = tables(project, {"c": {"min": 0.0, "max": 30.0}}, n=counts(f"data,syst,SM,c\n9,{error},5,1\n"))
    fit = bayesfit.run(problem, seed=1, jobs=1, samples=16000)
    c, shift = np.linspace(0, 30, 1501), np.linspace(-4.9, 4.9, 197)
    density = stats.poisson.pmf(9, 5 + c[:, None] + error * shift) @ stats.norm.pdf(shift) * 0.05
    cdf = integrate.cumulative_trapezoid(density, c, initial=0)
    assert stats.kstest(fit["c"], lambda x: np.interp(x, c, cdf / cdf[-1])).statistic < 0.015
    assert fit.log_evidence == pytest.approx(
        np.log(cdf[-1] / 30 / stats.poisson.pmf(9, 9)), abs=4 * fit.log_evidence_error
    )
    assert StandardModel(problem).log_evidence[0] == pytest.approx(
        np.log(density[0] / stats.poisson.pmf(9, 9)), abs=0.01
    )
    assert len(problem.free) == 1 + bool(error)
    assert fit.fisher().names == fit.pca().names == ("c",)


def test_a_systematic_of_counts_and_gaussian_data_is_one_parameter(project):
    problem = tables(
        project, n=counts("data,syst:LUMI,SM,c\n100,5,100,10\n"), x="data,stat,syst:LUMI,SM,c\n2,0.1,0.2,2,-1\n"
    )
    assert problem.free == ["c", "nuisance:LUMI"]
    assert problem.chi2([[0.5, 1.0]]) == pytest.approx(2 * (10 + 100 * np.log(100 / 110)) + (0.3 / 0.1) ** 2)
    slopes, covariance = np.array([10, -1]), np.diag([100, 0.01]) + np.outer([5, 0.2], [5, 0.2])
    assert pca(problem).singular_values ** 2 == pytest.approx([slopes @ np.linalg.solve(covariance, slopes)])
    assert problem.without("n").free == ["c"]
    assert problem.without("n").chi2([[0.5]]) == pytest.approx(0.25 / 0.05)


def test_the_errors_of_counts_become_few_parameters_with_the_same_covariance(project):
    text = "data,syst,theory_error,syst:CORR,SM,c\n5,1,2,1,5,1\n7,0.5,1,-2,7,1\n"
    shifts = tables(project, n=counts(text)).shifts.toarray()
    assert shifts.shape == (3, 2)
    assert shifts.T @ shifts == pytest.approx(np.array([[6, -2], [-2, 5.25]]))
    assert tables(project, n=counts(text, errors=[])).free == ["c"]


def test_the_fisher_information_of_many_counts_is_that_of_their_errors(project):
    problem = tables(project, n=counts("data,syst,SM,c\n10000,200,10000,300\n"))
    fisher = bayesfit.run(problem, seed=1, jobs=1, samples=2000).fisher()
    assert fisher.total == pytest.approx(300**2 / (10000 + 200**2), rel=1e-3)
    assert fisher.datasets.total == pytest.approx(fisher.total)


@pytest.mark.parametrize(
    ("operator", "interval"),
    [("Oeu", (-0.01230, -0.00110)), ("Oql13", (0.00070, 0.00755)), ("Oed", (0.00280, 0.02465))],
)
def test_the_drell_yan_intervals(project, shared, operator, interval):
    folder = shared / "data/smefit_database/external_chi2/drell_yan"
    entry = {"name": "CMS_DYMee_13TeV", "likelihood": "poisson", "errors": []}
    data = {"measurements": str(folder / "commondata"), "theory": str(folder / "theory"), "datasets": [entry]}
    problem, grid = project.problem(coefficients={operator: FLAT}, data=data), np.arange(-0.05, 0.05, 5e-6)
    chi2 = problem.chi2(grid[:, None])
    assert grid[chi2 < chi2.min() + 3.84][[0, -1]] == pytest.approx(interval, abs=6e-5)
    assert StandardModel(problem).chi2 == pytest.approx(83.7232, abs=1e-4)


@pytest.mark.parametrize(
    ("rule", "widths"),
    [("interpolated", [0.5, 5 / 6, 1]), ("linear-variance", np.sqrt([0.1, 0.75, 1.5])), ("mean", [0.75] * 3)],
)
def test_asymmetric_errors(project, rule, widths):
    problem = tables(project, x=("data,error_up,error_down,SM,c\n1,1,0.5,1,1\n", {"asymmetric": rule}))
    r = np.array([-0.8, 0.5, 2.0])
    assert problem.chi2(r[:, None]) == pytest.approx((r / widths) ** 2)
    if rule != "mean":
        assert problem.chi2([[1.0], [-0.5]]) == pytest.approx([1, 1])
    assert np.isinf(problem.chi2([[-1.5]])) == (rule == "linear-variance")


def test_asymmetric_errors_keep_their_correlation():
    z = np.array([1.0, -1.0])
    chi2 = Likelihood.of([observation("interpolated")]).chi2(np.array([[3 + PLUS[0], -MINUS[1]]]))
    assert chi2 == pytest.approx(z @ np.linalg.solve(CORRELATION, z))


def test_an_error_on_one_side_only_is_refused():
    error = Uncertainty("total", "statistical", sigmas=np.ones(1), up=np.full(1, 2.0), down=np.zeros(1))
    with pytest.raises(InputError, match="no error on one side"):
        Likelihood.of([Observation("x", np.zeros(1), uncertainties=(error,))])


def test_an_upper_limit_is_a_half_normal(project):
    problem = tables(project, x="data,level,SM,c\n<3.5,0.95,0,1\n<2,0.9,0,0\n")
    assert problem.chi2([[3.5]]) == pytest.approx(1.959964**2)
    assert problem.likelihood.errors[1] == pytest.approx([3.5 / 1.959964, 2 / 1.644854])


@given(st.integers(0, 2**32))
def test_an_unmeasured_normalisation_counts_as_a_dropped_bin(seed):
    rng = np.random.default_rng(seed)
    p, t = rng.dirichlet(np.full(5, 9), 2)
    covariance = (np.diag(p) - np.outer(p, p)) / 100
    spectrum = Observation("x", p, uncertainties=(Uncertainty("stat", "statistical", matrix=covariance),), unmeasured=p)
    whole, cut = Likelihood.of([spectrum]), Likelihood.of([spectrum.select(np.arange(4))])
    assert whole.chi2(t[None]) == pytest.approx(cut.chi2(t[None, :4]))
    assert whole.degrees_of_freedom == cut.degrees_of_freedom == 4
    assert whole.terms[0].draw(t, rng).sum() == pytest.approx(1)


def test_an_indefinite_form_is_kept_as_given(project):
    precision, point = np.array([[4.0, 2.2], [2.2, 1.0]]), np.array([1.0, -2.5])
    (project.folder / "half.dat").write_text("1 0.55\n0.55 0.25\n")
    for keys in ({"precision": precision.tolist()}, {"precision": ["half.dat", "half.dat"], "factor": 2.0}):
        extra = {"oo": {"operators": ["a", "b"], "mean": [0.5, 0.0]} | keys}
        problem = tables(project, TWO, extra, x="data,error,SM,b\n0,1,0,1\n")
        shift = point - [0.5, 0]
        assert problem.chi2(point) == pytest.approx(shift @ precision @ shift + 2.5**2)
    assert "indefinite quadratic form (with a unit diagonal its least eigenvalue is -0.1" in "\n".join(
        overview(problem)
    )
    total, components = precision + np.diag([0, 1]), pca(problem)
    assert components.singular_values**2 == pytest.approx(np.linalg.eigvalsh(total)[::-1])
    assert components.best_fit @ components.components == pytest.approx(np.linalg.solve(total, precision @ [0.5, 0]))
    assert bayesfit.run(problem, method="linear", seed=1, samples=1000).fisher().total == pytest.approx(total)


@pytest.mark.parametrize(
    ("keys", "running", "message"),
    [
        ({"precision": [[1.0]]}, False, "precision has 1 x 1 values, but should have 2 x 2"),
        ({"precision": [[1.0, 0.5], [0.0, 1.0]]}, False, "not symmetric: OWWW and OpD"),
        ({"operators": ["OpD", "OpD"]}, False, "'OpD' twice"),
        ({}, True, "need a `scale`"),
        ({"operators": ["OWWW", "OpDD"], "scale": 240.0}, True, "basis has no operator 'OpDD'. Did you mean 'OpD'"),
    ],
)
def test_a_bad_form_is_refused(project, keys, running, message):
    extra = {"oo": {"operators": ["OWWW", "OpD"], "precision": np.eye(2).tolist()} | keys}
    model = {"running": {"from_scale": 1000.0, "to_scale": 200.0}} if running else {}
    with pytest.raises(InputError, match=message):
        tables(project, {"OWWW": FLAT}, extra, model)


def test_a_form_is_run_to_its_own_scale(project):
    extra = {"oo": {"operators": ["OWWW"], "precision": [[4.0]], "scale": 240.0}}

    def problem(to_scale):
        model = {"running": {"from_scale": 5000.0, "to_scale": to_scale}}
        return tables(project, {"OWWW": FLAT}, extra, model, x="data,error,SM,OWWW\n0,1,0,1\n")

    [[table_at_240, _]], [[table_at_1000, form]] = (problem(scale).predict([[1.0]]) for scale in (240.0, 1000.0))
    assert form == pytest.approx(table_at_240, rel=1e-6)
    assert abs(form - table_at_1000) > 1e-3


def test_a_curve_of_a_parabola_is_that_parabola(project):
    grid = np.linspace(-2, 4, 13)
    write_curve(project.folder / "scan.csv", ["c"], [grid], 7 + ((grid - 1) / 0.8) ** 2)
    problem, points = tables(project, extra={"scan": {"curve": "scan.csv"}}), np.linspace(-2, 4, 100)
    assert problem.chi2(points[:, None]) == pytest.approx(((points - 1) / 0.8) ** 2, abs=1e-10)
    assert problem.likelihood.errors.ravel() == pytest.approx([0.8, 0.8], rel=0.01)
    assert problem.chi2([[4.1], [-2.1]]).min() > 1e4


@given(st.integers(0, 2**32), st.integers(1, 2))
def test_a_curve_passes_through_its_nodes_and_never_overshoots(seed, count):
    rng = np.random.default_rng(seed)
    axes, table = [np.cumsum(rng.uniform(0.1, 1, 5)) for _ in range(count)], rng.exponential(3, (5,) * count) ** 2
    values, arrays = tabulated(axes, table)
    likelihood, table = (
        Likelihood.of([Observation("x", values, likelihood="curve", arrays=arrays)]),
        table - table.min(),
    )
    nodes = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, count)
    assert likelihood.chi2(nodes) == pytest.approx(table.ravel(), abs=1e-9)
    corner = rng.integers(0, 4, count)
    inside = np.column_stack([rng.uniform(*axis[k : k + 2], 200) for axis, k in zip(axes, corner, strict=True)])
    corners, chi2 = table[tuple(slice(k, k + 2) for k in corner)], likelihood.chi2(inside)
    assert corners.min() - 1e-9 <= chi2.min() <= chi2.max() <= corners.max() + 1e-9


def test_a_curve_in_a_predicted_observable_takes_its_theory_error(project):
    grid = np.linspace(0, 6, 13)
    write_curve(project.folder / "scan.csv", ["rate"], [grid], (grid - 3) ** 2)
    (project.folder / "theory.csv").write_text("bin,SM,c,c*c,theory_error\nother,1,0,0,0\nrate,2,1,0.5,0.25\n")
    problem = tables(project, extra={"scan": {"curve": "scan.csv", "theory": "theory.csv"}})
    assert problem.chi2([[1.0, 2.0]]) == pytest.approx((2 + 1 + 0.5 + 2 * 0.25 - 3) ** 2)


def test_the_moments_of_three_b_meson_grids(project, shared):
    measurements, extra = YAML(typ="safe").load(shared / "data/flavio/measurements_subset.yml"), {}
    for name in ("ATLAS Bs->mumu 2018", "LHCb Bs->mumu 2021", "CMS Bs->mumu 2022"):
        grid, label = measurements[name]["values"], name.split()[0]
        with np.errstate(divide="ignore"):
            chi2 = -2 * np.log(np.array(grid["y"], dtype=float))
        write_curve(project.folder / f"{label}.csv", ["Bs", "B0"], np.array(grid["xi"], dtype=float), chi2)
        extra[label] = {"curve": f"{label}.csv"}
    problem = tables(project, {"Bs": {"min": 0.0, "max": 8e-9}, "B0": {"min": 0.0, "max": 1e-9}}, extra)
    fit = bayesfit.run(problem, seed=1, jobs=1)
    assert (fit["Bs"].mean(), fit["Bs"].std()) == pytest.approx((3.353e-9, 0.279e-9), abs=0.008e-9)
    assert fit.verdict.trusted


def ratio(project, coefficients=None, model=None, **keys):
    (project.folder / "n.csv").write_text("SM,a,a*a,b\n2,1,0.5,0\n")
    (project.folder / "d.csv").write_text("SM,a,b\n4,1,2\n")
    keys |= {"theory": {"n": "n.csv", "d": "d.csv"}, "formula": "n / d"}
    return tables(project, coefficients or TWO, model=model, x=("data,error\n0.5,0.1\n", keys))


def test_a_formula_is_expanded_to_the_order_of_the_fit(project):
    a, b = 0.3, -0.2
    n, d = a / 2 + a * a / 4, a / 4 + b / 2
    first = a / 2 - d
    assert ratio(project).predict([a, b]) == pytest.approx((1 + n) / (1 + d) / 2)
    assert ratio(project, expand=True).predict([a, b]) == pytest.approx((1 + first + a * a / 4 - first * d) / 2)
    assert ratio(project, quadratic=False).predict([a, b]) == pytest.approx((1 + first) / 2)
    assert ratio(project, model={"quadratic": False, "expand": False}).predict([a, b]) == pytest.approx(
        (1 + a / 2) / (1 + d) / 2
    )
    assert ratio(project).chi2([0.0, -2.0]) == np.inf


def test_an_undefined_expression_has_no_likelihood(project):
    coefficients = {"c": {"min": -1.0, "max": 3.0}, "root": {"expression": "sqrt(c)"}}
    problem = tables(project, coefficients, x="data,error,SM,root\n0,1,0,1\n")
    assert problem.chi2([[-0.5], [2.0]]) == pytest.approx([np.inf, 2])
    assert problem.undefined_share == pytest.approx(0.25, abs=0.04)
    with pytest.raises(InputError, match="not a finite number"):
        tables(project, coefficients | {"c": {"min": -2.0, "max": -1.0}}, x="data,error,SM,root\n0,1,0,1\n")


def test_dimension_8_enters_beside_the_squares_of_dimension_6(project):
    coefficients = {"c6": FLAT, "x": FLAT | {"dimension": 8}, "c8": {"expression": "2 * x"}}
    text = "data,error,SM,c6,c8,c6*c6,c6*c8,c8*c8\n0,1,1,10,100,1000,10000,100000\n"
    assert tables(project, coefficients, x=text).predict([1.0, 0.5]) == pytest.approx(1111)
    assert tables(project, coefficients, model={"quadratic": False}, x=text).predict([1.0, 0.5]) == pytest.approx(11)
    mixed = ratio(project, {"a": FLAT, "b": FLAT | {"dimension": 8}}, expand=True)
    assert mixed.predict([0.0, 1.0]) == pytest.approx(0.5 - 2 * 2 / 16)


def test_the_sm_point_need_not_be_zero(project):
    kappa = {"min": 0.5, "max": 1.5, "sm": 1.0}
    coefficients = {"kb": kappa, "kW": kappa, "share": {"value": 0.6}}
    coefficients["width"] = {"expression": "share * kb**2 + (1 - share) * kW**2", "helper": True}
    project.dataset(data=[1.0, 1.0], table={"kb**2*kW**2/width": [1.0, 0.0], "kW*kW": [0.0, 1.0]})
    problem = project.problem(coefficients=coefficients)
    assert problem.parameters.names == ("kb", "kW")
    assert problem.predict([1.2, 0.9])[0] == pytest.approx([1.44 * 0.81 / (0.6 * 1.44 + 0.4 * 0.81), 0.81])
    assert (problem.parameters.sm["width"], StandardModel(problem).chi2) == pytest.approx((1, 0))
    assert not problem.parameters.is_wilson("kb")
    assert pca(problem).best_fit @ pca(problem).components == pytest.approx([1, 1])
    linear = tables(project, {"k": kappa}, model={"quadratic": False}, x="data,error,SM,k*k\n1,1,0,1\n")
    assert linear.predict([1.1]) == pytest.approx(1.2)


def test_check_shows_the_errors_as_they_are_fitted(project):
    problem = tables(
        project,
        n=counts("data,stat,syst,SM,c\n9,3,0.5,9,1\n"),
        x="data,stat_up,stat_down,syst:JES,theory_error,SM,c\n1,0.3,0.1,0.2,0.05,1,1\n2,0.3,0.3,0.4,0.05,2,1\n",
    )
    text = "\n".join(overview(problem))
    for line in [
        "2 datasets, 3 points, 1 free coefficients",
        "n: 1 points; Poisson counts",
        "stat: 3 (statistical: not used)",
        "syst: 0.5 (systematic, independent, as nuisance parameters)",
        "x: 2 points; asymmetric errors (interpolated)",
        "JES: 0.2 to 0.4 (systematic, correlated, shared by its name)",
        "nuisance:n:syst",
    ]:
        assert line in text


def test_a_new_kind_needs_only_its_own_file(tmp_path, monkeypatch):
    (tmp_path / "heavy_tails.py").write_text(HEAVY_TAILS)
    monkeypatch.setattr(terms, "__path__", [*terms.__path__, str(tmp_path)])
    plain = toy(data=1.0)
    problem = replace(plain, datasets=(replace(plain.datasets[0], likelihood="heavy_tails"),))
    bayesfit.run(problem, tmp_path / "fit.h5", seed=1, jobs=1, samples=8000)
    fit = bayesfit.load(tmp_path / "fit.h5")
    assert fit.problem.chi2([[3.0]]) == pytest.approx(8 * np.log(5))
    assert stats.kstest(fit["c"], stats.t(7, 1, 7**-0.5).cdf).statistic < 0.02


def test_an_unknown_kind_is_refused():
    with pytest.raises(InputError, match="Did you mean 'poisson'"):
        Likelihood.of([replace(observation("poisson"), likelihood="poison")])


def every_kind(project):
    """Synthetic data with each kind of term, a formula, a shared systematic and nuisance parameters."""
    grid = np.linspace(-4, 4, 17)
    write_curve(project.folder / "scan.csv", ["b"], [grid], (grid - 0.5) ** 2 + 0.1 * grid**4 - 0.00625)
    (project.folder / "top.csv").write_text("SM,a,a*a\n2,1,0.5\n")
    (project.folder / "bottom.csv").write_text("SM,b*b\n4,0.3\n")
    extra = {
        "oo": {"operators": ["a", "b"], "precision": [[1.0, 0.55], [0.55, 0.25]]},
        "scan": {"curve": "scan.csv"},
        "direct": {"coefficients": ["sum"], "mean": 0.2, "sigma": 2.0},
    }
    return tables(
        project,
        {"a": {"min": -3.0, "max": 3.0}, "b": {"min": -3.0, "max": 3.0}, "sum": {"expression": "a + b"}},
        extra,
        plain="data,stat,syst:LUMI,theory_error,SM,a,b,a*b\n10.4,0.5,0.3,0.1,10,1,0.2,0.1\n4.7,0.4,0.15,0.1,5,0.3,1,0\n",
        n=counts("data,syst,syst:LUMI,SM,a,b*b\n7,0.5,0.2,6,1,0.2\n0,0,0.01,0.4,0.1,0.1\n"),
        skewed="data,error_up,error_down,SM,a,b\n1.1,0.5,0.3,1,0.2,0.4\n",
        limit="data,SM,a*a\n<3,0,1\n",
        ratio=("data,error\n0.55,0.2\n", {"theory": {"n": "top.csv", "d": "bottom.csv"}, "formula": "n / d"}),
    )


def test_the_objective_is_the_sum_of_the_terms(project):
    problem = every_kind(project)
    points, rest = problem.prior.draw(7, np.random.default_rng(0)) / 2, problem.objective.rest
    assert problem.chi2(points) == pytest.approx(problem.likelihood.chi2(problem.predict(points)))
    assert problem.chi2(points) == pytest.approx(problem.residuals(points) ** 2 @ problem.likelihood.signs)
    jacobian = rest.arguments.jacobian(points)
    gradient, _ = rest.derivatives(rest.arguments(points), jacobian)
    for axis, step in enumerate(1e-6 * np.eye(len(problem.free))):
        slope = (rest.chi2(rest.arguments(points + step)) - rest.chi2(rest.arguments(points - step))) / 4e-6
        assert (gradient * jacobian[..., axis]).sum(axis=1) == pytest.approx(slope, rel=1e-5, abs=1e-6)
