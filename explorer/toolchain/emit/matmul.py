"""A matmul as front ends write it: a named op, then one elementwise op for the epilogue."""

from iree_explorer.ir.dtypes import accumulator
from iree_explorer.ir.matmul import MX_BLOCK, Matmul, ScaledMatmul
from iree_explorer.toolchain.emit.builder import Function, Scalar, Value, affine_maps, operands


def emit_matmul(op: Matmul) -> str:
    f = Function(op)
    a, b, *extra = f.arguments
    shape, wide = f.shape(op.results[0]), accumulator(op.dtype)
    batch = "b" if op.batch_axes else ""
    out = batch + "mn"
    maps = affine_maps(
        out + "k",
        batch + ("mk" if op.layout[0] == "n" else "km"),
        batch + ("kn" if op.layout[1] == "n" else "nk"),
        out,
    )
    init = extra.pop() if op.epilogue == "accumulate" else f.zeros(shape, wide)
    name = "linalg.batch_matmul" if batch else "linalg.matmul"
    product = f.structured(f"{name} indexing_maps = {maps}\n      ins({operands(a, b)})", init)
    if not extra and op.out is None:
        return f.finish(product)

    def epilogue(x: Scalar, *others: Scalar) -> Scalar:
        if extra:
            x = f.add(x, f.cast(others[0], wide))
        return f.cast(f.gelu(x) if op.epilogue == "bias_gelu" else x, op.result_type)

    inputs = [(product, out), *((x, out if op.epilogue == "residual" else "n") for x in extra)]
    return f.finish(f.generic(out, inputs, (f.empty(shape, op.result_type), out), epilogue))


def emit_scaled_matmul(op: ScaledMatmul) -> str:
    f = Function(op)
    a, b, a_scale, b_scale = f.arguments

    def unpacked(stored: Value) -> Value:
        if stored.dtype == op.dtype:
            return stored
        value = Value("", (*stored.shape[:-1], MX_BLOCK), op.dtype)
        text = f"iree_tensor_ext.bitcast {operands(stored)} -> {value.type}"
        return value._replace(ssa=f.assign(text))

    def scaled(x: Scalar, scale: Scalar) -> Scalar:
        text = f"arith.scaling_extf {x.ssa}, {scale.ssa} : {x.dtype}, {scale.dtype} to f32"
        return Scalar(f.assign(text), "f32")

    def body(x: Scalar, y: Scalar, x_scale: Scalar, y_scale: Scalar, total: Scalar) -> Scalar:
        return f.multiply_add(scaled(x, x_scale), scaled(y, y_scale), total)

    inputs = [(unpacked(a), "mge"), (unpacked(b), "nge"), (a_scale, "mg"), (b_scale, "ng")]
    return f.finish(f.generic("mnge", inputs, (f.zeros((op.m, op.n), "f32"), "mn"), body))
