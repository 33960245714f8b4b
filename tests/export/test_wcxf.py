"""What a WCxf point holds: its scale, its units, and every coefficient. All tables are synthetic."""

import json

import pytest

from bayesfit import InputError
from bayesfit.export.wcxf import wcxf_point
from tests.basis.test_running import FIXED, RANGE, wilson  # noqa: F401
from tests.basis.test_scales import WARSAW, build, fitted, popxf


def test_the_point_is_at_the_files_scale(project):
    fit = fitted(build(project, [popxf(project, "a", {"eW_22": 1e6}, 125.1)], {"eW_22": RANGE}))
    assert wcxf_point(fit)["scale"] == wcxf_point(fit, scale=125.0)["scale"] == 125.1
    with pytest.raises(InputError, match=r"defined at 125\.1 GeV"):
        wcxf_point(fit, scale=1000.0)


def test_a_point_has_one_scale(project):
    entries = [popxf(project, "a", {"W": 1e6}, 80.0), popxf(project, "b", {"G": 1e6}, 900.0)]
    with pytest.raises(InputError, match="at 80 GeV and at 900 GeV"):
        wcxf_point(fitted(build(project, entries, {"W": RANGE, "G": RANGE})), scale=80.0)
    run = fitted(build(project, entries, {"W": RANGE, "G": RANGE}, running=WARSAW))
    assert wcxf_point(run)["scale"] == 5000


@pytest.mark.parametrize("helper", [False, True])
@pytest.mark.parametrize("terms", [{"C9_bsee": 3.0, "C10_bsee": -1.0}, {"C10_bsee": -4.0}])
def test_tied_coefficients_are_both_exported(project, wilson, terms, helper):  # noqa: F811
    coefficients = {
        "C9_bsee": RANGE,
        "k": {"value": -1.0},
        "C10_bsee": {"expression": "k * C9_bsee", "helper": helper},
        "spare": {"expression": "2 * C9_bsee", "helper": True},
    }
    point = wcxf_point(fitted(build(project, [popxf(project, "a", terms, 4.2, "WET flavio")], coefficients)))
    assert point["values"] == pytest.approx({"C9_bsee": 0.5, "C10_bsee": -0.5})
    wilson.wcxf.WC(**point).validate()


def test_a_helper_of_the_smeft_is_exported(project):
    project.dataset(data=[3.0], table={"OpD": [1.0], "OpBox": [1.0]})
    coefficients = {
        "OpD": RANGE,
        "twice": {"expression": "2 * OpD", "helper": True},
        "OpBox": {"expression": "twice", "helper": True},
    }
    point = wcxf_point(fitted(build(project, ["toy"], coefficients)), scale=500.0)
    assert point["values"] == pytest.approx({"phiD": 1e-6, "phiBox": 2e-6})


@pytest.mark.parametrize(
    "coefficients",
    [{"OQb1": RANGE, "OpD": {"expression": "OQb1"}}, {"OpD": RANGE, "OQb1": {"expression": "OpD", "helper": True}}],
)
def test_a_tables_operator_is_never_left_out(project, coefficients):
    project.dataset(data=[3.0], table={"OpD": [1.0], "OQb1": [1.0]})
    with pytest.raises(InputError, match="does not define 'OQb1'"):
        wcxf_point(fitted(build(project, ["toy"], coefficients)), scale=500.0)


def test_weinbergs_operator_comes_back_in_its_files_units(project, wilson):  # noqa: F811
    entry = popxf(project, "a", {"llphiphi_23": 1e3, "phiD": 1e6}, 200.0)
    coefficients = {"llphiphi_23": RANGE, "Im_llphiphi_23": {"value": 4.0}, "phiD": {"value": 0.5}}
    point = wilson.wcxf.WC(**wcxf_point(fitted(build(project, [entry], coefficients))))
    point.validate()
    assert point.dict == pytest.approx({"llphiphi_23": 1.5e-3 + 4e-3j, "phiD": 0.5e-6})


def test_a_file_of_definitions_can_give_an_imaginary_part(project):
    definitions = {"cI": {"Im_uW_33": 1}}
    (project.folder / "basis.json").write_text(json.dumps({"to_warsaw": definitions, "from_warsaw": definitions}))
    fit = fitted(build(project.dataset(data=[2.0], table={"cI": [1.0]}), ["toy"], {"cI": RANGE}))
    point = wcxf_point(fit, 500.0, str(project.folder / "basis.json"))
    assert point["values"] == {"uW_33": {"Re": 0, "Im": pytest.approx(2e-6)}}


def test_a_point_is_not_given_a_basis_or_units_that_it_lacks(project):
    project.dataset(data=[2.0], table={"W": [1.0]})
    run = fitted(build(project, ["toy"], {"W": RANGE}, running=FIXED | {"basis": "Warsaw"}))
    with pytest.raises(InputError, match="in the basis Warsaw"):
        wcxf_point(run, basis="Warsaw up")
    entry = popxf(project, "a", {"egamma_22": 1e3}, 2.0, "WET-3 JMS", units="GeV^-2")
    fitted(build(project, [entry], {"egamma_22": RANGE}), project.folder / "earlier.h5")
    with pytest.raises(InputError, match="only as its tables have it"):
        wcxf_point(fitted(build(project, [{"result": "earlier.h5"}], {"egamma_22": RANGE})))
