"""Every feature on one core, as a whole command and as a Python call."""

import sys
import timeit
from pathlib import Path

import numpy as np
from benchmarks.measure import BAYESFIT, header, measure, quickest, row
from benchmarks.problems import bound_errors, config
from scipy import linalg
from threadpoolctl import threadpool_limits

import bayesfit

METHODS = ["linear", "iterative", "individual", "pairwise", "replicas"]
TABLES = [
    "bounds",
    "chi2",
    "evidence",
    "datasets",
    "coefficients",
    "predictions",
    "correlations",
    "fisher",
    "pca",
    "scan",
]
COMMANDS_ONLY = ["datasets", "coefficients", "submit"]


def _nested(name, folder, seed=1, suffix=".h5"):
    """Fit a problem, and keep the result for the analyses."""
    run = [*BAYESFIT, "run", config(name, folder), "-o", folder / f"{name}{suffix}", "--overwrite", f"--seed={seed}"]
    return measure(run, env={"BAYESFIT_CACHE": str(folder / "cache")})


def fits(folder, problems, **_):
    _nested("small", folder)  # warms the compile cache
    header("problem", "coefficients", "points", "seconds", "MB", "error of ln Z", "accuracy", "verdict")
    for name in problems or ["small", "uv", "example", "global", "gaussian", "running", "general", "tenfold"]:
        run, fit = _nested(name, folder), bayesfit.load(folder / f"{name}.h5")
        [accuracy] = [check.text for check in fit.verdict.checks if check.name == "precision"]
        if name in ("global", "general"):
            accuracy = "{:.2%} rms and {:.2%} at worst from the reference".format(*bound_errors(fit.bounds()))
        sizes = len(fit.problem.free), len(fit.problem.data.values)
        row(name, *sizes, run.seconds, run.megabytes, fit.log_evidence_error, accuracy, fit.verdict.headline)


def features(folder, problems, only, limit, **_):
    header("problem", "feature", "command, seconds", "MB", "Python, seconds")
    for name in problems or ["example", "global", "paper", "tenfold"]:
        path, result = config(name, folder), folder / f"{name}.h5"
        if not result.exists():
            _nested(name, folder)
        if not (second := result.with_suffix(".second.h5")).exists():
            _nested(name, folder, seed=2, suffix=".second.h5")
        fit = ["run", path, "-o", folder / "other.h5", "--overwrite", "--seed=1"]
        commands = {"check": ["check", path], "nested": fit} | {m: [*fit, f"--set=fit.method={m}"] for m in METHODS}
        commands["linear"].append("--set=model.quadratic=false")
        commands |= {table: [table, result] for table in TABLES}
        problem = bayesfit.load(result).problem
        ten, first = ",".join(problem.free[:10]), problem.datasets[0].name
        commands |= {
            "contours": ["contours", result, "-c", ",".join(problem.free[:2])],
            "impact": ["impact", result, "--part", first],
            "tension": ["tension", result, "--part", first],
            "merge": ["merge", result, second, "-o", folder / "merged.h5", "--overwrite"],
            "submit": ["submit", path, "--scheduler=slurm", "--dry-run", "-o", folder / "submitted.h5"],
            "plot": ["plot", "bounds", result, "-o", folder / "bounds.pdf", "--overwrite"],
            "corner": ["corner", result, "-c", ten, "-o", folder / "corner.pdf", "--overwrite"],
            "report": ["report", result, "-o", folder / "report", "--overwrite"],
            "export": ["export", result, "-o", folder / "samples.csv", "--overwrite"],
            "project": ["project", path, "-o", folder / "projected", "--overwrite"],
        }
        if name == "paper":
            del commands["linear"]  # which refuses counts
        for feature in [feature for feature in only or commands if feature in commands]:
            if not (run := measure([*BAYESFIT, *commands[feature]], cap=limit)).finished:
                row(name, feature, f"over {limit:.0f}", run.megabytes, "")
                continue
            if feature in COMMANDS_ONLY:
                row(name, feature, run.seconds, run.megabytes, "")
                continue
            call = measure([sys.executable, Path(__file__).with_name("calls.py"), feature, path, result, folder])
            row(name, feature, run.seconds, run.megabytes, float(call.last))


def floors(folder, **_):
    """Against the least that the libraries allow."""
    import corner

    from bayesfit import plots
    from bayesfit.analysis.pca import pca

    def python(code):
        return quickest([sys.executable, "-c", code], 5).seconds

    def call(function):
        with threadpool_limits(1):
            return min(timeit.repeat(function, number=1, repeat=5))

    table, fit = np.random.default_rng(1).normal(size=(3000, 100)), bayesfit.run(config("example", folder), seed=1)
    terms = {f"c{n}": column for n, column in enumerate(table.T)}
    problem = bayesfit.Problem.from_arrays(table[:, 0], terms, dict.fromkeys(terms, (-1, 1)), errors=1)
    three = [
        "run",
        config("small", folder),
        "-o",
        folder / "three.h5",
        "--overwrite",
        "--set=coefficients.Optb.value=0",
    ]
    pairs = {
        "`--help`, and importing typer": (quickest([*BAYESFIT, "--help"], 5).seconds, python("import typer")),
        "three coefficients, and importing the dependencies": (
            quickest([*BAYESFIT, *three]).seconds,
            python("import h5py, numba, pydantic, ruamel.yaml, typer, ultranest"),
        ),
        "PCA of 100 by 3000, and a bare SVD": (
            call(lambda: pca(problem)),
            call(lambda: linalg.svd(table, full_matrices=False)),
        ),
        "corner plot of ten, and plain `corner`": (
            call(lambda: plots.corner(fit, fit.names[:10]).savefig(folder / "ours.pdf")),
            call(lambda: corner.corner(fit.samples[:, :10], labels=fit.names[:10]).savefig(folder / "plain.pdf")),
        ),
    }
    header("task, and its floor", "bayesfit, seconds", "floor, seconds", "ratio")
    for name, (ours, floor) in pairs.items():
        row(name, ours, floor, ours / floor)
