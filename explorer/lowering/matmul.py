"""The dispatches of a matmul, plain or scaled, and of a SwiGLU."""

from dataclasses import replace
from functools import cache

from iree_explorer.ir import costs
from iree_explorer.ir.dispatch import Dispatch, Group, LoopSizes
from iree_explorer.ir.dtypes import MX_SCALE
from iree_explorer.ir.matmul import MX_BLOCK, Matmul, ScaledMatmul, Swiglu
from iree_explorer.ir.nest import Loops, Nest, Operand
from iree_explorer.ir.trace import Rule, Trace
from iree_explorer.lowering.forming import form, with_epilogue
from iree_explorer.lowering.options import LoweringOptions
from iree_explorer.lowering.rewrites import fused, unit_loops, without

APART = Rule(
    "lowering.separate-products",
    "FuseHorizontalContractionsPass",
    "noted",
    "Each product is a kernel of its own. They share one with"
    " --iree-dispatch-creation-enable-fuse-horizontal-contractions, if M is known and at least"
    " {rows}.",
)

type Types = tuple[str, str, str]  # of A, B and their product

_LEAST_ROWS_TO_FUSE = 16
_HALVES = ("gate", "up")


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
    types = op.dtype, op.b_type, op.sum_type
    groups = _groups(batch, op.layout, types, op.out, op.epilogue, bias, dropped, scalar)
    return form(groups, sizes, options, trace, op.dynamic)


@cache
def _groups(
    batch: Loops,
    layout: str,
    types: Types,
    out: str | None,
    epilogue: str,
    bias: Loops,
    dropped: Loops,
    scalar: bool,
) -> tuple[Group, ...]:
    product = _product(layout, batch, types, accumulates=epilogue == "accumulate")
    c, axes = product.output, product.parallel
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


@cache
def _product(
    layout: str, batch: Loops, types: Types, b: str = "B", c: str = "C", accumulates: bool = False
) -> Nest:
    axes = (*batch, "m", "n")
    lhs = Operand("A", types[0], batch + (("m", "k") if layout[0] == "n" else ("k", "m")))
    rhs = Operand(b, types[1], batch + (("k", "n") if layout[1] == "n" else ("n", "k")))
    return Nest(
        "matmul", "contraction", (*axes, "k"), (lhs, rhs), Operand(c, types[2], axes), accumulates
    )


def lower_swiglu(op: Swiglu, options: LoweringOptions, trace: Trace) -> list[Dispatch]:
    sizes, unknown = LoopSizes(m=op.m, n=op.n, k=op.k), op.dynamic and op.dynamic.size
    dropped = unit_loops(sizes, trace, keep=(unknown,)) if options.generalize_matmul else ()
    together = options.fuse_horizontal and not unknown and op.m >= _LEAST_ROWS_TO_FUSE
    if not together:
        trace(APART, rows=_LEAST_ROWS_TO_FUSE)
    scalar = op.m == op.n == 1 and not unknown
    groups = _swiglu_groups(op.layout, op.dtype, op.result_type, dropped, together, scalar)
    dispatches = form(groups, sizes, options, trace, op.dynamic)
    return sorted(dispatches, key=lambda x: x.splits == 1)  # both are split before either merges


@cache
def _swiglu_groups(
    layout: str, dtype: str, out: str, dropped: Loops, together: bool, scalar: bool
) -> tuple[Group, ...]:
    gate, up = (_product(layout, (), (dtype, dtype, "f32"), f"{x} weights", x) for x in _HALVES)
    result = Operand("result", out, ("m", "n"))
    cost = 2 * costs.SLOW + 3
    tail = Nest("gating", "generic", result.axes, (gate.output, up.output), result, cost=cost)
    tail = without(tail, result.axes if scalar else dropped)
    gate, up = without(gate, dropped), without(up, dropped)
    if not gate.reduced:
        return (Group((fused(up, fused(gate, tail)),)),)
    if not together:
        return Group((up,)), *with_epilogue(gate, tail)
    inputs = (*gate.inputs, up.inputs[1])
    both = replace(gate, name="matmuls", kind="horizontal", inputs=inputs)
    return with_epilogue(replace(both, more_outputs=(up.output,), one_combiner=False), tail)


def lower_scaled_matmul(op: ScaledMatmul, options: LoweringOptions, trace: Trace) -> list[Dispatch]:
    batch, dynamic = op.batch_axes, op.dynamic_axis
    sizes = LoopSizes(dict.fromkeys(batch, op.batch), m=op.m, n=op.n, blocks=op.blocks, k=MX_BLOCK)
    dropped = unit_loops(sizes, trace, keep=(dynamic and dynamic.size,))
    return form([_scaled_group(batch, op.dtype, dropped)], sizes, options, trace, dynamic)


@cache
def _scaled_group(batch: Loops, dtype: str, dropped: Loops) -> Group:
    inputs = (
        Operand("A", dtype, (*batch, "m", "blocks", "k")),
        Operand("B", dtype, (*batch, "n", "blocks", "k")),
        Operand("A scales", MX_SCALE, (*batch, "m", "blocks")),
        Operand("B scales", MX_SCALE, (*batch, "n", "blocks")),
    )
    output = Operand("C", "f32", (*batch, "m", "n"))
    loops = (*output.axes, "blocks", "k")
    nest = Nest("matmul", "scaled", loops, inputs, output, cost=costs.BY_KIND["scaled"])
    return Group((without(nest, dropped),))
