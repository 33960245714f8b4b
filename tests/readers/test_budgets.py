"""No published uncertainty is dropped, counted twice or correlated on a guess."""

import re
import tomllib

import numpy as np
import pytest

from bayesfit import InputError, Problem
from bayesfit.export import projection
from tests.published import FLAT, covariance, csv, error_of_c, load, matrix, measured, printed, real


def readings(refusal):
    """The keys on each line that a refusal offers."""
    lines = re.findall(r"^    (.*?)  # ", str(refusal.value), re.MULTILINE)
    return [tomllib.loads(f"keys = {{ {line} }}")["keys"] for line in lines]


@pytest.mark.parametrize(
    ("errors", "variances"),
    [
        ({"Stat only": 6, "Total (stat+syst)": 10}, [100]),
        ({"stat": 6, "syst": 8, "stat+syst": 10}, [100]),
        ({"Combined": 10, "stat": 6, "syst": 8}, [100]),
        ({"stat": 6, "syst": 8, "insgesamt": 10}, [100]),
        ({"stat": 6, "sys,jes": 6, "sys,jer": 8, "sys": 10}, [136]),
        ({"stat": 1.1, "jes": 1.4, "jer": 1.8, "Syst.": 2.3, "TOTAL": 2.5}, [1.1**2 + 1.4**2 + 1.8**2]),
        ({"stat": [6, 6], "sys": [8, 8], "total": [10, None]}, [100, 100]),
        ({"stat": 6, "sys": 8, "total": 10, "lumi": 2}, [104]),
        ({"stat": 6.1, "sys": 8.2, "total": 10.6, "lumi": 2.8}, [6.1**2 + 8.2**2 + 2.8**2]),
        ({"Total": 13, "Total syst.": 5, "stat": 12, "jes": 3, "jer": 4}, [169]),
        ({"Total": 13, "stat+syst": 5, "stat": 3, "syst": 4, "lumi": 12}, [169]),
        ({"tot": 1, "lumi": 7}, [50]),
        ({"stat": 2, "total syst": 9, "jes": 3}, [85]),
        ({"a": [1.21, 3.05], "b": [2.17, 1.12], "c": [0.52, 0.77], "x": [2.54, 3.34]}, [6.4434, 11.1498]),
        # None of these is a total.
        ({"stat": [2.5, 1.5], "sys": [2.5, 1.5], "lumi": [0.1, 0.1]}, [12.51, 4.51]),
        ({"stat": 1, "SCALE_WTOTS1": 2, "photon": 4}, [21]),
        ({"stat": 5, "sys": 4, "lumi": 3}, [50]),
        ({"stat": 3, "sys": 4, "lumi": 5}, [50]),
        ({"stat": 1, "jes": 2, "jer": 2}, [9]),
        ({"stat": 1, "sys": 3, "sysMCstats": 2}, [14]),
    ],
)
def test_totals_count_once(project, errors, variances):
    assert covariance(project, measured(errors)) == pytest.approx(np.diag(variances))


@pytest.mark.parametrize(
    ("errors", "variances"),
    [
        ({"total": 6, "lumi": 2}, {36, 40}),
        ({"stat": 6, "sys": 8, "total": 10, "pdf": 7}, {100, 149, 249}),
        ({"stat": 3, "jes": 4, "pdf": 5}, {25, 50}),
        ({"stat": 3, "total experimental": 7}, {49, 58}),
        ({"total": 1, "jes": 9}, {82}),
    ],
)
def test_a_doubtful_total_is_refused_with_a_line_for_each_reading(project, errors, variances):
    with pytest.raises(InputError, match="do not settle") as refusal:
        load(project, measured(errors))
    assert {covariance(project, measured(errors), **keys).item() for keys in readings(refusal)} == variances


def test_the_total_is_offered_first_beside_another_estimate_of_it(project):
    errors = {"hessian": [5.2, 1.21], "stat": [4.1, 1.2], "syst": [2.9, 0.5], "total": [5.02, 1.3]}
    for more in ({}, {"hessian": [5.9, 1.21]}):
        with pytest.raises(InputError, match="do not settle") as refusal:
            load(project, measured(errors | more))
        assert readings(refusal)[0] == {"errors": ["total"]}


def test_every_column_of_a_real_table_is_first_offered_its_total(shared, project):
    measurement = str(shared / "faults/published/HEPData-ins3094698-config_2_results.json")
    for column in ("P5p", "P1", "S2s", "dBF/dq2"):
        with pytest.raises(InputError) as refusal:
            load(project, None, [1] * 10, measurement=measurement, column=column)
        assert readings(refusal)[0] == {"errors": ["total"]}


