import ast
import json

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bayesfit
from bayesfit import InputError
from bayesfit.export.wcxf import wcxf_point
from tests.conftest import ROOT

FLAT = {"min": -1.0, "max": 1.0}
EXAMPLE = ROOT / "configs/top_width_helicity.toml"


def popxf(central=None, metadata=None, **data):
    described = {"observable_names": ["x"], "parameters": ["a", "b"], "basis": {"custom": ""}, "scale": 100.0}
    return {
        "metadata": described | (metadata or {}),
        "data": data | ({"observable_central": central} if central else {}),
    }


def ratio(expression="n / d", **metadata):
    """(2 + a + b^2) / (4 + 2 a + a^2)"""
    functions = [{"expression": expression, "variables": {"n": "N", "d": "D"}}]
    table = {"('','')": [2, 4], "('','a')": [1, 2], "('a','a')": [0, 1], "('b','b')": [1, 0]}
    described = {"polynomial_names": ["N", "D"], "observable_expressions": functions}
    return popxf(None, described | metadata, polynomial_central=table)


def load(project, theories, names=("x",), coefficients=None, error=1.0, overrides=(), **keys):
    paths = []
    for index, theory in enumerate(theories):
        paths.append(project.folder / f"t{index}.json" if isinstance(theory, dict) else theory)
        if isinstance(theory, dict):
            paths[-1].write_text(json.dumps(theory))
    (project.folder / "m.csv").write_text("bin,data,error\n" + "".join(f"{name},0,{error}\n" for name in names))
    entry = {"name": "d", "measurement": "m.csv", "theory": list(map(str, paths)), **keys}
    return project.problem(*overrides, data={"datasets": [entry]}, coefficients=coefficients or {"a": FLAT, "b": FLAT})


def independent(content, values):
    """Straight from the format's definition, with complex parameters in the file's units."""
    metadata, data = content["metadata"], content["data"]
    total = 0
    for key, column in data.get("polynomial_central", data.get("observable_central")).items():
        first, second, tag = (*ast.literal_eval(key), "RR")[:3]
        parts = [complex(values[name] if name else 1) for name in (first, second)]
        total += np.prod([z.real if t == "R" else z.imag for z, t in zip(parts, tag, strict=True)]) * np.array(column)
    if "polynomial_central" not in data:
        return total
    named = dict(zip(metadata["polynomial_names"], total, strict=True))
    assert {function["expression"] for function in metadata["observable_expressions"]} == {"num / den"}
    return [named[f["variables"]["num"]] / named[f["variables"]["den"]] for f in metadata["observable_expressions"]]


@pytest.mark.parametrize(
    ("name", "unit"), [("Gam_Wmunum", 1), ("R_W_lilj", 1e-6), ("Wlnu", 1e-6), ("B0mumu", 1), ("Bsmumu", 1)]
)
def test_every_real_file_equals_an_independent_evaluation(shared, project, name, unit):
    path = shared / f"data/popxf/{name}.json"
    content = json.loads(path.read_text())
    parameters = content["metadata"]["parameters"]
    imaginary = [p for p in parameters if f"'{p}', '{p}', 'II'" in str(content["data"])]
    coefficients = dict.fromkeys(parameters + [f"Im_{p}" for p in imaginary], FLAT)
    problem = load(project, [path], content["metadata"]["observable_names"], coefficients)
    for point in np.random.default_rng(1).normal(size=(5, len(coefficients))):
        ours = dict(zip(coefficients, point, strict=True))
        values = {p: unit * complex(ours[p], ours.get(f"Im_{p}", 0)) for p in parameters}
        assert problem.predict(point)[0] == pytest.approx(independent(content, values), rel=1e-11, abs=0)


