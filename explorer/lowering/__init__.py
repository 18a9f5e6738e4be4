"""From an op to the dispatches that IREE forms of it, before any tile is chosen."""

from collections.abc import Callable
from typing import Any

from iree_explorer.ir.nest import Dispatch
from iree_explorer.ir.op import Op
from iree_explorer.ir.trace import SILENT, Trace
from iree_explorer.lowering import shaped
from iree_explorer.lowering.attention import lower_attention
from iree_explorer.lowering.conv import lower_conv
from iree_explorer.lowering.matmul import lower_matmul, lower_scaled_matmul, lower_swiglu
from iree_explorer.lowering.options import LoweringOptions

_LOWERINGS: dict[str, Callable[[Any, LoweringOptions, Trace], list[Dispatch]]] = {
    "matmul": lower_matmul,
    "scaled_matmul": lower_scaled_matmul,
    "swiglu": lower_swiglu,
    "conv2d": lower_conv,
    "attention": lower_attention,
    "reduce": shaped.lower_reduce,
    "softmax": shaped.lower_softmax,
    "layernorm": shaped.lower_norm,
    "rmsnorm": shaped.lower_norm,
    "elementwise": shaped.lower_elementwise,
    "transpose": shaped.lower_transpose,
    "scan": shaped.lower_scan,
}


def lower(op: Op, options: LoweringOptions, trace: Trace = SILENT) -> list[Dispatch]:
    return _LOWERINGS[op.name](op, options, trace)
