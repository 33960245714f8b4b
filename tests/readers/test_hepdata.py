import json
import tomllib

import numpy as np
import pytest
from ruamel.yaml import YAML

from bayesfit import InputError
from tests.published import FLAT, covariance, csv, error_of_c, load, matrix, measured, real, table

BINS = [{"low": 0, "high": 10}, {"low": 10, "high": 30}]
TRIANGLE = {(1, 1): 9, (0, 1): 3, (0, 0): 4}


def test_single_top_gives_the_covariance_that_it_states(shared, project):
    stem, eft2obs = f"{shared}/data/hepdata/HEPData-ins1744604_pt_particle_sum", shared / "data/eft2obs"
    entry = {
        "name": "t",
        "measurement": f"{stem}.yaml",
        "theory": str(eft2obs / "CMS_2019_I1744604_d13-x01-y01.json"),
        "sm": json.loads((eft2obs / "CMS_singlet.json").read_text())["sm"],
    }
    coefficients = dict.fromkeys(["ctwre", "chq3", "cqj31"], FLAT)
    problem = project.problem(
        data={"datasets": [entry | {"covariance": f"{stem}_cov.yaml"}]}, coefficients=coefficients
    )
    with open(f"{stem}_cov.yaml") as file:  # noqa: PTH123
        stated = [row["value"] for row in YAML(typ="safe").load(file)["dependent_variables"][0]["values"]]
    assert problem.data.covariance.toarray().ravel().tolist() == stated
    assert problem.chi2([[0, 0, 0], [0.5, -1, 0.2]]) == pytest.approx([12.80555, 15.04249], abs=5e-6)
    alone = project.problem(data={"datasets": [entry]}, coefficients=coefficients)
    assert alone.data.covariance[0, 0] == pytest.approx(0.00333**2)  # the total, and not its parts as well


def test_w_gamma_equals_its_eft2obs_measurement(shared, project):
    """Its correlations are one triangle, in another order than the data, and labelled in TeX."""
    stem = f"{shared}/data/hepdata/HEPData-ins1978840"
    entry = {
        "name": "wg",
        "measurement": f"{stem}_fig15_1.yaml",
        "correlation": f"{stem}_fig16_1.yaml",
        "theory": sorted(map(str, (shared / "data/eft2obs").glob("CMS_2021*"))),
        "theory_covariance": False,
        "matrix_errors": ["Stat", "Syst"],
        "asymmetric": "mean",
    }
    coefficients = dict.fromkeys(["cw", "chj3", "chwb"], FLAT)
    with pytest.raises(InputError, match="leaves 2 columns"):
        project.problem(data={"datasets": [entry]}, coefficients=coefficients)
    problem = project.problem(data={"datasets": [entry | {"sm": "MG5"}]}, coefficients=coefficients)
    known = json.loads((shared / "data/eft2obs/CMS_wgamma.json").read_text())
    order = np.arange(12).reshape(4, 3).T.ravel()
    expected = (np.outer(known["sm"], known["sm"]) * known["cov"])[order][:, order]
    # That file averages the upper and lower totals, where each source is averaged here. The correlations are equal.
    found = problem.data.covariance.toarray()
    ratios = np.sqrt(found.diagonal() / expected.diagonal())
    assert found / np.outer(ratios, ratios) == pytest.approx(expected, rel=1e-9, abs=0)
    assert ratios == pytest.approx(1, abs=0.01)
    assert problem.chi2([[0, 0, 0], [0.05, 0.02, -0.5]]) == pytest.approx([8.74899, 30.76827], rel=0.02)


def test_a_real_submission_and_a_table_with_no_bins(shared, project):
    entry = {
        "name": "toy",
        "measurement": str(shared / "data/hepdata/submission.yaml"),
        "table": "Table 1",
        "column": 2,
    }
    data = project.dataset().problem(data={"datasets": [entry]}).data
    assert (data.values[0], data.covariance[0, 0]) == pytest.approx((12.7, 3.0**2 + 1.7**2 + 0.5**2))