def test_real_uncertainties_are_correlated_across_files(shared, project):
    folder = shared / "data/popxf"
    paths, names = [folder / "B0mumu.json", folder / "Bsmumu.json"], ["BR(Bs->mumu)", "BR(B0->mumu)"]
    corr = json.loads((folder / "corr.json").read_text())
    [rho] = [
        b["correlations"]["total"][0][0][0][0] for b in list(corr.values())[1:] if b["row_names"] != b["col_names"]
    ]
    keys = {"theory_correlations": str(folder / "corr.json")}
    problem = load(project, paths, names, {"C10_bsmumu": FLAT}, 0, **keys)
    errors = np.array([1.0461617970541176e-10, 5.945374280065806e-12])
    assert rho > 0.1
    expected = np.outer(errors, errors) * [[1, rho], [rho, 1]]
    assert problem.data.covariance.toarray() == pytest.approx(expected, rel=1e-12, abs=0)
    assert any("at the SM point" in note for note in problem.source.notes)
    project.dataset("B0").dataset("Bs")
    entries = [{"name": name, "theory": str(path)} | keys for name, path in zip(["B0", "Bs"], paths, strict=True)]
    with pytest.raises(InputError, match="Make them one dataset"):
        project.problem(data={"datasets": entries}, coefficients={"C10_bsmumu": FLAT})


def test_tags_follow_the_positions(project):
    theory = popxf({"('a', 'b', 'IR')": [2], "( '' ,'b','RI')": [3], '("", "")': [1]})
    problem = load(project, [theory], coefficients=dict.fromkeys(["Im_a", "b", "Im_b"], FLAT))
    assert problem.predict([[5, 7, 11]]) == 1 + 2 * 5 * 7 + 3 * 11


def test_sources_add_in_quadrature_and_a_total_counts_once(project):
    table, parts = {"('a', 'b')": [1]}, {"scale": [3], "pdf": {"('', '')": [4], "('', 'a')": [9]}}
    for sources in (parts, parts | {"total": [5]}):
        theory = popxf(table, observable_uncertainties=sources)
        assert load(project, [theory]).data.covariance[0, 0] == 26
    assert load(project, [theory], theory_covariance=False).data.covariance[0, 0] == 1


@pytest.mark.parametrize(("path", "attribute"), [("correlations/total", "scale_factor"), ("data", "scale")])
def test_correlations_in_hdf5(project, path, attribute):
    theory = popxf({"('a', 'b')": [1, 1]}, {"observable_names": ["x", "y"]}, observable_uncertainties={"total": [2, 3]})
    with h5py.File(project.folder / "corr.hdf5", "w") as file:
        file["f00/row_names"], file["f00/col_names"] = [b"y", b"x"], [b"y", b"x"]
        stored = np.full((2, 2, 3, 3), 77, dtype=np.int16)
        stored[:, :, 0, 0] = [[1000, -500], [-500, 1000]]
        file.create_dataset(f"f00/{path}", data=stored).attrs[attribute] = 1e-3
    problem = load(project, [theory], ["x", "y"], theory_correlations="corr.hdf5")
    assert problem.data.covariance.toarray() == pytest.approx(np.array([[5, -3], [-3, 10]]))
    (project.folder / "corr.hdf5").write_text("no HDF5")
    with pytest.raises(InputError, match="should be HDF5"):
        load(project, [theory], ["x", "y"], theory_correlations="corr.hdf5")


def test_the_correlations_of_sources_are_not_lost_to_their_total(project):
    sources = {"ckm": [3, 3], "total": [5, 5]}
    theory = popxf({"('a', 'b')": [1, 1]}, {"observable_names": ["x", "y"]}, observable_uncertainties=sources)
    block = {"row_names": ["x"], "col_names": ["y"], "correlations": {"ckm": [[1.0]]}}
    (project.folder / "corr.json").write_text(json.dumps({"$schema": "synthetic", "f00": block}))
    problem = load(project, [theory], ["x", "y"], theory_correlations="corr.json")
    assert problem.data.covariance.toarray().tolist() == [[26, 9], [9, 26]]


def test_numpy_s_functions(project):
    problem = load(project, [ratio("log10(n) * tanh(d) + arctan2(n, d)")])
    assert problem.predict([[1, 0]]) == pytest.approx(np.log10(3) * np.tanh(7) + np.arctan2(3, 7))


