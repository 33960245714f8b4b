"""A file's own scale, each operator's dimension, and tables in another basis. All tables are synthetic."""

import json
import tomllib
from dataclasses import replace

import numpy as np
import pytest
import tomli_w

import bayesfit
from bayesfit import InputError, Problem
from bayesfit.basis.dimensions import dimension_in
from bayesfit.building.inputs import Inputs
from bayesfit.building.unfitted_table import new_table
from bayesfit.export.wcxf import wcxf_point
from tests.basis.test_running import FIXED, RANGE, triple_w, wilson  # noqa: F401

WARSAW = FIXED | {"basis": "Warsaw"}
ZERO = {"value": 0.0}


def popxf(project, name, terms, scale, basis="SMEFT Warsaw", **keys):
    """The entry of a dataset that measures 3 +- 1 for each scale. The SM is 1, and `terms` are in the file's units."""
    scales = np.atleast_1d(scale).tolist()
    labels = [f"{name}{index}" for index in range(len(scales))]
    monomials = {str(("", *key.split("*"))[-2:]): [value] * len(scales) for key, value in ({"": 1.0} | terms).items()}
    if isinstance(basis, str):
        basis = {"wcxf": dict(zip(("eft", "basis"), basis.split(" ", 1), strict=True))}
    parameters = sorted({operator for key in terms for operator in key.split("*")})
    metadata = {"observable_names": labels, "parameters": parameters, "basis": basis, "scale": scale}
    content = {"metadata": metadata, "data": {"observable_central": monomials}}
    (project.folder / f"{name}.json").write_text(json.dumps(content))
    (project.folder / f"{name}.csv").write_text("bin,data,error\n" + "".join(f"{label},3,1\n" for label in labels))
    return {"name": name, "measurement": f"{name}.csv", "theory": f"{name}.json", **keys}


def build(project, entries, coefficients, **model):
    return project.problem(data={"datasets": entries}, coefficients=coefficients, model=model)


def fitted(problem, path=None):
    return bayesfit.run(problem, path, method="linear", seed=1, jobs=1, samples=1000)


# A file's own scale


@pytest.mark.parametrize("to_scale", [100.0, "dynamic"])
def test_each_file_is_run_to_its_own_scales(project, to_scale):
    project.dataset("plain", table={"W": [1.0]}, theory={"scales": [100.0]})
    entries = [popxf(project, "a", {"W": 1e6}, 2500.0), popxf(project, "b", {"W": 1e6}, [60.0, 300.0, 800.0]), "plain"]
    entries[1]["drop_bins"] = [1]
    problem = build(project, entries, {"W": RANGE}, running=WARSAW | {"to_scale": to_scale})
    assert problem.predict([1.0])[0] == pytest.approx(np.array([1, 1, 1, 0]) + triple_w(5000, [2500, 60, 800, 100]))


def test_tables_of_one_dataset_keep_their_own_scales(project):
    popxf(project, "a", {"W": 1e6}, 2500.0)
    (project.folder / "plain.csv").write_text("SM,W\n1,1\n")
    (project.folder / "two.csv").write_text("data,error\n0.5,0.1\n0.5,0.1\n")
    high, low = 1 + triple_w(5000, [2500, 100])
    joined = {"name": "joined", "measurement": "two.csv", "theory": ["a.json", "plain.csv"]}
    ratio = {"name": "ratio", "measurement": "a.csv", "theory": {"a": "a.json", "b": "plain.csv"}, "formula": "a / b"}
    for entry, expected in [
        (joined, [high, low]),
        (joined | {"normalise": True}, [high / (high + low), low / (high + low)]),
        (ratio, [high / low]),
    ]:
        assert build(project, [entry], {"W": RANGE}, running=WARSAW).predict([1.0])[0] == pytest.approx(expected)
    with pytest.raises(InputError, match="expands a formula of tables at different scales"):
        build(project, [ratio], {"W": RANGE}, running=WARSAW, quadratic=False)
    (project.folder / "plain.csv").write_text("SM,W\n2,0\n")
    linear = build(project, [ratio], {"W": RANGE}, running=WARSAW, quadratic=False)
    assert linear.predict([1.0])[0] == pytest.approx([high / 2])


