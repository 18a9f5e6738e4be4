"""What the patches' tests share with the script that records old compilers."""

from pathlib import Path

from iree_explorer.heuristics.select import DEFAULT_POLICY
from iree_explorer.inputs.lines import parse_op
from iree_explorer.ir.dispatch import Group, LoopSizes
from iree_explorer.ir.nest import Nest, Operand
from iree_explorer.ir.trace import SILENT
from iree_explorer.lowering.forming import form
from iree_explorer.toolchain.emit.builder import Function

RECORDED = Path(__file__).parents[1] / "recorded" / "patches.jsonl"


def channel_norm(rows, pixels, channels, dtype):
    """A layernorm whose scale is transposed, so that only its reductions merge their loops."""
    loops = ("b", "p", "c")
    x, scale = Operand("x", dtype, loops), Operand("scale", dtype, ("c", "p"))
    sums, squares = (Operand(name, dtype, ("b",)) for name in ("sums", "squares"))
    nests = (
        Nest("mean", "generic", loops, (x,), sums),
        Nest("variance", "generic", loops, (x, sums), squares),
        Nest("normalise", "generic", loops, (x, sums, squares, scale), x._replace(name="y")),
    )
    sizes = LoopSizes(b=rows, p=pixels, c=channels)
    return form([Group(nests)], sizes, DEFAULT_POLICY.lowering, SILENT)


def channel_norm_mlir(rows, pixels, channels, dtype):
    f = Function(
        parse_op(f"elementwise shape={rows}x{pixels}x{channels} dtype={dtype} broadcast=0")
    )
    x, scale = f.arguments
    transposed = scale._replace(shape=(channels, pixels))
    zeros = (f.zeros((rows,), dtype), "b")
    sums = f.generic("bpc", [(x, "bpc")], zeros, f.add)

    def add_square(value, mean, total):
        centred = f.apply("arith.subf", value, mean)
        return f.multiply_add(centred, centred, total)

    def normalise(value, mean, squares, gain, _):
        centred = f.apply("arith.subf", value, mean)
        return f.multiply(f.multiply(centred, f.apply("math.rsqrt", squares)), gain)

    squares = f.generic("bpc", [(x, "bpc"), (sums, "b")], zeros, add_square)
    inputs = [(x, "bpc"), (sums, "b"), (squares, "b"), (transposed, "cp")]
    result = f.generic("bpc", inputs, (f.empty(x.shape, dtype), "bpc"), normalise)
    return f.finish(result).replace(f"{scale.ssa}: {scale.type}", f"{scale.ssa}: {transposed.type}")
