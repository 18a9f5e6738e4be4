"""What a workgroup does in one step of its loop over K, when it multiplies with MFMA."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import prod

from iree_explorer.ir.arithmetic import ceil_div
from iree_explorer.ir.dtypes import BITS
from iree_explorer.model import layout
from iree_explorer.model.banks import WORD
from iree_explorer.model.lanes import Product
from iree_explorer.model.layout import OperandTile, Staging
from iree_explorer.model.lds import Buffer
from iree_explorer.model.work import Work, volume
from iree_explorer.targets.hardware import Gpu, matrix_points_per_clock
from iree_explorer.targets.known import LANES

_MOST_COPY_WAITS = 8  # LLVM unrolls longer copy loops, so that their loads overlap


@dataclass(slots=True)
class Step:
    """Amounts are for all of the workgroup's waves together."""

    mfma_clocks: float = 0  # of one SIMD, at its peak rate
    flops: float = 0  # weighted by the operands' width, with 1 for 16 bits, as energy is
    scores: float = 0  # attention's, in whole waves of them
    f8_scores: float = 0  # the same, where they are converted to 8 bits
    gathers: float = 0  # LDS reads of less than a register, which vector instructions then pack
    lds_read_clocks: float = 0  # bank conflicts included
    lds_write_clocks: float = 0  # likewise; DMA's writes aren't counted
    lds_write_phases: float = 0  # what those writes would take without conflicts
    copy_waits: int = 0  # for loads in a loop, if the threads don't divide a tile evenly
    prefetches: bool = True  # the next step's loads are in flight during this one
    stores: float = 0  # instructions that write the accumulators out, after the last step
    store_elements: int = 1  # adjacent elements that a lane writes with each
    store_lanes: int = LANES  # that write one row between them
    loads: Mapping[str, tuple[float, float]] = frozendict()  # by operand: tile bytes, load width


NO_MFMA = Step()

# One operand's gathers, LDS read clocks, write clocks and write phases, and copy waits;
# and its entry in `Step.loads`.
type _Use = tuple[float, float, float, float, int, tuple[float, float]]


def step_of(work: Work, buffers: Sequence[Buffer], gpu: Gpu) -> Step:
    if not work.products:
        return NO_MFMA
    options, always = (
        work.config.options,
        work.root.kind == "attention" or bool(work.config.ukernel),
    )
    staged = options is not None and options.prefetch_stages > 1
    return _step(layout.staging_of(work, buffers), work.products, always, staged, gpu)


@lru_cache(maxsize=4096)
def _step(
    staging: Staging, products: tuple[Product, ...], prefetches: bool, staged: bool, gpu: Gpu
) -> Step:
    """A `staged` loop prefetches too, unless its copies have to wait."""
    root, threads, ideal = staging.root, staging.threads, staging.own_layout
    side_by_side = len(root.inputs) - 1 if root.kind == "horizontal" else 1
    mfma = flops = gathers = reading = writing = phases = 0.0
    waits, loads = 0, {}
    for product in products:
        last, points = product.intrinsic, prod(product.extents) * side_by_side
        mfma += points / matrix_points_per_clock(last, gpu)
        flops += points * BITS[last.dtype] / 8
        for operand in layout.tiles_of(staging, product):
            a, b, c, d, e, loads[operand.name] = _use(operand, threads, ideal, gpu)
            gathers, reading, writing = gathers + a, reading + b, writing + c
            phases, waits = phases + d, waits + e

    nest, tile = product.nest, dict(zip(product.nest.loops, product.extents))
    outputs = points / volume(nest.reduced, tile)
    scores = volume(nest.inputs[0].axes, tile) / LANES if root.kind == "attention" else 0
    eight_bit = BITS[last.dtype] == 8
    adjacent = 4 if product.column_major or root.layout else 1
    return Step(
        mfma,
        flops,
        0 if eight_bit else scores,
        scores if eight_bit else 0,
        gathers,
        reading,
        writing,
        phases,
        min(waits, _MOST_COPY_WAITS),
        prefetches or (staged and not waits),
        outputs / LANES / adjacent,
        adjacent,
        LANES if root.layout else last.n,
        loads,
    )


@lru_cache(maxsize=8192)
def _use(tile: OperandTile, threads: int, ideal: bool, gpu: Gpu) -> _Use:
    """An `ideal` tile has a layout that was made to be free of conflicts."""
    rows, columns, bits, _, _ = tile.storage
    size, width = rows * columns * bits / 8, tile.run * bits / 8
    if not tile.in_loop:
        return 0, 0, 0, 0, 0, (size, width)
    if ideal:
        reading, writing = size * tile.readers / (WORD * gpu.lds_banks), size / (WORD * 32)
        return 0, reading, writing, writing, 0, (size, width)
    read, write = layout.read_of(tile, gpu), layout.write_of(tile, gpu)
    reads, writes = layout.counts(tile, read, write)
    gathers, reading = reads if read.width < WORD else 0, reads * read.clocks
    if tile.source == "DMA":
        return gathers, reading, 0, 0, 0, (size, write.width)
    trips, rest = divmod(rows * ceil_div(columns, tile.run), threads)
    waits = trips + 1 if tile.source == "registers" and trips and rest else 0
    writing, phases = writes * write.clocks, writes * len(write.phases)
    return gathers, reading, writing, phases, waits, (size, width)
