"""Reductions, norms, elementwise ops, transposes and scans."""

from math import prod

from iree_explorer.ir.dtypes import accumulator, is_integer
from iree_explorer.ir.shaped import (
    Elementwise,
    Layernorm,
    Norm,
    Reduce,
    Scan,
    Shaped,
    Softmax,
    Transpose,
)
from iree_explorer.toolchain.emit.builder import Function, Indexed, Scalar, operands


def _loops(op: Shaped, without: tuple[int, ...] = ()) -> list[str]:
    return [f"d{axis}" for axis in range(len(op.shape)) if axis not in without]


def emit_reduce(op: Reduce) -> str:
    f = Function(op)
    [x], result = f.arguments, op.results[0]
    integer = is_integer(op.dtype)
    if op.kind == "argmax":
        best = f.filled(result.shape, f.lowest(op.dtype))
        index = f.zeros(result.shape, "i32")
        head = f"iree_linalg_ext.arg_compare dimension({op.axes[0]}) ins({operands(x)})"
        results = f.several(f"{head} outs({operands(best, index)}) {{", best, index)
        greater = "arith.cmpi sgt," if integer else "arith.cmpf ogt,"
        f.region(
            [op.dtype] * 2,
            lambda a, b: f.apply(greater, a, b)._replace(dtype="i1"),
            "iree_linalg_ext.yield",
        )
        f.line(f"}} -> {best.type}, {index.type}")
        return f.finish(*results)

    def combine(value: Scalar, total: Scalar) -> Scalar:
        if op.kind == "sum":
            return f.add(f.cast(value, total.dtype), total)
        return f.apply("arith.maxsi" if integer else "arith.maximumf", value, total)

    start = f.constant(0, result.dtype) if op.kind == "sum" else f.lowest(op.dtype)
    output = (f.filled(result.shape, start), _loops(op, op.axes))
    return f.finish(f.generic(_loops(op), [(x, _loops(op))], output, combine))


def emit_softmax(op: Softmax) -> str:
    f = Function(op)
    head = f"linalg.softmax dimension({op.along}) ins({operands(*f.arguments)})"
    return f.finish(f.structured(head, f.empty(op.shape, op.dtype)))


def emit_norm(op: Norm) -> str:
    """The statistics are sums in the accumulator's type, divided where they are used."""
    f = Function(op)
    x, scale = f.arguments
    loops, rows, wide = _loops(op), _loops(op, op.over), accumulator(op.dtype)
    count = f.constant(prod(op.shape[axis] for axis in op.over), wide)
    zeros = (f.zeros(op.shape_without(op.over), wide), rows)
    inputs: list[Indexed] = [(x, loops)]
    if isinstance(op, Layernorm):
        sums = f.generic(loops, inputs, zeros, lambda x, total: f.add(f.cast(x, wide), total))
        inputs.append((sums, rows))

    def centred(x: Scalar, *sums: Scalar) -> Scalar:
        x = f.cast(x, wide)
        return f.apply("arith.subf", x, f.apply("arith.divf", *sums, count)) if sums else x

    def add_square(*elements: Scalar) -> Scalar:
        value = centred(*elements[:-1])
        return f.multiply_add(value, value, elements[-1])

    def normalise(*elements: Scalar) -> Scalar:
        *value, squares, gain, _ = elements
        variance = f.add(f.apply("arith.divf", squares, count), f.constant(op.epsilon, wide))
        normal = f.multiply(centred(*value), f.apply("math.rsqrt", variance))
        return f.cast(f.multiply(normal, f.cast(gain, wide)), op.dtype)

    inputs.append((f.generic(loops, inputs, zeros, add_square), rows))
    inputs.append((scale, [f"d{axis}" for axis in op.over]))
    return f.finish(f.generic(loops, inputs, (f.empty(op.shape, op.dtype), loops), normalise))


def emit_elementwise(op: Elementwise) -> str:
    f = Function(op)
    loops = _loops(op)
    inputs = list(zip(f.arguments, (loops, _loops(op, op.broadcast or ()))))

    def body(x: Scalar, y: Scalar, *_: Scalar) -> Scalar:
        if op.fn == "gelu":
            return f.cast(f.gelu(f.cast(x, accumulator(op.dtype))), op.dtype)
        return f.add(x, y) if op.fn == "add" else f.multiply(x, y)

    return f.finish(f.generic(loops, inputs, (f.empty(op.shape, op.dtype), loops), body))


def emit_transpose(op: Transpose) -> str:
    f = Function(op)
    init = f.empty(op.results[0].shape, op.dtype)
    text = f"linalg.transpose ins({operands(*f.arguments)}) outs({operands(init)})"
    return f.finish(init._replace(ssa=f.assign(f"{text} permutation = {list(op.perm)}")))


def emit_scan(op: Scan) -> str:
    f = Function(op)
    inits = f.empty(op.shape, op.dtype), f.zeros(op.shape_without((op.along,)), op.dtype)
    head = f"iree_linalg_ext.scan dimension({op.along}) inclusive(true)"
    result, _ = f.several(
        f"{head} ins({operands(*f.arguments)}) outs({operands(*inits)}) {{", *inits
    )
    f.region([op.dtype] * 2, f.add, "iree_linalg_ext.yield")
    f.line(f"}} -> {inits[0].type}, {inits[1].type}")
    return f.finish(result)
