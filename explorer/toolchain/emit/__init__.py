"""Ops as MLIR. Written from the op and never from the lowered nests, so that a mistake in
lowering shows as a mismatch with the compiler."""

from collections.abc import Callable
from typing import Any

from iree_explorer.ir.matmul import Matmul
from iree_explorer.ir.op import Op
from iree_explorer.toolchain.emit.matmul import emit_matmul

_EMITTERS: dict[type[Op], Callable[[Any], str]] = {Matmul: emit_matmul}


def emit(op: Op) -> str:
    """A module with one function, `main`."""
    return _EMITTERS[type(op)](op)
