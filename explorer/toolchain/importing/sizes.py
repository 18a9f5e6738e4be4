"""Where a kernel's dynamic sizes come from, and what the compiler knows of them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from math import gcd
from typing import Any

from iree_explorer.ir.dispatch import DynamicLoop, Group
from iree_explorer.toolchain.importing.values import Extent, maker, shape_of

# The result of each of these has the shape of its first operand.
_SAME_SHAPE = (
    "iree_codegen.load_from_buffer",
    "amdgpu.fat_raw_buffer_cast",
    "memref.assume_alignment",
    "memref.memory_space_cast",
)
# The last operands of these are the result's dynamic sizes, in order.
_SIZED = (
    "tensor.empty",
    "hal.interface.binding.subspan",
    "memref.expand_shape",
    "tensor.expand_shape",
)
_UNBOUNDED = 2**63 - 1


def size_of(value: Any, axis: int) -> Any:
    """The index value that is the size of a dynamic axis; None if no such value is at hand."""
    while op := maker(value):
        if op.name in _SIZED:
            return op.operands[len(op.operands) - shape_of(value)[axis:].count(None)]
        if op.name in _SAME_SHAPE:
            value = op.operands[0]
        elif op.name.startswith(("linalg.", "iree_linalg_ext.", "iree_codegen.inner_tiled")):
            value = op.operands[len(op.operands) - len(op.results) + value.result_number]
        elif sizes := list(getattr(op.opview, "sizes", ())):  # a slice keeps its dynamic axes
            return sizes[shape_of(value)[:axis].count(None)]
        else:
            break
    return None


def dynamic_loops(
    group: Group, extents: Mapping[str, Extent], results: Sequence[Any]
) -> Iterator[DynamicLoop]:
    """Of the loops of unknown size, those that the host passes the size of, whole or in blocks."""
    of_results = [size_of(x, i) for x in results for i, size in enumerate(shape_of(x)) if not size]
    for loop, extent in extents.items():
        if extent.size is not None or (size := size_of(extent.value, extent.axis)) is None:
            continue
        block, divisor, shared = None, 1, loop in group.root.reduced or size in of_results
        if (apply := maker(size, "affine.apply")) and len(apply.operands) == 1:
            found = re.search(r"\(s0 (floor|ceil)div (\d+)\)", str(apply.attributes["map"]))
            if found and found[1] == "ceil" and int(found[2]) == extent.factor:
                size = apply.operands[0]
            elif found and (block := _block_after(loop, int(found[2]), group, extents)):
                size, divisor = apply.operands[0], int(found[2])
        if ordinal := maker(size, "iree_tensor_ext.dispatch.workload.ordinal"):
            least, most, multiple = assumed_range(ordinal.operands[0])
            yield DynamicLoop(loop, block, least, most, divisor if block else multiple, shared)


def _block_after(loop: str, size: int, group: Group, extents: Mapping[str, Extent]) -> str | None:
    loops = next(nest.loops for nest in group.nests if loop in nest.loops)
    following = loops[loops.index(loop) + 1 :][:1]
    return next((x for x in following if extents[x].size == size), None)


def assumed_range(value: Any) -> tuple[int, int, int]:
    """The least, the most and the common divisor, over all the places that launch the kernel."""
    assume = maker(value, "util.assume.int")
    cases = assume.attributes["assumptions"][value.result_number] if assume else [""]
    found = [{key: int(n) for key, n in re.findall(r"(\w+) = (\d+)", str(x))} for x in cases]
    return (
        min(x.get("umin", 0) for x in found),
        max(x.get("umax", _UNBOUNDED) for x in found),
        gcd(*(x.get("udiv", 1) for x in found)) or 1,
    )
