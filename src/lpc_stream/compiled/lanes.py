"""Eight float32 values handled as one, in whatever vector registers the machine has.

LLVM's own vectoriser leaves rows of 10 to 30 features to its scalar remainder loop, and may only
vectorise a sum if it is free to reorder it. Explicit lanes fix both the speed and the order.
Arrays read this way are padded to a multiple of `LANES` along their last axis.
"""

from __future__ import annotations

import operator
from typing import Any

from llvmlite import ir
from numba.core import cgutils, config, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from lpc_stream.compiled.jit import kernel

LANES = 8
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


@kernel
def padded(length: int) -> int:
    """Round up to whole lanes."""
    return (length + LANES - 1) & -LANES


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("lanes")


_lanes = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array_type, index_type = signature.args[:2]
    if array_type.dtype != types.float32 or array_type.layout != "C":
        raise TypeError("lanes need a contiguous float32 array")
    array = context.make_array(array_type)(context, builder, arguments[0])
    if isinstance(index_type, types.BaseTuple):
        typed = zip(cgutils.unpack_tuple(builder, arguments[1]), index_type, strict=True)
    else:
        typed = zip([arguments[1]], [index_type], strict=True)
    index = [context.cast(builder, value, given, types.intp) for value, given in typed]
    if config.BOUNDSCHECK:
        last = [*index[:-1], builder.add(index[-1], cgutils.intp_t(LANES - 1))]
        cgutils.get_item_pointer(context, builder, array_type, array, last, boundscheck=True)
    first = cgutils.get_item_pointer(context, builder, array_type, array, index)
    return builder.bitcast(first, _VECTOR.as_pointer())


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(cgutils.int32_t, LANES)(order))


@intrinsic
def load(_typing: Any, array: Any, index: Any) -> Any:
    """The lanes that start at `array[index]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, arguments), align=4)

    return _lanes(array, index), generate


@intrinsic
def store(_typing: Any, array: Any, index: Any, value: Any) -> Any:
    """Write lanes from `array[index]` on."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _pointer(context, builder, signature, arguments), align=4)
        return context.get_dummy_value()

    return types.none(array, index, _lanes), generate


@intrinsic
def splat(_typing: Any, value: Any) -> Any:
    """One number, as float32, in every lane."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), arguments[0], cgutils.int32_t(0))
        return _shuffle(builder, first, [0] * LANES)

    return _lanes(types.float32), generate


@intrinsic
def total(_typing: Any, value: Any) -> Any:
    """The sum of the lanes, added in halves."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        vector = arguments[0]
        for distance in (4, 2, 1):
            partners = [lane ^ distance for lane in range(LANES)]
            vector = builder.fadd(vector, _shuffle(builder, vector, partners))
        return builder.extract_element(vector, cgutils.int32_t(0))

    return types.float32(_lanes), generate


def _define_arithmetic(operation: Any, instruction: str) -> None:
    @type_callable(operation)
    def infer(_context: Any) -> Any:
        return lambda left, right: _lanes if left == right == _lanes else None

    @lower_builtin(operation, _LanesType, _LanesType)
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*arguments)


_define_arithmetic(operator.add, "fadd")
_define_arithmetic(operator.iadd, "fadd")
_define_arithmetic(operator.sub, "fsub")
_define_arithmetic(operator.mul, "fmul")