def in_basis(basis, observable):
    described = {"observable_names": [observable], "parameters": ["uG_33"]}
    return popxf({"('', 'uG_33')": [1e6]}, described | {"basis": {"wcxf": {"eft": "SMEFT", "basis": basis}}})


def test_files_in_different_bases_are_not_merged_by_name(project):
    theories, keys = [in_basis("Warsaw", "x"), in_basis("Warsaw up", "y")], {"coefficients": {"uG_33": FLAT}}
    with pytest.raises(InputError, match="SMEFT Warsaw and SMEFT Warsaw up"):
        load(project, theories, ["x", "y"], **keys)
    assert load(project, theories, ["x", "y"], basis="Warsaw", **keys).predict([[1]]).tolist() == [[1, 1]]
    project.dataset("x").dataset("y")
    entries = [{"name": "x", "theory": "t0.json"}, {"name": "y", "theory": "t1.json"}]
    with pytest.raises(InputError, match="SMEFT Warsaw and SMEFT Warsaw up"):
        project.problem(data={"datasets": entries}, **keys)


def test_the_wcxf_export_names_the_basis_that_was_fitted(project):
    problem = load(project, [in_basis("Warsaw up", "x")], coefficients={"uG_33": {"mean": 1.0, "sigma": 1.0}})
    bayesfit.run(problem, project.folder / "fit.h5", method="linear", jobs=1)
    point = wcxf_point(bayesfit.load(project.folder / "fit.h5"), scale=100.0)
    assert (point["basis"], point["values"]) == ("Warsaw up", {"uG_33": pytest.approx(0.5e-6)})


def test_a_linear_model_expands_a_ratio_about_the_sm(project):
    problem = load(project, [ratio("n**2 / d")], overrides=["model.quadratic=false"])
    assert problem.is_polynomial
    assert problem.predict([[0.6, 5]]) == pytest.approx(1 + 0.5 * 0.6)


def test_ratios_follow_expressions_renames_and_cuts(project):
    plain = popxf({"('', 'a')": [3]}, {"observable_names": ["y"], "scale": 500.0})
    coefficients = {"g": FLAT, "u": {"expression": "g**3"}, "b": {"value": 2.0}}
    keys = {"names": ["y", "x"], "coefficients": coefficients, "rename": {"a": {"name": "u", "factor": 2.0}}}
    a = 2 * 0.7**3
    expected = [3 * a, (6 + a) / (4 + 2 * a + a * a)]
    problem = load(project, [ratio(), plain], **keys)
    assert problem.parameters.names == ("g", "u")
    assert problem.predict([[0.7]])[0] == pytest.approx(expected)
    numerical = np.diff(problem.residuals([[0.7 - 1e-6], [0.7 + 1e-6]]), axis=0)[0] / 2e-6
    assert problem.jacobian([[0.7]])[0, :, 0] == pytest.approx(numerical, rel=1e-6)
    for cut in ({"drop_bins": [0]}, {"overrides": ["data.cutoff=200.0"]}):
        assert load(project, [ratio(), plain], **keys, **cut).predict([[0.7]])[0] == pytest.approx(expected[1:])


def test_running_acts_inside_a_ratio(project):
    pytest.importorskip("wilson")
    running = ["model.running.from_scale=2000.0", "model.running.to_scale=dynamic"]
    keys = {"coefficients": {"OtG": FLAT, "b": {"value": 0.0}}, "overrides": running, "rename": {"a": "OtW"}}
    [[a]] = load(project, [popxf({"('', 'a')": [1]})], **keys).predict([[1.0]])
    assert abs(a) > 1e-3
    assert load(project, [ratio()], **keys).predict([[1.0]]) == pytest.approx((2 + a) / (4 + 2 * a + a * a))