def test_a_mass_scan_runs_to_the_files_scale(project):
    entry = popxf(project, "a", {"W": 1e6}, 700.0)
    model = {"mass": "m", "running": WARSAW | {"from_scale": "1000 * m"}}
    coefficients = {"m": {"min": 1.0, "max": 3.0}, "W": {"expression": "1 / m**2"}}
    config = project.config(data={"datasets": [entry]}, model=model, coefficients=coefficients)
    scan = bayesfit.mass_scan(config, masses=[1.0, 3.0], jobs=1)
    expected = [(triple_w(1000 * mass, 700) / mass**2 - 2) ** 2 for mass in (1, 3)]
    assert np.interp([1, 3], scan.masses, scan.chi2) == pytest.approx(expected)


@pytest.mark.parametrize("basis", ["SMEFT Warsaw", "SMEFT Warsaw up", "WET JMS", {"custom": {"eft": "SMEFT"}}])
def test_without_running_a_coefficient_has_one_scale(project, basis):
    def entry(name, scale, terms=None):
        return popxf(project, name, terms or {"G": 1.0}, scale, basis, units="TeV^-2")

    with pytest.raises(InputError, match="G is defined at 80 GeV in 'b', but at 900 GeV in 'a'"):
        build(project, [entry("a", 900.0), entry("b", 80.0)], {"G": RANGE})
    with pytest.raises(InputError, match="G is defined at 80 GeV in 'a', but at 900 GeV in 'a'"):
        build(project, [entry("a", [900.0, 80.0])], {"G": RANGE})
    assert build(project, [entry("a", 91.1876), entry("b", 91.2)], {"G": RANGE}).predict([1.0]).tolist() == [[2, 2]]
    apart = [entry("a", 900.0, {"G": 1.0, "Gtilde": 1.0}), entry("b", 80.0, {"Gtilde": 1.0})]
    assert build(project, apart, {"G": RANGE, "Gtilde": ZERO}).predict([1.0]).tolist() == [[2, 1]]


def test_a_name_is_not_joined_across_efts(project):
    entries = [popxf(project, "a", {"dG_23": 1e6}, 91.0), popxf(project, "b", {"dG_23": 1e3}, 91.0, "WET JMS")]
    entries[1]["units"] = "GeV^-2"
    with pytest.raises(InputError, match="of SMEFT Warsaw in 'a', but of WET JMS in 'b'"):
        build(project, entries, {"dG_23": RANGE})


def test_a_stored_fit_keeps_its_files_scale(project):
    low, high = popxf(project, "low", {"W": 1e6}, 80.0), popxf(project, "high", {"W": 1e6}, 900.0)
    fitted(build(project, [low], {"W": RANGE}), project.folder / "earlier.h5")
    stored, two_scales = bayesfit.load(project.folder / "earlier.h5"), "W is defined at 80 GeV in 'low', but at 900"
    with pytest.raises(InputError, match=two_scales):
        build(project, [{"result": "earlier.h5"}, high], {"W": RANGE})
    with pytest.raises(InputError, match=two_scales):
        stored.problem + build(project, [high], {"W": RANGE})
    with pytest.raises(InputError, match=two_scales):
        stored.predictions(table=project.folder / "high.json")
    assert wcxf_point(fitted(build(project, [{"result": "earlier.h5"}], {"W": RANGE})))["scale"] == 80


def test_a_scale_must_be_positive(project):
    with pytest.raises(InputError, match="scale has 0"):
        build(project, [popxf(project, "a", {"W": 1e6}, 0.0)], {"W": RANGE})


# Dimensions


@pytest.mark.parametrize(
    ("basis", "name", "dimension"),
    [
        ("WET JMS", "egamma_12", 5),
        ("WET-3 JMS", "uG_11", 5),
        ("WET JMS", "G", 6),
        ("WET-4 JMS", "VedLL_1112", 6),
        ("WET flavio", "Cgamma_mue", 5),
        ("SMEFT Warsaw", "uG_11", 6),
        ("SMEFT Warsaw up", "llphiphi_12", 5),
    ],
)
def test_units_and_reach_follow_the_operators_dimension(project, basis, name, dimension):
    entry = popxf(project, "a", {name: 7 * 1e3 ** (dimension - 4)}, 4.0, basis, units="GeV^-2")
    problem = build(project, [entry], {name: RANGE})
    assert problem.predict([1.0])[0] == pytest.approx([8])
    bound = bayesfit.run(problem, method="linear").summary()[name]
    assert bound.reach == pytest.approx(((bound.high - bound.low) / 2) ** {5: -1, 6: -0.5}[dimension])


