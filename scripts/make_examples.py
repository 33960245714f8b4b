"""Write the bundled examples' tables under theory_tables/. Run it from anywhere; it is seeded."""

import json
from itertools import combinations_with_replacement
from pathlib import Path

import numpy as np
from ruamel.yaml import YAML

TABLES = Path(__file__).parents[1] / "theory_tables"

FERMI, TOP_MASS, W_MASS = 1.1663788e-5, 172.5, 80.377  # GeV
V2 = 1e-6 / (np.sqrt(2) * FERMI)  # v^2 in TeV^2

# Each synthetic dataset: its points, relative error, and the coefficients that it depends on.
SYNTHETIC = {
    "synthetic_z_pole": (12, 0.002, ["OpD", "OpWB", "Opl1", "Ope", "O3pq"]),
    "synthetic_diboson": (10, 0.04, ["OWWW", "OpWB", "O3pq"]),
    "synthetic_higgs": (14, 0.06, ["OpG", "OpW", "OpB", "OpBox", "OpD", "OpWB"]),
    "synthetic_tt_mass": (12, 0.04, ["OtG", "O81qq", "O8qt", "O8ut"]),
    "synthetic_tt_asymmetry": (8, 0.05, ["O81qq", "O8qt", "O8ut"]),
    "synthetic_single_top": (8, 0.05, ["OtW", "O3pQ3"]),
    "synthetic_ttz": (10, 0.08, ["OtZ", "OpQM", "O3pQ3", "OtG"]),
    "synthetic_four_top": (3, 0.2, ["Ott1", "O8qt"]),
}


def squared(amplitudes):
    """The table of a sum of squares. Each amplitude maps "SM" and coefficients to one value per point."""
    table = {}
    for amplitude in amplitudes:
        for a, b in combinations_with_replacement(sorted(amplitude), 2):
            key = "*".join(name for name in (a, b) if name != "SM") or "SM"
            table[key] = table.get(key, 0) + (1 if a == b else 2) * np.multiply(amplitude[a], amplitude[b])
    return {key: column for key, column in table.items() if np.any(column)}


def top_decay():
    """Gamma_0, Gamma_L and Gamma_R in GeV, at leading order with a massless b quark."""
    x = W_MASS / TOP_MASS
    norm = np.sqrt(FERMI * TOP_MASS**3 * (1 - x**2) ** 2 / (8 * np.sqrt(2) * np.pi))
    root2 = np.sqrt(2)
    left, left_dipole = norm * np.array([[1, root2 * x, 0], [-x, -root2, 0]])
    right, right_dipole = norm * np.array([[1, 0, root2 * x], [-x, 0, -root2]])
    return squared(
        [
            {"SM": left, "O3pQ3": V2 * left, "OtW": root2 * V2 * left_dipole},
            {"Optb": V2 / 2 * right, "ObW": root2 * V2 * right_dipole},
        ]
    )


def rounded(values):
    return np.vectorize(lambda value: float(f"{value:.8g}"))(values).tolist()


