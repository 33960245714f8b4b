import subprocess
import sys

import numpy as np
import pytest

import bayesfit
from tests.conftest import command


def test_init_check_run_and_bounds(tmp_path):
    assert command("init", "work", cwd=tmp_path).returncode == 0
    assert "4 free coefficients" in command("check", "work/configs/top_decay.toml", cwd=tmp_path).stdout
    done = command("run", "work/configs/top_decay.toml", "--seed=7", "--set=fit.live_points=400", cwd=tmp_path)
    assert "can be trusted" in done.stdout
    assert "runs: 100%" in done.stderr
    assert "\x1b" not in done.stdout + done.stderr
    posterior = bayesfit.load(tmp_path / "top_decay.h5")
    assert (posterior.seed, np.isinf(posterior.arrays["nested/log_likelihood_birth"]).sum()) == (7, 400)
    assert str(posterior.bounds()["OtW"][0]) in command("bounds", "top_decay.h5", "--format=csv", cwd=tmp_path).stdout
    for again in (("run", "work/configs/top_decay.toml"), ("init", "work")):
        refused = command(*again, cwd=tmp_path)
        assert (refused.returncode, refused.stdout) == (2, "")
        assert "exists" in refused.stderr


def test_bad_input_has_status_2_and_no_traceback(project):
    done = command("run", project.dataset().config(), "--set=data.order=NLO", cwd=project.folder)
    assert done.returncode == 2
    assert done.stderr.startswith("error: ")
    assert not list(project.folder.glob("*.h5*"))


@pytest.mark.parametrize(
    ("module", "heavy"),
    [
        ("bayesfit.cli.main", "numpy pydantic rich"),
        ("bayesfit.api.fitting", "numba ultranest matplotlib scipy.stats pandas"),
    ],
)
def test_start_up_imports_nothing_heavy(module, heavy):
    loaded = subprocess.check_output([sys.executable, "-c", f"import sys, {module}; print(*sys.modules)"], text=True)
    assert not set(heavy.split()) & set(loaded.split())


def test_the_public_names():
    assert [name for name in bayesfit.__all__ if hasattr(bayesfit, name)] == [
        *("InputError", "Posterior", "Problem", "__version__", "import_runcard", "load", "mass_scan", "merge", "run"),
        "study",
    ]
