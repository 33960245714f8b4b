import json
import re
from dataclasses import replace
from itertools import combinations

import matplotlib
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.mathtext import MathTextParser
from matplotlib.patches import PathPatch
from matplotlib.text import Text

import bayesfit
from bayesfit import plots
from bayesfit.analysis.highlights import main_shares
from bayesfit.cli.figures import Kind
from bayesfit.plots.lettering import label
from bayesfit.plots.ranges import few_ticks
from bayesfit.plots.saving import save
from bayesfit.readers.smefit_results import read_smefit_results
from bayesfit.result.verdict import Check, Verdict
from bayesfit.tables.cells import Name
from bayesfit.tables.symbols import check_labels, usual_symbol
from tests.conftest import ROOT, command, toy


def fitted(*problem, method="nested", **options):
    return bayesfit.run(toy(*problem, **options), method=method, seed=1, jobs=1)


@pytest.fixture(scope="module")
def single():
    return fitted()


@pytest.fixture(scope="module")
def marked():
    """A has two solutions, the prior cuts B, and nothing constrains C."""
    terms = {"A*A": [1.0, 0.0], "B": [0.0, 1.0], "C": [0.0, 0.0]}
    return fitted(terms, {"A": (-2, 2), "B": (-1, 1), "C": (-10, 10)}, data=[1.0, 0.0], errors=[0.05, 1.0])


@pytest.fixture(scope="module")
def linear():
    problem = bayesfit.Problem.from_config(ROOT / "configs/synthetic_global.toml", ["model.quadratic=false"])
    return bayesfit.run(problem, method="linear", seed=1)


@pytest.fixture
def smefit(tmp_path, synthetic):
    path = tmp_path / "theirs" / "fit_results.json"
    path.parent.mkdir()
    path.write_text(json.dumps({"samples": {name: synthetic[name][:2000].tolist() for name in ("OtG", "OtW")}}))
    return path


def drawn_texts(figure, monkeypatch):
    """The texts that drawing the figure really draws."""
    texts, draw = [], Text.draw
    canvas = FigureCanvasAgg(figure)
    canvas.draw()  # which settles the layout
    figure.set_layout_engine(None)
    with monkeypatch.context() as patch:
        patch.setattr(Text, "draw", lambda text, renderer: (texts.append(text), draw(text, renderer)))
        canvas.draw()
    return [text for text in texts if text.get_visible() and text.get_text()]


def words(figure):
    return [text.get_text() for text in figure.findobj(Text)]


@pytest.mark.parametrize(
    "kind", sorted(set(plots.__all__) - {"impact", "masses", "trend"})
)  # which take no fits to overlay
def test_no_text_is_clipped_too_small_or_on_top_of_another(kind, linear, synthetic, single, monkeypatch):
    for fits in [[linear, synthetic]] + [single] * (kind not in ("spider", "contours")):
        texts = drawn_texts(figure := getattr(plots, kind)(fits), monkeypatch)
        boxes = {text: text.get_window_extent().padded(-1) for text in texts}
        assert min(text.get_fontsize() for text in texts) > 6
        for text, box in boxes.items():
            assert figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max), text
        upright = [text for text in texts if text.get_rotation() % 90 == 0]  # a slanted text does not fill its box
        assert not [pair for pair in combinations(upright, 2) if boxes[pair[0]].overlaps(boxes[pair[1]])]


def test_contours_of_two_toys_have_their_radii_whatever_the_limits_and_the_legend_states_the_levels():
    result = fitted({"a": [1.0, 0.0], "b": [0.0, 1.0]}, {"a": (-10, 10), "b": (-10, 10)}, data=[0, 0], errors=[1, 1])
    ax = Figure().add_subplot(xlim=(-0.1, 500), ylim=(1, 2))
    assert plots.contours(result, ax=ax) is ax.figure
    for patch, radius in zip(ax.findobj(PathPatch), (1.51, 2.45), strict=True):
        assert np.hypot(*patch.get_path().vertices.T) == pytest.approx(radius, rel=0.06)
    assert {"68%", "95%"} <= set(words(ax.get_legend()))
    assert ax.get_legend().texts[0].get_fontfamily() == ax.xaxis.label.get_fontfamily()