def test_rounded_parts_that_fall_short_of_their_total_are_found_among_others(project):
    """In the first bin they give 10.47 at the most, which is below the total as printed, but within its rounding."""
    parts = {"stat": [6.26, 3.14, 1.27], "jes": [8.38, 4.22, 2.51]}
    with pytest.raises(InputError, match="is the total of some of the others") as refusal:
        load(project, measured(parts | {"pdf": [5.11, 2.17, 1.33], "total": [10.5, 5.26, 2.81]}))
    assert {"errors": ["pdf", "total"]} in readings(refusal)


def with_errors(form, errors):
    """One bin with a theory error of 1, and the keys that go with it."""
    if form == "csv":
        return csv(data=[9], **{name: [size] for name, size in errors.items()}, theory_error=[1], SM=[9], c=[1]), {}
    return measured(errors, [9]), {"files": {"th.csv": csv(SM=[9], c=[1], theory_error=[1])}, "theory": "th.csv"}


@pytest.mark.parametrize(
    ("form", "errors"),
    [
        ("csv", {"stat": 3, "syst": 4}),
        ("csv", {"stat": 3, "syst": 4, "total": 5}),
        ("csv", {"stat": 3, "total": 5}),
        ("csv", {"stat": 3, "syst:JES": 4, "total": 5}),
        ("hepdata", {"Total": 5, "stat": 3, "sys": 4}),
        ("hepdata", {"stat": 3, "jes": 2.4, "jer": 3.2, "Total syst.": 4, "stat+syst": 5}),
    ],
)
def test_a_total_leaves_its_parts_to_be_left_out_or_scaled(project, form, errors):
    content, keys = with_errors(form, errors)
    problem = load(project, content, **keys)
    assert error_of_c(problem.without_errors("systematic")) / error_of_c(problem) == pytest.approx((10 / 26) ** 0.5)
    scaling = projection.Scaling(luminosity_factor=9, systematics=0.5)
    projection.project(project.folder / "fit.toml", project.folder / "p", scaling=scaling)
    assert error_of_c(Problem.from_config(project.folder / "p/projection.toml")) == pytest.approx((1 + 4 + 1) ** 0.5)


@pytest.mark.parametrize("heading", ["error", "total"])
def test_a_lone_total_does_not_go_with_the_systematic_errors(project, heading):
    problem = load(project, csv(data=[9], theory_error=[2], SM=[9], c=[1], **{heading: [5]}))
    with pytest.raises(InputError, match="does not give its statistical error apart"):
        problem.without_errors("systematic")
    assert error_of_c(problem.without_errors("theory")) == pytest.approx(5)


def test_a_total_that_holds_the_theory_error_does_not_count_it_twice(project):
    text = csv(data=[9], stat=[3.01], syst=[4.02], theory_error=[2.53], total=[5.62], SM=[9], c=[1])
    assert covariance(project, text) == pytest.approx(3.01**2 + 4.02**2 + 2.53**2)


@pytest.mark.parametrize(
    ("errors", "statistical", "total"),
    [
        ({"stat": 0.3, "total": 0.34}, 0.3, 0.34),  # by their digits they could be equal
        ({"stat": 0.3, "jes": 0.1, "total": 0.36}, 0.3, 0.36),
        ({"stat": 3.01, "total": 5.02} | dict.fromkeys("abcde", 2.51), 3.01, 5.02),  # impacts
    ],
)
def test_a_total_that_its_parts_do_not_make_up_keeps_its_size(project, errors, statistical, total):
    problem = load(project, measured(errors))
    assert error_of_c(problem) == pytest.approx(total)
    assert error_of_c(problem.without_errors("systematic")) == pytest.approx(statistical)


def test_a_correlated_total_moves_as_one(project):
    content = measured({"stat": [1, 1], "sys,jes": [3, 4], "sys,jer": [4, 3], "sys": [5, 5]})
    assert covariance(project, content, correlated="sys").tolist() == [[26, 25], [25, 26]]


def test_a_total_gives_up_the_part_that_is_correlated(project):
    content = measured({"stat": [6, 3], "jes": [8, -4], "total": [10, 5]})
    assert covariance(project, content, correlated="jes").tolist() == [[100, -32], [-32, 25]]
    partly = measured({"jes": [8, -4], "total": [10, 5]})
    assert covariance(project, partly, correlated="jes").tolist() == [[100, -32], [-32, 25]]


def test_a_dominant_luminosity_error_is_not_taken_as_independent(project):
    content = measured({"tot": [1, 1], "lumi": [7, 7]})
    with pytest.raises(InputError, match="'lumi' outweighs") as refusal:
        load(project, content)
    assert [covariance(project, content, **keys)[0].tolist() for keys in readings(refusal)] == [[50, 49], [50, 0]]


