"""The dispatches of an attention. Code generation sees only the online form.

Upstream: ConvertAttentionToOnlineAttentionPass.
"""

from functools import cache

from iree_explorer.ir.attention import Attention
from iree_explorer.ir.nest import Dispatch, Group, Loops, LoopSizes, Nest, Operand
from iree_explorer.ir.trace import Trace
from iree_explorer.lowering.forming import form
from iree_explorer.lowering.options import LoweringOptions
from iree_explorer.lowering.rewrites import unit_loops, without

_ROWS = ("batch", "kv_heads", "group", "q_len")
_SOFTMAX_COST = 12


def lower_attention(op: Attention, options: LoweringOptions, trace: Trace) -> list[Dispatch]:
    sizes = LoopSizes(batch=op.batch, kv_heads=op.key_heads, q_len=op.q_len, kv_len=op.split_len)
    dropped = unit_loops(sizes, trace, keep=(op.dynamic and op.dynamic.size,))
    sizes.update(group=op.group, splits=op.kv_splits, head_dim=op.head_dim, v_dim=op.value_dim)
    dropped += tuple([loop for loop in ("group", "splits") if sizes[loop] == 1])
    groups = _groups(
        op.dtype,
        op.result_type,
        op.mask,
        op.state,
        dropped,
        op.value_dim == 1,
        options.aggressive_fusion,
    )
    return form(groups, sizes, options, trace, op.dynamic)


@cache
def _groups(
    dtype: str, out: str, mask: str, state: bool, dropped: Loops, one_value: bool, aggressive: bool
) -> tuple[Group, ...]:
    keys = ("batch", "kv_heads", "splits", "kv_len")
    inputs = [
        Operand("Q", dtype, (*_ROWS, "head_dim")),
        Operand("K", dtype, (*keys, "head_dim")),
        Operand("V", dtype, (*keys, "v_dim")),
    ]
    if mask != "none":
        inputs.append(Operand("mask", "i1" if mask == "causal" else out, ("q_len", *keys[2:])))
    weighted = Operand("weighted", "f32", (*_ROWS, "splits", "v_dim"))
    loops = (*weighted.axes, "head_dim", "kv_len")
    attention = Nest("attention", "attention", loops, tuple(inputs), weighted, cost=_SOFTMAX_COST)

    kernels = [[attention]]
    if mask == "causal" and not set(inputs[-1].axes) <= set(dropped):  # else it is a constant
        masking = Nest("mask", "generic", inputs[-1].axes, (), inputs[-1], cost=3)
        kernels = [[masking, attention]] if aggressive else [[masking], [attention]]
    result = Operand("result", out, (*_ROWS, "v_dim"))
    if "splits" in dropped:
        divide = Nest(
            "normalise", "generic", result.axes, (weighted, Operand("sum", "f32", _ROWS)), result
        )
        # A scalar sum doesn't fuse, nor does anything across the reshape that drops v_dim.
        if state and (not aggressive or set(_ROWS) <= set(dropped) or one_value):
            kernels.append([divide])
        else:
            kernels[-1].append(divide)
    else:
        kernels += _merge(weighted, result, aggressive, one_value)

    def group(nests: list[Nest]) -> Group:
        gone = (*dropped, "v_dim") if one_value and attention not in nests else dropped
        return Group(tuple(without(nest, gone) for nest in nests))

    return tuple(map(group, kernels))


def _merge(
    weighted: Operand, result: Operand, aggressive: bool, one_value: bool
) -> list[list[Nest]]:
    parts = (*_ROWS, "splits")
    maxima, sums = Operand("maxima", "f32", parts), Operand("sums", "f32", parts)
    top, total = Operand("maximum", "f32", _ROWS), Operand("sum", "f32", _ROWS)
    find_top = Nest("maximum", "generic", parts, (maxima,), top)
    add_sums = Nest("sum", "generic", parts, (sums, maxima, top), total, cost=_SOFTMAX_COST)
    merged = result._replace(name="merged", dtype="f32")
    inputs = (weighted, maxima, top, total)
    last = [Nest("merge", "generic", (*result.axes, "splits"), inputs, merged, cost=_SOFTMAX_COST)]
    if result.dtype != "f32":
        last.append(Nest("convert", "generic", result.axes, (merged,), result))
    if not aggressive:
        return [[find_top], [add_sums], last]
    # Reductions fuse when they have the same loops, which the last has only without v_dim.
    return [[find_top, add_sums, *last]] if one_value else [[find_top, add_sums], last]
