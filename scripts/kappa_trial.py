"""Fit the kappa cards of SMEFiT's database, and check some against a plain sampler that reads their files itself.

Every verdict must be good, and the checked cards' 95% bounds must agree to 1% rms of their widths.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from plain_kappa import PlainCard

import bayesfit

CHECKED = ["kappa0/HL", "kappa3/FCC365", "kappaFvsV/LEP3_mucol"]


def bound_errors(posterior, card):
    """Our 95% bounds minus the plain sampler's, in units of its intervals' widths."""
    samples = card.sample(np.random.default_rng(0))
    plain = np.quantile(samples, [0.025, 0.975], axis=0).T
    bounds = posterior.bounds(0.95)
    return (np.array([bounds[name] for name in card.free]) - plain) / np.diff(plain)


def fit(card, database, folder):
    """Print a line on this card's fit, and return its posterior."""
    config, start = folder / f"{card.parent.name}_{card.stem}.toml", time.process_time()
    bayesfit.import_runcard(card, config, database=database)
    posterior = bayesfit.run(config, seed=1, jobs=1)
    seconds, log_b = time.process_time() - start, posterior.bayes_factor().log_factor[0]
    failed = ", ".join(check.name for check in posterior.verdict.checks if not check.passed)
    verdict = f"FAILED on {failed}" if failed else "trusted"
    print(f"{len(posterior.problem.free):2} coefficients, {seconds:4.1f} s, ln B {log_b:6.1f}, {verdict}", flush=True)
    return posterior


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database", type=Path, help="the folder smefit_database")
    parser.add_argument("--cards", nargs="+", help="such as kappa0/HL; by default all")
    options = parser.parse_args()
    root, faults = options.database / "Kappa_framework/ESPPU25", 0
    every = [f"{card.parent.name}/{card.stem}" for card in sorted(root.glob("runcards/*/*.yaml"))]
    with tempfile.TemporaryDirectory() as folder:
        for name in options.cards or every:
            card = root / f"runcards/{name}.yaml"
            print(f"{name:26}", end="")
            try:
                posterior = fit(card, options.database, Path(folder))
            except bayesfit.InputError as refusal:
                print(f"refused: {refusal}")
                continue
            faults += not posterior.verdict.trusted
            if name in CHECKED:
                errors = bound_errors(posterior, PlainCard(card, root))
                rms = np.sqrt(np.mean(errors**2))
                print(f"  from the plain sampler: {rms:.2%} rms, and {np.abs(errors).max():.2%} at worst")
                faults += rms > 0.01
    sys.exit(int(faults > 0))


if __name__ == "__main__":
    main()
