"""Give numba kernels vectors of 32 floats, with ``exp`` and ``log``.

numba vectorises neither of those functions, and keeps a loop's accumulators in memory. These
intrinsics state the vectors outright, and LLVM maps them to whatever registers the processor has.
Nothing here checks bounds: callers pad their arrays to whole vectors.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from icefall_ext.kernels.jit import LANES, TILE

_FLOATS = ir.VectorType(ir.FloatType(), LANES)


class VectorType(types.Type):
    def __init__(self, lanes: int) -> None:
        super().__init__(f"float32x{lanes}")
        self.lanes = lanes


VECTOR = VectorType(LANES)


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, ir.VectorType(ir.FloatType(), numba_type.lanes))


def _constant(like: Any, value: float) -> Any:
    """Return a constant of a scalar or a vector type."""
    return ir.Constant(like, [value] * LANES if isinstance(like, ir.VectorType) else value)


def _integers(like: Any) -> Any:
    integer = ir.IntType(32)
    return ir.VectorType(integer, LANES) if isinstance(like, ir.VectorType) else integer


def _broadcast(builder: Any, scalar: Any) -> Any:
    zeros = _constant(ir.VectorType(scalar.type, LANES), 0.0)
    first = builder.insert_element(zeros, scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _constant(_integers(_FLOATS), 0))


def _call(builder: Any, name: str, result: Any, arguments: Sequence[Any]) -> Any:
    suffix = "f32"
    if isinstance(result, ir.VectorType):
        suffix = f"v{LANES}{result.element.intrinsic_name}"
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.{suffix}")
    return builder.call(function, arguments)


def _fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return _call(builder, "fmuladd", a.type, [a, b, c])


def _maximum(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _polynomial(builder: Any, x: Any, coefficients: Sequence[float]) -> Any:
    total = _constant(x.type, coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = _fma(builder, total, x, _constant(x.type, coefficient))
    return total


def _exp(builder: Any, x: Any) -> Any:
    """Compute exp(x) for x <= 0, as 2^n times a Taylor series. The result is at least 1e-26."""
    floats, integers = x.type, _integers(x.type)
    x = builder.fmul(
        _maximum(builder, x, _constant(floats, -60.0)), _constant(floats, 1 / math.log(2))
    )
    n = builder.fptosi(builder.fsub(x, _constant(floats, 0.5)), integers)
    rest = builder.fsub(x, builder.sitofp(n, floats))
    series = _polynomial(builder, rest, [math.log(2) ** k / math.factorial(k) for k in range(7)])
    bits = builder.add(builder.bitcast(series, integers), builder.shl(n, _constant(integers, 23)))
    return builder.bitcast(bits, floats)


def _log_near_one(builder: Any, m: Any) -> Any:
    """Compute log(m) for m from 0.5 to 2, by the series of 2 atanh((m - 1)/(m + 1))."""
    one = _constant(m.type, 1.0)
    s = builder.fdiv(builder.fsub(m, one), builder.fadd(m, one))
    series = _polynomial(builder, builder.fmul(s, s), [2 / k for k in (1, 3, 5, 7, 9, 11)])
    return builder.fmul(s, series)


def _log(builder: Any, x: Any) -> Any:
    """Compute log(x) for a positive x that is not subnormal."""
    floats, integers = x.type, _integers(x.type)
    bits, shift = builder.bitcast(x, integers), _constant(integers, 23)
    n = builder.ashr(builder.sub(bits, _constant(integers, 0x3F3504F3)), shift)  # 1/sqrt(2)
    m = builder.bitcast(builder.sub(bits, builder.shl(n, shift)), floats)
    ln2 = _constant(floats, math.log(2))
    return _fma(builder, builder.sitofp(n, floats), ln2, _log_near_one(builder, m))


def _log_add(builder: Any, a: Any, b: Any) -> Any:
    gap = builder.fneg(_call(builder, "fabs", a.type, [builder.fsub(a, b)]))
    share = builder.fadd(_constant(a.type, 1.0), _exp(builder, gap))
    return builder.fadd(_maximum(builder, a, b), _log_near_one(builder, share))


def _elementwise(build: Callable[..., Any], *operands: Any) -> Any:
    """Type an operation as a vector one if any operand is a vector, else as a float32 one."""
    vector = next((kind for kind in operands if isinstance(kind, VectorType)), None)

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        def operand(value: Any, kind: Any) -> Any:
            if kind == vector:
                return value
            scalar = context.cast(builder, value, kind, types.float32)
            assert vector in (None, VECTOR)
            return _broadcast(builder, scalar) if vector else scalar

        return build(builder, *map(operand, values, signature.args))

    return (vector or types.float32)(*operands), generate


@intrinsic
def add(_: Any, a: Any, b: Any) -> Any:
    return _elementwise(ir.IRBuilder.fadd, a, b)


@intrinsic
def subtract(_: Any, a: Any, b: Any) -> Any:
    return _elementwise(ir.IRBuilder.fsub, a, b)


@intrinsic
def multiply(_: Any, a: Any, b: Any) -> Any:
    return _elementwise(ir.IRBuilder.fmul, a, b)


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    return _elementwise(_fma, a, b, c)


@intrinsic
def divide(_: Any, a: Any, b: Any) -> Any:
    return _elementwise(ir.IRBuilder.fdiv, a, b)


@intrinsic
def maximum(_: Any, a: Any, b: Any) -> Any:
    return _elementwise(_maximum, a, b)


@intrinsic
def where_greater(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    def build(builder: Any, a: Any, b: Any, *choices: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", a, b), *choices)

    return _elementwise(build, a, b, then, otherwise)


@intrinsic
def select(_: Any, condition: Any, then: Any, otherwise: Any) -> Any:
    """Choose between two float32 values by a mask of their bits, so that no branch is taken."""

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        integer = ir.IntType(32)
        chosen = builder.select(values[0], *(builder.bitcast(v, integer) for v in values[1:]))
        return builder.bitcast(chosen, ir.FloatType())

    return types.float32(types.boolean, types.float32, types.float32), generate


@intrinsic
def exp(_: Any, x: Any) -> Any:
    return _elementwise(_exp, x)


@intrinsic
def log(_: Any, x: Any) -> Any:
    return _elementwise(_log, x)


@intrinsic
def log_add(_: Any, a: Any, b: Any) -> Any:
    return _elementwise(_log_add, a, b)


@intrinsic
def filled(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        return _broadcast(builder, context.cast(builder, values[0], value, types.float32))

    return VECTOR(value), generate


@intrinsic
def largest(_: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        best, width = values[0], LANES
        while width := width // 2:
            partners = ir.Constant(_integers(_FLOATS), [lane ^ width for lane in range(LANES)])
            best = _maximum(builder, best, builder.shuffle_vector(best, best, partners))
        return builder.extract_element(best, ir.IntType(32)(0))

    return types.float32(vector), generate


@intrinsic
def lanes_above(_: Any, vector: Any, limit: Any) -> Any:
    """Return a mask with a bit set for each lane whose value exceeds a float32 limit."""

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        above = builder.fcmp_ordered(">", values[0], _broadcast(builder, values[1]))
        return builder.zext(builder.bitcast(above, ir.IntType(LANES)), ir.IntType(64))

    return types.int64(vector, types.float32), generate


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """Return the position of the lowest bit that is set."""

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        return builder.cttz(values[0], cgutils.true_bit)

    return types.int64(bits), generate


def _address(context: Any, builder: Any, signature: Any, values: Sequence[Any], to: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, values[0])
    index = context.cast(builder, values[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(array.data, [index]), to.as_pointer())


def _holds_floats(array: Any) -> bool:
    return bool(array.dtype == types.float32 and array.layout == "C")


def _loading(vector: VectorType, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        kind = context.get_value_type(vector)
        return builder.load(_address(context, builder, signature, values, kind), align=4)

    return (vector(array, index), generate) if _holds_floats(array) else None


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """Load the 32 values that start at a flat index."""
    return _loading(VECTOR, array, index)


@intrinsic
def load_tile(_: Any, array: Any, index: Any) -> Any:
    """Load a short vector of 8 values, which can be stored, subtracted and multiplied."""
    return _loading(VectorType(TILE), array, index)


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        address = _address(context, builder, signature, values, values[2].type)
        builder.store(values[2], address, align=4)
        return context.get_dummy_value()

    return (types.none(array, index, vector), generate) if _holds_floats(array) else None


# Three rounds of shuffles transpose a tile: within pairs, within quadruples, and between halves.
# Each gives how far apart its two rows are, and their elements that the first result takes.
_ROUNDS = (
    (1, (0, 8, 2, 10, 4, 12, 6, 14)),
    (2, (0, 1, 8, 9, 4, 5, 12, 13)),
    (4, (0, 1, 2, 3, 8, 9, 10, 11)),
)


@intrinsic
def transpose_tile(
    _: Any, matrix: Any, rows: Any, first: Any, column: Any, out: Any, at: Any, stride: Any
) -> Any:
    """Copy 8 columns of the float32 ``matrix[rows[first : first + 8]]`` into 8 rows of ``out``."""

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        source, numbers, target = (
            context.make_array(signature.args[k])(context, builder, values[k]) for k in (0, 1, 4)
        )
        first, column, at, stride = (values[k] for k in (2, 3, 5, 6))
        pointer, width = ir.VectorType(ir.FloatType(), TILE).as_pointer(), stride.type

        def address(array: Any, row: Any, step: Any, offset: Any) -> Any:
            index = builder.add(builder.mul(row, step), offset)
            return builder.bitcast(builder.gep(array.data, [index]), pointer)

        tile, dim = [], builder.extract_value(source.shape, 1)
        for k in range(TILE):
            row = builder.load(builder.gep(numbers.data, [builder.add(first, width(k))]))
            tile.append(builder.load(address(source, builder.sext(row, width), dim, column), align=4))
        for gap, mask in _ROUNDS:
            for k in (k for k in range(TILE) if not k & gap):
                tile[k], tile[k + gap] = (
                    builder.shuffle_vector(
                        tile[k],
                        tile[k + gap],
                        ir.Constant(ir.VectorType(ir.IntType(32), TILE), [m + add for m in mask]),
                    )
                    for add in (0, gap)
                )
        for k in range(TILE):
            builder.store(tile[k], address(target, width(k), stride, at), align=4)
        return context.get_dummy_value()

    if not _holds_floats(matrix) or rows.dtype != types.int32:
        return None
    index = types.intp
    return types.none(matrix, rows, index, index, out, index, index), generate


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to fetch the cache line of a flat index."""

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        address = _address(context, builder, signature, values, ir.IntType(8))
        reading, all_levels, data = map(ir.IntType(32), (0, 3, 1))
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[data.type] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, reading, all_levels, data])
        return context.get_dummy_value()

    return types.none(array, index), generate


@intrinsic
def aligned(_: Any, array: Any) -> Any:
    """Return the first index, below 16, at which an array meets a 64-byte boundary."""

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        integer = context.get_value_type(types.intp)
        missing = builder.and_(builder.neg(builder.ptrtoint(data, integer)), integer(63))
        return builder.udiv(missing, integer(array.dtype.bitwidth // 8))

    return types.intp(array), generate