@pytest.mark.parametrize(
    ("name", "keys", "size", "first_variance"),
    [
        ("wtots", {}, 12, None),
        ("halfint", {}, 15, 0.0001765),
        ("meanpt", {}, 8, 2.626e-9 + 0.000151**2),
        ("dropped", {}, 16, None),
    ],
)
def test_real_tables_of_unusual_form(shared, project, name, keys, size, first_variance):
    data = real(shared, project, f"published/{name}", **keys).data
    assert len(data.values) == size
    if first_variance is None:  # all the errors that the first bin lists
        config = tomllib.loads((shared / f"faults/published/{name}.toml").read_text())
        content = YAML(typ="safe").load(shared / "faults/published" / config["data"]["datasets"][0]["measurement"])
        errors = content["dependent_variables"][0]["values"][0]["errors"]
        first_variance = sum(
            np.mean(np.abs(list(e.get("asymerror", {0: e.get("symerror")}).values()))) ** 2 for e in errors
        )
    assert data.covariance[0, 0] == pytest.approx(first_variance, rel=1e-9)


@pytest.mark.parametrize(
    ("error", "size"),
    [("5%", 0.5), ("2e-1", 0.2), ((3, -1), 2), (("-10%", "30%"), 2), ((3, ""), 1.5), ((1, 3), 2)],
)
def test_the_mean_of_each_kind_of_error(project, error, size):
    assert covariance(project, measured({"e": error}, [-10]), asymmetric="mean") == pytest.approx(size**2)


@pytest.mark.parametrize("rule", [{}, {"asymmetric": "linear-variance"}])
@pytest.mark.parametrize(
    "errors",
    [
        {"stat": (3, -5), "sys": (-12, 4)},
        {"stat": (3, 5), "sys": (4, -12)},  # the sign of a statistical error's lower side may be left out
        {"stat": (3, -5), "sys": (4, -12), "total": (5, -13)},
    ],
)
def test_asymmetric_errors_add_side_by_side(project, errors, rule):
    assert load(project, measured(errors), **rule).chi2([[5], [-13]]) == pytest.approx(1)


def test_asymmetric_errors_keep_their_correlation(project):
    content = measured({"total": [(2, -1), (3, -4)]})
    problem = load(project, content, slopes=[2, -4], correlation=matrix([[1, 0.5], [0.5, 1]]))
    assert problem.chi2([[1]]) == pytest.approx((1 + 1 + 2 * 0.5) / 0.75)


def test_an_upper_limit_needs_its_level(project):
    content = table([{"value": "<3.29"}])
    with pytest.raises(InputError, match=r"level = 0\.95"):
        load(project, content)
    assert error_of_c(load(project, content, level=0.9)) == pytest.approx(2, rel=1e-3)


@pytest.mark.parametrize(("first", "second"), [("Lumi.", "lumi"), ("jet scale", "Jet_Scale"), ("sys,pdf", "sys, PDF")])
def test_a_label_spelled_in_two_ways_is_one_error(project, first, second):
    content = measured({"stat": [1, 1], first: [2, None], second: [None, 3]})
    assert covariance(project, content, correlated=first).tolist() == [[5, 6], [6, 10]]


def test_two_spellings_in_one_bin_are_two_errors(project):
    content = measured({"stat": [1, 1], "pt": [2, 4], "PT": [None, 7]})
    assert covariance(project, content, correlated="pt").tolist() == [[5, 8], [8, 66]]


def test_a_label_that_repeats_is_numbered_as_in_the_downloads(project):
    content = measured({"stat": [1, 1], "sys": [2, 3], "other": [7, 11]})
    repeated = json.loads(json.dumps(content).replace("other", "sys"))
    download = "#: name: T\nx,y,stat +,stat -,sys_1 +,sys_1 -,sys_2 +,sys_2 -\n0,9,1,-1,2,-2,7,-7\n1,9,1,-1,3,-3,11,-11"
    for own in (repeated, download):
        found = covariance(project, own, [9, 9], errors=["stat", "sys_1", "sys_2"], correlated="sys_2")
        assert found.tolist() == [[54, 77], [77, 131]]


def test_correlations_in_per_cent_may_be_negative_and_lack_their_diagonal(project):
    content = measured({"stat": [2, 3]})
    assert covariance(project, content, correlation=matrix({(0, 1): -50})).tolist() == [[4, -3], [-3, 9]]


def test_the_covariances_of_one_submission_are_added(project):
    parts = {"Stat": [[4, 1], [1, 9]], "Syst": [[16, -5], [-5, 25]]}
    submission = "\n---\n".join(json.dumps(matrix(entries) | {"name": name}) for name, entries in parts.items())
    keys = {"files": {"all.yaml": submission}, "covariance": "all.yaml", "matrix_table": list(parts), "errors": []}
    assert covariance(project, measured({"stat": [2, 3]}), **keys).tolist() == [[20, -4], [-4, 34]]


