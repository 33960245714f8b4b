"""The problems that the benchmarks fit. Those built on the real data need ../shared."""

import json
import tarfile
from pathlib import Path

import numpy as np
import tomli_w
from convert_atlas_higgs import convert
from make_examples import squared, write

import bayesfit

ROOT = Path(__file__).resolve().parents[2]
REFERENCE = ROOT.parent / "shared/reference"
DATA = ROOT.parent / "shared/data"
DATABASE = DATA / "smefit_database"
FCCEE_CARD = "FCCee_10TEV_QUAD_GLOB_aggressive"
PAPER_CARDS = DATABASE / "runcards/esppu_paper.tar.xz"
KAPPA_CARDS = DATABASE / "Kappa_framework/ESPPU25/runcards"
GLOBAL = REFERENCE / "lhc_quadratic.toml"


def config(name, folder):
    """The config of a named problem, written under `folder` if it has to be made."""
    ready = {
        "small": ROOT / "configs/top_decay.toml",
        "example": ROOT / "configs/synthetic_global.toml",
        "published": ROOT / "configs/synthetic_published.toml",
        "global": GLOBAL,
        "fccee": REFERENCE / "fccee_quadratic.toml",
        "running": REFERENCE / "variations/rge_fixed.toml",
    }
    makers = {
        "tenfold": _tenfold,
        "gaussian": _gaussian,
        "general": _general,
        "uv": _uv,
        "mixed": _mixed,
        "atlas": _atlas,
        "kappa": _kappa,
        "paper": _paper,
        "paper-bare": _paper_bare,
        "coupling": _coupling,
        "scan": _scan,
    }
    path = ready.get(name) or folder / f"{name}.toml"
    if name not in ready and not path.exists():
        path.write_text(tomli_w.dumps(makers[name](folder)))
    return path


def bound_errors(bounds):
    """The rms and the worst error of 95% bounds on the global fit, in units of each reference interval's width."""
    quantiles = json.loads((REFERENCE / "lhc_quadratic.json").read_text())["quantiles"]
    exact = np.array(list(quantiles.values()))[:, [0, -1]]
    errors = (np.array([bounds[name] for name in quantiles]) - exact) / np.diff(exact)
    return np.sqrt(np.mean(errors**2)), np.abs(errors).max()


