import csv
import json
import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest

import bayesfit
from bayesfit.config.methods import METHODS
from bayesfit.inference.nested.plan import Plan
from bayesfit.plots.fits import gathered
from bayesfit.report import sections, write_report, write_study_report
from bayesfit.result.verdict import Check
from tests.conftest import command, toy

ODD = ["=a_1", "<b>50%", "</script><c>"]
FIT = "<i>mine</i>"
TABLE = "#table-summary"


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
def chromium():
    webdriver = pytest.importorskip("selenium.webdriver")
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("chromium and chromedriver are not installed")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for argument in ("--headless", "--no-sandbox", "--disable-dev-shm-usage", "--disable-background-networking"):
        options.add_argument(argument)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


@pytest.fixture(scope="module")
def comparison(tmp_path_factory):
    """A fit of every method. OtG has two solutions, and the linear fit, which failed, hardly bounds it."""
    datasets = {"OtG": [1e-4, 0], "OtG*OtG": [1.0, 0], "OtW": [0, 1.0]}
    limits = {"OtG": (-3, 3), "OtW": (29, 31.5)}
    problem = toy(datasets, limits, data=[1.0, 30.28], errors=[0.1, 1.0])
    linear = toy({"OtG": [1e-4, 0], "OtW": [0, 1.0]}, limits, data=[1.0, 30.28], errors=[0.1, 1.0])
    options = {"seed": 1, "jobs": 1, "samples": 4000, "replicas": 100}
    wide = bayesfit.run(linear, method="linear", ignore_limits=True, **options)
    fits = {r"$\Lambda^{-2}$": replace(wide, verdict=wide.verdict.with_checks(Check("mixing", False, "")))}
    fits |= {method: bayesfit.run(problem, method=method, **options) for method in METHODS if method != "linear"}
    return write_report(fits, tmp_path_factory.mktemp("comparison"))


def opened(driver, page, width=1280, media="screen"):
    size = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
    driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": media})
    driver.get("about:blank")
    driver.get(page.as_uri())
    return driver


@pytest.fixture
def browser(chromium, index):
    return opened(chromium, index)


def measured(browser, selector, expression):
    """The value of some JavaScript for each element `e` that matches, whose rectangle is `box`."""
    each = f"(e) => {{ const box = e.getBoundingClientRect(); return {expression}; }}"
    return browser.execute_script(f"return [...document.querySelectorAll(arguments[0])].map({each})", selector)


def ticks(browser):
    """Those of the picker's x axis."""
    return [float(text.text) for text in select(browser, "#plane > text[text-anchor=middle]")]


def select(browser, selector):
    return browser.find_elements("css selector", selector)


def first_column(browser):
    return [cell.text for cell in select(browser, f"{TABLE} td:first-child") if cell.is_displayed()]


def test_the_page_links_every_file_and_no_other(index):
    linked = set(re.findall(r'(?:href|src)="(?!#|data:)([^"]+)"', index.read_text()))
    assert linked == {path.relative_to(index.parent).as_posix() for path in index.parent.glob("*/*")}
    assert {"figures/corner.pdf", "figures/spider.svg", "tables/bounds-2-alone.tex"} <= linked


def test_it_opens_with_the_verdict_and_the_bounds_and_says_what_is_left_out(index):
    page = index.read_text()
    assert page.index("This fit can be trusted") < page.index('id="table-bounds') < page.index("<img")
    assert re.search(r"Correlations: alone</h3><p[^>]*>Left out: alone: individual fits vary one", page)


def test_the_report_is_the_same_on_two_cores(index, fits, tmp_path):
    write_report(fits, tmp_path, jobs=2)
    ours, theirs = ({p.relative_to(f): p.read_bytes() for p in f.rglob("*.*")} for f in (index.parent, tmp_path))
    assert ours.keys() == theirs.keys() and [path for path in ours if ours[path] != theirs[path]] == []


def test_large_tables_are_profiled_only_on_request(fits, monkeypatch):
    monkeypatch.setattr(sections, "_PROFILED_TERMS", 2)
    joint = gathered(fits[FIT])
    with pytest.raises(bayesfit.InputError, match="-c"):
        sections.sections(joint, None)["Checks"][0].make(joint)
    assert len(sections.sections(joint, ODD[:1])["Checks"][0].make(joint).axes) == 1


def test_the_csv_has_the_bounds_in_full_and_no_formula(index, fits):
    with (index.parent / "tables/bounds-2-alone.csv").open() as file:
        first = next(csv.DictReader(file))
    assert first["coefficient"] == "'=a_1"
    assert (float(first["95% low"]), float(first["95% high"])) == fits["alone"].bounds()["=a_1"]


