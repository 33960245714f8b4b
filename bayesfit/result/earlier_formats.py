"""What result files of earlier formats lack, made good as they are read."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from bayesfit.config.settings import FitSettings
from bayesfit.model.dataset import Dataset, Provenance, frame_of
from bayesfit.model.likelihood.uncertainty import Uncertainty
from bayesfit.result.result import Result


def settings_of_format_1(stored: FitSettings) -> FitSettings:
    """Its linear and iterative fits ignored the priors' limits."""
    return stored.model_copy(update={"ignore_limits": stored.method in ("linear", "iterative")})


def datasets_of_format_1(
    datasets: Sequence[Dataset], covariance: sparse.csr_array, links: Mapping[str, Sequence[str]], config: str
) -> list[Dataset]:
    """They were all Gaussian, with one whole covariance. They get errors that add up to it."""
    owner = np.repeat(np.arange(len(datasets)), [len(dataset.values) for dataset in datasets])
    entries = covariance.tocoo()
    joined = sparse.coo_array((np.ones(entries.nnz), (owner[entries.row], owner[entries.col])))
    count, labels = connected_components(joined, directed=False)
    parts: list[list[Uncertainty]] = [[] for _ in datasets]
    for label in range(count):
        members, points = np.flatnonzero(labels == label), np.flatnonzero(labels[owner] == label)
        block = covariance[points][:, points]
        if len(members) == 1:
            parts[members[0]].append(Uncertainty("total", "unknown", matrix=block))
            continue
        # Each column of the Cholesky factor acts as a systematic that the datasets share.
        for point, source in zip(points, np.linalg.cholesky(block.toarray()).T, strict=True):
            for member in members:
                if (shift := source[owner[points] == member]).any():
                    parts[member].append(Uncertainty(f"total {point}", "unknown", shifts=shift[None], shared=True))
    for dataset, own in zip(datasets, parts, strict=True):
        # Only the names of the true systematics are known.
        nothing = np.zeros((1, len(dataset.values)))
        names = [name for name, linked in links.items() if dataset.name in linked]
        own += [Uncertainty(name, "systematic", shifts=nothing, shared=True) for name in names]
    start = tomllib.loads(config).get("model", {}).get("running", {}).get("from_scale")
    provenance = Provenance(frame=frame_of(start) if config else "")
    pairs = zip(datasets, parts, strict=True)
    return [replace(dataset, uncertainties=tuple(own), provenance=provenance) for dataset, own in pairs]


def dataset_of_format_2(dataset: Dataset) -> Dataset:
    """Its counts had SMEFiT's floor, and its tables never dipped between nodes."""
    arrays = dataset.arrays | ({"monotone": np.ones(1)} if dataset.likelihood == "curve" else {})
    return replace(dataset, negative_counts="floor", arrays=arrays)


def completed(result: Result) -> Result:
    """Before format 4, only the names of its arrays told the kind of a result's distribution."""
    own = result.group(result.method)
    signs = {
        "masses": "mass profile",
        "pairs": "pair curves",
        "grid": "curves",
        "exact": "truncated gaussian",
        "factor": "gaussian",
    }
    result.form = next((form for key, form in signs.items() if key in own), "samples")
    if result.form == "gaussian" and "sampled" not in own:
        # Format 1 took the tangent of every expression that has a slope, unless the model is linear.
        curved = np.isin(result.names, result.problem.parameters.nonlinear)
        result.arrays[f"{result.method}/sampled"] = curved & (result.problem.is_linear | (own["sigma"] == 0))
    return result
