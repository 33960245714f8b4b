"""Scaling files with terms `A_x` and `B_x_y`. They are synthetic, but for the last test's."""

import json

import pytest

from bayesfit import InputError
from tests.published import FLAT, csv, load

EQUATIONS = {
    "low": {"A_a": 0.1, "u_A_a": 9, "B_a_2": 0.2, "B_b_a": 0.3, "u_B_b_a": 9, "N_Events": 1000},
    "empty": {},
    "high": {"A_b": -0.4, "B_b_b": 0.5, "B_a_b": 0.25, "B_b_a": 0.5},
}
LOW, HIGH = 1 + 0.1 * 2 + 0.2 * 4 + 0.3 * 6, 1 - 0.4 * 3 + 0.5 * 9 + 0.75 * 6  # at a = 2 and b = 3


def predicted(project, equations, names, point, **keys):
    text = csv(bin=names, data=[1] * len(names), error=[1] * len(names), SM=[10] * len(names))
    keys = {"theory": "e.json", "coefficients": dict.fromkeys(point, FLAT)} | keys
    return load(project, text, files={"e.json": equations}, **keys).predict([list(point.values())])[0] / 10


def test_each_layout(project):
    point = {"a": 2, "b": 3}
    assert predicted(project, EQUATIONS, ["high", "empty", "low"], point) == pytest.approx([HIGH, 1, LOW])
    assert predicted(project, EQUATIONS["low"], ["any"], point) == pytest.approx([LOW])
    assert predicted(project, {"hgg": EQUATIONS}, ["hgg/high"], point) == pytest.approx([HIGH])


def test_the_order_of_a_files_keys_joins_nothing(project):
    text, keys = (
        csv(data=[1, 1, 1], error=[1, 1, 1], SM=[1, 1, 1]),
        {"files": {"e.json": EQUATIONS}, "theory": "e.json"},
    )
    keys["coefficients"] = {"a": FLAT, "b": FLAT}
    with pytest.raises(InputError, match=r"no order.*low, empty, high"):
        load(project, text, **keys)
    problem = load(project, text, bins=["empty", "high", "low"], **keys)
    assert problem.predict([[2, 3]])[0] == pytest.approx([1, HIGH, LOW])


def test_names_with_underscores(project):
    equation = {"A_c_1": 1, "A_c_2": 10, "B_c_1_2": 100, "B_c_2_2": 1000, "B_c_1_c_2": 10_000}
    assert predicted(project, equation, ["any"], {"c_1": 2, "c_2": 3}) == pytest.approx(
        1 + 2 + 30 + 400 + 9000 + 60_000
    )


def test_a_formula_takes_its_own_bins_from_each_table(project):
    keys = {"theory": {"decay": "e.json", "width": "e.json"}, "formula": "decay / width"}
    chosen = {"decay": ["low", "empty", "low"], "width": "high"}
    found = predicted(project, EQUATIONS, "xyz", {"a": 2, "b": 3}, table_bins=chosen, **keys)
    assert found == pytest.approx([LOW / HIGH, 1 / HIGH, LOW / HIGH])
    for wrong, message in (({"widht": "high"}, "Did you mean 'width'"), ({"width": "hgih"}, "Did you mean 'high'")):
        with pytest.raises(InputError, match=message):
            predicted(project, EQUATIONS, "xyz", {"a": 2}, table_bins=wrong, **keys)


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ({"C_a_a_a": 1}, "'C_a_a_a' is not a term"),
        ({"A_a+4.3": 1}, "is not a term"),
        ({"B_a_b_c": 1}, "does not say which two"),
        ({"B_a": 1}, "does not say which two"),
        ({"A_b": "x"}, "low: A_b should be a number"),
    ],
)
def test_a_faulty_term_is_refused(project, terms, message):
    with pytest.raises(InputError, match=message):
        predicted(project, {"low": {"A_a": 1} | terms}, ["low"], {"a": 1})


def test_a_real_branching_ratio(shared, project):
    decays = json.loads((shared / "faults/published/ATLAS-CONF-2020-053_decay.json").read_text())
    keys = {"theory": {"decay": "e.json", "width": "e.json"}, "formula": "decay / width"}
    found = predicted(project, decays, ["gamgam", "ZZ"], {"chw": 0.01}, table_bins={"width": "tot"}, **keys)
    ratios = {name: 1 + 0.01 * decays[name]["A_chw"] for name in ("gamgam", "ZZ", "tot")}
    assert found == pytest.approx([ratios["gamgam"] / ratios["tot"], ratios["ZZ"] / ratios["tot"]])
