"""Write tests/smefit_case: small synthetic tables, runcards, and the chi2 that SMEFiT gives for them.

Run it from the repository's root, in an environment that has smefit==4.0.0. It does not use bayesfit.
"""

import copy
import json
import os
import tempfile
from importlib.metadata import version
from itertools import combinations_with_replacement
from pathlib import Path

import jax
import numpy as np

jax.config.update("jax_enable_x64", True)

FOLDER = Path("tests/smefit_case")
OPERATORS = ["OQb1", "OpBox", "OpD", "Opt", "OtG"]
SCALES = {"first": [91.1876, 400.0, 1500.0], "second": [250.0, 700.0]}
RUNNING = {"init_scale": 5000.0, "obs_scale": "dynamic", "yukawa": "top", "adm_QCD": False}
RANGE = {"min": -2.0, "max": 2.0}
BASE = {
    "data_path": ".",
    "theory_path": ".",
    "use_quad": True,
    "use_t0": True,
    "use_theory_covmat": True,
    "datasets": [{"name": "first", "order": "NLO_QCD"}, {"name": "second", "order": "LO"}],
    "coefficients": {
        "OQb1": RANGE,
        "OpBox": RANGE | {"constrain": [{"Opt": [0.5, 1]}, {"OtG": [-2.0, 2]}]},
        "Opt": RANGE,
        "OtG": RANGE,
    },
}
CHANGES = {
    "quadratic": {},
    "linear": {"use_quad": False},
    "no_t0": {"use_t0": False},
    "no_theory_covariance": {"use_theory_covmat": False},
    "multiplicative": {"use_multiplicative_prescription": True},
    "cutoff": {"cutoff_scale": 1000.0},
    "running": {"rge": RUNNING},
    "running_to_one_scale": {"rge": RUNNING | {"obs_scale": 91.1876}},
    "scale_variation": {"rge": RUNNING | {"scale_variation": 2.0}},
    "leading_log": {"rge": RUNNING | {"smeft_accuracy": "leadinglog"}},
    "qcd_running": {"rge": RUNNING | {"adm_QCD": True}},
}


def write_dataset(name: str, scales: list[float], rng: np.random.Generator) -> None:
    size = len(scales)

    def numbers(mean: float, spread: float) -> list[float]:
        return rng.normal(mean, spread, size).round(2).tolist()

    measurement = {
        "dataset_name": name,
        "num_data": size,
        "num_sys": 3,
        "data_central": numbers(10, 1),
        "statistical_error": numbers(0.5, 0.1),
        "systematics": [numbers(0, 0.3), numbers(0.3, 0.05), numbers(0.4, 0.05)],
        "sys_names": ["CORR", "UNCORR", "LUMI"],
        "sys_type": ["ADD", "ADD", "MULT"],
    }
    theory = {"best_sm": numbers(10, 1), "theory_cov": (0.05 + 0.1 * np.eye(size)).round(2).tolist(), "scales": scales}
    keys = [*OPERATORS, *map("*".join, combinations_with_replacement(OPERATORS, 2))]
    for order in ("LO", "NLO_QCD"):
        theory[order] = {"SM": numbers(8, 1)} | {key: numbers(0, 1) for key in keys}
    (FOLDER / f"{name}.yaml").write_text(json.dumps(measurement) + "\n")
    (FOLDER / f"{name}.json").write_text(json.dumps(theory) + "\n")


def smefits_chi2(card: dict, points: np.ndarray) -> list[float]:
    """The likelihood of `smefit NS`. The points have the free coefficients in alphabetical order."""
    from smefit.optimize.ultranest import USOptimizer

    with tempfile.TemporaryDirectory() as results:
        Path(results, "case").mkdir()
        optimizer = USOptimizer.from_dict(copy.deepcopy(card) | {"result_path": results, "result_ID": "case"})
        return [float(optimizer.chi2_func_ns(optimizer.produce_all_params(point))) for point in points]


def main() -> None:
    rng = np.random.default_rng(0)
    FOLDER.mkdir(exist_ok=True)
    for name, scales in SCALES.items():
        write_dataset(name, scales, rng)
    points = rng.uniform(-2, 2, (3, 3)).round(2)
    os.chdir(FOLDER)
    cases = {name: {"changes": keys, "chi2": smefits_chi2(BASE | keys, points)} for name, keys in CHANGES.items()}
    content = {"smefit": version("smefit"), "card": BASE, "points": points.tolist(), "cases": cases}
    Path("chi2.json").write_text(json.dumps(content, indent=1) + "\n")


if __name__ == "__main__":
    main()
