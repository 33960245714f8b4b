"""One case of the trial, from its number to its outcome."""

import traceback
import warnings
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np

import bayesfit
from trial.cases import random_case
from trial.grid import Unresolved
from trial.judges import JUDGES
from trial.predictions import PREDICTIONS
from trial.priors import PRIORS
from trial.terms import TERMS

CROSSINGS = list(product(PRIORS, PREDICTIONS, TERMS, JUDGES))
RIGHT, HONEST, DOUBTED = "right and trusted", "failed, as it should", "not trusted"
WRONG, CRASHED, REFUSED = "wrong and trusted", "crashed", "refused, as the manual says"


class Outcome(NamedTuple):
    word: str
    detail: str = ""


def tried(seed, prior, prediction, term, method, folder):
    """The brute force comes first, and a problem that it cannot resolve is drawn again before bayesfit has seen it."""
    judge, rng = JUDGES[method], np.random.default_rng([seed, CROSSINGS.index((prior, prediction, term, method))])
    while True:
        case = random_case(rng, term, prediction, prior=prior, **judge.shape)
        if judge.refuses(case):
            return _refusal(case, method, Path(folder))
        try:
            reference = judge.reference(case, rng)
            break
        except Unresolved:
            continue
    try:
        with warnings.catch_warnings(action="error"):
            found = judge.compare(case, case.write(Path(folder)), seed, reference)
    except Exception as error:
        if method in ("iterative", "replicas") and "Use the nested method" in str(error):
            return Outcome(HONEST, str(error))
        return Outcome(CRASHED, traceback.format_exc(limit=-3))
    worst = max(found.errors, key=lambda label: np.nan_to_num(found.errors[label], nan=np.inf))
    detail = f"{worst}: {found.errors[worst]:.2f} of what is allowed"
    if not found.verdict.trusted:
        return Outcome(HONEST if found.must_fail or found.may_fail else DOUBTED, f"{detail}. {found.verdict.doubts[0]}")
    if found.must_fail:
        return Outcome(WRONG, "the floor hides a deficit")
    return Outcome(RIGHT if found.errors[worst] <= 1 else WRONG, detail)


def _refusal(case, method, folder):
    config = case.write(folder)
    try:
        JUDGES[method].compare(case, config, 0, (None, None, None))  # it refuses before any comparison
    except bayesfit.InputError:
        return Outcome(REFUSED)
    except Exception:
        return Outcome(CRASHED, traceback.format_exc(limit=-3))
    return Outcome(WRONG, "it was not refused")
