"""Machine instructions that the kernels need and numba does not offer.

Invariants: arrays are contiguous, and no intrinsic checks bounds, even under NUMBA_BOUNDSCHECK.
"""

from collections.abc import Callable
from typing import Any

import numba.extending
from llvmlite import ir
from numba import types
from numba.core import cgutils

# Its stub does not know how an intrinsic is called.
intrinsic: Callable[[Any], Any] = numba.extending.intrinsic


@intrinsic
def popcount(typing_context: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), generate


@intrinsic
def lowest_bit(typing_context: Any, word: Any) -> Any:
    """The position of the lowest set bit of a word that is not zero."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.true_bit)

    return types.uint64(types.uint64), generate


@intrinsic
def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """Start loading `array[index]` into the processor's cache."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t] + [cgutils.int32_t] * 3)
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *(cgutils.int32_t(flag) for flag in (0, 3, 1))])
        return context.get_dummy_value()

    return types.none(array, types.int64), generate


@intrinsic
def count_down(typing_context: Any, counter: Any) -> Any:
    """Lower `counter[0]` by one and return it, so that no two threads get the same number."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data, one = (
            context.make_array(signature.args[0])(context, builder, arguments[0]).data,
            ir.IntType(64)(1),
        )
        return builder.sub(builder.atomic_rmw("sub", data, one, "monotonic"), one)

    return types.int64(counter), generate


LANES = 16


@intrinsic
def near_lanes(typing_context: Any, array: Any, start: Any, value: Any, slack: Any) -> Any:
    """A bit for each of the LANES uint32 from `start` whose XOR with `value` is at most `slack`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(cgutils.int32_t, LANES)

        def spread(scalar: Any) -> Any:
            zeros = ir.Constant(vector, None)
            first = builder.insert_element(zeros, builder.trunc(scalar, cgutils.int32_t), cgutils.int32_t(0))
            return builder.shuffle_vector(first, zeros, zeros)

        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        lanes = builder.load(builder.bitcast(builder.gep(data, [arguments[1]]), vector.as_pointer()), align=4)
        near = builder.icmp_unsigned("<=", builder.xor(lanes, spread(arguments[2])), spread(arguments[3]))
        return builder.zext(builder.bitcast(near, ir.IntType(LANES)), ir.IntType(64))

    return types.uint64(array, types.uint64, types.uint64, types.uint64), generate
