"""A dataset's values and errors as a SMEFiT measurement file."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bayesfit.arrays import Array
from bayesfit.model.dataset import Dataset
from bayesfit.model.likelihood.uncertainty import Uncertainty


def measurement_content(dataset: Dataset, parts: Sequence[Uncertainty], description: str) -> dict[str, Any]:
    size = len(dataset.values)
    statistical = [part for part in parts if part.origin == "statistical" and part.sigmas is not None]
    rows = [row for part in parts if part not in statistical for row in _rows(part)] or [("UNCORR", np.zeros(size))]
    errors = np.sqrt(sum((part.variances for part in statistical), np.zeros(size)))
    return {
        "dataset_name": dataset.name,
        "description": description,
        **({"luminosity": dataset.luminosity} if dataset.luminosity else {}),
        "num_data": size,
        "num_sys": len(rows),
        "data_central": _collapsed(dataset.values.tolist()),
        "statistical_error": _collapsed(errors.tolist()),
        "systematics": [_collapsed(shift.tolist()) for _, shift in rows],
        "sys_names": _collapsed([name for name, _ in rows]),
        "sys_type": _collapsed(["ADD"] * len(rows)),
    }


def _rows(part: Uncertainty) -> list[tuple[str, Array]]:
    prefix = "THEORY" if part.origin == "theory" else ""
    if part.sigmas is not None:
        return [(f"{prefix}UNCORR", part.sigmas)]
    return [(part.name if part.shared else f"{prefix}CORR", shift) for shift in part.sources()]


def _collapsed(values: list[Any]) -> Any:
    """SMEFiT needs a scalar where there is one value."""
    return values[0] if len(values) == 1 else values
