"""The parts that a problem can do without: its datasets, its groups, or its named errors."""

from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Literal, get_args

import numpy as np

from bayesfit.arrays import Array
from bayesfit.errors import InputError, NoMeaning, suggest
from bayesfit.model.problem import Problem

By = Literal["dataset", "group", "systematic"]


def part_labels(problem: Problem, by: By, patterns: Sequence[str] | None = None) -> list[str]:
    """All of them, or those that fit the patterns. A Python term counts as a dataset, and as a group of its own."""
    if by not in get_args(By):
        raise InputError(f"cannot split by {by!r}. {suggest(by, get_args(By))}")
    labels = _error_names(problem) if by == "systematic" else _data_labels(problem, by)
    patterns = [patterns] if isinstance(patterns, str) else patterns
    if not patterns:
        return labels
    chosen = []
    for pattern in patterns:
        found = [label for label in labels if label == pattern or fnmatchcase(label, pattern)]
        if not found:
            raise InputError(f"{pattern!r} matches no {by}. {suggest(pattern, labels)}")
        chosen += found
    return list(dict.fromkeys(chosen))


def without(problem: Problem, by: By, label: str) -> Problem:
    """Unlike `Problem.without`, this takes the label as it is written, and never for a pattern or a group."""
    if by == "systematic":
        return problem.without_errors(label)
    parts = problem.partition(by)
    owners = [parts.labels[parts.owner[rows[0]]] for rows in problem.data.rows.values()]
    datasets = tuple(dataset for dataset, owner in zip(problem.datasets, owners, strict=True) if owner != label)
    python_terms = tuple(term for term in problem.python_terms if term.name != label)
    return replace(problem, datasets=datasets, python_terms=python_terms)


def carried_over(points: Array, problem: Problem, changed: Problem, rng: np.random.Generator) -> Array:
    """As points of the changed problem. Nuisance parameters come and go with the errors: a new one is drawn."""
    if changed.free == problem.free:
        return points
    moved = changed.prior.draw(len(points), rng)
    for column, name in enumerate(changed.free):
        if name in problem.free:
            moved[:, column] = points[:, problem.free.index(name)]
    return moved


def _data_labels(problem: Problem, by: Literal["dataset", "group"]) -> list[str]:
    labels = list(problem.partition(by).labels) if problem.datasets else []
    labels += [term.name for term in problem.python_terms]
    if len(labels) < 2:
        remedy = " Give the datasets a `group` each, or split by dataset." if by == "group" else ""
        raise NoMeaning(f"there are not two {by}s here, so none has a rest to be compared with.{remedy}")
    return labels


def _error_names(problem: Problem) -> list[str]:
    """All systematic errors together, all theory errors together, and then each by its name."""
    parts = [part for dataset in problem.datasets for part in dataset.uncertainties]
    if any(part.origin == "unknown" for part in parts):
        raise NoMeaning("a result file of format 1 holds only the sum of the errors. Repeat the fit.")
    parts = [part for part in parts if part.origin != "statistical" and part.variances.any()]
    if not parts:
        raise NoMeaning("these data have no systematic or theory errors.")
    origins = sorted({part.origin for part in parts})
    return list(dict.fromkeys([*origins, *(part.name for part in parts)]))
