"""Coefficients with `nuisance = true`, against closed forms and quadrature. All problems are synthetic."""

import numpy as np
import pytest
from scipy import integrate, stats

import bayesfit
from bayesfit.analysis.scan import scan
from bayesfit.analysis.scope import NoMeaning
from bayesfit.config.schema import Coefficient
from bayesfit.model.parameters import Parameters
from bayesfit.studies.calibration import truths
from tests.methods.test_inequalities import assert_bounds, quantiles_of
from tests.methods.test_methods_with_terms import Z95, counts, fit

FLAT = {"min": 0.0, "max": 3.0, "sm": 1.0, "nuisance": True}
GAUSSIAN = {"mean": 1.0, "sigma": 0.2, "nuisance": True}
DATA, SIGNAL, BACKGROUND = np.array([14.0, 12.5, 6.0]), np.array([1.0, 0.0, -1.0]), np.array([10.0, 10.0, 5.0])


def with_background(prior, terms=None, require=(), **others):
    """The nuisance parameter is listed first."""
    terms = {"c": SIGNAL, "k": BACKGROUND} | (terms or {})
    coefficients = {"k": prior, "c": (-10, 10)} | others
    return bayesfit.Problem.from_arrays(DATA, terms, coefficients, errors=1.0, require=require)


def marginal_likelihood(prior, c, low=0.0):
    k = np.linspace(low, 3, 3001)
    chi2 = ((np.multiply.outer(c, SIGNAL)[..., None, :] + np.outer(k, BACKGROUND) - DATA) ** 2).sum(axis=-1)
    density = stats.norm(1, 0.2).pdf(k) if "sigma" in prior else 1 / (3 - low)
    return integrate.trapezoid(np.exp(-chi2 / 2) * density, k)


def log_factor(prior, low=0.0):
    c = np.linspace(-10, 10, 801)
    return np.log(
        integrate.trapezoid(marginal_likelihood(prior, c, low), c) / 20 / marginal_likelihood(prior, 0.0, low)
    )


def least_squares(prior, columns):
    """The least chi2 and the information, where the background is the last column."""
    table, data = np.column_stack(columns), DATA
    if "sigma" in prior:
        table, data = np.vstack([table, np.eye(len(columns))[-1] / 0.2]), np.r_[DATA, 1 / 0.2]
    best, [chi2], *_ = np.linalg.lstsq(table, data)
    return best, chi2, table.T @ table


@pytest.mark.parametrize("prior", [FLAT, GAUSSIAN])
@pytest.mark.parametrize("method", ["nested", "individual"])
def test_it_varies_in_the_fit_and_in_the_sm(prior, method):
    result = fit(with_background(prior), method)
    assert result.verdict.trusted and list(result.bounds()) == ["c"] and result.problem.free == ["c", "k"]
    assert_bounds(result, "c", quantiles_of(lambda c: marginal_likelihood(prior, c), -5, 7))
    factor = result.bayes_factor()
    assert factor.log_factor[0] == pytest.approx(log_factor(prior), abs=4 * factor.error[0]) and factor.error[0] < 0.05
    assert result.chi2().total_sm == pytest.approx(least_squares(prior, [BACKGROUND])[1])


@pytest.mark.parametrize("prior", [FLAT, GAUSSIAN])
def test_scans_and_information_treat_it_as_they_do_the_others(prior):
    problem, (best, chi2, information) = with_background(prior), least_squares(prior, [SIGNAL, BACKGROUND])
    sigma, result, curves = np.sqrt(np.linalg.inv(information)[0, 0]), fit(problem, "linear"), scan(problem)
    assert list(curves.profile) == ["c"] and list(result.nuisances()) == ["k"]
    assert curves.individual["c"].intervals() == [pytest.approx(best[0] + Z95 * sigma * np.array([-1, 1]), abs=1e-3)]
    assert result.fisher().total == pytest.approx(np.array([[sigma**-2]]))
    components = result.pca()
    assert components.singular_values == pytest.approx([1 / sigma])
    assert components.observed / components.singular_values @ components.components == pytest.approx(best[:1])
    assert result.chi2().total_best_fit == pytest.approx(chi2)
    [goodness] = [check.text for check in result.verdict.checks if check.name == "goodness"]
    assert f"chi2 = {chi2:.1f} for {2 if 'sigma' in prior else 1} degree" in goodness


