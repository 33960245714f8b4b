"""Mark the coefficients whose bounds are not plain measurements."""

from collections.abc import Mapping

import numpy as np

from bayesfit.arrays import Array, Arrays
from bayesfit.model.parameters import Parameters
from bayesfit.model.prior import Prior
from bayesfit.result.curves import only_parents, stored_marginals
from bayesfit.result.edges import edge_marks, is_physical
from bayesfit.result.marginal import Marginal, SampleMarginal
from bayesfit.result.verdict import (
    CUT_BY_PRIOR,
    LOWER_LIMIT,
    SET_BY_PRIOR_OF,
    SEVERAL_SOLUTIONS,
    UNCONSTRAINED,
    UPPER_LIMIT,
    rests_on_prior,
)

Marks = dict[str, list[str]]

PRIOR_WIDTH = 0.85  # a posterior this much of a Gaussian prior's width owes its bounds to that prior
LEANING = 0.3  # a bound rests on a prior if it moves by this share of any relative change in that prior's width
_SAME = 0.02  # the largest difference of two CDFs that counts as none
_EDGE = 0.002  # the mass next to a limit when it cuts a Gaussian at 2.7 sigma
_PROBABILITIES = np.linspace(0.02, 0.98, 49)
_NARROWING = 0.2  # of a prior, as a trial
_TAIL = 0.025
_ONE_SIDED = (UPPER_LIMIT, LOWER_LIMIT)  # for a peak at the lower edge, and at the upper


def sample_marks(parameters: Parameters, samples: Array) -> Marks:
    """For every free and derived coefficient of a joint distribution."""
    columns = zip(parameters.names, samples.T, strict=True)
    marginals = {name: SampleMarginal(column) for name, column in columns if not parameters.is_measured(name)}
    marks = _free_marks(parameters, marginals)
    for name in parameters.derived:
        inherited = _inherited(parameters, samples, name, marginals[name], marks)
        marks[name] = _derived_marks(parameters, name, marginals[name], inherited, marks)
    for name, other in _set_by_other_priors(parameters, samples, marginals, marks).items():
        marks[name] = [*(mark for mark in marks[name] if mark not in _ONE_SIDED), f"{SET_BY_PRIOR_OF} {other}"]
    return {name: own for name, own in marks.items() if own}


def curve_marks(parameters: Parameters, stored: Arrays) -> Marks:
    """For individual and pairwise fits."""
    marginals = stored_marginals(parameters, stored)
    marks = _free_marks(parameters, marginals)
    for name, parent in only_parents(parameters).items():
        inherited = [mark for mark in marks[parameters.free[parent]] if rests_on_prior([mark])]
        marks[name] = _derived_marks(parameters, name, marginals[name], inherited, marks)
    return {name: own for name, own in marks.items() if own}


def own_marks(marginal: Marginal, parameters: Parameters, index: int) -> list[str]:
    """Those that the marginal of free parameter `index` shows by itself."""
    marks = prior_marks(marginal, parameters.prior, index)
    if UNCONSTRAINED in marks:
        return marks
    shapes, cuts = shape_marks(marginal), _cutting(marginal, parameters.prior, index)
    for side, mark in enumerate(_ONE_SIDED):
        # A limit is quoted only if the data set it: not the prior's far end, and not an arbitrary near one.
        if mark in shapes and (cuts[1 - side] or not is_physical(parameters, index, marginal, side)):
            shapes.remove(mark)
    return marks + shapes


def prior_marks(marginal: Marginal, prior: Prior, index: int) -> list[str]:
    """Whether the prior, rather than the data, sets the bounds of free parameter `index`."""
    own = Prior(*(column[[index]] for column in (prior.low, prior.high, prior.mean, prior.sigma)))
    if np.abs(marginal.cdf(own.quantile(_PROBABILITIES[:, None])[:, 0]) - _PROBABILITIES).max() < _SAME:
        return [UNCONSTRAINED]
    low, high = marginal.central(0.95)
    about_as_wide = PRIOR_WIDTH < (high - low) / prior.width[index] < 1 / PRIOR_WIDTH
    if prior.gaussian[index] and about_as_wide and low < prior.mean[index] < high:
        return [UNCONSTRAINED]
    return [CUT_BY_PRIOR] if any(_cutting(marginal, prior, index)) else []


def shape_marks(marginal: Marginal) -> list[str]:
    """Whether it peaks at an edge, and whether it has several solutions."""
    marks = edge_marks(marginal)
    if len(marginal.highest_density(0.95)) > 1:
        marks.append(SEVERAL_SOLUTIONS)
    return marks


def _free_marks(parameters: Parameters, marginals: Mapping[str, Marginal]) -> Marks:
    """Of those that have `marginals`. A prior that is a measurement shapes a bound by right, and leaves no mark."""
    free = enumerate(parameters.free)
    return {name: own_marks(marginals[name], parameters, index) if name in marginals else [] for index, name in free}


