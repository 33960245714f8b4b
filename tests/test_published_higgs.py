"""Real Higgs measurements: the ATLAS combination, and the kappa cards of SMEFiT's database."""

import numpy as np
import pytest
from atlas_trial import HIGHEST_RISE, best_fit, compare
from convert_atlas_higgs import MODELS, convert, stored_profiles
from plain_kappa import PlainCard
from scipy.interpolate import CubicSpline

import bayesfit
from bayesfit.analysis.scan import scan

CHI2 = {"mean": (45.5567, 36.3704), "linear-variance": (46.4866, 37.6975)}  # of the SM, and the least


@pytest.fixture(scope="module")
def atlas(shared, tmp_path_factory):
    configs = convert(shared / "data/atlas_higgs", tmp_path_factory.mktemp("atlas"))
    return {key: bayesfit.Problem.from_config(config) for key, config in configs.items()}


@pytest.mark.parametrize("rule", CHI2)
@pytest.mark.parametrize("model", MODELS)
def test_atlas_chi2_and_profiles_are_the_stored_ones(shared, atlas, model, rule):
    problem = atlas[model, rule]
    assert problem.chi2([np.zeros(19), best_fit(problem)]) == pytest.approx(CHI2[rule], abs=1e-4)
    stored = stored_profiles(shared / "data/atlas_higgs", model, rule)
    differences = compare(problem, {name: stored[name] for name in ("cbH", "e_3_ggF", "e_1_glob")})
    assert len(differences) > 40
    assert np.abs(differences).max() < 0.01


def test_a_scan_follows_the_stored_atlas_profiles(shared, atlas):
    stored = stored_profiles(shared / "data/atlas_higgs", "ratio", "linear-variance")
    found = scan(atlas["ratio", "linear-variance"], ["cbH", "e_3_ggF"])
    assert found.verdict.trusted
    for name, curve in found.profile.items():
        values, chi2 = stored[name][stored[name][:, 1] < curve.chi2.min() + HIGHEST_RISE].T
        near = curve.delta_chi2 < 25
        assert CubicSpline(curve.values[near], curve.chi2[near])(values) == pytest.approx(chi2, abs=0.01)


@pytest.mark.parametrize("name", ["kappa0/HL", "kappa3/FCC_FCChh", "kappaFvsV/LEP3_mucol", "kappaUniversal/LCF250"])
def test_a_kappa_card_has_the_chi2_of_plain_numpy(shared, tmp_path, name):
    plain, problem = _kappa_card(shared, tmp_path, name)
    points = np.random.default_rng(1).uniform(plain.low, plain.high, (20, len(plain.free)))
    assert list(problem.free) == plain.free
    assert problem.chi2(points) == pytest.approx(plain.chi2(points), rel=1e-9)


def test_kappa_data_at_the_sm_favour_it_by_the_occam_factor(shared, tmp_path):
    """The SM has chi2 = 0, so the Bayes factor is the mean likelihood over the prior: here, by a grid."""
    plain, problem = _kappa_card(shared, tmp_path, "kappaUniversal/LCF250")
    assert plain.free == ["BrUnd", "BrInv", "kU"]
    low, high, steps = np.array([0, 0, 0.99]), np.array([0.04, 0.01, 1.02]), (np.arange(40) + 0.5) / 40
    grid = low + (high - low) * np.stack(np.meshgrid(steps, steps, steps), axis=-1).reshape(-1, 3)
    exact = np.log(np.exp(-plain.chi2(grid) / 2).mean() * np.prod((high - low) / (plain.high - plain.low)))
    posterior = bayesfit.run(problem, seed=1, jobs=1)
    found = posterior.bayes_factor()
    assert posterior.verdict.trusted
    assert abs(found.log_factor[0] - exact) < 4 * found.error[0] < 1


def _kappa_card(shared, folder, name):
    database = shared / "data/smefit_database"
    root = database / "Kappa_framework/ESPPU25"
    bayesfit.import_runcard(root / f"runcards/{name}.yaml", folder / "card.toml", database=database)
    return PlainCard(root / f"runcards/{name}.yaml", root), bayesfit.Problem.from_config(folder / "card.toml")
