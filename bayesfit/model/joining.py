"""Cutting and joining datasets that are already in a fit's variables, without changing what they say."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from bayesfit.config.schema import Coefficient
from bayesfit.errors import InputError, suggest
from bayesfit.model.conventions import bases_of, one_basis, require_one_scale
from bayesfit.model.dataset import Dataset
from bayesfit.model.likelihood.term import kind
from bayesfit.model.likelihood.uncertainty import Uncertainty
from bayesfit.model.parameters import Parameters
from bayesfit.spelling import require_one_spelling

_TRIALS = 20  # points of the prior at which two definitions of a coefficient must agree


def without_errors(datasets: Sequence[Dataset], names: Collection[str]) -> tuple[Dataset, ...]:
    """Each name is that of an error, or "systematic" or "theory" for all of that origin."""
    parts = [part for dataset in datasets for part in dataset.uncertainties]
    if any(part.origin == "unknown" for part in parts):
        raise InputError("a result file of format 1 holds only the sum of the errors. Repeat the fit.")
    known = dict.fromkeys(word for part in parts if part.origin != "statistical" for word in (part.origin, part.name))
    if unknown := min(set(names) - known.keys(), default=None):
        raise InputError(f"there is no systematic or theory error {unknown!r}. {suggest(unknown, known)}")
    if "systematic" in names and (mixed := next(filter(_hides_statistics, datasets), None)):
        raise InputError(
            f"dataset {mixed.name!r} does not give its statistical error apart, so that would go with the systematic "
            "ones. Leave out errors by their names, or give the dataset's parts."
        )

    def stays(part: Uncertainty) -> bool:
        return part.origin == "statistical" or (part.name not in names and part.origin not in names)

    return tuple(replace(dataset, uncertainties=tuple(filter(stays, dataset.uncertainties))) for dataset in datasets)


def merged_coefficients(first: Mapping[str, Coefficient], second: Mapping[str, Coefficient]) -> dict[str, Coefficient]:
    for name in sorted(first.keys() & second.keys()):
        one, other = (side[name].model_dump(exclude={"label", "group"}, exclude_none=True) for side in (first, second))
        if one != other:
            raise InputError(f"the two problems define {name} differently: {one} and {other}. Give both the same.")
    return {**first, **{name: coefficient for name, coefficient in second.items() if name not in first}}


def check_joinable(first: Sequence[Dataset], second: Sequence[Dataset]) -> None:
    """Refuse data that would count twice, two bases or scales, and correlations that would be lost."""
    for one in first:
        for other in second:
            if one.name == other.name:
                raise InputError(f"the dataset {one.name!r} is in both, and would count twice. Leave it out of one.")
            if _overlap(one, other):
                raise InputError(
                    f"the datasets {one.name!r} and {other.name!r} have the same measurements, which would count "
                    "twice. Leave one out."
                )
    require_one_spelling((d.name, part.name) for d in (*first, *second) for part in d.uncertainties if part.shared)
    one_basis(bases_of([*first, *second]))
    require_one_frame(frames_of([*first, *second]))
    require_one_scale([*first, *second])
    for old, new in ((first, second), (second, first)):
        shared = [part for dataset in new for part in dataset.uncertainties if part.shared or part.origin == "unknown"]
        if shared and any(part.origin == "unknown" for dataset in old for part in dataset.uncertainties):
            raise InputError(
                "a result file of format 1 does not say which systematics its datasets share with others. "
                "Repeat that fit."
            )


def frames_of(datasets: Iterable[Dataset]) -> dict[str, str]:
    """Each frame, with a dataset that has it."""
    return {dataset.provenance.frame: repr(dataset.name) for dataset in datasets if dataset.provenance.frame}


def require_one_frame(frames: Mapping[str, str]) -> None:
    if len(frames) > 1:
        which = ", but ".join(f"{holder} is {frame}" for frame, holder in frames.items())
        raise InputError(
            f"the coefficients would mean different things: {which}. "
            "Give both the same running, and repeat a fit that was made with another."
        )


def check_assumptions(datasets: Iterable[Dataset], old: Parameters, new: Parameters) -> None:
    """What was fixed, zero or derived when the datasets were folded must be so with the new parameters too."""
    users: dict[str, str] = {}
    for dataset in datasets:
        operators = dataset.provenance.operators
        for name in (*([*old.given, *new.given] if operators is None else operators), *dataset.prediction.used):
            users.setdefault(name, dataset.name)
    points = new.prior.draw(_TRIALS, np.random.default_rng(0))
    old_points = np.column_stack([_values(new, points, name) for name in old.free])
    for name, user in users.items():
        if name in old.given and name in new.given and old.sm[name] != new.sm[name]:
            raise InputError(f"dataset {user!r} was built with {name} = {old.sm[name]:g} in the SM. Give it that `sm`.")
        assumed, now = _values(old, old_points, name), _values(new, points, name)
        if not np.allclose(assumed, now, rtol=1e-9, atol=0, equal_nan=True):
            was = old.expressions[name].text if name in old.expressions else f"{old.fixed.get(name, 0):g}"
            raise InputError(
                f"dataset {user!r} was built with {name} = {was}, and has lost how else it depends on {name}. "
                f"Define {name} in the same way here, or build that dataset with {name} free."
            )


def _hides_statistics(dataset: Dataset) -> bool:
    """Counts bring their own statistical errors. In other data, a lone total or covariance holds them."""
    origins = {part.origin for part in dataset.uncertainties if part.variances.any()}
    return (
        "systematic" in origins and "statistical" not in origins and not kind(dataset.likelihood).errors_are_nuisances
    )


def _values(parameters: Parameters, points: np.ndarray, name: str) -> np.ndarray:
    return parameters.values(points, [name])[:, 0] if name in parameters.coefficients else np.zeros(len(points))


def _overlap(one: Dataset, other: Dataset) -> bool:
    if not one.provenance.digest or one.provenance.digest != other.provenance.digest:
        return False
    points = set(zip(one.labels, one.values, strict=True))
    return not points.isdisjoint(zip(other.labels, other.values, strict=True))
