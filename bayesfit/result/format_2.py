"""The likelihood of a result file of format 2, kept as it was in that fit."""

from dataclasses import replace

import numpy as np

from bayesfit.model.dataset import Dataset


def completed(dataset: Dataset) -> Dataset:
    """Its counts had SMEFiT's floor, and its tables never dipped between nodes."""
    arrays = dataset.arrays | ({"monotone": np.ones(1)} if dataset.likelihood == "curve" else {})
    return replace(dataset, negative_counts="floor", arrays=arrays)
