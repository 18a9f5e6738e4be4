"""Vector registers a lane, estimated from what it must hold at once.

Each kind of kernel names its demands, mostly in 32-bit words; `fitted_registers` has the registers
that a unit of each was found to take. Many demands level off, since LLVM's scheduler stops
fetching ahead once that costs occupancy.
"""

from math import prod

from iree_explorer.ir.arithmetic import ceil_div, round_up
from iree_explorer.ir.config import LoweringConfig
from iree_explorer.ir.dtypes import BITS
from iree_explorer.model.fitted_registers import COSTS
from iree_explorer.model.occupancy import occupancy
from iree_explorer.model.work import MatrixStep, Work, load_width, operand_bytes, volume
from iree_explorer.targets.hardware import REGISTERS_PER_LANE, Gpu
from iree_explorer.targets.known import LOAD_BITS, SIMDS

Demand = tuple[str, dict[str, float]]

# LLVM unrolls a loop by the largest factor of its count that stays within both of these.
_UNROLLED_STEPS, _UNROLLED_POINTS = 64, 320
_LONG_ROW = 3700  # elements; loads from longer rows aren't fetched ahead


def register_budget(waves: int, waves_per_simd: int = 1) -> int:
    """The most that a lane may have, if a whole workgroup and that many waves per SIMD must fit."""
    return REGISTERS_PER_LANE // max(ceil_div(waves, SIMDS), waves_per_simd) // 8 * 8


def allocated_registers(
    work: Work, gpu: Gpu, lds_bytes: int, waves_per_eu: int = 0
) -> tuple[int, int]:
    """The registers that a lane needs, and those that LLVM gives it. The difference is spilled.

    LLVM ignores a `waves_per_eu` that the kernel's LDS or workgroup size puts out of reach.
    """
    wanted, waves_per_eu = registers_wanted(work), work.config.waves_per_eu or waves_per_eu
    if waves_per_eu and waves_per_eu > occupancy(gpu, work.waves, 1, lds_bytes, 1).waves_per_simd:
        waves_per_eu = 0
    return wanted, min(wanted, register_budget(work.waves, waves_per_eu))


def registers_by_use(work: Work) -> dict[str, float]:
    kind, amounts = demand(work)
    costs = COSTS[kind]
    return {"base": costs["base"]} | {use: costs[use] * x for use, x in amounts.items()}


def registers_wanted(work: Work) -> int:
    kind, amounts = demand(work)
    costs = COSTS[kind]
    total = costs["base"]
    for use, amount in amounts.items():
        total += costs[use] * amount
    return max(1, round(total))


def demand(work: Work) -> Demand:
    config, root = work.config, work.root
    if root.kind == "attention" and config.pipeline == "VectorDistribute":
        return _attention(work, work.matrix) if work.matrix else _decode(work)
    if work.matrix:
        return _matrix(work, work.matrix)
    if not root.reduced or root.kind in ("scan", "attention"):
        return _pointwise(work)
    if config.pipeline == "VectorDistribute":
        return _lanes(work)
    return _unrolled(work) if work.is_unrolled else _threads(work)


def _words(work: Work) -> tuple[float, float]:
    """A lane's share of the output tile, and of one step's inputs."""
    root, tile, lane_bytes = work.root, work.tile, 4 * work.config.threads
    if step := work.matrix:
        return step.output_bytes / lane_bytes, sum(step.input_bytes) / lane_bytes
    inputs = sum([operand_bytes(operand, tile) for operand in root.inputs])
    return operand_bytes(root.output, tile) / lane_bytes, inputs / lane_bytes


def _matrix(work: Work, step: MatrixStep) -> Demand:
    root, threads = work.root, work.config.threads
    accumulators, loads = _words(work)
    if work.copies_tile_in_each_thread:
        whole = operand_bytes(root.output, work.covered()) / 4
        return "matrix, copied tile", {"accumulators": accumulators, "copy": whole, "loads": loads}
    masks = transposed = 0.0
    for operand, tile_bytes in zip(root.inputs, step.input_bytes):
        size = tile_bytes / threads
        if work.is_ragged(operand.axes):
            masks += size / load_width(work, operand)
        if operand.axes[-1] not in root.reduced:
            transposed += size / 4
    kind = "one step" if work.steps == 1 else "DMA" if work.dma else "prefetching"
    return f"matrix, {kind}", {
        "accumulators": accumulators,
        "fragments": min(step.fragment_words, 128),
        "loads": loads,
        "masked addresses": min(masks, 64),
        "transposing": min(transposed, 48),
    }


def _attention(work: Work, step: MatrixStep) -> Demand:
    accumulators, loads = _words(work)
    scores = (
        operand_bytes(work.config.lowering_configs[1].nest.output, work.tile)
        / 4
        / work.config.threads
    )
    return f"attention, {_looping(work)}", {
        "accumulators": accumulators,
        "fragments": min(step.fragment_words, 256),
        "loads": loads,
        "scores": scores,
        "mask": scores * (len(work.root.inputs) > 3),
    }


