"""Which coefficients are shown, in what order, and under what labels."""

from collections import Counter
from collections.abc import Iterable, Sequence

from bayesfit.errors import InputError, suggest
from bayesfit.model.problem import Problem
from bayesfit.result.result import Result
from bayesfit.tables.cells import Name
from bayesfit.tables.symbols import default_label

Names = Sequence[str] | None
NUISANCES = "nuisance parameters"


def labelled(problems: Iterable[Problem]) -> dict[str, Name]:
    """Every coefficient, with the first label and the first group that any of the problems gives it."""
    labels: dict[str, str] = {}
    groups: dict[str, str] = {}
    defaults: dict[str, str] = {}
    for problem in problems:
        groups |= dict.fromkeys(problem.parameters.from_errors, NUISANCES)
        for name, coefficient in problem.parameters.coefficients.items():
            labels[name] = labels.get(name) or coefficient.label or ""
            defaults[name] = defaults.get(name) or default_label(name, problem.parameters.sm[name])
            groups[name] = groups.get(name) or coefficient.group or ""
    return {name: Name(name, label or defaults[name], groups[name]) for name, label in labels.items()}


def by_group(names: Iterable[Name]) -> list[Name]:
    """Each group's members together, where its first one was."""
    groups: dict[str, list[Name]] = {}
    for name in names:
        groups.setdefault(name.group, []).append(name)
    return [name for members in groups.values() for name in members]


def chosen(results: Iterable[Result], names: Names, grouped: bool = True) -> list[Name]:
    """The names asked for. By default all free and derived coefficients, but no nuisance parameters."""
    results = list(results)
    known = labelled(result.problem for result in results)
    if names:
        return picked(known, names)
    every = [known[name] for name in dict.fromkeys(name for result in results for name in result.names)]
    of_interest = {
        name for result in results for name in result.names if name not in result.problem.parameters.nuisances
    }
    coefficients = [name for name in every if name.text in of_interest]
    return by_group(coefficients) if grouped else coefficients


def picked(known: dict[str, Name], names: Sequence[str]) -> list[Name]:
    names = [names] if isinstance(names, str) else names
    unknown = [name for name in names if name not in known]
    if unknown:
        raise InputError(f"there is no coefficient {unknown[0]!r}. {suggest(unknown[0], known)}")
    return [known[name] for name in dict.fromkeys(names)]


def fit_name(name: str) -> Name:
    """A fit's name is its own label, and so it may have mathematics."""
    return Name(name, name)


def numbered(names: Iterable[str]) -> list[str]:
    """Tell equal names apart."""
    names = list(names)
    counts = Counter(names)
    return [name if counts[name] == 1 else f"{name} ({number})" for number, name in enumerate(names, 1)]
