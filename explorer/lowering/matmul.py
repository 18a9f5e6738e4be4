"""The dispatches of a matmul, plain or scaled."""

from functools import cache

from iree_explorer.ir import costs
from iree_explorer.ir.dtypes import MX_SCALE, accumulator
from iree_explorer.ir.matmul import MX_BLOCK, Matmul, ScaledMatmul
from iree_explorer.ir.nest import Dispatch, Group, Loops, LoopSizes, Nest, Operand
from iree_explorer.ir.trace import Trace
from iree_explorer.lowering.forming import form, with_epilogue
from iree_explorer.lowering.options import LoweringOptions
from iree_explorer.lowering.rewrites import unit_loops, without


def lower_matmul(op: Matmul, options: LoweringOptions, trace: Trace) -> list[Dispatch]:
    batch, unknown = op.batch_axes, op.dynamic and op.dynamic.size
    sizes = LoopSizes(m=op.m, n=op.n, k=op.k)
    if batch:
        sizes["batch"] = op.batch
    dropped = unit_loops(sizes, trace, keep=(unknown,)) if options.generalize_matmul else ()
    scalar = not batch and op.m == op.n == 1 and unknown in (None, "k")
    # Unit loops are dropped from the epilogue and put back, which leaves the bias with these.
    row = ("m",) * (op.m == 1 and unknown != "m" and not batch)
    bias = () if op.n == 1 and unknown != "n" else (*row, "n")
    groups = _groups(batch, op.layout, op.dtype, op.out, op.epilogue, bias, dropped, scalar)
    return form(groups, sizes, options, trace, op.dynamic)


@cache
def _groups(
    batch: Loops,
    layout: str,
    dtype: str,
    out: str | None,
    epilogue: str,
    bias: Loops,
    dropped: Loops,
    scalar: bool,
) -> tuple[Group, ...]:
    axes = (*batch, "m", "n")
    a = Operand("A", dtype, batch + (("m", "k") if layout[0] == "n" else ("k", "m")))
    b = Operand("B", dtype, batch + (("k", "n") if layout[1] == "n" else ("n", "k")))
    c = Operand("C", accumulator(dtype), axes)
    product = Nest("matmul", "contraction", (*axes, "k"), (a, b), c, epilogue == "accumulate")
    product = without(product, dropped)

    result = Operand("result", out or c.dtype, axes)
    inputs = [c]
    if epilogue.startswith("bias"):
        inputs.append(Operand("bias", result.dtype, bias))
    elif epilogue == "residual":
        inputs.append(result._replace(name="residual"))
    elif out is None:
        return (Group((product,)),)
    cost = 1 + costs.GELU if epilogue == "bias_gelu" else 1
    tail = Nest("epilogue", "generic", axes, tuple(inputs), result, cost=cost)
    return with_epilogue(product, without(tail, axes if scalar else dropped))


def lower_scaled_matmul(op: ScaledMatmul, options: LoweringOptions, trace: Trace) -> list[Dispatch]:
    sizes = LoopSizes(m=op.m, n=op.n, blocks=op.k // MX_BLOCK, k=MX_BLOCK)
    return form([_scaled_group(op.dtype, unit_loops(sizes, trace))], sizes, options, trace)


@cache
def _scaled_group(dtype: str, dropped: Loops) -> Group:
    inputs = (
        Operand("A", dtype, ("m", "blocks", "k")),
        Operand("B", dtype, ("n", "blocks", "k")),
        Operand("A scales", MX_SCALE, ("m", "blocks")),
        Operand("B scales", MX_SCALE, ("n", "blocks")),
    )
    output = Operand("C", "f32", ("m", "n"))
    nest = Nest(
        "matmul", "scaled", ("m", "n", "blocks", "k"), inputs, output, cost=costs.BY_KIND["scaled"]
    )
    return Group((without(nest, dropped),))
