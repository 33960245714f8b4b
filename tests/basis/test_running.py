import copy
import json
import warnings
from importlib.metadata import PackageNotFoundError

import numpy as np
import pytest

import bayesfit
from bayesfit import InputError
from bayesfit.basis.running import equations as equations_module
from bayesfit.basis.running import substitution
from bayesfit.basis.running.couplings import COUPLINGS, parts
from bayesfit.basis.running.equations import equations
from bayesfit.model.polynomial import Polynomial
from bayesfit.model.smefit_basis import smefit_definitions
from tests.conftest import ROOT, command

RANGE = {"min": -10.0, "max": 10.0}
FIXED = {"from_scale": 5000.0, "to_scale": 100.0}


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("BAYESFIT_CACHE", str(tmp_path))
    return tmp_path


@pytest.fixture(scope="module")
def wilson():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        import wilson
    return wilson


def coupling(name, scale):
    """One-loop gauge couplings in closed form."""
    start, slope = {"g": (2 * 80.2 * (2**0.5 * 1.1663787e-5) ** 0.5, 19 / 6), "gs": ((4 * np.pi * 0.1185) ** 0.5, 7)}[
        name
    ]
    return (start**-2 + slope / (8 * np.pi**2) * np.log(np.asarray(scale) / 91.1876)) ** -0.5


def triple_w(start, end):
    """C_W mixes with nothing, and has the anomalous dimension 29 g^2 / 2."""
    return (coupling("g", end) / coupling("g", start)) ** (-29 / 2 / (19 / 6))


def run(project, running, coefficients=None, **config):
    return project.problem(model={"running": running}, coefficients=coefficients or {"OWWW": RANGE}, **config)


@pytest.mark.parametrize("choice", ["refuse", "drop"])
def test_a_nuisance_parameter_is_neither_run_nor_dropped(project, choice):
    project.dataset(table={"OWWW": [2.0], "k": [3.0], "OWWW*k": [1.0]})
    coefficients = {"k": RANGE | {"nuisance": True}, "OWWW": RANGE}
    problem = run(project, FIXED | {"outside_basis": choice}, coefficients)
    assert problem.predict([1.0, 2.0])[0] == pytest.approx([6 + 4 * triple_w(5000, 100)], rel=1e-3)


def test_each_point_runs_to_its_own_scale_up_or_down(project):
    scales = np.geomspace(60, 4000, 70)
    table = {"OWWW": [2.0] * 70, "OWWW*OWWW": [0.5] * 70}
    project.dataset(data=[0.0] * 70, sm=[1.0] * 70, table=table, theory={"scales": scales.tolist()})
    problem = run(project, {"from_scale": 1000, "to_scale": "dynamic"})
    low = 3 * triple_w(1000, scales)
    assert problem.is_polynomial
    assert problem.predict([3.0])[0] == pytest.approx(1 + 2 * low + 0.5 * low**2, rel=1e-8)


def test_options_against_closed_forms(project):
    project.dataset(table={"OWWW": [1.0]})
    leading = 1 + 29 / 2 * coupling("g", 5000) ** 2 / (16 * np.pi**2) * np.log(100 / 5000)
    expected = {"leading_log": (True, leading), "electroweak": (False, 1), "scale_factor": (2, triple_w(5000, 200))}
    for key, (value, factor) in expected.items():
        assert run(project, FIXED | {key: value}).predict([1.0])[0] == pytest.approx([factor], rel=1e-6)


def test_generated_operators_count_and_fixed_ones_run(project):
    project.dataset(table={"OpD": [1.0]})
    running = {"from_scale": 1000.0, "to_scale": 990.0}
    problem = run(project, running, {"Opt": RANGE, "OpQM": {"value": 2.0}})
    none = run(project, running | {"yukawa": "none", "electroweak": False}, {"Opt": RANGE})
    both = run(project, running, {"Opt": RANGE, "OpQM": RANGE})
    assert problem.predict([1.0]) == pytest.approx(both.predict([1.0, 2.0]), rel=1e-9)
    # 16 pi^2 dC_HD / dln(mu) = 24 yt^2 (C_Hq1 - C_Hu) + O(g'^2), with yt = 0.86 at 1 TeV.
    slope = both.predictions.polynomial.linear[0] * 16 * np.pi**2 / np.log(0.99)
    assert slope == pytest.approx([-24 * 0.86**2, 24 * 0.86**2], rel=0.06)
    assert not none.predictions.polynomial.linear.any()


