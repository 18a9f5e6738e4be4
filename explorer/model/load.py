"""What a kernel asks of each resource, counted without any fitted constant."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from math import prod

from iree_explorer.ir.nest import Nest
from iree_explorer.model.traffic import Traffic, traffic
from iree_explorer.model.work import Work, volume
from iree_explorer.targets import hardware
from iree_explorer.targets.hardware import Gpu
from iree_explorer.targets.known import LANES

_WRITE_COST = 2  # LDS takes data from registers at half the rate at which it gives it
_MULTIPLIED = 3  # inputs at most; a fourth is a mask or a scale
_STEPS_IN_FLIGHT = 4  # of a loop that LLVM unrolls


@dataclass(slots=True)
class Load:
    """Amounts are for one workgroup over all its steps. Clocks are one SIMD's, at its peak rate."""

    gpu: Gpu
    workgroups: int
    resident: int  # workgroups, a compute unit
    waves: int
    matrix_clocks: float
    vector_clocks: float
    lds_bytes: float
    transposed_bytes: float  # those of them that are gathered an element at a time
    spilled: float  # registers of a wave that go to memory and back
    parked: float  # those that go to accumulation registers and back
    load_waits: float  # clocks, for the loads of the steps
    prefetches: bool  # so those waits overlap its own arithmetic
    dma: bool
    traffic: Traffic


def load_of(work: Work, wanted: int, vgprs: int, resident: int, gpu: Gpu) -> Load:
    """A lane has `vgprs` of the registers that it `wanted`."""
    config, sizes, tile, steps = work.config, work.dispatch.sizes, work.tile, work.steps
    covered = {loop: sizes[loop] for loop in work.dispatch.group.loops}
    for loop in work.root.parallel:
        if tile[loop] < covered[loop]:
            covered[loop] = tile[loop]
    moved = traffic(work, covered, resident, gpu)

    matrix = lds = transposed = 0.0
    if step := work.matrix:
        matrix = steps * step.clocks
        lds = steps * step.fragment_words * 4 * config.threads
        if not gpu.lds_transposes:
            transposed = lds * _gathered_share(work.root)
        if not work.dma:
            lds += steps * _WRITE_COST * sum(step.input_bytes[:_MULTIPLIED])
        wait: float = hardware.L2_CLOCKS
    else:
        wait = _load_clocks(moved.unique) / _STEPS_IN_FLIGHT
    return Load(
        gpu,
        work.workgroups,
        resident,
        work.waves,
        matrix,
        _vector_points(work, covered) / hardware.VECTOR_POINTS_PER_CLOCK,
        lds,
        transposed,
        steps * work.waves * (wanted - vgprs),
        steps * work.waves * max(0, vgprs - hardware.ADDRESSABLE_REGISTERS),
        steps * wait,
        not step or bool(config.options and config.options.prefetch_stages > 1),
        work.dma,
        moved,
    )


@lru_cache(maxsize=4096)
def _gathered_share(root: Nest) -> float:
    """Of the operands, those whose rows don't run along the reduction."""
    operands = root.inputs[:_MULTIPLIED]
    return sum(x.axes[-1] not in root.reduced for x in operands) / len(operands)


def _load_clocks(footprint: int) -> int:
    if footprint <= hardware.L2_BYTES:
        return hardware.L2_CLOCKS
    fits = footprint <= hardware.INFINITY_CACHE_BYTES
    return hardware.INFINITY_CACHE_CLOCKS if fits else hardware.HBM_CLOCKS


def _vector_points(work: Work, covered: Mapping[str, int]) -> float:
    """Vector operations, counting the lanes that idle through them."""
    group, config = work.dispatch.group, work.config
    total = 0.0
    for nest in group.nests:
        if nest is group.root and nest.kind == "attention":
            total += _attention_points(work, covered)
        elif nest is not group.root or not work.matrix:
            total += nest.cost * volume(nest.loops, covered)
    if config.pipeline == "VectorDistribute" or work.matrix:
        return total
    busy = min(config.threads, volume(work.root.parallel, covered))
    return total * max(1, LANES / busy)


def _attention_points(work: Work, covered: Mapping[str, int]) -> float:
    """The nest's cost is the softmax's, for each score."""
    root, config = work.root, work.config
    batch, m, n, k1, k2 = root.attention_roles
    scores = volume(batch + m + k2, covered)
    if work.matrix:
        return scores * root.cost
    values, head = volume(n, covered), volume(k1, covered)
    if config.pipeline != "VectorDistribute":  # each value's thread finds every score again
        return scores * values * (head + root.cost + 1)
    basis = config.lowering_configs[1].lane_basis
    return scores * (head + root.cost + values) * LANES / (prod(basis.counts) if basis else LANES)
