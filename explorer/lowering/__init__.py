"""From an op to the dispatches that IREE forms of it, before any tile is chosen."""

from collections.abc import Callable
from typing import Any

from iree_explorer.ir.dispatch import Dispatch
from iree_explorer.ir.op import Op
from iree_explorer.ir.trace import SILENT, Trace
from iree_explorer.lowering.options import LoweringOptions
lazy from iree_explorer.lowering import attention, conv, matmul, shaped

type _Lowering = Callable[[Any, LoweringOptions, Trace], list[Dispatch]]

# Each is behind a function, so that its module loads only for an op that needs it.
_LOWERINGS: dict[str, Callable[[], _Lowering]] = {
    "matmul": lambda: matmul.lower_matmul,
    "scaled_matmul": lambda: matmul.lower_scaled_matmul,
    "swiglu": lambda: matmul.lower_swiglu,
    "conv2d": lambda: conv.lower_conv,
    "attention": lambda: attention.lower_attention,
    "reduce": lambda: shaped.lower_reduce,
    "softmax": lambda: shaped.lower_softmax,
    "layernorm": lambda: shaped.lower_norm,
    "rmsnorm": lambda: shaped.lower_norm,
    "elementwise": lambda: shaped.lower_elementwise,
    "transpose": lambda: shaped.lower_transpose,
    "scan": lambda: shaped.lower_scan,
}


def lower(op: Op, options: LoweringOptions, trace: Trace = SILENT) -> list[Dispatch]:
    return _LOWERINGS[op.name]()(op, options, trace)