def test_the_errors_of_an_sm_column_are_multiplied_by_the_widths(project):
    content = measured({"stat": [1, 2]}, [10, 20], BINS)
    [sm] = measured({"scale": [3, 4]}, [11, 19])["dependent_variables"]
    content["dependent_variables"].append(sm | {"header": {"name": "theory"}})
    files = {"scaling.json": {"terms": [[["c"], [0.1, 0.2], [0, 0]]]}}
    overrides = ["data.datasets.d.sm=theory"]
    found = covariance(project, content, files=files, theory="scaling.json", times_bin_width=True, overrides=overrides)
    assert found.diagonal() == pytest.approx([(1 + 9) * 10**2, (4 + 16) * 20**2])


def test_a_negative_factor_swaps_the_sides_of_an_error(project):
    [part] = load(project, measured({"stat": [(3, -1), (5, -2)]})).datasets[0].uncertainties
    scaled = part.scaled(np.array([2.0, -2.0]))
    assert (scaled.up.tolist(), scaled.down.tolist()) == ([6, 4], [2, 10])


def test_a_correlated_error_keeps_its_signs(project):
    content = measured({"stat": [1, 1], "jes": [2, -3]})
    assert covariance(project, content).tolist() == [[5, 0], [0, 10]]
    assert covariance(project, content, correlated="jes").tolist() == [[5, -6], [-6, 10]]


@pytest.mark.parametrize(
    "bins",
    [
        BINS,
        [{"value": 1}, {"value": 2}],
        [{"value": "0-10"}, {"value": "10-30"}],
        [{"value": "bin 0"}, {"value": "bin 1"}],
        [{"low": 0.5, "high": 1.5}, {"low": 1.5, "high": 2.5}],
        [{"low": -0.5, "high": 0.5}, {"low": 0.5, "high": 1.5}],
    ],
)
def test_a_triangle_in_any_order(project, bins):
    content = measured({"stat": [2, 3]}, variable=BINS)
    correlation = matrix({(1, 1): 100, (1, 0): 50, (0, 0): 100}, bins)
    assert covariance(project, content, correlation=correlation).tolist() == [[4, 3], [3, 9]]
    assert covariance(project, content, covariance=matrix(TRIANGLE, bins))[1, 0] == 3


def test_a_further_variable_does_not_hide_the_bins(project):
    content = measured({"stat": [2, 3]}, variable=BINS)
    content["independent_variables"].insert(0, {"header": {"name": "mean"}, "values": [{"value": 4.2}, {"value": 17}]})
    assert covariance(project, content, covariance=matrix(TRIANGLE, BINS)).tolist() == [[4, 3], [3, 9]]


def test_a_bin_that_the_matrix_lacks_must_be_dropped(project):
    content = measured({"stat": [7, 2, 3]}, variable=[{"low": -5, "high": 0}, *BINS])
    with pytest.raises(InputError, match=r"bin 0 is not in the matrix.*drop_bins = \[0\]"):
        load(project, content, covariance=matrix(TRIANGLE, BINS))
    assert covariance(project, content, covariance=matrix(TRIANGLE, BINS), drop_bins=[0]).tolist() == [[4, 3], [3, 9]]


def test_bins_in_words_must_be_listed(project):
    content, given = measured({"stat": [2, 3]}), matrix(TRIANGLE, [{"value": "soft"}, {"value": "hard"}])
    with pytest.raises(InputError, match="matrix_bins"):
        load(project, content, covariance=given)
    assert covariance(project, content, covariance=given, matrix_bins=["soft", "hard"]).tolist() == [[4, 3], [3, 9]]


def test_a_missing_value_must_be_dropped(project):
    content = measured({"stat": [1, 2]}, ["-", 20])
    with pytest.raises(InputError, match=r"drop_bins = \[0\]"):
        load(project, content)
    assert covariance(project, content, drop_bins=[0]).tolist() == [[4]]


def test_data_per_bin_width_beside_a_theory_per_bin(project):
    content = measured({"stat": [1, 2]}, [10, 20], BINS)
    with pytest.raises(InputError, match="times_bin_width"):
        load(project, content, sm=(110, 380))
    assert load(project, content, sm=(110, 380), times_bin_width=True).chi2([[0]]) == pytest.approx(1 + 0.25)


