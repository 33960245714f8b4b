import csv
import json
import re
import shutil
import subprocess

import numpy as np
import pytest
from conftest import command, toy

import bayesfit
from bayesfit.report import write_report

ODD = ["=a_1", "<b>50%", "</script><c>"]
FIT = "<i>mine</i>"


@pytest.fixture(scope="module")
def fits():
    terms = dict(zip(ODD, [[1.0, 0, 0], [1.0, 2, 0], [0, 0, 0.1]], strict=True))
    problem = toy(terms, dict.fromkeys(ODD, (-90, 90)), data=[-3.0, 1.0, 2.0], errors=[1.0] * 3)
    methods = {FIT: "nested", "alone": "individual"}
    return {name: bayesfit.run(problem, method=method, seed=1, jobs=1) for name, method in methods.items()}


@pytest.fixture(scope="module")
def index(fits, tmp_path_factory):
    return write_report(fits, tmp_path_factory.mktemp("report"))


@pytest.fixture(scope="module")
def browser(index):
    webdriver = pytest.importorskip("selenium.webdriver")
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("chromium and chromedriver are not installed")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for argument in ("--headless", "--no-sandbox", "--disable-dev-shm-usage", "--disable-background-networking"):
        options.add_argument(argument)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        driver.get(index.as_uri())
        yield driver


def select(browser, selector):
    return browser.find_elements("css selector", selector)


def first_column(browser):
    return [cell.text for cell in select(browser, "#table-bounds-1--i-mine-i td:first-child") if cell.is_displayed()]


def test_the_page_links_every_file_and_no_other(index):
    linked = set(re.findall(r'(?:href|src)="(?!#|data:)([^"]+)"', index.read_text()))
    assert linked == {path.relative_to(index.parent).as_posix() for path in index.parent.glob("*/*")}
    assert {"figures/corner.pdf", "figures/spider.svg", "tables/bounds-2-alone.tex"} <= linked


def test_it_opens_with_the_verdict_and_the_bounds_and_says_what_is_left_out(index):
    page = index.read_text()
    assert page.index("This fit can be trusted") < page.index('id="table-bounds') < page.index("<img")
    assert re.search(r"Correlations: alone</h3><p[^>]*>Left out: alone: individual fits vary one", page)


def test_the_csv_has_the_bounds_in_full_and_no_formula(index, fits):
    with (index.parent / "tables/bounds-2-alone.csv").open() as file:
        first = next(csv.DictReader(file))
    assert first["coefficient"] == "'=a_1"
    assert (float(first["95% low"]), float(first["95% high"])) == fits["alone"].bounds()["=a_1"]


def test_the_latex_tables_compile(index, tmp_path):
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    tables = "\n\n".join(path.read_text() for path in index.parent.glob("tables/*.tex"))
    (tmp_path / "all.tex").write_text(rf"\documentclass{{article}}\begin{{document}}{chr(10) + tables}\end{{document}}")
    finished = subprocess.run(["pdflatex", "-interaction=nonstopmode", "all.tex"], cwd=tmp_path, capture_output=True)
    assert tables.count(r"\begin{tabular}") > 10
    assert finished.returncode == 0, finished.stdout.decode()


def test_names_stay_text_in_the_browser(browser):
    assert select(browser, "h1")[0].text == f"{FIT}, alone"
    assert first_column(browser) == ODD
    assert [option.text for option in select(browser, "#choose-x option")] == ODD


def test_tables_sort_by_number_and_filter(browser):
    median = select(browser, "#table-bounds-1--i-mine-i th")[2]  # -3.5, 0.5 and 20
    median.click()
    median.click()
    assert first_column(browser) == ODD[::-1]
    median.click()
    assert first_column(browser) == ODD
    [box] = select(browser, "#table-bounds-1--i-mine-i input")
    box.send_keys("<B")
    assert first_column(browser) == ["<b>50%"]
    box.send_keys("\b\b")


def test_any_pair_shows_the_contours_of_the_analysis(browser, fits):
    select(browser, "#choose-x option")[2].click()
    select(browser, "#choose-y option")[0].click()
    assert len(select(browser, "#plane .region")) == 2
    assert [text.text for text in select(browser, "#plane text")[-2:]] == [ODD[2], ODD[0]]
    assert "alone has no contours" in select(browser, "#key")[0].text
    shown = browser.execute_script("return regions(stored[0], 2, 0)")
    for [path], [expected] in zip(shown, fits[FIT].contours(ODD[2], ODD[0]).values(), strict=True):
        assert np.array(path[::-1]) == pytest.approx(expected, abs=1e-3)


def test_the_page_loads_with_no_error_and_no_network(browser, index):
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    requests = [event["params"] for event in events if event["method"] == "Network.requestWillBeSent"]
    asked = [request["request"]["url"] for request in requests if request["documentURL"] == index.as_uri()]
    assert len(asked) > 10 and all(url.startswith((index.parent.as_uri(), "data:")) for url in asked)
    assert browser.execute_script("return [...document.images].every((image) => image.naturalWidth > 0)")
    assert browser.get_log("browser") == []


def test_a_second_report_needs_overwrite_and_replaces_only_the_first(index, project):
    folder = shutil.copytree(index.parent, project.folder / "report")
    (folder / "figures/mine.pdf").write_text("mine")
    result = bayesfit.run(config := project.dataset().config(), project.folder / "fit.h5", method="linear")
    with pytest.raises(bayesfit.InputError, match="--overwrite"):
        write_report(result, folder)
    assert command("report", "fit.h5", "--overwrite", cwd=project.folder).returncode == 0
    assert (folder / "figures/mine.pdf").exists() and not (folder / "figures/spider.pdf").exists()
    page = (folder / "index.html").read_text()
    assert result.problem.source.hashes[str(config)] in page
    assert "[coefficients.c]" in page and f"numpy {np.__version__}" in page
