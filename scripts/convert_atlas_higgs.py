"""Convert the ATLAS Higgs combination HIGG-2022-17, as the Fiteft package transcribes it, to CSV tables and configs.

The configs are {ratio,linear}-{linear-variance,mean}.toml: two models, each with two rules for the asymmetric errors.
They fit the paper's 19 directions.
"""

import argparse
import csv
import re
from pathlib import Path

import numpy as np
import tomli_w

MODELS = {"ratio": "fit_non-linear.csv", "linear": "fit_linear.csv"}
RULES = {"linear-variance": "variable gaussian 0", "mean": "normal gaussian"}
PARTS = ("production", "decay", "acceptance")
PRIOR_MARGIN = 1.0  # a prior reaches this many lengths of the authors' scan beyond each of its ends


def convert(source, folder):
    """Write the tables and the configs, and return the configs' paths by model and rule."""
    folder.mkdir(parents=True, exist_ok=True)
    bins = _records(source / "observable.csv")
    labels = [f"{each['production']} {each['decay']}" for each in bins]
    measured = [[label, each["central"], *_errors(each)] for label, each in zip(labels, bins, strict=True)]
    _write(folder / "strengths.csv", ["bin", "data", "error_up", "error_down"], measured)
    correlations = [[f"{row[0]} {row[1]}", *row[2:]] for row in _rows(source / "correlation.csv")[3:]]
    _write(folder / "correlation.csv", ["bin", *(row[0] for row in correlations)], correlations)

    directions, slopes = _slopes(source)
    for part in PARTS:
        rows = [[label, 1, *slopes[each[part]]] for label, each in zip(labels, bins, strict=True)]
        _write(folder / f"{part}.csv", ["bin", "SM", *directions], rows)
    _write(folder / "width.csv", ["SM", *directions], [[1, *slopes["H->all"]]])

    configs = {}
    for model in MODELS:
        for rule in RULES:
            configs[model, rule] = folder / f"{model}-{rule}.toml"
            configs[model, rule].write_text(tomli_w.dumps(_config(source, model, rule)))
    return configs


def stored_profiles(source, model, rule):
    """The authors' profile of each direction, as rows of a value and its chi2."""
    profiles = {}
    for point in _records(source / MODELS[model]):
        if point["likelihood_type"] == RULES[rule]:
            profiles.setdefault(_identifier(point["name"]), []).append([float(point["val"]), float(point["L"])])
    return {name: np.array(points) for name, points in profiles.items()}


def _config(source, model, rule):
    dataset = {
        "name": "ATLAS_Higgs",
        "measurement": "strengths.csv",
        "correlation": "correlation.csv",
        "asymmetric": rule,
        "theory": {part: f"{part}.csv" for part in (*PARTS, "width")},
        "formula": "(production + decay + acceptance - 2) / width",  # the paper keeps the numerator linear
    }
    coefficients = {}
    for name, profile in stored_profiles(source, "ratio", "mean").items():
        values = profile[:, 0]
        margin = PRIOR_MARGIN * np.ptp(values)
        coefficients[name] = {"min": _rounded(values.min() - margin), "max": _rounded(values.max() + margin)}
    order = {"quadratic": False, "expand": model == "linear"}
    return {"data": {"datasets": [dataset]}, "model": order, "coefficients": coefficients}


def _errors(record):
    """Up and down. A few have the wrong sign, and an empty lower error equals the upper one."""
    return abs(float(record["+total"])), abs(float(record["-total"] or record["+total"]))


def _slopes(source):
    """The names of the directions, and each process's relative slopes along them."""
    header, *rows = _rows(source / "rotate.csv")
    rotation = np.array([[float(cell or 0) for cell in row[1:]] for row in rows])
    slopes = {}
    for process in _records(source / "parametrization.csv"):
        slopes[process["bin"]] = (rotation @ [float(process[operator] or 0) for operator in header[1:]]).tolist()
    return [_identifier(row[0]) for row in rows], slopes


def _identifier(name):
    """Such as e_1_ggF for e[1]ggF."""
    return re.sub(r"\W+", "_", name)


def _rounded(value):
    return float(f"{value:.2g}")


def _rows(path):
    return list(csv.reader(path.read_text(encoding="utf-8").splitlines()))


def _records(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def _write(path, header, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="the folder with observable.csv")
    parser.add_argument("output", type=Path, help="the folder to write to")
    options = parser.parse_args()
    print(*convert(options.source, options.output).values(), sep="\n")