def test_warsaw_basis_with_imaginary_parts_against_wilson(project, wilson):
    names = ["uG_33", "Im_uG_33", "phiGtilde", "phiq1_23", "Im_phiq1_23", "qq1_1331"]
    project.dataset(data=[0.0] * 6, table=dict(zip(names, np.eye(6).tolist(), strict=True)))
    coefficients = dict.fromkeys(["Im_uG_33", "qu1_3333", "uG_33"], RANGE)
    ours = run(project, FIXED | {"basis": "Warsaw", "yukawa": "full"}, coefficients).predict([1.0, 2.0, 0.5])[0]
    # So small that wilson's shifts of the SM parameters do not matter.
    start = wilson.Wilson({"uG_33": 1e-9 * (0.5 + 1j), "qu1_3333": 2e-9}, 5000, "SMEFT", "Warsaw")
    end = start.match_run(100, "SMEFT", "Warsaw").dict
    theirs = [1e9 * (end[n[3:]].imag if n.startswith("Im_") else end[n].real) for n in names]
    assert ours == pytest.approx(theirs, rel=0.01, abs=3e-4)


@pytest.mark.parametrize("all_yukawas", [False, True])
def test_the_equations_are_wilsons_at_a_random_point(wilson, all_yukawas):
    from wilson.run.smeft.beta import beta
    from wilson.util import smeftutil

    rng, system = np.random.default_rng(1), equations(all_yukawas)
    couplings = np.zeros(len(COUPLINGS), dtype=complex)
    for place, name in enumerate(COUPLINGS):
        if all_yukawas and name[:2] in ("Gu", "Gd"):
            couplings[place] = complex(*rng.normal(size=2))
        elif "_" not in name or name == "Gu_33" or (all_yukawas and name[-1] == name[-2]):
            couplings[place] = rng.normal()
    values = dict(zip(system.names.tolist(), rng.normal(size=len(system.names)), strict=True))
    given = {name: complex(value, values.get(f"Im_{name}", 0)) for name, value in values.items() if name[:3] != "Im_"}
    zeros = {key: np.zeros(shape) for key, shape in smeftutil.C_keys_shape.items()}
    slopes = beta(zeros | smeftutil.wcxf2arrays_symmetrized(given) | parts(couplings) | {"m2": 0.0})
    theirs = smeftutil.arrays2wcxf_nonred(slopes)
    expected = [theirs[name[3:]].imag if name[:3] == "Im_" else theirs[name].real for name in values]

    products = system.products_of(couplings)
    assert 16 * np.pi**2 * system.gamma(products) @ list(values.values()) == pytest.approx(expected, abs=1e-9)
    for key, slope in parts(16 * np.pi**2 * system.coupling_slopes(products)).items():
        assert slope == pytest.approx(slopes[key], abs=1e-10)


@pytest.mark.parametrize("quadratic", [False, True])
def test_folding_is_substitution_row_by_row(quadratic, monkeypatch):
    monkeypatch.setattr(substitution, "_AT_ONCE", 50)  # several blocks of rows
    rng, names = np.random.default_rng(2), "abcd"
    keys = [(), *((a,) for a in names), *((a, b) for a in names for b in names if quadratic and a <= b)]
    rows = Polynomial.from_terms({key: rng.normal(size=11) * (rng.random(11) < 0.5) for key in keys})
    maps, which, x = rng.normal(size=(3, 5, 3)), rng.integers(3, size=11), rng.normal(size=2)
    maps[:, 0] = [1, 0, 0]
    expected = [rows((maps[k] @ [1, *x])[None, 1:])[0, row] for row, k in enumerate(which)]
    folded = substitution.Substitution(rows, which, 3)(("x", "y"), maps)
    assert folded(x[None])[0] == pytest.approx(expected)
    assert folded.is_linear != quadratic


def test_a_file_of_definitions(project, tmp_path):
    project.dataset(table={"c": [1.0]})
    path = tmp_path / "basis.json"
    path.write_text(json.dumps({"to_warsaw": {"c": {"W": "2 * gs"}}, "from_warsaw": {"c": {"W": "0.5 / gs"}}}))
    problem = run(project, FIXED | {"basis": "basis.json"}, {"c": RANGE})
    ratio = coupling("gs", 5000) / coupling("gs", 100)  # with alpha_s = 0.1185, where the basis has 0.118
    assert problem.predict([1.0])[0] == pytest.approx([ratio * triple_w(5000, 100)], rel=1e-3)
    for into, message in [({"W": 1.0}, "does not undo"), ({"WW": 1.0}, "Did you mean 'W'"), ({"W": "g"}, "but gs")]:
        path.write_text(json.dumps({"to_warsaw": {"c": into}, "from_warsaw": {"c": {"W": 2.0}}}))
        with pytest.raises(InputError, match=message):
            run(project, FIXED | {"basis": "basis.json"}, {"c": RANGE})