def test_the_operators_of_dimension_5_are_those_of_wcxf(wilson):  # noqa: F811
    """In WCxf's definitions they have one pair of fermions, and neither a mass nor Fermi's constant."""
    for (eft, _), basis in wilson.wcxf.Basis.instances.items():
        if eft.startswith("WET"):
            formulas = {name: own["tex"] for sector in basis.sectors.values() for name, own in sector.items()}
            dipoles = {
                n for n, tex in formulas.items() if tex.count("bar") == 1 and "G_F" not in tex and "m_" not in tex
            }
            assert {name for name in formulas if dimension_in(eft, name) == 5} == dipoles


def test_a_misspelt_eft_is_not_converted(project):
    entry = popxf(project, "a", {"ugamma_12": 1e3}, 4.0, "wet JMS", units="GeV^-2")
    with pytest.raises(InputError, match="EFT 'wet' are not known"):
        build(project, [entry], {"ugamma_12": RANGE})


def test_a_custom_basis_is_converted_by_the_configs_dimensions(project):
    terms = {"five": 1e3, "six": 1e6, "eight": 1e12}
    entry = popxf(project, "a", terms, 100.0, {"custom": ""}, units="GeV^-2", rename={"eight": "c8"})
    coefficients = {"five": RANGE | {"dimension": 5}, "six": RANGE, "c8": RANGE | {"dimension": 8}}
    config, cache = project.config(data={"datasets": [entry]}, coefficients=coefficients), {}
    for overrides, slopes in [({}, [1, 1, 1]), ({"coefficients.six.dimension": 5}, [1, 1e3, 1])]:
        inputs = Inputs.read(config, overrides, cache)
        assert inputs.problem(inputs.parameters).predictions.polynomial.linear[0] == pytest.approx(slopes)


@pytest.mark.parametrize(
    ("basis", "name", "stated", "has_square"),
    [
        ("SMEFT Warsaw", "llphiphi_11", {}, True),
        ("WET JMS", "dgamma_23", {}, False),
        ("WET JMS", "dgamma_23", {"dimension": 5}, True),
    ],
)
def test_the_square_of_dimension_5_in_a_linear_fit(project, basis, name, stated, has_square):
    entry = popxf(project, "a", {name: 1e3, f"{name}*{name}": 1e6}, 100.0, basis, units="GeV^-2")
    problem = build(project, [entry], {name: RANGE | stated}, quadratic=False)
    assert problem.predict([2.0])[0] == pytest.approx([3 + 4 * has_square])
    assert new_table(problem, project.folder / "a.json", (), "GeV^-2", None)[0].prediction.is_linear != has_square


# Tables in another basis


@pytest.mark.parametrize("outside_basis", ["refuse", "drop", "unrun"])
@pytest.mark.parametrize(
    ("basis", "coefficient", "operator"),
    [("Warsaw", "uW_33", "OtW"), ("Warsaw", "uW_33", "ctw"), ("smefit", "OtW", "uW_33"), ("smefit", "OtW", "ctw")],
)
def test_a_table_in_another_basis_is_refused(project, basis, coefficient, operator, outside_basis):
    project.dataset("own", table={coefficient: [1.0]}).dataset("other", table={operator: [1.0]})
    running = FIXED | {"basis": basis, "outside_basis": outside_basis}
    with pytest.raises(InputError, match=f"'other': it is in another basis than the running's, {basis}.* {operator}"):
        project.problem(model={"running": running}, coefficients={coefficient: RANGE})


@pytest.mark.parametrize(
    ("table", "rename"), [({"OWWW": [1.0], "phiWB": [1.0]}, {}), ({"cw": [1.0], "chwb": [1.0]}, {"cw": "OWWW"})]
)
def test_a_table_that_is_partly_in_another_basis(project, table, rename):
    project.dataset(table=table)
    entries, left_over = [{"name": "toy", "rename": rename}], list(table)[1]
    with pytest.raises(InputError, match=f"does not define {left_over}"):
        build(project, entries, {"OWWW": RANGE}, running=FIXED)
    for problem in [
        build(project, entries, {"OWWW": RANGE, left_over: ZERO}, running=FIXED),
        build(project, entries, {"OWWW": RANGE}, running=FIXED | {"outside_basis": "drop"}),
    ]:
        assert problem.predict([1.0])[0] == pytest.approx([triple_w(5000, 100)])


