"""Cross every kind of prior, prediction and term with every method and analysis, against a brute-force grid.

Each seed makes one random problem for each crossing. A bound is right within 2% of its interval's width, ln Z within
4 stated errors or 0.1, and a significance within 0.2 sigma. Replicas are right within 10% of a width.
"""

import argparse
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from threadpoolctl import threadpool_limits
from trial.judges import JUDGES
from trial.outcomes import CRASHED, CROSSINGS, HONEST, REFUSED, RIGHT, WRONG, tried
from trial.predictions import PREDICTIONS
from trial.priors import PRIORS
from trial.terms import TERMS


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", type=int, nargs="+")
    parser.add_argument("--prior", choices=list(PRIORS), action="append")
    parser.add_argument("--prediction", choices=list(PREDICTIONS), action="append")
    parser.add_argument("--term", choices=list(TERMS), action="append")
    parser.add_argument("--method", choices=list(JUDGES), action="append")
    parser.add_argument("--keep", type=Path, help="a folder for the files of the last case")
    options = parser.parse_args()
    if options.keep:
        options.keep.mkdir(parents=True, exist_ok=True)
    chosen, outcomes = (options.prior, options.prediction, options.term, options.method), Counter()
    crossings = [
        each for each in CROSSINGS if all(own in (only or [own]) for own, only in zip(each, chosen, strict=True))
    ]
    for seed in options.seeds:
        for crossing in crossings:
            start = time.process_time()
            with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
                word, detail = tried(seed, *crossing, options.keep or folder)
            outcomes[word] += 1
            print(f"{seed}, {', '.join(crossing)}, {time.process_time() - start:.1f} s: {word}. {detail}", flush=True)
    print(f"{REFUSED}: {outcomes.pop(REFUSED, 0)}, which are not counted")
    for word, count in outcomes.most_common():
        print(f"{word}: {count} of {outcomes.total()}")
    sys.exit(outcomes[WRONG] + outcomes[CRASHED] > 0 or outcomes[RIGHT] + outcomes[HONEST] < 0.95 * outcomes.total())


if __name__ == "__main__":
    main()
