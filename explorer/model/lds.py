"""LDS as the compiled kernel has it, which is not what the heuristics budget for."""

from collections.abc import Mapping
from functools import lru_cache
from math import prod
from typing import NamedTuple

from iree_explorer.ir.arithmetic import power_of_two_above, round_up
from iree_explorer.ir.config import LoweringConfig, Sizes
from iree_explorer.ir.dtypes import BITS
from iree_explorer.ir.nest import Nest, Operand
from iree_explorer.model.work import LOAD_BYTES, ONE_VECTOR_A_LANE, Work, operand_bytes, volume
lazy from iree_explorer.model.stranded import assembled, stranded

_ROW_PADDING = 8  # bytes, against bank conflicts
_ALIGNMENT = 16
_LEAST_PIPELINED_STEPS = 3


class Buffer(NamedTuple):
    name: str
    bytes: int


class _Wanted(NamedTuple):
    name: str
    bytes: int
    row: int  # bytes; 0 if the rows are never padded
    element: int  # bytes, or a whole vector's where LLVM makes the buffer one
    first: bool = False  # LLVM aligns it more strictly than the others, which puts it first


def lds_buffers(work: Work, capacity: int) -> tuple[Buffer, ...]:
    wanted, options = _wanted(work), work.config.options
    if work.dispatch.group.assembled:
        wanted += [_buffer(*x) for x in assembled(work)]
    room = capacity if options is None or options.pads_lds_rows else 0
    return _padded(tuple(wanted), room) if wanted else ()