def test_a_bin_with_no_errors_is_refused_beside_theory_errors(project):
    content, files = measured({"stat": [1, None]}), {"th.csv": csv(SM=[9, 9], c=[1, 1], theory_error=[2, 2])}
    with pytest.raises(InputError, match=r"bin 1 has no errors.*drop_bins = \[1\]"):
        load(project, content, files=files, theory="th.csv")
    assert covariance(project, content, files=files, theory="th.csv", drop_bins=[1]) == 5


def test_a_correlated_percentage_has_the_sign_of_the_value(project):
    content = measured({"stat": [1, 1], "norm": ["20%", "20%"]}, [10, -5])
    assert covariance(project, content, correlated="norm").tolist() == [[5, -2], [-2, 2]]


def test_shifts_that_go_one_way_are_correlated_as_such(project):
    content = measured({"stat": [1, 1], "jer": [(2.02, 2.0), (2.0, 2.02)]})
    assert covariance(project, content, correlated="jer") == pytest.approx(np.array([[5, 4], [4, 5]]), abs=0.05)


@pytest.mark.parametrize("rule", ["interpolated", "mean"])
def test_a_missing_side_is_the_limit_of_a_small_one(project, rule):
    contents = [measured({"stat": 1, "model": (plus, -3)}) for plus in ("", 1e-9, -1e-9)]
    first, *others = (load(project, own, asymmetric=rule).chi2([[-2.0], [2.0]]) for own in contents)
    assert others == [pytest.approx(first)] * 2


@pytest.mark.parametrize(
    ("described", "expected"),
    [
        ([[25, 3], [3, 169]], [[29, 3], [3, 185]]),  # stat and sys
        ([[9, 3], [3, 25]], [[29, 3], [3, 185]]),  # stat
        ([[16, 3], [3, 144]], [[29, 3], [3, 185]]),  # sys
        ([[29, 3], [3, 185]], [[29, 3], [3, 185]]),  # all
    ],
)
def test_a_covariance_describes_the_errors_on_its_diagonal(project, described, expected):
    content = measured({"stat": [3, 5], "sys": [4, 12], "lumi": [2, 4]})
    assert covariance(project, content, covariance=matrix(described)).tolist() == expected


def test_a_covariance_that_holds_a_correlated_error_is_refused(project):
    content = measured({"stat": [3, 5], "lumi": [4, 12]})
    with pytest.raises(InputError, match="already holds lumi"):
        load(project, content, covariance=matrix([[25, 48], [48, 169]]), correlated="lumi")
    with pytest.raises(InputError, match="gives bin 0 an error of 10"):
        load(project, content, covariance=matrix([[100, 0], [0, 100]]))


@pytest.mark.parametrize("total", [{}, {"total": [5, 5]}])
def test_a_correlation_matrix_describes_what_it_is_known_to(project, total):
    content, entries = measured({"stat": [3, 3], "syst": [4, 4]} | total), [[1, -0.5], [-0.5, 1]]
    for title, expected in {"Stat. correlation": -4.5, "Total correlation": -12.5, "Systematic corr.": -8}.items():
        found = covariance(project, content, correlation=matrix(entries, name=title))
        assert found.tolist() == [[25, expected], [expected, 25]]
    plain = matrix(entries, name="Correlation of the total cross sections")
    with pytest.raises(InputError, match="matrix_errors") as refusal:
        load(project, content, correlation=plain)
    found = [covariance(project, content, correlation=plain, **keys)[0, 1] for keys in readings(refusal)]
    assert found == [-4.5, -8, -12.5]


def test_a_matrix_too_weak_for_the_correlated_sources_describes_the_uncorrelated_error(project):
    errors = {"uncorr.": [1.0, 1.1, 1.2], "jes": [8.1, 7.3, 6.2], "jer": [-3.2, -2.5, -2.1]}
    migrating = [[1, -0.5, 0.1], [-0.5, 1, -0.5], [0.1, -0.5, 1]]
    found = covariance(project, measured(errors), correlation=matrix(migrating, name="correlation"))
    assert found[0, 1] == pytest.approx(-0.5 * 1.0 * 1.1 + 8.1 * 7.3 + 3.2 * 2.5)
    together = [[1, 0.9, 0.8], [0.9, 1, 0.9], [0.8, 0.9, 1]]
    with pytest.raises(InputError, match="matrix_errors"):
        load(project, measured(errors), correlation=matrix(together, name="correlation"))


