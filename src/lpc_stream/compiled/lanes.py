"""Eight floats handled as one, in whatever vector registers the machine has.

LLVM's own vectoriser leaves rows of 10 to 30 features to its scalar remainder loop, and may only
vectorise a sum if it is free to reorder it. Explicit lanes fix both the speed and the order.
Arrays read this way are padded to a multiple of `LANES` along their last axis.

Lanes have the precision of the array that they come from. Arithmetic and comparisons work lane by
lane, and a plain number stands for itself in every lane.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from lpc_stream.compiled.cpython import prefetch_at
from lpc_stream.compiled.jit import kernel
from lpc_stream.compiled.numba_private import cgutils, item_pointer

LANES = 8
_ITEMS = {types.float32: ir.FloatType(), types.float64: ir.DoubleType(), types.bool_: ir.IntType(1)}


@kernel
def padded(length: int) -> int:
    """Round up to whole lanes."""
    return (length + LANES - 1) & -LANES


class _Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"lanes({dtype})")


_NARROW, _WIDE, _MASK = map(_Lanes, _ITEMS)


def _vector(lanes: _Lanes) -> Any:
    return ir.VectorType(_ITEMS[lanes.dtype], LANES)


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _vector(numba_type))


def _index(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    index_type = signature.args[1]
    if isinstance(index_type, types.BaseTuple):
        typed = zip(cgutils.unpack_tuple(builder, arguments[1]), index_type, strict=True)
    else:
        typed = zip([arguments[1]], [index_type], strict=True)
    return [context.cast(builder, value, given, types.intp) for value, given in typed]


def _pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array_type, index = signature.args[0], _index(context, builder, signature, arguments)
    if array_type.layout != "C":
        raise TypeError("lanes need a contiguous array")
    if config.BOUNDSCHECK:
        last = [*index[:-1], builder.add(index[-1], cgutils.intp_t(LANES - 1))]
        item_pointer(context, builder, array_type, arguments[0], last, checks=True)
    first = item_pointer(context, builder, array_type, arguments[0], index, checks=False)
    return builder.bitcast(
        first, ir.VectorType(context.get_data_type(array_type.dtype), LANES).as_pointer()
    )


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(cgutils.int32_t, LANES)(order))


def _convert(context: Any, builder: Any, value: Any, given: Any, wanted: _Lanes) -> Any:
    if given == wanted:
        return value
    if isinstance(given, _Lanes):
        return (builder.fpext if wanted == _WIDE else builder.fptrunc)(value, _vector(wanted))
    number = context.cast(builder, value, given, wanted.dtype)
    first = builder.insert_element(_vector(wanted)(None), number, cgutils.int32_t(0))
    return _shuffle(builder, first, [0] * LANES)


def _common(*operands: Any) -> _Lanes | None:
    return next((lanes for lanes in (_WIDE, _NARROW, _MASK) if lanes in operands), None)


def _operands(context: Any, builder: Any, values: Any, given: Any) -> list[Any]:
    wanted = _common(*given) or _WIDE
    return [_convert(context, builder, *each, wanted) for each in zip(values, given, strict=True)]


@intrinsic
def load(_typing: Any, array: Any, index: Any) -> Any:
    """The lanes that start at `array[index]`. An array of integers gives float64."""
    is_whole = array.dtype in types.signed_domain

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = builder.load(_pointer(context, builder, signature, arguments), align=1)
        return builder.sitofp(values, _vector(_WIDE)) if is_whole else values

    return (_WIDE if is_whole else _Lanes(array.dtype))(array, index), generate


@intrinsic
def fetch(_typing: Any, array: Any, index: Any) -> Any:
    """Have `array[index]` brought into the cache, without waiting. It need not exist."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        place = _index(context, builder, signature, arguments)
        prefetch_at(
            builder, item_pointer(context, builder, array, arguments[0], place, checks=False)
        )
        return context.get_dummy_value()

    return types.none(array, index), generate