def _looping(work: Work) -> str:
    return "one step" if work.steps == 1 else "looping"


def _decode(work: Work) -> Demand:
    """Attention without MFMA: a lane has its share of a query and of a key, widened to f32."""
    root, sizes, (_, qk, pv) = work.root, work.dispatch.sizes, work.config.lowering_configs
    _, _, n, k1, _ = root.attention_roles
    dtype = root.inputs[0].dtype
    bits, head_lanes, value_lanes = BITS[dtype], _lanes_on(qk, k1[-1]), _lanes_on(pv, n[-1])
    head = sizes[k1[-1]] / head_lanes
    values = min(work.tile[n[-1]], round_up(sizes[n[-1]], value_lanes * LOAD_BITS // bits))
    width = "8 bits" if bits <= 8 else "32 bits" if bits > 16 else "16 bits"
    if dtype == "bf16" and work.steps == 1:  # it is widened by shifts, all at once
        width = dtype
    return f"decode, {width}, {_looping(work)}", {
        "head, first 16": min(head, 16),
        "head, first 48": min(head, 48),
        "head, first 64": min(head, 64),
        "head": head,
        "values": values / value_lanes,
        "exchange of lanes": head_lanes > 1,
        "exchange of waves": work.waves > 1,
        "mask": len(root.inputs) > 3,
    }


def _lanes_on(tiling: LoweringConfig, loop: str) -> int:
    counts, places = tiling.lane_basis or ((), ())
    return counts[places[tiling.nest.loops.index(loop)]] if counts else 1


def _outputs(work: Work) -> float:
    """A thread's."""
    return volume(work.root.parallel, work.tile) / work.config.threads


def _pointwise(work: Work) -> Demand:
    root = work.root
    if root.reduced:  # a plain loop, with one element in flight
        return "serial", {}
    (outputs, loads), elements = _words(work), _outputs(work)
    if not root.inputs:
        return "from indices", {"elements": elements}
    return "pointwise", {
        "outputs": outputs,
        "loads": loads,
        "widened": elements * (root.output.dtype == "bf16" and len(root.inputs) > 1),
        "temporaries": elements * (root.cost > 4),
        "conversions": len({operand.dtype for operand in root.operands}) > 1,
    }


def _unrolling(work: Work, points: float) -> int:
    inner = work.root.reduced[-1]
    steps = ceil_div(work.dispatch.sizes[inner], work.tile[inner])
    count = max(1, min(steps, _UNROLLED_STEPS, int(_UNROLLED_POINTS / points)))
    while steps % count:
        count -= 1
    return count


def _lanes(work: Work) -> Demand:
    """A reduction that is shared among lanes."""
    _, loads = _words(work)
    points = prod(work.tile.values()) / work.config.threads
    return f"lanes, {_looping(work)}", {
        "partial sums": points,
        "loads": loads,
        "unrolled loads": min(loads * _unrolling(work, points), 48),
        "fused ops": min(points, 16) * (len(work.dispatch.group.nests) > 1),
    }


def _unrolled(work: Work) -> Demand:
    """A thread has whole reductions as straight-line code, and keeps a long row between them."""
    rows = _outputs(work)
    points = rows * volume(work.root.reduced, work.dispatch.sizes)
    return "unrolled", {
        "rows": rows,
        "elements, first 4": min(points, 4),
        "elements, first 32": min(points, 32),
        "elements past 256": max(points - 256, 0),
        "wide elements": min(points, 128) * (BITS[work.root.output.dtype] > 16),
    }


def _threads(work: Work) -> Demand:
    """A thread loops over the reduction of each of its outputs."""
    root, sizes = work.root, work.dispatch.sizes
    outputs, points = _outputs(work), prod(work.tile.values()) / work.config.threads
    first = root.inputs[0]
    if work.config.pipeline != "TileAndFuse":
        return "threads, plain loop", {"elements": min(points, 16), "arithmetic": root.cost > 1}
    elements = points * _unrolling(work, points)
    held = elements if elements <= 128 else elements * BITS[first.dtype] / 32  # else still packed
    if sizes[root.reduced[-1]] > _LONG_ROW:
        held = min(held, 16)
    if work.waves > SIMDS:
        kind = "tiled"
    elif root.kind in ("convolution", "contraction"):
        kind = root.kind
    else:
        kind = "sum" if root.cost == 1 else "squares, f32" if first.dtype == "f32" else "squares"
    strided = not first.axes or first.axes[-1] not in root.reduced
    return f"threads, {kind}" + ", strided" * (strided and kind != "convolution"), {
        "outputs": outputs,
        "one step": min(points, 128),
        "elements, first 16": min(elements, 16),
        "elements, first 32": min(held, 32),
        "elements": min(held, 128),
        "fused ops": len(work.dispatch.group.nests) > 1,
    }
