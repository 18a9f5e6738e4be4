"""Every op, by the name that starts its problem line."""

from iree_explorer.ir.matmul import Matmul
from iree_explorer.ir.op import Op

OPS: dict[str, type[Op]] = {op.name: op for op in (Matmul,)}
