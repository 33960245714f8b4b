"""Imported cards give SMEFiT's own chi2. scripts/make_smefit_case.py made the synthetic case."""

import json

import pytest

from bayesfit import Problem, import_runcard
from tests.conftest import ROOT

CASE = ROOT / "tests/smefit_case"
SYNTHETIC = json.loads((CASE / "chi2.json").read_text())


@pytest.mark.parametrize("name", SYNTHETIC["cases"])
def test_a_synthetic_card(name, tmp_path):
    case = SYNTHETIC["cases"][name]
    (tmp_path / "card.yaml").write_text(json.dumps(SYNTHETIC["card"] | case["changes"]))
    import_runcard(tmp_path / "card.yaml", tmp_path / "fit.toml", measurements=CASE, theory=CASE)
    chi2 = Problem.from_config(tmp_path / "fit.toml").chi2(SYNTHETIC["points"])
    # With running, the difference is the tolerance of SMEFiT's integration.
    assert chi2 == pytest.approx(case["chi2"], rel=1e-3 if "rge" in case["changes"] else 1e-10)
