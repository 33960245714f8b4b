"""The flavour rotation after running, against wilson. All tables are synthetic."""

import json
import tomllib

import numpy as np
import pytest

import bayesfit
from bayesfit.basis.running.couplings import COUPLINGS, parts, quark_rotations
from bayesfit.basis.running.equations import warsaw_names
from bayesfit.basis.running.evolution import evolve
from bayesfit.basis.running.flavour import rotated
from bayesfit.config.running_settings import Running
from tests.basis.test_running import FIXED, RANGE, run, wilson  # noqa: F401

WARSAW = FIXED | {"basis": "Warsaw"}
SMALL = 1e-14  # GeV^-2: wilson's shifts of the SM parameters, which are of second order, then do not matter


def as_complex(values):
    real = {name: value for name, value in values.items() if not name.startswith("Im_")}
    imaginary = {name[3:]: value for name, value in values.items() if name.startswith("Im_")}
    return {name: complex(real.get(name, 0), imaginary.get(name, 0)) for name in real | imaginary}


def as_real(values, names):
    return np.array([np.imag(values.get(n[3:], 0)) if n[:3] == "Im_" else np.real(values.get(n, 0)) for n in names])


@pytest.fixture
def by_wilson(wilson):  # noqa: F811
    def result(name, start, end, wanted, accuracy="integrate"):
        values = wilson.wcxf.WC.dict2values(as_complex({name: SMALL}))
        smeft = wilson.run.smeft.SMEFT(wilson.wcxf.WC("SMEFT", "Warsaw", start, values))
        return as_real(smeft.run(end, accuracy, rtol=1e-7, atol=1e-10).dict, wanted) / SMALL

    return result


@pytest.mark.parametrize("seed", range(12))
def test_a_random_operator_runs_as_in_wilson(by_wilson, seed):
    rng, names = np.random.default_rng(seed), warsaw_names()
    name, start, end = str(rng.choice(names)), 10 ** rng.uniform(3, 4), 10 ** rng.uniform(2, 2.7)
    if seed % 3 == 0:
        start, end = end, start
    leading_log = seed % 4 == 0
    settings = Running(from_scale=start, to_scale=end, basis="Warsaw", leading_log=leading_log)
    ours = evolve([name], np.ones((1, 1)), names, start, np.array([end]), settings)[0, :, 0]
    theirs = by_wilson(name, start, end, names, "leadinglog" if leading_log else "integrate")
    # Each entry counts, down to far below the rotation's angles, which are 1e-5 to 1e-3.
    assert ours == pytest.approx(theirs, rel=5e-3, abs=2e-7)


def test_every_kind_of_operator_is_rotated_as_in_wilson(wilson):  # noqa: F811
    from wilson.util import smeft_warsaw, smeftutil

    rng, names = np.random.default_rng(3), warsaw_names()
    couplings = rng.normal(size=len(COUPLINGS)) + 1j * rng.normal(size=len(COUPLINGS))  # so the angles are large
    values = rng.normal(size=len(names))
    q, u, d = quark_rotations(couplings).values()
    down = q.conj().T @ parts(couplings)["Gd"] @ d
    assert down == pytest.approx(np.diag(np.abs(down.diagonal())), abs=1e-12)

    arrays = smeftutil.wcxf2arrays_symmetrized(as_complex(dict(zip(names, values, strict=True))))
    theirs = smeftutil.arrays2wcxf_nonred(smeft_warsaw.flavor_rotation(arrays, q, u, d, np.eye(3), np.eye(3)))
    ours = rotated(names, values[None, :, None], couplings[None])[0, :, 0]
    assert ours == pytest.approx(as_real(theirs, names), abs=1e-12)


def test_a_flavoured_config_changes_flavour_by_default_at_each_scale(project, by_wilson):
    scales = [100.0, 700.0, 3000.0]
    project.dataset(data=[0.0] * 3, table={"lq3_1113": [1e3] * 3}, theory={"scales": scales})
    running = {"basis": "Warsaw", "from_scale": 3000.0, "to_scale": "dynamic"}
    problem = run(project, running, {"lq3_1133": RANGE})
    expected = [1e3 * by_wilson("lq3_1133", 3000.0, scale, ["lq3_1113"])[0] for scale in scales[:2]]
    [predicted] = problem.predict([1.0])
    assert predicted[:2] == pytest.approx(expected, rel=2e-3)
    assert predicted[2] == 0
    assert tomllib.loads(problem.source.config)["model"]["running"]["yukawa"] == "full"


def test_a_file_of_definitions_is_flavoured_too(project, by_wilson):
    definitions = {"to_warsaw": {"c": {"qe_3311": 1}}, "from_warsaw": {"c": {"qe_3311": 1}, "bs": {"qe_2311": 1}}}
    (project.folder / "basis.json").write_text(json.dumps(definitions))
    problem = run(project.dataset(table={"bs": [1.0]}), FIXED | {"basis": "basis.json"}, {"c": RANGE})
    assert problem.predict([1.0])[0] == pytest.approx(by_wilson("qe_3311", 5000.0, 100.0, ["qe_2311"]), rel=2e-3)


def test_a_mass_scan_rotates_from_each_mass(project, by_wilson):
    project.dataset(table={"phiq1_23": [1e4]})
    model = {"mass": "m", "running": WARSAW | {"from_scale": "1000 * m"}}
    coefficients = {"m": {"min": 1.0, "max": 4.0}, "phiq1_33": {"expression": "1 / m**2"}}
    scan = bayesfit.mass_scan(project.config(model=model, coefficients=coefficients), masses=[1.0, 4.0], jobs=1)
    for mass in (1.0, 4.0):
        [generated] = by_wilson("phiq1_33", 1000 * mass, 100.0, ["phiq1_23"])
        assert np.interp(mass, scan.masses, scan.chi2) == pytest.approx((1e4 * generated / mass**2) ** 2, rel=5e-3)


def test_conventions_do_not_leak_between_fits():
    def generated(**keys):
        settings = Running(**FIXED, **keys)
        return evolve(["lq1_1133"], np.ones((1, 1)), ["lq1_1123"], 5000.0, np.array([100.0]), settings).item()

    choices = [{"basis": "Warsaw"}, {"yukawa": "full"}, {}, {"basis": "Warsaw", "yukawa": "top"}]
    with_rotation, as_smefit, default, top = first = [generated(**keys) for keys in choices]
    assert [generated(**keys) for keys in choices] == first
    assert default == top == 0
    assert as_smefit != 0
    assert abs(as_smefit / with_rotation - 1) > 0.5
