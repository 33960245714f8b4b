"""One source counts once, however its name and its two sides are spelled. All tables are synthetic."""

import numpy as np
import pytest

from bayesfit import InputError, Problem
from bayesfit.export import projection
from tests.published import covariance, csv, error_of_c, load, measured
from tests.readers.test_budgets import readings

SPELLINGS = [
    ("JES_up", "JES_down"),
    ("JESUp", "JESDown"),
    ("JESUP", "JESDN"),
    ("JES up", "jes  Down"),
    ("JES (up)", "JES (down)"),
    ("JES__1up", "JES__1down"),
    ("up_JES", "down_JES"),
    ("JES+", "JES-"),
    ("JES +", "JES \N{MINUS SIGN}"),
    ("JES_plus", "JES_minus"),
    ("JES_+1sigma", "JES_-1sigma"),
    ("JES_hi", "JES_lo"),
]
ONE_SOURCE = [[1 + 9, -6], [-6, 1 + 4]]  # of the shifts (3, -2)


def table(**shifts):
    size = len(next(iter(shifts.values())))
    named = {f"syst:{name}": values for name, values in shifts.items()}
    return csv(data=[50] * size, stat=[1] * size, **named, SM=[50] * size, c=[1] * size)


def two_datasets(project, first, second, **keys):
    """Each is a CSV table's text, or the shifts of a SMEFiT file by name."""
    entries = []
    for name, given in (("a", first), ("b", second)):
        if isinstance(given, str):
            (project.folder / f"{name}.csv").write_text(given)
            entries.append({"name": name, "measurement": f"{name}.csv"} | keys)
        else:
            rows = {"num_sys": len(given), "systematics": list(given.values()), "sys_names": list(given)}
            project.dataset(name, measurement=rows | {"sys_type": ["ADD"] * len(given)})
            entries.append({"name": name} | keys)
    return project.problem(data={"datasets": entries})


@pytest.mark.parametrize(("up", "down"), SPELLINGS)
def test_two_sides_are_one_source(project, up, down):
    shifts = {down: [-3, 2], up: [3, -2]}
    assert covariance(project, table(**shifts)).tolist() == ONE_SOURCE
    content = measured({"stat": [1, 1]} | shifts)
    assert covariance(project, content).tolist() == [[10, 0], [0, 5]]
    for correlated in (["JES"], [up, down]):
        assert covariance(project, content, correlated=correlated).tolist() == ONE_SOURCE


def test_a_pair_is_one_nuisance_parameter_of_counts(project):
    problem = load(project, table(pileupUp=[6], pileupDown=[-4]), likelihood="poisson")
    assert problem.free == ["c", "nuisance:pileup"]
    assert problem.predict([[0, 1]])[0] == pytest.approx([55])


@pytest.mark.parametrize(
    "content",
    [
        table(scale_up_2016=[2], scale_down_2016=[-7]),
        table(scale_up=[2], scale_down=[7]),  # sizes, with no sign
        table(scale_up=[-7], scale_down=[2]),
        measured({"stat": 1, "scale up": (2, 0), "scale down": ("", -7)}),
    ],
)
def test_the_sides_keep_their_sizes(project, content):
    assert load(project, content).chi2([[5**0.5], [-(50**0.5)]]) == pytest.approx(1)


def test_columns_that_the_config_names_are_paired_too(project):
    text = csv(data=[0, 0], stat=[1, 1], JES_up=[3, -2], JES_dn=[-3, 2], SM=[0, 0], c=[1, 1])
    with pytest.raises(InputError, match="Such columns") as refusal:
        load(project, text)
    independent, together, _ = (covariance(project, text, **keys).tolist() for keys in readings(refusal))
    assert (independent, together) == ([[10, 0], [0, 5]], ONE_SOURCE)


def test_errors_may_choose_a_source_or_one_side(project):
    content = measured({"JES_up": 3, "JES_down": -5, "other": 9})
    assert covariance(project, content, errors=["JES"]) == 16
    assert covariance(project, content, errors=["JES_down"]) == 25


