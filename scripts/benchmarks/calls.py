"""One feature through Python: calls.py FEATURE CONFIG RESULT FOLDER. Prints the seconds of its second call."""

import sys
import time
from pathlib import Path

import bayesfit


def _problem(*overrides):
    return bayesfit.Problem.from_config(config, overrides)


def _corner():
    from bayesfit import plots

    plots.corner(fit := bayesfit.load(result), fit.problem.free[:10]).savefig(folder / "corner.pdf")


def _report():
    from bayesfit.report import write_report

    write_report(bayesfit.load(result), folder / "report", overwrite=True)


def _export():
    from bayesfit.export.formats import export

    export(bayesfit.load(result), folder / "samples.csv", None, overwrite=True)


def _project():
    from bayesfit.export import projection

    projection.project(config, folder / "projected", overwrite=True)


def _plot():
    from bayesfit import plots

    plots.bounds(bayesfit.load(result)).savefig(folder / "bounds.pdf")


def _contours():
    fit = bayesfit.load(result)
    fit.contours(*fit.problem.free[:2])


def _merge():
    bayesfit.merge([result, result.with_suffix(".second.h5")]).save(folder / "merged.h5", overwrite=True)


def _of_first_dataset(name):
    def call():
        fit = bayesfit.load(result)
        getattr(fit, name)(parts=[fit.problem.datasets[0].name])

    return call


def _fit(method):
    return lambda: bayesfit.run(_problem(f"model.quadratic={str(method != 'linear').lower()}"), method=method, seed=1)


def _analysis(name):
    return lambda: getattr(bayesfit.load(result), name)()


CALLS = {"check": _problem, "corner": _corner, "report": _report, "export": _export, "project": _project}
CALLS |= {name: _fit(name) for name in ("nested", "linear", "iterative", "individual", "pairwise", "replicas")}
CALLS |= {name: _analysis(name) for name in ("chi2", "predictions", "correlations", "fisher", "pca", "scan")}
CALLS |= {name: _of_first_dataset(name) for name in ("impact", "tension")}
CALLS |= {"bounds": _analysis("summary"), "evidence": _analysis("bayes_factor")}
CALLS |= {"plot": _plot, "contours": _contours, "merge": _merge}

feature, (config, result, folder) = sys.argv[1], map(Path, sys.argv[2:])
for _ in range(2):
    start = time.perf_counter()
    CALLS[feature]()
    if (seconds := time.perf_counter() - start) > 5:  # imports no longer matter
        break
print(seconds)
