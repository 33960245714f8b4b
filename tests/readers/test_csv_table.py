import numpy as np
import pytest

from bayesfit import InputError

FLAT = {"min": -5.0, "max": 5.0}
TABLE = "bin,data,stat,syst,SM,ctG,ctG*ctW\nlow,10.5,0.3,0.4,10,-1.25,0.5\nhigh,2,0.6,0.8,2.5,0.75,0\n"
SEMICOLONS = TABLE.replace(",", ";").replace(".", ",")
SAVED = {
    "as it is": TABLE,
    "Excel's UTF-8": "\ufeff" + TABLE.replace("\n", "\r\n"),
    "old Mac": TABLE.replace("\n", "\r"),
    "decimal commas": SEMICOLONS,
    "a separator hint": "sep=;\n" + SEMICOLONS,
    "tabs": TABLE.replace(",", "\t"),
    "quoted decimal commas": "".join('"' + line.replace(";", '","') + '"\n' for line in SEMICOLONS.splitlines()),
    "a title and empty cells": "My data,,\n,,\n" + "".join(f",{line},,\n\n" for line in TABLE.splitlines()),
    "typed": TABLE.replace(",", " , ").replace("data", "Data").replace("-1.25", "\N{MINUS SIGN}1.25E+00"),
    "an index": "".join(f"{i or ''},{line}\n" for i, line in enumerate(TABLE.splitlines())),
    "comments": "# data, from a note\n" + TABLE.replace("ctW", "ctW,comment").replace("0.5\n", '0.5,"a, b"\n'),
}


def load(project, text=TABLE, files=None, coefficients=("ctG", "ctW"), **keys):
    for name, content in {"t.csv": text, **(files or {})}.items():
        (project.folder / name).write_bytes(content.encode())
    entry = {"name": "mine", "measurement": "t.csv", **keys}
    return project.problem(data={"datasets": [entry]}, coefficients=dict.fromkeys(coefficients, FLAT))


@pytest.mark.parametrize("how", SAVED)
def test_a_table_survives_a_spreadsheet(project, how):
    problem = load(project, SAVED[how])
    assert problem.data.bins == ("low", "high")
    assert problem.chi2([[2, 3]]) == pytest.approx((10.5 - 10.5) ** 2 / 0.25 + (4 - 2) ** 2)
    assert problem.chi2([[0, 0]]) == pytest.approx(1.25)


@pytest.mark.parametrize(
    "text",
    [
        "0.25,0.1\n0.1,1\n",
        "0.25\n0.1,1\n",
        "0,25;0,1\r\n;1\r\n",
        "Covariance,,\n,high,low\nhigh,1,0.1\nlow,0.1,0.25\n",
        "bin,high,low\nlow,0.1,0.25\nhigh,1,0.1\n",
        "high,low\n1,0.1\n0.1,0.25\n",
        ",0,1\n0,0.25,0.1\n1,0.1,1\n",
    ],
)
def test_forms_of_a_covariance_file(project, text):
    problem = load(project, files={"c.csv": text}, covariance="c.csv")
    assert problem.data.covariance.toarray().tolist() == [[0.25, 0.1], [0.1, 1]]


def test_a_correlation_file_takes_the_errors(project):
    problem = load(project, files={"c.csv": "1,-0.2\n-0.2,1\n"}, correlation="c.csv")
    assert problem.data.covariance.toarray() == pytest.approx(np.array([[0.25, -0.1], [-0.1, 1]]))


def test_named_systematics_link_datasets_of_any_format(project):
    project.dataset(measurement={"num_sys": 1, "systematics": [[2]], "sys_names": ["LUMI"], "sys_type": ["ADD"]})
    (project.folder / "t.csv").write_text("data,error,syst:LUMI,theory_error,SM,c^2\n0,1,-3,2,0,1\n")
    problem = project.problem(data={"datasets": ["toy", {"name": "mine", "measurement": "t.csv"}]})
    assert problem.data.covariance.toarray().tolist() == [[5, -6], [-6, 14]]
    assert problem.predict([[3]]).tolist() == [[3, 9]]