TABLE_YAML = """
independent_variables:
- header: {name: pT, units: GeV}
  values: [{low: 0, high: 10}, {low: 10, high: .inf}]
dependent_variables:
- header: {name: other}
  values: [{value: 1}, {value: 2}]
- header: {name: sigma, units: pb}
  values:
  - {value: 10, errors: [{label: stat, symerror: 2}, {label: "sys,lumi", symerror: 10%}]}
  - {value: 20, errors: [{label: stat, asymerror: {plus: 3, minus: -3}}, {label: "sys,lumi", symerror: 10%}]}
"""
MATRIX_YAML = """
independent_variables:
- {header: {name: pT}, values: [{low: 0, high: 10}, {low: 10, high: .inf}, {low: 10, high: .inf}]}
- {header: {name: pT}, values: [{low: 0, high: 10}, {low: 0, high: 10}, {low: 10, high: .inf}]}
dependent_variables:
- {header: {name: Covariance}, values: [{value: 4}, {value: 3}, {value: 9}]}
"""
TABLE_CSV = """#: table_doi: 10.17182/hepdata.0.v1/t1
#: name: Table 1
#: description: Synthetic, "with
data, SM and a quote

#: data_file: t.yaml
#: SQRT(S) [GeV],,,13000
pT [GeV],pT [GeV] LOW,pT [GeV] HIGH,other
5.0,0,10,1
inf,10,inf,2

#: SQRT(S) [GeV],,,13000
pT [GeV],pT [GeV] LOW,pT [GeV] HIGH,sigma [pb],stat +,stat -,"sys,lumi +","sys,lumi -"
5.0,0,10,10,2,-2,10%,-10%
inf,10,inf,20,3,-3,10%,-10%

"""
PACKED_CSV = """#: name: Table 1
#: data_file: t.yaml
#: keyword reactions: P P --> A, B, C, D
#: SQRT(S) [GeV],,,13000,13000,,,,,13000
pT [GeV],pT [GeV] LOW,pT [GeV] HIGH,other,sigma [pb],stat +,stat -,"sys,lumi +","sys,lumi -",last
5.0,0,10,1,10,2,-2,10%,-10%,7
inf,10,inf,2,20,3,-3,10%,-10%,8
"""
MATRIX_CSV = """#: name: Table 2
#: data_file: m.yaml
pT,pT LOW,pT HIGH,pT,pT LOW,pT HIGH,Covariance
5.0,0,10,5.0,0,10,4
inf,10,inf,5.0,0,10,3
inf,10,inf,inf,10,inf,9
"""
LOW, HIGH = {"low": "0.0", "high": "10.0"}, {"low": "10.0", "high": "inf"}
TABLE_JSON = {
    "name": "Table 1",
    "x_count": 1,
    "headers": [{"name": name, "colspan": 1} for name in ("pT [GeV]", "other", "sigma [pb]")],
    "values": [
        {
            "x": [x],
            "y": [
                {"group": 0, "value": "1", "errors": [{"symerror": 0, "hide": True}]},
                {
                    "group": 1,
                    "value": value,
                    "errors": [{"label": "stat", "symerror": stat}, {"label": "sys,lumi", "symerror": "10%"}],
                },
            ],
        }
        for x, value, stat in ((LOW, "10", 2), (HIGH, "20", "3"))
    ],
}
MATRIX_JSON = {
    "headers": [{"name": name, "colspan": 1} for name in ("pT", "pT__1", "Covariance")],
    "values": [{"x": x, "y": [{"value": y}]} for x, y in (([LOW, LOW], 4), ([HIGH, LOW], 3), ([HIGH, HIGH], 9))],
}
DOWNLOADS = {
    "t.yaml": TABLE_YAML,
    "m.yaml": MATRIX_YAML,
    "down.csv": TABLE_CSV,
    "matrix.csv": MATRIX_CSV,
    "saved.csv": MATRIX_CSV.replace(",", ";").replace("\n", ";\r\n;;\r\n"),
    "down.json": TABLE_JSON,
    "matrix.json": MATRIX_JSON,
    "unnamed.csv": MATRIX_CSV.replace("Covariance", ""),
    "padded.csv": MATRIX_CSV.replace("Covariance", "").replace("\n", ",,\n"),
    "numbered.csv": TABLE_CSV.replace("sigma [pb]", "sigma").replace("other", "2016"),
    "packed.csv": PACKED_CSV,
    "open.json": json.dumps(TABLE_JSON).replace('"inf"', '".inf"'),
    "open_matrix.json": json.dumps(MATRIX_JSON).replace('"inf"', '".inf"'),
    "submission.yaml": "comment: x\n---\nname: Table 1\ndata_file: t.yaml\n---\nname: Table 2\ndata_file: m.yaml\n",
    "single.yaml": f"comment: x\n---\nname: Table 1{TABLE_YAML}---\nname: Table 2{MATRIX_YAML}",
}


