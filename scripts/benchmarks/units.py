"""Whole commands in units of the time that release 0.1.0 takes for the global fit, measured in the same run."""

import csv
import shutil
import tarfile

import numpy as np
from benchmarks.measure import BAYESFIT, header, measure, row
from benchmarks.problems import DATABASE, GLOBAL, PAPER_CARDS, config

import bayesfit

SEEDS = range(1, 6)


def unit(folder, release):
    """Seconds, as the mean over five seeds with warm compile caches."""
    for name in ("small", "published"):
        measure([*BAYESFIT, "run", config(name, folder), "-o", folder / "warm.h5", "--overwrite"])
    run = [release / "bin/bayesfit", "run", GLOBAL, "-o", folder / "unit.h5", "--overwrite"]
    measure(run)
    seconds = np.mean([measure([*run, f"--seed={seed}"]).seconds for seed in SEEDS])
    print(f"\nOne unit is {seconds:.2f} s.")
    return seconds


def units(folder, release, problems, **_):
    """Nested fits, on one core and on two."""
    one_unit = unit(folder, release)
    header("problem", "coefficients", "points", "units, mean", "least", "most", "MB", "gain of two cores", "trusted")
    for name in problems or ["global", "mixed", "paper", "paper-bare", "atlas", "kappa", "coupling"]:
        output = folder / f"{name}.h5"
        run = [*BAYESFIT, "run", config(name, folder), "-o", output, "--overwrite"]
        runs, trusted = [], 0
        for seed in SEEDS:
            runs.append(measure([*run, f"--seed={seed}"]))
            fit = bayesfit.load(output)
            trusted += fit.verdict.trusted
        times = np.array([each.seconds for each in runs]) / one_unit
        gain = runs[-1].seconds / measure([*run, f"--seed={SEEDS[-1]}"], cores=2).seconds
        sizes, megabytes = (len(fit.problem.free), len(fit.problem.data.values)), max(each.megabytes for each in runs)
        row(name, *sizes, times.mean(), times.min(), times.max(), megabytes, gain, f"{trusted} of {len(SEEDS)}")


def paper(folder, release, cores, **_):
    """All 576 cards of the future-collider paper, from the archive and with an empty cache of the running."""
    one_unit, work = unit(folder, release), folder / "paper"
    shutil.rmtree(work, ignore_errors=True)
    with tarfile.open(PAPER_CARDS) as archive:
        archive.extractall(work / "cards", filter="data")
    study = [*BAYESFIT, "study", work / "configs", "-o", work / "results"]
    commands = {
        "import": [*BAYESFIT, "import", *sorted(work.rglob("*.yaml")), "--database", DATABASE, "-o", work / "configs"],
        "study": study,
        "study again": study,
        "report": [*BAYESFIT, "report", work / "results", "-o", work / "report"],
    }
    header("command", "cores", "seconds", "units", "MB")
    for name, command in commands.items():
        run = measure(command, cores=cores, env={"BAYESFIT_CACHE": str(work / "cache")})
        row(name, cores, run.seconds, run.seconds / one_unit, run.megabytes)
    with (work / "results/summary.csv").open() as summary:
        untrusted = {line["fit"] for line in csv.DictReader(summary) if line["trusted"] != "True"}
    for name in sorted(untrusted):
        print(name, bayesfit.load(work / f"results/{name}.h5").verdict.headline)
