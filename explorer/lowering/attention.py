"""The dispatches of an attention. Code generation sees only the online form.

Upstream: ConvertAttentionToOnlineAttentionPass.
"""

from functools import cache

from iree_explorer.ir import costs
from iree_explorer.ir.attention import Attention
from iree_explorer.ir.dispatch import Dispatch, Group, LoopSizes
from iree_explorer.ir.nest import Loops, Nest, Operand
from iree_explorer.ir.trace import Trace
from iree_explorer.lowering.forming import form
from iree_explorer.lowering.options import LoweringOptions
from iree_explorer.lowering.rewrites import unit_loops, without

_ROWS = ("batch", "kv_heads", "group", "q_len")


def lower_attention(op: Attention, options: LoweringOptions, trace: Trace) -> list[Dispatch]:
    dynamic, keys = op.dynamic_axis, {"kv_len": op.split_len}
    if op.page_size:
        keys = {"pages": op.pages, "page_size": op.page_size}
    sizes = LoopSizes(batch=op.batch, kv_heads=op.key_heads, q_len=op.q_len, **keys)
    dropped = unit_loops(sizes, trace, keep=(dynamic and dynamic.size,))
    sizes.update(group=op.group, splits=op.kv_splits, head_dim=op.head_dim, v_dim=op.value_dim)
    dropped += tuple([loop for loop in ("group", "splits") if sizes[loop] == 1])
    groups = _groups(
        op.dtype,
        op.result_type,
        op.mask,
        op.state,
        tuple(keys),
        bool(op.page_size) and not {"batch", "pages"} <= set(dropped),
        dropped,
        op.value_dim == 1,
        options.aggressive_fusion,
    )
    return form(groups, sizes, options, trace, dynamic)


@cache
def _groups(
    dtype: str,
    out: str,
    mask: str,
    state: bool,
    key_loops: Loops,
    gathered: bool,
    dropped: Loops,
    one_value: bool,
    aggressive: bool,
) -> tuple[Group, ...]:
    """`key_loops` run over the keys of one split: one loop, or the pages and one within them."""
    keys = ("batch", *key_loops[:-1], "kv_heads", "splits", key_loops[-1])
    inputs = [
        Operand("Q", dtype, (*_ROWS, "head_dim")),
        Operand("K", dtype, (*keys, "head_dim")),
        Operand("V", dtype, (*keys, "v_dim")),
    ]
    if mask != "none":
        inputs.append(
            Operand("mask", "i8" if mask == "causal" else out, ("q_len", "splits", *key_loops))
        )
    weighted = Operand("weighted", "f32", (*_ROWS, "splits", "v_dim"))
    loops = (*weighted.axes, "head_dim", *key_loops)
    maxima, sums = (Operand(name, "f32", (*_ROWS, "splits")) for name in ("maxima", "sums"))
    attention = Nest(
        "attention",
        "attention",
        loops,
        tuple(inputs),
        weighted,
        cost=costs.BY_KIND["attention"],
        more_outputs=(maxima, sums) if state or "splits" not in dropped else (sums,),
    )

    kernels = [[attention]]
    if mask == "causal" and not set(inputs[-1].axes) <= set(dropped):  # else it is a constant
        masking = Nest("mask", "generic", inputs[-1].axes, (), inputs[-1])
        kernels = [[masking, attention]] if aggressive else [[masking], [attention]]
    if gathered:
        k, v = map(_gather, inputs[1:3])
        kernels[-1] = [k, *kernels[-1][:-1], v, attention]
    result = Operand("result", out, (*_ROWS, "v_dim"))
    if "splits" in dropped:
        # IREE's own division multiplies by a reciprocal.
        terms, cost = ((weighted, sums), costs.SLOW) if state else ((sums, weighted), 1)
        divide = Nest("normalise", "generic", result.axes, terms, result, cost=cost)
        # A scalar sum doesn't fuse, nor does anything across the reshape that drops v_dim.
        if state and (not aggressive or set(_ROWS) <= set(dropped) or one_value):
            kernels.append([divide])
        else:
            kernels[-1].append(divide)
    else:
        kernels += _merge(attention, result, aggressive, one_value)

    def group(nests: list[Nest]) -> Group:
        gone = (*dropped, "v_dim") if one_value and attention not in nests else dropped
        # The state is returned, and the next kernel of a merge reads the maximum too.
        made = {x.name for nest in nests for x in (nest.output, *nest.more_outputs)}
        read = made & {x.name for nest in nests for x in nest.inputs}
        elsewhere = {x.name for other in kernels if other != nests for n in other for x in n.inputs}
        returned = {"sums", "maximum", "sum"} if state else set()
        stored = frozenset(read & (elsewhere | returned))
        return Group(tuple(without(nest, gone) for nest in nests), also_stored=stored)

    return tuple(map(group, kernels))


def _gather(pages: Operand) -> Nest:
    pool = pages._replace(name=f"{pages.name} pool", irregular=True)
    table = Operand("page table", "i32", pages.axes[:2])
    return Nest("gather", "gather", pages.axes, (pool, table), pages)


def _merge(attention: Nest, result: Operand, aggressive: bool, one_value: bool) -> list[list[Nest]]:
    weighted, (maxima, sums) = attention.output, attention.more_outputs
    parts = maxima.axes
    top, total = Operand("maximum", "f32", _ROWS), Operand("sum", "f32", _ROWS)
    find_top = Nest("maximum", "generic", parts, (maxima,), top)
    add_sums = Nest("sum", "generic", parts, (sums, maxima, top), total, cost=costs.SLOW + 3)
    merged = result._replace(name="merged", dtype="f32")
    inputs = (weighted, maxima, top, total)
    last = [Nest("merge", "generic", (*result.axes, "splits"), inputs, merged, cost=2)]
    if result.dtype != "f32":
        last.append(Nest("convert", "generic", result.axes, (merged,), result))
    if not aggressive:
        return [[find_top], [add_sums], last]
    # Reductions fuse when they have the same loops, which the last has only without v_dim.
    return [[find_top, add_sums, *last]] if one_value else [[find_top, add_sums], last]