def write(folder, name, description, table, values, statistical, systematics, scales, theory_error=0.0):
    (folder := TABLES / folder).mkdir(exist_ok=True)
    measurement = {
        "description": description,
        "num_data": len(values),
        "num_sys": len(systematics),
        "data_central": rounded(values),
        "statistical_error": rounded(statistical),
        "systematics": [rounded(shift) for shift in systematics.values()],
        "sys_names": list(systematics),
        "sys_type": ["MULT"] * len(systematics),
    }
    YAML(typ="safe").dump(measurement, folder / f"{name}.yaml")
    theory = {
        "best_sm": rounded(table["SM"]),
        "scales": rounded(scales),
        "theory_cov_current": rounded(np.diag((theory_error * table["SM"]) ** 2)),
        "LO": {key: rounded(column) for key, column in table.items()},
    }
    lines = [f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in theory.items()]
    (folder / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


def write_top_decay():
    values = np.array([1.00, 0.45, 0.002])
    description = "Synthetic partial widths of the top quark in GeV: longitudinal, left and right."
    systematics = {"CORR": 0.1 * values}
    write(
        "top_decay",
        "top_widths",
        description,
        top_decay(),
        values,
        [0.02, 0.012, 0.012],
        systematics,
        [TOP_MASS] * 3,
    )


def write_top_width_helicity():
    """The width and two helicity fractions as POPxf functions of the partial widths, with their measurements."""
    (folder := TABLES / "top_width_helicity").mkdir(exist_ok=True)
    table, widths = top_decay(), ["Gamma_0", "Gamma_L", "Gamma_R"]
    total = " + ".join(widths)
    observables = {"Gamma_t": total, "F_0": f"Gamma_0 / ({total})", "F_L": f"Gamma_L / ({total})"}
    monomials = {key: sorted(["", "", *key.replace("SM", "").split("*")])[-2:] for key in table}
    metadata = {
        "observable_names": list(observables),
        "parameters": sorted({name for pair in monomials.values() for name in pair if name}),
        "basis": {"custom": "SMEFiT names, in TeV^-2. Leading order, with a massless b quark. Widths are in GeV."},
        "scale": TOP_MASS,
        "polynomial_names": widths,
        "observable_expressions": [
            {"expression": text, "variables": dict(zip(widths, widths, strict=True))} for text in observables.values()
        ],
    }
    data = {"polynomial_central": {str(tuple(monomials[key])): rounded(column) for key, column in table.items()}}
    content = {"$schema": "https://json.schemastore.org/popxf-1.0.json", "metadata": metadata, "data": data}
    (folder / "predictions.json").write_text(json.dumps(content, indent=1) + "\n")
    (folder / "measured.csv").write_text(
        "bin,data,error,comment\n"
        'Gamma_t,1.43,0.17,"GeV, as quoted by Bodwin and Chung, arXiv:1912.09843"\n'
        'F_0,0.684,0.0146,"ATLAS, arXiv:2209.14903, as recorded in the SMEFiT database"\n'
        'F_L,0.318,0.0082,"ATLAS, arXiv:2209.14903, as recorded in the SMEFiT database"\n'
    )
    (folder / "correlation.csv").write_text(",Gamma_t,F_0,F_L\nGamma_t,1,0,0\nF_0,0,1,-0.31\nF_L,0,-0.31,1\n")


def write_synthetic_global(rng):
    for name, (size, error, coefficients) in SYNTHETIC.items():
        scales = np.geomspace(100, 1500, size)
        sm = 100 * (100 / scales) ** 1.5
        growth = 2.5 * error * np.sqrt(scales / 400)
        amplitudes = [
            {"SM": np.sqrt(sm) * interferes} | {c: np.sqrt(sm) * growth * rng.normal(size=size) for c in coefficients}
            for interferes in (1, 0)
        ]
        table = squared(amplitudes)
        systematics = {"CORR": 0.5 * error * sm * np.linspace(-1, 1, size)}
        systematics |= {} if "z_pole" in name else {"LUMI": 0.02 * sm}
        values = sm * (1 + error * rng.normal(size=size)) + sum(rng.normal() * s for s in systematics.values())
        write(
            "synthetic_global",
            name,
            "Synthetic.",
            table,
            values,
            error * sm,
            systematics,
            scales,
            0.3 * error,
        )
    # ttH measures the square of the top Yukawa coupling, and tH only weakly prefers its SM sign.
    table = squared([{"SM": np.array([1.0, 0.4]), "Otp": -V2 * np.array([1.0, 0.05])}])
    write("synthetic_global", "synthetic_tth", "Synthetic.", table, [1.02, 0.15], [0.2, 0.035], {}, [470, 300])


if __name__ == "__main__":
    write_top_decay()
    write_top_width_helicity()
    write_synthetic_global(np.random.default_rng(2027))
