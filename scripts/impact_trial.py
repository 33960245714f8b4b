"""The CPU time of `impact` for every dataset of a fit, and its widths against whole refits.

python scripts/impact_trial.py CONFIG|FILE.h5
"""

import argparse
import time
from collections import Counter

import numpy as np

import bayesfit

_LARGEST, _RANDOM = 10, 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source")
    source = parser.parse_args().source
    fit = bayesfit.load(source) if source.endswith(".h5") else bayesfit.run(source, seed=1, jobs=1)
    start = time.process_time()
    found = fit.impact(jobs=1)
    print(f"{len(found.labels)} datasets in {time.process_time() - start:.1f} CPU seconds: {dict(Counter(found.how))}")

    order = np.argsort(-np.nanmax(found.width_ratio, axis=1))
    others = np.random.default_rng(0).permutation(order[_LARGEST:])[:_RANDOM]
    differences = []
    for part in (*order[:_LARGEST], *others):
        refit = bayesfit.run(fit.problem.without(found.labels[part]), seed=fit.seed + 1, jobs=1)
        widths = np.diff([refit.bounds()[name] for name in found.names])[:, 0]
        differences.append(np.abs(found.width_ratio[part] * found.widths / widths - 1))
        worst = found.names[differences[-1].argmax()]
        print(
            f"{found.labels[part]}: {found.how[part]}, largest ratio {found.width_ratio[part].max():.2f}, "
            f"{np.mean(differences[-1] < 0.05):.0%} within 5%, worst {differences[-1].max():.1%} ({worst})",
            flush=True,
        )
    print(f"{np.mean(np.array(differences) < 0.05):.1%} of the widths are within 5% of the refits'.")


if __name__ == "__main__":
    main()
