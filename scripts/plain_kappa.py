"""A kappa card's posterior in plain NumPy, with no code of bayesfit's: for checking its fits.

It knows only what the checked cards use: additive systematics of single datasets, and no theory errors.
"""

import ast
import json
import operator

import numpy as np
from ruamel.yaml import YAML
from scipy.linalg import block_diag

OPERATIONS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
}


class PlainCard:
    def __init__(self, path, root):
        card = YAML(typ="safe").load(path)
        assert not card["use_theory_covmat"]
        self.coefficients = card["coefficients"]
        self.helpers = {name: _parsed(text) for name, text in card["external_coefficients"].items()}
        self.free = [name for name, keys in self.coefficients.items() if not keys.get("constrain")]
        self.low, self.high = np.array([[self.coefficients[name][end] for name in self.free] for end in ("min", "max")])

        measured = [YAML(typ="safe").load(root / f"experiments/{name}.yaml") for name in card["datasets"]]
        theories = [json.loads((root / f"theory_cards/{name}.json").read_text()) for name in card["datasets"]]
        covariance = block_diag(*map(_covariance, measured))
        whiten = np.linalg.inv(np.linalg.cholesky(covariance))
        data = np.hstack([each["data_central"] for each in measured])
        self.offset = whiten @ (np.hstack([each["best_sm"] for each in theories]) - data)
        keys = sorted({key for each in theories for key in each["LO"]} - {"SM"})
        columns = [np.hstack([t["LO"].get(key, np.zeros(len(t["best_sm"]))) for t in theories]) for key in keys]
        self.keys, self.table = [_parsed(key) for key in keys], np.array(columns) @ whiten.T

    def chi2(self, points):
        values = dict(zip(self.free, points.T, strict=True))
        for name, keys in self.coefficients.items():
            if keys.get("constrain") is True:
                values[name] = np.full(len(points), keys["value"])
            elif keys.get("constrain"):
                values[name] = sum(factor * values[of] for term in keys["constrain"] for of, factor in term.items())
        values |= {name: _value(tree, values) for name, tree in self.helpers.items()}
        terms = np.column_stack([_value(tree, values) for tree in self.keys])
        return ((terms @ self.table + self.offset) ** 2).sum(axis=1)

    def sample(self, rng, chains=2000, steps=4000):
        """Metropolis chains from the prior, which propose by their own spread. The first half is discarded."""
        points = rng.uniform(self.low, self.high, (chains, len(self.free)))
        chi2, kept = self.chi2(points), []
        for step in range(steps):
            if step < steps / 2 and step % 20 == 0:
                spread = np.linalg.cholesky(np.cov(points.T)) * 2 / np.sqrt(len(self.free))
            size = rng.choice([1, 0.3], (chains, 1), p=[0.8, 0.2])
            proposed = points + size * rng.normal(size=points.shape) @ spread.T
            inside = ((self.low < proposed) & (proposed < self.high)).all(axis=1)
            new = self.chi2(np.where(inside[:, None], proposed, points))
            accepted = inside & (new - chi2 < 2 * rng.exponential(size=chains))
            points, chi2 = np.where(accepted[:, None], proposed, points), np.where(accepted, new, chi2)
            if step >= steps / 2 and step % 10 == 0:
                kept.append(points)
        return np.vstack(kept)


def _covariance(measured):
    covariance = np.diag(np.atleast_1d(measured["statistical_error"]) ** 2)
    shifts = np.reshape(measured["systematics"], (measured["num_sys"], -1))
    for name, shift in zip(np.broadcast_to(measured["sys_names"], len(shifts)), shifts, strict=True):
        covariance = covariance + (np.diag(shift**2) if name == "UNCORR" else np.outer(shift, shift))
    return covariance


def _parsed(text):
    return ast.parse(text, mode="eval").body


def _value(tree, values):
    if isinstance(tree, ast.Constant):
        return tree.value
    if isinstance(tree, ast.Name):
        return values[tree.id]
    return OPERATIONS[type(tree.op)](_value(tree.left, values), _value(tree.right, values))
