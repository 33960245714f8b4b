import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import bayesfit
from bayesfit import InputError
from bayesfit.analysis.overview import overview
from bayesfit.model.expression import Expression
from bayesfit.model.polynomial import Polynomial, parse_terms
from tests.conftest import toy

FLAT = {"min": -10.0, "max": 10.0}
seeds = st.integers(0, 2**32)


def systematic(name, shift, kind="ADD"):
    return {"num_sys": 1, "systematics": [shift], "sys_names": [name], "sys_type": [kind]}


def random_terms(rng, size):
    keys = ["SM", "a", "b", "c", "a*a", "b*a", "a*c", "c*c"]
    return {key: rng.normal(size=size) * (rng.random(size) < 0.7) for key in keys}


def by_hand(terms, **values):
    return sum(column * np.prod([values.get(name, 1) for name in key.split("*")]) for key, column in terms.items())


@pytest.mark.parametrize(
    "case", ["lhc_quadratic", "fccee_quadratic", "linear", "no_t0", "no_theory_cov", "multiplicative", "cutoff_1000"]
)
def test_chi2_equals_the_reference(shared, case):
    reference = json.loads((shared / "reference/chi2.json").read_text())["cases"][case]
    problem = bayesfit.Problem.from_config(shared / "reference" / reference["config"])
    points = np.array(reference["points"])[:, [reference["names"].index(name) for name in problem.free]]
    assert len(problem.data.values) == reference["n_data"]
    assert problem.chi2(points) == pytest.approx(reference["chi2"], rel=1e-9, abs=1e-9)


@given(seeds, st.integers(1, 12))
def test_chi2_equals_the_dense_formula(seed, size):
    rng = np.random.default_rng(seed)
    terms, data, units = random_terms(rng, size), rng.normal(size=size), 10 ** rng.uniform(-8, 8, size)
    root = rng.normal(size=(size, size)) * (rng.random((size, size)) < 0.2) + 3 * np.eye(size)
    coefficients = {"a": FLAT, "u": FLAT, "b": {"expression": "2 * a - u + 1"}, "c": {"expression": "a * sin(u)"}}
    scaled = {key: column * units for key, column in terms.items()}
    problem = bayesfit.Problem.from_arrays(
        data * units, scaled, coefficients, covariance=root @ root.T * np.outer(units, units)
    )
    a, u = rng.normal(size=2)
    delta = data - by_hand(terms, a=a, b=2 * a - u + 1, c=a * np.sin(u))
    assert problem.chi2([[a, u]])[0] == pytest.approx(delta @ np.linalg.solve(root @ root.T, delta), rel=1e-9)


@given(seeds, st.sampled_from(["a - 3", "a**2 / (1 + b**2)", "exp(-abs(a)) * 2**b"]))
def test_jacobian_equals_finite_differences(seed, expression):
    rng = np.random.default_rng(seed)
    problem = toy(random_terms(rng, 5), {"a": FLAT, "b": FLAT, "c": {"expression": expression}}, np.zeros(5))
    point, step = rng.normal(size=2), 1e-6 * np.eye(2)
    numerical = (problem.residuals(point + step) - problem.residuals(point - step)).T / 2e-6
    assert problem.jacobian([point])[0] == pytest.approx(numerical, rel=1e-5, abs=1e-6)


@given(seeds)
def test_substitution_commutes_with_evaluation(seed):
    rng = np.random.default_rng(seed)
    polynomial = Polynomial.from_terms(parse_terms(random_terms(rng, 4)))
    matrix, offset, points = rng.normal(size=(3, 5)), rng.normal(size=3), rng.normal(size=(6, 5))
    assert polynomial.substitute("vwxyz", matrix, offset)(points) == pytest.approx(
        polynomial(points @ matrix.T + offset)
    )


@pytest.mark.parametrize(("low", "high"), [(None, None), (0.5, None), (-3.0, 1.5), (21.0, 22.0), (None, -30.0)])
def test_gaussian_prior_equals_the_truncated_normal(low, high):
    prior = toy(coefficients={"c": {"mean": 1.0, "sigma": 2.0, "min": low, "max": high}}).prior
    exact = stats.truncnorm((prior.low[0] - 1) / 2, (prior.high[0] - 1) / 2, 1, 2)
    probabilities = np.array([[0.01], [0.3], [0.975]])
    points = prior.quantile(probabilities)
    assert points == pytest.approx(exact.ppf(probabilities))
    assert prior.log_normalisation - prior.chi2(points) / 2 == pytest.approx(exact.logpdf(points[:, 0]))


def test_a_correlated_systematic_keeps_its_signs(project):
    project.dataset(data=[10, 10], sm=[9, 9], measurement=systematic("CORR", [1, -1], "MULT"))
    problem = project.problem("data.t0=false")
    assert problem.data.covariance.toarray().tolist() == [[2, -1], [-1, 2]]
    assert problem.chi2([[0]]) == pytest.approx(2)
    assert project.problem().data.covariance[0, 1] == pytest.approx(-0.81)


def test_theory_covariance(project):
    project.dataset(data=[2], theory={"theory_cov_current": [[3]]})
    assert project.problem().chi2([[0]]) == pytest.approx(1)
    assert project.problem("data.theory_covariance=false").chi2([[0]]) == pytest.approx(4)


