"""The values that a lane has live in a kernel that multiplies with MFMA."""

from dataclasses import dataclass
from functools import lru_cache
from math import ceil

from iree_explorer.ir.config import Sizes
from iree_explorer.ir.dtypes import BITS
from iree_explorer.ir.nest import Nest
from iree_explorer.model.fitted_registers import Overheads
from iree_explorer.model.lanes import Product
from iree_explorer.model.live_vector import Live
from iree_explorer.model.work import Work, operand_bytes, volume
from iree_explorer.targets.hardware import Gpu
from iree_explorer.targets.known import LANES, LOAD_BITS


@dataclass(slots=True)
class _Shares:
    """A lane's share of one step, in registers. It follows from the config alone."""

    accumulators: float
    elements: list[float]  # that it copies from memory, for each input
    registers: list[int]  # that those fill
    instructions: list[int]  # that load them
    fragments: list[float]  # that it multiplies: A's and B's, for each product
    depth: int  # intrinsics along K
    transposed: float  # fragments of 8 or 16 bits whose rows don't run along K
    unpacked: float  # what those take beyond that, if each element is read into a register


@lru_cache(maxsize=4096)
def _shares(root: Nest, extents: Sizes, products: tuple[Product, ...], threads: int) -> _Shares:
    tile = dict(zip(root.loops, extents))
    elements, registers, instructions = [], [], []
    for operand in root.inputs:
        bits, count = BITS[operand.dtype], volume(operand.axes, tile) / threads
        elements.append(count)
        registers.append(ceil(count * bits / 32))
        instructions.append(ceil(count / min(LOAD_BITS // bits, volume(operand.axes[-1:], tile))))
    side_by_side = len(root.inputs) - 1 if root.kind == "horizontal" else 1
    fragments, transposed, unpacked = [], 0.0, 0.0
    for nest, intrinsic, sizes, waves, _ in products:
        bits, depth = BITS[intrinsic.dtype], volume(nest.roles.k, tile) // intrinsic.k
        for places, is_b, strided in _multiplied(nest):
            count = intrinsic.batch * (side_by_side if is_b else 1) / LANES
            for place in places:
                count *= sizes[place] // waves[place]
            fragments.append(count * bits / 32)
            if strided and bits < 32:
                transposed += fragments[-1]
                unpacked += count - fragments[-1]
    outputs = side_by_side * volume(root.output.axes, tile) / threads
    accumulators = outputs * max(1, BITS[root.output.dtype] / 32)
    copies = elements, registers, instructions
    return _Shares(accumulators, *copies, fragments, max(1, depth), transposed, unpacked)


@lru_cache(maxsize=1024)
def _multiplied(nest: Nest) -> list[tuple[Sizes, bool, bool]]:
    """For a product's two operands: the places of their loops, if it is B, and if K is strided."""
    _, m, n, k = nest.roles
    return [
        (
            tuple([nest.loops.index(loop) for loop in x.axes if loop in m + n + k]),
            not set(x.axes).isdisjoint(n),
            not nest.layout and x.axes[-1] not in nest.reduced,
        )
        for x in nest.inputs[:2]
    ]


def live(work: Work, gpu: Gpu, o: Overheads) -> Live:
    shares = _shares(work.root, work.extents, work.products, work.threads)
    if work.root.kind == "attention":
        return _attention(work, shares, gpu, o)
    if work.copies_tile_in_each_thread:
        whole = operand_bytes(work.root.output, work.covered()) / 4
        return {"accumulators": shares.accumulators, "copy of the whole tile": whole}, 0
    if work.steps <= 2:
        return _without_loop(work, shares, o)
    fragments, registers = sum(shares.fragments), sum(shares.registers)
    image, gathered = _image(work, shares)
    options = work.config.options
    prefetches = work.config.ukernel or (options and options.prefetch_stages > 1)
    loaded = registers + gathered if prefetches and not work.dma else 0
    masks = o.ragged_k * registers if work.is_ragged(work.root.reduced) else 0
    first = o.fragments_needed * fragments * min(2, shares.depth) / shares.depth
    uses = {
        "accumulators": shares.accumulators,
        "next step's loads": loaded,
        "fragments": first + o.transposed * shares.transposed * gpu.lds_transposes,
        "addresses": o.loop_addresses
        + o.load_address * sum(shares.instructions)
        + o.image_address * image
        + masks,
    }
    return uses, o.fragments_ahead * min(fragments, 32) + shares.unpacked * (not gpu.lds_transposes)


def _without_loop(work: Work, shares: _Shares, o: Overheads) -> Live:
    """One or two steps. The loads come first, and a result is stored as soon as it is made."""
    _, gathered = _image(work, shares)
    masked = work.is_ragged(work.root.parallel)
    results = shares.accumulators * (1 if masked else o.one_step_results)
    uses = {"accumulators": results, "loads": gathered, "addresses": o.one_step_addresses}
    loads = sum(shares.registers) * (work.steps - 1 + o.one_step_masks * bool(work.ragged))
    return uses, loads + o.one_step_fragments * min(sum(shares.fragments), 48)


def _image(work: Work, shares: _Shares) -> tuple[int, float]:
    """For a convolution's image: its load instructions, and the extra registers that they fill.

    If neighbours in the tile aren't neighbours in memory, each element is loaded by itself.
    """
    conv = work.dispatch.group.root
    if conv.kind != "convolution":
        return 0, 0
    image = conv.inputs[0]
    place = 0 if work.root.inputs[0].name == image.name else 1
    row, last = work.root.inputs[place].axes[-1], image.axes[-1]
    elements, instructions = shares.elements[place], shares.instructions[place]
    if last in image.windowed:
        alone = row in work.ragged or row in work.root.reduced or not image.windows[-1].dense
    else:
        padding = work.config.lowering_configs[0].padding_conv
        padded = padding and padding[conv.loops.index(last)]
        alone = not padded and work.dispatch.sizes[last] * instructions % elements > 0
    return instructions, elements - shares.registers[place] if alone else 0


def _attention(work: Work, shares: _Shares, gpu: Gpu, o: Overheads) -> Live:
    """Q stays in registers all through the loop over the keys."""
    query, keys, _, values = shares.fragments
    scores = volume(work.config.lowering_configs[1].nest.output.axes, work.tile)
    looping = work.steps > 1
    uses = {
        "accumulators": shares.accumulators,
        "query": query * looping,
        "scores": o.score * scores / work.threads,
        "fragments": o.key_fragments * (keys + values) * looping,
        "next step's loads": sum(shares.registers[1:]) * looping,
        "softmax and addresses": o.softmax_state,
    }
    ahead = o.keys_ahead * (keys + values)
    return uses, ahead + (0 if gpu.lds_transposes else shares.unpacked)
