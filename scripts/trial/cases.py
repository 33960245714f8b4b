"""A random problem that is small enough for a grid: its config, and its chi2."""

from dataclasses import dataclass, field, replace

import numpy as np
import tomli_w
from scipy.special import ndtr

from trial.predictions import PREDICTIONS, Model, with_mass
from trial.priors import PRIORS
from trial.terms import TERMS, gaussian


@dataclass
class Case:
    """`priors` has the config's keys for each free coefficient, and those that are `declared` are nuisance parameters.

    `require` has each inequality's text, and a function of the operators that says where it holds.
    """

    model: Model
    priors: dict
    pieces: list
    declared: list = field(default_factory=list)
    require: list = field(default_factory=list)

    @property
    def of_interest(self):
        return [name for name in self.model.free if name not in self.declared]

    @property
    def nuisances(self):
        return list(dict.fromkeys(name for piece in self.pieces for name in piece.shifts))

    def box(self, name):
        prior = self.priors[name]
        if "sigma" in prior:
            return prior["mean"] - 9 * prior["sigma"], prior["mean"] + 9 * prior["sigma"]
        return prior["min"], prior["max"]

    def log_normalisation(self, name):
        prior = self.priors[name]
        if "sigma" in prior:
            return -np.log(np.sqrt(2 * np.pi) * prior["sigma"] * (2 * ndtr(9) - 1))
        return -np.log(prior["max"] - prior["min"])

    def operators(self, at):
        return self.model.at({name: np.asarray(at.get(name, 0.0)) for name in self.model.free})

    def predictions(self, at):
        """Of each piece. `at` has arrays that broadcast. A coefficient or nuisance parameter that it lacks is zero."""
        operators, found = self.operators(at), []
        for piece in self.pieces:
            shifts = [np.asarray(at[name])[..., None] * shift for name, shift in piece.shifts.items() if name in at]
            found.append(sum(shifts, piece.predict(operators)))
        return found

    @np.errstate(all="ignore")
    def chi2(self, at, data=None, means=None):
        """With the Gaussian priors of what varies. `data` and `means` replace the pieces' values and priors' means."""
        total = sum(np.asarray(at[name]) ** 2 for name in self.nuisances if name in at)
        for piece, t in zip(self.pieces, self.predictions(at), strict=True):
            own = piece.chi2(t, piece.values if data is None else data[piece.name])
            total = total + np.where(np.isfinite(t).all(axis=-1), own, np.inf)
        for name, prior in self.priors.items():
            if "sigma" in prior and name in at:
                total = total + ((at[name] - (means or {}).get(name, prior["mean"])) / prior["sigma"]) ** 2
        for _, holds in self.require:
            total = total + np.where(holds(self.operators(at)), 0, np.inf)
        return np.where(np.isfinite(total), total, np.inf)

    def without(self, name):
        return replace(self, pieces=[piece for piece in self.pieces if piece.name != name])

    def unwalled(self, chosen):
        pieces = [replace(p, chi2=p.unwalled) if p.unwalled and chosen(p) else p for p in self.pieces]
        return replace(self, pieces=pieces)

    def write(self, folder):
        coefficients = self.priors | {name: {"expression": text} for name, (text, _) in self.model.expressions.items()}
        config = {"data": {"datasets": []}, "extra": {}, "coefficients": coefficients}
        config["prior"] = {"require": [text for text, _ in self.require]}
        for piece in self.pieces:
            files, keys = piece.write(piece.values)
            for path, text in files.items():
                (folder / path).write_text(text)
            if piece.is_extra:
                config["extra"][piece.name] = keys
            else:
                config["data"]["datasets"].append(keys)
        (folder / "fit.toml").write_text(tomli_w.dumps(config))
        return folder / "fit.toml"


def random_case(rng, term, prediction, sizes, dimensions, prior="plain", needs_rest=False, mass=False, shift=0.0):
    """With one of the `sizes` as its number of coefficients, and at most `dimensions` with the nuisance parameters.

    The data are drawn near the SM. `shift` moves the truth of the first dataset alone.
    """
    fewest = 1 if term == "counts with nuisances" else 0
    with_prior, further = PRIORS[prior]
    if further:  # a grid can afford only the smallest of the sizes then
        sizes, dimensions = [min(sizes) + further], max(min(dimensions, 3), min(sizes) + further + fewest)
    free = ["a", "b", "c"][: rng.choice([size for size in sizes if size + fewest <= dimensions])]
    model = PREDICTIONS[prediction](rng, free)
    nuisances = int(rng.integers(fewest, min(2, dimensions - len(free)) + 1)) if term != "counts" else 0
    pieces = [TERMS[term][0](rng, "first", model, nuisances)]
    if rng.random() < 0.3:
        other = rng.choice([name for name in TERMS if name not in ("python", "counts with a floor")])
        pieces.append(TERMS[other][0](rng, "second", model, 0))
    if needs_rest or rng.random() < 0.5 or not _constrains(pieces, model):
        linked = [key for key in pieces[0].shifts if pieces[0].counts and np.count_nonzero(pieces[0].shifts[key]) > 1]
        pieces.append(gaussian(rng, "anchor", model, 0, linked[0] if linked and rng.random() < 0.5 else None))
    case = Case(model, {name: _prior(rng) for name in free}, pieces)
    _measure(case, rng, shift)
    if mass:
        lightest = float(10 ** rng.uniform(-0.5, 1))
        others = {name: case.priors[name] for name in free[1:]}
        case = Case(with_mass(model, rng), {"m": {"min": lightest, "max": 20 * lightest}} | others, pieces)
    return with_prior(rng, case, model.operators)


def _constrains(pieces, model):
    """Whether the pieces alone use every operator, and have a bin for each coefficient."""
    bins = [len(piece.errors) for piece in pieces]
    if all(piece.is_extra for piece in pieces):  # each has the first few operators
        return max(bins) >= len(model.free) and not model.expressions
    return sum(bins) >= len(model.free)


def _prior(rng):
    kind = rng.choice(["plain", "very wide", "from zero", "cutting", "gaussian"], p=[0.3, 0.25, 0.15, 0.15, 0.15])
    if kind == "gaussian":
        return {"mean": float(rng.normal(0, 0.3)), "sigma": float(rng.uniform(0.5, 3))}
    reach = {"very wide": 10 ** rng.uniform(2, 6), "cutting": rng.uniform(0.5, 1.5)}.get(kind, rng.uniform(5, 20))
    return {"min": 0.0 if kind == "from zero" else -float(reach), "max": float(reach * rng.uniform(1, 1.5))}


def _measure(case, rng, shift):
    """Draw each piece's data at a truth that has them."""
    for attempt in range(100):
        truth = {name: np.clip(rng.normal(0, 0.4 * 0.8**attempt, 1), *case.box(name)) for name in case.model.free}
        truth |= {name: rng.normal(0, 0.8**attempt, 1) for name in case.nuisances}
        with np.errstate(all="ignore"):
            predictions = case.predictions(truth)
        pairs = list(zip(case.pieces, predictions, strict=True))
        if all(np.isfinite(t).all() and (not piece.counts or (t >= 0).all()) for piece, t in pairs):
            break
    with np.errstate(all="ignore"):
        for piece, t in pairs:
            if piece.values is None:
                [piece.values] = piece.draw(t + shift * piece.errors * (piece.name == "first"), rng)
