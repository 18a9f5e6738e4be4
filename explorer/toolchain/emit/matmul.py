"""A matmul as front ends write it: a named op, then one elementwise op for the epilogue."""

from iree_explorer.ir.matmul import MX_BLOCK, Matmul, ScaledMatmul, Swiglu
from iree_explorer.toolchain.emit.builder import (
    Function,
    Scalar,
    Value,
    affine_maps,
    dynamic_sizes,
    operands,
)


def emit_matmul(op: Matmul) -> str:
    f = Function(op)
    a, b, *extra = f.arguments
    shape, wide = f.shape(op.results[0]), op.sum_type
    out = "mn" if len(shape) == 2 else "bmn"
    init = extra.pop() if op.epilogue == "accumulate" else f.zeros(shape, wide)
    product = _product(f, op.layout, a, b, init)
    if not extra and op.out is None:
        return f.finish(product)

    def epilogue(x: Scalar, *others: Scalar) -> Scalar:
        if extra:
            x = f.add(x, f.cast(others[0], wide))
        return f.cast(f.gelu(x) if op.epilogue == "bias_gelu" else x, op.result_type)

    inputs = [(product, out), *((x, out if op.epilogue == "residual" else "n") for x in extra)]
    return f.finish(f.generic(out, inputs, (f.empty(shape, op.result_type), out), epilogue))


def _product(f: Function, layout: str, a: Value, b: Value, init: Value) -> Value:
    batch = "b" * (len(init.shape) - 2)
    axes = "mk" if layout[0] == "n" else "km", "kn" if layout[1] == "n" else "nk", "mn"
    maps = affine_maps(batch + "mnk", *(batch + x for x in axes))
    name = "linalg.batch_matmul" if batch else "linalg.matmul"
    return f.structured(f"{name} indexing_maps = {maps}\n      ins({operands(a, b)})", init)


def emit_swiglu(op: Swiglu) -> str:
    f = Function(op)
    (x, *weights), shape = f.arguments, f.shape(op.results[0])
    zeros = f.zeros(shape, "f32")
    products = [(_product(f, op.layout, x, each, zeros), "mn") for each in weights]

    def gated(gate: Scalar, up: Scalar, _: Scalar) -> Scalar:
        decay = f.apply("math.exp", f.apply("arith.negf", gate))
        silu = f.apply("arith.divf", gate, f.add(decay, f.constant(1, "f32")))
        return f.cast(f.multiply(silu, up), op.result_type)

    return f.finish(f.generic("mn", products, (f.empty(shape, op.result_type), "mn"), gated))


def emit_scaled_matmul(op: ScaledMatmul) -> str:
    f = Function(op, op.dynamic_axis)
    a, b, a_scale, b_scale = f.arguments

    def unpacked(stored: Value) -> Value:
        if stored.dtype == op.dtype:
            return stored
        value = Value("", (*stored.shape[:-1], MX_BLOCK), op.dtype)
        sizes = dynamic_sizes(stored)
        text = f"iree_tensor_ext.bitcast {operands(stored)}{sizes} -> {value.type}{sizes}"
        return value._replace(ssa=f.assign(text))

    def scaled(x: Scalar, scale: Scalar) -> Scalar:
        text = f"arith.scaling_extf {x.ssa}, {scale.ssa} : {x.dtype}, {scale.dtype} to f32"
        return Scalar(f.assign(text), "f32")

    def body(x: Scalar, y: Scalar, x_scale: Scalar, y_scale: Scalar, total: Scalar) -> Scalar:
        return f.multiply_add(scaled(x, x_scale), scaled(y, y_scale), total)

    batch = "b" * len(op.batch_axes)
    values = unpacked(a), unpacked(b), a_scale, b_scale
    inputs = [(x, batch + axes) for x, axes in zip(values, ("mge", "nge", "mg", "ng"))]
    output = f.zeros(f.shape(op.results[0]), "f32"), batch + "mn"
    return f.finish(f.generic(batch + "mnge", inputs, output, body))