@pytest.mark.parametrize("outside", [RANGE, {"expression": "OWWW"}, {"value": 1.0}])
def test_a_tables_coefficient_that_the_basis_lacks(project, outside):
    project.dataset(table={"OWWW": [1.0], "OQb1": [3.0], "OWWW*OQb1": [5.0]})
    coefficients, low = {"OWWW": RANGE, "OQb1": outside}, triple_w(5000, 100)
    with pytest.raises(InputError, match=r"have OQb1, .* outside_basis"):
        run(project, FIXED, coefficients)
    for choice, expected in {"drop": low, "unrun": low + 3 + 5 * low}.items():
        problem = run(project, FIXED | {"outside_basis": choice}, coefficients)
        assert problem.predict(np.ones(len(problem.free)))[0] == pytest.approx([expected])


def test_other_names_outside_the_basis(project):
    project.dataset(table={"OWWW": [1.0], "OQb1": [1.0]})
    problem = run(project, FIXED, {"g": RANGE, "OWWW": {"expression": "g"}, "OQb1": {"value": 0.0}})
    assert problem.predict([1.0])[0] == pytest.approx([triple_w(5000, 100)])
    with pytest.raises(InputError, match=r"OWW is free.*not in the basis.*'OWWW'"):
        run(project, FIXED, {"OWW": RANGE})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"from_scale": 5}, "from_scale is 5, .* GeV"),
        ({"to_scale": -1.0}, "to_scale is -1"),
        ({"to_scale": "dynamic"}, "'toy' has no scales"),
        ({"to_scale": "Dynamic"}, 'or "dynamic"'),
        ({"from_scale": "1000 * m"}, "'m' is not under"),
        ({"from_scale": "1000 * OWWW"}, "mass-scan"),
        ({"basis": "warsaw"}, '"Warsaw"'),
    ],
)
def test_bad_settings(project, change, message):
    with pytest.raises(InputError, match=message):
        run(project.dataset(table={"OWWW": [1.0]}), FIXED | change)


def test_the_cache_is_used_and_never_needed(cache, monkeypatch):
    derived, arrays = [], {key: getattr(equations(False), key) for key in equations(False).__dataclass_fields__}
    monkeypatch.setattr(equations_module, "_derive", lambda _: derived.append(1) or arrays)

    def weights():
        return equations.__wrapped__(False).mixing_weights.tobytes()

    first = weights()
    assert (weights(), len(derived)) == (first, 1)
    [path] = cache.iterdir()
    whole = path.read_bytes()
    for damaged in (b"", whole[:-30], whole.replace(first, bytes(len(first)))):
        path.write_bytes(damaged)
        assert weights() == first
    assert len(derived) == 4
    monkeypatch.setenv("BAYESFIT_CACHE", str(path / "a file is in the way"))
    assert weights() == first


def test_wilson_is_left_as_it_was(wilson):
    from wilson.run.smeft import beta, smpar

    def state():
        return copy.deepcopy(smpar.p), [dict(vars(module)) for module in (beta, smpar)]

    before = state()
    equations_module._derive(False)
    assert state() == before


def test_without_wilson(monkeypatch):
    def absent(name):
        raise PackageNotFoundError(name)

    monkeypatch.setattr(equations_module, "version", absent)
    with pytest.raises(InputError, match=r"bayesfit-eft\[running\]"):
        equations.__wrapped__(False)


def test_check_tells_what_running_does(project):
    project.dataset(table={"OWWW": [1.0], "OpD": [1.0]})
    coefficients = {"OWWW": RANGE, "Otypo": {"value": 1.0}}
    done = command("check", project.config(model={"running": FIXED}, coefficients=coefficients), cwd=ROOT)
    assert "only running turns on: OpD" in done.stdout
    assert "in no table: Otypo" in done.stdout


def test_the_built_in_basis_is_smefits(shared):
    reference = json.loads((shared / "reference/smefit_basis.json").read_text())
    for ours, key in zip(copy.deepcopy(smefit_definitions()), ("to_warsaw", "from_warsaw"), strict=True):
        assert ours.pop("OtG") == reference[key].pop("OtG")  # in terms of gs
        assert ours == {name: pytest.approx(terms, rel=1e-12) for name, terms in reference[key].items()}


@pytest.mark.parametrize("name", ["rge_fixed", "rge_dynamic"])
def test_chi2_is_smefits(shared, name):
    case = json.loads((shared / "reference/chi2.json").read_text())["cases"][name]
    problem = bayesfit.Problem.from_config(shared / "reference" / case["config"])
    points = np.array(case["points"])[:, [case["names"].index(free) for free in problem.free]]
    assert problem.chi2(points) == pytest.approx(case["chi2"], rel=1e-3)
