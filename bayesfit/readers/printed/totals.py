"""Which of a table's errors are totals of others, so that each uncertainty counts once."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from bayesfit.errors import InputError
from bayesfit.readers.printed.error_bars import Error, names, quadrature, unsettled, with_parts
from bayesfit.readers.printed.error_labels import Label
from bayesfit.readers.printed.sums import Sum, exceeds, subsets_that_hold

# A sum is believed if it would hold by chance less often than this: with a label that suggests it, and without.
_SUGGESTED, _UNSUGGESTED = 0.1, 1e-3
_CLOSE = 0.05  # errors with a single digit add up to almost anything, so a sum must be this close to raise a doubt
_ITEMISED = 5  # a list of sources this long is taken for a fit's impacts, which need not add up
# Errors between these shares of a total may be a second estimate of it, as from a Hessian beside a profile.
_ANOTHER_ESTIMATE, _NO_ESTIMATE = 0.75, 2.0


def nested(errors: Sequence[Error]) -> list[Error]:
    """The errors that add in quadrature. Each total among them has taken in its parts."""
    outer = [error for error in errors if error.size.any()]
    typical = quadrature(error.size for error in outer)

    def inner_first(error: Error) -> tuple[bool, bool, float]:
        given = error.size > 0
        size = float(np.mean(error.size[given] / typical[given]))
        return error.label.grand_total, error.label.total == "plain", size

    waiting = sorted(outer, key=inner_first)
    while waiting:
        error = waiting.pop(0)
        if error not in outer:
            continue
        pool = [other for other in outer if other is not error and error.label.may_hold(other.label)]
        pool = [other for other in pool if not (other.label.grand_total and other in waiting)]
        if not pool:
            continue
        if error.label.total == "plain":
            parts = _parts_of_total(error, pool, outer)
        else:
            parts = _parts_by_arithmetic(error, pool, outer)
        if parts:
            outer = [_holding(other, parts) if other is error else other for other in outer if other not in parts]
    return outer


def opened(errors: Sequence[Error], wanted: Collection[str]) -> list[Error]:
    """The same budget, with the totals opened as far as it takes to bring out the errors of these names."""
    result = []
    for error in errors:
        if not any(part.name in wanted for part in with_parts(error.parts)):
            result.append(error)
        elif Sum(error, error.parts).holds:
            result += opened(error.parts, wanted)
        else:
            named = [part for part in opened(error.parts, wanted) if part.name in wanted]
            result += [*named, _rest(error, named)]
    return result


def itemised(errors: Sequence[Error], whole: Collection[str] = ()) -> list[Error]:
    """The same budget in its parts, so that each can be scaled or left out. Totals named in `whole` stay."""
    result = []
    for error in errors:
        own = Sum(error, error.parts)
        if not error.parts or error.name in whole:
            result.append(error)
        elif _is_redundant(own):
            result += itemised(error.parts, whole)
        elif (own.excess <= own.slack).all():  # not all its parts are listed
            result += [*itemised(error.parts, whole), _rest(error, error.parts)]
        else:  # a fit's impacts, which do not add up
            result += opened([error], [part.name for part in with_parts(error.parts) if part.label.statistical])
    return result


def without_overall_total(errors: Sequence[Error], beside: Sequence[Sequence[Error]]) -> list[Error]:
    """Without a total that also holds one of these groups of errors, which are added to it in any case."""
    result: list[Error] = []
    for error in errors:
        overall = False
        if error.label.grand_total and not _is_redundant(Sum(error, error.parts)):
            sums = [Sum(error, [*error.parts, *group]) for group in beside if group]
            overall = any(own.holds and own.distinct and own.mismatch < _CLOSE for own in sums)
        result += error.parts if overall else [error]
    return result


def _is_redundant(own: Sum) -> bool:
    """Whether the parts say all that their total does. Rounding alone could hide a part that is not listed."""
    complete = len(own.parts) > 1 and (_stat_and_syst(own.parts) or own.rounds_to_total or own.mismatch < _CLOSE)
    return own.holds and (complete or own.exact)


def _stat_and_syst(errors: Sequence[Error]) -> bool:
    labels = sorted((error.label.scope, error.label.bare) for error in errors)
    return labels == [("statistical", True), ("systematic", True)]


def _parts_of_total(total: Error, pool: list[Error], outer: list[Error]) -> Sequence[Error]:
    """For an error that is plainly labelled as a total. The numbers must bear that out."""
    pool = [error for error in pool if not (error.label.apart and exceeds(error, total))]
    if not pool:
        return []
    everything = Sum(total, pool)
    usual = Sum(total, [error for error in pool if not error.label.apart])
    if usual.exact:
        return usual.parts
    if everything.holds:
        return pool
    if usual.holds:
        return usual.parts
    if any(exceeds(error, total) for error in pool):
        raise _unsettled(total, [error for error in pool if not exceeds(error, total)], outer, "is not the largest")
    statistical = {error for error in pool if error.label.statistical}
    found = [own for own in subsets_that_hold(total, pool)[0] if statistical <= set(own.parts)]
    for own in found:
        if set(usual.parts) <= set(own.parts):
            return own.parts
    if found:
        raise _unsettled(total, found[0].parts, outer, "is the total of some of the others", pool)
    if (everything.excess <= everything.slack).all():  # not all its parts are listed
        if len(usual.parts) < len(pool):
            raise _unsettled(total, usual.parts, outer, "may or may not hold all the others", pool)
        return pool
    if len(pool) < _ITEMISED:
        raise _unsettled(total, pool, outer, "is less than the others together")
    return pool


def _parts_by_arithmetic(error: Error, pool: list[Error], outer: list[Error]) -> Sequence[Error]:
    """For any other error. It is a total if the numbers leave no doubt, and is refused if they leave some."""
    label = error.label
    doubtful: list[Sequence[Error]] = []
    for group in _natural_groups(error, pool):
        own = Sum(error, group)
        if not own.holds:
            continue
        usual = _stat_and_syst(group)
        suggested = label.bare or label.total or (usual and own.exact)
        if own.distinct and own.chance < (_SUGGESTED if suggested else _UNSUGGESTED):
            return group
        close = own.mismatch < _CLOSE or len(own.patterns) > 2 or ((suggested or usual) and own.rounds_to_total)
        if own.chance < _UNSUGGESTED or (close and (own.distinct or label.bare)):
            doubtful.append(group)
    found, tried = subsets_that_hold(error, pool)
    for own in found:
        if len(own.parts) > 1 and own.distinct:
            if own.chance * tried < _UNSUGGESTED:
                return own.parts
            if label.bare and own.mismatch < _CLOSE:
                doubtful.append(own.parts)
    if label.total and (smaller := [other for other in pool if not exceeds(other, error)]):
        doubtful.append(smaller)
    if doubtful:
        raise _unsettled(error, doubtful[0], outer, "looks like a total, but may be an error of its own")
    return []


def _natural_groups(error: Error, pool: list[Error]) -> list[list[Error]]:
    """What a table would give the total of: all, all but the statistical, or `sys,jes` and `sys,jer` for `sys`."""
    systematic = [other for other in pool if not other.label.statistical]
    family = [other for other in pool if other.name.lower().startswith(error.name.lower())]
    groups = [pool, systematic, family]
    groups += [[other for other in group if not other.label.apart] for group in groups]
    return [group for group in groups if len(group) > 1]


def _holding(total: Error, parts: Sequence[Error]) -> Error:
    """In a bin that lacks the total, its parts stand in."""
    missing = total.size == 0
    return Error(
        total.label,
        np.where(missing, quadrature(part.up for part in parts), total.plus),
        np.where(missing, -quadrature(part.down for part in parts), total.minus),
        np.where(missing, quadrature(part.rounding for part in parts), total.rounding),
        tuple(parts),
    )


def _rest(total: Error, parts: Sequence[Error]) -> Error:
    """What a total holds beyond these parts."""
    up = np.sqrt(np.maximum(total.up**2 - quadrature(part.up for part in parts) ** 2, 0))
    down = np.sqrt(np.maximum(total.down**2 - quadrature(part.down for part in parts) ** 2, 0))
    scope = "systematic" if any(part.label.statistical for part in parts) else total.label.scope
    return replace(total, label=Label(f"rest of {total.name}", scope), plus=up, minus=-down, parts=())


def _unsettled(
    total: Error, parts: Sequence[Error], outer: Sequence[Error], doubt: str, more: Sequence[Error] = ()
) -> InputError:
    held = [parts, more, ()]
    choices = [[error for error in outer if error not in own] for own in held]
    meanings = [f"if it holds {', '.join(names(own))}" if own else "if it holds none of the others" for own in held]
    for grand in (error for error in outer if error.label.grand_total):
        added = [error for error in choices[0] if error is not grand and not error.label.apart]
        if added and (ratio := 1 + np.median(Sum(grand, added).excess)) < _NO_ESTIMATE:
            # What is as large as the total is most likely another estimate of it, and would count twice.
            place = 0 if ratio > _ANOTHER_ESTIMATE else 1
            choices.insert(place, [error for error in outer if error is grand or error.label.apart])
            meanings.insert(place, f"if {grand.name} stands for all that this leaves out")
    readings: dict[str, dict[str, object]] = {}
    for meaning, choice in zip(meanings, choices, strict=True):
        if {"errors": names(choice)} not in readings.values():
            readings[meaning] = {"errors": names(choice)}
    return unsettled(f"the error {total.name!r} {doubt}, and the numbers do not settle what to add.", readings)
