"""A matmul as front ends write it: a named op, then one elementwise op for the epilogue."""

from iree_explorer.ir.dtypes import accumulator
from iree_explorer.ir.matmul import Matmul
from iree_explorer.toolchain.emit.builder import Function, Scalar, affine_maps, operands


def emit_matmul(op: Matmul) -> str:
    f = Function(op)
    a, b, *extra = f.arguments
    shape, wide = op.results[0].shape, accumulator(op.dtype)
    batch = "b" if op.batch > 1 else ""
    out = batch + "mn"
    maps = affine_maps(
        out + "k",
        batch + ("mk" if op.layout[0] == "n" else "km"),
        batch + ("kn" if op.layout[1] == "n" else "nk"),
        out,
    )
    init = extra.pop() if op.epilogue == "accumulate" else f.filled(shape, f.constant(0, wide))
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
