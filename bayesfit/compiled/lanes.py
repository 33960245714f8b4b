"""A numba type for one number of each of `LANES` walkers, which LLVM keeps in vector registers.

Plain loops over walkers vectorise too, but store each partial sum to memory, and are half as fast.
"""

import operator
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from bayesfit.arrays import Array
from bayesfit.compiled.cache import with_cache

LANES = 32
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)


def compiled(function: Callable[..., Any]) -> Any:
    return with_cache(numba.njit(nogil=True, error_model="numpy")(function))


# For the parts of compiled functions. Only these can take or return lanes.
inlined: Any = numba.njit(error_model="numpy", forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)


def empty_lanes(blocks: int, rows: int) -> Array:
    """An uninitialised (blocks, rows, LANES) array that starts on a cache line."""
    size = blocks * rows * LANES
    memory = np.empty(size + 8)
    start = -memory.__array_interface__["data"][0] % 64 // 8
    return memory[start : start + size].reshape(blocks, rows, LANES)


def to_lanes(array: Array) -> Array:
    """(n, rows) -> (blocks, rows, LANES). The spare lanes of the last block repeat the first points."""
    count, rows = array.shape
    blocks = -(-count // LANES)
    if count % LANES:
        array = array[np.arange(blocks * LANES) % count]
    lanes = empty_lanes(blocks, rows)
    lanes[:] = array.reshape(blocks, LANES, rows).transpose(0, 2, 1)
    return lanes


def from_lanes(lanes: Array, count: int) -> Array:
    """The inverse of `to_lanes`."""
    blocks, rows, _ = lanes.shape
    return lanes.transpose(0, 2, 1).reshape(blocks * LANES, rows)[:count]


class _Lanes(types.Type):
    pass


_lanes = _Lanes("Lanes")


@register_model(_Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [arguments[1]])


@intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    """A row of a C-ordered (rows, LANES) array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=8)

    return _lanes(array, types.intp), generate


@intrinsic
def store(_: Any, array: Any, row: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=8)

    return types.void(array, types.intp, _lanes), generate


@intrinsic
def spread(_: Any, value: Any) -> Any:
    """The same number for every walker."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        one = builder.insert_element(_VECTOR(None), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), LANES)(None))

    return (_lanes(_lanes), lambda *call: call[3][0]) if value == _lanes else (_lanes(types.float64), generate)


@intrinsic
def if_less(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """`then if left < right else otherwise`, walker by walker."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *arguments[:2]), *arguments[2:])

    return _lanes(_lanes, _lanes, _lanes, _lanes), generate


@intrinsic
def count_less(_: Any, left: Any, right: Any) -> Any:
    """For how many walkers `left < right`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(builder.bitcast(builder.fcmp_ordered("<", *arguments), ir.IntType(LANES)))

    return types.int32(_lanes, _lanes), generate


@intrinsic
def sqrt(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.sqrt.v{LANES}f64"), arguments)

    return _lanes(_lanes), generate


@intrinsic
def _split(_: Any, value: Any) -> Any:
    """For x > 0: m between sqrt(1/2) and sqrt(2), and a whole e, with x = m * 2**e."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        whole = ir.VectorType(ir.IntType(64), LANES)
        bits, lowest = builder.bitcast(arguments[0], whole), whole(int(np.float64(0.5**0.5).view(np.int64)))
        exponent = builder.ashr(builder.sub(bits, lowest), whole(52))
        mantissa = builder.bitcast(builder.sub(bits, builder.shl(exponent, whole(52))), _VECTOR)
        return context.make_tuple(builder, signature.return_type, [mantissa, builder.sitofp(exponent, _VECTOR)])

    return types.UniTuple(_lanes, 2)(_lanes), generate


def _define(function: Any, instruction: str) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return getattr(builder, instruction)(*arguments, flags=["contract"])

        return _lanes(_lanes, _lanes), generate

    @overload(function)
    def _(left, right):  # type: ignore[no-untyped-def]  # numba wants this signature to match the lambda's
        return (lambda left, right: apply(spread(left), spread(right))) if _lanes in (left, right) else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


@inlined
def larger(a: Any, b: Any) -> Any:
    return if_less(b, a, a, b)


@inlined
def smaller(a: Any, b: Any) -> Any:
    return if_less(a, b, a, b)


@inlined
def magnitude(a: Any) -> Any:
    return larger(a, 0.0 - a)


@inlined
def log(x: Any) -> Any:
    """To the last digit or two, and ten times quicker than one number at a time: ln m = 2 artanh((m - 1) / (m + 1))."""
    tiny = if_less(x, spread(1e-300), spread(100.0), spread(0.0))  # the smallest numbers have no exponent of their own
    mantissa, exponent = _split(if_less(x, spread(1e-300), 2.0**100 * x, x))
    s, series = (mantissa - 1.0) / (mantissa + 1.0), spread(0.0)
    for odd in range(21, 0, -2):
        series = series * (s * s) + 1 / odd
    finite = if_less(x, spread(np.inf), 2 * s * series + np.log(2) * (exponent - tiny), x)
    return if_less(spread(0.0), x, finite, sqrt(x) - np.inf)  # which is -inf at 0, and NaN below


@inlined
def combination(v: Array, column: Array, weight: Array, start: int, stop: int) -> Any:
    """The sum of `weight * v[column]` over a span of entries."""
    total = spread(0.0)
    for entry in range(np.uint64(start), np.uint64(stop)):  # unsigned, so that no index is checked for a sign
        total = total + weight[entry] * load(v, column[entry])
    return total
