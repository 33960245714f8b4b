"""The kinds of term: for each, random files for bayesfit to read, and the manual's formula for their chi2.

A new kind joins the trial by its entry in `TERMS`. A test fails until each module of `likelihood/terms` has one.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from trial.predictions import Prediction, Table

FLOOR = 1e-6
_PROPOSALS = 300_000


@dataclass
class Piece:
    """One dataset, or one term under `[extra]`. `chi2` takes predictions and data, with the bins along the last axis.

    `shifts` has the shift of the predictions for each nuisance parameter. `unwalled` is chi2 with its wall taken away.
    """

    name: str
    predict: Callable
    chi2: Callable
    errors: np.ndarray
    write: Callable  # from the values, to the files' texts and the config's keys
    shifts: dict = field(default_factory=dict)
    values: np.ndarray | None = None
    is_extra: bool = False
    is_gaussian: bool = False
    is_python: bool = False
    counts: str = ""
    unwalled: Callable | None = None

    def draw(self, t, rng):
        """Data for each row of predictions. The difference of the two has the density exp(-chi2 / 2)."""
        if self.counts:
            return rng.poisson(np.maximum(t, FLOOR)).astype(float)
        unit = rng.standard_normal((_PROPOSALS if len(t) > 1 else 2000, len(self.errors)))
        differences = 2 * self.errors * unit
        weights = np.exp(((unit**2).sum(axis=1) - self.chi2(differences, 0.0)) / 2)
        return t - differences[rng.choice(len(unit), len(t), p=weights / weights.sum())]


def csv(columns):
    rows = zip(*columns.values(), strict=True)
    lines = [",".join(cell if isinstance(cell, str) else repr(float(cell)) for cell in row) for row in rows]
    return "\n".join([",".join(columns), *lines]) + "\n"


def _dataset(name, prediction, errors, **keys):
    """The writer of a CSV table with these columns of errors."""

    def write(values):
        entry, measured = {"name": name, "measurement": f"{name}.csv"} | keys, {"data": values} | errors
        if prediction.bottom is None:
            return {f"{name}.csv": csv(measured | prediction.top.headed)}, entry
        if prediction.rest and "likelihood" not in keys and "level" not in errors:  # counts and limits are no spectrum
            entry |= {"normalise": True, "drop_bins": [len(values)]}
            return {f"{name}.csv": csv(_spectrum(prediction, values, errors))}, entry
        files = {f"{name}.csv": measured, f"{name}_N.csv": prediction.top.headed}
        files[f"{name}_D.csv"] = prediction.bottom.headed
        entry |= {"theory": {"N": f"{name}_N.csv", "D": f"{name}_D.csv"}, "formula": "N / D"}
        return {path: csv(columns) for path, columns in files.items()}, entry

    return write


def _spectrum(prediction, values, errors):
    """The columns of all its bins. The last is dropped from the fit, so its errors do not matter."""
    columns = {"data": [*values, prediction.total - sum(values)]}
    columns |= {key: [*column, column[0]] for key, column in errors.items()}
    return columns | {key: [*column, *prediction.rest.headed[key]] for key, column in prediction.top.headed.items()}


def _form(precision):
    return lambda t, values: np.einsum("...i,ij,...j->...", t - values, precision, t - values)


def _of_operators(names):
    return lambda operators: np.stack(np.broadcast_arrays(*(operators[name] for name in names)), axis=-1)


def gaussian(rng, name, model, nuisances, shared=None):
    """With a correlated systematic, and perhaps one that is `shared` with counts."""
    size = len(model.free) + int(rng.integers(2))
    stat, correlated = rng.uniform(0.5, 2, size), rng.normal(0, 0.7, size)
    prediction, covariance = model.predict(rng, model.operators, 10 * stat, stat), np.diag(stat**2)
    covariance += np.outer(correlated, correlated)
    shifts = {shared: stat * rng.uniform(0.3, 1, size)} if shared else {}
    columns = {"stat": stat, "syst:CORR": correlated} | {f"syst:{key}": shift for key, shift in shifts.items()}
    chi2, write = _form(np.linalg.inv(covariance)), _dataset(name, prediction, columns)
    return Piece(name, prediction, chi2, np.sqrt(covariance.diagonal()), write, shifts, is_gaussian=True)


def limit(rng, name, model, nuisances):
    upper, level = rng.uniform(1, 5), rng.choice([0.9, 0.95])
    sigma = np.array([upper / {0.9: 1.6448536, 0.95: 1.9599640}[level]])
    prediction = model.predict(rng, model.operators, 0.3 * sigma, sigma)
    table = _dataset(name, prediction, {"level": [level]})
    chi2, write = _form(np.diag(sigma**-2)), lambda _: table([f"<{upper!r}"])
    return Piece(name, prediction, chi2, sigma, write, values=np.zeros(1), is_gaussian=True)


def asymmetric(rule):
    def make(rng, name, model, nuisances):
        size = int(rng.integers(1, 4))
        up = rng.uniform(0.5, 2, size)
        down = up * rng.uniform(1.1, 2.2, size) ** rng.choice([-1, 1], size)

        def chi2(t, values):
            r = t - values
            if rule == "interpolated":
                return ((r * (up + down) / (2 * up * down + (up - down) * np.clip(r, -down, up))) ** 2).sum(axis=-1)
            variance = up * down + (up - down) * r
            return np.where(variance > 0, r**2 / variance, np.inf).sum(axis=-1)

        prediction = model.predict(rng, model.operators, 10 * up, up)
        write = _dataset(name, prediction, {"error_up": up, "error_down": down}, asymmetric=rule)
        return Piece(name, prediction, chi2, np.maximum(up, down), write)

    return make


def _deviances(t, n):
    return 2 * (t - n + np.where(n > 0, n * np.log(np.maximum(n, FLOOR) / t), 0))


def _count_errors(rng, name, sm, nuisances):
    """The columns of errors, and the few nuisance parameters that they amount to."""
    scale, first = np.sqrt(sm + 0.3), 1.0 * (np.arange(len(sm)) == 0)
    columns, shifts = {}, {}
    for kind in rng.choice(["own", "many", "shared", "shared"], nuisances):
        key = f"{name}{len(shifts)}"
        if kind == "shared":
            shifts[key] = columns[f"syst:{key}"] = (
                scale * rng.uniform(0.2, 1, len(sm)) * rng.choice([1, 1, -1], len(sm))
            )
            continue
        shifts[key], sources = first * scale * rng.uniform(0.3, 1.3), 1 if kind == "own" else int(rng.integers(2, 12))
        columns |= {f"syst:{key}_{source}": shifts[key] / np.sqrt(sources) for source in range(sources)}
    return columns, shifts


def counts(rule):
    def make(rng, name, model, nuisances):
        sm = 10 ** rng.uniform(*[(-1.3, 0.3), (-0.5, 1.2), (0.5, 3)][rng.integers(3)], int(rng.integers(1, 5)))
        # The floor is meant for small deficits, as in bins that expect next to nothing.
        prediction = model.predict(rng, model.operators, sm, np.sqrt(sm) * (0.25 if rule == "floor" else 1))
        columns, shifts = _count_errors(rng, name, sm * (0.1 if rule == "floor" else 1), nuisances)

        def floored(t, n):
            return _deviances(np.where(t <= 0, FLOOR, t), n).sum(axis=-1)

        def walled(t, n):
            return np.where(t >= 0, _deviances(t, n), np.inf).sum(axis=-1)

        def unwalled(t, n):
            return walled(np.where((t < 0) & (n == 0), 0, t), n)

        write = _dataset(name, prediction, columns, likelihood="poisson", negative_counts=rule)
        piece = Piece(name, prediction, floored if rule == "floor" else walled, np.sqrt(sm), write, shifts, counts=rule)
        piece.unwalled = None if rule == "floor" or shifts else unwalled
        return piece

    return make


def form(rng, name, model, nuisances):
    names = model.operators[: len(model.free)]
    root = rng.normal(size=(len(names) + 1, len(names)))
    precision = root.T @ root + 0.2 * np.eye(len(names))

    def write(values):
        return {}, {"operators": names, "precision": precision.tolist(), "mean": values.tolist()}

    errors = np.sqrt(np.linalg.inv(precision).diagonal())
    return Piece(name, _of_operators(names), _form(precision), errors, write, is_extra=True, is_gaussian=True)


def curve(rng, name, model, nuisances):
    """A parabola on a coarse grid, or a skewed curve on a finer one. It may end within its own posterior."""
    names = model.operators[: int(rng.integers(1, min(2, len(model.free)) + 1))]
    sigma, correlation = rng.uniform(0.3, 1, len(names)), rng.uniform(-0.6, 0.6)
    skew = rng.choice([0, 1]) * rng.uniform(-0.2, 0.2)
    step = rng.uniform(0.2, 0.9) if skew else rng.uniform(0.5, 5)
    axes = []
    for own in sigma:
        below, above = rng.permutation([rng.uniform(6, 12), rng.uniform(0.7, 2) if rng.random() < 0.3 else 7])
        axes.append(own * (np.arange(-np.ceil(below / step), np.ceil(above / step) + 2) - rng.random()) * step)
    low, high = np.array([axis[[0, -1]] for axis in axes]).T

    def whole(t, values):
        z = (t - values) / sigma
        z = z * (1 + skew * np.tanh(z / 2))
        return (z**2).sum(axis=-1) + (2 * correlation * z[..., 0] * z[..., 1] if len(names) > 1 else 0)

    def chi2(t, values):
        return np.where(((t - values >= low) & (t - values <= high)).all(axis=-1), whole(t, values), np.inf)

    labels, keys, predict, shifts, files = names, {"curve": f"{name}.csv"}, _of_operators(names), {}, {}
    if nuisances and len(names) == 1:  # an observable with a theory error
        labels, keys["theory"], shifts = ["rate"], f"{name}_theory.csv", {name: sigma * rng.uniform(0.3, 1)}
        predict = Prediction(Table(model.predict(rng, model.operators, sigma, sigma).top.columns))
        files[keys["theory"]] = csv({"bin": labels, "theory_error": shifts[name]} | predict.top.headed)

    def write(values):
        nodes = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes))
        columns = dict(zip(labels, (nodes + values).T, strict=True)) | {"chi2": 3 + whole(nodes, 0.0)}
        return files | {f"{name}.csv": csv(columns)}, keys

    return Piece(name, predict, chi2, 1.3 * sigma, write, shifts, is_extra=True, unwalled=whole)


def python(rng, name, model, nuisances):
    operator, width = model.operators[0], float(rng.uniform(1, 3))

    def write(values):
        formula = f"9 * np.log1p(((c[{operator!r}] - {values[0]}) / {width}) ** 2)"
        text = f"import numpy as np\n\ndef chi2(c):\n    return {formula}\n"
        return {f"{name}.py": text}, {"file": f"{name}.py", "function": "chi2", "coefficients": [operator]}

    def chi2(t, values):
        return 9 * np.log1p(((t - values) / width) ** 2).sum(axis=-1)

    return Piece(name, _of_operators([operator]), chi2, np.array([width / 2]), write, is_extra=True, is_python=True)


# Each with the module of bayesfit.model.likelihood.terms that it tries.
TERMS = {
    "gaussian": (gaussian, "gaussian"),
    "limit": (limit, "gaussian"),
    "interpolated": (asymmetric("interpolated"), "asymmetric"),
    "linear variance": (asymmetric("linear-variance"), "asymmetric"),
    "counts": (counts("forbidden"), "poisson"),
    "counts with a floor": (counts("floor"), "poisson"),
    "counts with nuisances": (counts("forbidden"), "poisson"),
    "form": (form, "form"),
    "curve": (curve, "curve"),
    "python": (python, None),
}
