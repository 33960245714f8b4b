"""Are the p-values of `tension` uniform on pseudo-experiments, and does it find a dataset that was shifted?

python scripts/tension_trial.py [--count 300]
"""

import argparse
from dataclasses import replace

import numpy as np
from scipy.stats import kstest

from bayesfit.api.problem import Problem
from bayesfit.config.schema import Coefficient
from bayesfit.model.dataset import Dataset
from bayesfit.model.likelihood.uncertainty import Uncertainty
from bayesfit.model.parameters import Parameters
from bayesfit.model.polynomial import Polynomial
from bayesfit.studies.tension import tension

KINDS = ("linear", "quadratic", "counts")
TRUTH = (0.3, -0.2)


def synthetic(kind: str) -> Problem:
    """Three datasets of three bins and two coefficients. They share a systematic that is larger than their errors."""
    rng, datasets = np.random.default_rng(5), []
    for name in "ABC":
        sm = rng.uniform(2, 5, 3)
        terms = {(): sm, ("a",): rng.normal(size=3), ("b",): rng.normal(size=3)}
        if kind != "linear":
            terms |= {("a", "a"): rng.uniform(0.5, 2, 3), ("b", "b"): rng.uniform(0.5, 2, 3)}
        share = 0.1 if kind == "counts" else 0.3
        errors = [Uncertainty("luminosity", "systematic", shifts=share * sm[None], shared=True)]
        if kind != "counts":
            errors.append(Uncertainty("statistical", "statistical", sigmas=np.full(3, 0.5)))
        details = {"uncertainties": tuple(errors), "likelihood": "poisson" if kind == "counts" else "gaussian"}
        datasets.append(Dataset(name, sm, prediction=Polynomial.from_terms(terms), **details))
    return Problem.from_datasets(datasets, Parameters({name: Coefficient(min=-20, max=20) for name in "ab"}))


def experiment(problem: Problem, seed: int) -> Problem:
    rng = np.random.default_rng([seed, 99])
    return problem.simulated([*TRUTH, *rng.standard_normal(len(problem.parameters.nuisances))], rng)


def shifted(problem: Problem, name: str, sigmas: float) -> Problem:
    """With one dataset's bins moved up and left alone in turn, each by so many of its own errors."""
    moves = sigmas * np.sqrt(np.maximum(problem.data.sm, 1)) * (np.arange(len(problem.data.sm)) % 2)
    rows = problem.data.rows
    datasets = [replace(d, values=d.values + moves[rows[name]]) if d.name == name else d for d in problem.datasets]
    return replace(problem, datasets=tuple(datasets))


def p_values(kind: str, count: int, experiments: int = 100) -> np.ndarray:
    """One dataset of each experiment is tested, in turn, so that the p-values are independent."""
    problem = synthetic(kind)
    tested = (tension(experiment(problem, n), "dataset", ["ABC"[n % 3]], experiments, n) for n in range(count))
    return np.array([found.p_value[0] for found in tested])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=300, help="pseudo-experiments of each kind")
    parser.add_argument("--kind", choices=KINDS, action="append")
    options = parser.parse_args()
    for kind in options.kind or KINDS:
        found = p_values(kind, options.count)
        below = ", ".join(f"{np.mean(found < level):.1%} below {level}" for level in (0.05, 0.1, 0.5))
        print(f"{kind}: {below}; Kolmogorov-Smirnov p = {kstest(found, 'uniform').pvalue:.2f}", flush=True)
        moved = tension(shifted(experiment(synthetic(kind), 0), "B", 6.0), experiments=200)
        parts = map("{} {:.1f} sigma ({})".format, moved.labels, moved.significance, moved.how)
        print("  with B shifted:", ", ".join(parts))


if __name__ == "__main__":
    main()
