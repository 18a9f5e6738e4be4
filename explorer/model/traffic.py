"""What a kernel moves through each level of memory, given how its workgroups share tiles."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from math import gcd, sqrt

from iree_explorer.ir.dispatch import Group
from iree_explorer.ir.dtypes import BITS
from iree_explorer.ir.nest import Loops, Nest, Operand, Window
from iree_explorer.model.step import Step
from iree_explorer.model.work import Work
from iree_explorer.targets.hardware import L1_SETS, L2_BYTES, LINE_BYTES, Gpu
from iree_explorer.targets.known import LANES, LOAD_BITS

_LOAD_BYTES = LOAD_BITS // 8

# An operand's axes, innermost first. With each: the loop that steps along it, if any, and whether a
# stride or a dilation leaves gaps.
type _Axes = tuple[tuple[str, str | None, bool], ...]


@dataclass(slots=True)
class Traffic:
    # Of one workgroup, over all its steps:
    loads: float  # instructions of a whole wave
    loaded: float  # bytes
    lines: float  # the cache lines that it takes from L2 if L1 keeps all of them
    lines_again: float  # those that a later step touches again, which L1 may have lost
    l1_lines: float  # the room in L1 that one step's lines take
    stores: float  # instructions of a whole wave
    store_runs: float  # the runs of adjacent bytes that they write
    masked_stores: bool  # its rows are cut short, so that each store has a branch around it
    # Of the whole kernel, in bytes:
    fetched: float  # by the L2s, from the Infinity Cache or HBM
    written: float  # by the L2s, in whole lines
    unique: int  # each tensor once


# What doesn't depend on sizes of how a kernel goes through an operand: its name, loops, windows,
# bits and axes; whether each step reads another part of it; and whether its innermost axis is a
# convolution's window, which is gathered an element at a time.
type _Shape = tuple[str, Loops, tuple[Window, ...], int, _Axes, bool, bool]


@lru_cache(maxsize=4096)
def _shapes(group: Group, root: Nest) -> tuple[list[_Shape], list[_Shape]]:
    """Of the loads and of the stores. Attention reads its Q just once."""
    once, reduced = root.inputs[0] if root.kind == "attention" else None, root.reduced
    loads = [_shape(x, reduced, x == once) for x in group.loads if x.axes]
    return loads, [_shape(x, reduced, True) for x in group.stores]


@lru_cache(maxsize=4096)
def _shape(operand: Operand, reduced: Loops, once: bool) -> _Shape:
    """An implicit GEMM's K loop stands for several of the operand's axes, merged."""
    stepping = {part: loop for loop in reduced for part in loop.split("*")}
    within = [window.within for window in operand.windows]
    gaps = [window.position for window in operand.windows if not window.dense]
    own = [axis for axis in reversed(operand.axes) if axis not in within]
    axes = tuple([(axis, stepping.get(axis.split("*")[-1]), axis in gaps) for axis in own])
    in_loop = not once and any(loop for _, loop, _ in axes)
    gathered = bool(within) and operand.axes[-1] in operand.windowed
    return (
        operand.name,
        operand.axes,
        operand.windows,
        BITS[operand.dtype],
        axes,
        in_loop,
        gathered,
    )


def traffic(work: Work, step: Step, covered: Mapping[str, int], resident: int, gpu: Gpu) -> Traffic:
    """`covered` is what a workgroup spans of each loop, over all its steps."""
    dispatch, tile, root, steps = work.dispatch, work.tile, work.root, work.steps
    sizes, splits, workgroups = dispatch.sizes, dispatch.splits, work.workgroups
    tiles, xcds, running = step.loads, gpu.xcds, resident * gpu.compute_units
    together = (workgroups if workgroups < running else running) / xcds  # on one XCD
    cut = root.parallel[::-1] if together > 1 else ()
    grid = [(x, -(-sizes[x] // tile[x])) for x in cut if sizes[x] > tile[x]]
    reordered = bool(tiles and work.config.lowering_configs[0].reordering)
    (read, written_to), packed = _shapes(dispatch.group, root), root.layout

    loads = loaded = lines = again = room = fetched = 0.0
    unique = 0
    for name, loops, windows, bits, axes, in_loop, gathered in read:
        own, whole, run, pitch, step_run, step_pitch = _walk(bits, axes, sizes, covered, tile)
        if packed:  # so that each tile is one run
            run = pitch = step_run = step_pitch = own
        elif step_run < _LOAD_BYTES and not tiles and axes[0][1]:
            step_run = min(step_pitch, _LOAD_BYTES)  # LLVM merges the loads of unrolled steps
        size, overlap = own, 1.0
        needed: float = own
        for position, within, dense, _, _ in windows:
            places, span = covered[position], covered[within]
            reach = (places - 1) * (1 if dense else 2) + span
            size, overlap = size * span, overlap * max(1, places * span / reach)
            needed = size / overlap if gathered else size
            whole = whole * max(sizes[position], sizes[within]) // sizes[position]
            if gathered and position == axes[0][0]:
                pitch = step_pitch = bits // 8 or 1
                run = step_run = reach * pitch
        if found := tiles.get(name):
            copied, width = found[0] * steps if in_loop else found[0], found[1]
            if windows:
                width = min(width, gcd(step_run, step_pitch))
        else:
            copied, width = size, gcd(step_run, step_pitch, _LOAD_BYTES)
        loads, loaded = loads + copied / width, loaded + copied

        touched = first = needed * _lines_per_byte(run, pitch)
        lines += first
        if step_run < run:
            touched = max(first, needed * _lines_per_byte(step_run, step_pitch))
            again += touched - first
        if in_loop:  # rows that are a multiple of 512 B apart all fall in one of L1's sets
            crowded = step_run < step_pitch and not step_pitch % (2 * LINE_BYTES)
            room += touched * gcd(step_pitch // LINE_BYTES, L1_SETS) if crowded else touched

        sharers = _sharers(loops, grid, together, xcds, reordered) if grid else 1
        if overlap > 1 and not gathered:  # later windows find the same pixels, if L2 kept them
            first -= first * (1 - 1 / overlap) * kept(own * max(1, together) / sharers, L2_BYTES)
        whole *= splits
        missed = first * LINE_BYTES * workgroups / sharers
        if missed > whole * xcds:  # each XCD fetches a small tensor just once
            missed -= (missed - whole * xcds) * kept(whole, L2_BYTES * xcds)
        fetched += missed if missed > whole else whole
        unique += whole

    stores = runs = written = 0.0
    for _, _, _, bits, axes, _, _ in written_to:
        own, whole, run, pitch, _, _ = _walk(bits, axes, sizes, covered, tile)
        whole *= splits
        per_byte = _lines_per_byte(run, pitch)
        if step.stores:  # those outside the problem are skipped
            stores += whole / workgroups / (bits / 8 * LANES * step.store_elements)
            runs += whole / workgroups / min(run, step.store_lanes * bits / 8)
        else:
            stores += own / gcd(run, pitch, _LOAD_BYTES) / LANES
            runs += whole / workgroups * per_byte
        written += whole * per_byte * LINE_BYTES
        unique += whole
    masked = step.stores > 0 and not packed and work.overhangs(root.parallel[-1])
    return Traffic(
        loads / LANES,
        loaded,
        lines,
        again,
        room / steps,
        stores,
        runs,
        masked,
        fetched,
        written,
        unique,
    )


def _walk(
    bits: int,
    axes: _Axes,
    sizes: Mapping[str, int],
    covered: Mapping[str, int],
    tile: Mapping[str, int],
) -> tuple[int, int, int, int, int, int]:
    """In bytes: a workgroup's part of an operand, and all of it; the adjacent bytes in that part,
    and the distance from one such run to the next; and those two for a single step."""
    own = whole = bits
    run = pitch = step_run = step_pitch = 0
    for axis, loop, gaps in axes:
        size, extent = sizes[axis], covered[axis]
        if not run:
            if gaps and own > bits:
                run, pitch = own, 2 * whole
            elif loop and not step_run and tile[loop] < extent:
                step_run, step_pitch = own * tile[loop], whole * size
            if not run and extent < size:
                run, pitch = own * extent, whole * size
        own, whole = own * extent, whole * size
    own, whole = own // 8 or 1, whole // 8 or 1
    run, pitch = (run // 8 or 1, pitch // 8 or 1) if run else (own, own)
    if step_run:
        return own, whole, run, pitch, step_run // 8 or 1, step_pitch // 8 or 1
    return own, whole, run, pitch, run, pitch


def _lines_per_byte(run: int, pitch: int) -> float:
    """A run that may start anywhere in a cache line touches more lines than an aligned one."""
    return (run + LINE_BYTES - gcd(run, pitch, LINE_BYTES)) / (run * LINE_BYTES)


def kept(size: float, capacity: float) -> float:
    """The share of a working set that a cache still holds when it is read again."""
    return 1 / (1 + (size / capacity) ** 2)


def _sharers(
    axes: Loops, grid: list[tuple[str, int]], together: float, xcds: int, reordered: bool
) -> float:
    """Of the workgroups that one XCD runs `together`, how many read the same tile of an operand.

    They are numbered with the first loop of `grid` fastest, and dealt to the XCDs in turn, unless
    the config reorders them to give each XCD a compact block of the output.
    """
    tiles = readers = 1  # the first loops that index it, and the next ones that don't
    for loop, count in grid:
        if loop not in axes:
            readers *= count
        elif readers == 1:
            tiles *= count
        else:
            break
    if readers == 1:
        return 1
    if reordered:
        return min(readers, sqrt(together))
    return max(1, min(together, tiles * readers / xcds) / (tiles // gcd(tiles, xcds)))
