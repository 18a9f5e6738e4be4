"""Ops as MLIR. Written from the op and never from the lowered nests, so that a mistake in
lowering shows as a mismatch with the compiler."""

from collections.abc import Callable
from typing import Any

from iree_explorer.ir.op import Op
from iree_explorer.toolchain.emit import shaped
from iree_explorer.toolchain.emit.attention import emit_attention
from iree_explorer.toolchain.emit.conv import emit_conv
from iree_explorer.toolchain.emit.matmul import emit_matmul, emit_scaled_matmul, emit_swiglu

_EMITTERS: dict[str, Callable[[Any], str]] = {
    "matmul": emit_matmul,
    "scaled_matmul": emit_scaled_matmul,
    "swiglu": emit_swiglu,
    "conv2d": emit_conv,
    "attention": emit_attention,
    "reduce": shaped.emit_reduce,
    "softmax": shaped.emit_softmax,
    "layernorm": shaped.emit_norm,
    "rmsnorm": shaped.emit_norm,
    "elementwise": shaped.emit_elementwise,
    "transpose": shaped.emit_transpose,
    "scan": shaped.emit_scan,
}


def emit(op: Op) -> str:
    """A module with one function, `main`."""
    return _EMITTERS[op.name](op)
