"""Fit random hard problems with default settings, and count the fits that are wrong and yet trusted.

A fit is right if every marginal's distribution function is within 0.025, and ln Z within 4 stated errors.
"""

import argparse
import sys
import time
from collections import Counter

from hard_problems import KINDS, errors_of, hard_problem

import bayesfit


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--each", type=int, default=80, help="problems of each kind")
    parser.add_argument("--kind", choices=list(KINDS), action="append")
    options = parser.parse_args()
    outcomes = Counter()
    for seed in range(options.first_seed, options.first_seed + options.each):
        for kind in options.kind or KINDS:
            exact, start = hard_problem(kind, seed), time.process_time()
            posterior = bayesfit.run(exact.problem, seed=seed, jobs=1)
            distance, pull = errors_of(posterior, exact)
            right = "right" if distance <= 0.025 and abs(pull) <= 4 else "wrong"
            outcome = f"{right} and {'trusted' if posterior.verdict.trusted else 'not trusted'}"
            outcomes[outcome] += 1
            failed = ", ".join(check.name for check in posterior.verdict.checks if not check.passed)
            fit = f"{kind:15} seed {seed}, {len(exact.problem.free):2} coefficients"
            errors = f"distribution {distance:.3f}, ln Z {pull:+5.1f} x {posterior.log_evidence_error:.2f}"
            print(f"{fit}, {time.process_time() - start:4.1f} s: {errors}, {outcome} {failed}", flush=True)
    for outcome, count in outcomes.most_common():
        print(f"{outcome}: {count} of {outcomes.total()}")
    sys.exit(outcomes["wrong and trusted"] > 0 or outcomes["right and trusted"] < 0.95 * outcomes.total())


if __name__ == "__main__":
    main()
