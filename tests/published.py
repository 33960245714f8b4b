"""Synthetic measurements in HEPData's layout and as CSV, for the readers' tests."""

import json
import tomllib

import numpy as np

FLAT = {"min": -5.0, "max": 5.0}


def bins(size):
    return [{"low": index, "high": index + 1} for index in range(size)]


def table(values, *variables, name="sigma"):
    independent = [{"header": {"name": "x"}, "values": rows} for rows in variables]
    return {"independent_variables": independent, "dependent_variables": [{"header": {"name": name}, "values": values}]}


def measured(errors, values=None, variable=None):
    """`errors` has for each label and bin a symerror, a pair (plus, minus), or None. A scalar is for one bin."""
    errors = {label: sizes if isinstance(sizes, list) else [sizes] for label, sizes in errors.items()}
    values = values or [10] * len(next(iter(errors.values())))

    def error(label, size):
        if isinstance(size, tuple):
            return {"label": label, "asymerror": {"plus": size[0], "minus": size[1]}}
        return {"label": label, "symerror": size}

    rows = [
        {"value": value, "errors": [error(label, own[i]) for label, own in errors.items() if own[i] is not None]}
        for i, value in enumerate(values)
    ]
    return table(rows, variable or bins(len(values)))


def matrix(entries, variable=None, name="m"):
    """From a square of numbers, or a dict by row and column."""
    entries = entries if isinstance(entries, dict) else {key: float(own) for key, own in np.ndenumerate(entries)}
    variable = variable or bins(1 + max(map(max, entries)))
    sides = [[variable[key[side]] for key in entries] for side in (0, 1)]
    return table([{"value": value} for value in entries.values()], *sides, name=name)


def csv(**columns):
    rows = [columns, *zip(*columns.values(), strict=True)]
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def load(project, content, sm=None, slopes=None, files=None, overrides=(), coefficients=None, **keys):
    """The problem of one measurement: a HEPData table, or the text of a CSV file. Matrices may be given in place."""
    files = dict(files or {})
    for key in keys.keys() & {"covariance", "correlation"}:
        if isinstance(keys[key], dict):
            files["matrix.json"], keys[key] = keys[key], "matrix.json"
    if isinstance(content, str):
        files["m.csv"], keys = content, {"measurement": "m.csv"} | keys
    elif content is not None:
        rows = content["dependent_variables"][0]["values"]
        sm = sm or [row["value"] if isinstance(row["value"], int | float) else 1 for row in rows]
        files["m.json"], keys = content, {"measurement": "m.json"} | keys
    if sm:
        files["t.csv"], keys = csv(SM=sm, c=slopes or [1] * len(sm)), {"theory": "t.csv"} | keys
    for name, own in files.items():
        (project.folder / name).write_text(own if isinstance(own, str) else json.dumps(own))
    return project.problem(*overrides, data={"datasets": [{"name": "d", **keys}]}, coefficients=coefficients)


def covariance(*arguments, **keys):
    return load(*arguments, **keys).data.covariance.toarray()


def error_of_c(problem):
    """For a chi2 that is a parabola in the one coefficient."""
    below, middle, above = problem.chi2([[-1.0], [0.0], [1.0]])
    return ((below + above) / 2 - middle) ** -0.5


def printed(values, digits):
    return [float(f"{value:.{digits}g}") for value in values]


def real(shared, project, name, **keys):
    """The problem of a config among the shared faults, with further keys for its dataset."""
    path = shared / f"faults/{name}.toml"
    content = tomllib.loads(path.read_text())
    [entry] = content["data"]["datasets"]
    paths = entry.keys() & {"measurement", "theory", "covariance", "correlation"}
    entry |= {key: str(path.parent / entry[key]) for key in paths} | keys
    return project.problem(data={"datasets": [entry]}, coefficients=content["coefficients"])
