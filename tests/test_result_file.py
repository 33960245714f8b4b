import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest

import bayesfit
from bayesfit import InputError

FROZEN = Path(__file__).parent / "frozen/format-1.h5"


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
        assert file.attrs["format_version"] == 2
        weights = np.exp(file["nested/log_weights"])
        assert weights @ file["nested/points"][:, 1] == pytest.approx(synthetic["OtG"].mean(), abs=0.01)


def newer(path):
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] = 3


def flipped(path):
    with h5py.File(path) as file:
        offset = file["samples"].id.get_chunk_info(0).byte_offset
    content = bytearray(path.read_bytes())
    content[offset + 100] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (newer, "format 3.*Upgrade"),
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
