"""Compare our profiles of the ATLAS Higgs combination with the stored ones, wherever delta chi2 is below 9.

It takes both models and both rules for the errors. A point at which ours is lower is printed in full.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
from convert_atlas_higgs import convert, stored_profiles

import bayesfit
from bayesfit.inference.minimise.descent import descend
from bayesfit.inference.minimise.search import find_solutions

TOLERANCE = 0.01
HIGHEST_RISE = 9


def best_fit(problem):
    solutions = find_solutions(problem, np.random.default_rng(0))
    return solutions.points[solutions.best]


def profiled(problem, best, name, values):
    """The minima with one coefficient held at each of these values. They start where a linear model has them."""
    held = np.array(problem.free) == name
    [jacobian] = problem.jacobian(best)
    valley = np.linalg.solve(jacobian.T @ jacobian, held)
    starts = best + np.outer(values - best[held], valley / valley[held])
    low, high = problem.prior.box
    return descend(problem, starts, limits=(np.where(held, starts, low), np.where(held, starts, high)))


def compare(problem, stored):
    """Print what differs, and return our chi2 minus the stored one, at every point."""
    best, differences = best_fit(problem), []
    sm, least = problem.chi2([np.zeros(len(best)), best])
    print(f"  chi2 is {sm:.4f} in the SM, and {least:.4f} at least")
    for name, profile in stored.items():
        values, theirs = profile[profile[:, 1] < least + HIGHEST_RISE].T
        points = profiled(problem, best, name, values).points
        ours = problem.chi2(points)
        for index in np.flatnonzero(np.abs(ours - theirs) > TOLERANCE):
            point = ", ".join(f"{key} = {value:.6g}" for key, value in zip(problem.free, points[index], strict=True))
            print(f"  {name} = {values[index]:.6g}: {ours[index]:.4f}, and {theirs[index]:.4f} stored, at {point}")
        differences.extend(ours - theirs)
    return np.array(differences)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="the folder with observable.csv")
    source, highest = parser.parse_args().source, []
    with tempfile.TemporaryDirectory() as folder:
        for (model, rule), config in convert(source, Path(folder)).items():
            print(f"{model}, {rule}:")
            differences = compare(bayesfit.Problem.from_config(config), stored_profiles(source, model, rule))
            print(f"  {len(differences)} points, from {differences.min():+.1e} to {differences.max():+.1e} off")
            highest.append(differences.max())
    sys.exit(int(max(highest) > TOLERANCE))


if __name__ == "__main__":
    main()