def test_a_pair_is_shared_under_its_sources_name(project):
    problem = two_datasets(project, table(JESUp=[3], JESDown=[-3]), {"JES": [-2]})
    assert problem.data.covariance.toarray().tolist() == ONE_SOURCE


def test_sides_that_go_the_same_way_stay_correlated_between_datasets(project):
    problem = two_datasets(project, table(JER_up=[-3], JER_down=[-3]), table(JER_up=[-2], JER_down=[-2]))
    assert problem.data.covariance.toarray().tolist() == [[10, 6], [6, 5]]
    assert error_of_c(problem.only("a")) == pytest.approx(10**0.5)


@pytest.mark.parametrize(
    "errors",
    [
        {"eff W+": [3, 1], "eff W-": [-2, -1]},
        {"jes_high_pt": [3, 1], "jes_low_pt": [-2, -1]},
        {"eff_high": [3, 0], "eff_low": [0, 2]},
        {"pileup": [3, 1], "JES_down": [-2, -1]},
        {"pdf up": [(2, -4), (1, -1)], "pdf down": [(1, -3), (1, -1)]},
    ],
)
def test_what_only_looks_like_a_pair_stays_two_sources(project, errors):
    [dataset] = load(project, measured({"stat": [9, 7]} | errors)).datasets
    assert [part.name for part in dataset.uncertainties] == ["stat", *errors]


def test_a_doubtful_pair_is_refused_with_both_readings(project):
    text = table(eff_high=[3], eff_low=[3])
    with pytest.raises(InputError, match="may be the two sides") as refusal:
        load(project, text)
    assert [covariance(project, text, **keys).item() for keys in readings(refusal)] == [10, 19]
    with pytest.raises(InputError, match="both 'syst:JES' and its two sides"):
        load(project, table(JES=[3], JES_up=[3], JES_down=[-3]))


def test_a_smefit_file_must_say_what_its_pair_is(project):
    shifts = {"JES_UP": [3], "JES_DOWN": [-3]}, {"JES_UP": [-2], "JES_DOWN": [2]}
    with pytest.raises(InputError, match="may be the two sides") as refusal:
        two_datasets(project, *shifts)
    for keys, expected in zip(readings(refusal), (ONE_SOURCE, [[19, -12], [-12, 9]]), strict=True):
        assert two_datasets(project, *shifts, **keys).data.covariance.toarray().tolist() == expected
        projection.project(project.folder / "fit.toml", project.folder / "p", overwrite=True)
        projected = Problem.from_config(project.folder / "p/projection.toml")
        assert projected.data.covariance.toarray() == pytest.approx(np.array(expected))


@pytest.mark.parametrize("other", [table(JES_down=[-2]), table(JES_up=[2], JES_down=[-2]), {"JES": [2]}])
def test_a_side_that_is_alone_is_not_taken_for_another_source(project, other):
    with pytest.raises(InputError, match="one side of the same source"):
        two_datasets(project, table(JES_up=[3]), other)
    assert two_datasets(project, table(JES_up=[3]), table(JES_up=[-2])).data.covariance[0, 1] == -6


@pytest.mark.parametrize("name", ["beam energy", "BEAM_ENERGY", "BeamEnergy", "Beam-energy", "Beam\u00a0energy"])
def test_a_name_in_two_spellings_is_refused(project, name):
    for second in (table(**{name: [2]}), {name: [2]}):
        with pytest.raises(InputError, match=r"'Beam energy' of dataset 'a' and .* differ only in case or spacing"):
            two_datasets(project, table(**{"Beam energy": [3]}), second)


def test_numbers_keep_names_apart(project):
    assert two_datasets(project, table(eta_1_2=[3]), table(eta_12=[2])).data.covariance[0, 1] == 0


def test_smefits_own_names_in_another_spelling(project):
    assert two_datasets(project, table(TheoryCorr=[3]), table(TheoryCorr=[2])).data.covariance[0, 1] == 0
    with pytest.raises(InputError, match="Write THEORYUNCORR"):
        two_datasets(project, {"THEORY_UNCORR": [3]}, {"other": [2]})
