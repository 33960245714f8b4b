"""The tension of one piece with the rest, by brute force on pseudo-experiments."""

import numpy as np
from scipy.special import ndtri

from trial.grid import Unresolved, boxes_of, least

_BATCH, _MOST, _ENOUGH = 2000, 30_000, 500
_TIE = 2e-3  # in chi2


def tension(case, name, rng):
    """The statistic, and the significance with its error. Where the toys end, the error is infinite."""
    [observed], best = _rises(case, name, None, None, 1, rng)
    if not np.isfinite(observed):  # the likelihood is zero all over the prior
        raise Unresolved
    simulated = np.zeros(0)
    while len(simulated) < _MOST and np.sum(simulated > observed - _TIE) < _ENOUGH:
        simulated = np.r_[simulated, _rises(case, name, *_experiments(case, best, rng), _BATCH, rng)[0]]
    larger = np.sum(simulated > observed + _TIE) + np.sum(np.abs(simulated - observed) <= _TIE) / 2
    p_value = (larger + 0.5) / (len(simulated) + 1)
    sigmas = -ndtri(np.array([1, 1 - 1 / np.sqrt(larger + 1.5)]) * p_value / 2)
    return observed, sigmas[0], np.ptp(sigmas) if larger else np.inf


def _rises(case, name, data, means, rows, rng):
    found = []
    for each in (case, case.without(name)):
        boxes = boxes_of(each, each.model.free)
        found.append(least(lambda at, each=each: each.chi2(at, data, means), boxes, rows, rng))
    (whole, best), (rest, _) = found
    return np.maximum(whole - rest, 0), best


def _experiments(case, best, rng):
    """About the best fit. The nuisance parameters come from their priors, where they leave no count negative."""
    truth = {name: best[name] for name in case.model.free}
    drawn = {name: rng.standard_normal(40 * _BATCH) for name in case.nuisances}
    for name, values in drawn.items():  # between two walls, the best fit may be all that is possible
        values[0] = best[name].item()
    with np.errstate(all="ignore"):
        predictions = [np.broadcast_to(t, (40 * _BATCH, t.shape[-1])) for t in case.predictions(truth | drawn)]
        possible = np.ones(40 * _BATCH, dtype=bool)
        for piece, t in zip(case.pieces, predictions, strict=True):
            possible &= (t >= 0).all(axis=1) | (piece.counts != "forbidden")
        rows = np.resize(np.flatnonzero(possible), _BATCH)
        data = {
            piece.name: piece.draw(t[rows], rng)[:, None] for piece, t in zip(case.pieces, predictions, strict=True)
        }
    measured = {name: prior["sigma"] for name, prior in case.priors.items() if "sigma" in prior}
    return data, {name: rng.normal(truth[name], sigma, (_BATCH, 1)) for name, sigma in measured.items()}
