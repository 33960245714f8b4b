import json

import numpy as np
import pytest

from bayesfit import InputError
from tests.published import real

FLAT = {"min": -5.0, "max": 5.0}
MEASURED = {"bf": [1.2, 0.9], "cov": [[0.04, 0.01], [0.01, 0.09]], "sm": [10, 2], "bin_labels": ["low", "high"]}
TERMS = [[["a"], [0.1, 0.3], [0, 0]], [["b", "a"], [0.5, 0.0], [0, 0]], [["b", "b"], [0.2, 0.7], [0, 0]]]


def load(project, theory, measurement=MEASURED, coefficients="ab", **keys):
    for name, content in {"m.json": measurement, "t.json": theory}.items():
        (project.folder / name).write_text(json.dumps(content))
    entry = {"name": "d", "measurement": "m.json", "theory": "t.json", **keys}
    return project.problem(data={"datasets": [entry]}, coefficients=dict.fromkeys(coefficients, FLAT))


def by_hand(a, b):
    delta = np.array(MEASURED["bf"]) - [1 + 0.1 * a + 0.5 * a * b + 0.2 * b * b, 1 + 0.3 * a + 0.7 * b * b]
    return delta @ np.linalg.solve(MEASURED["cov"], delta)


def real_entries(shared):
    folder = shared / "data/eft2obs"
    patterns = {"singlet": "CMS_2019*", "wgamma": "CMS_2021*"}
    return {
        name: {"name": name, "measurement": f"{folder}/CMS_{name}.json", "theory": sorted(map(str, folder.glob(glob)))}
        for name, glob in patterns.items()
    }


@pytest.mark.parametrize(
    ("name", "point", "expected"),
    [
        ("singlet", {"ctwre": 0.5, "chq3": -1, "cqj31": 0.2}, [12.80555, 15.04249]),
        ("wgamma", {"cw": 0.05, "chj3": 0.02, "chwb": -0.5}, [8.74899, 30.76827]),
    ],
)
def test_the_real_fits_give_the_known_chi2(shared, project, name, point, expected):
    problem = project.problem(data={"datasets": [real_entries(shared)[name]]}, coefficients=dict.fromkeys(point, FLAT))
    assert problem.chi2([[0, 0, 0], list(point.values())]) == pytest.approx(expected, abs=5e-6)


def test_formats_mix_in_one_fit_through_rename(shared, project):
    project.dataset(table={"OWWW": [1.0]})
    entry = real_entries(shared)["wgamma"] | {"rename": {"cw": {"name": "OWWW", "factor": -0.5}}}
    problem = project.problem(
        data={"datasets": ["toy", entry]}, coefficients=dict.fromkeys(["OWWW", "chj3", "chwb"], FLAT)
    )
    assert problem.chi2([[-0.1, 0.02, -0.5]]) == pytest.approx(30.76827 + 0.01, abs=5e-6)


def test_both_layouts_and_any_order_of_bins_agree(project):
    older = {"edges": [[0, 1], [1, 2]], "areas": [1, 1]}
    older["bins"] = [[[0.1, 0, "a"], [0.5, 0, "a", "b"], [0.2, 0, "b", "b"]], [[0.7, 0, "b", "b"], [0.3, 0, "a"]]]
    backwards = {"terms": [[names, values[::-1], errors] for names, values, errors in TERMS]}
    for theory in ({"terms": TERMS}, older, backwards | {"bin_labels": ["high", "low"]}):
        assert load(project, theory).chi2([[0.7, -1.3]]) == pytest.approx(by_hand(0.7, -1.3))


def test_bins_names_the_theory_for_each_point(project):
    problem = load(project, {"terms": TERMS, "bin_labels": ["x", "y"]}, bins=["x", "y"])
    assert problem.chi2([[0.7, -1.3]]) == pytest.approx(by_hand(0.7, -1.3))


@pytest.mark.parametrize(
    ("theory", "message"),
    [
        ({"terms": TERMS, "bin_labels": ["low", "High"]}, "no bin 'high'. Did you mean 'High'"),
        ({"terms": TERMS, "bin_labels": ["low", "low"]}, "'low' 2 times"),
        ({"terms": [*TERMS, [["a", "b"], [1, 1], [0, 0]]]}, r"a\*b appears twice"),
        ({"terms": [*TERMS, [["b"], [1], [0]]]}, r"terms\[3\] has 1 values"),
        ({"terms": [["a", 1.0]]}, r"terms\[0\] should be"),
    ],
)
def test_a_faulty_scaling_file_is_refused(project, theory, message):
    with pytest.raises(InputError, match=message):
        load(project, theory)


def test_absolute_values_are_not_taken_for_ratios(project):
    absolute = MEASURED | {"bf": [12, 1.8], "cov": [[4, 0.2], [0.2, 0.36]]}
    with pytest.raises(InputError, match="ratios = false"):
        load(project, {"terms": TERMS}, absolute)
    problem = load(project, {"terms": TERMS}, absolute, ratios=False)
    assert problem.chi2([[0.7, -1.3]]) == pytest.approx(by_hand(0.7, -1.3))


def test_real_absolute_values(shared, project):
    with pytest.raises(InputError, match="ratios = false"):
        real(shared, project, "published/ATLAS_Zjj")
    for name, keys in {"ATLAS_Zjj": {"ratios": False}, "ATLAS_Zjj_parsed": {}}.items():
        assert real(shared, project, f"published/{name}", **keys).chi2([[0]]) == pytest.approx(15.3, abs=0.05)


def test_a_relative_theory_needs_the_sm(project):
    measured = {"num_data": 2, "num_sys": 0, "data_central": [11, 2], "statistical_error": [1, 1]}
    with pytest.raises(InputError, match="Add `sm`"):
        load(project, {"terms": TERMS}, measured)
    assert load(project, {"terms": TERMS}, measured, sm=[10, 2]).predict([[1, 0]])[0] == pytest.approx([11, 2.6])
