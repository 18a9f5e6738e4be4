"""How packs and unpacks in a kernel constrain its workgroup tile, which may not cut their tiles.

Upstream: getWorkgroupSizeMultiples.
"""

from math import lcm, prod
from typing import Any

from iree.compiler.dialects import linalg

from iree_explorer.toolchain.importing.reshapes import EXPAND
from iree_explorer.toolchain.importing.values import NotPorted, Read, maker, shape_of

PACK, UNPACK = "linalg.pack", "linalg.unpack"


def tile_multiples(root: Read) -> tuple[int, ...]:
    """For each loop of the root, what must divide its tile."""
    if any(use.owner.name == PACK for value in root.outputs for use in value.uses):
        raise NotPorted("its main op's result is packed, and then computed on")
    if root.op.name == PACK:
        return tuple(_along_axes(root.outputs[0]))
    found = _along_loops(root.op)
    return tuple(found.get(loop, 1) for loop in root.nest.loops)


def _along_axes(value: Any) -> list[int]:
    ones = [1] * len(shape_of(value))
    op = maker(value) if ones else None
    if op is None:
        return ones
    if op.name in (PACK, UNPACK):
        return _through_packing(op) or ones
    if op.name == EXPAND:
        return _through_expansion(op) or ones
    if found := _along_loops(op):
        written = list(linalg.get_indexing_maps(op))[value.result_number - len(op.results)]
        return [found.get(str(index), 1) for index in written.value.results]
    return ones


def _along_loops(op: Any) -> dict[str, int]:
    """Empty unless it is a structured linalg op."""
    found: dict[str, int] = {}
    maps = linalg.get_indexing_maps(op) if op.name.startswith("linalg.") else None
    for value, indexing in zip(op.operands, maps or ()):
        for index, multiple in zip(map(str, indexing.value.results), _along_axes(value)):
            found[index] = lcm(found.get(index, 1), multiple)
    return found


def _through_expansion(op: Any) -> list[int] | None:
    """None unless each axis that is split has a multiple that covers it whole."""
    shape, found = shape_of(op.results[0]), list[int]()
    for multiple, group in zip(_along_axes(op.operands[0]), op.attributes["reassociation"]):
        sizes = [shape[axis.value] or 0 for axis in group]
        if sizes[1:] and (0 in sizes or multiple % prod(sizes)):
            return None
        found += sizes if sizes[1:] else [multiple]
    return found


def _through_packing(op: Any) -> list[int] | None:
    """None if a tile is dynamic, or is smaller than what the source already needs."""
    tiles, axes = (list(op.attributes[key]) for key in ("static_inner_tiles", "inner_dims_pos"))
    order = list(op.attributes.get("outer_dims_perm", ()))
    if min(tiles, default=1) < 0:
        return None
    source, found = _along_axes(op.operands[0]), [1] * len(shape_of(op.results[0]))
    # IREE takes the inner axes to start after as many outer ones as there are tiles.
    for inner, (tile, axis) in enumerate(zip(tiles, axes), len(tiles)):
        outer = order.index(axis) if order else axis
        if op.name == PACK:
            found[inner], found[outer] = tile, lcm(source[axis], tile) // tile
        elif tile % source[inner]:
            return None
        else:
            found[axis] = source[outer] * tile
    return found