def test_a_csv_column_that_nothing_accounts_for_is_refused(project):
    text = csv(data=[0, 0], stat=[2, 2], JER=[1, 1], scales=[2, 2], SM=[0, 0], c=[1, 1], cHq3=[5, 5], OtG=[5, 5])
    with pytest.raises(InputError, match="Such columns: JER, scales") as refusal:
        load(project, text)
    assert [covariance(project, text, **keys)[0].tolist() for keys in readings(refusal)] == [[9, 0], [9, 5], [4, 0]]
    fixed = {"c": FLAT, "JER": {"value": 0.0}, "scales": {"value": 0.0}}
    assert covariance(project, text, coefficients=fixed)[0].tolist() == [4, 0]
    with pytest.raises(InputError, match=r"'pdf' is neither.*theory_error"):
        load(project, measured({"stat": 1}), files={"th.csv": csv(SM=[1], c=[1], pdf=[1])}, theory="th.csv")


STYLES = ["parts", "total", "subtotal", "some totals", "total without lumi", "odd name", "covariance", "correlation"]


@pytest.mark.parametrize("style", STYLES)
def test_random_budgets_give_their_covariance_or_a_refusal(project, style):
    rng, accepted = np.random.default_rng(STYLES.index(style)), 0
    for _ in range(40):
        content, keys, expected, digits = random_budget(rng, style)
        try:
            found = covariance(project, content, **keys)
        except InputError:
            continue
        accepted += 1
        # Each printed error is off by up to 5 * 10^-digits, and a covariance by twice that.
        scale = np.sqrt(np.outer(expected.diagonal(), expected.diagonal()))
        assert (np.abs(found - expected) <= 11 * 10.0**-digits * scale).all(), (content, keys)
    assert accepted >= 36


def random_budget(rng, style):
    """A table in this style, the keys that go with it, the covariance that it stands for, and its digits."""
    size, digits = rng.integers(3 if style == "odd name" else 1, 7), rng.integers(2, 5)
    values = np.array(printed(rng.choice([1, 1, 1, -1], size) * 10 ** rng.uniform(-1, 3, size), 5))
    sources = rng.choice(["jes", "jer", "pdf", "model", "pile-up"], rng.integers(1, 5), replace=False)
    errors = {name: np.abs(values) * rng.uniform(0.01, 0.08, size) for name in ["stat", *sources]}
    errors["lumi"], keys = 0.02 * values, {"correlated": ["lumi"]}
    expected = np.diag(sum(errors[name] ** 2 for name in ["stat", *sources])) + np.outer(*[errors["lumi"]] * 2)

    def total(*names):
        return np.sqrt(sum(errors[name] ** 2 for name in names))

    if style in ("covariance", "correlation"):
        rho = np.corrcoef(rng.normal(size=(size, 5 * size))).reshape(size, size).round(3)
        described = ["stat"] if rng.random() < 0.5 else ["stat", *sources]
        block = rho * np.outer(total(*described), total(*described))
        expected += block - np.diag(block.diagonal())
        entries = np.reshape(printed(block.ravel(), 4), block.shape) if style == "covariance" else rho
        title = "Statistical" if len(described) == 1 else "Total"
        keys[style] = matrix(entries, name=f"{title} {style}")
    elif style == "subtotal" and len(sources) > 1:
        errors[rng.choice(["sys", "Total syst."])] = total(*sources)
    elif style == "total without lumi":
        errors["Total"] = total("stat", *sources)
    elif style in ("total", "some totals", "odd name"):
        name = "quadratic" if style == "odd name" else rng.choice(["Total", "tot. unc.", "stat+syst", "Combined"])
        errors[name] = total(*errors)
    unit, sign = (np.abs(values) / 100, "%") if rng.random() < 0.3 else (1, "")
    columns = {}
    for label in rng.permutation(list(errors)):
        own = np.abs(errors[label]) if sign else errors[label]
        columns[str(label)] = [f"{error}{sign}" for error in printed(own / unit, digits)]
    if style == "some totals":
        columns[name][rng.integers(size)] = None
    return measured(columns, values.tolist()), keys, expected, digits


@pytest.mark.parametrize(
    ("name", "refusal", "keys", "error"),
    [
        ("published/tot_lumi", "outweighs", {"correlated": ["lumi"]}, 0.180),
        ("published/statcorr", "matrix_errors", {"matrix_errors": ["stat"], "asymmetric": "mean"}, 0.372),
        ("typed/some_totals", None, {}, 3.54),
        ("typed/named_errors", "JES", {"errors": ["stat", "JES", "pdf"]}, 5.10),
    ],
)
def test_real_tables_give_their_errors(shared, project, name, refusal, keys, error):
    if refusal:
        with pytest.raises(InputError, match=refusal):
            real(shared, project, name)
    assert error_of_c(real(shared, project, name, **keys)) == pytest.approx(error, rel=3e-3)
