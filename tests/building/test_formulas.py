"""Predictions made from several tables or from expressions, counts, and the tables of extra terms."""

import numpy as np
import pytest

from bayesfit import InputError
from bayesfit.files import Files
from bayesfit.readers.formats.csv.grids import read_curve, read_precision
from tests.published import FLAT, csv, load, measured

SIGNALS = csv(bin=["x", "y"], data=[1.1, 0.9], error=[1, 1])
POPXF_RATIO = {
    "metadata": {
        "observable_names": ["width"],
        "parameters": ["c"],
        "basis": {"custom": ""},
        "scale": 125.0,
        "polynomial_names": ["N", "D"],
        "observable_expressions": [{"expression": "n / log10(d)", "variables": {"n": "N", "d": "D"}}],
    },
    "data": {"polynomial_central": {"('', '')": [1, 10], "('', 'c')": [3, 45]}},
}
TABLES = {
    "production.csv": csv(bin=["y", "other", "x"], SM=[1, 1, 1], c=[0.2, 9, 0.1], **{"c*c": [0.3, 9, 0]}),
    "decay.json": {"terms": [[["c"], [0.5, -0.25], [0, 0]]], "bin_labels": ["x", "y"]},
    "width.json": POPXF_RATIO,
    "k.json": {"best_sm": 2, "theory_cov": 0, "LO": {"c": 1}},
}
STXS = {
    "theory": {"production": "production.csv", "decay": "decay.json", "width": "width.json", "lambda": "k.json"},
    "formula": "production * decay / width * lambda / 2",
}


def by_hand(c):
    production, decay = np.array([1 + 0.1 * c, 1 + 0.2 * c + 0.3 * c * c]), np.array([1 + 0.5 * c, 1 - 0.25 * c])
    return production * decay / ((1 + 3 * c) / np.log10(10 + 45 * c)) * (2 + c) / 2


def test_a_formula_of_tables_of_every_format(project):
    problem = load(project, SIGNALS, files=TABLES, coefficients={"c": {"min": 0.0, "max": 3.0}}, **STXS)
    assert problem.predict([[2.0], [0.5]]) == pytest.approx(np.array([by_hand(2), by_hand(0.5)]))


def test_a_formula_may_be_normalised_and_cut(project):
    keys = {"files": TABLES, "coefficients": {"c": {"min": 0.0, "max": 3.0}}, "normalise": True, "drop_bins": [0]}
    problem = load(project, csv(bin=["x", "y"], data=[0.4, 0.6], error=[1, 1]), **keys, **STXS)
    assert problem.predict([[2.0]]).item() == pytest.approx(by_hand(2)[1] / by_hand(2).sum())


def test_a_formula_expands_to_the_fit_s_order(project):
    files = {"n.csv": csv(SM=[1, 1], c=[3, 0]), "d.csv": csv(SM=[1], c=[1])}
    keys = {"files": files, "theory": {"n": "n.csv", "d": "d.csv"}, "formula": "n / d", "expand": True}
    assert load(project, SIGNALS, **keys).predict([[2]])[0] == pytest.approx([1 + 4 - 8, 1 - 2 + 4])
    assert load(project, SIGNALS, overrides=["model.quadratic=false"], **keys).predict([[2]])[0] == pytest.approx(
        [5, -1]
    )


def test_the_error_of_a_table_that_serves_every_bin_is_correlated(project):
    files = {"n.csv": csv(SM=[2, 4], c=[1, 1], theory_error=[2, 0]), "d.csv": csv(SM=[2], theory_error=[1])}
    problem = load(project, SIGNALS, files=files, theory={"n": "n.csv", "d": "d.csv"}, formula="n / d")
    assert problem.data.covariance.toarray() == pytest.approx(np.array([[2.25, 0.5], [0.5, 2]]))


def test_a_formula_of_relative_tables_is_a_signal_strength_or_takes_the_sm(project):
    keys = {"files": TABLES, "theory": {"d": "decay.json"}, "formula": "d**2"}
    assert load(project, SIGNALS, **keys).predict([[2]])[0] == pytest.approx([4, 0.25])
    absolute = csv(bin=["x", "y"], data=[30, 50], error=[1, 1])
    with pytest.raises(InputError, match="Add `sm`"):
        load(project, absolute, **keys)
    absolute = csv(bin=["x", "y"], data=[30, 50], error=[1, 1], SM=[30, 40])
    assert load(project, absolute, **keys).predict([[2]])[0] == pytest.approx([120, 10])


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"theory": {"decay": "decay.json"}, "formula": "decays"}, "Did you mean 'decay'"),
        ({"theory": {"a": "decay.json", "b": "k.json"}, "formula": "a"}, "does not use the table 'b'"),
        ({"theory": {"a": "decay.json"}}, "a formula goes with named tables"),
        ({"theory": "decay.json", "formula": "a"}, "a formula goes with named tables"),
        ({"theory": {"a": "k.json"}, "formula": "1 / (a - 2)"}, "not a finite number at the SM"),
        ({"theory": {"a": 1}, "formula": "a"}, "should be a path"),
    ],
)
def test_a_faulty_formula_is_refused(project, keys, message):
    with pytest.raises(InputError, match=message):
        load(project, SIGNALS, files=TABLES, **keys)