def test_the_latex_tables_fit_an_article(index, comparison, tmp_path):
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    tables = [path.read_text() for page in (index, comparison) for path in page.parent.glob("tables/*.tex")]
    preamble = r"\documentclass{article}\usepackage{amsmath,amssymb,booktabs,longtable}\begin{document}"
    (tmp_path / "all.tex").write_text("\n".join([preamble, *tables, r"\end{document}"]))
    finished = subprocess.run(["pdflatex", "-interaction=nonstopmode", "all.tex"], cwd=tmp_path, capture_output=True)
    assert len(tables) > 50
    assert finished.returncode == 0 and b"Overfull" not in finished.stdout, finished.stdout.decode()


def test_names_stay_text_in_the_browser(browser):
    assert select(browser, "h1")[0].text == f"{FIT}, alone"
    assert first_column(browser) == ODD
    assert [option.text for option in select(browser, "#choose-x option")] == ODD


def test_tables_sort_by_number_and_filter(browser):
    width = select(browser, f"{TABLE} th")[1]  # 4.4, 2 and 39
    width.click()
    assert first_column(browser) == [ODD[1], ODD[0], ODD[2]]
    width.click()
    assert first_column(browser) == [ODD[2], ODD[0], ODD[1]]
    [box] = select(browser, f"{TABLE} input")
    box.send_keys("<B")
    assert first_column(browser) == ["<b>50%"]
    box.send_keys("x")
    assert select(browser, f"{TABLE} [role=status]")[0].text == 'No row has "<bx".'
    box.send_keys("\b\b\b")
    assert len(first_column(browser)) == 3 and not select(browser, f"{TABLE} [role=status]")[0].text


def test_the_total_stays_last_when_sorting(browser):
    for _ in range(2):
        select(browser, "#table-chi2-compared thead tr:last-child th")[0].click()
        assert [cell.text for cell in select(browser, "#table-chi2-compared td:first-child")] == ["data", "total"]


def test_any_pair_shows_the_contours_of_the_analysis(browser, fits):
    select(browser, "#choose-x option")[2].click()
    select(browser, "#choose-y option")[0].click()
    assert len(select(browser, "#plane .region")) == 2
    assert [text.text for text in select(browser, "#plane .title")] == [ODD[2], ODD[0]]
    assert "alone has no contours" in select(browser, "#key")[0].text
    shown = browser.execute_script("return regions(stored.fits[0], 2, 0)")
    for [path], [expected] in zip(shown, fits[FIT].contours(ODD[2], ODD[0]).values(), strict=True):
        assert np.array(path[::-1]) == pytest.approx(expected, abs=1e-3)


def test_after_going_back_the_picture_and_the_rows_agree_with_the_controls(browser):
    select(browser, "#choose-x option")[2].click()
    select(browser, f"{TABLE} input")[0].send_keys("<b")
    select(browser, "#figure-bounds a")[1].click()
    assert browser.current_url.endswith("bounds.svg")
    browser.back()
    browser.execute_async_script("setTimeout(arguments[0], 50)")
    assert [text.text for text in select(browser, "#plane .title")] == measured(browser, "select", "e.value")
    assert measured(browser, "select", "e.value")[0] == ODD[2] and first_column(browser) == ["<b>50%"]


def test_bounds_marks_and_solutions_of_every_method_show_side_by_side_without_scrolling(chromium, comparison):
    browser = opened(chromium, comparison)
    assert measured(browser, f"{TABLE} .scroll", "e.scrollWidth <= e.clientWidth") == [True]
    name, _, nested, *others = select(browser, f"{TABLE} tbody tr:first-child td")
    assert len(others) == len(METHODS) - 2
    assert re.fullmatch(r"\[-1\S+ -0\S+\]\s.\s\[0\S+ 1\S+\]\nseveral solutions", nested.text)
    assert name.text == "OtG" and measured(browser, f"{TABLE} td use", "box.width")[0] > 10  # its symbol
    assert not browser.get_log("browser")


def test_every_part_about_a_failed_fit_says_so(comparison):
    articles = re.findall(r'<article id="([^"]+)">(.*?)</article>', comparison.read_text(), re.DOTALL)
    about_it = [(key, text) for key, text in articles if not re.search(r"-[2-6]-|ranking", key)]
    assert len(about_it) > 25 and "pairs" in dict(about_it)
    for key, text in about_it:
        if key.startswith("figure-"):
            text = (comparison.parent / f"figures/{key.removeprefix('figure-')}.svg").read_text()
        assert "Do not trust" in text and "ignores the" in text, key


