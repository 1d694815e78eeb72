"""Explicit SIMD for Numba kernels: a value that holds 16 numbers and stays in registers.

Numba vectorises plain loops, but cannot keep a tile of sums in registers or turn comparisons into a bit mask.
These operations emit portable LLVM vector code, which LLVM maps to AVX-512, AVX2, SSE or NEON. Arithmetic
rounds exactly as scalar code does, except in `multiply_add`. Loads and stores check no bounds: arrays are
padded by `padded`.
"""

import operator
from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 16


def padded(rows: np.ndarray) -> np.ndarray:
    """The transpose of `rows`, with room to load lanes at any row."""
    columns = np.zeros((rows.shape[1], len(rows) + WIDTH))
    for start in range(0, len(rows), 1024):  # in blocks that stay in the cache
        block = rows[start : start + 1024]
        columns[:, start : start + len(block)] = block.T
    return columns


def padded_far(rows: np.ndarray) -> np.ndarray:
    """`padded`, with the padding infinitely far from every row, so that no search need leave it out."""
    columns = padded(rows)
    columns[:, len(rows) :] = np.inf
    return columns


def aligned(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """An empty array that starts on a cache line, so that no load or store of lanes straddles two."""
    size = prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(size + 64, np.uint8)
    return memory[-memory.ctypes.data % 64 :][:size].view(dtype).reshape(shape)


class Lanes(types.Type):
    """The Numba type of WIDTH floats. Supports `+`, `-`, `*`, and `<`, which gives one bit per lane."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), WIDTH))


def _define(symbol: Any, emit: Callable[..., Any], result: Any = None) -> None:
    @type_callable(symbol)
    def typing(_: Any) -> Any:
        return lambda a, b: (result or a) if isinstance(a, Lanes) and a == b else None

    @lower_builtin(symbol, Lanes, Lanes)
    def lowering(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return emit(builder, *args)


def _less(builder: Any, a: Any, b: Any) -> Any:
    return builder.zext(builder.bitcast(builder.fcmp_ordered("<", a, b), ir.IntType(WIDTH)), ir.IntType(64))


def _least(builder: Any, a: Any, b: Any) -> Any:
    """Not for NaN. As a choice, a stored minimum would become a masked store, which is slow on AMD."""
    name = f"llvm.minnum.v{WIDTH}{a.type.element.intrinsic_name}"
    function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(a.type, [a.type] * 2), name)
    return builder.call(function, [a, b], fastmath=["nnan", "nsz"])


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.lt, _less, types.int64)
_define(max, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
_define(min, _least)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    kind, index_kinds = signature.args[:2]
    index = [
        context.cast(builder, value, value_kind, types.intp)
        for value, value_kind in zip(cgutils.unpack_tuple(builder, args[1]), index_kinds, strict=True)
    ]
    array = context.make_array(kind)(context, builder, args[0])
    return cgutils.get_item_pointer(context, builder, kind, array, index)


def _repeat(builder: Any, value: Any) -> Any:
    empty = ir.Constant(ir.VectorType(value.type, WIDTH), ir.Undefined)
    first = builder.insert_element(empty, value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(ir.IntType(32), WIDTH), None))


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The WIDTH numbers of a C-ordered array from `array[index]` on. `index` is a tuple."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = context.get_value_type(signature.return_type).as_pointer()
        return builder.load(builder.bitcast(_address(context, builder, signature, args), pointer), align=1)

    return Lanes(array.dtype)(array, index), emit


@intrinsic
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """The reverse of `load`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, signature, args)
        builder.store(args[2], builder.bitcast(address, args[2].type.as_pointer()), align=1)

    return types.void(array, index, lanes), emit


@intrinsic
def spread(_: Any, array: Any, index: Any) -> Any:
    """`array[index]` in every lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _repeat(builder, builder.load(_address(context, builder, signature, args)))

    return Lanes(array.dtype)(array, index), emit


@intrinsic
def full(_: Any, value: Any) -> Any:
    """`value` in every lane."""
    return Lanes(value)(value), lambda context, builder, signature, args: _repeat(builder, args[0])


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, in one instruction where the processor has it."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.fadd(builder.fmul(*args[:2], flags=["contract"]), args[2], flags=["contract"])

    return a(a, b, c), emit


@intrinsic
def if_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """Lane by lane, `then if a < b else otherwise`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *args[:2]), *args[2:])

    return then(a, b, then, otherwise), emit


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """The position of the lowest set bit of an int64, or 64 if it is zero."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.IntType(1)(0))

    return types.int64(types.int64), emit