def test_a_separate_theory_is_joined_by_name(project):
    files = {"th.csv": "bin,SM,ctG\nhigh,1,2\nother,0,0\nlow,3,4\n"}
    problem = load(project, "bin,data,error\nlow,0,1\nhigh,0,1\n", files, ["ctG"], theory="th.csv")
    assert problem.predict([[1]]).tolist() == [[7, 3]]


@pytest.mark.parametrize(
    "errors",
    [
        "error_up,error_down\n5,13",
        "Error up,error_down\n+5,-13",
        "stat_up,stat_down,sys_up,sys_down\n3,5,4,12",
        "stat,syst_up,syst_down\n5,0,12",
        "stat_up,stat_down,syst_up,syst_down,total_up,total_down\n3,5,4,12,5,13",
    ],
)
def test_asymmetric_columns(project, errors):
    text = "data,SM,ctG," + errors.replace("\n", "\n0,0,1,")
    assert load(project, text, coefficients=["ctG"]).chi2([[5], [-13]]) == pytest.approx(1)


def test_upper_limits_beside_a_measurement(project):
    text = "data,error,level,SM,ctG\n1,2,,0,0\n<3.92,,,0,1\n\N{LESS-THAN OR EQUAL TO} 3.29,0,90%,0,2\n"
    assert load(project, text, coefficients=["ctG"]).chi2([[2]]) == pytest.approx(0.25 + 1 + 4, rel=1e-3)
    assert load(project, "data;SM;ctG\n<3,92;0;1\n", coefficients=["ctG"]).chi2([[2]]) == pytest.approx(1, rel=1e-3)
    for old, new, message in (("<3.92,", "<3.92,1", "gives an error to an upper"), ("<3", "<-3", "not positive")):
        with pytest.raises(InputError, match=message):
            load(project, text.replace(old, new), coefficients=["ctG"])


def test_a_matrix_titled_statistical_leaves_the_systematics_alone(project):
    problem = load(project, files={"c.csv": "Statistical correlations\n1,-0.5\n-0.5,1\n"}, correlation="c.csv")
    assert problem.data.covariance.toarray() == pytest.approx(np.array([[0.25, -0.09], [-0.09, 1]]))


def test_a_mark_that_could_be_thousands_is_not_guessed(project):
    text = "data;error;SM;ctG\n1,234;1;0;1\n"
    with pytest.raises(InputError, match="may mark decimals or thousands"):
        load(project, text, coefficients=["ctG"])
    assert load(project, text, coefficients=["ctG"], decimal=",").data.values == [1.234]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("-1.25", "", "line 2, column ctG is empty"),
        ("0.3", "3%", "line 2, column stat has '3%'"),
        ("0.3", "-0.3", "line 2, column stat is negative"),
        ("0.3", "0,3", "line 2 has a value in column 8"),
        ("10.5", '"1,010.5"', "line 2, column data"),
        ("0.75", "#DIV/0!", "line 3, column ctG"),
        ("syst", "sys_err", "'sys_err' is neither a known error"),
        ("syst", "error", "'error' looks like a total"),
        ("syst", "syst_up", "no column `syst_down`"),
        ("syst", "ctG", "'ctG' appears 2 times"),
        ("syst", "ctW * ctG", "appears twice"),
        ("0.75,0\n", "0.75,0\nTotal,12.5,0.7,0.9,12.5,-0.5,0.5\n", "line 4 is the total"),
        ("high,2,", "#REF!,#REF!,", "line 3, column data"),
        ("high", "low", "'low' 2 times"),
        ("data,stat,syst,SM", "a,b,c,d", "needs a row of headings"),
    ],
)
def test_a_faulty_table_is_refused_with_its_place(project, old, new, message):
    with pytest.raises(InputError, match=f"t.csv: .*{message}"):
        load(project, TABLE.replace(old, new))


@pytest.mark.parametrize("counts", [(1, 2, 3), (0, 0, 0)])
def test_counts_that_add_up_by_chance_are_no_total(project, counts):
    (project.folder / "n.csv").write_text("data\n" + "".join(f"{n}\n" for n in counts))
    (project.folder / "t.csv").write_text("SM,c\n1,1\n2,1\n2,1\n")
    entry = {"name": "n", "measurement": "n.csv", "theory": "t.csv", "likelihood": "poisson"}
    assert project.problem(data={"datasets": [entry]}).data.values.tolist() == list(counts)
