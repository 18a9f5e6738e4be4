"""How packs and unpacks in a kernel constrain its workgroup tile, which may not cut their tiles.

Each function gives, for each axis or loop, what must divide the tile along it.
Upstream: getWorkgroupSizeMultiples.
"""

from collections.abc import Sequence
from math import lcm, prod
from typing import Any

from iree.compiler.dialects import linalg

from iree_explorer.toolchain.importing.reshapes import COLLAPSE, EXPAND
from iree_explorer.toolchain.importing.values import Read, maker, shape_of

PACK, UNPACK = "linalg.pack", "linalg.unpack"


def tile_multiples(root: Read) -> tuple[int, ...]:
    if root.op.name == PACK:
        return tuple(_from_producers(root.outputs[0]))
    found = _along_loops(root.op, [_from_readers(x) for x in root.op.results])
    return tuple(found.get(loop, 1) for loop in root.nest.loops)


def _ones(value: Any) -> list[int]:
    return [1] * len(shape_of(value))


def _from_producers(value: Any) -> list[int]:
    op = maker(value) if shape_of(value) else None
    if op is None:
        return _ones(value)
    if op.name in (PACK, UNPACK):
        across = _packed if op.name == PACK else _unpacked
        return across(op, _from_producers(op.operands[0]), value)
    if op.name == EXPAND:
        return _finer(op, _from_producers(op.operands[0]), value)
    if found := _along_loops(op):
        written = list(linalg.get_indexing_maps(op))[value.result_number - len(op.results)]
        return [found.get(str(index), 1) for index in written.value.results]
    return _ones(value)


def _from_readers(value: Any) -> list[int]:
    across = {PACK: _unpacked, UNPACK: _packed, COLLAPSE: _finer}
    readers = [use.owner for use in value.uses if use.owner.name in across]
    needs = (across[op.name](op, _from_readers(op.results[0]), value) for op in readers)
    return [lcm(*each) for each in zip(_ones(value), *needs)]


def _along_loops(op: Any, of_results: Sequence[list[int]] = ()) -> dict[str, int]:
    """Empty unless it is a structured linalg op."""
    maps = list((op.name.startswith("linalg.") and linalg.get_indexing_maps(op)) or ())
    pairs = [*zip(maps, map(_from_producers, op.operands)), *zip(maps[::-1], of_results[::-1])]
    found: dict[str, int] = {}
    for indexing, multiples in pairs:
        for index, multiple in zip(map(str, indexing.value.results), multiples):
            found[index] = lcm(found.get(index, 1), multiple)
    return found


def _finer(reshape: Any, coarse: list[int], fine: Any) -> list[int]:
    """Nothing is required unless each axis that is split has a multiple that covers it whole."""
    shape, found = shape_of(fine), list[int]()
    for multiple, group in zip(coarse, reshape.attributes["reassociation"]):
        sizes = [shape[axis.value] or 0 for axis in group]
        if sizes[1:] and (0 in sizes or multiple % prod(sizes)):
            return _ones(fine)
        found += sizes if sizes[1:] else [multiple]
    return found or _ones(fine)


def _tiles(op: Any) -> list[tuple[int, int, int, int]]:
    """Each tile's size, its unpacked axis, and its outer and inner packed axes; none if dynamic."""
    tiles, axes = (list(op.attributes[key]) for key in ("static_inner_tiles", "inner_dims_pos"))
    order = list(op.attributes.get("outer_dims_perm", ()))
    # IREE takes the inner axes to start after as many outer ones as there are tiles.
    return [
        (tile, axis, order.index(axis) if order else axis, inner)
        for inner, (tile, axis) in enumerate(zip(tiles, axes), len(tiles))
        if min(tiles) > 0
    ]


def _packed(op: Any, unpacked: list[int], value: Any) -> list[int]:
    found = _ones(value)
    for tile, axis, outer, inner in _tiles(op):
        found[inner], found[outer] = tile, lcm(unpacked[axis], tile) // tile
    return found


def _unpacked(op: Any, packed: list[int], value: Any) -> list[int]:
    found = _ones(value)
    for tile, axis, outer, inner in _tiles(op):
        if tile % packed[inner]:
            return _ones(value)
        found[axis] = packed[outer] * tile
    return found
