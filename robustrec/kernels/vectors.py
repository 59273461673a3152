"""Machine vectors for kernels. Numba vectorises only long loops, and never keeps their sums in registers.

A vector is a row of a C-contiguous float table. `+`, `*` and `/` work lane by lane, with another vector or
a number; `>=` gives 1 or 0 in each lane. Nothing checks that a row exists.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable


class Vector(types.Type):
    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"vector({width} x {dtype})")


@register_model(Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, ir.VectorType(manager[kind.dtype].get_value_type(), kind.width))


@intrinsic(prefer_literal=True)
def load(_: Any, table: Any, row: Any, width: Any) -> Any:
    """`table[row]`. `width` is a constant, and the table's own."""
    kind = Vector(table.dtype, width.literal_value)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, table, kind, *arguments[:2]), align=4)

    return kind(table, types.int64, width), generate


@intrinsic
def store(_: Any, table: Any, row: Any, kind: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, table, kind, *arguments[:2]), align=4)

    return types.void(table, types.int64, kind), generate


@intrinsic(prefer_literal=True)
def zeros(_: Any, table: Any, width: Any) -> Any:
    """A vector of the same type as a row of `table`."""
    kind = Vector(table.dtype, width.literal_value)
    return kind(table, width), lambda context, *_: context.get_constant_null(kind)


@intrinsic
def vector(_: Any, numbers: Any) -> Any:
    """From a tuple of floats."""
    kind = Vector(numbers.dtype, numbers.count)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = [builder.extract_value(arguments[0], lane) for lane in range(kind.width)]
        return _packed(context, builder, kind, lanes)

    return kind(numbers), generate


@intrinsic
def widened(_: Any, narrow: Any) -> Any:
    """From float32 to float64."""
    kind = Vector(types.float64, narrow.width)
    return kind(narrow), lambda context, builder, _, given: builder.fpext(
        *given, context.get_value_type(kind)
    )


@intrinsic
def capped(_: Any, kind: Any, most: Any) -> Any:
    """In each lane, the lesser of its number and `most`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes, cap = arguments[0], _packed(context, builder, kind, [arguments[1]] * kind.width)
        return builder.select(builder.fcmp_ordered("<", lanes, cap), lanes, cap)

    return kind(kind, kind.dtype), generate


@intrinsic
def total(_: Any, kind: Any) -> Any:
    """The sum of the lanes, whose number is a power of two."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (rest,) = arguments
        while half := rest.type.count // 2:
            lanes = ir.VectorType(cgutils.int32_t, half)
            halves = (builder.shuffle_vector(rest, rest, lanes([*range(k, k + half)])) for k in (0, half))
            rest = builder.fadd(*halves)
        return builder.extract_element(rest, cgutils.int32_t(0))

    return kind.dtype(kind), generate


@intrinsic
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Ask for `array[at]` to be in the cache. Past the end, it does no harm."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.gep(context.make_array(array)(context, builder, arguments[0]).data, [arguments[1]])
        hints = map(cgutils.int32_t, (0, 3, 1))  # to be read, to be kept, and data
        given = [builder.bitcast(address, cgutils.voidptr_t), *hints]
        kind = ir.FunctionType(ir.VoidType(), [each.type for each in given])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), given)

    return types.void(array, types.int64), generate


@intrinsic
def count_bits(_: Any, word: Any) -> Any:
    return word(word), lambda context, builder, _, given: builder.ctpop(*given)


@intrinsic
def trailing_zeros(_: Any, word: Any) -> Any:
    """Of a word that is not zero."""
    return word(word), lambda context, builder, _, given: builder.cttz(*given, cgutils.true_bit)


def _address(context: Any, builder: Any, table: Any, kind: Vector, array: Any, row: Any) -> Any:
    data = context.make_array(table)(context, builder, array).data
    first = builder.gep(data, [builder.mul(row, row.type(kind.width))])
    return builder.bitcast(first, context.get_value_type(kind).as_pointer())


def _packed(context: Any, builder: Any, kind: Vector, lanes: list[Any]) -> Any:
    packed = context.get_constant_null(kind)
    for place, lane in enumerate(lanes):
        packed = builder.insert_element(packed, lane, ir.IntType(32)(place))
    return packed


def _define(operation: Any, emit: Any) -> None:
    @type_callable(operation)
    def result_type(_: Any) -> Any:
        return lambda left, right: left if isinstance(left, Vector) else None

    @lower_builtin(operation, Vector, Vector)
    @lower_builtin(operation, Vector, types.Float)
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (kind, other), (left, right) = signature.args, arguments
        if other != kind:
            lanes = [context.cast(builder, right, other, kind.dtype)] * kind.width
            right = _packed(context, builder, kind, lanes)
        return emit(builder, left, right)


def _at_least(builder: Any, left: Any, right: Any) -> Any:
    ones, nothing = (left.type([value] * left.type.count) for value in (1.0, 0.0))
    return builder.select(builder.fcmp_ordered(">=", left, right), ones, nothing)


_FUSED = ("contract", "nnan", "nsz")  # the last two let a product with constant zeros vanish
_define(operator.add, lambda builder, left, right: builder.fadd(left, right, flags=_FUSED))
_define(operator.mul, lambda builder, left, right: builder.fmul(left, right, flags=_FUSED))
_define(operator.truediv, lambda builder, left, right: builder.fdiv(left, right))
_define(operator.ge, _at_least)