@pytest.mark.parametrize(
    ("measurement", "given", "keys"),
    [
        ("t.yaml", "m.yaml", {}),
        ("down.csv", "matrix.csv", {}),
        ("down.json", "matrix.json", {}),
        ("down.csv", "matrix.json", {}),
        ("down.json", "saved.csv", {}),
        ("open.json", "open_matrix.json", {}),
        ("t.yaml", "unnamed.csv", {}),
        ("packed.csv", "padded.csv", {}),
        ("numbered.csv", "m.yaml", {}),
        ("submission.yaml", "submission.yaml", {"table": "Table 1", "matrix_table": "Table 2"}),
        ("single.yaml", "single.yaml", {"table": "Table 1", "matrix_table": "Table 2"}),
    ],
)
def test_every_download_gives_the_same(project, measurement, given, keys):
    keys = keys | {"measurement": measurement, "covariance": given, "column": "sigma", "correlated": "sys,lumi"}
    data = load(project, None, [10, 20], files=DOWNLOADS, **keys).data
    assert (data.values.tolist(), data.bins) == ([10, 20], ("0 to 10", "10 to inf"))
    assert data.covariance.toarray().tolist() == [[5, 5], [5, 13]]


def test_a_packed_download_is_not_taken_for_its_last_column(project):
    text = "#: name: T\n#: SQRT(S),13,13\njets,Data,Background,error +,error -\n1,7,5,1,-1\n2,4,3,1,-1\n"
    with pytest.raises(InputError, match="0: Data; 1: Background"):
        load(project, text, [5, 3])
    assert load(project, text, [5, 3], column="Data", likelihood="poisson").data.values.tolist() == [7, 4]


def test_a_real_packed_download(shared, project):
    keys = {"measurement": str(shared / "faults/published/hepdata_packed_table_9.csv"), "likelihood": "poisson"}
    with pytest.raises(InputError, match="leaves 4 columns"):
        load(project, None, [1] * 12, **keys)
    data = load(project, None, [1] * 12, column="Data", **keys).data
    assert (data.values.sum(), data.bins[0]) == (16, "200 to 225")


def test_edges_and_units_reach_the_dataset(project):
    keys = {"measurement": "down.csv", "column": "sigma"}
    [dataset] = load(project, None, [10, 20], files=DOWNLOADS, **keys).datasets
    assert (dataset.edges[0].tolist(), dataset.axes, dataset.units) == ([[0, 10], [10, np.inf]], ("pT [GeV]",), "pb")


def test_a_matrix_of_hepdata_goes_with_a_csv_table(project):
    text = csv(low=[0, 10], high=[10, "inf"], data=[1, 2], SM=[1, 2], c=[1, 1])
    assert covariance(project, text, files=DOWNLOADS, covariance="m.yaml").tolist() == [[4, 3], [3, 9]]


ONE_ERROR = measured({"e": [1, 1]})


@pytest.mark.parametrize(
    ("content", "keys", "message"),
    [
        (measured({}, [1, 2]), {}, "there are no errors"),
        (ONE_ERROR, {"covariance": matrix({(0, 0): 1, (1, 1): 1})}, "no entry for the bins"),
        (ONE_ERROR, {"covariance": matrix({(0, 1): 0}, name="Correlation")}, "Give it as `correlation`"),
        (ONE_ERROR, {"correlation": matrix([[4, 0], [0, 9]])}, "on its diagonal"),
        (ONE_ERROR, {"covariance": matrix([[1, 0.2], [0.3, 1]])}, "0.2 for the bins 0 to 1 and 1 to 2, but 0.3"),
        (measured({"stat": [1, 1]}), {"errors": "Stat"}, "Did you mean 'stat'"),
        (ONE_ERROR, {"measurement": "submission.yaml"}, "Name one as `table`.*Table 1, Table 2"),
        (ONE_ERROR, {"measurement": "submission.yaml", "table": "Table1"}, "Did you mean 'Table 1'"),
        (ONE_ERROR, {"measurement": "t.yaml", "column": 1, "times_bin_width": True}, "bin 1 has no finite width"),
    ],
)
def test_what_is_unclear_is_refused(project, content, keys, message):
    with pytest.raises(InputError, match=message):
        load(project, content, files=DOWNLOADS, **keys)