def _tenfold(folder, points=4400, size=150):
    """Synthetic. As in the real data, a dataset has a few points and sees about 15 operators of one sector."""
    rng, datasets = np.random.default_rng(10), []
    names, strength = np.array([f"c{n}" for n in range(size)]), 10 ** rng.uniform(-1, 1, size)
    while points:
        count = min(points, int(rng.choice([1, 1, 2, 4, 6, 9, 15, 20])))
        sector = (rng.integers(size // 15) * 15 + np.arange(30)) % size
        seen, error = rng.choice(sector, rng.integers(6, 26), replace=False), 10 ** rng.uniform(-1.7, -0.5)
        growth, sm = np.linspace(1, 3, count), 10 ** rng.uniform(-2, 2) * np.geomspace(1, 0.01, count)
        amplitudes = [
            {"SM": np.sqrt(sm) * interferes}
            | {
                names[n]: 0.03 * np.sqrt(sm) * strength[n] * (growth * rng.normal() + rng.normal(size=count) / 3)
                for n in seen
            }
            for interferes in (1, 0, 0)
        ]
        systematics = {"CORR": 0.5 * error * sm}
        values = sm * (1 + error * rng.normal(size=count)) + rng.normal() * systematics["CORR"]
        datasets.append(f"synthetic_{len(datasets)}")
        write(
            folder / "tenfold", datasets[-1], "Synthetic.", squared(amplitudes), values, error * sm, systematics, growth
        )
        points -= count
    return {
        "data": {"measurements": "tenfold", "theory": "tenfold", "datasets": datasets},
        "coefficients": {str(name): {"min": -10 / s, "max": 10 / s} for name, s in zip(names, strength, strict=True)},
    }


def _variation(coefficients):
    return {"extends": str(GLOBAL), "coefficients": coefficients}


def _gaussian(folder):
    problem = bayesfit.Problem.from_config(GLOBAL)
    widths = zip(problem.free, problem.prior.width, strict=True)
    return _variation({name: {"mean": 0.0, "sigma": width / 4} for name, width in widths})


def _general(folder):
    """The global fit with one coefficient disguised to need the general path. Its reference is the same."""
    return _variation({"Oll1111": {"expression": "sqrt((Oll1221 + 1)**2) - 1"}})


def _uv(folder):
    """Two couplings on the full data."""
    zero = {name: {"value": 0.0} for name in bayesfit.Problem.from_config(GLOBAL).free}
    model = {"OpBox": "-0.5 * g**2", "Op": "-g**2 * k", "Otp": "0.3 * g * k"}
    couplings = {"g": {"min": -5.0, "max": 5.0}, "k": {"min": -10.0, "max": 10.0}}
    return _variation(zero | {name: {"expression": text} for name, text in model.items()} | couplings)


def _mixed(folder):
    """The global fit with a ratio, a bin of counts and a curve. These three are synthetic."""
    scan = "".join(f"{value:.2f},{(value / 0.25) ** 2 * (1 + value):.4f}\n" for value in np.linspace(-0.7, 0.7, 29))
    tables = {
        "strength": "data,error\n1.04,0.12\n",
        "production": "SM,OpG,Otp,OpG*OpG,Otp*Otp,OpG*Otp\n1,12,-0.12,36,0.0036,-0.72\n",
        "decay": "SM,OpBox,OpW,OpW*OpW\n1,0.12,-0.09,0.02\n",
        "width": "SM,OpBox,OpG,Obp,OpG*OpG,Obp*Obp\n1,0.12,1,-4,3,7\n",
        "events": "data,SM,OtG,O8qt,OtG*OtG,O8qt*O8qt\n5,4.2,1.1,0.8,2.5,3\n",
        "scan": f"OtW,chi2\n{scan}",
    }
    for name, text in tables.items():
        (folder / f"mixed_{name}.csv").write_text(text)
    ratio = {
        "name": "synthetic_ratio",
        "measurement": "mixed_strength.csv",
        "theory": {name: f"mixed_{name}.csv" for name in ("production", "decay", "width")},
        "formula": "production * decay / width",
    }
    counts = {"name": "synthetic_counts", "measurement": "mixed_events.csv", "likelihood": "poisson"}
    curve = {"synthetic_curve": {"curve": "mixed_scan.csv"}}
    return {"extends": str(GLOBAL), "data": {"add": [ratio, counts]}, "extra": curve}


def _atlas(folder):
    """The ATLAS Higgs combination: ratios with asymmetric errors, in 19 directions."""
    configs = convert(DATA / "atlas_higgs", folder / "atlas")
    return {"extends": str(configs["ratio", "linear-variance"].resolve())}


def _kappa(folder):
    """Twelve kappas and branching ratios at the FCC-ee."""
    imported = folder / "kappa_imported.toml"
    bayesfit.import_runcard(KAPPA_CARDS / "kappa3/FCC365.yaml", imported, database=DATABASE)
    return {"extends": imported.name}


def paper_card(ending, folder):
    """Unpack the card of the future-collider paper whose name ends so."""
    with tarfile.open(PAPER_CARDS) as archive:
        [member] = [member for member in archive if member.name.endswith(f"{ending}.yaml")]
        archive.extract(member, folder, filter="data")
    return folder / member.name


def _imported(ending, folder, name, **options):
    bayesfit.import_runcard(paper_card(ending, folder), folder / f"{name}_imported.toml", database=DATABASE, **options)
    return {"extends": f"{name}_imported.toml"}


def _paper(folder):
    """The FCC-ee card with running from 10 TeV, Drell-Yan counts and optimal observables."""
    return _imported(FCCEE_CARD, folder, "paper")


def _paper_bare(folder):
    """The same without the counts and the optimal observables, which leaves a curved valley."""
    return _imported(FCCEE_CARD, folder, "paper-bare", leave_out=["external_chi2"])


def _coupling(folder):
    return _imported("FCCee_FutureColliders_Mod_CompositeHiggsSILH_Mass_60_Tree", folder, "coupling")


def _scan(folder):
    return _imported("FCCee_MassScan_Granada_Mod_10_UVcoup_1_Tree", folder, "scan")
