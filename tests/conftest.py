import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import tomli_w
from hypothesis import settings

import bayesfit

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"
sys.path.append(str(ROOT / "scripts"))  # for the trials' problems
COMMAND = [sys.executable, "-m", "bayesfit"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


def toy(terms=None, coefficients=None, data=0.0, errors=1.0):
    """By default one datum 0 +- 1, the prediction c, and a flat prior on [-10, 10]."""
    return bayesfit.Problem.from_arrays(data, terms or {"c": 1.0}, coefficients or {"c": (-10, 10)}, errors=errors)


def command(*arguments, cwd=None, env=None):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)],
        cwd=cwd,
        env=os.environ | (env or {}),
        capture_output=True,
        text=True,
    )


class Project:
    """A folder of SMEFiT-format files and configs."""

    def __init__(self, folder):
        self.folder, self.names = folder, []

    def dataset(self, name="toy", data=(0.0,), table=None, sm=None, measurement=None, theory=None):
        size = len(data)
        measured = {"num_data": size, "num_sys": 0, "data_central": data, "statistical_error": [1.0] * size}
        predicted = {
            "best_sm": sm or [0.0] * size,
            "theory_cov_current": [[0.0] * size] * size,
            "LO": table or {"c": [1.0] * size},
        }
        (self.folder / f"{name}.yaml").write_text(json.dumps(measured | (measurement or {})))
        (self.folder / f"{name}.json").write_text(json.dumps(predicted | (theory or {})))
        self.names += [name] * (name not in self.names)
        return self

    def config(self, name="fit.toml", coefficients=None, data=None, **sections):
        content = {
            "data": {"measurements": ".", "theory": ".", "datasets": self.names} | (data or {}),
            "coefficients": coefficients or {"c": {"min": -10.0, "max": 10.0}},
        }
        (self.folder / name).write_text(tomli_w.dumps(content | sections))
        return self.folder / name

    def problem(self, *overrides, **config):
        return bayesfit.Problem.from_config(self.config(**config), overrides)


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    os.environ["BAYESFIT_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("the real data and reference values in ../shared are absent")
    return SHARED


@pytest.fixture(scope="session")
def synthetic():
    """The nested fit of the bundled global example."""
    return bayesfit.run(ROOT / "configs/synthetic_global.toml", seed=1, jobs=1)


@pytest.fixture(scope="session")
def global_fit(shared):
    return bayesfit.run(shared / "reference/lhc_quadratic.toml", seed=1, jobs=1)
