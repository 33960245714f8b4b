"""A result's samples as the objects of pandas, GetDist, anesthetic and ArviZ, all of them optional."""

import re
from importlib import import_module
from typing import Any

import numpy as np

from bayesfit.arrays import Array
from bayesfit.errors import InputError, NoMeaning
from bayesfit.methods.best_point import sample_chi2
from bayesfit.result.result import Result
from bayesfit.tables.symbols import usual_symbol


def to_pandas(result: Result) -> Any:
    """A `DataFrame` with a row for each sample. Its `attrs` hold the verdict and the evidence."""
    frame = optional("pandas").DataFrame(samples(result), columns=result.names, copy=True)
    frame.attrs = _attributes(result)
    return frame


def to_getdist(result: Result) -> Any:
    """`MCSamples` that know the prior's limits, so that GetDist corrects its densities there."""
    names, labels = getdist_names(result)
    chain = optional("getdist").MCSamples(
        samples=samples(result).copy(),
        loglikes=-log_posterior(result),
        names=names,
        labels=labels,
        ranges=ranges(result),
        sampler="uncorrelated",
    )
    chain.caveats = result.caveats
    return chain


def to_anesthetic(result: Result, nested: bool = False) -> Any:
    """Equally weighted `Samples` with logL = -chi2 / 2, or if `nested` the run itself as `NestedSamples`.

    The run explores L x prior / reference over a reference Gaussian. Its weights and its logZ are the fit's, but
    its logL, and so anesthetic's D_KL, `prior()` and `beta`, refer to that Gaussian. Hence it is not the default.
    """
    _refuse_names(result, "logL|logL_birth|nlive|insertion|weights|labels", "anesthetic")
    anesthetic = optional("anesthetic")
    details = {"columns": result.names, "labels": [f"${label}$" for label in _labels(result)]}
    if not nested:
        exported = anesthetic.Samples(samples(result).copy(), logL=-sample_chi2(result) / 2, **details)
    elif not (run := result.group("nested")):
        raise NoMeaning(f"this {result.method} fit has no nested run. Leave out `nested`.")
    elif len(np.unique(run["runs/reference"], axis=0)) > 1:
        raise NoMeaning("this result merges several seeds, whose likelihood contours differ. Leave out `nested`.")
    else:
        exported = anesthetic.NestedSamples(
            result.problem.parameters.values(run["points"]).copy(),
            logL=run["log_likelihood"],
            logL_birth=run["log_likelihood_birth"],
            logzero=-np.inf,  # points beyond the prior's limits have a very low logL, and still count as volume
            **details,
        )
    exported.attrs = _attributes(result)
    return exported


def to_arviz(result: Result) -> Any:
    """`InferenceData` with one chain, or from ArviZ 1.0 on the `DataTree` that replaces it."""
    tree, arviz = data_tree(result), optional("arviz")
    return arviz.from_datatree(tree) if arviz.__version__.startswith("0.") else tree


def data_tree(result: Result) -> Any:
    """The groups that ArviZ expects."""
    if not result.kind.is_posterior and result.samples is not None:
        raise NoMeaning("ArviZ would call the replicas' best fits a posterior, which they are not. Export CSV.")
    _refuse_names(result, r"chain|draw|.*/.*", "ArviZ")
    xarray, columns = optional("xarray"), samples(result).T

    def group(arrays: dict[str, Array]) -> Any:
        variables = {name: (("chain", "draw"), array[None].copy()) for name, array in arrays.items()}
        return xarray.Dataset(variables, {"chain": [0], "draw": np.arange(columns.shape[1])}, _attributes(result))

    statistics = {"lp": log_posterior(result), "chi2": sample_chi2(result)}
    posterior = dict(zip(result.names, columns, strict=True))
    return xarray.DataTree.from_dict({"posterior": group(posterior), "sample_stats": group(statistics)})


def samples(result: Result) -> Array:
    _ = result.distribution.points  # refuses a result that has none
    assert result.samples is not None
    return result.samples


def log_posterior(result: Result) -> Array:
    """Up to a constant."""
    return -(sample_chi2(result) + result.problem.prior.chi2(result.distribution.points)) / 2


def ranges(result: Result) -> dict[str, list[float | None]]:
    """The prior's limits, where the samples respect them."""
    free, prior = result.distribution.points, result.problem.prior
    limits = zip(result.problem.free, prior.low, prior.high, free.min(axis=0), free.max(axis=0), strict=True)
    return {
        name: [float(end) if np.isfinite(end) else None for end in (low, high)]
        for name, low, high, least, most in limits
        if low <= least and most <= high and not result.problem.settings.ignore_limits
    }


def getdist_names(result: Result) -> tuple[list[str], list[str]]:
    """Names, with the star that marks a derived parameter, and labels."""
    _refuse_names(result, r".*[\s*?].*", "GetDist")
    return [name + "*" * (name not in result.problem.free) for name in result.names], _labels(result)


def optional(package: str) -> Any:
    try:
        return import_module(package)
    except ModuleNotFoundError as error:
        raise InputError(f"this export needs {error.name}. Install it: pip install 'bayesfit-eft[export]'") from None


def _labels(result: Result) -> list[str]:
    """TeX for math mode, without dollars."""
    coefficients = result.problem.parameters.coefficients
    return [_in_math_mode(coefficients[name].label or usual_symbol(name) or name) for name in result.names]


def _in_math_mode(label: str) -> str:
    """A label is text, with mathematics between dollars."""
    pieces = re.split(r"(?<!\\)\$", " ".join(label.split()))
    if len(pieces) % 2 == 0:  # a dollar that has no partner is text
        pieces = ["$".join(pieces)]
    for index, piece in enumerate(pieces):
        if index % 2:
            # GetDist's files take ! for a backslash, and matplotlib has no \Box.
            pieces[index] = re.sub(r"\\Box\b", r"\\mathrm{Box}", piece.replace(r"\!", ""))
        elif piece:
            text = re.sub(r"([_%${} ])", r"\\\1", re.sub(r"[\\^~&]", " ", piece.replace(r"\$", "$")))
            pieces[index] = rf"\mathrm{{{text}}}".replace("#", r"\sharp ")  # which would start a comment
    return "".join(pieces)


def _attributes(result: Result) -> dict[str, Any]:
    known = {key: getattr(result, key) for key in ("method", "seed", "log_evidence", "log_evidence_error")}
    known |= {"verdict": str(result.verdict), "caveats": " ".join(result.caveats) or None}
    return {key: value for key, value in known.items() if value is not None}


def _refuse_names(result: Result, pattern: str, package: str) -> None:
    taken = [name for name in result.names if re.fullmatch(pattern, name)]
    if taken:
        raise InputError(f"{package} cannot take the name {taken[0]!r}. Rename that coefficient, or export CSV.")
