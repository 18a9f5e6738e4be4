"""What a kernel asks of each part of the GPU, counted without any fitted constant."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import prod

from iree_explorer.model.step import NO_MFMA, Step
from iree_explorer.model.traffic import Traffic, traffic
from iree_explorer.model.work import Work, volume
from iree_explorer.targets.hardware import ADDRESSABLE_REGISTERS, VECTOR_POINTS_PER_CLOCK, Gpu
from iree_explorer.targets.known import LANES

_SERIAL = ("sort", "topk", "scatter")


@dataclass(slots=True)
class Load:
    """Amounts are for one workgroup."""

    gpu: Gpu
    workgroups: int
    resident: int  # workgroups per compute unit
    waves: int
    steps: int
    step: Step  # NO_MFMA for a kernel on vector instructions alone
    vector_clocks: float  # of one SIMD, over all steps, for the arithmetic of the loop nests
    spilled: float  # registers that a wave sends to scratch memory and back in each step
    agpr_copies: float  # registers that a wave copies to AGPRs and back in each step
    padded: bool  # the tile doesn't divide M or N
    dma: bool
    ping_pong: bool  # its waves form two groups that take turns to load and to multiply
    traffic: Traffic
    cold: bool  # other kernels ran before it, and left its data in no cache


def load_of(work: Work, step: Step, wanted: int, vgprs: int, resident: int, gpu: Gpu) -> Load:
    """A lane has `vgprs` of the registers that it `wanted`."""
    config, sizes, tile = work.config, work.dispatch.sizes, work.tile
    covered = {loop: sizes[loop] for loop in work.dispatch.group.loops}
    for loop in work.root.parallel:
        if tile[loop] < covered[loop]:
            covered[loop] = tile[loop]
    uses_mfma = step is not NO_MFMA
    return Load(
        gpu,
        work.workgroups,
        resident,
        work.waves,
        _serial_steps(work) if work.root.kind in _SERIAL and work.root.reduced else work.steps,
        step,
        _vector_points(work, covered, uses_mfma) / VECTOR_POINTS_PER_CLOCK,
        (wanted - vgprs) / work.steps if wanted > vgprs and work.is_unrolled else wanted - vgprs,
        vgprs - ADDRESSABLE_REGISTERS if vgprs > ADDRESSABLE_REGISTERS else 0,
        uses_mfma and work.is_ragged(work.root.parallel),
        work.dma,
        bool(config.ukernel and config.ukernel.startswith("pingpong")),
        traffic(work, step, covered, resident, gpu),
        work.cold,
    )


def _serial_steps(work: Work) -> int:
    """One thread walks these kinds' long loops, through memory. IREE's sort is a bubble sort."""
    length = volume(work.root.reduced, work.dispatch.sizes)
    return length * (length + 1) // 2 if work.root.kind == "sort" else length


def _vector_points(work: Work, covered: Mapping[str, int], uses_mfma: bool) -> float:
    """Vector operations, counting the lanes that idle through them."""
    group, config = work.dispatch.group, work.config
    total = 0.0
    for nest in group.nests:
        if nest is not group.root or not (uses_mfma or nest.kind == "attention"):
            total += nest.cost * volume(nest.loops, covered)
        elif not uses_mfma:
            total += _attention_points(work, covered)
    if uses_mfma or config.ukernel or config.pipeline == "VectorDistribute":
        return total
    busy = min(config.threads, volume(work.root.parallel, covered))
    return total * max(1, LANES / busy)


def _attention_points(work: Work, covered: Mapping[str, int]) -> float:
    """Attention without MFMA. The nest's cost is the softmax's, for each score."""
    root, config = work.root, work.config
    batch, m, n, k1, k2 = root.attention_roles
    scores = volume(batch + m + k2, covered)
    values, head = volume(n, covered), volume(k1, covered)
    if config.pipeline != "VectorDistribute":  # each value's thread finds every score again
        return scores * values * (head + root.cost + 1)
    basis = config.lowering_configs[1].lane_basis
    return scores * (head + root.cost + values) * LANES / (prod(basis.counts) if basis else LANES)
