import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pytest
from scipy import sparse

import bayesfit
from bayesfit import InputError
from bayesfit.result.earlier_formats import dataset_of_format_2
from tests.methods.test_methods_with_terms import problem_of
from tests.model.test_terms import every_kind
from tests.verdict.test_walls import curve

FROZEN = Path(__file__).parents[1] / "frozen/format-1.h5"


def test_format_1_opens_whole():
    """Never rewrite this file: it stands for what users have stored."""
    posterior = bayesfit.load(FROZEN)
    with h5py.File(FROZEN, locking=False) as file:
        assert np.array_equal(posterior.samples, file["samples"])
        assert posterior.log_evidence == file.attrs["log_evidence"]
        assert np.array_equal(posterior.arrays["nested/log_weights"], file["nested/log_weights"])
    assert (posterior.names, posterior.method, posterior.seed) == (["a", "b", "sum"], "nested", 1)
    assert posterior["fixed"][0] == 0.5
    assert posterior.problem.data.links == {"LUMI": ["one", "two"]}
    assert posterior.problem.parameters.coefficients["a"].label == "$c_a$"
    assert posterior.problem.chi2(posterior.samples[:, :2]) == pytest.approx(posterior.arrays["chi2"])
    assert posterior.fisher().total.shape == (2, 2)
    assert bayesfit.merge([FROZEN]).log_evidence == pytest.approx(posterior.log_evidence)


def test_a_result_survives_the_file(tmp_path, synthetic):
    synthetic.save(tmp_path / "fit.h5")
    loaded = bayesfit.load(tmp_path / "fit.h5")
    for key in ("method", "seed", "verdict", "log_evidence", "log_evidence_error", "versions", "names"):
        assert getattr(loaded, key) == getattr(synthetic, key)
    np.testing.assert_equal(loaded.arrays, synthetic.arrays)
    assert loaded.problem.fingerprint == synthetic.problem.fingerprint
    assert loaded.problem.source == synthetic.problem.source
    with h5py.File(tmp_path / "fit.h5") as file:
        assert list(file["names"].asstr()) == synthetic.names
        assert file.attrs["format_version"] == 4
        weights = np.exp(file["nested/log_weights"])
        assert weights @ file["nested/points"][:, 1] == pytest.approx(synthetic["OtG"].mean(), abs=0.01)


def newer(path):
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] = 5


def flipped(path):
    with h5py.File(path) as file:
        offset = file["samples"].id.get_chunk_info(0).byte_offset
    content = bytearray(path.read_bytes())
    content[offset + 100] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (newer, "format 5.*Upgrade"),
        (flipped, "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:-1000]), "truncated"),
        (lambda path: h5py.File(path, "w").close(), "not a bayesfit result"),
        (lambda path: path.write_text("[data]"), "not an HDF5 file"),
        (Path.unlink, "No such file"),
    ],
)
def test_a_file_that_is_no_result_gets_a_clear_message(tmp_path, spoil, message):
    (path := tmp_path / "fit.h5").write_bytes(FROZEN.read_bytes())
    spoil(path)
    with pytest.raises(InputError, match=f"fit.h5: .*{message}"):
        bayesfit.load(path)


def test_many_readers_in_a_read_only_folder(tmp_path):
    (path := tmp_path / "fit.h5").write_bytes(FROZEN.read_bytes())
    tmp_path.chmod(0o555)
    with h5py.File(path):
        script = [sys.executable, "-c", "import bayesfit, sys; bayesfit.load(sys.argv[1])", path]
        assert [reader.wait() for reader in [subprocess.Popen(script) for _ in range(3)]] == [0] * 3
    tmp_path.chmod(0o755)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("method", ["nested", "linear", "iterative", "individual", "pairwise", "replicas"])
def test_format_1_of_every_method_says_what_release_0_1_0_said(tmp_path, method):
    said = json.loads((FROZEN.parent / "format-1.json").read_text())[method]
    old = bayesfit.load(FROZEN.parent / f"format-1-{method}.h5")
    old.save(tmp_path / "new.h5")
    for fit in (old, bayesfit.load(tmp_path / "new.h5")):
        problem, points = fit.problem.stored_part, [[0.3, -0.2], [-1.0, 0.7]]
        assert (fit.method, fit.verdict.trusted) == (method, said["trusted"])
        assert problem.data.links == {"LUMI": ["one", "two"]}
        assert problem.chi2(points) == pytest.approx(said["chi2"], rel=1e-12)
        assert problem.predict(points) == pytest.approx(np.array(said["predict"]), rel=1e-12)
        assert fit.chi2().sm == pytest.approx(said["sm_chi2"], rel=1e-12)
        assert fit.bounds(0.95) == {name: pytest.approx(bound) for name, bound in said["bounds"].items()}
        if "fisher" in said:
            fisher = fit.fisher()
            assert fisher.total == pytest.approx(np.array(said["fisher"]), rel=1e-6)
            assert fisher.datasets.total == pytest.approx(np.array(said["fisher_datasets"]), rel=1e-6)
            assert fisher.datasets.linear == pytest.approx(np.array(said["fisher_linear"]), rel=1e-6)
            assert fit.pca().singular_values == pytest.approx(said["singular_values"], rel=0.02)


