"""How texts, records, arrays and polynomials are kept in HDF5."""

import json
from typing import Any

import h5py
import numpy as np
from scipy import sparse

from bayesfit.arrays import Array


def store(group: h5py.Group, content: dict[str, Any]) -> None:
    """A dict is stored as JSON, a tuple as strings, and a sparse matrix as a group."""
    for key, value in content.items():
        if isinstance(value, dict):
            group[key] = json.dumps(value)
        elif isinstance(value, tuple):
            group.create_dataset(key, (len(value),), h5py.string_dtype(), list(value))
        elif sparse.issparse(value):
            parts = ("data", "indices", "indptr", "shape")
            store(group, {f"{key}/{part}": np.asarray(getattr(value, part)) for part in parts})
        elif value is not None:
            group.create_dataset(key, data=value, fletcher32=bool(np.ndim(value) and np.size(value)))


def texts(group: h5py.Group, key: str) -> tuple[str, ...]:
    return tuple(group[key].asstr()[...])


def record(group: h5py.Group, key: str) -> dict[str, Any]:
    return json.loads(group[key][()])


def matrix(group: h5py.Group, key: str) -> sparse.csr_array:
    return _checked(*(group[key][part][...] for part in ("data", "indices", "indptr", "shape")))


class Packed:
    """Many small arrays end to end in one, as HDF5 is slow with thousands. JSON says where each one lies."""

    def __init__(self) -> None:
        self._arrays, self._size = [np.zeros(0)], 0

    @property
    def numbers(self) -> Array:
        return np.concatenate(self._arrays)

    def described(self, value: Any) -> Any:
        """`value` as JSON can hold it, with its arrays added to the numbers."""
        if sparse.issparse(value):
            rows = sparse.csr_array(value)
            return {"$sparse": self.described([rows.data, rows.indices, rows.indptr, rows.shape])}
        if isinstance(value, np.ndarray):
            self._arrays.append(value.ravel())
            self._size += value.size
            return {"$start": self._size - value.size, "shape": value.shape}
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, dict):
            return {key: self.described(each) for key, each in value.items()}
        return [self.described(each) for each in value] if isinstance(value, tuple | list) else value


def unpacked(value: Any, numbers: Array) -> Any:
    """The converse of `Packed.described`. Lists come back as tuples."""
    if isinstance(value, list):
        return tuple(unpacked(each, numbers) for each in value)
    if not isinstance(value, dict):
        return value
    if "$sparse" in value:
        return _checked(*unpacked(value["$sparse"], numbers))
    if "$start" in value:
        return numbers[value["$start"] :][: np.prod(value["shape"], dtype=int)].reshape(value["shape"])
    return {key: unpacked(each, numbers) for key, each in value.items()}


def _checked(data: Array, indices: Array, indptr: Array, shape: Any) -> sparse.csr_array:
    stored = sparse.csr_array((data, indices.astype(int), indptr.astype(int)), shape=tuple(shape))
    stored.check_format()
    return stored
