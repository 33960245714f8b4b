import json

import numpy as np
import pytest
from ruamel.yaml import YAML

from bayesfit import InputError

FLAT = {"min": -5.0, "max": 5.0}
BINS = [{"low": 0, "high": 10}, {"low": 10, "high": 30}]


def table(values, *variables, name="sigma"):
    independent = [{"header": {"name": "x"}, "values": rows} for rows in variables]
    return {"independent_variables": independent, "dependent_variables": [{"header": {"name": name}, "values": values}]}


def measured(*errors, values=(10, 20)):
    """Each error is a label and one symerror for each bin."""
    rows = [
        {"value": value, "errors": [{"label": label, "symerror": sizes[index]} for label, sizes in errors]}
        for index, value in enumerate(values)
    ]
    return table(rows, BINS)


def matrix(entries, bins=BINS, name="m"):
    sides = [[bins[key[side]] for key in entries] for side in (0, 1)]
    return table([{"value": value} for value in entries.values()], *sides, name=name)


def load(project, content, sm=(10, 20), **keys):
    project.dataset(data=sm, sm=list(sm))
    for key in keys.keys() & {"covariance", "correlation"}:
        (project.folder / "matrix.yaml").write_text(json.dumps(keys[key]))
        keys[key] = "matrix.yaml"
    (project.folder / "toy.yaml").write_text(json.dumps(content))
    return project.problem(data={"datasets": [{"name": "toy", **keys}]})


def covariance(*arguments, **keys):
    return load(*arguments, **keys).data.covariance.toarray()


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


def test_a_table_with_no_bins(shared, project):
    entry = {"name": "toy", "measurement": str(shared / "data/hepdata/data1.yaml"), "column": 2}
    data = project.dataset().problem(data={"datasets": [entry]}).data
    assert (data.values[0], data.covariance[0, 0]) == pytest.approx((12.7, 3.0**2 + 1.7**2 + 0.5**2))


@pytest.mark.parametrize(
    ("error", "size"),
    [
        ({"symerror": "5%"}, 0.5),
        ({"symerror": "2e-1"}, 0.2),
        ({"asymerror": {"plus": 3, "minus": -1}}, 2),
        ({"asymerror": {"plus": "-10%", "minus": "30%"}}, 2),
        ({"asymerror": {"plus": 3, "minus": ""}}, 1.5),
        ({"asymerror": {"plus": 1, "minus": 3}}, 2),
    ],
)
def test_kinds_of_error(project, error, size):
    assert covariance(project, table([{"value": -10, "errors": [error]}]), sm=(1,), asymmetric="mean") == pytest.approx(
        size**2
    )


def test_a_correlated_error_keeps_its_signs(project):
    content = measured(("stat", (1, 1)), ("jes", (2, -3)))
    assert covariance(project, content).tolist() == [[5, 0], [0, 10]]
    assert covariance(project, content, correlated="jes").tolist() == [[5, -6], [-6, 10]]


@pytest.mark.parametrize(
    "bins",
    [
        BINS,
        [{"value": 1}, {"value": 2}],
        [{"value": "0-10"}, {"value": "10-30"}],
        [{"value": "bin 0"}, {"value": "bin 1"}],
    ],
)
def test_a_triangle_in_any_order(project, bins):
    content = measured(("stat", (2, 3)))
    correlation = matrix({(1, 1): 100, (1, 0): 50, (0, 0): 100}, bins)
    assert covariance(project, content, correlation=correlation).tolist() == [[4, 3], [3, 9]]
    assert covariance(project, content, covariance=matrix({(1, 1): 9, (0, 1): 3, (0, 0): 4}, bins))[1, 0] == 3


def test_bins_in_words_must_be_listed(project):
    content, words = measured(("stat", (2, 3))), [{"value": "soft"}, {"value": "hard"}]
    given = matrix({(1, 1): 9, (0, 1): 3, (0, 0): 4}, words)
    with pytest.raises(InputError, match="matrix_bins"):
        load(project, content, covariance=given)
    assert covariance(project, content, covariance=given, matrix_bins=["soft", "hard"]).tolist() == [[4, 3], [3, 9]]


def test_a_statistical_matrix_does_not_displace_the_systematics(project):
    content, given = measured(("stat", (2, 3)), ("sys", (2, 2))), matrix({(0, 0): 4, (0, 1): 3, (1, 1): 9})
    assert covariance(project, content, covariance=given).tolist() == [[8, 3], [3, 13]]
    assert covariance(project, content, covariance=given, matrix_errors="stat").tolist() == [[8, 3], [3, 13]]


def test_a_missing_value_must_be_dropped(project):
    content = measured(("stat", (1, 2)), values=("-", 20))
    with pytest.raises(InputError, match=r"drop_bins = \[0\]"):
        load(project, content)
    assert covariance(project, content, drop_bins=[0]).tolist() == [[4]]


def test_data_per_bin_width_beside_a_theory_per_bin(project):
    content = measured(("stat", (1, 2)))
    with pytest.raises(InputError, match="times_bin_width"):
        load(project, content, sm=(110, 380))
    assert load(project, content, sm=(110, 380), times_bin_width=True).chi2([[0]]) == pytest.approx(1 + 0.25)


@pytest.mark.parametrize(
    ("content", "keys", "message"),
    [
        (measured(), {}, "there are no errors"),
        (measured(("e", (1, 1))), {"covariance": matrix({(0, 0): 1, (1, 1): 1})}, "no entry for the bins"),
        (measured(("e", (1, 1))), {"covariance": matrix({(0, 1): 0}, name="Correlation")}, "Give it as `correlation`"),
        (measured(("e", (1, 1))), {"correlation": matrix({(0, 0): 4, (0, 1): 0, (1, 1): 9})}, "on its diagonal"),
        (measured(("stat", (1, 1))), {"errors": "Stat"}, "Did you mean 'stat'"),
    ],
)
def test_what_is_unclear_is_refused(project, content, keys, message):
    with pytest.raises(InputError, match=message):
        load(project, content, **keys)
