"""What a kernel moves through each level of memory, given how its workgroups share tiles."""

from collections.abc import Mapping
from math import gcd
from typing import NamedTuple

from iree_explorer.ir.dtypes import BITS
from iree_explorer.ir.nest import Operand
from iree_explorer.model.work import LOAD_BYTES, Work, operand_bytes, tensor_bytes
from iree_explorer.targets.hardware import LINE_BYTES, Gpu
from iree_explorer.targets.known import LANES


class Traffic(NamedTuple):
    # Of one workgroup:
    lines: float  # cache lines that its loads touch, however little of each they use
    loads: float  # instructions of a whole wave
    loaded: int  # bytes
    stored: int
    masked_stores: bool  # its rows are cut short, so they are stored an element at a time
    # Of the whole kernel, in bytes:
    missed: float  # by L2
    unique: int  # each tensor once


def traffic(work: Work, covered: Mapping[str, int], resident: int, gpu: Gpu) -> Traffic:
    """`covered` is what a workgroup spans of each loop, over all its steps."""
    dispatch, tile, root = work.dispatch, work.tile, work.root
    sizes, splits, workgroups = dispatch.sizes, dispatch.splits, work.workgroups
    grid = [(x, -(-sizes[x] // tile[x])) for x in root.parallel[::-1] if sizes[x] > tile[x]]
    together = max(1, min(workgroups, resident * gpu.compute_units) / gpu.xcds)

    lines = loads = missed = 0.0
    loaded = stored = unique = 0
    for operand in dispatch.group.loads:
        if not operand.axes:
            continue
        own, whole = operand_bytes(operand, covered), tensor_bytes(operand, sizes) * splits
        run, pitch = _rows(work, operand, covered)
        alignment = gcd(run, pitch, LINE_BYTES)
        lines += own / run * (run + LINE_BYTES - alignment) / LINE_BYTES
        loads += own / gcd(alignment, LOAD_BYTES) / LANES
        loaded += own
        if operand.windows:  # overlapping windows hit
            own = tensor_bytes(operand, covered)
        fetched: float = own * workgroups
        if fetched > whole:
            fetched /= _sharers(operand, grid, together, gpu.xcds)
        missed += fetched if fetched > whole else whole
        unique += whole
    for operand in dispatch.group.stores:
        stored += operand_bytes(operand, covered)
        whole = operand_bytes(operand, sizes) * splits
        missed += whole
        unique += whole
    masked = bool(work.matrix) and work.overhangs(root.parallel[-1])
    return Traffic(lines, loads, loaded, stored, masked, missed, unique)


def _rows(work: Work, operand: Operand, covered: Mapping[str, int]) -> tuple[int, int]:
    """The adjacent bytes that a step reads, and the distance from one such run to the next."""
    sizes, tile = work.dispatch.sizes, work.tile
    run = BITS[operand.dtype]
    for axis in reversed(operand.axes):
        size, extent = sizes[axis], covered[axis]
        if axis in tile and tile[axis] < extent:
            extent = tile[axis]
        pitch, run = run * size, run * extent
        if extent < size or operand.windows:
            break
    run, pitch = run // 8 or 1, pitch // 8 or 1
    if not work.matrix and axis in work.root.reduced:  # unrolled steps merge their loads
        run = max(run, min(pitch, LOAD_BYTES))
    return run, pitch


def _sharers(operand: Operand, grid: list[tuple[str, int]], together: float, xcds: int) -> float:
    """Of the workgroups that one XCD runs `together`, how many read the same tile of an operand.

    They are numbered with the first loop of `grid` fastest, and dealt to the XCDs in turn.
    """
    tiles = readers = 1  # the first loops that index it, and the next ones that don't
    for loop, count in grid:
        if loop not in operand.axes:
            readers *= count
        elif readers == 1:
            tiles *= count
        else:
            break
    if readers == 1:
        return 1
    return max(1, min(together, tiles * readers / xcds) / (tiles // gcd(tiles, xcds)))
