"""The one-loop equations as sparse tables. With t = ln(scale), they are

    d couplings / dt = a polynomial in the SM's couplings
    d coefficients / dt = Gamma(couplings) coefficients

They hold for every scale, mass and fit, so they are derived once and cached.
"""

import hashlib
import os
import warnings
from collections.abc import Callable
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from types import ModuleType

import numpy as np
from platformdirs import user_cache_path
from scipy import sparse

from bayesfit.array_files import load_arrays, save_arrays
from bayesfit.arrays import Array, Arrays
from bayesfit.basis.running.couplings import COUPLINGS
from bayesfit.errors import InputError
from bayesfit.version import __version__


@dataclass(frozen=True, eq=False)
class Equations:
    """`names` are the real Warsaw coefficients. A row of `products` has places in (1, *couplings, *their conjugates).

    A row of `coupling_terms` is (coupling, product): that coupling's slope has the product, times the row's weight.
    A row of `mixing_terms` is (to, from, product), likewise for the real part that makes that entry of Gamma.
    """

    names: Array
    products: Array
    coupling_terms: Array
    coupling_weights: Array
    mixing_terms: Array
    mixing_weights: Array

    def products_of(self, couplings: Array) -> Array:
        return np.concatenate([[1], couplings, couplings.conj()])[self.products].prod(axis=1)

    def coupling_slopes(self, products: Array) -> Array:
        return self._coupling_table @ products

    def gamma(self, products: Array) -> sparse.csr_array:
        pattern, weights = self._gamma_table
        gamma = copy(pattern)  # making a sparse matrix anew would take longer than using it
        gamma.data = np.ascontiguousarray((weights @ products).real)
        return gamma

    def reached_from(self, names: list[str]) -> "Equations":
        """Only these coefficients, and those that they generate."""
        target, source, _ = self.mixing_terms.T
        reached, count = np.isin(self.names, names), 0
        while count < reached.sum():
            count = reached.sum()
            reached[target[reached[source]]] = True
        kept = reached[source]
        terms = self.mixing_terms[kept]
        terms[:, :2] = (np.cumsum(reached) - 1)[terms[:, :2]]
        couplings = self.coupling_terms, self.coupling_weights
        return Equations(self.names[reached], self.products, *couplings, terms, self.mixing_weights[kept])

    @cached_property
    def places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.names.tolist())}

    @cached_property
    def _coupling_table(self) -> Array:
        table = np.zeros((len(COUPLINGS), len(self.products)), dtype=complex)
        table[tuple(self.coupling_terms.T)] = self.coupling_weights
        return table

    @cached_property
    def _gamma_table(self) -> tuple[sparse.csr_array, sparse.csr_array]:
        """Gamma's pattern, and the weights that turn the products into its entries, which go by row."""
        target, source, product = self.mixing_terms.T
        size = len(self.names)
        codes, entry = np.unique(target * size + source, return_inverse=True)
        gamma = sparse.csr_array((np.ones(len(codes)), np.divmod(codes, size)), shape=(size, size))
        return gamma, sparse.csr_array((self.mixing_weights, (entry, product)), shape=(len(codes), len(self.products)))


@cache
def equations(all_yukawas: bool) -> Equations:
    """Without `all_yukawas`, only the top has one, which leaves a twentieth of the terms."""
    return Equations(**_cached(f"equations {_versions()} {all_yukawas}", lambda: _derive(all_yukawas)))


def warsaw_names() -> list[str]:
    return equations(False).names.tolist()


def flavour_tensors() -> Array:
    """For each of the `warsaw_names`, the flattened tensor in flavour that it stands for, filled up with zeros."""
    return _cached(f"flavour tensors {_versions()}", lambda: _from_wilson().flavour_tensors())["tensors"]


def wcxf_names(eft: str, basis: str) -> set[str]:
    """The coefficients of a basis of WCxf, which are complex. There are none if wilson does not know the basis."""
    _versions()  # which says how to install wilson
    return _from_wilson().wcxf_names(eft, basis)


def _cached(key: str, compute: Callable[[], Arrays]) -> Arrays:
    """Kept on disk under a hash of all that they depend on."""
    folder = Path(os.environ.get("BAYESFIT_CACHE") or user_cache_path("bayesfit"))
    path = folder / f"running-{hashlib.sha256(key.encode()).hexdigest()[:32]}.npz"
    if not (arrays := load_arrays(path)):
        arrays = compute()
        with suppress(OSError):  # a cache that fails only costs time
            save_arrays(path, arrays)
    return arrays


def _versions() -> str:
    try:
        return f"{__version__} {version('wilson')}"
    except PackageNotFoundError:
        raise InputError(
            "running and WCxf's bases need wilson. Install it: pip install 'bayesfit-eft[running]'"
        ) from None


def _derive(all_yukawas: bool) -> Arrays:
    return _from_wilson().derive(all_yukawas)


def _from_wilson() -> ModuleType:
    with warnings.catch_warnings():
        # wilson loads rundec, whose SWIG wrapper crashes the interpreter where this warning is an error.
        warnings.filterwarnings("ignore", "builtin type .* has no __module__", DeprecationWarning)
        from bayesfit.basis.running import from_wilson

    return from_wilson
