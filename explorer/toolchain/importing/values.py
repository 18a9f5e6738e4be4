"""MLIR values as the readers of ops see them, through IREE's Python bindings."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from iree.compiler import ir

from iree_explorer.ir.dtypes import BITS
from iree_explorer.ir.nest import Loops, Nest

LOADS = ("iree_codegen.load_from_buffer", "iree_tensor_ext.dispatch.tensor.load")
STORES = ("iree_codegen.store_to_buffer", "iree_tensor_ext.dispatch.tensor.store")


class NotPorted(Exception):
    """The message says what about the dispatch the port doesn't cover."""


class Extent(NamedTuple):
    """A loop runs `factor` times for each index along an axis of a tensor or a buffer."""

    value: Any
    axis: int
    factor: int = 1

    @property
    def size(self) -> int | None:
        """None if the compiler doesn't know it."""
        size = self.value.type.shape[self.axis]
        return int(size * self.factor) if size >= 0 else None


class Read(NamedTuple):
    """One op as a nest whose loops are d0, d1 and so on, and whose operands have no names yet."""

    op: Any
    nest: Nest
    extents: dict[str, Extent]
    inputs: list[Any]  # the MLIR values
    outputs: list[Any]  # the results, or the buffers that are written
    init: Any = None  # what the first result starts from
    lookups: Sequence[Any] = ()


def maker(value: Any, *names: str) -> Any:
    """The op whose result this is, if it has one of the names or none are given. Else None."""
    owner = value.owner
    if isinstance(owner, ir.Block):
        return None
    op = owner.operation
    return op if not names or op.name in names else None


def slice_of(value: Any) -> Any:
    """The op that cuts a tensor out of a larger tensor or buffer, if one does. Else None."""
    load = maker(value, "iree_codegen.load_from_buffer")
    return maker(load.operands[0] if load else value, "memref.subview", "tensor.extract_slice")


def shape_of(value: Any) -> list[int | None]:
    return [size if size >= 0 else None for size in getattr(value.type, "shape", ())]


def loops_over(value: Any) -> Loops:
    return tuple(f"d{axis}" for axis in range(len(shape_of(value))))


def element_type(value: Any) -> str:
    kind = value.type
    if getattr(kind, "encoding", None):
        raise NotPorted("a tensor has an encoding that has not been resolved to a layout")
    name = str(getattr(kind, "element_type", kind))
    if name not in BITS:
        raise NotPorted(f"it computes on {name}")
    return name


def extents_of(loops: Loops, indexed: Iterable[tuple[Any, Sequence[str]]]) -> dict[str, Extent]:
    """For each loop the first axis that it alone indexes; one of a known size, if there is one."""
    extents: dict[str, Extent] = {}
    for value, indices in indexed:
        for axis, (loop, size) in enumerate(zip(indices, shape_of(value))):
            if size == 0:
                raise NotPorted("a tensor is empty")
            if loop in loops and (loop not in extents or (size and not extents[loop].size)):
                extents[loop] = Extent(value, axis)
    if len(extents) < len(loops):
        raise NotPorted("a loop has no size")
    return extents
