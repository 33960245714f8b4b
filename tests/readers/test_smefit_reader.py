import json
from fractions import Fraction

import numpy as np
import pytest

from bayesfit import InputError
from bayesfit.api.problem import Problem
from bayesfit.export.projection import project as make_projection
from bayesfit.files import Files
from bayesfit.readers.formats import smefit

FLAT = {"min": -1.0, "max": 1.0}
ONE_SYSTEMATIC = {"num_sys": 1, "systematics": [[1.0, 2.0]], "sys_names": ["CORR"], "sys_type": ["ADD"]}


def from_database(shared, project, folder, names, coefficients):
    database = shared / "data/smefit_database"
    data = {"measurements": str(database / folder), "theory": str(database / "theory"), "datasets": names}
    return project.config(data=data, coefficients=dict.fromkeys(coefficients, FLAT))


@pytest.mark.parametrize("folder", ["commondata", "commondata_projections_L0"])
def test_every_dataset_of_the_database_loads_at_every_order(shared, project, folder):
    database, entries = shared / "data/smefit_database", []
    for path in sorted((database / folder).glob("*.yaml")):
        theory = Files().json(database / "theory" / f"{path.stem}.json")
        orders = [key for key, table in theory.items() if isinstance(table, dict)]
        entries.append({"name": path.stem, "order": orders[0]})
        for order in orders:
            prediction = smefit.parse_theory(theory, None, order, True, False).table.prediction
            # With every operator at 1, the prediction is the sum of the file's columns.
            terms = np.array([np.ravel(c) for key, c in (theory[order] | {"SM": theory["best_sm"]}).items()])
            [found] = prediction(np.ones((1, len(prediction.names))))
            assert (np.abs(found - terms.sum(axis=0)) <= 1e-12 * np.abs(terms).sum(axis=0)).all(), (path, order)
    problem = Problem.from_config(from_database(shared, project, folder, entries, ["OpD"]))
    assert len(problem.data.datasets) == len(entries) > 80
    assert np.isfinite(problem.chi2([[0.1]]))


@pytest.mark.parametrize("name", ["FCCee_240_ww_semilep_optim_obs", "LCF_tt_wbwb_350GeV_neg80_pos30"])
def test_optimal_observables_equal_exact_arithmetic(shared, project, name):
    """Their covariances have condition numbers of 1e17 and 1e24."""
    database = shared / "data/smefit_database"
    shifts = Files().yaml(database / f"commondata_projections_L0/{name}.yaml")["systematics"]
    table = Files().json(database / f"theory/{name}.json")["LO"]
    operator = max(table.keys() - {"SM"}, key=lambda key: (np.abs(table[key]).max(), key))
    rows = np.array([[Fraction(value) for value in row] for row in [*shifts, table[operator]]]).T
    for pivot in range(len(rows)):  # solve shifts^T pulls = column, by elimination
        rows[pivot] /= rows[pivot, pivot]
        rows -= np.outer(rows[:, pivot] * (np.arange(len(rows)) != pivot), rows[pivot])
    config = from_database(shared, project, "commondata_projections_L0", [name], [operator])
    assert Problem.from_config(config).chi2([[1.0]]) == pytest.approx(float(sum(rows[:, -1] ** 2)), rel=1e-5)
    for noise, (low, high) in {False: (0, 1e-6), True: (0.5, 30)}.items():
        make_projection(config, project.folder / f"{noise}", {operator: 0.5}, noise=noise, seed=1)
        assert low <= Problem.from_config(project.folder / f"{noise}/projection.toml").chi2([[0.5]]) < high


def test_a_sum_rule_is_still_refused(project):
    shifts = {"systematics": [[1, -1, 0], [0, 1, -1], [1e-9, 1e-9, 1e-9]], "statistical_error": [0, 0, 0]}
    project.dataset(
        data=(0, 0, 0), measurement=shifts | {"num_sys": 3, "sys_names": ["CORR"] * 3, "sys_type": ["ADD"] * 3}
    )
    with pytest.raises(InputError, match="not positive definite"):
        project.problem()


def test_one_point_may_be_written_as_scalars(project):
    scalars = {"data_central": 3, "statistical_error": 1, "systematics": 2, "sys_names": "CORR", "sys_type": "ADD"}
    project.dataset(measurement=scalars | {"num_sys": 1}, theory={"best_sm": 1, "theory_cov_current": 3})
    assert project.problem().chi2([[0]]) == pytest.approx(4 / 8)


def test_several_theory_files_follow_one_another(project):
    project.dataset("first", table={"c": [1.0]}).dataset("second", table={"c": [2.0], "c*c": [1.0]}, sm=[5.0])
    project.dataset("both", data=(0.0, 0.0))
    entry = {"name": "both", "theory": ["first.json", "second.json"]}
    assert project.problem(data={"datasets": [entry]}).predict([[2.0]]).tolist() == [[2, 13]]


def test_a_measurement_may_be_json(project):
    project.dataset(data=(2.0,))
    (project.folder / "m.json").write_text(json.dumps(json.loads((project.folder / "toy.yaml").read_text())))
    assert project.problem(data={"datasets": [{"name": "toy", "measurement": "m.json"}]}).chi2([[0]]) == 4


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"num_data": 3}, "data_central has 2 values, but should have 3"),
        ({"systematics": [[1.0]]}, "systematics has"),
        ({"sys_type": ["mult "]}, "Write ADD or MULT"),
        ({"sys_names": ["uncorr"]}, "Write UNCORR"),
        ({"data_central": [1.0, None]}, r"data_central\[1\] is NaN"),
        ({"num_sys": 0}, "num_sys = 0, but systematics"),
    ],
)
def test_a_faulty_measurement_is_refused(project, change, message):
    project.dataset(data=(1.0, 2.0), measurement=ONE_SYSTEMATIC | change)
    with pytest.raises(InputError, match=f"toy.yaml: .*{message}"):
        project.problem()


def test_a_key_of_another_format_is_refused(project):
    with pytest.raises(InputError, match="`column` has no meaning"):
        project.dataset().problem(data={"datasets": [{"name": "toy", "column": 0}]})
