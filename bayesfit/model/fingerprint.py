"""Hashes that tell problems apart. They ignore rounding, which varies with the machine."""

import hashlib
from collections.abc import Iterable, Sequence

import numpy as np
from scipy import sparse

from bayesfit.arrays import Array
from bayesfit.model.dataset import Dataset
from bayesfit.model.likelihood.covariance import joint_covariance
from bayesfit.model.likelihood.term import kind
from bayesfit.model.parameters import Parameters
from bayesfit.model.predictions import Predictions
from bayesfit.model.python_term import PythonTerm

_BITS = 24  # of each number that are kept


def problem_fingerprint(
    datasets: Sequence[Dataset],
    covariance: sparse.csr_array,
    predictions: Predictions,
    parameters: Parameters,
    python_terms: Sequence[PythonTerm],
) -> str:
    """Of all that the posterior depends on."""
    rows = predictions.polynomial
    values = np.concatenate([np.zeros(0), *(dataset.values for dataset in datasets)])
    plain = predictions.row >= 0
    # Data may differ from the SM in only their last digits, so it is the difference that is rounded.
    differences = np.zeros(len(rows))
    differences[predictions.row[plain]] = values[plain]
    described = (
        [(name, c.model_dump(exclude={"label", "group"}, exclude_none=True)) for name, c in parameters.given.items()],
        rows.names,
        [(point, formula.expression.text, formula.rows) for point, formula in predictions.formulas.items()],
        [_observed(dataset) for dataset in datasets],
        [(term.name, term.digest, term.coefficients) for term in python_terms],
    )
    required = parameters.require  # absent where it is empty, so that older results keep their hashes
    rows = rows.shifted(-differences)
    return _digest((*described, *required), [rows.monomials, *_parts(rows.table), *_parts(covariance)])


def data_fingerprint(datasets: Sequence[Dataset], python_terms: Sequence[PythonTerm]) -> str:
    """Of what was observed, in any order, whatever is predicted for it."""
    each = [_digest(_observed(d), _parts(sparse.csr_array(joint_covariance([d])))) for d in datasets]
    return _digest((sorted(each), sorted(term.digest for term in python_terms)), [])


def _observed(dataset: Dataset) -> str:
    """All of an observation but its covariance."""
    sides = [side for part in dataset.uncertainties for side in (part.up, part.down) if side is not None]
    rule = dataset.asymmetric if sides else "mean"
    arrays = [dataset.values, *(dataset.arrays[key] for key in sorted(dataset.arrays))]
    if rule != "mean":
        arrays += sides
    if dataset.unmeasured is not None:
        arrays.append(dataset.unmeasured)
    # The floor was once the only rule, and the hashes of fits that have it stay as they were.
    forbids = kind(dataset.likelihood).counts_events and dataset.negative_counts != "floor"
    return _digest((dataset.likelihood, "no negative counts" if forbids else rule), arrays)


def _parts(matrix: sparse.csr_array) -> list[Array]:
    matrix = matrix.sorted_indices()
    return [matrix.indptr, matrix.indices, matrix.data]


def _digest(described: object, arrays: Iterable[Array]) -> str:
    digest = hashlib.sha256(repr(described).encode())
    for array in arrays:
        digest.update(repr(array.shape).encode())
        digest.update(_rounded(array).tobytes())
    return digest.hexdigest()


def _rounded(array: Array) -> Array:
    if array.dtype.kind != "f":
        return array.astype(np.int32)
    mantissa, exponent = np.frexp(array + 0.0)  # adding zero turns -0 into 0
    return np.ldexp(np.round(mantissa * 2.0**_BITS), exponent)