def test_a_nested_fit_of_a_ratio_equals_quadrature_and_survives_its_file(project):
    problem = load(project, [ratio("n / d - 0.45")], coefficients={"a": {"min": -3.0, "max": 3.0}}, error=0.05)
    bayesfit.run(problem, project.folder / "r.h5", seed=1, jobs=1, live_points=200, samples=4000)
    fit, a = bayesfit.load(project.folder / "r.h5"), np.linspace(-3, 3, 6001)
    chi2 = (((2 + a) / (4 + 2 * a + a * a) - 0.45) / 0.05) ** 2
    assert fit.names == ["a"]
    assert fit.problem.fingerprint == problem.fingerprint
    assert fit.problem.chi2(a[:, None]) == pytest.approx(chi2, abs=1e-9)
    assert fit.log_evidence == pytest.approx(np.log(np.exp(-chi2 / 2).mean()), abs=4 * fit.log_evidence_error)
    assert fit["a"].mean() == pytest.approx(np.average(a, weights=np.exp(-chi2 / 2)), abs=0.06)
    other = load(project, [ratio("n / d - 0.45")], coefficients={"a": {"min": -3.0, "max": 3.0}, "b": {"value": 0.0}})
    assert other.fingerprint != problem.fingerprint


@given(st.tuples(*[st.floats(-3, 3)] * 4))
def test_the_top_example_equals_the_closed_form(point):
    x, v2 = 80.377 / 172.5, 1e-6 / (np.sqrt(2) * 1.1663788e-5)
    norm = 1.1663788e-5 * 172.5**3 * (1 - x**2) ** 2 / (8 * np.sqrt(2) * np.pi)
    v_l, g_r, v_r, g_l = np.array(point) * v2 * [1, np.sqrt(2), 0.5, np.sqrt(2)] + [1, 0, 0, 0]
    widths = [(v_l - x * g_r) ** 2 + (v_r - x * g_l) ** 2, 2 * (x * v_l - g_r) ** 2, 2 * (x * v_r - g_l) ** 2]
    expected = [norm * sum(widths), widths[0] / sum(widths), widths[1] / sum(widths)]
    assert bayesfit.Problem.from_config(EXAMPLE).predict(point)[0] == pytest.approx(expected, rel=1e-6, abs=1e-7)


def test_the_top_example_has_its_published_errors_and_two_flat_directions():
    fit = bayesfit.run(bayesfit.Problem.from_config(EXAMPLE, ["model.quadratic=false"]), method="linear", jobs=1)
    covariance = fit.problem.data.covariance.toarray()
    assert np.sqrt(covariance.diagonal()) == pytest.approx([0.17, 0.0146, 0.0082])
    assert covariance[1, 2] == pytest.approx(-0.31 * 0.0146 * 0.0082)
    assert np.count_nonzero(fit.pca().singular_values > 1e-9) == 2
    assert fit.verdict.marked("unconstrained") == ["Optb", "ObW"]


@pytest.mark.parametrize(
    ("theory", "message"),
    [
        (ratio("__import__('os').getcwd()"), "may hold only numbers"),
        (ratio("n / e"), "'e' is missing"),
        (ratio("n / (d - 4)"), "not a finite number at the SM"),
        (popxf({"('a', 'b')": [1], "('b', 'a', 'RR')": [1]}), "appears twice"),
        (popxf({"('a', 'c')": [1]}), "'c', which is no parameter. Choose from: a, b"),
        (popxf({"('a', 'b')": [1]}, {"basis": {"wcxf": {"eft": "smeft", "basis": "Warsaw"}}}), "are not known"),
        (popxf({"a*b": [1]}), "no monomial"),
        (popxf({"('a', 'a', 'b')": [1]}, {"polynomial_degree": 3}), "beyond second order"),
        (popxf({"('a', 'b')": [1]}, {"basis": {"wcxf": {"eft": "SMEFT", "basis": "Warsaw"}, "custom": 1}}), "units"),
    ],
)
def test_a_faulty_file_is_refused(project, theory, message):
    with pytest.raises(InputError, match=message):
        load(project, [theory])