def test_title_lines_and_table_agree(single):
    low, high = single.bounds(0.95)["c"]
    [ax] = plots.corner(single).axes
    assert [text.get_text() for text in ax.texts] == [f"[{low:.2f}, {high:.2f}]".replace("-", "\N{MINUS SIGN}")]
    assert [segment[0, 0] for segment in ax.collections[-1].get_segments()] == [low, high]
    assert (low, high) == pytest.approx((-1.96, 1.96), abs=0.08)


def test_dependent_and_fixed_coefficients_make_a_corner_plot(tmp_path):
    result = fitted({"a": 1.0, "b": 1.0}, {"a": (-9, 9), "b": {"expression": "2 * a"}, "d": {"value": 0.5}})
    save(figure := plots.corner(result, ["a", "b", "d"]), tmp_path / "corner.png")
    x, y = figure.axes[1].findobj(PathPatch)[0].get_path().vertices.T
    assert y == pytest.approx(2 * x)
    assert "fixed at 0.5" in words(figure)


def test_solutions_are_drawn_apart_and_an_unconstrained_coefficient_has_no_bar(marked):
    [ax] = (figure := plots.bounds(marked)).axes
    drawn = np.array(ax.collections[-1].get_segments())
    assert drawn[:, 0, 1].tolist() == [0, 0, 1]
    assert drawn[:2, :, 0].tolist() == [[low, high] for low, high, _ in marked.intervals()["A"]]
    assert {"unconstrained", "cut by prior"} <= set(words(figure))


@pytest.mark.parametrize("kind", ["widths", "reach", "pulls", "posteriors", "corner"])
def test_every_figure_of_bounds_shows_the_marks(kind, marked):
    assert {"unconstrained", "cut by prior"} <= set(words(getattr(plots, kind)(marked)))


def test_bars_end_at_the_closed_form():
    result = fitted(data=1.0, errors=0.25, method="linear")
    for draw, expected in ((plots.widths, 0.98), (plots.reach, 0.49**-0.5), (plots.pulls, 4)):
        [bar] = draw(result).axes[0].collections[-1].get_paths()
        assert bar.vertices[:, 0].max() == pytest.approx(expected, rel=1e-4)


def test_the_spider_puts_a_bound_of_half_the_width_on_the_ring_of_a_half():
    [ax] = plots.spider([fitted(errors=error, method="linear") for error in (1.0, 0.5)]).axes
    [ring] = [text for text in ax.texts if text.get_text() == "0.5"]
    [point] = [line for line in ax.lines if line.get_marker() == "o"]
    assert np.hypot(*point.get_xydata()[0]) == pytest.approx(ring.get_position()[1])


def test_heat_maps_put_each_number_in_its_cell():
    result = fitted({"a": [1.0, 0], "b": [1.0, 1]}, {"a": (-9, 9), "b": (-9, 9)}, [0, 0], [1, 1], method="linear")
    cells = {text.get_position(): text.get_text() for text in plots.correlations(result).axes[0].texts}
    assert cells == {(0, 0): "1.00", (1, 1): "1.00"} | dict.fromkeys([(0, 1), (1, 0)], "\N{MINUS SIGN}0.71")


def test_minor_shares_are_added_up():
    labels, shares = main_shares(["a", "b", "c"], np.array([[3.0, 93.0, 4.0], [1.0, 97.0, 2.0]]), least=5)
    assert (labels, shares.tolist()) == (["b", "the other 2 together"], [[93, 7], [97, 3]])


def test_the_ratio_panel_divides_by_the_sm():
    result = fitted({"SM": [2.0, 4.0], "c": [1.0, 1.0]}, data=[3.0, 5.0], errors=[1.0, 1.0], method="linear")
    below = plots.data(result).axes[1]
    assert below.containers[0].lines[0].get_ydata().tolist() == [1.5, 1.25]
    assert [segment[0, 1] for segment in below.collections[2].get_segments()] == pytest.approx([1.5, 1.25])


