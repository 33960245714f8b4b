"""Time bayesfit, and print Markdown tables. It needs Linux, a quiet machine, and for most problems ../shared.

fits      the nested fit of each problem: time, peak memory and accuracy
features  every feature, through the command line and through Python
floors    start-up, PCA and the corner plot, against their libraries alone
units     nested fits in units of release 0.1.0's global fit, on one core and on two
paper     all 576 cards of the future-collider paper, in those units
headline  the global fit beside SMEFiT's
linear    the linear and the individual fits beside SMEFiT's
samplers  BlackJAX, nautilus and plain UltraNest on our likelihood

`units` and `paper` need an environment with release 0.1.0 (commit 10923d4), given with --release.
The last three need an environment of the peers' own, given with --peers:
    python3.12 -m venv PEERS && PEERS/bin/pip install smefit==4.0.0 blackjax nautilus-sampler .
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.features import features, fits, floors
from benchmarks.peers import headline, linear, samplers
from benchmarks.units import paper, units

OWN, WITH_RELEASE, WITH_PEERS = [fits, features, floors], [units, paper], [headline, linear, samplers]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suites", nargs="*", help="default: all that can run")
    parser.add_argument("--peers", type=lambda path: Path(path).resolve())
    parser.add_argument("--release", type=lambda path: Path(path).resolve())
    parser.add_argument("--cores", type=int, default=1, help="for the paper")
    parser.add_argument("--problems", nargs="+", help="see benchmarks/problems.py")
    parser.add_argument("--only", nargs="+", help="features to time")
    parser.add_argument("--limit", type=float, default=600, help="stop a feature after this many seconds")
    parser.add_argument("--cap", type=float, default=12, help="stop a peer at this many times our time")
    parser.add_argument("--folder", type=lambda path: Path(path).resolve(), help="keep the work here")
    options = vars(parser.parse_args())
    possible = OWN + (WITH_RELEASE if options["release"] else []) + (WITH_PEERS if options["peers"] else [])
    suites = {suite.__name__: suite for suite in possible}
    if unknown := set(options["suites"]) - suites.keys():
        parser.error(f"{', '.join(unknown)}: choose from {', '.join(suites)}, or give --release or --peers")
    with tempfile.TemporaryDirectory() as scratch:
        (folder := options["folder"] or Path(scratch)).mkdir(exist_ok=True)
        for name in options["suites"] or suites:
            suites[name](**options | {"folder": folder})
