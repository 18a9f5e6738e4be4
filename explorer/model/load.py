"""What a kernel asks of each resource, counted without any fitted constant."""

from collections.abc import Mapping
from math import prod
from typing import NamedTuple

from iree_explorer.model.traffic import Traffic, traffic
from iree_explorer.model.work import Work, operand_bytes
from iree_explorer.targets import hardware
from iree_explorer.targets.hardware import Gpu, matrix_points_per_clock
from iree_explorer.targets.known import LANES

_WRITE_COST = 2  # LDS takes data from registers at half the rate at which it gives it
_STEPS_IN_FLIGHT = 4  # of a loop that LLVM unrolls


class Load(NamedTuple):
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
        covered[loop] = min(sizes[loop], tile[loop])
    moved = traffic(work, covered, resident, gpu)

    matrix = lds = transposed = 0.0
    if config.intrinsic:
        for tiling in config.tilings:
            if tiling.intrinsic:
                points = steps * prod([tile[loop] for loop in tiling.nest.loops])
                matrix += points / matrix_points_per_clock(tiling.intrinsic)
        operands = work.root.inputs[:3]
        lds = steps * work.fragment_words * 4 * config.threads
        if not gpu.lds_transposes:
            across = sum([x.axes[-1] not in work.root.reduced for x in operands])
            transposed = lds * across / len(operands)
        if not work.dma:
            lds += steps * _WRITE_COST * sum([operand_bytes(x, tile) for x in operands])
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
        not config.intrinsic or bool(config.options and config.options.prefetch_stages > 1),
        work.dma,
        moved,
    )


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
        elif nest is not group.root or not config.intrinsic:
            total += nest.cost * prod([covered[loop] for loop in nest.loops])
    if config.pipeline == "VectorDistribute" or config.intrinsic:
        return total
    busy = min(config.threads, prod([covered[loop] for loop in work.root.parallel]))
    return total * max(1, LANES / busy)


def _attention_points(work: Work, covered: Mapping[str, int]) -> float:
    """The nest's cost is the softmax's, for each score."""
    root, config = work.root, work.config
    batch, m, n, k1, k2 = root.attention_roles
    scores, values, head = (prod([covered[x] for x in own]) for own in (batch + m + k2, n, k1))
    if config.intrinsic:
        return scores * root.cost
    if config.pipeline != "VectorDistribute":  # each value's thread finds every score again
        return scores * values * (head + root.cost + 1)
    basis = config.tilings[1].lane_basis
    return scores * (head + root.cost + values) * LANES / (prod(basis.counts) if basis else LANES)