def test_the_keys_of_a_smefit_table_may_be_expressions(project):
    table = {"SM": [9.0], "k**2*g**2/total": [2.0], "k*g": [3.0], "g": [5.0], "2*k": [7.0]}
    positive = {"min": 0.5, "max": 4.0, "sm": 1.0}
    coefficients = {"k": positive, "g": positive, "total": {"expression": "k**2 + g"}}
    problem = project.dataset(table=table, sm=[1.0]).problem(coefficients=coefficients)
    assert problem.predict([[2, 3]]).item() == pytest.approx(1 + 2 * 36 / 7 + 18 + 15 + 28)


def counts_chi2(expected, seen):
    return 2 * sum(t - n + (n * np.log(n / t) if n else 0) for t, n in zip(expected, seen, strict=True))


@pytest.mark.parametrize("format", ["csv", "hepdata", "smefit"])
def test_counts_of_any_format(project, format):
    contents = {"csv": csv(data=[3, 0], stat=[1.7, 0], syst=[1, 1]), "hepdata": measured({"sys": [1, 1]}, [3, 0])}
    smefit = {"num_data": 2, "num_sys": 1, "data_central": [3, 0], "statistical_error": [1.7, 0]}
    smefit |= {"systematics": [[1, 1]], "sys_names": "UNCORR", "sys_type": "ADD"}
    keys = {"files": {"s.json": smefit}, "measurement": "s.json"} if format == "smefit" else {}
    keys |= {"sm": [2, 1], "likelihood": "poisson"}
    plain = load(project, contents.get(format), errors=[], **keys)
    assert plain.chi2([[1.0]]).item() == pytest.approx(counts_chi2([3, 2], [3, 0]))
    assert load(project, contents.get(format), **keys).prior.low.size == 3  # a nuisance for each bin


def test_counts_do_not_take_their_statistical_error_twice(project):
    with pytest.raises(InputError, match="may include the statistical error"):
        load(project, csv(data=[4], error=[2], SM=[4], c=[1]), likelihood="poisson")
    totals = [measured(errors, [9]) for errors in ({"stat": 3, "total": 5}, {"sys": 4}, {"stat,MC": 4})]
    first, *others = (load(project, own, likelihood="poisson").chi2([[1.0, 0.5]]) for own in totals)
    assert others == [pytest.approx(first)] * 2


def test_counts_as_eft2obs_ratios(project):
    keys = {"files": {"m.json": {"bf": [1.5], "cov": [[0.75]], "sm": [2]}}, "measurement": "m.json", "sm": [2]}
    with pytest.raises(InputError, match="may include the statistical error"):
        load(project, None, likelihood="poisson", **keys)
    problem = load(project, None, likelihood="poisson", errors=[], **keys)
    assert problem.chi2([[2.0]]).item() == pytest.approx(counts_chi2([4], [3]))


def test_the_database_s_drell_yan_counts(shared, project):
    folder = shared / "data/smefit_database/external_chi2/drell_yan"
    entry = {"name": "CMS_DYMee_13TeV", "likelihood": "poisson", "errors": []}
    data = {"measurements": str(folder / "commondata"), "theory": str(folder / "theory"), "datasets": [entry]}
    assert project.problem(data=data, coefficients={"Oeu": FLAT}).chi2([[0]]) == pytest.approx(83.7232, abs=1e-4)


def test_a_curve_in_any_order(tmp_path):
    rows = [f"{b};{a * 10 + b},5;{a}" for a in (3, 1, 2) for b in (4, 2, 0, 6)]
    (path := tmp_path / "scan.csv").write_text("\n".join(["A scan", "b;Chi2;a", *rows]))
    names, (b, a), chi2 = read_curve(path, Files())
    assert (names, b.tolist(), a.tolist()) == (("b", "a"), [0, 2, 4, 6], [1, 2, 3])
    assert chi2.tolist() == (b[:, None] + 10 * a + 0.5).tolist()
    for kept, message in ((rows[1:], "no row for b = 4, a = 3"), (rows + rows[:1], "line 14 repeats")):
        path.write_text("\n".join(["b;chi2;a", *kept]))
        with pytest.raises(InputError, match=message):
            read_curve(path, Files())


@pytest.mark.parametrize("text", ["2.5\t-1\n-1\t3\n", "# note\n 2.5   -1\n -1  3", "2.5,-1\n-1,3\n", "2,5;-1\n-1;3"])
def test_a_precision_matrix(tmp_path, text):
    (path := tmp_path / "m.dat").write_text(text)
    assert read_precision(path, Files(), 2).tolist() == [[2.5, -1], [-1, 3]]
    with pytest.raises(InputError, match="has 2 numbers, but there are 3 operators"):
        read_precision(path, Files(), 3)