@lru_cache(maxsize=4096)
def _padded(wanted: tuple[_Wanted, ...], room: int) -> tuple[Buffer, ...]:
    """Rows are padded only if all the padding fits. Upstream: GPUReduceBankConflictsPass."""
    sizes = [x.bytes + (x.row and x.bytes // x.row * _ROW_PADDING) for x in wanted]
    return _laid_out(wanted, sizes if sum(sizes) <= room else [x.bytes for x in wanted])


def _laid_out(wanted: tuple[_Wanted, ...], sizes: list[int]) -> tuple[Buffer, ...]:
    """LLVM packs them from the largest down. The gap after a buffer counts with it."""
    aligned = [round_up(size, _ALIGNMENT) for size in sizes]
    if aligned != sizes:
        last = min(range(len(sizes)), key=lambda i: (wanted[i].first, sizes[i]))
        aligned[last] = round_up(sizes[last], max([x.element for x in wanted]))
    return tuple([Buffer(x.name, size) for x, size in zip(wanted, aligned)])


def _buffer(
    name: str, operand: Operand, extents: Mapping[str, int], padded: bool = True, copies: int = 1
) -> _Wanted:
    bits = total = BITS[operand.dtype]
    last = 1
    for axis in operand.axes:
        total *= (last := extents[axis])
    row = (last * bits // 8 or 1) if padded else 0
    return _Wanted(name, copies * (total // 8), row, bits // 8 or 1)


def _wanted(work: Work) -> list[_Wanted]:
    config = work.config
    if not config.lowering_configs:
        return []
    tiling = config.lowering_configs[0]
    if work.root.kind == "attention":
        return _promoted(work, tiling) + _between_products(work)
    if tiling.intrinsic:
        return _for_mfma(work, tiling)
    if tiling.promote_operands:
        return _for_threads(work, tiling)
    if config.pipeline != "VectorDistribute":
        return [_buffer(*x) for x in stranded(work)]
    buffers = []
    for each in config.lowering_configs:
        waves = prod(each.subgroup_basis.counts) if each.subgroup_basis else 1
        if each.partial_reduction and waves > 1:
            output = each.nest.output
            element = BITS[output.dtype] // 8
            size = waves * operand_bytes(output, work.tile)
            buffers.append(_Wanted("sums of waves", size, waves * element, element))
    return buffers


def _for_mfma(work: Work, tiling: LoweringConfig) -> list[_Wanted]:
    operands = _promoted(work, tiling)
    if work.config.pipeline == "VectorDistribute":  # its accumulators never leave the registers
        return operands
    if not work.copies_start:
        return operands + _accumulator(work, tiling)
    tile = _buffer("accumulator", work.root.output, work.covered())
    piece = _Wanted("a lane's start", LOAD_BYTES, 0, tile.element)
    return [x._replace(row=0) for x in (*operands, tile, piece)]  # its unknown size stops padding


def _copies(work: Work) -> int:
    """DMA fills one copy of the operands while another is read, unless it must pad their rows."""
    options = work.config.options
    if work.config.ukernel:  # only the one for MX formats has two
        return 2 if len(work.root.inputs) > 2 else 1
    if not (work.dma and options and work.steps >= _LEAST_PIPELINED_STEPS):
        return 1
    padded = any(operand.axes[-1] in work.ragged for operand in work.root.inputs)
    return 1 if padded else max(options.prefetch_stages, 1)


def _promoted(work: Work, tiling: LoweringConfig) -> list[_Wanted]:
    if not (promoted := tiling.promote_operands):
        return []
    copies, ukernel = _copies(work), work.config.ukernel
    if (layout := work.root.layout) and not ukernel:  # packed scales go straight to registers
        promoted = promoted[:2]
    elif layout and ukernel and "multi_mma" in ukernel:  # only an operand that waves share
        promoted = tuple([i for i in (0, 1) if layout.subgroups[1 - i] > 1])
    return list(_operand_buffers(work.root, promoted, work.extents, copies))


@lru_cache(maxsize=4096)
def _operand_buffers(root: Nest, promoted: Sizes, extents: Sizes, copies: int) -> list[_Wanted]:
    tile, operands = dict(zip(root.loops, extents)), root.operands
    return [_buffer(operands[i].name, operands[i], tile, copies=copies) for i in promoted]


def _accumulator(work: Work, tiling: LoweringConfig) -> list[_Wanted]:
    """One that is updated in place. If it is padded, it is copied first, without the padding.

    A lone result is picked out of LDS too, if a wave's share of the padded tile is large.
    """
    output = work.root.output
    if not (tiling.intrinsic and work.dispatch.group.updates_in_place):
        lone = work.workgroups == 1 and volume(output.axes, work.dispatch.sizes) == 1
        if lone and work.wave_outputs > ONE_VECTOR_A_LANE:
            return [_buffer("accumulator", output, work.tile, padded=False)]
        return []
    whole = _buffer("accumulator", output, work.tile)
    if not work.is_ragged(work.root.parallel):
        return [whole._replace(row=tiling.intrinsic.n * whole.element)]
    if work.copies_tile_in_each_thread:
        return []
    return [_buffer("accumulator", output, work.covered())]


def _for_threads(work: Work, tiling: LoweringConfig) -> list[_Wanted]:
    """A matmul without MFMA. Nothing is padded to its tile, so a last tile may be cut short."""
    root, covered = work.root, work.covered()
    per_thread = dict(zip(root.loops, tiling.thread or ()))
    buffers = []
    for operand in (root.operands[index] for index in tiling.promote_operands or ()):
        if not _stays_with_its_thread(work, per_thread, operand):
            row = operand.axes[-1]
            read_whole = row in root.reduced or per_thread[row] >= covered[row]
            buffer = _buffer(operand.name, operand, covered)
            buffers.append(
                _as_vector(buffer) if read_whole and buffer.bytes == buffer.row else buffer
            )
    fused = root.output not in work.dispatch.group.stores
    if fused and work.steps > 1 and work.is_ragged(root.parallel):
        buffers.append(_buffer("accumulator", root.output, covered))
    if work.has_cut_tile:  # one unknown size stops the padding of all
        return [buffer._replace(row=0) for buffer in buffers]
    return buffers


def _as_vector(buffer: _Wanted) -> _Wanted:
    """A lone row that all threads read whole is a vector to LLVM."""
    if buffer.bytes > LOAD_BYTES:
        return buffer._replace(first=True)
    size = power_of_two_above(buffer.bytes)
    return buffer._replace(bytes=size, row=0, element=size)


def _stays_with_its_thread(work: Work, per_thread: Mapping[str, int], operand: Operand) -> bool:
    """Whether each thread would copy just the row that it goes on to use."""
    own = [loop for loop in operand.axes if loop in work.root.parallel]
    threads, row = work.threads, operand_bytes(operand, work.tile) // work.threads
    return (
        prod([work.tile[loop] for loop in own]) == threads
        and all(per_thread[loop] == 1 and loop not in work.ragged for loop in own)
        and (operand.axes[-1] not in own or row * 8 == BITS[operand.dtype])
        and row <= LOAD_BYTES
    )


def _between_products(work: Work) -> list[_Wanted]:
    """Attention's scores, if they must change layout; or the state that its waves exchange."""
    pv = work.config.lowering_configs[-1]
    if pv.intrinsic and not pv.column_major:
        return [_buffer("scores", pv.nest.inputs[0], work.tile)]
    if work.waves == 1 or not pv.lane_basis:
        return []
    output = work.root.output
    values = output.axes[-1]
    at_once = work.tile[values] // 2  # a lane has two vectors of them, if there are that many
    row = 4 * min(work.tile[values], round_up(work.dispatch.sizes[values], at_once))
    state = 4 if len(output.axes) > 1 else 4 * work.waves
    return [
        _Wanted("outputs of waves", work.waves * row, row, 4),
        _Wanted("maxima of waves", 4 * work.waves, state, 4),
        _Wanted("sums of waves", 4 * work.waves, state, 4),
    ]