def independent(errors, sm=0.0, **definition):
    """A coefficient for each error, measured at its SM value."""
    names, unit = [f"x{n}" for n in range(len(errors))], np.eye(len(errors))
    coefficients = dict.fromkeys(names, {"min": -1e9, "max": 1e9} | ({"sm": sm} if sm else {}) | definition)
    problem = toy(dict(zip(names, unit, strict=True)), coefficients, np.full(len(errors), sm), errors)
    return bayesfit.run(problem, method="linear", seed=1, samples=1000)


def arrows(figure):
    return sum(len(line.get_xdata()) for ax in figure.axes for line in ax.lines if line.get_marker() in (8, 9))


def test_a_few_nearly_flat_directions_run_off_the_axis_and_set_no_scale():
    errors = [0.01, 0.1, 0.3, 1.0, 3.0, 10.0]
    usual, flat = independent(errors), independent([*errors, 1e5, 1e6])
    for draw, ends in ((plots.bounds, 4), (plots.widths, 2), (plots.reach, 2)):
        assert draw(flat).axes[0].get_xlim() == pytest.approx(draw(usual).axes[0].get_xlim())
        assert arrows(draw(flat)) == ends and arrows(draw(usual)) == 0
    [ax] = plots.bounds(flat).axes
    narrowest = np.ptp(ax.transData.transform(ax.collections[-1].get_segments()[0])[:, 0])
    assert narrowest > 0.02 * ax.bbox.width


@pytest.mark.parametrize("kind", ["posteriors", "contours", "corner", "spider"])
def test_a_nearly_flat_fit_leaves_the_scale_to_the_other(kind):
    narrow, flat = independent([1.0, 1.0, 1.0]), independent([1e5, 2.0, 1.5])
    figure = getattr(plots, kind)([flat, narrow], ["x0", "x1"] if kind == "contours" else None)
    assert "off the axis" in " ".join(words(figure))
    assert all(abs(end) < 10 for ax in figure.axes for end in ax.get_xlim())
    assert kind != "spider" or "0.5" in words(figure)


def test_six_fits_of_61_coefficients_fit_a_page_in_panels_with_one_scale():
    errors = np.geomspace(0.01, 10, 61)
    fits = [independent(errors / gain) for gain in range(1, 7)]
    for draw in (plots.bounds, plots.reach):
        width, height = (figure := draw(fits)).get_size_inches()
        assert width <= 7 and height <= 9
        assert [len(ax.get_yticks()) for ax in figure.axes] == [31, 30]
        assert figure.axes[0].get_xlim() == figure.axes[1].get_xlim()


def test_a_long_list_loses_its_copies_unless_they_are_named():
    copies = {f"copy{n}": {"expression": "2 * c"} for n in range(64)}
    result = fitted(None, {"c": (-9, 9), "square": {"expression": "c**2"}} | copies, method="individual")
    for names, shown in ((None, ["c", "square"]), (["copy3"], ["copy3"])):
        assert [text.get_text() for text in plots.widths(result, names).axes[0].get_yticklabels()] == shown


@given(st.floats(-3, 3), st.floats(1, 10), st.integers(-5, 4))
@example(-0.052, 1.04, -1)
def test_a_small_panel_gets_three_ticks_at_most(low, width, exponent):
    axis = Figure().add_subplot().xaxis
    few_ticks(axis, (low, low + width * 10.0**exponent))
    assert 1 <= len(axis.get_majorticklocs()) <= 3