def test_a_poisson_constraint_is_a_dataset_of_its_own():
    """The on-off problem: a flat prior and m events in a control region make a gamma prior."""
    on, off, ratio = 9, 12, 3.0
    datasets = [counts([on, off], {"s": [1.0, 0.0], "b": [1.0, ratio]})]
    coefficients = {"s": Coefficient(min=0, max=40), "b": Coefficient(min=0, max=40, nuisance=True)}
    result = fit(bayesfit.Problem.from_datasets(datasets, Parameters(coefficients)), "individual")
    s, b = np.linspace(0, 40, 2001), np.linspace(0, 20, 2001)

    def likelihood(s):
        return integrate.trapezoid(
            stats.poisson.pmf(on, s[:, None] + b) * stats.gamma(off + 1, scale=1 / ratio).pdf(b), b
        )

    assert_bounds(result, "s", quantiles_of(likelihood, 0, 40))
    exact = np.log(integrate.trapezoid(likelihood(s), s) / 40 / likelihood(s[:1])[0])
    assert result.bayes_factor().log_factor[0] == pytest.approx(exact, abs=0.05) and result.verdict.trusted


def test_it_enters_through_expressions_and_the_sm_follows_it():
    derived = {"g": (-3, 3), "m": (1, 5), "u": {"expression": "g**2 / m**2"}, "rate": {"expression": "k**2"}}
    problem = with_background(FLAT, {"k": 0 * SIGNAL, "rate": BACKGROUND, "u": SIGNAL, "c*rate": SIGNAL}, **derived)
    assert fit(problem, "nested").chi2().total_sm == pytest.approx(least_squares(FLAT, [BACKGROUND])[1])


def test_a_table_that_has_lost_the_sm_gives_none():
    result = fit(with_background(FLAT, {"d*k": SIGNAL}, d={"value": 0.5}), "nested")
    assert np.isnan(result.chi2().total_sm) and "only with d as it was fitted" in result.chi2().notes[0]
    with pytest.raises(NoMeaning, match="only with d as it was fitted"):
        result.bayes_factor()


def test_the_sm_keeps_the_inequalities_of_a_nuisance_parameter():
    factor = fit(with_background(FLAT, require=["k > 1.3"]), "nested").bayes_factor()
    assert factor.log_factor[0] == pytest.approx(log_factor(FLAT, 1.3), abs=4 * factor.error[0])


def test_a_python_term_may_constrain_it(project):
    (project.folder / "term.py").write_text("def chi2(c):\n    return ((c['k'] - 1) / 0.2) ** 2\n")
    project.dataset(data=DATA.tolist(), table={"c": SIGNAL.tolist(), "k": BACKGROUND.tolist()})
    coefficients, extra = (
        {"c": {"min": -10.0, "max": 10.0}, "k": FLAT},
        {"own": {"file": "term.py", "function": "chi2"}},
    )
    factor = fit(project.problem(coefficients=coefficients, extra=extra), "nested").bayes_factor()
    assert factor.log_factor[0] == pytest.approx(log_factor(GAUSSIAN), abs=4 * factor.error[0])


@pytest.mark.parametrize("method", ["nested", "individual"])
def test_a_flat_prior_that_sets_a_bound_is_named_and_a_measurement_is_not(method):
    def marks(prior):
        problem = bayesfit.Problem.from_arrays(1.0, {"c": 1.0, "k": 1.0}, {"c": (-10, 10), "k": prior}, errors=0.05)
        return fit(problem, method).verdict.marks.get("c", [])

    assert marks(FLAT) == ["set by prior of k"] and marks(GAUSSIAN) == []


def test_its_value_in_the_sm_and_in_pseudo_data(tmp_path):
    priors = [GAUSSIAN, {"min": 170, "max": 175}, {"min": -1, "max": 3}, FLAT]
    assert [with_background(prior | {"nuisance": True}).parameters.sm["k"] for prior in priors] == [1, 172.5, 0, 1]
    fit(with_background(GAUSSIAN), "linear").save(tmp_path / "fit.h5")
    drawn = truths(bayesfit.load(tmp_path / "fit.h5").problem, np.array([2.0]), 2000, np.random.default_rng(0))
    assert (drawn[:, 0] == 2).all() and drawn[:, 1].std() == pytest.approx(0.2, rel=0.1)


def test_an_earlier_fit_brings_it_along(project):
    earlier = fit(with_background(GAUSSIAN), "linear")
    earlier.save(project.folder / "earlier.h5")
    data = {"datasets": [{"result": "earlier.h5"}]}
    assert fit(project.problem(data=data), "linear").bounds()["c"] == pytest.approx(earlier.bounds()["c"])
    assert project.problem(
        coefficients={"c": {"min": -1.0, "max": 1.0}, "k": {"value": 1.0, "sm": 1.0}}, data=data
    ).free == ["c"]


def test_what_cannot_be_a_nuisance_parameter_is_refused():
    with pytest.raises(bayesfit.InputError, match="is derived, and so no nuisance"):
        with_background({"expression": "c", "nuisance": True})
    with pytest.raises(bayesfit.InputError, match="none is free, but for the nuisance"):
        with_background(FLAT, c={"value": 0.0})
