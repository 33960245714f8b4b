"""bayesfit beside SMEFiT and general samplers, which are installed in an environment of their own."""

import json
import re
import sys
import tempfile
from pathlib import Path

import numpy as np
from benchmarks.measure import BAYESFIT, header, measure, quickest, row
from benchmarks.problems import DATABASE, GLOBAL, REFERENCE, bound_errors, config
from ruamel.yaml import YAML

import bayesfit

SMEFIT_CALLS = 8.03e6  # the likelihood calls of SMEFiT's whole fit with 200 live points


def _card(name, folder, **changes):
    card = YAML(typ="safe").load(DATABASE / f"runcards/{name}.yaml")
    card["datasets"] = [d for d in card["datasets"] if (DATABASE / f"commondata/{d['name']}.yaml").exists()]
    paths = {"result_path": folder, "data_path": DATABASE / "commondata", "theory_path": DATABASE / "theory"}
    YAML(typ="safe").dump(card | {key: str(path) for key, path in paths.items()} | changes, folder / f"{name}.yaml")
    return folder / f"{name}.yaml"


def _ours(path, folder, *options):
    return [*BAYESFIT, "run", path, "-o", folder / "ours.h5", "--overwrite", *options]


def headline(folder, peers, **_):
    """SMEFiT's time is its calls over its rate in the last of three minutes."""
    measure(_ours(config("small", folder), folder))  # warms the compile cache
    card = _card("NS_LHC_NLO_QUAD_GLOB", folder, target_evidence_unc=0.5, target_post_unc=0.5)
    lines = measure([peers / "bin/smefit", "NS", card], cap=180, cwd=folder).lines
    calls = [(time, int(found[1])) for time, line in lines if (found := re.search(r"it/evals=\d+/(\d+)", line))]
    (start, first), *_, (end, last) = [call for call in calls if call[0] > 120]
    smefit = SMEFIT_CALLS / (rate := (last - first) / (end - start))
    print(f"SMEFiT makes {rate:.0f} calls a second, so its fit takes {smefit:.0f} s.")
    header("seed", "seconds", "times SMEFiT", "MB", "two cores, seconds", "bounds rms", "worst", "ln Z", "trusted")
    for seed in range(1, 6):
        one, two = (measure(_ours(GLOBAL, folder, f"--seed={seed}"), cores=cores) for cores in (1, 2))
        fit = bayesfit.load(folder / "ours.h5")
        errors = [f"{error:.2%}" for error in bound_errors(fit.bounds())]
        evidence = f"{fit.log_evidence:.2f} ± {fit.log_evidence_error:.2f}"
        row(seed, one.seconds, smefit / one.seconds, one.megabytes, two.seconds, *errors, evidence, fit.verdict.trusted)
    cold = measure(_ours(GLOBAL, folder, "--seed=5"), env={"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=folder)})
    print(f"With no compile cache it takes {cold.seconds - one.seconds:.1f} s more.")
    call = [sys.executable, Path(__file__).with_name("calls.py"), "nested", GLOBAL, "", folder]
    one, two = (float(measure(call, cores=cores).last) for cores in (1, 2))
    print(f"As a Python call, with imports done, it takes {one:.2f} s on one core and {two:.2f} s on two.")


def linear(folder, peers, **_):
    header("fit", "SMEFiT, seconds", "bayesfit, seconds", "ratio")
    for method, card in {"linear": "A_LHC_NLO_LIN_GLOB", "individual": "A_LHC_NLO_LIN_IND"}.items():
        theirs = measure([peers / "bin/smefit", "A", _card(card, folder)], cwd=folder).seconds
        # SMEFiT's analytic fit ignores the priors' limits.
        options = ["--set=fit.method=individual"] if method == "individual" else ["--set=fit.ignore_limits=true"]
        ours = quickest(_ours(REFERENCE / "lhc_linear.toml", folder, *options)).seconds
        row(method, theirs, ours, theirs / ours)


def samplers(folder, peers, problems, cap, **_):
    """Each peer is stopped at `cap` times our time. Its bounds are compared with ours."""
    header("problem", "sampler", "seconds", "times bayesfit", "outcome")
    for name in problems or ["example", "global"]:
        ours = measure(_ours(path := config(name, folder), folder, "--seed=1")).seconds
        fit = bayesfit.load(folder / "ours.h5")
        needed = -fit.log_evidence - fit.arrays["chi2"].mean() / 2
        row(name, "bayesfit", ours, 1, f"ln Z {fit.log_evidence:.1f}; the posterior is {needed:.0f} nats in")
        for sampler in ("blackjax", "nautilus", "ultranest"):
            run = measure([peers / "bin/python", Path(__file__).with_name("peer.py"), sampler, path], cap=cap * ours)
            if run.finished:
                found, exact = json.loads(run.last), fit.bounds()
                errors = np.array([np.subtract(b, exact[n]) / np.ptp(exact[n]) for n, b in found["bounds"].items()])
                outcome = f"ln Z {found['log_z']:.1f}; bounds off by {np.sqrt(np.mean(errors**2)):.1%} rms"
            else:
                outcome = f"stopped, {float(run.last or 0):.0f} nats in"
            row(name, sampler, run.seconds, f"{'' if run.finished else '> '}{run.seconds / ours:.0f}", outcome)
