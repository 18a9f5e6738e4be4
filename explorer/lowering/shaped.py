"""The dispatches of reductions, norms, elementwise ops, transposes and scans."""

from dataclasses import replace
from functools import cache, reduce

from iree_explorer.ir import costs
from iree_explorer.ir.dispatch import Dispatch, Group, LoopSizes
from iree_explorer.ir.dtypes import accumulator, is_integer
from iree_explorer.ir.nest import Loops, Nest, Operand
from iree_explorer.ir.shaped import (
    SIDES,
    Elementwise,
    Layernorm,
    Norm,
    Reduce,
    Scan,
    Softmax,
    Transpose,
)
from iree_explorer.ir.trace import Rule, Trace
from iree_explorer.lowering.forming import form
from iree_explorer.lowering.options import LoweringOptions
from iree_explorer.lowering.rewrites import fused, unit_loops, without
from iree_explorer.lowering.split import pieces_of

NO_KERNEL = Rule(
    "lowering.no-kernel",
    "PropagateLinalgTransposePass",
    "chosen",
    "No element changes its value or its place, so this is only a reshape and needs no kernel.",
)
SEPARATE_MEAN = Rule(
    "lowering.separate-mean",
    "FormDispatchRegionsPass",
    "noted",
    "The mean is a kernel of its own: reductions share one only from O2 on, and unsplit.",
)

Axes = tuple[int, ...]


def _loops(rank: int, lacking: Axes = ()) -> Loops:
    return tuple([SIDES[axis] for axis in range(rank) if axis not in lacking])


def lower_reduce(op: Reduce, options: LoweringOptions, trace: Trace) -> list[Dispatch]:
    sizes = LoopSizes(op.sizes)
    dropped = () if op.kind == "argmax" else unit_loops(sizes, trace)
    group = _reduce(len(op.shape), op.axes, op.kind, op.dtype, dropped)
    if not group.root.reduced and is_integer(op.dtype) and len(group.dtypes) == 1:
        trace(NO_KERNEL)  # only for integers does combining with the identity fold away
        return []
    return form([group], sizes, options, trace)


@cache
def _reduce(rank: int, axes: Axes, kind: str, dtype: str, dropped: Loops) -> Group:
    x = Operand("x", dtype, _loops(rank))
    result = Operand("result", accumulator(dtype) if kind == "sum" else dtype, _loops(rank, axes))
    nest = Nest(kind, "generic", x.axes, (x,), result)
    if kind == "argmax":
        nest = replace(nest, kind="argmax", more_outputs=(Operand("index", "i32", result.axes),))
    return Group((without(nest, dropped),))


def lower_softmax(op: Softmax, options: LoweringOptions, trace: Trace) -> list[Dispatch]:
    """It stays one op until code generation expands it, so none of its loops is touched."""
    return [Dispatch(_softmax(len(op.shape), op.along, op.dtype), LoopSizes(op.sizes))]


@cache
def _softmax(rank: int, axis: int, dtype: str) -> Group:
    x = Operand("x", dtype, _loops(rank))
    top, total = (Operand(name, dtype, _loops(rank, (axis,))) for name in ("maximum", "sum"))
    result = x._replace(name="result")
    return Group(
        (
            Nest("maximum", "softmax", x.axes, (x,), top),
            Nest("sum", "softmax", x.axes, (x, top), total, cost=costs.SLOW + 2),
            Nest("divide", "softmax", x.axes, (x, top, total), result, cost=2 * costs.SLOW + 1),
        )
    )


def lower_norm(op: Norm, options: LoweringOptions, trace: Trace) -> list[Dispatch]:
    sizes = LoopSizes(op.sizes)
    structure = (
        len(op.shape),
        op.over,
        isinstance(op, Layernorm),
        op.dtype,
        unit_loops(sizes, trace),
    )
    groups = _norm(*structure, together=False)
    if len(groups) > 1:
        split = options.split_reduction and pieces_of(Dispatch(groups[0], sizes), options.hooks)
        if options.aggressive_fusion and not split:
            groups = _norm(*structure, together=True)
        else:
            trace(SEPARATE_MEAN)
    return form(groups, sizes, options, trace)


@cache
def _norm(
    rank: int, axes: Axes, centred: bool, dtype: str, dropped: Loops, together: bool
) -> tuple[Group, ...]:
    x = Operand("x", dtype, _loops(rank))
    sums, squares = (
        Operand(n, accumulator(dtype), _loops(rank, axes)) for n in ("sums", "squares")
    )
    scale = Operand("scale", dtype, tuple(x.axes[axis] for axis in axes))
    inputs = (x, sums) if centred else (x,)
    result = x._replace(name="result")
    nests = [
        Nest("mean", "generic", x.axes, (x,), sums),
        Nest("variance", "generic", x.axes, inputs, squares, cost=2 + centred),
        Nest("normalise", "generic", x.axes, (*inputs, squares, scale), result, cost=2 + centred),
    ]
    nests = [without(nest, dropped) for nest in nests[not centred :]]
    if not nests[0].reduced:
        whole = reduce(lambda consumer, nest: fused(nest, consumer), reversed(nests))
        return (Group((replace(whole, cost=costs.SLOW + 5 + 2 * centred),)),)
    if together or not centred:
        return (Group(tuple(nests)),)
    return Group(tuple(nests[:1])), Group(tuple(nests[1:]))


def lower_elementwise(op: Elementwise, options: LoweringOptions, trace: Trace) -> list[Dispatch]:
    sizes = LoopSizes(op.sizes)
    group = _elementwise(
        len(op.shape), op.fn, op.broadcast or (), op.dtype, unit_loops(sizes, trace)
    )
    return form([group], sizes, options, trace)


@cache
def _elementwise(rank: int, fn: str, broadcast: Axes, dtype: str, dropped: Loops) -> Group:
    x, y = Operand("x", dtype, _loops(rank)), Operand("y", dtype, _loops(rank, broadcast))
    inputs, cost = ((x,), costs.GELU) if fn == "gelu" else ((x, y), 1)
    nest = Nest(fn, "generic", x.axes, inputs, x._replace(name="result"), cost=cost)
    return Group((without(nest, dropped),))


def lower_transpose(op: Transpose, options: LoweringOptions, trace: Trace) -> list[Dispatch]:
    sizes = LoopSizes(op.sizes)
    group = _transpose(op.perm, op.dtype, unit_loops(sizes, trace))
    if group.root.inputs[0].axes == group.root.output.axes:
        trace(NO_KERNEL)
        return []
    return form([group], sizes, options, trace)


@cache
def _transpose(perm: Axes, dtype: str, dropped: Loops) -> Group:
    x = Operand("x", dtype, _loops(len(perm)))
    result = Operand("result", dtype, tuple(x.axes[axis] for axis in perm))
    return Group((without(Nest("transpose", "generic", result.axes, (x,), result), dropped),))


def lower_scan(op: Scan, options: LoweringOptions, trace: Trace) -> list[Dispatch]:
    return [Dispatch(_scan(len(op.shape), op.along, op.dtype), LoopSizes(op.sizes))]


@cache
def _scan(rank: int, axis: int, dtype: str) -> Group:
    x = Operand("x", dtype, _loops(rank))
    result = x._replace(name="result")
    return Group((Nest("scan", "scan", x.axes, (x,), result, sequential=(x.axes[axis],)),))
