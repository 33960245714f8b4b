"""Spectra that are divided by their total, whose covariance is singular but for rounding."""

import runpy

import numpy as np
import pytest

from bayesfit import InputError
from tests.conftest import ROOT
from tests.published import FLAT, csv, error_of_c, load, matrix, measured, real

SHARES, SLOPES = np.array([0.5, 0.3, 0.15, 0.05]), np.array([-0.02, 0.004, 0.006, 0.01])
DATA = SHARES + np.array([0.01, -0.004, -0.008, 0.002])
COVARIANCE = (np.diag(SHARES) - np.outer(SHARES, SHARES)) / 2000


def text_of(entries):
    return "\n".join(",".join(map(repr, row)) for row in np.asarray(entries).tolist())


def without_a_bin(prediction):
    residuals = (prediction - DATA)[1:]
    return residuals @ np.linalg.solve(COVARIANCE[1:, 1:], residuals)


@pytest.mark.parametrize("widths", [np.ones(4), np.array([10, 20, 50, 400])])
def test_exact_numbers_give_the_chi2_with_a_bin_dropped(project, widths):
    """A density's widths need not be given."""
    table = csv(data=DATA / widths, SM=SHARES / widths, c=SLOPES / widths)
    files = {"cov.csv": text_of(COVARIANCE / np.outer(widths, widths))}
    problem = load(project, table, files=files, covariance="cov.csv")
    assert problem.chi2([[0], [2]]) == pytest.approx([without_a_bin(SHARES), without_a_bin(SHARES + 2 * SLOPES)])
    assert any("normalisation is projected out" in note for note in problem.source.notes)
    dropped = load(project, table, files=files, covariance="cov.csv", drop_bins=[2])
    assert dropped.chi2([[2]]) == pytest.approx(problem.chi2([[2]]))


def test_printed_spectra_are_fitted_as_well_as_with_a_bin_dropped(tmp_path):
    found = runpy.run_path(ROOT / "scripts/normalised_trial.py")["trial"](25, tmp_path)
    assert found["reordered"] == pytest.approx(found["whole"], abs=1e-8)
    (chi2, pulls), (dropped_chi2, dropped_pulls) = found["whole"].T, found["dropped"].T
    assert chi2.sum() <= 1.02 * dropped_chi2.sum()
    assert np.mean(pulls**2) <= 1.05 * np.mean(dropped_pulls**2)


def test_dropping_a_negligible_bin_leaves_the_spectrum_normalised(project):
    shares = np.array([0.5, 0.3, 0.19999, 0.00001])
    covariance = (np.diag(shares) - np.outer(shares, shares)) / 1e5
    errors = np.sqrt(covariance.diagonal())
    table = csv(data=[0.501, 0.3, 0.2, 1e-5], error=errors, SM=shares, c=[-1, 0, 1, 0])
    files = {"rho.csv": text_of((covariance / np.outer(errors, errors)).round(2))}
    assert load(project, table, files=files, correlation="rho.csv", drop_bins=[3]).chi2([[0]]) < 0.5


@pytest.mark.parametrize("rho", [1.0, 0.9999])
def test_another_unresolved_direction_is_refused_with_its_bins(project, rho):
    table = csv(bin=["a", "b", "e"], data=[10.1, 20.3, 30.2], error=[1, 1, 1], SM=[10, 20, 30], c=[1, 2, 3])
    files = {"rho.csv": text_of([[1, 0.1, rho], [0.1, 1, 0.1], [rho, 0.1, 1]])}
    with pytest.raises(InputError, match=r"a combination of the bins a; e\..*drop_bins"):
        load(project, table, files=files, correlation="rho.csv")


@pytest.mark.parametrize("rho", [0.99, -0.99])
def test_strong_correlations_that_the_digits_resolve_are_kept(project, rho):
    table = csv(data=[10, 10], error=[1, 1], SM=[10, 10], c=[1, 1])
    problem = load(project, table, files={"rho.csv": text_of([[1, rho], [rho, 1]])}, correlation="rho.csv")
    assert error_of_c(problem) == pytest.approx(np.sqrt((1 + rho) / 2))


def test_a_sum_that_independent_errors_measure_is_kept(project):
    content = measured({"stat": [0.01, 0.01], "migration": [2, -2]})
    assert error_of_c(load(project, content, correlated="migration")) == pytest.approx(0.01 / np.sqrt(2))


def test_an_absolute_prediction_needs_normalise(project):
    keys = {"sm": list(200 * SHARES), "slopes": [0, 1, 2, 3], "covariance": matrix(COVARIANCE)}
    content = measured({}, list(DATA))
    with pytest.raises(InputError, match="normalise = true"):
        load(project, content, **keys)
    absolute = 200 * SHARES + [0, 2, 4, 6]
    problem = load(project, content, normalise=True, **keys)
    assert problem.chi2([[2]]) == pytest.approx(without_a_bin(absolute / absolute.sum()))
    cut = load(project, content, normalise=True, drop_bins=[3], **keys)
    assert cut.predict([[2]])[0] == pytest.approx(absolute[:3] / absolute.sum())


@pytest.mark.parametrize("theory_per_width", [False, True])
@pytest.mark.parametrize("unit", [1, 1000])
def test_normalise_gives_a_density_in_the_data_s_units(project, theory_per_width, unit):
    edges = np.array([0, 10, 30, 80, 480])
    widths, ranges = np.diff(edges), {"low": edges[:-1], "high": edges[1:]}
    divisor = widths if theory_per_width else 1
    table = csv(**ranges, data=unit * DATA / widths, error=np.ones(4), SM=7 * SHARES / divisor, c=np.ones(4) / divisor)
    expected = unit * (7 * SHARES + 1) / 11 / widths
    assert load(project, table, normalise=True).predict([[1]])[0] == pytest.approx(expected)


def test_a_common_theory_error_cancels_in_a_normalised_spectrum(project):
    sm = 200 * SHARES
    project.dataset("d", sm=list(sm), data=list(DATA), theory={"theory_cov_current": np.outer(sm, sm).tolist()})
    problem = project.problem(data={"datasets": [{"name": "d", "normalise": True}]}, coefficients={"c": FLAT})
    assert problem.data.covariance.toarray() == pytest.approx(np.eye(4))


def test_data_that_are_not_normalised_are_refused(project):
    with pytest.raises(InputError, match="add up to 5"):
        load(project, csv(data=[2, 3], error=[1, 1], SM=[2, 3], c=[1, 0]), normalise=True)


def test_real_spectra(shared, project):
    assert real(shared, project, "published/normalised").chi2([[0]]) == pytest.approx(0.29, abs=0.01)
    problem = real(shared, project, "typed/rounded")
    dropped = real(shared, project, "typed/rounded", drop_bins=[0])
    assert error_of_c(problem) == pytest.approx(error_of_c(dropped), rel=0.02)
    assert (problem.chi2([[-0.1], [0.1]]) - problem.chi2([[0]]) < 2 * 3.84).all()
