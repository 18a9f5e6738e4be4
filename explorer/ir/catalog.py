"""Every op, by the name that starts its problem line."""

from iree_explorer.ir.attention import Attention
from iree_explorer.ir.conv import Conv2d
from iree_explorer.ir.matmul import Matmul, ScaledMatmul, Swiglu
from iree_explorer.ir.op import Op
from iree_explorer.ir.shaped import (
    Elementwise,
    Layernorm,
    Reduce,
    Rmsnorm,
    Scan,
    Softmax,
    Transpose,
)

_ALL = (
    Matmul,
    ScaledMatmul,
    Swiglu,
    Conv2d,
    Attention,
    Reduce,
    Softmax,
    Layernorm,
    Rmsnorm,
    Elementwise,
    Transpose,
    Scan,
)

OPS: dict[str, type[Op]] = {op.name: op for op in _ALL}
