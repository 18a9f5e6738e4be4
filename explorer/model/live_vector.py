"""The values that a lane has live in a reduction or an elementwise kernel, without MFMA."""

from collections.abc import Mapping
from functools import lru_cache
from math import ceil, isqrt, prod

from iree_explorer.ir.config import Config, Sizes
from iree_explorer.ir.costs import SLOW
from iree_explorer.ir.dispatch import Group
from iree_explorer.ir.dtypes import BITS
from iree_explorer.ir.nest import Nest, Operand
from iree_explorer.model.fitted_registers import Overheads
from iree_explorer.model.work import Work, volume
from iree_explorer.targets.hardware import Gpu
from iree_explorer.targets.known import LANES

# Registers by use, for what must be live at once; and more that LLVM takes if it has them to spare.
type Live = tuple[dict[str, float], float]

_LARGEST_VECTOR = 64  # elements; IREE makes a loop of anything larger
_WHOLLY_UNROLLED, _PARTLY_UNROLLED = 300, 150  # the most instructions to which LLVM unrolls a loop
_DEFERRED_K = range(32, 113)  # the lengths for which LLVM was seen to defer a loop's sums
_LONG_ROW = 320  # elements; past this, LLVM's scheduler no longer spreads a row's loads out
_LARGEST_BUTTERFLY = 56  # registers; a larger stage of an FFT is a loop
_SERIAL = frozenset({"scan", "sort", "topk", "scatter", "attention"})


def live(work: Work, gpu: Gpu, o: Overheads) -> Live:
    root, pipeline = work.root, work.config.pipeline
    if not root.reduced:
        tile = work.extents
        return _elementwise(work.dispatch.group, work.config, tile, gpu.arch, o)
    if pipeline == "VectorDistribute":
        return _across_lanes(work, o)
    if root.kind in _SERIAL or pipeline != "TileAndFuse":
        return {"loop": o.serial_loop}, 0
    return _unrolled(work, o) if work.is_unrolled else _in_each_thread(work, o)


def _width(operand: Operand) -> int:
    """Registers for one element, once it is unpacked."""
    return 2 if BITS[operand.dtype] > 32 else 1


def _thread_tile(group: Group, config: Config) -> dict[str, int]:
    """One thread's elements along each parallel loop."""
    own = dict.fromkeys(group.loops, 1)
    if config.lowering_configs:
        for loop, count in zip(group.root.loops, config.lowering_configs[0].thread or ()):
            own[loop] = count or 1
    return own


def _own_extents(work: Work) -> dict[str, int]:
    """One thread's elements in one step, for each loop."""
    own = _thread_tile(work.dispatch.group, work.config)
    for loop in work.root.reduced:
        own[loop] = work.tile[loop]
    return own


def _packed(operand: Operand, own: Mapping[str, int]) -> int:
    """Registers for a thread's elements as they are loaded, each row by itself."""
    row = ceil(volume(operand.axes[-1:], own) * BITS[operand.dtype] / 32)
    return row * volume(operand.axes[:-1], own)


