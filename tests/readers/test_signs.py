"""A minus sign from a paper or a word processor is a minus sign, in every format. All tables are synthetic."""

import json

import numpy as np
import pytest

from tests.published import FLAT, covariance, csv, load, matrix, measured

pytestmark = pytest.mark.parametrize("minus", ["\N{MINUS SIGN}", "\N{EN DASH}", "\N{NON-BREAKING HYPHEN}", "\uff0d"])


def test_a_csv_table_and_its_matrix(project, minus):
    text = csv(low=[f"{minus}inf", 0], high=[0, "\N{INFINITY}"], data=[-1, 2], SM=[0, 0], c=["-5e-1", 1])
    files = {"c.csv": f"4,{minus}1\n{minus}1,9\n"}
    problem = load(project, text.replace("-", minus), files=files, covariance="c.csv")
    assert (problem.data.values.tolist(), problem.predict([[2]]).tolist()) == ([-1, 2], [[-1, 2]])
    assert problem.data.covariance[0, 1] == -1


def test_a_hepdata_table(project, minus):
    bins = [{"low": f"{minus}2", "high": f"{minus}1"}, {"low": f"{minus}1", "high": 0}]
    content = measured({"stat": [(1, f"{minus}1"), "10%"], "jes": [f"{minus}20%", minus]}, [f"{minus}10", 30], bins)
    in_words = [{"value": f"[{minus}1, 0]"}, {"value": f"[{minus}2, {minus}1]"}]
    given = matrix({(0, 0): 9, (0, 1): f"{minus}2", (1, 1): 1}, in_words)
    assert covariance(project, content, [-10, 30], covariance=given).tolist() == [[5, -2], [-2, 9]]


def test_a_hepdata_download(project, minus):
    rows = f"{minus}1,7,2,{minus}2\n2,{minus}6,4,{minus}4\n"
    for text in (f"x,y,stat +,stat -\n{rows}", f"y,stat +,stat {minus}\n7,2,{minus}2\n{minus}6,4,{minus}4\n"):
        assert load(project, f"#: name: T\n{text}", [8, -2]).chi2([[0]]) == pytest.approx(1 / 4 + 1)


def test_smefits_files(project, minus):
    rows = {"num_sys": 1, "systematics": [[1, f"{minus}2"]], "sys_names": "CORR", "sys_type": "ADD"}
    problem = project.dataset(data=[f"{minus}1.5", 2], table={"c": [f"{minus}3", 1]}, measurement=rows).problem()
    assert (problem.data.values.tolist(), problem.predict([[1]]).tolist()) == ([-1.5, 2], [[-3, 1]])
    assert problem.data.covariance[0, 1] == -2


def test_a_scaling_file(project, minus):
    files = {"s.json": json.dumps({"terms": [[["c"], [f"{minus}0.25"], [0]]]})}
    problem = load(project, csv(data=[1], error=[1], SM=[8]), files=files, theory="s.json")
    assert problem.predict([[1]]).tolist() == [[6]]


def test_a_curve(project, minus):
    (project.folder / "scan.csv").write_text(f"c,chi2\n{minus}2,4\n{minus}1,1\n0,0\n1,1\n")
    problem = project.problem(coefficients={"c": FLAT}, extra={"scan": {"curve": "scan.csv"}})
    assert problem.chi2(np.array([[-2.0], [-1.0]])) == pytest.approx([4, 1])
