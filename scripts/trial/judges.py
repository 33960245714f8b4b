"""For each method and analysis: the problems that it gets, and how its numbers compare with the brute force's.

A new one joins the trial by its entry in `JUDGES`. A test fails until each method has one.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
from matplotlib.path import Path

import bayesfit
from bayesfit.analysis.scan import scan
from bayesfit.analysis.scope import NoMeaning
from bayesfit.studies.tension import tension
from trial import toys
from trial.grid import Grid, Unresolved, boxes_of, least, profile, spread

WIDTH, LOG_Z, SIGMA = 0.02, 0.1, 0.2  # how far a bound, an evidence and a significance may be off
_MARKED = 0.06  # of a width: a bound that a wall moves by this much must say so


@dataclass
class Finding:
    """`errors` has each number's error, over what it may have. A fit that `must_fail` is right only if it does."""

    verdict: object = None
    errors: dict = field(default_factory=dict)
    must_fail: bool = False
    may_fail: bool = False

    def bounds(self, label, found, exact, allowed=WIDTH):
        self.errors[label] = np.abs(np.subtract(found, exact)).max() / np.ptp(exact) / allowed

    def log_z(self, label, found, error, exact):
        self.errors[label] = abs(found - exact) / max(4 * error, LOG_Z)

    def holds(self, label, condition):
        self.errors[label] = 0.0 if condition else np.inf


@dataclass
class Judge:
    """`reference` takes a case, and `compare` the case, its config, a seed and what `reference` gave.

    `shape` has the keys for `random_case`, and `refuses` says which cases the manual rules out.
    """

    reference: Callable
    compare: Callable
    shape: dict
    refuses: Callable = lambda case: False


def _has_python(case):
    return any(piece.is_python for piece in case.pieces)


def _deficit(case, grid):
    """The share of the posterior that predicts less than minus one event under a floor."""
    with np.errstate(all="ignore"):
        pairs = zip(case.pieces, case.predictions(grid.at), strict=True)
        return max([grid.mean((t < -1).any(axis=-1)) for piece, t in pairs if piece.counts == "floor"], default=0)


def _moved(case, grid, names):
    """For each mark of a wall, the coefficients whose bounds that wall clearly moves."""
    kinds = {"rests on negative counts": lambda p: p.counts, "at a curve's edge": lambda p: p.is_extra}
    without = {}
    for mark, chosen in kinds.items():
        if any(piece.unwalled and chosen(piece) for piece in case.pieces):
            without[mark] = case.unwalled(chosen)
    if case.require:
        without["rests on a prior inequality"] = replace(case, require=[])
    moved = {}
    for mark, unwalled in without.items():
        with suppress(Unresolved):
            free = Grid.of(unwalled, names)
            shifts = {n: np.abs(free.bounds(n) - grid.bounds(n)).max() / np.ptp(grid.bounds(n)) for n in names}
            moved[mark] = [name for name in names if shifts[name] > _MARKED]
    return moved


def _posteriors(groups):
    def reference(case, rng):
        grids = [Grid.normalised(case, names + case.declared) for names in groups(case.of_interest)]
        moved = [_moved(case, grid, list(grid.edges)) for grid in grids]
        try:
            return grids, moved, Grid.of(case, case.declared).log_z
        except Unresolved:  # the SM has no likelihood
            return grids, moved, None

    return reference


def _fit(method, allowed=WIDTH, approximate=False):
    def compare(case, config, seed, reference):
        (grids, moved, sm_log_z), fit = reference, bayesfit.run(config, method=method, seed=seed, jobs=1)
        deficit = max(_deficit(case, grid) for grid in grids)
        found = Finding(fit.verdict, must_fail=deficit > 0.02, may_fail=approximate or deficit > 0.005)
        bounds, summary = fit.bounds(), fit.summary()
        for grid, marks in zip(grids, moved, strict=True):
            for name in [name for name in grid.edges if name in case.of_interest]:
                exact, own = grid.bounds(name), summary[name]
                found.bounds(f"bounds of {name}", bounds[name], exact, allowed)
                if own.one_sided and not approximate:
                    limit = grid.quantiles(name, 0.95 if "upper limit" in own.marks else 0.05)
                    found.errors[f"limit of {name}"] = abs(own.limit - limit) / np.ptp(exact) / allowed
                for mark, names in marks.items() if not approximate else ():
                    found.holds(f"{name} {mark}", name not in names or mark in own.marks)
        with suppress(NoMeaning):
            factor = fit.bayes_factor()
            for index, grid in enumerate(grids):
                found.log_z(f"ln Z {index}", factor.log_evidence[index], factor.error[index], grid.log_z)
                found.log_z(f"ln B {index}", factor.log_factor[index], factor.error[index], grid.log_z - sm_log_z)
        if fit.log_evidence is not None:
            found.log_z("ln Z", fit.log_evidence, fit.log_evidence_error, grids[0].log_z)
        return found

    return compare


