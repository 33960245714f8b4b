import sys

import numpy as np
import pytest

import bayesfit
from bayesfit import InputError
from tests.basis.test_running import FIXED, RANGE, cache, triple_w  # noqa: F401

TWO = {"c": RANGE, "d": RANGE}
FUNCTION = {"file": "term.py", "function": "chi2"}


def test_a_gaussian_is_a_linear_dataset(project):
    mean, covariance = np.array([1.0, -1.0]), np.array([[4.0, -0.6], [-0.6, 1.0]])
    common = {"coefficients": ["e", "d"], "mean": mean.tolist()}
    forms = {"covariance": covariance.tolist()}, {"sigma": [2, 1], "correlation": [[1, -0.3], [-0.3, 1]]}
    for form in forms:
        problem = project.dataset().problem(
            coefficients=TWO | {"e": {"expression": "2 * c"}}, extra={"x": common | form}
        )
        shift = np.array([3.0, 0.5]) - mean
        assert problem.is_polynomial
        assert problem.data.datasets == ("toy", "x")
        assert problem.chi2([1.5, 0.5]) == pytest.approx([1.5**2 + shift @ np.linalg.solve(covariance, shift)])


def test_running_does_not_touch_a_gaussian(project):
    project.dataset(table={"OWWW": [1.0]})
    extra = {"x": {"coefficients": "OWWW", "mean": 1.0, "sigma": 0.5}}
    problem = project.problem(coefficients={"OWWW": RANGE}, extra=extra, model={"running": FIXED | {"to_scale": 200}})
    assert problem.predict([3.0])[0] == pytest.approx([3 * triple_w(5000, 200), 3])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"coefficients": ["c", "D"]}, "Did you mean 'd'"),
        ({"coefficients": ["c", "c"]}, "twice"),
        ({"mean": [0]}, "mean has 1 values"),
        ({"sigma": [1, -1]}, "above zero"),
        ({"correlation": [[100, 30], [30, 100]]}, "ones on its diagonal"),
        ({"correlation": [[1, 2], [2, 1]]}, "not positive definite"),
        ({"correlation": [[1, 0.5], [0, 1]]}, "not symmetric"),
        ({"covariance": [[1, 0], [0, 1]]}, "either a sigma or a covariance"),
    ],
)
def test_bad_gaussians(project, change, message):
    term = {"coefficients": ["c", "d"], "mean": [0, 0], "sigma": [1, 1]} | change
    with pytest.raises(InputError, match=message):
        project.dataset().problem(coefficients=TWO, extra={"x": term})


def test_a_function_is_fitted_and_its_chi2_stored(project, tmp_path):
    (tmp_path / "term.py").write_text("def chi2(c, centre):\n    return (c['twice'] - centre) ** 2\n")
    coefficients = TWO | {"twice": {"expression": "2 * d"}}
    config = project.dataset().config(coefficients=coefficients, extra={"x": FUNCTION | {"options": {"centre": 4}}})
    bayesfit.run(config, tmp_path / "fit.h5", seed=1, jobs=1)
    posterior = bayesfit.load(tmp_path / "fit.h5")
    assert posterior.bounds(0.95)["d"] == pytest.approx((2 - 0.98, 2 + 0.98), abs=0.04)
    assert posterior.arrays["external_chi2"] == pytest.approx((posterior["twice"] - 4) ** 2)


def test_the_fingerprint_follows_the_code_its_options_and_its_inputs(project, tmp_path):
    def problem(power=2, number="1", factor=1):
        (tmp_path / "term.py").write_text(f"def chi2(c, factor):\n    return factor * c['c'] ** {power}\n")
        (tmp_path / "number.txt").write_text(number)
        term = FUNCTION | {"inputs": ["number.txt"], "options": {"factor": factor}}
        return project.dataset().problem(extra={"x": term})

    problems = [problem(), problem(), problem(power=4), problem(number="2"), problem(factor=3)]
    assert [each.chi2([2.0])[0] for each in problems] == [8, 8, 20, 8, 16]
    assert problems[0].fingerprint == problems[1].fingerprint
    assert len({each.fingerprint for each in problems}) == 4


def test_the_file_may_import_its_neighbours(project, tmp_path):
    (tmp_path / "neighbour_of_term.py").write_text("WEIGHT = 3\n")
    (tmp_path / "term.py").write_text("from neighbour_of_term import WEIGHT\nchi2 = lambda c: WEIGHT * c['c']\n")
    before = list(sys.path)
    assert project.dataset().problem(extra={"x": FUNCTION}).chi2([2.0]) == [10]
    assert sys.path == before


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("def chi_2(c): ...", "Did you mean 'chi_2'"),
        ("def chi2(c:", "SyntaxError.*line 1"),
        ("\nimport no_such_module", "term.py, line 2: ModuleNotFoundError"),
        ("def chi2(c):\n    return c['C']", "term.py, line 2: KeyError: 'C'"),
        ("def chi2(c):\n    return 1.0", "one finite chi2 for each"),
    ],
)
def test_faults_in_the_code_are_bad_input(project, tmp_path, code, message):
    (tmp_path / "term.py").write_text(code)
    with pytest.raises(InputError, match=message):
        project.dataset().problem(extra={"x": FUNCTION}).chi2([[1.0], [2.0]])


def test_a_loaded_problem_does_not_drop_its_python_term(project, tmp_path):
    (tmp_path / "term.py").write_text("def chi2(c):\n    return c['c'] ** 2\n")
    bayesfit.run(project.dataset().config(extra={"x": FUNCTION}), tmp_path / "fit.h5", method="individual")
    problem = bayesfit.load(tmp_path / "fit.h5").problem
    for use in (lambda: problem.chi2([[1.0]]), lambda: bayesfit.run(problem)):
        with pytest.raises(InputError, match="cannot hold the Python term 'x'"):
            use()
    assert problem.without("x").chi2([[1.0]]) == [1]
    with pytest.raises(InputError, match="could not hold the Python term 'x'"):
        project.problem(data={"datasets": [{"result": "fit.h5"}]})


@pytest.mark.parametrize(
    "code",
    [
        "from helper import WEIGHT\ndef chi2(c):\n    return WEIGHT * c['c']\n",
        "def chi2(c):\n    import helper\n    return helper.WEIGHT * c['c']\n",
        "import parts.inner\ndef chi2(c):\n    return parts.inner.WEIGHT * c['c']\n",
    ],
)
def test_each_term_has_its_own_helpers_and_its_fingerprint_follows_them(project, tmp_path, code):
    def problem(folder, weight):
        (tmp_path / folder / "parts").mkdir(parents=True, exist_ok=True)
        (tmp_path / folder / "term.py").write_text(code)
        for name in ("helper.py", "parts/inner.py"):
            (tmp_path / folder / name).write_text(f"WEIGHT = {weight}\n")
        return project.dataset().problem(extra={"x": FUNCTION | {"file": f"{folder}/term.py"}})

    problems = [problem("one", 3), problem("two", 5), problem("one", 7), problem("one", 3)]
    assert [each.chi2([1.0])[0] for each in problems] == [4, 6, 8, 4]
    assert len({each.fingerprint for each in problems}) == 3
    assert not {"helper", "parts", "parts.inner"} & sys.modules.keys()