def test_a_problem_of_format_1_can_be_cut_but_has_no_named_errors():
    problem = bayesfit.load(FROZEN.parent / "format-1-linear.h5").problem
    assert problem.settings.ignore_limits
    assert problem.only("two").chi2([0, 0]) == pytest.approx(0.15**2 / (0.2**2 + 0.06**2))
    with pytest.raises(InputError, match="only the sum of the errors"):
        problem.without_errors("LUMI")


def test_a_gaussian_fit_can_be_read_by_its_documented_paths(tmp_path, synthetic):
    synthetic.save(tmp_path / "fit.h5")
    with h5py.File(tmp_path / "fit.h5") as file:
        group = file["problem"]
        table, covariance = (
            sparse.csr_array(
                tuple(group[key][part][...] for part in ("data", "indices", "indptr")), group[key]["shape"][...]
            )
            for key in ("table", "covariance")
        )
        assert list(group["variables"].asstr()) == synthetic.problem.free
        v, (i, j) = np.append(1, file["samples"][0, : len(group["variables"])]), group["monomials"][...].T
        difference = table @ (v[i] * v[j]) - group["values"][...]
        assert difference @ np.linalg.solve(covariance.toarray(), difference) == pytest.approx(file["chi2"][0])


def test_format_2_opens_with_every_kind_of_term(project):
    """Never rewrite this file either."""
    fit, fresh = bayesfit.load(FROZEN.parent / "format-2.h5"), every_kind(project)
    points = fit.samples[:, : len(fresh.free)]
    assert fit.names == ["a", "b", "nuisance:LUMI", "nuisance:n:syst", "sum"]
    assert fit.problem.chi2(points) == pytest.approx(fit.arrays["chi2"], rel=1e-9)
    for change in (lambda p: p, lambda p: p.without_errors("theory"), lambda p: p.without("scan", "oo")):
        assert change(fit.problem).chi2(points) == pytest.approx(change(fresh).chi2(points), rel=1e-9)
    assert fit.fisher().names == ("a", "b")


def test_format_3_opens_with_every_kind_of_term(project):
    """Nor this one."""
    fit, fresh = bayesfit.load(FROZEN.parent / "format-3.h5"), every_kind(project)
    points = fit.samples[:, : len(fresh.free)]
    assert fit.problem.chi2(points) == pytest.approx(fit.arrays["chi2"], rel=1e-9)
    assert fresh.chi2(points) == pytest.approx(fit.arrays["chi2"], rel=1e-9)
    assert fit.problem.only("n").chi2([-20.0, 0, 0, 0]) == [np.inf]


def test_a_curve_of_format_2_is_interpolated_as_it_was_fitted():
    axis = np.arange(-3.0, 4)
    new = problem_of(curve([axis], 100 * (axis - 0.4) ** 2, {"a": [1.0]}), a=(-9, 9))
    old = replace(new, datasets=tuple(map(dataset_of_format_2, new.datasets)))
    assert new.chi2([[0.0], [0.4]]) == pytest.approx([16, 0], abs=1e-9) and old.chi2([0.0]) == [0] < old.chi2([0.4])
    assert not bayesfit.run(old, method="individual").verdict.trusted


def test_format_4_opens_with_its_inequality_and_nuisance_parameter():
    """Never rewrite this file either."""
    fit = bayesfit.load(FROZEN.parent / "format-4.h5")
    assert list(fit.problem.parameters.require) == ["c > 0"] and list(fit.nuisances()) == ["k"]
    assert fit.bounds() == {"c": pytest.approx((0.06888, 2.23870), abs=1e-5)}
    assert fit.verdict.marks["c"] == ["rests on a prior inequality"]
    assert fit.problem.chi2([0.0, 1.0]) == pytest.approx([4**2 + 2.5**2 + 1])
