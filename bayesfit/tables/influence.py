"""Tables of what each part of the data does to a fit: its impact, and its tension with the rest."""

import numpy as np

from bayesfit.errors import InputError, suggest
from bayesfit.model.problem import Problem
from bayesfit.result.result import Result
from bayesfit.studies.chances import MORE_THAN, UNKNOWN, UNTESTED
from bayesfit.studies.impact import Impact
from bayesfit.studies.tension import Tension
from bayesfit.tables.cells import Name, Rounded
from bayesfit.tables.names import Names, chosen
from bayesfit.tables.table import Table

_NOTICEABLE = 0.05  # the least change of a width that people are shown
_SIGNIFICANT = 3.0  # and the least in units of its error
_LEADING = 5  # parts for each coefficient


def impact_names(result: Result, coefficients: Names) -> list[Name]:
    """Those of the coefficients that have bounds."""
    known = result.distribution.names
    names = chosen([result], coefficients)
    unknown = [name.text for name in names if name.text not in known]
    if coefficients and unknown:
        raise InputError(f"{unknown[0]} has no bound in this fit. {suggest(unknown[0], known)}")
    return [name for name in names if name.text in known]


def noticeable(found: Impact) -> np.ndarray:
    """Which ratios are clearly not one: (labels, names)."""
    change = np.abs(found.width_ratio - 1)
    return (change >= _NOTICEABLE) & (change >= _SIGNIFICANT * np.nan_to_num(found.error))


def impact_table(result: Result, found: Impact, coefficients: Names = None) -> Table:
    """A row for each coefficient and part. People read only the changes that matter, largest first."""
    title = f"The width of the central 95% interval without each {found.by}, over that with it"
    columns = ["coefficient", "without", "width ratio", "error", "how", "marks"]
    clear, rows, leading = noticeable(found), [], []
    for name in impact_names(result, coefficients):
        column = found.names.index(name.text)
        own = [_impact_row(found, name, part, column) for part in range(len(found.labels))]
        with np.errstate(divide="ignore"):
            order = np.argsort(-np.abs(np.log(found.width_ratio[:, column])))
        shown = [own[part] for part in order if clear[part, column]]
        rows += own
        leading += (shown if coefficients else shown[:_LEADING]) or [(name, "none matters", None, None, "", "")]
    notes = [f"Do not trust the rows without {label}: {doubt}" for label, doubt in found.doubts.items()]
    selection = f"Only changes of over {_NOTICEABLE:.0%}, and over {_SIGNIFICANT:.0f} errors, are shown"
    if not coefficients:
        selection += f", and at most {_LEADING} for each coefficient"
    reading = Table.of(title, columns, leading, [*notes, f"{selection}."], about=result)
    whole = Table.of(title, columns, rows, notes, about=result)
    return whole.read_as(reading, advice=["CSV and JSON have every row."])


def _impact_row(found: Impact, name: Name, part: int, column: int) -> tuple:
    label, ratio, error = found.labels[part], found.width_ratio[part, column], found.error[part, column]
    marks = []
    if np.isinf(ratio):
        marks.append("no bound is left")
    elif found.prior_bound[part, column]:
        marks.append("depends on a prior")
    marks += filter(None, [found.marks[part, column]])
    if label in found.doubts:
        marks.append("not trusted")
    digits = max(0.1 * ratio, 20 * error)
    return name, label, Rounded(ratio, digits), Rounded(error, digits), found.how[part], "; ".join(marks)


def tension_table(source: Result | Problem, found: Tension) -> Table:
    """The largest tension first."""
    columns = [found.by, "delta chi2", "expected", "p-value", "error", "sigma", "how", "experiments", "marks"]
    rows = []
    for part in np.argsort(found.p_value, kind="stable"):
        chi2 = [Rounded(values[part], 1.0) for values in (found.delta_chi2, found.expected)]
        p_value = found.p_value[part]
        chance = [Rounded(values[part], p_value) for values in (found.p_value, found.error)]
        sigma = Rounded(found.significance[part], 1.0)
        marks = "; ".join(found.verdict.marks.get(found.labels[part], ()))
        rows.append((found.labels[part], *chi2, *chance, sigma, found.how[part], found.experiments[part], marks))
    notes = [
        f"delta chi2 is the rise of the least chi2 when the {found.by} joins the rest, with all coefficients free."
    ]
    tested = found.p_value[np.isfinite(found.p_value)]
    if len(tested) > 1:
        chance_of_any = min(1.0, len(tested) * tested.min())
        notes.append(f"Among {len(tested)} {found.by}s, so low a p-value has a chance of at most {chance_of_any:.2g}.")
    if MORE_THAN in found.how:
        notes.append(f'With "{MORE_THAN}", the pseudo-experiments end short of the data: sigma is a lower limit.')
    if UNKNOWN in found.how:
        notes.append("An unknown tension has a best fit that a table's edge holds back, or that has not converged.")
    if UNTESTED in found.how:
        notes.append(f"An untested {found.by} can be fitted whatever it measures: the rest predicts nothing about it.")
    if not found.verdict.trusted:
        notes += ["Do not trust these tensions.", *found.verdict.doubts]
    return Table.of(f"Tension of each {found.by} with the rest", columns, rows, notes, about=source)