def test_the_order_of_datasets_does_not_matter(project):
    project.dataset("one", [1], {"c": [1]}).dataset("ten", [2], {"c": [10]})
    for order in (["one", "ten"], ["ten", "one"]):
        assert project.problem(data={"datasets": order}).chi2([[1]]) == pytest.approx(64)


def test_a_named_systematic_links_datasets(project):
    for name in ("one", "two"):
        project.dataset(name, measurement=systematic("LUMI", [2]))
    problem = project.problem()
    assert problem.data.covariance.toarray().tolist() == [[5, 4], [4, 5]]
    assert "LUMI: one, two" in "\n".join(overview(problem))


def test_linear_expressions_fold_into_the_tables():
    problem = toy({"a*a": 1}, {"u": FLAT, "v": FLAT, "a": {"expression": "u + 2*v"}})
    assert problem.is_polynomial
    assert problem.predict([[1, 1]]) == pytest.approx(9)
    chain = toy({"a": 1, "b": 1}, {"a": FLAT, "b": {"expression": "k * a"}, "k": {"value": 2}}, data=3)
    assert chain.chi2([[1]]) == pytest.approx(0)
    assert (chain.jacobian([[0]]) ** 2).sum() == pytest.approx(9)


def test_a_cross_term_counts_once_in_either_order():
    for key in ("a*b", "b*a", "b * a"):
        assert toy({key: 1}, {"a": FLAT, "b": FLAT}).predict([[2, 3]]) == pytest.approx(6)
    with pytest.raises(InputError, match="twice"):
        toy({"a*b": 1, "b*a": 1}, {"a": FLAT, "b": FLAT})


def test_coefficients_that_do_nothing_are_listed(project):
    project.dataset(table={"c": [0], "unused": [1]})
    text = "\n".join(overview(project.problem(coefficients={"c": FLAT, "d": {"value": 1}, "e": {"expression": "c"}})))
    assert "c: none" in text
    assert "in no table: d, e" in text
    assert "taken as zero: unused" in text


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("coefficients.cc={min=0, max=1}", "coefficients.cc is free.*Did you mean 'c'"),
        ('data.datasets=["toy", "toy"]', "'toy' 2 times"),
        ('data.datasets=["toyy"]', "Did you mean 'toy.yaml'"),
        ("data.order=NLO", "toy.json.*no order 'NLO'.*'LO'"),
        ("coefficients.d.expression=e", "coefficients.d: 'e' is not under"),
        ("coefficients.d.expression=d + c", "circle"),
        ("coefficients.d.expression=sqrt(c)", "not a finite number, c = -"),
    ],
)
def test_a_problem_that_makes_no_sense_is_refused(project, override, message):
    with pytest.raises(InputError, match=message):
        project.dataset().problem(override)


def test_yaml_exponents_are_numbers(project):
    project.dataset()
    (project.folder / "toy.yaml").write_text("num_data: 1\nnum_sys: 0\ndata_central: 2.5e6\nstatistical_error: 1e-3\n")
    assert project.problem().chi2([[0]]) == pytest.approx(2.5e9**2)


@pytest.mark.parametrize(
    ("suffix", "old", "new", "message"),
    [
        ("yaml", '"num_sys": 0', '"num_sys": 0, "num_sys": 0', "(?s)toy.yaml.*num_sys"),
        ("json", '"c":', '"c": [2, 2], "c":', "toy.json.*'c' appears twice"),
        ("json", "[1.0, 1.0]", "[1.0, NaN]", r"toy.json.*c\[1\] is NaN"),
        ("yaml", "[0, 0]", "[0, .nan]", r"toy.yaml.*data_central\[1\] is NaN"),
        ("yaml", "[1.0, 1.0]", "[1.0]", "toy.yaml.*statistical_error has 1 values, but should have 2"),
        ("json", "[[0.0, 0.0], [0.0, 0.0]]", "[[0, 2], [2, 0]]", "not positive definite.*'toy'"),
        ("json", "[[0.0, 0.0], [0.0, 0.0]]", "[[1, 1], [0, 1]]", "'toy' is not symmetric"),
    ],
)
def test_a_bad_file_is_refused_by_name(project, suffix, old, new, message):
    path = project.dataset(data=[0, 0]).folder / f"toy.{suffix}"
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        project.problem()


@pytest.mark.parametrize("text", ["__import__('os')", "a.b", "a^2", "[1]", "a if a else 1", "1 +", "'a'", "2j", ""])
def test_an_expression_is_arithmetic_only(text):
    with pytest.raises(InputError):
        Expression(text)


def test_shortening_never_fills_in_a_sparse_table():
    rng = np.random.default_rng(0)
    thin = Polynomial.from_terms({(f"c{n}",): 1.0 * (np.arange(60) % 30 == n) for n in range(30)})
    full = Polynomial.from_terms(parse_terms(random_terms(rng, 60)))
    points = rng.normal(size=(4, 3))
    assert thin.shortened().table.nnz == thin.table.nnz
    assert len(full.shortened()) == 8
    assert (full.shortened()(points) ** 2).sum(axis=1) == pytest.approx((full(points) ** 2).sum(axis=1))
