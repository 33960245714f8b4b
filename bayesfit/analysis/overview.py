"""What a problem holds, for `bayesfit check`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from bayesfit.config.methods import METHODS
from bayesfit.inference.nested.plan import Plan
from bayesfit.model.dataset import Dataset
from bayesfit.model.likelihood.term import Term
from bayesfit.model.likelihood.uncertainty import Uncertainty
from bayesfit.model.problem import Problem

_NAMED = 4  # errors of one sort that are named; more are counted


def overview(problem: Problem) -> Iterator[str]:
    data, parameters, method = problem.data, problem.parameters, problem.settings.method
    coefficients = parameters.of_interest
    yield f"{len(data.datasets)} datasets, {len(data.values)} points, {len(coefficients)} free coefficients."
    yield f"Predictions are {'linear' if problem.is_linear else 'not linear'}. The method is {method}."
    if METHODS[method].has_runs:
        plan = Plan.of(problem)
        yield f"It makes {plan.runs} runs of {plan.live_points} live points."
    if slow := np.compress(problem.objective.python, problem.free).tolist():
        yield f"A Python term reads these, which makes them slow to fit: {', '.join(slow)}."
    if share := problem.undefined_share:
        yield f"A prediction is undefined in about {100 * share:.2g}% of the prior. The likelihood is zero there."
    yield "\nDatasets, with their errors as they are fitted:"
    terms = {each.name: term for term in problem.likelihood.terms for each in term.observations}
    for dataset in problem.datasets:
        yield f"  {_headline(dataset, terms[dataset.name])}"
        yield from (f"    {line}" for line in _budget(dataset, terms[dataset.name]))
    yield "\nFree coefficients, and the datasets that they enter:"
    entering = {dataset.name: parameters.ancestors(dataset.prediction.used) for dataset in problem.datasets}
    for name in coefficients + parameters.declared:
        datasets = [dataset for dataset, names in entering.items() if name in names]
        yield f"  {name}: {', '.join(datasets) or 'none, so these data leave it unconstrained'}"
    keys = {text for dataset in problem.datasets for text in dataset.expressions}
    sections = {
        "Fixed": [f"{name} = {value:g}" for name, value in parameters.fixed.items() if name not in keys],
        "Derived": [f"{name} = {parameters.expressions[name].text}" for name in parameters.derived],
        "Helpers": [f"{name} = {parameters.expressions[name].text}" for name in parameters.helpers if name not in keys],
        "In the SM": [f"{name} = {value:g}" for name, value in parameters.sm.items() if value and name not in keys],
        "Nuisance parameters": list(parameters.declared),
        "Nuisance parameters, with unit Gaussian priors": list(parameters.from_errors),
        "The prior requires": list(parameters.require),
        "Python terms": [term.name for term in problem.python_terms],
        "Systematics that correlate datasets": [f"{n}: {', '.join(linked)}" for n, linked in data.links.items()],
        "Notes": list(problem.source.notes),
    }
    for heading, lines in sections.items():
        if lines:
            yield "\n  ".join([f"\n{heading}:", *lines])


def _headline(dataset: Dataset, term: Term) -> str:
    text = f"{dataset.name}: {len(dataset.values)} points"
    if dataset.group:
        text += f", in group {dataset.group}"
    return f"{text}; {term.description}"


def _budget(dataset: Dataset, term: Term) -> Iterator[str]:
    """A line for each sort of error, with its size in the data's units."""
    sorts = defaultdict(list)
    for part in dataset.uncertainties:
        if part.variances.any():
            sorts[_sort(part, dataset, term)].append(part)
    for sort, parts in sorts.items():
        sizes = np.sqrt(np.abs(sum(part.variances for part in parts)))
        span = " to ".join(dict.fromkeys(f"{size:.3g}" for size in (sizes.min(), sizes.max())))
        yield f"{_names(parts)}: {span} ({sort})"


def _sort(part: Uncertainty, dataset: Dataset, term: Term) -> str:
    if term.errors_are_nuisances and part.origin == "statistical":
        return "statistical: not used"
    words: list[str] = [part.origin]
    if part.shared:
        words.append("correlated, shared by its name")
    elif part.shifts is not None:
        words.append("correlated")
    else:
        words.append("independent" if part.matrix is None else "a matrix")
    if part.up is not None:
        words.append("made symmetric" if term.errors_are_nuisances or dataset.asymmetric == "mean" else "asymmetric")
    if term.errors_are_nuisances:
        words.append("as nuisance parameters")
    return ", ".join(words)


def _names(parts: Sequence[Uncertainty]) -> str:
    names = list(dict.fromkeys(part.name for part in parts))
    return ", ".join(names) if len(names) <= _NAMED else f"{', '.join(names[:2])} and {len(names) - 2} more"