def test_files_that_name_another_basis_are_not_run(project):
    identity = {"W": {"W": 1}}
    (project.folder / "basis.json").write_text(json.dumps({"to_warsaw": identity, "from_warsaw": identity}))
    for named, running, message in [
        ("SMEFT Warsaw up", WARSAW, "SMEFT Warsaw and SMEFT Warsaw up"),
        ("SMEFT Warsaw up", FIXED | {"basis": "basis.json"}, "SMEFT Warsaw and SMEFT Warsaw up"),
        ("WET JMS", WARSAW, "it is in the WET, and the running is in the SMEFT"),
    ]:
        entry = popxf(project, "a", {"W": 1e6}, 91.0, named, units="GeV^-2")
        with pytest.raises(InputError, match=message):
            build(project, [entry], {"W": RANGE}, running=running)


def test_without_running_an_operator_has_one_name(project):
    project.dataset(table={"OWWW": [1.0], "OpD": [1.0]})
    entries = ["toy", popxf(project, "a", {"W": 1e6, "phil3_12": 1e6}, 91.0)]
    for coefficients in ({"W": RANGE}, {"OWWW": RANGE}, {"W": RANGE, "OWWW": RANGE}):
        with pytest.raises(InputError, match=r"also acts on dataset .* in another basis"):
            build(project, entries, coefficients)
    tied = build(project, entries, {"W": RANGE, "OWWW": {"expression": "-W"}})
    assert tied.predict([1.0])[0] == pytest.approx([-1, 2])
    assert build(project, entries, {"OpD": RANGE, "phil3_12": RANGE}).predict([1.0, 2.0])[0] == pytest.approx([1, 3])


def test_the_sum_of_two_problems_has_one_name_for_an_operator(project):
    project.dataset(table={"OWWW": [1.0]})
    in_warsaw = [popxf(project, "a", {"W": 1e6}, 91.0)]
    with pytest.raises(InputError, match=r"also acts on dataset .* in another basis"):
        build(project, ["toy"], {"OWWW": RANGE}) + build(project, in_warsaw, {"W": RANGE})
    tied = {"W": RANGE, "OWWW": {"expression": "-W"}}
    both = build(project, ["toy"], tied) + build(project, in_warsaw, {"W": RANGE})
    assert both.predict([1.0])[0] == pytest.approx([-1, 2])


def test_an_earlier_fit_must_have_the_same_start_and_basis(project):
    project.dataset(table={"OWWW": [1.0]})
    earlier = build(project, ["toy"], {"OWWW": RANGE}, running=FIXED)
    fitted(earlier, project.folder / "earlier.h5")
    entries = [{"result": "earlier.h5"}]
    with pytest.raises(InputError, match="'toy' was run in another basis"):
        build(project, entries, {"W": RANGE}, running=WARSAW)
    with pytest.raises(InputError, match="this fit is run from 2000 GeV, but 'toy' is run from 5000 GeV"):
        build(project, entries, {"OWWW": RANGE}, running=FIXED | {"from_scale": 2000.0})
    with pytest.raises(InputError, match="'a' is run from 5000 GeV in the basis Warsaw"):
        earlier + build(project, [popxf(project, "a", {"W": 1e6}, 91.0)], {"W": RANGE}, running=WARSAW)
    assert build(project, entries, {"OWWW": RANGE}, running=FIXED).chi2([1.0]) == pytest.approx(earlier.chi2([1.0]))
    without_running = fitted(build(project, entries, {"OWWW": RANGE}))
    assert wcxf_point(without_running)["scale"] == 5000
    with pytest.raises(InputError, match="comes from a fit with running"):
        without_running.predictions(table=project.folder / "toy.json")


def test_a_fit_that_recorded_no_yukawas_predicts_with_the_tops_alone(project):
    project.dataset(table={"phiq1_33": [1.0], "phiq1_23": [1e4]})
    problem = build(project, ["toy"], {"phiq1_33": RANGE}, running=WARSAW | {"yukawa": "top"})
    assert any("changes no flavour" in note for note in problem.source.notes)
    config = tomllib.loads(problem.source.config)
    del config["model"]["running"]["yukawa"]
    older = Problem.of(replace(problem, source=replace(problem.source, config=tomli_w.dumps(config))))
    table, _ = new_table(older, project.folder / "toy.json", (), None, None)
    assert table.prediction.linear == pytest.approx(problem.predictions.polynomial.linear)
