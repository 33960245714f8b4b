"""What a problem holds, for `bayesfit check`."""

from collections.abc import Iterator

import numpy as np

from bayesfit.model.problem import Problem
from bayesfit.sampling.nested.plan import Plan


def overview(problem: Problem) -> Iterator[str]:
    data, parameters, method = problem.data, problem.parameters, problem.settings.method
    yield f"{len(data.datasets)} datasets, {len(data.values)} points, {len(problem.free)} free coefficients."
    yield f"Predictions are {'linear' if problem.is_linear else 'not linear'}. The method is {method}."
    if method == "nested":
        plan = Plan.of(problem)
        yield f"It makes {plan.runs} runs of {plan.live_points} live points."
        if slow := np.compress(problem.beyond_quartic, problem.free).tolist():
            yield f"These need the general walk, which is slower than the compiled one: {', '.join(slow)}."
    yield "\nDatasets:"
    for name, size, group in zip(data.datasets, data.sizes, data.groups, strict=True):
        yield f"  {name}: {size} points{f', in group {group}' * bool(group)}"
    yield "\nFree coefficients, and the datasets that they enter:"
    [enters] = problem.jacobian(problem.prior.draw(1, np.random.default_rng(0)), problem.prediction) != 0
    for name, column in zip(problem.free, enters.T, strict=True):
        datasets = [dataset for dataset, rows in data.rows.items() if column[rows].any()]
        yield f"  {name}: {', '.join(datasets) or 'none, so these data leave it unconstrained'}"
    sections = {
        "Fixed": [f"{name} = {value:g}" for name, value in parameters.fixed.items()],
        "Derived": [f"{name} = {parameters.expressions[name].text}" for name in parameters.derived],
        "Extra likelihood terms": [term.name for term in problem.external],
        "Systematics that correlate datasets": [f"{n}: {', '.join(linked)}" for n, linked in data.links.items()],
        "Notes": list(problem.source.notes),
    }
    for heading, lines in sections.items():
        if lines:
            yield "\n  ".join([f"\n{heading}:", *lines])
