"""The dispatches of a matmul."""

from functools import cache

from iree_explorer.ir.dtypes import accumulator
from iree_explorer.ir.matmul import Matmul
from iree_explorer.ir.nest import Dispatch, Group, Loops, Nest, Operand
from iree_explorer.ir.trace import Rule, Trace
from iree_explorer.lowering.options import LoweringOptions
from iree_explorer.lowering.rewrites import UNIT_LOOPS, fused, unit_loops, without
from iree_explorer.lowering.split import split_reduction

SCALAR_EPILOGUE = Rule(
    "lowering.scalar-epilogue",
    "FormScalarDispatchesPass",
    "noted",
    "The result is one element, so its epilogue becomes a scalar kernel of its own.",
)

_GELU_COST = 24


def lower_matmul(op: Matmul, options: LoweringOptions, trace: Trace) -> list[Dispatch]:
    sizes = {"m": op.m, "n": op.n, "k": op.k}
    if op.batch > 1:
        sizes["batch"] = op.batch
    dropped = unit_loops(sizes) if options.generalize_matmul else ()
    if dropped:
        trace(UNIT_LOOPS, loops=dropped)
    scalar = op.batch == op.m == op.n == 1
    groups = _groups(op.batch > 1, op.layout, op.dtype, op.out, op.epilogue, dropped, scalar)
    if len(groups) > 1:
        trace(SCALAR_EPILOGUE)
    dispatches = [Dispatch(group, sizes) for group in groups]
    if options.split_reduction:
        dispatches[:1] = split_reduction(dispatches[0], trace)
    return dispatches


@cache
def _groups(
    batched: bool,
    layout: str,
    dtype: str,
    out: str | None,
    epilogue: str,
    dropped: Loops,
    scalar: bool,
) -> tuple[Group, ...]:
    batch = ("batch",) if batched else ()
    axes = (*batch, "m", "n")
    a = Operand("A", dtype, batch + (("m", "k") if layout[0] == "n" else ("k", "m")))
    b = Operand("B", dtype, batch + (("k", "n") if layout[1] == "n" else ("n", "k")))
    c = Operand("C", accumulator(dtype), axes)
    product = Nest("matmul", "contraction", (*axes, "k"), (a, b), c, epilogue == "accumulate")
    product = without(product, dropped)

    result = Operand("result", out or c.dtype, axes)
    inputs = [c]
    if epilogue.startswith("bias"):
        inputs.append(Operand("bias", result.dtype, ("n",)))
    elif epilogue == "residual":
        inputs.append(result._replace(name="residual"))
    elif out is None:
        return (Group((product,)),)
    cost = _GELU_COST if epilogue == "bias_gelu" else 1
    tail = without(Nest("epilogue", "generic", axes, tuple(inputs), result, cost=cost), dropped)
    if not product.reduced:
        return (Group((fused(product, tail),)),)
    return (Group((product,)), Group((tail,))) if scalar else (Group((product, tail)),)