@intrinsic
def pick(_typing: Any, values: Any, places: Any) -> Any:
    """`values` at the first `LANES` of the places."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def item(argument: int, index: Any) -> Any:
            array, checks = (
                (signature.args[argument], arguments[argument]),
                bool(config.BOUNDSCHECK),
            )
            return builder.load(item_pointer(context, builder, *array, [index], checks=checks))

        lanes = _vector(_NARROW)(None)
        for lane in range(LANES):
            place = item(1, cgutils.intp_t(lane))
            value = item(0, context.cast(builder, place, places.dtype, types.intp))
            lanes = builder.insert_element(lanes, value, cgutils.int32_t(lane))
        return lanes

    return _NARROW(values, places), generate


@intrinsic
def pick_twos(_typing: Any, values: Any, places: Any, first: Any) -> Any:
    """Of a float32 matrix read as one row: two neighbours at each of the next few places."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        zero, checks = cgutils.intp_t(0), bool(config.BOUNDSCHECK)
        start = context.cast(builder, arguments[2], first, types.intp)
        twos = ir.VectorType(ir.DoubleType(), LANES // 2)(None)
        for two in range(LANES // 2):
            index = [builder.add(start, cgutils.intp_t(two))]
            place = item_pointer(context, builder, places, arguments[1], index, checks=checks)
            offset = context.cast(builder, builder.load(place), places.dtype, types.intp)
            origin = item_pointer(context, builder, values, arguments[0], [zero] * 2, checks=False)
            item = builder.bitcast(builder.gep(origin, [offset]), ir.DoubleType().as_pointer())
            twos = builder.insert_element(twos, builder.load(item, align=4), cgutils.int32_t(two))
        return builder.bitcast(twos, _vector(_NARROW))

    return _NARROW(values, places, first), generate


@intrinsic
def lane_bits(_typing: Any, mask: Any) -> Any:
    """A bit for each lane, the first one's lowest."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.zext(builder.bitcast(arguments[0], ir.IntType(LANES)), cgutils.intp_t)

    return types.intp(_MASK), generate


@kernel
def count_lanes(mask: Any) -> int:
    return bit_count(lane_bits(mask))


@intrinsic
def first_lanes(_typing: Any, count: Any) -> Any:
    """A mask of so many lanes."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        numbers = _vector(_WIDE)(list(map(float, range(LANES))))
        return builder.fcmp_ordered(
            "<", numbers, _convert(context, builder, arguments[0], count, _WIDE)
        )

    return _MASK(count), generate


@kernel
def any_lane(mask: Any) -> bool:
    return lane_bits(mask) != 0


@intrinsic
def bit_count(_typing: Any, word: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), generate


@intrinsic
def store(_typing: Any, array: Any, index: Any, value: Any) -> Any:
    """Write lanes from `array[index]` on."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = _convert(context, builder, arguments[2], value, _Lanes(array.dtype))
        builder.store(lanes, _pointer(context, builder, signature, arguments), align=4)
        return context.get_dummy_value()

    return types.none(array, index, value), generate


def _define_splat(lanes: _Lanes) -> Any:
    @intrinsic
    def splat(_typing: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            return _convert(context, builder, arguments[0], value, lanes)

        return lanes(value), generate

    return splat


# One number in every lane, as float32 and as float64.
splat, wide_splat = _define_splat(_NARROW), _define_splat(_WIDE)


def _define_reduction(combine: Callable[..., Any]) -> Any:
    @intrinsic
    def reduction(_typing: Any, value: Any) -> Any:
        def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            vector = arguments[0]
            for distance in (4, 2, 1):
                partners = [lane ^ distance for lane in range(LANES)]
                vector = combine(builder, vector, _shuffle(builder, vector, partners))
            return builder.extract_element(vector, cgutils.int32_t(0))

        return value.dtype(value), generate

    return reduction


# The sum of the lanes, added in halves; and the least of them.
total = _define_reduction(ir.IRBuilder.fadd)
least = _define_reduction(
    lambda b, one, other: b.select(b.fcmp_ordered("<", one, other), one, other)
)


@intrinsic
def where(_typing: Any, mask: Any, if_true: Any, if_false: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        choices = _operands(context, builder, arguments[1:], signature.args[1:])
        return builder.select(arguments[0], *choices)

    return (_common(if_true, if_false) or _WIDE)(_MASK, if_true, if_false), generate


def _define_function(name: str) -> Any:
    @intrinsic
    def function(_typing: Any, value: Any) -> Any:
        def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            shape = ir.FunctionType(_vector(value), [_vector(value)])
            full_name = f"llvm.{name}.v{LANES}f{value.dtype.bitwidth}"
            callee = cgutils.get_or_insert_function(builder.module, shape, full_name)
            return builder.call(callee, arguments)

        return value(value), generate

    return function


magnitude, root = _define_function("fabs"), _define_function("sqrt")


def _define_operator(operation: Any, build: Callable[..., Any], result: Any = None) -> None:
    @type_callable(operation)
    def infer(_context: Any) -> Any:
        return lambda left, right: _common(left, right) and (result or _common(left, right))

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return build(builder, *_operands(context, builder, arguments, signature.args))

    for operands in ((_Lanes, _Lanes), (_Lanes, types.Number), (types.Number, _Lanes)):
        lower_builtin(operation, *operands)(generate)


def _define_comparison(operation: Any, symbol: str) -> None:
    _define_operator(operation, lambda b, left, right: b.fcmp_ordered(symbol, left, right), _MASK)


_define_operator(operator.add, ir.IRBuilder.fadd)
_define_operator(operator.iadd, ir.IRBuilder.fadd)
_define_operator(operator.sub, ir.IRBuilder.fsub)
_define_operator(operator.mul, ir.IRBuilder.fmul)
_define_operator(operator.truediv, ir.IRBuilder.fdiv)
_define_operator(operator.and_, ir.IRBuilder.and_)
_define_operator(operator.or_, ir.IRBuilder.or_)
_define_comparison(operator.gt, ">")
_define_comparison(operator.lt, "<")
_define_comparison(operator.eq, "==")


@kernel
def clip(values: Any, limit: float) -> Any:
    """To within ±limit. NaN stays."""
    return where(values > limit, limit, where(values < 0 - limit, 0 - limit, values))


@kernel
def near_exp(exponents: Any) -> Any:
    """exp(x) = exp(x/256)²⁵⁶, by seven terms: within 3e-10 up to ±17, in float64."""
    x = exponents * (1 / 256)
    result = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x * (1 / 720))))))
    for _ in range(8):
        result = result * result
    return result


@kernel
def near_log(values: Any) -> Any:
    """log(x) = 32 · artanh((y − 1)/(y + 1)) with y¹⁶ = x: within 0.03% from 1e-3 to 1e3."""
    y = root(root(root(root(values))))
    ratio = (y - 1) / (y + 1)
    return ratio * (32 + 32 / 3 * ratio * ratio)
