"""What a workgroup does in one step of its loop over K, when it multiplies with MFMA.

It follows from the config alone, so all problems with one config share it.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from math import prod
from typing import NamedTuple

from iree_explorer.ir.arithmetic import ceil_div
from iree_explorer.ir.config import Config, Sizes
from iree_explorer.ir.dtypes import BITS
from iree_explorer.model import layout
from iree_explorer.model.banks import WORD
from iree_explorer.model.lanes import products_of
from iree_explorer.model.lds import Buffer
from iree_explorer.targets.hardware import Gpu, matrix_points_per_clock
from iree_explorer.targets.known import LANES

_MOST_COPY_WAITS = 8  # LLVM unrolls longer copy loops, so that their loads overlap
_ADDRESS_REGISTERS = 24


class Step(NamedTuple):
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
    held_registers: float = 0  # per lane, all through the step: accumulators, loads and addresses
    passes: float = 1  # over the accumulators: one for each intrinsic along K
    stores: float = 0  # instructions that write the accumulators out, after the last step
    store_lanes: int = LANES  # that write one row between them
    loads: Mapping[str, tuple[float, float]] = frozendict()  # by operand: tile bytes, load width


@lru_cache(maxsize=1024)
def step_of(config: Config, extents: Sizes, dma: bool, buffers: Sequence[Buffer], gpu: Gpu) -> Step:
    """`extents` is the tile, for each loop of the root."""
    root = config.lowering_configs[0].nest
    tile = dict(zip(root.loops, extents))
    products = products_of(config, tile)
    side_by_side = len(root.inputs) - 1 if root.kind == "horizontal" else 1
    last, attention = products[-1], root.kind == "attention"

    mfma = flops = 0.0
    for product in products:
        points = side_by_side * prod(product.extents)
        mfma += points / matrix_points_per_clock(product.intrinsic, gpu)
        flops += 2 * points * BITS[product.intrinsic.dtype] / 16

    gathers = reading = writing = phases = copied = 0.0
    waits, loads = 0, {}
    for each in layout.tiles_of(config, products, dma, buffers):
        storage = each.storage
        size, width = storage.rows * storage.columns * storage.bits / 8, each.run * storage.bits / 8
        if layout.has_own_layout(config):  # made to be free of conflicts
            reading += size * each.readers / (WORD * gpu.lds_banks)
            clocks = least = size / (WORD * 32)
        elif each.in_loop:
            read, write = layout.read_of(each, gpu), layout.write_of(each, gpu)
            reads, writes = layout.counts(each, read, write)
            reading += reads * read.clocks
            gathers += reads * (read.width < WORD)
            clocks, least = writes * write.clocks, writes * len(write.phases)
            width = write.width if each.source == "DMA" else width
        loads[each.name] = size, width
        if each.in_loop and each.source != "DMA":
            writing, phases = writing + clocks, phases + least
        if each.in_loop and each.source == "registers":
            copied += size
            runs = storage.rows * ceil_div(storage.columns, each.run)
            if runs > config.threads and runs % config.threads:
                waits += ceil_div(runs, config.threads)

    outputs = side_by_side * prod(last.extents) // last.shape("A")[1]
    scores = prod(last.shape("A")) / LANES if attention else 0
    eight_bit = BITS[last.intrinsic.dtype] == 8
    staged = config.options is not None and config.options.prefetch_stages > 1
    kept = outputs * BITS[last.intrinsic.accumulator] / 32 + copied / WORD
    return Step(
        mfma,
        flops,
        scores * (not eight_bit),
        scores * eight_bit,
        gathers,
        reading,
        writing,
        phases,
        min(waits, _MOST_COPY_WAITS),
        attention or bool(config.ukernel) or (staged and not waits),
        kept / config.threads + _ADDRESS_REGISTERS,
        last.shape("A")[1] / last.intrinsic.k,
        outputs / LANES / (4 if last.column_major or root.layout else 1),
        LANES if root.layout else last.intrinsic.n,
        frozendict(loads),
    )