def test_the_level_is_the_users_and_kappas_come_in_percent_around_their_sm_value():
    kappas = independent([0.02, 0.05], sm=1.0)
    for percent, centre, unit in ((False, 1, 1), (True, 0, 100)):
        [ax] = (figure := plots.bounds(kappas, levels=[0.9], percent=percent)).axes
        ends = np.array(ax.collections[-1].get_segments())[:, :, 0]
        assert ends == pytest.approx(centre + unit * 1.6449 * np.outer([0.02, 0.05], [-1, 1]), rel=1e-4)
        assert ax.lines[0].get_xdata() == [centre, centre] and "90%" in words(figure) and "TeV" not in ax.get_xlabel()
    [bar, _] = plots.widths(kappas, level=0.6827, percent=True).axes[0].collections[-1].get_paths()
    assert bar.vertices[:, 0].max() == pytest.approx(4, rel=1e-3)
    assert plots.contours(kappas).axes[0].lines[0].get_xydata().tolist() == [[1, 1]]
    assert list(plots.posteriors(kappas).axes[0].lines[0].get_xdata()) == [1, 1]


def test_a_precise_measurement_far_from_zero_fills_its_axis():
    low, high = plots.bounds(fitted(None, {"c": (91, 92)}, 91.1876, 0.0021, method="linear")).axes[0].get_xlim()
    assert 91.18 < low < 91.1835 and 91.1917 < high < 91.2


def test_an_upper_limit_is_drawn_from_the_edge():
    figure = plots.bounds(result := fitted(coefficients={"c": (0, 10)}, method="individual"))
    [segment] = figure.axes[0].collections[-1].get_segments()
    assert segment[:, 0] == pytest.approx([0, 1.96], abs=2e-3) and "upper limit" in words(figure)
    assert "< 1.96" in words(plots.corner(result))


def test_fit_labels_are_mathematics_and_indices_stay_stacked_in_a_long_list(single):
    assert r"$\sqrt{s}$ = 240 GeV" in words(plots.bounds({r"$\sqrt{s}$ = 240 GeV": single, "other": single}))
    assert "$c_{Qq}^{1,8}$" in words(plots.bounds(independent(np.ones(40), label="$c_{Qq}^{1,8}$")))