def _derived_marks(
    parameters: Parameters, name: str, marginal: Marginal, inherited: list[str], marks: Marks
) -> list[str]:
    """It has no one-sided limit if it follows a parent whose bound a prior sets."""
    if UNCONSTRAINED in inherited:
        return inherited
    loose = inherited and any(_is_loose(marks[parent]) for parent in parameters.ancestors([name]))
    return inherited + [mark for mark in shape_marks(marginal) if not (loose and mark in _ONE_SIDED)]


def _is_loose(marks: list[str]) -> bool:
    """Whether a prior shapes the bound, other than by the physical edge of a one-sided limit."""
    return rests_on_prior(marks) and not set(marks) & set(_ONE_SIDED)


def _cutting(marginal: Marginal, prior: Prior, index: int) -> tuple[bool, bool]:
    """Whether the lower limit and the upper one have mass next to them."""
    low, high = marginal.central(0.95)
    # Of the way from each bound to the limit, the last fifth. This also catches a long, low tail.
    below, above = marginal.cdf([0.8 * prior.low[index] + 0.2 * low, 0.8 * prior.high[index] + 0.2 * high])
    return bool(below > _EDGE), bool(1 - above > _EDGE)


def _inherited(parameters: Parameters, samples: Array, name: str, marginal: Marginal, marks: Marks) -> list[str]:
    """A combination may be measured though its parts are not: it is marked only if it follows a marked parent."""
    parents = parameters.ancestors([name])
    marked = [
        index for index, parent in enumerate(parameters.free) if parent in parents and rests_on_prior(marks[parent])
    ]
    if not marked:
        return []
    ranks = marginal.cdf(samples[:, parameters.names.index(name)])
    if not any(_follows(ranks, samples[:, index]) for index in marked):
        return []
    return [UNCONSTRAINED if all(UNCONSTRAINED in marks[parent] for parent in parents) else CUT_BY_PRIOR]


def _follows(ranks: Array, parent: Array) -> bool:
    """Whether the ranks are uneven, in place or in spread, where the parent is at one of its extremes."""
    low, high = np.quantile(parent, [0.05, 0.95])
    offsets = [ranks[parent <= low] - 0.5, ranks[parent >= high] - 0.5]
    return any(abs(offset.mean()) > 0.1 or np.abs(offset).mean() > 0.31 for offset in offsets)


def _set_by_other_priors(
    parameters: Parameters, samples: Array, marginals: Mapping[str, Marginal], marks: Marks
) -> dict[str, str]:
    """For each name whose 95% bounds follow the prior of another and not its own, the one that they follow most.

    Each prior that shapes its own coefficient's bounds is narrowed in turn, by reweighting the samples.
    """
    culprits = [index for index, name in enumerate(parameters.free) if rests_on_prior(marks.get(name, ()))]
    if not culprits:
        return {}
    weights = np.column_stack(
        [_narrowed(samples[:, i], marginals[parameters.free[i]], parameters.prior, i) for i in culprits]
    )
    weights /= np.maximum(weights.sum(axis=0), 1e-300)
    # The noise of a tail's reweighted mass, if four samples are worth one.
    noise = np.sqrt(4 * _TAIL * ((weights - 1 / len(samples)) ** 2).sum(axis=0))
    found = {}
    for name, marginal in marginals.items():
        low, high = marginal.central(0.95)
        if _is_loose(marks[name]) or low == high:
            continue
        column = samples[:, parameters.names.index(name)]
        tails = np.array([weights[column < low].sum(axis=0), weights[column > high].sum(axis=0)])
        # A tail that loses mass moves its bound inwards, to where the old tail held that much more.
        shares = _TAIL**2 / np.maximum(tails, _TAIL / 4)
        moves = np.abs([marginal.quantile(shares[0]) - low, marginal.quantile(1 - shares[1]) - high])
        significant = np.abs(tails - _TAIL) > 4 * noise
        leanings = np.where(significant, moves, 0).max(axis=0) / ((high - low) / 2) / _NARROWING
        if rests_on_prior(marks[name]):  # it has a physical edge, and others' physical edges are no fault of it
            leanings *= [_is_loose(marks[parameters.free[index]]) for index in culprits]
        if leanings.max() > LEANING:
            found[name] = parameters.free[culprits[leanings.argmax()]]
    return found


def _narrowed(values: Array, marginal: Marginal, prior: Prior, index: int) -> Array:
    """The samples' weights if the prior of parameter `index` were narrower."""
    low, high = marginal.central(0.95)
    step = _NARROWING * (high - low) / 2
    cuts_below, cuts_above = _cutting(marginal, prior, index)
    pulls = (values - prior.mean[index]) / prior.sigma[index]
    excess = pulls**2 / 2 * ((1 - _NARROWING) ** -2 - 1)
    weights = np.exp(excess.min() - excess)
    if cuts_below:
        weights[values < prior.low[index] + step] = 0
    if cuts_above:
        weights[values > prior.high[index] - step] = 0
    return weights