def test_the_picker_hides_fits_zooms_and_shows_marks_and_shades(chromium, comparison):
    browser = opened(chromium, comparison)
    assert "OtG: several solutions" in select(browser, "#key li")[1].text
    assert select(browser, "#shades")[0].text.split() == ["68%", "95%", "+", "SM"]
    assert max(ticks(browser)) < 3  # the linear fit runs off the axis
    for box in select(browser, "#key input")[1:]:
        box.click()
    assert len(select(browser, "#plane .region")) == 2 and max(ticks(browser)) > 1000
    before = np.ptp(ticks(browser))
    for _ in range(3):
        select(browser, "#zoom-in")[0].click()
    assert np.ptp(ticks(browser)) < before / 3
    select(browser, "#zoom-reset")[0].click()
    assert np.ptp(ticks(browser)) == before


@pytest.mark.parametrize("width", [320, 390])
def test_on_a_phone_nothing_covers_a_digit_and_figures_stay_readable(chromium, comparison, width):
    browser = opened(chromium, comparison, width)
    assert measured(browser, "html", "e.scrollWidth <= e.clientWidth") == [True]
    assert set(measured(browser, "td", "getComputedStyle(e).position")) == {"static"}
    points = measured(browser, "img", "9 * 135 / 72 * box.width / e.getAttribute('width')")  # of 9 pt text, in pixels
    assert min(points) > 11


def test_the_pinned_column_has_a_pinned_heading_and_focus_never_hides_under_the_bar(chromium, comparison):
    browser = opened(chromium, comparison, 820)
    before = measured(browser, f"{TABLE} tr > :first-child", "box.left")
    assert measured(browser, f"{TABLE} .scroll", "(e.scrollLeft = 80, e.scrollLeft)")[0] > 0
    assert measured(browser, f"{TABLE} tr > :first-child", "box.left") == pytest.approx(before, abs=1)
    hidden = "(scrollBy(0, box.top - 5), e.focus(), e.getBoundingClientRect().top)"
    assert measured(browser, f"{TABLE} input", hidden)[0] >= measured(browser, "nav", "box.bottom")[0]


def test_in_print_no_table_or_figure_is_cut_off(chromium, comparison):
    browser = opened(chromium, comparison, 720, media="print")
    assert max(measured(browser, "article > .scroll table, img", "box.right")) <= 720
    assert set(measured(browser, "nav", "box.height")) == {0}


def test_the_record_has_the_settings_that_defaults_chose(index, fits):
    plan = Plan.of(fits[FIT].problem)
    assert f"live_points = {plan.total}\n" in index.read_text() and f"runs = {plan.runs}\n" in index.read_text()


def test_the_page_loads_with_no_error_and_no_network(browser, index):
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    requests = [event["params"] for event in events if event["method"] == "Network.requestWillBeSent"]
    asked = [request["request"]["url"] for request in requests if request["documentURL"] == index.as_uri()]
    assert len(asked) > 10 and all(url.startswith((index.parent.as_uri(), "data:")) for url in asked)
    assert browser.execute_script("return [...document.images].every((image) => image.naturalWidth > 0)")
    assert browser.get_log("browser") == []


def test_a_studys_overview_shows_limits_and_unions_and_sorts_them(chromium, project):
    project.dataset(data=[4.0, 0.0], table={"a*a": [1.0, 0.0], "<b>": [0.0, 1.0]})
    coefficients = {"a": {"min": -9.0, "max": 9.0}, "<b>": {"min": 0.0, "max": 9.0}}
    vary = {"sign": {"positive": {"coefficients": {"a": {"min": 0.0}}}, "either": {}}}
    config = project.config(coefficients=coefficients, fit={"method": "individual"}, vary=vary)
    study = bayesfit.study(config, project.folder / "study", jobs=1)
    browser = opened(chromium, write_study_report(study, project.folder / "overview"))
    select(browser, "#fits th")[1].click()
    both, one = (cell.text for cell in select(browser, "td.bound"))
    assert re.fullmatch(r"\[-2\S+ -1\S+\] \u222a \[1\S+ 2\S+\]", both) and re.fullmatch(r"\[1\S+ 2\S+\]", one)
    select(browser, "#coefficient option")[1].click()
    assert [cell.text for cell in select(browser, "td.bound")] == ["< 1.96"] * 2
    assert not browser.get_log("browser")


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