def _summaries_reference(case, rng):
    grid = Grid.of(case, case.model.free)
    own = replace(case, pieces=[piece for piece in case.pieces if not piece.is_python])  # as the table of chi2 is
    nodes = {name: np.unique(np.r_[edges[:: len(edges) // 30], edges[-1]]) for name, edges in grid.edges.items()}
    [best], _ = least(case.chi2, boxes_of(case, case.model.free), 1, rng, nodes)
    [sm], _ = least(own.chi2, boxes_of(own, []), 1, rng)
    # The manual gives the SM no chi2 beyond a table's range, even if a theory error could take it inside.
    tables = replace(own, pieces=[piece for piece in own.pieces if piece.is_extra])
    return grid, best, sm if np.isfinite(tables.chi2({})) else np.inf


def _summaries(case, config, seed, reference):
    """The other analyses of a nested fit."""
    (grid, best, sm), fit = reference, bayesfit.run(config, seed=seed, jobs=1)
    found, free = Finding(fit.verdict, may_fail=_deficit(case, grid) > 0.005), case.model.free
    # A rise of 0.3 in chi2 moves a 95% bound by 2% of its width.
    at_best = case.chi2(dict(zip([*free, *case.nuisances], fit.best_fit().point, strict=False)))
    best = min(best, at_best)  # the grid can miss a thin wedge between walls, and this is the trial's own chi2 too
    priors = fit.problem.prior.chi2(fit.best_fit().point)
    found.errors["least chi2"] = abs(fit.best_fit().chi2 + priors - best) / 0.3
    found.holds("best fit", case.nuisances or at_best < best + 0.3)
    if np.isfinite(sm):
        found.errors["chi2 of the SM"] = abs(fit.chi2().total_sm - sm) / (0.3 + 0.02 * sm)
    if first := next((piece for piece in case.pieces if not piece.is_extra), None):
        band = fit.predictions(0.68)
        with np.errstate(all="ignore"):
            t = case.predictions(grid.at)[case.pieces.index(first)][..., 0]
        row = band.datasets.index(first.name)
        found.errors["band"] = abs(grid.mean((t > band.low[row]) & (t <= band.high[row])) - 0.68) / 0.03
    found.holds("information", np.isfinite(fit.fisher().total).all() and np.isfinite(fit.pca().singular_values).all())
    if len(free) == 2:
        points = np.stack(np.broadcast_arrays(*(grid.at[name] for name in free)), axis=-1)
        paths = fit.contours(*free, [0.68])[0.68]
        inside = sum(Path(path).contains_points(points.reshape(-1, 2)) for path in paths) % 2
        found.errors["contour"] = abs(grid.mean(inside.reshape(points.shape[:-1])) - 0.68) / 0.03
    return found


def _ranges(found, label, ranges, exact):
    """Gaps and islands that are narrower than the tolerance may come and go, so the sets are compared."""
    width = exact[-1][1] - exact[0][0]

    def distance(ends, others):
        return max(np.abs(np.ravel(others) - end).min() for end in np.ravel(ends))

    def coarse(parts):
        ends = np.ravel(parts)
        wide = ends[2::2] - ends[1:-1:2] > WIDTH * width
        return np.r_[ends[0], ends[1:-1][np.repeat(wide, 2)], ends[-1]]

    found.holds(f"{label} exists", len(ranges))
    if len(ranges):
        found.errors[label] = max(distance(coarse(ranges), exact), distance(coarse(exact), ranges)) / width / WIDTH


def _scan_reference(case, rng):
    name, others = case.model.free[0], case.model.free[1:]
    nodes = spread(*case.box(name), 300)
    found = [profile(case, name, others, nodes, rng) for _ in range(2)]
    if len(found[0][0]) != len(found[1][0]) or abs(found[0][1] - found[1][1]) > 0.02:
        raise Unresolved
    return found[0][0], profile(case, name, [], nodes, rng)[0]


def _scan(case, config, seed, reference):
    name = case.model.free[0]
    curves = scan(bayesfit.Problem.from_config(config), [name], seed)
    failed = {check.name for check in curves.verdict.checks if not check.passed}
    found = Finding(curves.verdict, may_fail=failed == {"negative counts"})
    _ranges(found, "profile", curves.profile[name].intervals(), reference[0])
    _ranges(found, "individual", curves.individual[name].intervals(), reference[1])
    return found


def _mass_reference(case, rng):
    """In 1 / m^2, where the allowed range has a width. The masses below the range count only for a better fit."""
    lightest, others = case.priors["m"]["min"], case.model.free[1:]
    whole = case.unwalled(lambda piece: piece.is_extra)
    with np.errstate(all="ignore"):
        if not all(np.isfinite(t).all() for t in case.predictions({"m": case.priors["m"]["max"] / 2})):
            raise Unresolved  # a model that has no value in its own range is bad input
        if not all(holds(case.operators({"m": case.priors["m"]["max"]})) for _, holds in case.require):
            raise Unresolved  # and so are inequalities that forbid every mass
    found = []
    for own in (case, whole):
        ranges, lowest = profile(own, "m", others, lightest * np.geomspace(1, 1e6, 700), rng)
        further, lower = profile(own, "m", others, lightest * np.geomspace(1e-4, 1e6, 1300), rng)
        if 1e-4 < lowest - lower < 0.02:
            raise Unresolved
        floor = lightest if lowest - lower < 0.02 else 1e-4 * lightest
        found.append(([(high**-2, low**-2) for low, high in reversed(ranges if floor == lightest else further)], floor))
    return found


def _mass_scan(case, config, seed, reference):
    result = bayesfit.mass_scan(config, mass="m", jobs=1, overrides={"fit.seed": seed}).result
    failed = {check.name for check in result.verdict.checks if not check.passed}
    found = Finding(result.verdict, may_fail=failed == {"negative counts"})
    allowed, (exact, floor) = result.distribution.allowed("m", 0.95), reference[0]
    if "at a curve's edge" in result.verdict.marks.get("m", ()):
        # What the table does not reach is not known, so no mass that its whole curve allows may be excluded.
        whole = np.array(reference[1][0])
        inside = (whole @ [[0.98, 0.02], [0.02, 0.98]]).ravel() ** -0.5
        inside = inside[inside > floor]
        found.holds("no limit from an edge", all(any(low <= m <= high for low, high in allowed) for m in inside))
        return found
    _ranges(found, "masses", [(high**-2, max(low, floor) ** -2) for low, high in reversed(allowed)], exact)
    return found


def _tension(case, config, seed, reference):
    (rise, sigmas, error), own = reference, tension(bayesfit.Problem.from_config(config), parts=["first"], seed=seed)
    failed = {check.name for check in own.verdict.checks if not check.passed}
    found = Finding(own.verdict, may_fail=failed == {"negative counts"})
    if own.how[0] == "unknown":
        found.holds("marked", "at a curve's edge" in own.verdict.marks["first"])
    elif own.how[0] == "untested":
        found.holds("nothing to test", rise < 0.01)
    elif own.how[0] == "more than" or error > SIGMA / 4:
        # One side knows only a lower limit, which the other must not contradict.
        found.holds("significance", own.significance[0] > 2.5 and own.significance[0] < sigmas + SIGMA + 3 * error)
    else:
        found.errors["significance"] = abs(own.significance[0] - sigmas) / SIGMA
    return found


def _impact_reference(case, rng):
    return Grid.of(case, case.model.free), Grid.of(case.without("first"), case.model.free)


def _impact(case, config, seed, reference):
    own = bayesfit.run(config, seed=seed, jobs=1).impact(parts=["first"], jobs=1)
    found = Finding(own.verdict, may_fail=_deficit(case, reference[0]) > 0.005)
    for name in case.of_interest:
        whole, rest = (np.ptp(grid.bounds(name)) for grid in reference)
        ratio = own.width_ratio[0, own.names.index(name)]
        found.errors[f"ratio of {name}"] = abs(ratio * whole / rest - 1) / (2 * WIDTH)  # a width has two ends
    return found


def _not_least_squares(case):
    has_tables = not all(piece.is_extra for piece in case.pieces)
    return (has_tables and not case.model.is_linear) or not all(piece.is_gaussian for piece in case.pieces)


_JOINT, _EACH = _posteriors(lambda free: [free]), _posteriors(lambda free: [[name] for name in free])
_ANY = {"sizes": (1, 2), "dimensions": 4}
_SMALL = {"sizes": (1, 2), "dimensions": 3}
JUDGES = {
    "nested": Judge(_JOINT, _fit("nested"), _ANY),
    "linear": Judge(_JOINT, _fit("linear"), _ANY, _not_least_squares),
    "iterative": Judge(_JOINT, _fit("iterative", approximate=True), _SMALL, _has_python),
    "individual": Judge(_EACH, _fit("individual"), _ANY),
    "pairwise": Judge(_JOINT, _fit("pairwise"), {"sizes": (2,), "dimensions": 4}, _has_python),
    "replicas": Judge(_JOINT, _fit("replicas", allowed=0.1, approximate=True), _SMALL, _has_python),
    "summaries": Judge(_summaries_reference, _summaries, _SMALL),
    "scan": Judge(_scan_reference, _scan, _SMALL),
    "mass scan": Judge(_mass_reference, _mass_scan, {"sizes": (1, 2), "dimensions": 2, "mass": True}),
    "impact": Judge(_impact_reference, _impact, _SMALL | {"needs_rest": True}),
    "tension": Judge(
        lambda case, rng: toys.tension(case, "first", rng),
        _tension,
        {"sizes": (1, 1, 2), "dimensions": 2, "needs_rest": True, "shift": 1.2},
        _has_python,
    ),
}
