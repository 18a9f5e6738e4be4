"""From an op to the dispatches that IREE forms of it, before any tile is chosen."""

from collections.abc import Callable
from typing import Any

from iree_explorer.ir.matmul import Matmul
from iree_explorer.ir.nest import Dispatch
from iree_explorer.ir.op import Op
from iree_explorer.ir.trace import SILENT, Trace
from iree_explorer.lowering.matmul import lower_matmul
from iree_explorer.lowering.options import LoweringOptions

_LOWERINGS: dict[type[Op], Callable[[Any, LoweringOptions, Trace], list[Dispatch]]] = {
    Matmul: lower_matmul,
}


def lower(op: Op, options: LoweringOptions, trace: Trace = SILENT) -> list[Dispatch]:
    return _LOWERINGS[type(op)](op, options, trace)