def test_usetex_without_latex_gets_a_message(single, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with matplotlib.rc_context({"text.usetex": True}), pytest.raises(bayesfit.InputError, match="no latex program"):
        plots.bounds(single)


def test_the_default_corner_plot_shows_the_second_solution(synthetic):
    labels = [text for ax in plots.corner(synthetic).axes if (text := ax.get_xlabel())]
    assert len(labels) == 6 and usual_symbol("Otp") in labels


def test_a_fit_that_failed_its_checks_says_so(single):
    failed = replace(single, verdict=Verdict((Check("mixing", False, ""),)))
    assert "mine (failed its checks)" in words(plots.bounds({"mine": failed}))


def test_samples_without_tables_overlay_and_are_left_out_by_name(synthetic, smefit):
    fits = [synthetic, read_smefit_results(smefit)]
    assert len(plots.contours(fits, ["OtG", "OtW"]).findobj(PathPatch)) == 4
    assert "SMEFiT: left out, no tables" in words(plots.chi2(fits))
    with pytest.raises(bayesfit.InputError, match="no data or theory tables"):
        plots.fisher(fits[1])


def test_the_users_style_is_respected_and_never_changed(single):
    with matplotlib.rc_context({"font.size": 14, "font.family": "monospace", "axes.prop_cycle": "cycler(color='r')"}):
        before = dict(dict.items(matplotlib.rcParams))
        [ax] = plots.posteriors(single).axes
        assert dict(dict.items(matplotlib.rcParams)) == before
    assert (ax.texts[0].get_fontsize(), ax.texts[0].get_fontfamily()) == (14, ["monospace"])
    assert ax.lines[-1].get_color() == "#ff0000"


@pytest.mark.parametrize("kind", ["corner", "posteriors", "pca", "convergence"])
def test_several_panels_take_the_place_of_the_given_axes(kind, marked):
    figure = Figure(figsize=(12, 5))
    left, right = figure.subplots(1, 2)
    before = left.get_position().bounds
    assert getattr(plots, kind)(marked, ax=right) is figure
    FigureCanvasAgg(figure).draw()
    assert left.get_position().bounds == before
    assert all(ax.bbox.x0 >= left.bbox.x1 for ax in figure.axes if ax is not left)


def test_labels_come_from_the_config_then_from_the_usual_names(tmp_path):
    labelled = {"OtG": {"min": -9, "max": 9, "label": "$x$"}, **dict.fromkeys(["O81qq", "Oll1221"], (-9, 9))}
    labelled |= {"kZgamma": {"min": -9, "max": 9, "sm": 1.0}, "kt": (-9, 9)}
    figure = plots.bounds(fitted(dict.fromkeys(labelled, 1.0), labelled, method="individual"))
    assert {"$x$", "$c_{Qq}^{1,8}$", "$c_{ll}^{1221}$", r"$\kappa_{Z\gamma}$", "kt"} <= set(words(figure))
    kappas = {"kF": {"min": -9, "max": 9, "sm": 1.0}, "kb": {"expression": "kF"}}
    assert {r"$\kappa_{F}$", r"$\kappa_{b}$"} <= set(words(plots.bounds(fitted({"kb": 1.0}, kappas, method="linear"))))
    name = r"_a$\b$%<"
    save(figure := plots.bounds({name: fitted({name: 1.0}, {name: (-9, 9)}, method="linear")}), tmp_path / "a.svg")
    assert r"_a\$\b\$%<" in words(figure)


def test_every_name_of_smefits_basis_has_a_symbol_of_its_own(shared):
    names = json.loads((shared / "reference/smefit_basis.json").read_text())["to_warsaw"]
    symbols = {label(Name(name, usual_symbol(name))) for name in names}
    assert len(symbols) == len(names)
    for symbol in symbols:
        assert symbol.startswith("$c_") and MathTextParser("path").parse(symbol).width > 0


def test_a_label_that_cannot_be_drawn_is_refused_but_a_stored_one_gives_way_to_the_name(single, tmp_path):
    problem = toy(coefficients={"c": {"min": -10, "max": 10, "label": r"$\nonsense$"}})
    with pytest.raises(bayesfit.InputError, match=r"coefficients\.c\.label .* not valid mathtext"):
        check_labels(problem.parameters.coefficients)
    save(figure := plots.bounds(replace(single, problem=problem)), tmp_path / "a.svg")
    assert "c" in words(figure)


def test_a_pdf_is_vector_with_truetype_fonts_and_the_same_each_time(linear, tmp_path):
    for name in "ab":
        save(plots.correlations(linear), tmp_path / f"{name}.pdf")
    plots.reach(linear).savefig(tmp_path / "own.pdf")
    assert (tmp_path / "a.pdf").read_bytes() == (tmp_path / "b.pdf").read_bytes()
    for name in ("a", "own"):
        content = (tmp_path / f"{name}.pdf").read_bytes()
        assert b"/FontFile2" in content and not re.search(rb"/Subtype /(Type3|Image)", content)


def test_mistakes_get_a_suggestion(synthetic):
    with pytest.raises(bayesfit.InputError, match="Did you mean 'OtG'"):
        plots.corner(synthetic, ["OtW", "Otg"])
    with pytest.raises(bayesfit.InputError, match="Did you mean 'synthetic_ttz'"):
        plots.data(synthetic, "synthetic_ttZ")
    with pytest.raises(bayesfit.InputError, match=r"bayesfit\.load"):
        plots.bounds(["fit.h5"])


def test_the_commands_draw_with_no_display_and_replace_nothing(synthetic, smefit, tmp_path, monkeypatch):
    assert sorted(Kind) == plots.__all__
    monkeypatch.delenv("DISPLAY", raising=False)
    synthetic.save(tmp_path / "ours.h5")
    arguments = ["corner", "ours.h5", smefit, "-c", "OtG,OtW", "-o", "corner.svg"]
    assert command(*arguments, cwd=tmp_path).returncode == 0
    assert "<!-- theirs -->" in (tmp_path / "corner.svg").read_text()
    for refused, message in ((arguments, "--overwrite"), (["plot", "reach", "ours.h5", "--by", "group"], "no --by")):
        finished = command(*refused, cwd=tmp_path)
        assert finished.returncode == 2 and message in finished.stderr