@lru_cache(maxsize=1024)
def _unrolling(steps: int, instructions: int) -> int:
    """How many steps of a loop LLVM lays end to end."""
    if steps * instructions <= _WHOLLY_UNROLLED:
        return steps
    most = max(1, _PARTLY_UNROLLED // instructions)
    count = next(x for x in range(most, 0, -1) if steps % x == 0)
    return count if count > 1 else min(8, 1 << most.bit_length() - 1)


@lru_cache(maxsize=4096)
def _elementwise(group: Group, config: Config, tile: Sizes, arch: str, o: Overheads) -> Live:
    root, own = group.root, _thread_tile(group, config)
    elements = volume(root.loops, own) * _width(root.output)
    loads = sum([_packed(x, own) for x in group.loads]) or elements
    axes = sum([extent > 1 for extent in tile])
    index: float = max(1, axes)
    if config.pipeline != "TileAndFuse":  # it divides a flat index, in 64 bits
        index = 1 + o.index_division * (index - 1 + (config.threads % LANES > 0))
    index += 2 * sum([not x.regular for x in root.operands]) + 2 * len(root.lookups)
    loads = max(loads, _packed(root.output, own), min(4 * root.butterfly, _LARGEST_BUTTERFLY))
    uses = {"elements": loads, "addresses": index}
    if any(nest.cost >= SLOW and nest.inputs for nest in group.nests):
        uses["temporaries"] = o.temporaries * (elements + 1)
    elif root.output.dtype == "bf16" and len(root.inputs) > 1 and arch == "gfx942":
        uses["temporaries"] = 2 * elements - 1  # it has no instruction that rounds to bf16
    return uses, 0


def _across_lanes(work: Work, o: Overheads) -> Live:
    """A reduction that lanes share. In a loop, each element of a step has its own partial sum."""
    root, last, tile = work.root, work.dispatch.group.nests[-1], work.tile
    own = {loop: 1 if loop in root.reduced else extent for loop, extent in tile.items()}
    own[root.reduced[-1]] = ceil(volume(root.reduced, tile) / work.threads)
    points = volume(root.loops, own) * _width(root.output)
    loads = sum([_packed(x, own) for x in root.inputs])
    uses = {"loads": loads, "addresses": o.vector_addresses}
    if work.steps > 1:
        uses["partial sums"] = o.partial_sums * points
    steps = _unrolling(work.steps, 3 + 2 * root.cost + len(root.inputs))
    ahead = o.lane_loads_ahead * loads * (steps - 1) + o.widened_ahead * points
    if _revisits(last, root):
        ahead += points * (o.fused_element + (last.cost >= SLOW))
    return uses, ahead


@lru_cache(maxsize=4096)
def _along_reduction(nest: Nest, root: Nest) -> list[Operand]:
    """Those of a nest's inputs that one of the root's reductions indexes."""
    return [x for x in nest.inputs if not set(x.axes).isdisjoint(root.reduced)]


def _revisits(nest: Nest, root: Nest) -> bool:
    """Whether a later nest goes over the reduced elements again, as a norm's last one does."""
    return nest is not root and root.reduced[-1] in nest.parallel


def _in_each_thread(work: Work, o: Overheads) -> Live:
    """Each thread loops over the reductions of its own outputs."""
    root, sizes, own = work.root, work.dispatch.sizes, _own_extents(work)
    outputs = ceil(volume(root.parallel, work.tile) / work.threads) * _width(root.output)
    loads = sum([volume(x.axes, own) * _width(x) for x in _along_reduction(root, root)])
    instructions, steps = 2 + volume(root.loops, own) * (1 + len(root.inputs)), 1
    for loop in reversed(root.reduced):
        count = ceil(sizes[loop] / own[loop])
        unrolled = _unrolling(count, instructions * steps)
        steps *= unrolled
        if unrolled < count:
            break
    uses = {"accumulators": outputs, "addresses": o.vector_addresses}
    ahead = o.thread_loads_ahead * loads * steps
    if _defers_sums(work, own):
        uses["products"] = outputs * volume(root.reduced, sizes) + o.deferred_sums
    elif outputs > 1 and len(root.inputs) == 2 and root.cost == 1:
        uses["loads"] = min(2 * volume(root.reduced, own), _LARGEST_VECTOR)
    if _revisits(work.dispatch.group.nests[-1], root):
        uses["row of the fused op"] = held = _fused_row(work, own, o)
        ahead = max(ahead - held, held * o.row_ahead)
    return uses, ahead


def _defers_sums(work: Work, own: Mapping[str, int]) -> bool:
    """LLVM unrolls a short loop of outer products whole, and makes them all before it adds any."""
    root, sizes = work.root, work.dispatch.sizes
    if root.kind != "contraction" or work.ragged or work.steps <= 2:
        return False
    if volume(root.reduced, sizes) not in _DEFERRED_K:
        return False
    _, m, n, _ = root.roles
    return volume(root.parallel, own) > 1 and volume(m, sizes) > 1 and volume(n, sizes) > 1


def _fused_row(work: Work, own: Mapping[str, int], o: Overheads) -> float:
    """What the nest holds that goes over the reduced elements again."""
    root, nest = work.root, work.dispatch.group.nests[-1]
    vector, whole = _vector_size(work, nest, own)
    rows = volume(root.parallel, own)
    read = _along_reduction(nest, root)
    held: float = vector * len(read)
    if whole:  # a scale is shared by all of its rows
        held = vector + vector // rows * (len(read) - 1)
    elif rows == 1 and all(BITS[x.dtype] >= 32 for x in read):  # else all are widened first
        held *= o.streamed_row
    return held + o.fused_row * (rows - 1)


def _vector_size(work: Work, nest: Nest, own: Mapping[str, int]) -> tuple[int, bool]:
    """How many elements of an untiled nest a thread takes at once, and whether that is all of them.

    Upstream: TileLargeTensorsPass.
    """
    sizes, reduced = work.dispatch.sizes, work.root.reduced
    extents = [sizes[loop] if loop in reduced else own[loop] for loop in nest.loops]
    size = total = prod(extents)
    for extent in extents[:-1]:
        if size > _LARGEST_VECTOR:
            size //= extent
    if size > _LARGEST_VECTOR:  # it looks for a divisor only down to the square root
        size = next((x for x in range(_LARGEST_VECTOR, isqrt(size - 1), -1) if size % x == 0), 1)
    return size, size == total


def _unrolled(work: Work, o: Overheads) -> Live:
    """A thread has a whole reduction as straight-line code, as a softmax's maximum is."""
    root, own = work.root, _own_extents(work)
    rows, length = volume(root.parallel, own), volume(root.reduced, work.dispatch.sizes)
    elements, width = rows * length, _width(root.inputs[0])
    held: float = _vector_size(work, work.dispatch.group.nests[-1], own)[0]
    if root.inputs[0].axes[-1] not in root.reduced:  # its rows are loaded together
        length = round(o.strided_row * elements)
    if length > _LONG_ROW:
        held = _LONG_ROW / 2 + o.long_row * length
    most = o.f16_exponentials if root.inputs[0].dtype == "f16" else o.exponentials
    temporaries = min(most, o.temporaries * elements) + o.softmax_row * (rows - 1)
    uses = {"row": held * width, "temporaries": temporaries * width}
    return uses, max(0, min(elements, _LARGEST_VECTOR) - held) * width + o.vector_addresses
